"""Detect a hand, a mask or another object over the mouth, from the patch tokens at the lips."""

import functools

import numpy as np

from beautydesk.faces import landmarks as landmark_groups
from beautydesk.faces.landmarker import compute_log_proximity
from beautydesk.util import resources
from beautydesk.util.arrays import Array

WEIGHTS_PATH = resources.DIRECTORY / "mouth-cover.npy"
"""Logistic regression weights followed by the bias, fitted by `tools/make_mouth_cover.py`."""

_POOLING_SIGMA = 11.0  # Pixels.
_MIN_LOGIT = -2.5  # Real occluders score lower than the drawn ones of the training set.


def pool_mouth_tokens(tokens: Array, points: Array) -> Array:
    """Return the Gaussian-weighted mean of `tokens` around the lips in `points`, as one vector."""
    centre = points[landmark_groups.LIPS].mean(0, keepdims=True)
    patch_weights = np.exp(compute_log_proximity(centre, _POOLING_SIGMA))[:, 0]
    return np.ravel(patch_weights / patch_weights.sum() @ tokens)


def is_mouth_covered(tokens: Array, points: Array) -> bool:
    """Return whether the lips at the landmarks `points` are hidden in the crop of `tokens`."""
    weights = _load_weights()
    return bool(pool_mouth_tokens(tokens, points) @ weights[:-1] + weights[-1] > _MIN_LOGIT)


@functools.cache
def _load_weights() -> Array:
    return np.asarray(np.load(WEIGHTS_PATH))
