"""Thin-plate splines: the surface of minimum bending energy through values at knots."""

import numpy as np

from beautydesk.util.arrays import Array


def compute_weights(points: Array, knots: Array, stiffness: float) -> Array:
    """Return each knot's interpolation weight at each point, as points x knots.

    `points` and `knots` lie in the unit square. `stiffness` regularises the spline, so that it can
    pass between nearly coincident knots, such as those of closed lips.
    """
    knot_count = len(knots)
    system = _evaluate_basis(knots.astype(float), knots.astype(float))
    system[:, :knot_count] += stiffness * np.eye(knot_count)
    constraints = np.hstack([system[:, knot_count:].T, np.zeros((3, 3))])
    solution = np.linalg.inv(np.vstack([system, constraints]))[:, :knot_count]
    return _evaluate_basis(points, knots.astype(points.dtype)) @ solution.astype(points.dtype)


def _evaluate_basis(points: Array, knots: Array) -> Array:
    kernel = (points[:, :1] - knots[:, 0]) ** 2
    kernel += (points[:, 1:] - knots[:, 1]) ** 2
    kernel *= np.log(kernel + 1e-12) / 2
    return np.hstack([kernel, points, np.ones_like(points[:, :1])])
