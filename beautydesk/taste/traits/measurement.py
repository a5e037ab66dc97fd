"""Measure the value of each trait in a face.

A value of 0 is the typical face, or one that lacks the trait. At 1 the trait is clearly visible,
and at -1 its opposite is.
"""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from beautydesk.faces.landmarks import Landmarks
from beautydesk.taste.traits.catalogue import HEAD_TURN_INDEX, SMILE_INDEX, TRAITS, Trait
from beautydesk.taste.traits.proportions import compute_proportions
from beautydesk.util import resources
from beautydesk.util.arrays import Array

MODEL_PATH = resources.DIRECTORY / "traits.npz"
CLEARLY_VISIBLE = 1.0

_ABSENT_THRESHOLD = 0.35
_PRESENT_THRESHOLD = 0.65
_MAX_VALUE = 1.5  # Limits outliers: one extreme face could otherwise appear as a preference.
_MIN_VALUES = np.array([-_MAX_VALUE if trait.low_text else 0 for trait in TRAITS])


class TraitModel(NamedTuple):
    """Fitted by tools/make_traits.py."""

    weights: Array
    """One column per `EMBEDDING_TRAITS` entry."""
    biases: Array
    baseline: Array
    """Each proportion's value for the typical face."""
    smile_slopes: Array
    """Each proportion's change per unit of smile, so that a smile is not measured as thin lips."""
    scales: Array

    def predict_embedding_traits(self, embeddings: Array) -> Array:
        return embeddings @ self.weights + self.biases

    def measure_traits(self, embeddings: Array, landmarks: Sequence[Landmarks]) -> Array:
        """Return trait values with one row per face and one column per `TRAITS` entry."""
        predicted = self.predict_embedding_traits(embeddings)
        ratios = compute_proportions(
            np.stack([face_landmarks.points for face_landmarks in landmarks])
        )
        ratios = (
            ratios - self.baseline - predicted[:, [SMILE_INDEX]] * self.smile_slopes
        ) / self.scales
        # Shrink the proportions towards the baseline for a turned head or low-confidence landmarks.
        head_turn = ratios[:, HEAD_TURN_INDEX].clip(0, _MAX_VALUE)
        confidence = np.array([face_landmarks.confidence for face_landmarks in landmarks]) * (
            1 - (head_turn / _MAX_VALUE) ** 2
        )
        ratios *= confidence[:, None]
        ratios[:, HEAD_TURN_INDEX] = head_turn
        return np.hstack([predicted, ratios]).clip(_MIN_VALUES, _MAX_VALUE)


def classify_value(trait: Trait, value: float) -> int:
    """Return 1 if `value` shows `trait`, -1 if its absence or opposite, and 0 if neither."""
    if abs(value) >= _PRESENT_THRESHOLD:
        return int(np.sign(value))
    return -1 if trait.low_text is None and value < _ABSENT_THRESHOLD else 0


@functools.cache
def load_trait_model() -> TraitModel:
    with np.load(MODEL_PATH) as arrays:
        return TraitModel(**{name: arrays[name].astype(np.float32) for name in arrays})
