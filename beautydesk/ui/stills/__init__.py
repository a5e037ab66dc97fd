"""Stills from video."""
