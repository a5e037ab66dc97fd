"""The named proportions of a face, used to bound a morph and to describe it."""

from typing import NamedTuple

import numpy as np

from beautydesk.morph.bounds import ChangeLimits
from beautydesk.util.arrays import Array

X, Y = 0, 1


class Span(NamedTuple):
    """The distance along one axis from the mean of some landmarks to the mean of others."""

    axis: int
    start: list[int]
    end: list[int]


class Phrases(NamedTuple):
    increase: str
    decrease: str


class Proportion(NamedTuple):
    phrases: Phrases
    span: Span
    limits: ChangeLimits


_EYE_CORNERS = [18, 22, 23, 27]

# Narrow noses, small mouths and pointed chins turn into caricature sooner than their opposites,
# and drooping eyes or brows look sad.
PROPORTIONS = (
    Proportion(
        Phrases("more open eyes", "narrower eyes"),
        Span(Y, [20, 25], [29, 32]),
        ChangeLimits(max_decrease=1.1, max_increase=1.2, minimum=-2.2, maximum=1.9),
    ),
    Proportion(
        Phrases("larger eyes", "smaller eyes"),
        Span(X, [18, 23], [22, 27]),
        ChangeLimits(max_decrease=1.2, max_increase=1.3, minimum=-2, maximum=2),
    ),
    Proportion(
        Phrases("more upturned eyes", "less upturned eyes"),
        Span(Y, [18, 27], [22, 23]),
        ChangeLimits(max_decrease=0.35, max_increase=1, minimum=-1, maximum=2),
    ),
    Proportion(
        Phrases("wider-set eyes", "closer-set eyes"),
        Span(X, [18, 22], [23, 27]),
        ChangeLimits(max_decrease=0.45, max_increase=0.55, minimum=-1.5, maximum=1.8),
    ),
    Proportion(
        Phrases("higher brows", "lower brows"),
        Span(Y, [83, 84, 85, 86], _EYE_CORNERS),
        ChangeLimits(max_decrease=0.9, max_increase=0.9, minimum=-2, maximum=2),
    ),
    Proportion(
        Phrases("thicker brows", "thinner brows"),
        Span(Y, [73, 74, 79, 80], [83, 84, 85, 86]),
        ChangeLimits(max_decrease=0.8, max_increase=0.7, minimum=-1.6, maximum=1.3),
    ),
    Proportion(
        Phrases("more arched brows", "flatter brows"),
        Span(Y, [72, 73, 80, 81], [76, 77]),
        ChangeLimits(max_decrease=0.2, max_increase=0.7, minimum=-1, maximum=1.8),
    ),
    Proportion(
        Phrases("a wider nose", "a slimmer nose"),
        Span(X, [62, 63], [67, 68]),
        ChangeLimits(max_decrease=0.6, max_increase=0.7, minimum=-1, maximum=2.6),
    ),
    Proportion(
        Phrases("a rounder nose", "a finer nose"),
        Span(X, [53, 54], [59, 60]),
        ChangeLimits(max_decrease=0.5, max_increase=0.7, minimum=-1, maximum=2.6),
    ),
    Proportion(
        Phrases("a longer nose", "a shorter nose"),
        Span(Y, _EYE_CORNERS, [55]),
        ChangeLimits(max_decrease=0.7, max_increase=0.7, minimum=-2.2, maximum=1.8),
    ),
    Proportion(
        Phrases("a lower mouth", "a higher mouth"),
        Span(Y, [55], [90]),
        ChangeLimits(max_decrease=0.9, max_increase=1, minimum=-2, maximum=2.2),
    ),
    Proportion(
        Phrases("fuller lips", "thinner lips"),
        Span(Y, [89, 91, 100, 102], [95, 97, 105, 107]),
        ChangeLimits(max_decrease=1, max_increase=1, minimum=-1.8, maximum=2.4),
    ),
    Proportion(
        Phrases("a wider mouth", "a narrower mouth"),
        Span(X, [87], [93]),
        ChangeLimits(max_decrease=0.6, max_increase=1.5, minimum=-1.2, maximum=3),
    ),
    Proportion(
        Phrases("upturned lips", "downturned lips"),
        Span(Y, [87, 93], [96, 101]),
        ChangeLimits(max_decrease=1, max_increase=0.8, minimum=-1.8, maximum=3.5),
    ),
    Proportion(
        Phrases("fuller cheeks", "slimmer cheeks"),
        Span(X, [110, 111], [113, 114]),
        ChangeLimits(max_decrease=1.1, max_increase=1.1, minimum=-1.7, maximum=2.5),
    ),
    Proportion(
        Phrases("a wider jaw", "a narrower jaw"),
        Span(X, [125, 126], [132, 133]),
        ChangeLimits(max_decrease=1.2, max_increase=1.3, minimum=-1.6, maximum=2.5),
    ),
    Proportion(
        Phrases("a broader chin", "a finer chin"),
        Span(X, [127, 128], [130, 131]),
        ChangeLimits(max_decrease=1.1, max_increase=1.2, minimum=-1.4, maximum=2.5),
    ),
    Proportion(
        Phrases("a longer chin", "a shorter chin"),
        Span(Y, [106], [129]),
        ChangeLimits(max_decrease=1, max_increase=1, minimum=-1.8, maximum=2.2),
    ),
)
EYE_OPENNESS_INDEX = 0
"""The index of the eyes' openness in `PROPORTIONS`."""


def measure_proportions(points: Array) -> Array:
    """Return each of `PROPORTIONS` for `points` (... x landmarks x 2), along the last axis.

    The measurement is linear, so it also applies to displacements.
    """
    lengths = [
        points[..., end, axis].mean(-1) - points[..., start, axis].mean(-1)
        for axis, start, end in (proportion.span for proportion in PROPORTIONS)
    ]
    return np.stack(lengths, axis=-1)
