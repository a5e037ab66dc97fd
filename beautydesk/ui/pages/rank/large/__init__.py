"""The large view and the compare view."""
