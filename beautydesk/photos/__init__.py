"""Find, read and write photo files."""
