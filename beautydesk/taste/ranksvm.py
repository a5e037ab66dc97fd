"""The RankSVM of Altwaijry and Belongie (2013), equations 4 to 7."""

import numpy as np

from beautydesk.taste.pair_sums import MarginPairs, OrderedPairs
from beautydesk.taste.preferences import Preferences
from beautydesk.util.arrays import Array

_MAX_NEWTON_STEPS = 100
_MAX_HALVINGS = 30
_MAX_OVERSHOOT = 0.1  # Slope accepted at a step's end, as a fraction of the initial slope.
_RESIDUAL_TOLERANCE = 0.1  # Residual at which a Newton step is accepted, relative to the gradient.


def fit_preferences(
    features: Array, preferences: Preferences, strength: float, offset: Array | float = 0
) -> Array:
    """Call `fit_weights` with C set so that each person has weight `strength`.

    The total weight is therefore independent of the number of pairs.
    """
    ordered_count = (
        OrderedPairs(preferences)
        .select_within_margin(np.zeros(len(features)), np.inf)
        .win_counts.sum()
    )
    pair_count = ordered_count + preferences.sample_weights[preferences.ties].prod(1).sum()
    c = strength * preferences.person_count / max(1, pair_count)
    return fit_weights(features - features.mean(0), preferences, c, offset)


def fit_weights(
    features: Array,
    preferences: Preferences,
    c: float,
    offset: Array | float = 0,
    tolerance: float = 1e-3,
) -> Array:
    """Return the weights w that minimise, for scores s = features @ w + offset,

        |w|^2 / 2 + c * (sum(max(0, 1 - s[winner] + s[loser])^2) + sum((s[one] - s[other])^2))

    over the ordered and the tied pairs. The loss's Hessian in the scores is the Laplacian of the
    graph of unsatisfied pairs, so Newton's method never has to list the pairs.
    """
    pairs = OrderedPairs(preferences)

    def compute_loss(weights: Array) -> _Loss:
        scores = (features @ weights + offset).astype(float)
        return _Loss(
            scores, pairs.select_within_margin(scores, margin=1), preferences, c, features.dtype
        )

    weights = np.zeros(features.shape[1], features.dtype)
    loss = compute_loss(weights)
    gradient = loss.score_gradient @ features
    threshold = tolerance * max(1e-3, float(np.linalg.norm(gradient)))
    for _ in range(_MAX_NEWTON_STEPS):
        if np.linalg.norm(gradient) <= threshold:
            return weights
        step = _solve_newton_step(features, loss, gradient)
        initial_slope = gradient @ step
        # The objective is convex, so its slope along the step tells when the step went too far.
        for halvings in range(_MAX_HALVINGS):
            candidate = weights + step / 2**halvings
            loss = compute_loss(candidate)
            gradient = candidate + loss.score_gradient @ features
            if gradient @ step <= -_MAX_OVERSHOOT * initial_slope:
                break
        weights = candidate
    raise ArithmeticError("the RankSVM did not converge")


class _Loss:
    """The pairwise loss near `scores`, where it is quadratic in the scores."""

    def __init__(
        self,
        scores: Array,
        unsatisfied: MarginPairs,
        preferences: Preferences,
        c: float,
        dtype: np.dtype,
    ) -> None:
        self._unsatisfied = unsatisfied
        ties = np.concatenate([preferences.ties, preferences.ties[:, ::-1]])
        self._tied, self._tied_to = ties.T
        self._tie_weights = preferences.sample_weights[ties].prod(1)
        self._c = c
        self._dtype = dtype
        self._degree = unsatisfied.win_counts + unsatisfied.loss_counts
        self._degree += np.bincount(self._tied, self._tie_weights, len(scores))
        margins = 2 * c * (unsatisfied.loss_counts - unsatisfied.win_counts)
        self.score_gradient = self.multiply_hessian(scores) + margins.astype(dtype)

    def multiply_hessian(self, score_delta: Array) -> Array:
        """Return the product of the loss's Hessian and `score_delta`."""
        partner_sums = self._unsatisfied.sum_over_partners(score_delta)
        partner_sums = partner_sums + np.bincount(
            self._tied, self._tie_weights * score_delta[self._tied_to], len(score_delta)
        )
        return (2 * self._c * (self._degree * score_delta - partner_sums)).astype(self._dtype)


def _solve_newton_step(features: Array, loss: _Loss, gradient: Array) -> Array:
    """Solve Hessian @ step = -gradient approximately, by conjugate gradients."""
    step = np.zeros_like(gradient)
    direction = residual = -gradient
    error = residual @ residual
    threshold = _RESIDUAL_TOLERANCE**2 * error
    for _ in range(len(features) + 1):
        hessian_product = direction + loss.multiply_hessian(features @ direction) @ features
        step_size = error / (direction @ hessian_product)
        step = step + step_size * direction
        residual = residual - step_size * hessian_product
        previous, error = error, residual @ residual
        if error <= threshold:
            break
        direction = residual + error / previous * direction
    return step
