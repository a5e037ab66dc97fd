"""Find the closed seam along which a donor differs least from the base, and blend across it."""

from typing import NamedTuple

import cv2
import numpy as np

from beautydesk.transfer.head import (
    GRID_POINTS,
    GRID_SIZE,
    blur_image,
    compute_distances,
    to_grey,
)
from beautydesk.util.arrays import Array

FEATHER_RADIUS = 3
"""Half the width of the transition from the base to the donor, in grid pixels."""

_ANGLE_COUNT = 160
_RADIUS_COUNT = GRID_SIZE // 2 - FEATHER_RADIUS
_MAX_RADIUS_STEP = 3  # Pixels between adjacent angles.
_SHADING_SIGMA = 6.0  # A difference that is smoother than this is corrected, and not seen.
_SHADING_WEIGHT = 0.2
_VISIBLE_DIFFERENCE = 5.0  # Grey levels, in a plain area.
_TEXTURE_MASKING = 0.5  # What local contrast adds to that.
_OMISSION_WEIGHT = 0.03
_MEMBRANE_STEP = 4
_ARC_SIGMA = 2.5  # Angles over which differences and errors are averaged.

_ANGLES = np.linspace(0, 2 * np.pi, _ANGLE_COUNT, endpoint=False)
_DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_POLAR_POINTS = (GRID_SIZE / 2 + _DIRECTIONS[:, None] * np.arange(_RADIUS_COUNT)[:, None]).astype(
    np.float32
)


class Seam(NamedTuple):
    """A contour around the grid's centre, with one radius per angle."""

    radii: Array
    peak_error: float
    """The largest mismatch on the seam, as a multiple of a just visible one."""
    arc_error: float
    """The largest mean mismatch along a short arc, in the same unit."""
    differences: Array
    """The smoothed colour of the base minus that of the donor, for each angle."""
    levels: Array
    """The base's grey level for each angle."""

    def compute_alpha(self) -> Array:
        """Return the donor's opacity on the grid. It is 0 from `FEATHER_RADIUS` outside."""
        mask = np.zeros((GRID_SIZE, GRID_SIZE), np.uint8)
        cv2.fillPoly(mask, [self._get_points().round().astype(np.int32)], 1)
        depth = compute_distances(mask == 0) - compute_distances(mask > 0)
        ramp = (0.5 + depth / (2 * FEATHER_RADIUS)).clip(0, 1)
        return blur_image(ramp, 1) * (ramp > 0)

    def compute_membrane(self) -> Array:
        """Return the colour offsets that interpolate `differences` smoothly over the grid."""
        lattice = GRID_POINTS[::_MEMBRANE_STEP, ::_MEMBRANE_STEP] + (_MEMBRANE_STEP - 1) / 2
        x, y = self._get_points().T.astype(np.float32)
        squares = (lattice[..., :1] - x) ** 2 + (lattice[..., 1:] - y) ** 2 + _MEMBRANE_STEP
        weights = 1 / (squares * np.sqrt(squares))
        offsets = weights @ self.differences / weights.sum(-1, keepdims=True)
        return cv2.resize(offsets, (GRID_SIZE, GRID_SIZE))

    def _get_points(self) -> Array:
        return GRID_SIZE / 2 + _DIRECTIONS * self.radii[:, None]


def find_seam(
    base: Array, donor: Array, required: Array, preferred: Array, blocked: Array, visible: Array
) -> Seam | None:
    """Return the best seam that encloses `required` and none of `blocked`, if there is one.

    All arguments are on the grid. Differences in the mask `preferred` are enclosed if possible, and
    those outside the mask `visible` are ignored.
    """
    difference = (base - donor) * (visible & ~blocked)[..., None]
    shading = blur_image(difference, _SHADING_SIGMA)
    mismatch = _compute_magnitude(blur_image(difference, 0.8) - shading)
    mismatch += _SHADING_WEIGHT * _compute_magnitude(shading)
    contrast = np.minimum(compute_contrast(base), compute_contrast(donor))
    errors = _to_polar(
        blur_image(mismatch, FEATHER_RADIUS / 2)
        / (_VISIBLE_DIFFERENCE + _TEXTURE_MASKING * contrast)
    )
    omitted = (errors * _to_polar(preferred))[:, ::-1].cumsum(1)[:, ::-1]
    is_too_small = _to_polar(required)[:, ::-1].cumsum(1)[:, ::-1] > 0
    is_too_large = _to_polar(compute_distances(blocked) <= FEATHER_RADIUS + 1).cumsum(1) > 0
    costs = errors**2 + errors**4 + _OMISSION_WEIGHT * omitted
    costs[is_too_small | is_too_large] = np.inf
    if (radii := _find_closed_path(costs)) is None:
        return None
    on_seam = np.arange(_ANGLE_COUNT), radii
    differences = _to_polar(blur_image(difference, FEATHER_RADIUS / 2))[on_seam]
    steps = (np.arange(_ANGLE_COUNT) - np.arange(_ANGLE_COUNT)[:, None]) % _ANGLE_COUNT
    kernel = np.exp(-0.5 * (np.minimum(steps, steps.T) / _ARC_SIGMA) ** 2)
    kernel /= kernel.sum(1, keepdims=True)
    smoothed = (kernel @ differences).astype(np.float32)
    peak_error, arc_error = errors[on_seam].max(), (kernel @ errors[on_seam]).max()
    return Seam(radii, peak_error, arc_error, smoothed, _to_polar(to_grey(base))[on_seam])


def _find_closed_path(costs: Array) -> Array | None:
    """Return a cheap closed path through `costs` (angles x radii), or None if none is finite.

    An open path around two laps gives the radius at which the closed one starts and ends.
    """
    start = _find_open_path(np.vstack([costs, costs]))[_ANGLE_COUNT]
    pinned = np.where(np.arange(_RADIUS_COUNT) == start, costs[0], np.inf)
    radii = _find_open_path(np.vstack([pinned, costs[1:], pinned]))[:-1]
    is_finite = radii[0] == start and np.isfinite(costs[np.arange(_ANGLE_COUNT), radii]).all()
    return radii if is_finite else None


def _find_open_path(costs: Array) -> Array:
    """Return the column of each row on the path of least total cost, by dynamic programming."""
    totals, kernel = costs.astype(float), np.ones((1, 2 * _MAX_RADIUS_STEP + 1), np.uint8)
    for row in range(1, len(totals)):
        totals[row] += cv2.erode(totals[row - 1 : row], kernel, borderType=cv2.BORDER_REPLICATE)[0]
    path = [int(totals[-1].argmin())]
    for row_totals in totals[-2::-1]:
        low = max(0, path[-1] - _MAX_RADIUS_STEP)
        path.append(low + int(row_totals[low : path[-1] + _MAX_RADIUS_STEP + 1].argmin()))
    return np.array(path[::-1])


def _to_polar(image: Array) -> Array:
    return cv2.remap(image.astype(np.float32), _POLAR_POINTS, None, cv2.INTER_LINEAR)


def _compute_magnitude(colours: Array) -> Array:
    return np.sqrt(cv2.transform(colours * colours, np.full((1, 3), 1 / 3)))


def compute_contrast(image: Array) -> Array:
    """Return the local mean amplitude of fine detail, in grey levels."""
    grey = to_grey(image)
    return blur_image(abs(grey - blur_image(grey, 2)), 3)
