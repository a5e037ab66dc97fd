"""Fit a taste to decisions, and measure its accuracy."""
