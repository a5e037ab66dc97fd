"""Test whether the user's ratings support a trait, by stepwise regression.

A taste can follow a trait through its residual, without a weight on the trait itself. Such a trait
is named only if its partial correlation with the ratings is significant after a Bonferroni
correction.
"""

from statistics import NormalDist

import numpy as np

from beautydesk.util.arrays import Array

FALSE_POSITIVE_RATE = 0.05
"""The fraction of random rating lists in which some trait may be significant."""

_MIN_FACES_PER_EXTREME = 3
_MIN_RANGE = 0.6  # Between those extremes. Smaller differences are not visible.
_NEGLIGIBLE_CORRELATION = 0.25  # A correlation significantly below this is reported as no effect.
_CONFOUNDER_CORRELATION = 0.5  # Minimum correlation between a trait and its confounder.
_Z_95 = NormalDist().inv_cdf(0.95)


class Correlations:
    """The correlations of each column of `trait_values` with the ranks of `targets`."""

    def __init__(self, trait_values: Array, targets: Array) -> None:
        columns = np.column_stack([trait_values, _compute_ranks(targets)])
        standardised = (columns - columns.mean(0)) / (columns.std(0) + 1e-9)
        self._sample_size, column_count = columns.shape
        # The small ridge keeps it invertible when two columns are the same.
        self._matrix = standardised.T @ standardised / len(columns) + 1e-4 * np.eye(column_count)

    def compute_partial(self, column: int, controls: list[int]) -> float:
        """Return the partial correlation of `column` with the targets, given `controls`."""
        involved = [column, *controls, -1]
        inverse = np.linalg.inv(self._matrix[np.ix_(involved, involved)])
        return float(-inverse[0, -1] / np.sqrt(inverse[0, 0] * inverse[-1, -1]))

    def select_stepwise(self, candidates: list[int], fixed: list[int]) -> list[int]:
        """Return the `candidates` that are significant, given `fixed` and each other."""
        threshold = NormalDist().inv_cdf(1 - FALSE_POSITIVE_RATE / 2 / max(1, len(candidates)))
        selected: list[int] = []
        remaining = list(candidates)
        while remaining:
            best = max(remaining, key=lambda column: self._compute_z(column, fixed + selected))
            if self._compute_z(best, fixed + selected) < threshold:
                break
            remaining.remove(best)
            selected.append(best)
            for column in selected[:-1]:
                if self._compute_z(column, fixed + _remove_column(selected, column)) < threshold:
                    selected.remove(column)
        return selected

    def find_confounder(self, column: int, selected: list[int], others: list[int]) -> int | None:
        """Return the one of `others` whose effect cannot be separated from that of `column`."""
        correlations = np.abs(self._matrix[column])
        confounders = [
            other
            for other in others
            if correlations[other] >= _CONFOUNDER_CORRELATION
            and self._compute_z(column, [*_remove_column(selected, column), other]) < _Z_95
        ]
        return max(confounders, key=correlations.__getitem__, default=None)

    def is_negligible(self, column: int, controls: list[int]) -> bool:
        """Return whether the correlation is significantly small, with and without `controls`."""
        limit = float(np.arctanh(_NEGLIGIBLE_CORRELATION))
        return all(
            self._compute_z(column, given) + _Z_95 < limit * self._compute_precision(given)
            for given in ([], controls)
        )

    def _compute_z(self, column: int, controls: list[int]) -> float:
        """Return the absolute z-score of the partial correlation, by Fisher's transformation."""
        transformed = float(np.arctanh(self.compute_partial(column, controls)))
        return abs(transformed) * self._compute_precision(controls)

    def _compute_precision(self, controls: list[int]) -> float:
        return max(0, self._sample_size - len(controls) - 3) ** 0.5


def find_varying_traits(trait_values: Array) -> list[int]:
    """Return the columns of `trait_values` that vary enough to be tested.

    For example, no preference about glasses can be inferred if no face wears them.
    """
    if len(trait_values) < 2 * _MIN_FACES_PER_EXTREME:
        return []
    ordered = np.sort(trait_values, axis=0)
    ranges = ordered[-_MIN_FACES_PER_EXTREME] - ordered[_MIN_FACES_PER_EXTREME - 1]
    return np.flatnonzero(ranges >= _MIN_RANGE).tolist()


def _compute_ranks(values: Array) -> Array:
    """Return the rank of each of `values`. Equal values share their mean rank."""
    ordered = np.sort(values)
    return (ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")) / 2


def _remove_column(columns: list[int], excluded: int) -> list[int]:
    return [column for column in columns if column != excluded]
