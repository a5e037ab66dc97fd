"""Scan photo files for faces, and compute and cache each face's features and metrics."""
