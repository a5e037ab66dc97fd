"""Predict a face's landmarks from the SigLIP patch tokens of its crop.

Each of the crop's 14 x 14 patches predicts a position (a vote) and a weight for each landmark. The
weighted mean is then projected onto the shape model. The confidence is low where the votes
disagree. `tools/make_landmarker.py` fits the weights.
"""

import functools

import numpy as np

from beautydesk.faces import landmarks
from beautydesk.faces.landmarks import Landmarks
from beautydesk.util import resources
from beautydesk.util.arrays import Array

WEIGHTS_PATH = resources.DIRECTORY / "landmarker.npz"
GRID_SIZE, PATCH_SIZE = 14, 16
BLOCK_COUNT = 2
VOTE_SIGMA = 20.0
"""Gaussian sigma, in pixels, that weights a vote by its distance from the landmark's mean."""

_EYE_SIGMA = 9.0

PATCH_CENTRES = (
    np.indices((GRID_SIZE, GRID_SIZE))[::-1].reshape(2, -1).T * PATCH_SIZE + (PATCH_SIZE - 1) / 2
).astype("f4")
"""The (x, y) centre of each patch, in row-major order."""


# Vote spreads in pixels: the 90th percentile on held-out faces, and twice that.
_FULL_CONFIDENCE_SPREAD, _ZERO_CONFIDENCE_SPREAD = 1.35, 2.7


def predict_landmarks(tokens: Array) -> Landmarks:
    """Return the landmarks of a crop from its `Encoding.tokens`."""
    points, spread = aggregate_votes(tokens)
    return Landmarks(
        points, float(np.interp(spread, (_FULL_CONFIDENCE_SPREAD, _ZERO_CONFIDENCE_SPREAD), (1, 0)))
    )


def pool_eye_tokens(tokens: Array, points: Array) -> Array:
    """Return one row per eye: the Gaussian-weighted mean of `tokens` around its pupil."""
    patch_weights = np.exp(compute_log_proximity(points[landmarks.PUPILS], _EYE_SIGMA)).astype(
        np.float32
    )
    return np.hstack((patch_weights / patch_weights.sum(0)).T @ tokens)


def get_mean_shape() -> Array:
    """Return the mean landmark positions (189 x 2), in crop pixels."""
    return _load_weights()["usual_shape"].reshape(-1, 2)


def aggregate_votes(tokens: Array) -> tuple[Array, float]:
    """Return the landmarks (189 x 2) and the votes' mean distance from them, in pixels."""
    weights = _load_weights()
    outputs = _compute_hidden_state(tokens) @ weights["vote"] + weights["vote_bias"]
    patch_outputs = outputs.reshape(GRID_SIZE**2, 3, landmarks.LANDMARK_COUNT)
    logits, offset_x, offset_y = patch_outputs.transpose(1, 0, 2)
    vote_weights = np.exp(logits - logits.max(0) + weights["log_proximity"])
    vote_weights /= vote_weights.sum(0)
    votes = np.stack([offset_x, offset_y]) * PATCH_SIZE + PATCH_CENTRES.T[..., None]
    mean = (vote_weights * votes).sum(1)
    spread = (vote_weights * np.hypot(*(votes - mean[:, None]))).sum(0)
    deviation = mean.T.ravel() - weights["usual_shape"]
    shape = weights["usual_shape"] + deviation @ weights["shape_axes"].T @ weights["shape_axes"]
    return shape.reshape(-1, 2), float(spread[landmarks.CONTOURS].mean())


def _compute_hidden_state(tokens: Array) -> Array:
    weights = _load_weights()
    hidden = (tokens @ weights["read"]).sum(0) + weights["read_bias"]
    for block in range(BLOCK_COUNT):
        padded = np.pad(hidden.reshape(GRID_SIZE, GRID_SIZE, -1), ((1, 1), (1, 1), (0, 0)))
        windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), axis=(0, 1))
        convolved = np.einsum("yxcij,ijc->yxc", windows, weights["mix"][block])
        activations = np.maximum(
            np.reshape(convolved, hidden.shape) + weights["mix_bias"][block], 0
        )
        hidden = hidden + activations @ weights["blend"][block]
    return hidden


@functools.cache
def _load_weights() -> dict[str, Array]:
    with np.load(WEIGHTS_PATH) as stored:
        weights = {name: stored[name].astype(np.float32) for name in stored}
    return {
        **weights,
        "log_proximity": compute_log_proximity(weights["usual_shape"].reshape(-1, 2), VOTE_SIGMA),
    }


def compute_log_proximity(points: Array, sigma: float) -> Array:
    """Return the log of a Gaussian around each of `points`, as patches x landmarks."""
    return -((PATCH_CENTRES[:, None] - points[..., None, :, :]) ** 2).sum(-1) / (2 * sigma**2)
