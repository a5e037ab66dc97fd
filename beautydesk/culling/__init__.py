"""Support culling: detect flaws, stack similar photos, and exclude faces from scoring."""
