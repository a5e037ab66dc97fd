"""Video clips, and the frames in them."""
