"""The trait prior and stated preferences, on embeddings with known trait values."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import multivariate_normal

from beautydesk.actions.insights import PairedScores
from beautydesk.sorting.active_learning import select_most_informative
from beautydesk.sorting.decisions import StatedPreference
from beautydesk.taste.components import split_taste
from beautydesk.taste.description import describe_taste
from beautydesk.taste.personal import fit_taste, load_starter
from beautydesk.taste.preferences import Preferences
from beautydesk.taste.taste import Taste
from beautydesk.taste.traits import posterior
from beautydesk.taste.traits.basis import load_trait_basis
from beautydesk.taste.traits.catalogue import GROUP_NAMES, TRAITS
from beautydesk.taste.traits.statements import SIGNS, compute_uncertain_directions

MORE, LESS, IGNORE = StatedPreference
BASIS = load_trait_basis()


@pytest.fixture(scope="module")
def embeddings():
    """500 embeddings whose z-scores have the basis's covariance, plus independent variation."""
    rng = np.random.default_rng(0)
    covariance = BASIS.covariances @ BASIS.directions.T
    eigenvalues, eigenvectors = np.linalg.eigh(covariance)
    loadings = (eigenvectors / np.sqrt(eigenvalues)).T @ BASIS.covariances
    noise = rng.normal(0, 0.015, (500, loadings.shape[1]))
    noise -= noise @ np.linalg.pinv(BASIS.directions) @ BASIS.directions
    rows = BASIS.typical_embedding + rng.normal(size=(500, len(loadings))) @ loadings + noise
    return rows.astype(np.float32)


def measure_trait(embeddings, name):
    return BASIS.compute_z_scores(embeddings)[:, BASIS.find_rows([name])[0]]


def create_preferences(utilities, stated=None):
    noise = np.random.default_rng(1).normal(0, 0.6, len(utilities))
    ratings = (5.5 + 2 * utilities / utilities.std() + noise).round().clip(1, 10)
    return replace(Preferences.from_ratings(ratings), stated=stated or {})


def describe_fitted(taste, embeddings, preferences):
    binned = embeddings[: len(preferences)]
    trait_values = BASIS.compute_z_scores(binned)[:, : len(TRAITS)]
    return describe_taste(taste, binned, trait_values, preferences)


def correlate_scores(taste, embeddings, values):
    return np.corrcoef(taste.compute_raw_scores(embeddings), values)[0, 1]


def test_basis_rows_follow_catalogue():
    assert BASIS.names[: len(TRAITS)].tolist() == [trait.name for trait in TRAITS]
    assert set(BASIS.names[len(TRAITS) :]) == set(GROUP_NAMES)
    assert np.vecdot(BASIS.covariances, BASIS.directions) == pytest.approx(1, abs=0.01)


def test_posterior_matches_exhaustive_enumeration():
    rng = np.random.default_rng(0)
    z_scores, starter, features = rng.normal(size=(12, 4)), rng.normal(size=12), rng.random((12, 9))
    ratings = 0.7 * z_scores[:, 0] + 0.3 * starter + rng.normal(0, 0.5, 12)
    ratings, starter, z_scores, features = (
        values - values.mean(0) for values in (ratings, starter, z_scores, features)
    )
    gram, signs, odds = features @ features.T, np.array([0, 0, 0, -1]), np.array([0.1, 0.2, 0.3, 0])
    design, contrasts = np.column_stack([z_scores, starter]), np.linalg.svd(np.ones((1, 12)))[2][1:]
    masses, means = [], []
    for *subset, noise, option in itertools.product(*[(0, 1)] * 3, range(5), range(3)):
        prior_mean = np.append(posterior._STATED_MEAN * signs, posterior._STARTER_MEANS[option])
        variances = [posterior._TRAIT_VARIANCE * is_included for is_included in subset]
        variances += [posterior._STATED_VARIANCE, posterior._STARTER_VARIANCES[option]]
        covariance = design * variances @ design.T
        covariance += posterior._NOISE_VARIANCES[noise] * (
            np.eye(12) + posterior._RESIDUAL_RATIO * gram
        )
        deviations = ratings - design @ prior_mean
        density = multivariate_normal(cov=contrasts @ covariance @ contrasts.T)
        prior = posterior._NOISE_PRIORS[1, noise] * posterior._STARTER_PRIORS[1, option]
        masses.append(prior * np.prod(odds[:3] ** subset) * density.pdf(contrasts @ deviations))
        means.append(prior_mean + variances * (np.linalg.solve(covariance, deviations) @ design))
    result = posterior.infer_posterior(
        posterior.Observations(ratings, starter, z_scores, gram, np.arange(12)),
        posterior.TraitPriors(odds, signs, np.zeros(4, bool)),
    )
    expected = np.average(means, axis=0, weights=masses)
    assert [*result.weights, result.starter_weight] == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize(
    ("signs", "count"),
    [({"smile": -1}, 20), ({"full-lips": 1}, 20), ({"glasses": -1, "fair-hair": 1}, 30)],
)
def test_trait_taste_is_learnt_and_named_from_few_faces(embeddings, signs, count):
    utilities = sum(sign * measure_trait(embeddings, name) for name, sign in signs.items())
    preferences = create_preferences(utilities[:count])
    taste = Taste.from_bytes(fit_taste(embeddings[:count], preferences).to_bytes())
    assert correlate_scores(taste, embeddings[count:], utilities[count:]) > 0.9
    description = describe_fitted(taste, embeddings, preferences)
    assert {item.trait.name: np.sign(item.effect) for item in description.preferences} == signs
    starter, traits, residual = split_taste(taste)
    spreads = [(embeddings @ weights).std() for weights in (starter, traits.sum(0), residual)]
    assert spreads[1] > 2 * max(spreads[0], spreads[2])


@settings(max_examples=25)
@given(
    st.dictionaries(
        st.sampled_from([trait.name for trait in TRAITS]),
        st.sampled_from(StatedPreference),
        min_size=1,
        max_size=4,
    ),
    st.sampled_from([0, 2, 40]),
)
def test_statements_hold_against_contrary_decisions(embeddings, stated, count):
    utilities = sum(
        -SIGNS.get(setting, 1) * measure_trait(embeddings, name) for name, setting in stated.items()
    )
    preferences = create_preferences(utilities, stated).select_rows(np.arange(count))
    taste = fit_taste(embeddings[:count], preferences)
    description = describe_fitted(taste, embeddings, preferences)
    reported = [item for item in description.preferences if item.trait.name in stated]
    assert {item.trait.name: np.sign(item.effect) for item in reported} == {
        name: SIGNS[setting] for name, setting in stated.items() if setting is not IGNORE
    }
    values = np.column_stack([measure_trait(embeddings, name) for name in stated])
    scores = taste.compute_raw_scores(embeddings)
    slopes = np.linalg.lstsq(values - values.mean(0), scores / scores.std())[0]
    for (name, setting), slope in zip(stated.items(), slopes, strict=True):
        if setting is IGNORE:
            # Three standard errors of a correlation that is estimated from 60 faces.
            assert abs(correlate_scores(taste, embeddings, measure_trait(embeddings, name))) < 0.39
        else:
            assert SIGNS[setting] * slope > 0.15


@pytest.mark.parametrize("count", [40, 320])
@pytest.mark.parametrize("name", GROUP_NAMES)
def test_ignored_group_is_removed_and_rest_of_taste_is_kept(embeddings, name, count):
    group, smile = measure_trait(embeddings, name), measure_trait(embeddings, "smile")
    for stated in ({}, {name: IGNORE}):
        preferences = create_preferences((2 * group + smile)[:count], stated)
        taste = fit_taste(embeddings[:count], preferences)
        description = describe_fitted(taste, embeddings, preferences)
        correlation = correlate_scores(taste, embeddings[count:], group[count:])
        assert description.correlates_with_groups == (not stated)
        assert abs(correlation) < 0.25 if stated else correlation > 0.6
    assert correlate_scores(taste, embeddings[count:], smile[count:]) > 0.6


def test_next_faces_are_extreme_in_uncertain_trait(embeddings):
    probabilities = 0.5 * (BASIS.names[: len(TRAITS)] == "fringe")
    taste = replace(load_starter(), trait_probabilities=probabilities)
    pool, values = embeddings[:200], np.abs(measure_trait(embeddings[:200], "fringe"))
    targeted, untargeted = (
        values[select_most_informative(pool, pool[:0], 4, directions)].mean()
        for directions in (compute_uncertain_directions(BASIS, taste, {}), None)
    )
    assert targeted > untargeted + 0.5


def test_outliers_have_opposite_ranks_and_ignore_regression_to_the_mean():
    ratings = np.repeat(np.arange(1.0, 11), 3)
    predicted = 5 + 0.2 * ratings
    assert PairedScores([], ratings, predicted).find_rank_outliers() == []
    predicted[[0, 28]] = 9, 3
    assert sorted(PairedScores([], ratings, predicted).find_rank_outliers()) == [0, 28]
