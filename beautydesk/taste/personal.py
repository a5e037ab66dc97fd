"""The default taste: a prior from the starter and the traits, plus a RankSVM correction."""

import functools
from dataclasses import replace

import numpy as np

from beautydesk.features.reduction import SlicedPca
from beautydesk.taste import ranksvm
from beautydesk.taste.preferences import Preferences
from beautydesk.taste.taste import Taste, calibrate_taste, compute_rbf_kernel
from beautydesk.taste.traits import statements
from beautydesk.taste.traits.basis import TraitBasis, load_trait_basis
from beautydesk.taste.traits.catalogue import TRAITS
from beautydesk.taste.traits.posterior import Observations, TraitPriors, infer_posterior
from beautydesk.taste.validation import Method
from beautydesk.util import resources
from beautydesk.util.arrays import Array
from beautydesk.util.batching import sample_indices

STARTER_SCALE = 0.6
"""The standard deviation of the starter's raw score across faces."""

_PRIOR_SCALE = 0.38  # From standardised ratings to the units of the RankSVM's margin.
_DEFAULT_STRENGTH = 0.08
_MIN_VARIANCE = 0.15
_MAX_FACES_PER_PERSON = 2  # With more, one person's photos would decide which traits matter.
_MIN_STATED_SLOPE = 0.7  # In standard deviations of the score, per standard deviation of the trait.
_UNSORTED_STATED_SLOPE = 1.0  # In raw score, if no face is preferred to another.
_MIN_RANKER_SD = 0.2
_MIN_FACES_FOR_KERNEL = 300  # With fewer, the kernel predicts no better than a linear model.
_AXIS_COUNT, _ANCHOR_COUNT = 16, 300


@functools.cache
def load_starter() -> Taste:
    return Taste.from_bytes(resources.STARTER_PATH.read_bytes())


def fit_taste(embeddings: Array, preferences: Preferences) -> Taste:
    """Fit a taste to `preferences`. `embeddings` has one SigLIP row per face."""
    basis = load_trait_basis()
    priors = statements.build_priors(basis, preferences.stated)
    if not preferences.has_order:
        return _adjust_starter(basis, priors)
    rows = select_sample(preferences)
    if preferences.stated:
        basis = basis.update_covariances(embeddings[rows])
    prior, strength = _fit_prior(embeddings[rows], preferences.select_rows(rows), basis, priors)
    ranker = _fit_ranker(embeddings, preferences, prior, strength, basis, priors)
    if priors.stated_signs.any():
        score_sd = max(_MIN_RANKER_SD, float(ranker.compute_raw_scores(embeddings[rows]).std()))
        ranker = statements.apply_min_slope(ranker, basis, priors, _MIN_STATED_SLOPE * score_sd)
    return calibrate_taste(ranker, embeddings, preferences.ratings, preferences.sample_weights)


def create_method(embeddings: Array) -> Method:
    """Return a `Method` that calls `fit_taste` on rows of `embeddings`."""

    def fit_and_predict(train: Array, preferences: Preferences, test: Array) -> Array:
        return fit_taste(embeddings[train], preferences).compute_scores(embeddings[test])

    return fit_and_predict


def select_sample(preferences: Preferences) -> Array:
    """Return the rows from which traits are inferred: a bounded number, with few per person."""
    person_ids = preferences.person_ids
    if person_ids is None:
        return sample_indices(len(preferences))
    order = person_ids.argsort(kind="stable")
    occurrences = np.arange(len(order)) - person_ids[order].searchsorted(person_ids[order])
    rows = np.sort(order[occurrences < _MAX_FACES_PER_PERSON])
    return rows[sample_indices(len(rows))]


def _adjust_starter(basis: TraitBasis, priors: TraitPriors) -> Taste:
    """Return the starter under the stated preferences, with the same score for a typical face."""
    starter, stated_mask = load_starter(), np.abs(priors.stated_signs[: len(TRAITS)])
    taste = replace(
        starter,
        trait_weights=np.zeros(len(TRAITS), np.float32),
        trait_probabilities=stated_mask + priors.odds[: len(TRAITS)],
    )
    min_slope = _UNSORTED_STATED_SLOPE / max(1, stated_mask.sum()) ** 0.5
    taste = statements.apply_min_slope(
        statements.remove_ignored(taste, basis, priors), basis, priors, min_slope
    )
    shift = (taste.weights - starter.weights) @ basis.typical_embedding
    return replace(taste, bias=float(starter.bias - shift))


def _fit_prior(
    embeddings: Array, preferences: Preferences, basis: TraitBasis, priors: TraitPriors
) -> tuple[Taste, float]:
    """Return the RankSVM's offset, which combines the starter and the traits, and its strength."""
    starter_direction = load_starter().weights / STARTER_SCALE
    centred = embeddings - embeddings.mean(0)
    # Among similar faces, such as studio portraits, small differences need a larger weight.
    variance = max((float(np.vdot(centred, centred)) + 3) / (len(centred) + 2), _MIN_VARIANCE)
    person_ids = preferences.person_ids
    observations = Observations(
        _to_z_scores(preferences.ratings),
        centred @ starter_direction,
        centred @ basis.directions.T,
        centred @ centred.T / variance,
        np.arange(len(centred)) if person_ids is None else person_ids,
    )
    posterior = infer_posterior(observations, priors)
    weights = posterior.starter_weight * starter_direction + posterior.weights @ basis.directions
    strength = _estimate_strength(observations.gram, observations.ratings - centred @ weights)
    trait_weights = _PRIOR_SCALE * posterior.weights * ~priors.is_ignored
    prior = Taste(
        (_PRIOR_SCALE * weights).astype(np.float32),
        starter_weight=_PRIOR_SCALE * posterior.starter_weight / STARTER_SCALE,
        starter_opposition=posterior.starter_opposition,
        trait_weights=trait_weights[: len(TRAITS)],
        trait_probabilities=posterior.probabilities[: len(TRAITS)],
        residual_reliability=posterior.residual_reliability,
    )
    return prior, strength / variance


def _fit_ranker(
    embeddings: Array,
    preferences: Preferences,
    prior: Taste,
    strength: float,
    basis: TraitBasis,
    priors: TraitPriors,
) -> Taste:
    """Return `prior` plus the RankSVM's correction, without the ignored directions."""
    offset = embeddings @ prior.weights
    ranker, features, whitening = statements.remove_ignored(prior, basis, priors), embeddings, None
    if len(embeddings) >= _MIN_FACES_FOR_KERNEL:
        axes, anchors, whitening = _build_kernel_basis(embeddings, ranker)
        kernel_features = compute_rbf_kernel(embeddings @ axes.T, anchors) @ whitening
        features = np.hstack([embeddings, kernel_features], dtype=np.float32)
        ranker = replace(ranker, axes=axes, anchors=anchors)
    weights, kernel_weights = np.split(
        ranksvm.fit_preferences(features, preferences, strength, offset), [embeddings.shape[1]]
    )
    return replace(
        ranker,
        weights=ranker.weights + ranker.project_ignored(weights),
        kernel_weights=kernel_weights if whitening is None else whitening @ kernel_weights,
    )


def _estimate_strength(gram: Array, residuals: Array) -> float:
    """Estimate the RankSVM strength from a linear model's marginal likelihood.

    More consistent `residuals` give a larger C.
    """
    eigenvalues, eigenvectors = np.linalg.eigh(gram)
    log_factors = np.linspace(-1, 2, 13)
    # A squared hinge of this strength behaves like regression at 4 times the signal-to-noise ratio.
    variances_by_factor = 1 + 4 * _DEFAULT_STRENGTH * np.exp(log_factors)[:, None] * eigenvalues
    squared_error = ((residuals @ eigenvectors) ** 2 / variances_by_factor).sum(1) + 1e-9
    log_posterior = -0.5 * (
        np.log(variances_by_factor).sum(1)
        + len(gram) * np.log(squared_error)
        + (log_factors / 0.5) ** 2
    )
    mean_log_factor = np.average(log_factors, weights=np.exp(log_posterior - log_posterior.max()))
    return _DEFAULT_STRENGTH * float(np.exp(mean_log_factor))


def _build_kernel_basis(embeddings: Array, taste: Taste) -> tuple[Array, Array, Array]:
    """Return the axes, anchors and whitening matrix of Nystrom RBF features.

    The kernel acts on the principal axes, less the directions that `taste` ignores. Its cost per
    face is bounded.
    """
    sample = embeddings[sample_indices(len(embeddings))]
    axes = taste.project_ignored(SlicedPca(sample, slice_count=1, axis_count=_AXIS_COUNT).axes[0].T)
    projected = embeddings @ axes.T
    scale = np.sqrt(0.7 / (projected.var(0).sum() + 1e-6))
    anchors = scale * projected[sample_indices(len(projected), _ANCHOR_COUNT)]
    eigenvalues, eigenvectors = np.linalg.eigh(compute_rbf_kernel(anchors, anchors))
    axes = np.ascontiguousarray(scale * axes, np.float32)
    return axes, anchors, 0.8 * eigenvectors / np.sqrt(eigenvalues + 1e-3)


def _to_z_scores(values: Array) -> Array:
    return (values - values.mean()) / (values.std() + 1e-9)
