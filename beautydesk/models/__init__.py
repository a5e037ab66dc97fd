"""Download and run the pretrained networks."""
