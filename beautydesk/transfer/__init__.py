"""Transfer faces between the takes of one shot."""
