"""Scores from pairwise comparisons, and pair selection (Gray et al. 2010, section 2)."""

from collections.abc import Callable

import numpy as np

from beautydesk.util.arrays import Array

PartnerWeights = Callable[[int], Array]
"""Maps a face index to the weight of each face as its partner; 0 excludes the pair."""

_LAMBDA = 2.0
_MAX_ITERATIONS, _TOLERANCE = 500, 1e-4
_PRIOR_WEIGHT = 0.5  # Units of equation 1 per standard deviation of the taste's scores.


def fit_pair_scores(winners: Array, losers: Array, prior: Array) -> Array:
    """Return the s that minimises sum(exp(s[losers] - s[winners])) + lambda |s - prior|^2.

    This is equation 1, whose prior is zero. Each gradient is divided by a bound on its curvature.
    """
    scores, count = prior.astype(float), len(prior)
    for _ in range(_MAX_ITERATIONS):
        cost = np.exp(scores[losers] - scores[winners])
        win_cost, loss_cost = np.bincount(winners, cost, count), np.bincount(losers, cost, count)
        step = (win_cost - loss_cost - 2 * _LAMBDA * (scores - prior)) / (
            2 * (win_cost + loss_cost + _LAMBDA)
        )
        scores += step
        if np.abs(step).max(initial=0) < _TOLERANCE:
            break
    return scores


def sample_paper_pair(
    scores: Array, counts: Array, get_weights: PartnerWeights, rng: np.random.Generator
) -> tuple[int, int] | None:
    """Sample a rarely compared face and a partner of similar score (equations 2 and 3).

    This is the benchmarks' baseline for `select_informative_pair`.
    """
    # Sorting exponential draws divided by the weights draws the faces without replacement.
    for first in np.argsort(rng.exponential(size=len(scores)) * (counts + 0.1)):
        distance = (scores - scores[first]) ** 2 / (scores.var() or 1)
        weights = get_weights(first) * np.exp(-distance.clip(max=500))
        if weights.any():
            return int(first), int(rng.choice(len(scores), p=weights / weights.sum()))
    return None


def compute_prior(predicted: Array) -> Array:
    """Return the taste's `predicted` scores, standardised as the prior of equation 1."""
    return np.asarray(_PRIOR_WEIGHT * (predicted - predicted.mean()) / (predicted.std() or 1))


def select_informative_pair(
    scores: Array, counts: Array, get_weights: PartnerWeights
) -> tuple[int, int] | None:
    """Return the least compared face and the partner with the most uncertain outcome.

    `counts` is each face's number of comparisons. Return None if no pair is allowed.
    """
    uncertainty = 1 / (2 + counts)
    for first in np.argsort(counts, kind="stable"):
        distance = (scores - scores[first]) ** 2 / (scores.var() or 1)
        gain = get_weights(first) * (uncertainty + uncertainty[first]) / (1 + 4 * distance)
        if gain.any():
            return int(first), int(gain.argmax())
    return None
