"""Widgets and helpers that are used by more than one page."""
