"""Compute the severity of each flaw of a face, and its cost in the moment score."""

import itertools
from collections.abc import Sequence
from enum import StrEnum

import numpy as np

from beautydesk.util.arrays import Array


class Flaw(StrEnum):
    BLURRED = "blurred"
    DARK = "dark"
    OVEREXPOSED = "blown"
    EYES_CLOSED = "eyes-closed"
    GRIMACE = "pulled-face"
    COLOUR_CAST = "colour-cast"


FLAW_COLUMNS = {flaw: column for column, flaw in enumerate(Flaw)}
"""The column index of each flaw in a row of severities."""
CAMERA_COLUMNS = [FLAW_COLUMNS[flaw] for flaw in (Flaw.BLURRED, Flaw.DARK, Flaw.OVEREXPOSED)]
FACE_COLUMNS = [FLAW_COLUMNS[flaw] for flaw in (Flaw.EYES_CLOSED, Flaw.GRIMACE)]
REPORT_THRESHOLD = 1
"""The severity from which a flaw is reported. A lower one only affects the moment score."""
MIN_REPORTED_BLUR = 0.85
"""In crop pixels."""

# For each metric: the value at severity 0, and the value at which the flaw is reported.
_BLUR_LIMITS = (0.25, MIN_REPORTED_BLUR)
_UNDEREXPOSURE_LIMITS = (0.15, 0.85)
_OVEREXPOSURE_LIMITS = (0.45, 0.95)
_LIGHTNESS_LIMITS = (83, 90.5)
_BLINK_LIMITS = (0.32, 0.6)
_WINK_LIMITS = (0.65, 1.3)
_GRIMACE_LIMITS = (1.0, 2.6)
_CAST_LIMITS = (1, 11)
_DARKNESS_LIMITS = (72, 50)  # Lightness. Above 72, a face is never too dark in any scene.
_MAX_SEVERITIES = np.array(
    [1.7 if column in FACE_COLUMNS else 4 for column in FLAW_COLUMNS.values()]
)

# In raw moment units, where a smile adds about 1. The expression already penalises a grimace.
_COSTS = np.array([0.7 if flaw is Flaw.GRIMACE else 1.3 for flaw in Flaw])
_COST_EXPONENT = 1.5  # A slight flaw must cost little: many good portraits have one.


def compute_severities(pixel_metrics: Array, embedding_metrics: Array) -> Array:
    """Return severities with one row per face and one column per flaw, 0 where absent.

    The inputs are `PIXEL_METRICS` and `EMBEDDING_METRICS` records.
    """
    stops = pixel_metrics["stops"] + embedding_metrics["stops_residual"]
    overexposure = np.maximum(
        _to_severity(stops, _OVEREXPOSURE_LIMITS),
        _to_severity(pixel_metrics["lightness"], _LIGHTNESS_LIMITS),
    )
    eye_closure = np.maximum(
        _to_severity(embedding_metrics["blink"], _BLINK_LIMITS),
        _to_severity(embedding_metrics["wink"], _WINK_LIMITS),
    )
    columns = (
        _to_severity(pixel_metrics["blur"], _BLUR_LIMITS),
        _to_severity(-stops, _UNDEREXPOSURE_LIMITS)
        * _to_severity(pixel_metrics["lightness"], _DARKNESS_LIMITS).clip(0, 1),
        overexposure,
        eye_closure,
        _to_severity(embedding_metrics["grimace"], _GRIMACE_LIMITS),
        # Clipped skin turns yellow.
        _to_severity(pixel_metrics["cast"], _CAST_LIMITS) * (2 - overexposure).clip(0, 1),
    )
    return np.column_stack(columns).clip(0, _MAX_SEVERITIES)


def _to_severity(values: Array, limits: tuple[float, float]) -> Array:
    onset, threshold = limits
    return (values - onset) / (threshold - onset)


def list_flaws(severities: Sequence[float]) -> tuple[Flaw, ...]:
    """Return the flaws whose severity is at least `REPORT_THRESHOLD`."""
    if max(severities) < REPORT_THRESHOLD:
        return ()
    return tuple(
        flaw for flaw, column in FLAW_COLUMNS.items() if severities[column] >= REPORT_THRESHOLD
    )


def list_flaws_per_row(severities: Array) -> Array:
    """Return `list_flaws` of each row of `severities`, vectorised."""
    patterns = itertools.product((0, REPORT_THRESHOLD), repeat=len(Flaw))
    flaws_by_pattern = np.fromiter(map(list_flaws, patterns), object)
    return flaws_by_pattern[(severities >= REPORT_THRESHOLD) @ 2 ** np.arange(len(Flaw))[::-1]]


def compute_costs(severities: Array) -> Array:
    """Return the amount that each of `severities` subtracts from the raw moment score."""
    return _COSTS * severities**_COST_EXPONENT
