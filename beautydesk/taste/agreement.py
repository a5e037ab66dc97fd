"""Measure how often the taste agrees with the user, and whether it is still improving."""

from enum import Enum, auto
from typing import NamedTuple

from beautydesk.taste.preferences import Preferences
from beautydesk.taste.validation import MIN_FACES, Method, cross_validate, get_repeat_count
from beautydesk.util.progress import Progress, no_progress

_MIN_FACES_FOR_RANDOM = 30
_MIN_FACES_FOR_PLATEAU = 120
_MIN_ACCURACY_GAIN = 0.005


class Trend(Enum):
    TOO_FEW = auto()
    RANDOM = auto()
    LEARNING = auto()
    PLATEAU = auto()


class Agreement(NamedTuple):
    trend: Trend
    accuracy: float = 0.5
    standard_error: float = 0.5


def measure_agreement(
    method: Method, preferences: Preferences, progress: Progress = no_progress
) -> Agreement:
    """Return the cross-validated accuracy of `method` on `preferences`, and its trend."""
    count = len(preferences)
    if preferences.person_count < MIN_FACES:
        return Agreement(Trend.TOO_FEW)
    full = cross_validate(method, preferences, get_repeat_count(count), progress=progress)
    trend = Trend.LEARNING
    if full.pair_count < MIN_FACES:
        trend = Trend.TOO_FEW
    elif full.accuracy - 1.65 * full.standard_error < 0.5:
        trend = Trend.RANDOM if count >= _MIN_FACES_FOR_RANDOM else Trend.TOO_FEW
    elif count >= _MIN_FACES_FOR_PLATEAU:
        half = cross_validate(
            method, preferences, get_repeat_count(count), count * 2 // 5, progress
        )
        if full.accuracy - half.accuracy < _MIN_ACCURACY_GAIN:
            trend = Trend.PLATEAU
    return Agreement(trend, full.accuracy, full.standard_error)
