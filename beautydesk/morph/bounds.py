"""Linear bounds on a parameter vector, and projection onto them."""

from typing import NamedTuple

import numpy as np

from beautydesk.util.arrays import Array

_MAX_ITERATIONS = 5000
_TOLERANCE = 0.002


class Bounds(NamedTuple):
    """`low <= rows @ parameters <= high`. Zero is always feasible: `low <= 0 <= high`."""

    rows: Array
    low: Array
    high: Array

    @classmethod
    def concatenate_all(cls, *bounds: Bounds) -> Bounds:
        return cls(*(np.concatenate(parts) for parts in zip(*bounds, strict=True)))

    @classmethod
    def from_symmetric_limit(cls, rows: Array, limit: float) -> Bounds:
        """Return the bounds `abs(rows @ parameters) <= limit`."""
        return cls(rows, np.full(len(rows), -limit), np.full(len(rows), limit))

    def drop_unreachable(self, radius: float) -> Bounds:
        """Return only the bounds that a vector of norm `radius` can violate."""
        reachable = radius * np.linalg.norm(self.rows, axis=1) >= np.minimum(-self.low, self.high)
        return Bounds(self.rows[reachable], self.low[reachable], self.high[reachable])

    def project_point(self, target: Array) -> Array:
        """Return the feasible point nearest to `target`.

        Uses Hildreth's method, updating the most violated bound at each iteration. It is faster
        here than SciPy's solvers, whose import alone would delay the first morph.
        """
        norms = np.linalg.norm(self.rows, axis=1)
        nonzero = norms > 0
        if not nonzero.any():
            return target
        rows = self.rows[nonzero] / norms[nonzero, None]
        low, high = self.low[nonzero] / norms[nonzero], self.high[nonzero] / norms[nonzero]
        point, multipliers = target.astype(float), np.zeros(len(rows))
        for _ in range(_MAX_ITERATIONS):
            unconstrained = rows @ point + multipliers
            updates = unconstrained - unconstrained.clip(low, high) - multipliers
            worst_index = np.abs(updates).argmax()
            if abs(updates[worst_index]) < _TOLERANCE:
                break
            multipliers[worst_index] += updates[worst_index]
            point -= updates[worst_index] * rows[worst_index]
        return point


class ChangeLimits(NamedTuple):
    """Limits on the change of a value, in standard deviations of real faces."""

    max_decrease: float
    max_increase: float
    minimum: float
    """This and `maximum` bound the resulting value, relative to the mean."""
    maximum: float

    def compute_range(self, value: float) -> tuple[float, float]:
        """Return the (lower, upper) limits of a change to `value`.

        A `value` that is already beyond `minimum` or `maximum` cannot move further out.
        """
        lower = np.clip(self.minimum - value, -self.max_decrease, 0)
        return float(lower), float(np.clip(self.maximum - value, 0, self.max_increase))
