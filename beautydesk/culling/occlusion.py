"""Remove sunglasses and face masks from identity embeddings.

Each moves every wearer's embedding in much the same direction, which makes strangers similar.
`tools/make_occlusion_axes.py` fits these directions.
"""

import functools

import numpy as np

from beautydesk.culling.heads import to_unit_rows
from beautydesk.util import resources
from beautydesk.util.arrays import Array

AXES_PATH = resources.DIRECTORY / "occlusion-axes.npy"
_MIN_UNCOVERED_SHARE = 0.68  # Of an embedding's squared norm. A bare face seldom has less.
_MAX_DISTANCE_FACTOR = 4


@functools.cache
def _load_axes() -> Array:
    """Return orthonormal rows, with shape (axes, `IDENTITY_AXES`)."""
    return np.asarray(np.load(AXES_PATH, allow_pickle=False))


def discount_occluders(identity_embeddings: Array) -> Array:
    """Return `identity_embeddings` as unit rows that are orthogonal to the occlusion axes."""
    rows, axes = identity_embeddings.astype(np.float32), _load_axes()
    rows -= rows @ axes.T @ axes
    return to_unit_rows(rows)


def compute_distance_scales(identity_embeddings: Array) -> Array:
    """Return a scale for each face's near-duplicate embedding, which is 1 unless it is covered.

    An occluder dominates that embedding too, and shrinks the distances between its wearers.
    """
    rows = identity_embeddings.astype(np.float32)
    projections = rows @ _load_axes().T
    shares = 1 - np.vecdot(projections, projections) / np.vecdot(rows, rows).clip(1)
    return np.sqrt((_MIN_UNCOVERED_SHARE / shares.clip(1e-6)).clip(1, _MAX_DISTANCE_FACTOR))
