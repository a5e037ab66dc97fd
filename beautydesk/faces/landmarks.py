"""A face's 189 landmarks, numbered as in the London Set, and names for their groups.

Left and right refer to the image. Lines run from left to right, and loops clockwise.
"""

from typing import NamedTuple

import numpy as np

from beautydesk.util.arrays import Array

LANDMARK_COUNT = 189


class Landmarks(NamedTuple):
    points: Array
    """189 x 2: x and y in the pixels of the aligned crop."""
    confidence: float
    """From 0 (unreliable) to 1 (as reliable as on a clear frontal photo)."""


def _make_range(first: int, last: int) -> list[int]:
    """Return the indices from `first` to `last` inclusive, ascending or descending."""
    step = 1 if last >= first else -1
    return list(range(first, last + step, step))


LEFT_PUPIL, RIGHT_PUPIL = 0, 1
PUPILS = [LEFT_PUPIL, RIGHT_PUPIL]
LEFT_UPPER_LID, RIGHT_UPPER_LID = _make_range(18, 22), _make_range(23, 27)
"""With the eye's corners at either end."""
LEFT_LOWER_LID, RIGHT_LOWER_LID = _make_range(28, 30), _make_range(31, 33)
LEFT_EYE = LEFT_UPPER_LID + LEFT_LOWER_LID[::-1]
RIGHT_EYE = RIGHT_UPPER_LID + RIGHT_LOWER_LID[::-1]
LEFT_CREASE, RIGHT_CREASE = _make_range(34, 38), _make_range(39, 43)
LEFT_UNDER_EYE, RIGHT_UNDER_EYE = _make_range(44, 46), _make_range(47, 49)
LEFT_BROW, RIGHT_BROW = [*_make_range(71, 76), 84, 83], [*_make_range(77, 82), 86, 85]

NOSE_BASE = 55
LEFT_BRIDGE, RIGHT_BRIDGE = _make_range(50, 54), _make_range(56, 60)
"""Ordered from top to bottom, as are the wings, the smile lines and the ears."""
LEFT_WING, RIGHT_WING = _make_range(61, 64), _make_range(66, 69)
NOSTRILS = [65, 179, 180, 181, 182, 70]

MOUTH_CORNERS = [87, 93]
UPPER_LIP_TOP, UPPER_LIP_BOTTOM = _make_range(88, 92), _make_range(94, 98)
LOWER_LIP_TOP, LOWER_LIP_BOTTOM = _make_range(99, 103), _make_range(104, 108)
OUTER_LIPS = [87, *UPPER_LIP_TOP, 93, *LOWER_LIP_BOTTOM[::-1]]
INNER_LIPS = [87, *UPPER_LIP_BOTTOM, 93, *LOWER_LIP_TOP[::-1]]
"""Around the teeth. It has no area when the mouth is shut."""

LEFT_SMILE_LINE, RIGHT_SMILE_LINE = _make_range(158, 160), _make_range(161, 163)
LEFT_CHEEKBONE, RIGHT_CHEEKBONE = _make_range(164, 166), _make_range(169, 167)
CHIN_TIP = 129
LEFT_CHEEK, RIGHT_CHEEK = 110, 113
CHEEKS = [LEFT_CHEEK, RIGHT_CHEEK]
"""Where the face is widest."""
JAW = [109, 185, 110, 186, 111, *_make_range(125, 133), 114, 188, 113, 187, 112]
"""From the top of one ear, round the chin, to the top of the other."""
HAIRLINE = _make_range(134, 144)
OUTLINE = HAIRLINE + JAW[::-1]
LEFT_EAR, RIGHT_EAR = _make_range(115, 119), _make_range(120, 124)
HALO = _make_range(146, 156)
"""An arc around the head that follows nothing visible."""
NECK = [145, 183, 184, 157]

EYES = _make_range(0, 43)
"""Pupils, irises, lids and creases."""
BROWS = LEFT_BROW + RIGHT_BROW
INNER_BROW_ENDS = [76, 77]
NOSE = [*LEFT_BRIDGE, *LEFT_WING, NOSE_BASE, *NOSTRILS, *RIGHT_WING, *RIGHT_BRIDGE]
LIPS = _make_range(87, 108)
FEATURES = EYES + BROWS + NOSE + LIPS
CONTOURS = FEATURES + JAW
"""The landmarks that mark something visible."""

_NOSE_DEPTH = 0.42  # Distance of the nose in front of the ears, in face widths.


def _build_mirror_indices() -> Array:
    symmetric_lines = [
        PUPILS,
        LEFT_UPPER_LID + RIGHT_UPPER_LID,
        LEFT_LOWER_LID + RIGHT_LOWER_LID,
        LEFT_CREASE + RIGHT_CREASE,
        LEFT_UNDER_EYE + RIGHT_UNDER_EYE,
        LEFT_CHEEKBONE + RIGHT_CHEEKBONE,
        [*_make_range(2, 9), *_make_range(11, 17), 10],  # Irises
        _make_range(71, 82),  # The tops of the brows
        _make_range(83, 86),  # Their undersides
        [170, 171, 173, 172],  # Philtrum
        _make_range(176, 178),  # The chin's crease
        *(NOSTRILS, MOUTH_CORNERS, JAW, HAIRLINE, HALO, NECK),
        *(UPPER_LIP_TOP, UPPER_LIP_BOTTOM, LOWER_LIP_TOP, LOWER_LIP_BOTTOM),
    ]
    left = LEFT_BRIDGE + LEFT_WING + LEFT_SMILE_LINE + LEFT_EAR
    right = RIGHT_BRIDGE + RIGHT_WING + RIGHT_SMILE_LINE + RIGHT_EAR
    indices = np.arange(LANDMARK_COUNT)
    for line in [*symmetric_lines, left + right[::-1]]:
        indices[line] = line[::-1]
    return indices


MIRROR_INDICES = _build_mirror_indices()
"""For each point, the index of its mirror image. A midline point maps to itself."""


def mirror_points(points: Array, width: float) -> Array:
    """Return `points` for the horizontal flip of an image `width` pixels wide."""
    return np.asarray(points[..., MIRROR_INDICES, :] * (-1, 1) + (width - 1, 0))


def estimate_yaw(points: Array) -> float:
    """Return the absolute yaw of the head, in radians."""
    left, right = points[CHEEKS, 0]
    offset = points[[LEFT_BRIDGE[-1], RIGHT_BRIDGE[-1]], 0].mean() - (left + right) / 2
    return float(np.arctan2(abs(offset), _NOSE_DEPTH * abs(right - left)))
