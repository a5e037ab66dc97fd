"""Explain a taste by visible traits: their definitions, measurement and significance."""
