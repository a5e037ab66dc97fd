"""Infer the weights of the starter and of each trait, by Bayesian model averaging.

    standardised rating = starter weight * starter + trait weights @ z-scores + residual + noise

The residual is a linear function of the embedding. A hypothesis chooses the traits that have a
non-zero weight, a prior for the starter's weight, and the noise variance. Each is then a Gaussian
linear model, whose marginal likelihood and posterior mean have closed forms.
"""

from typing import NamedTuple

import numpy as np

from beautydesk.util.arrays import Array

MIN_PROBABILITY = 0.5
"""The probability from which a trait counts as part of a taste."""

_NOISE_VARIANCES = np.array([0.08, 0.16, 0.3, 0.5, 0.75])
_RESIDUAL_RATIO = 0.4  # The residual's variance over the noise's.
_PERSON_CORRELATION = 0.5  # Between the noise of two photos of one person.
# The user agrees with the starter, is indifferent to it, or opposes it.
_STARTER_MEANS = np.array([0.5, 0, -0.55])
_STARTER_VARIANCES = np.array([0.15, 0.12, 0.2]) ** 2
# Rows: hypotheses without and with traits.
_STARTER_PRIORS = np.array([[0.95, 0.03, 0.02], [0.6, 0.39, 0.01]])
_NOISE_PRIORS = np.array([[0.01, 0.02, 0.12, 0.4, 0.45], [0.2, 0.2, 0.2, 0.2, 0.2]])
_TRAIT_VARIANCE = 0.6**2
_STATED_MEAN, _STATED_VARIANCE = 0.6, 0.25**2
_IGNORED_VARIANCE = 0.4**2
_BEAM_WIDTH, _MAX_TRAITS = 32, 6
_MIN_LOG_RATIO = -5  # Stop once the larger hypotheses are this much less probable than the best.


class Observations(NamedTuple):
    """The training data, with one row per face."""

    ratings: Array
    """Standardised."""
    starter_scores: Array
    """In standard deviations."""
    z_scores: Array
    """One column per row of the trait basis."""
    gram: Array
    """The inner products of the centred embeddings, scaled to a mean diagonal of about 1."""
    person_ids: Array


class TraitPriors(NamedTuple):
    """One value per column of `Observations.z_scores`."""

    odds: Array
    """The prior odds of a non-zero weight, or 0 for a column that is not inferred."""
    stated_signs: Array
    """1 for a stated liking, -1 for a stated dislike, and otherwise 0."""
    is_ignored: Array
    """An ignored column is a covariate, so that no other trait is credited with its effect."""


class Posterior(NamedTuple):
    starter_weight: float
    starter_opposition: float
    """The probability that the user opposes the starter."""
    weights: Array
    probabilities: Array
    """The probability that each weight is not 0."""
    residual_reliability: float
    """The share of the residual's prior variance that the other faces explain for each face."""


class _Hypotheses(NamedTuple):
    """Arrays indexed by trait subset, and then by pair of noise variance and starter prior."""

    subsets: Array
    """(subsets, columns): the mask of the inferred traits that have a non-zero weight."""
    log_likelihoods: Array
    products: Array
    """(subsets, pairs, m, m): D' inv(covariance) D, for the design D whose m columns are the
    z-scores, the starter, and the ratings less their prior mean.
    """


def infer_posterior(observations: Observations, priors: TraitPriors) -> Posterior:
    """Return the posterior means over all hypotheses that a beam search retains."""
    same_person = np.equal.outer(observations.person_ids, observations.person_ids)
    covariance = _RESIDUAL_RATIO * observations.gram + _PERSON_CORRELATION * same_person
    covariance += (1 - _PERSON_CORRELATION) * np.eye(len(covariance))
    precision = np.linalg.inv(covariance)
    prior_means = _STATED_MEAN * priors.stated_signs
    fixed_variances = (
        _STATED_VARIANCE * np.abs(priors.stated_signs) + _IGNORED_VARIANCE * priors.is_ignored
    )
    levels = _search_subsets(
        _create_null_hypotheses(observations, precision, prior_means, fixed_variances), priors
    )
    log_posterior = np.concatenate([_compute_log_posterior(level, priors) for level in levels])
    probabilities = np.exp(log_posterior - np.logaddexp.reduce(log_posterior, axis=None))
    subsets = np.concatenate([level.subsets for level in levels])
    # A weight's posterior mean is its prior mean plus its prior variance times this product.
    rating_products = np.concatenate([level.products[..., -1, :-1] for level in levels])
    weighted = probabilities[..., None] * rating_products
    variances = _TRAIT_VARIANCE * subsets + fixed_variances
    by_pair = probabilities.sum(0).reshape(len(_NOISE_VARIANCES), -1)
    starter_shifts = weighted[..., -1].sum(0).reshape(by_pair.shape) @ _STARTER_VARIANCES
    unexplained = (1 / precision.diagonal() - 1).sum()
    return Posterior(
        starter_weight=float(by_pair.sum(0) @ _STARTER_MEANS + starter_shifts.sum()),
        starter_opposition=float(by_pair[:, -1].sum()),
        weights=prior_means + (variances * weighted[..., :-1].sum(1)).sum(0),
        probabilities=probabilities.sum(1) @ subsets + np.abs(priors.stated_signs),
        residual_reliability=float(
            np.clip(1 - unexplained / (_RESIDUAL_RATIO * observations.gram.trace() + 1e-9), 0, 1)
        ),
    )


def _create_null_hypotheses(
    observations: Observations, precision: Array, prior_means: Array, fixed_variances: Array
) -> _Hypotheses:
    """Return the hypotheses that infer no trait. `precision` is for a noise variance of 1."""
    z_scores = observations.z_scores
    deviations = observations.ratings - z_scores @ prior_means
    design = np.column_stack([z_scores, observations.starter_scores, deviations])
    design -= design.mean(0)
    column_count = z_scores.shape[1]
    transforms = np.tile(np.eye(column_count + 2), (len(_STARTER_MEANS), 1, 1))
    transforms[:, -2, -1] = -_STARTER_MEANS
    products = transforms.mT @ (design.T @ precision @ design) @ transforms
    products = np.concatenate([products / variance for variance in _NOISE_VARIANCES])
    log_determinants = (len(design) - 1) * np.log(_NOISE_VARIANCES).repeat(len(_STARTER_MEANS))
    log_likelihoods = -0.5 * (log_determinants + products[:, -1, -1])
    hypotheses = _Hypotheses(
        np.zeros((1, column_count), bool), log_likelihoods[None], products[None]
    )
    starter_variances = np.tile(_STARTER_VARIANCES, len(_NOISE_VARIANCES))
    hypotheses = _add_columns(hypotheses, np.array([column_count]), starter_variances)
    for column in np.flatnonzero(fixed_variances):
        hypotheses = _add_columns(hypotheses, column[None], fixed_variances[column])
    return hypotheses


def _search_subsets(hypotheses: _Hypotheses, priors: TraitPriors) -> list[_Hypotheses]:
    """Return `hypotheses`, and then the most probable subsets of each size."""
    levels, best = [hypotheses], _compute_log_posterior(hypotheses, priors).max()
    for _ in range(min(_MAX_TRAITS, int(np.count_nonzero(priors.odds)))):
        parents, columns = np.nonzero(~hypotheses.subsets & (priors.odds > 0))
        subsets = hypotheses.subsets[parents] | np.eye(len(priors.odds), dtype=bool)[columns]
        gains = _compute_gains(hypotheses.products, parents, columns, _TRAIT_VARIANCE)
        candidates = hypotheses._replace(
            subsets=subsets, log_likelihoods=hypotheses.log_likelihoods[parents] + gains
        )
        scores = _compute_log_posterior(candidates, priors).max(1)
        if scores.max() < best + _MIN_LOG_RATIO:
            break
        best = max(best, scores.max())
        _, unique = np.unique(subsets @ 2 ** np.arange(subsets.shape[1]), return_index=True)
        kept = unique[np.argsort(-scores[unique], kind="stable")[:_BEAM_WIDTH]]
        _, log_likelihoods, products = (array[parents[kept]] for array in hypotheses)
        extended = _Hypotheses(subsets[kept], log_likelihoods, products)
        hypotheses = _add_columns(extended, columns[kept], _TRAIT_VARIANCE)
        levels.append(hypotheses)
    return levels


def _compute_gains(
    products: Array, subsets: Array, columns: Array, variance: Array | float
) -> Array:
    """Return the log likelihood that each of `subsets` gains by its entry in `columns`."""
    squares, rating_products = (products[subsets, :, columns, other] for other in (columns, -1))
    return 0.5 * (rating_products**2 / (squares + 1 / variance) - np.log1p(variance * squares))


def _add_columns(hypotheses: _Hypotheses, columns: Array, variance: Array | float) -> _Hypotheses:
    """Give each subset's entry in `columns` a weight of prior `variance` (Sherman-Morrison)."""
    products, subsets = hypotheses.products, np.arange(len(columns))
    pivot_rows = products[subsets, :, columns]
    scaled = pivot_rows / (pivot_rows[subsets, :, columns] + 1 / variance)[..., None]
    gains = _compute_gains(products, subsets, columns, variance)
    return hypotheses._replace(
        log_likelihoods=hypotheses.log_likelihoods + gains,
        products=products - scaled[..., :, None] * pivot_rows[..., None, :],
    )


def _compute_log_posterior(hypotheses: _Hypotheses, priors: TraitPriors) -> Array:
    """Return the unnormalised log posterior, with the shape of `log_likelihoods`."""
    has_traits = (hypotheses.subsets.any(1) | priors.stated_signs.any()).astype(int)
    pair_priors = (_NOISE_PRIORS[:, :, None] * _STARTER_PRIORS[:, None]).reshape(2, -1)
    subset_priors = hypotheses.subsets @ np.log(np.where(priors.odds > 0, priors.odds, 1))
    return hypotheses.log_likelihoods + np.log(pair_priors)[has_traits] + subset_priors[:, None]
