"""Crop a photo to a profile picture."""
