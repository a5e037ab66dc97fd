"""The dialog that combines the best faces of a shot's takes."""
