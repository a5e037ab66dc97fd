"""Find the top photos of one person with as few comparisons as possible.

The scores have a joint Gaussian posterior, which each comparison updates as in TrueSkill. Photos
with similar embeddings have correlated scores.
"""

import math
from collections.abc import Iterable, Set

import numpy as np

from beautydesk.util.arrays import Array

TOP_COUNT = 3
_PRIOR_WEIGHT = 0.7  # Weight of the moment score, which only estimates the user's preference.
# In raw moment score units.
_SHARED_VARIANCE, _INDIVIDUAL_VARIANCE, _NOISE_VARIANCE = 0.5, 0.1, 0.1
_SAMPLE_COUNT = 400
_MIN_UNCERTAINTY = 0.04


def get_comparison_budget(photo_count: int) -> int:
    """Return the number of comparisons after which the top photos seldom change."""
    return min(photo_count * (photo_count - 1) // 2, 5 + photo_count // 3, 25)


class ScorePosterior:
    def __init__(
        self, moment_scores: Array, embeddings: Array, wins: Iterable[tuple[int, int]]
    ) -> None:
        """Condition the prior from `moment_scores` on `wins`: (winner, loser) row indices."""
        centred = embeddings - embeddings.mean(0)
        similarity = (centred @ centred.T).astype(float)
        self.mean = _PRIOR_WEIGHT * moment_scores.astype(float)
        self._covariance = _SHARED_VARIANCE * similarity / max(similarity.diagonal().mean(), 1e-9)
        self._covariance += _INDIVIDUAL_VARIANCE * np.eye(len(moment_scores))
        for winner, loser in wins:
            self._observe_win(winner, loser)

    def get_top_indices(self) -> list[int]:
        """Return the indices of up to `TOP_COUNT` photos with the highest mean, best first."""
        count = min(TOP_COUNT, max(1, len(self.mean) // 2))
        return np.argsort(-self.mean, kind="stable")[:count].tolist()

    def select_next_pair(self, compared_pairs: Set[frozenset[int]]) -> tuple[int, int] | None:
        """Return the uncompared pair whose order across the top cutoff is least certain.

        Return None if no pair reaches `_MIN_UNCERTAINTY`.
        """
        noise = np.random.default_rng(0).standard_normal((_SAMPLE_COUNT, len(self.mean)))
        samples = self.mean + noise @ np.linalg.cholesky(self._covariance).T
        is_top = ((-samples).argsort(1).argsort(1) < len(self.get_top_indices())).astype(float)
        split_probability = is_top.T @ (1 - is_top) / _SAMPLE_COUNT
        uncertainty = np.minimum(split_probability, split_probability.T)
        for pair in compared_pairs:
            uncertainty[np.ix_(list(pair), list(pair))] = 0
        first, second = divmod(int(uncertainty.argmax()), len(uncertainty))
        return (first, second) if uncertainty[first, second] >= _MIN_UNCERTAINTY else None

    def _observe_win(self, winner: int, loser: int) -> None:
        cross_covariance = self._covariance[winner] - self._covariance[loser]
        deviation = math.sqrt(cross_covariance[winner] - cross_covariance[loser] + _NOISE_VARIANCE)
        z_score = max(-6, (self.mean[winner] - self.mean[loser]) / deviation)
        mills_ratio = (
            math.sqrt(2 / math.pi)
            * math.exp(-(z_score**2) / 2)
            / math.erfc(-z_score / math.sqrt(2))
        )
        self.mean += cross_covariance * mills_ratio / deviation
        self._covariance -= (
            np.outer(cross_covariance, cross_covariance)
            * mills_ratio
            * (mills_ratio + z_score)
            / deviation**2
        )
