"""Fit a smooth displacement field to the optical flow between a base and a donor."""

import cv2
import numpy as np

from beautydesk.transfer.head import GRID_POINTS, GRID_SIZE, blur_image, remap_pixels, to_grey
from beautydesk.util.arrays import Array

_SAMPLE_STEP = 6  # Pixels.
_BASIS_COUNT = 7  # Gaussians along each axis.
_BASIS_SIGMA = GRID_SIZE / (_BASIS_COUNT - 1)
_RIDGE = 0.03
_STIFFNESS = 1e4  # The cost of a unit of mean squared distortion in the rigid area.
_EDGE_CONTRAST = 3.0  # Grey levels per pixel, at which a sample has half the maximum weight.
_MATCH_TOLERANCE = 8.0  # Grey levels of residual, at which a sample's weight is halved.
_OUTLIER_DISTANCES = (6.0, 3.0, 1.5)  # Pixels, for each round of reweighting.

_BASIS = np.exp(
    -0.5
    * ((np.arange(GRID_SIZE)[:, None] - np.linspace(0, GRID_SIZE, _BASIS_COUNT)) / _BASIS_SIGMA)
    ** 2
).astype(np.float32)
_LATTICE_BASIS = _BASIS[::_SAMPLE_STEP]
_LATTICE_SLOPES = np.gradient(_BASIS, axis=0)[::_SAMPLE_STEP]


class FlowSamples:
    """The optical flow from `base` to `donor`, and its 2 x 2 precision, on a coarse lattice.

    An edge constrains the flow only across itself, and a plain or unmatched area not at all.
    """

    def __init__(self, base: Array, donor: Array) -> None:
        base, donor = to_grey(base), to_grey(donor)
        estimator = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        estimator.setFinestScale(1)
        images = cv2.convertScaleAbs(base), cv2.convertScaleAbs(donor)
        flow = estimator.calc(*images, None)  # type: ignore[call-overload]
        lattice = np.s_[::_SAMPLE_STEP, ::_SAMPLE_STEP]
        dy, dx = np.gradient(blur_image(base, 1))
        xx, xy, yy, residual = (
            blur_image(image, _SAMPLE_STEP / 2)[lattice]
            for image in (
                dx * dx,
                dx * dy,
                dy * dy,
                abs(remap_pixels(donor, GRID_POINTS + flow) - base),
            )
        )
        weights = 1 / (xx + yy + _EDGE_CONTRAST**2) / (1 + (residual / _MATCH_TOLERANCE) ** 2)
        self._precisions = (np.dstack([xx, xy, xy, yy]) * weights[..., None]).reshape(
            *xx.shape, 2, 2
        )
        self._flow = flow[lattice]

    def fit_field(self, mask: Array, rigid_mask: Array) -> Array:
        """Return a smooth field (grid x 2) that follows the flow in `mask`, ignoring outliers.

        In `rigid_mask` it stays close to a similarity transform.
        """
        rows, columns = np.nonzero(mask[::_SAMPLE_STEP, ::_SAMPLE_STEP])
        flow, precisions = self._flow[rows, columns], self._precisions[rows, columns]
        design = _multiply_bases(_LATTICE_BASIS[rows], _LATTICE_BASIS[columns])
        penalty = _build_penalty(rigid_mask)
        coefficients = np.zeros((2, _BASIS_COUNT**2))
        for outlier_distance in _OUTLIER_DISTANCES:
            errors = flow - design @ coefficients.T
            squares = np.einsum("ni,nij,nj->n", errors, precisions, errors)
            weights = precisions / (1 + squares / outlier_distance**2)[:, None, None] ** 2
            system = np.block(
                [[design.T * weights[:, i, j] @ design for j in range(2)] for i in range(2)]
            )
            target = np.einsum("nij,nj->in", weights, flow) @ design
            coefficients = np.linalg.solve(system + penalty, target.ravel()).reshape(2, -1)
        planes = coefficients.reshape(2, _BASIS_COUNT, _BASIS_COUNT).astype(np.float32)
        return np.dstack([_BASIS @ plane @ _BASIS.T for plane in planes])


def _multiply_bases(vertical: Array, horizontal: Array) -> Array:
    """Return each sample's two-dimensional basis functions, as samples x coefficients."""
    return (vertical[:, :, None] * horizontal[:, None, :]).reshape(-1, _BASIS_COUNT**2)


def _build_penalty(rigid_mask: Array) -> Array:
    """Return the quadratic form that penalises shear and uneven scale in `rigid_mask`."""
    rows, columns = np.nonzero(rigid_mask[::_SAMPLE_STEP, ::_SAMPLE_STEP])
    dx = _multiply_bases(_LATTICE_BASIS[rows], _LATTICE_SLOPES[columns])
    dy = _multiply_bases(_LATTICE_SLOPES[rows], _LATTICE_BASIS[columns])
    centred_dx, centred_dy = dx - dx.mean(0), dy - dy.mean(0)
    terms = np.block([[dx, -dy], [dy, dx], [centred_dx, centred_dy], [-centred_dy, centred_dx]])
    return _STIFFNESS / len(rows) * terms.T @ terms + _RIDGE * np.eye(terms.shape[1])


def measure_distortion(field: Array, mask: Array) -> float:
    """Return how far `field` departs from a similarity in `mask`, as a relative change of length.

    The result is the 95th percentile over the pixels.
    """
    displacement = field[::4, ::4, 0] + 1j * field[::4, ::4, 1]
    dy, dx = (derivative[mask[::4, ::4]] for derivative in np.gradient(displacement, 4))
    conformal, shear = (dx - 1j * dy) / 2, (dx + 1j * dy) / 2
    return float(np.percentile(abs(conformal - conformal.mean()) + abs(shear), 95))
