"""Import and export: photo copies, sidecars, star ratings, CSV and profile files."""
