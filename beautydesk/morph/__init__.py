"""Morph a face to raise or lower its taste score: edit fields, paths and rendering."""
