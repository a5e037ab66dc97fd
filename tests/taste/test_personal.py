import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import kendalltau

from beautydesk.analysis.extraction import SIGLIP, load_features
from beautydesk.features.siglip import EMBEDDING_SIZE
from beautydesk.sorting.decisions import Decisions, Outcome
from beautydesk.taste import agreement, metrics, personal
from beautydesk.taste.agreement import Trend
from beautydesk.taste.preferences import Preferences
from beautydesk.taste.taste import Taste
from beautydesk.taste.validation import cross_validate


@pytest.fixture
def embeddings(workspace, faces):
    return load_features(workspace, faces, SIGLIP)


def create_synthetic_embeddings(count, seed=0):
    """Return six latent traits per row, and embeddings that depend linearly on them."""
    rng = np.random.default_rng(seed)
    traits = rng.normal(size=(count, 6))
    return traits, (
        traits @ rng.normal(size=(6, EMBEDDING_SIZE)) / (6 * EMBEDDING_SIZE) ** 0.5
    ).astype("f4")


def test_opposite_ratings_override_starter(embeddings):
    opposite = 11 - personal.load_starter().compute_scores(embeddings)
    taste = personal.fit_taste(embeddings[:25], Preferences.from_ratings(opposite[:25]))
    held_out = Preferences.from_ratings(opposite[25:])
    assert metrics.compute_accuracy(held_out, taste.compute_scores(embeddings[25:])) > 0.8


@pytest.mark.parametrize("mean_rating", [2.5, 8.5])
def test_scores_are_calibrated_to_user_ratings(embeddings, mean_rating):
    ratings = mean_rating + np.linspace(-1, 1, 40)
    scores = personal.fit_taste(embeddings[:40], Preferences.from_ratings(ratings)).compute_scores(
        embeddings[40:]
    )
    assert scores.mean() == pytest.approx(mean_rating, abs=0.6)


def test_taste_is_learnt_from_comparisons_alone(embeddings):
    keys = [f"{i:02}" for i in range(30)]
    decisions = Decisions().apply_change(Decisions().assign_bin(keys, 5))
    # The reverse of the starter's order.
    order = np.argsort(personal.load_starter().compute_scores(embeddings[:30]))
    for better, worse in itertools.pairwise(order):
        decisions = decisions.apply_change(
            decisions.compare_faces(keys[better], keys[worse], Outcome.WIN)
        )
    taste = personal.fit_taste(embeddings[:30], Preferences.from_decisions(decisions))
    assert (
        np.corrcoef(
            taste.compute_scores(embeddings[30:]),
            personal.load_starter().compute_scores(embeddings[30:]),
        )[0, 1]
        < -0.7
    )


@given(st.lists(st.integers(1, 10), min_size=1, max_size=12), st.booleans())
def test_any_short_list_gives_scores_in_range(bins, identical):
    rows = create_synthetic_embeddings(len(bins))[1] * (not identical)
    scores = personal.fit_taste(
        rows, Preferences.from_ratings(np.array(bins, float))
    ).compute_scores(rows)
    assert ((scores > 1) & (scores < 10)).all()


def test_long_list_fits_nonlinear_taste_with_correct_gradient():
    traits, rows = create_synthetic_embeddings(500)
    ratings = (8 - 2 * np.abs(traits[:, 0])).clip(1)
    fitted = personal.fit_taste(rows[:400], Preferences.from_ratings(ratings[:400]))
    taste = Taste.from_bytes(fitted.to_bytes())
    assert np.corrcoef(taste.compute_scores(rows[400:]), ratings[400:])[0, 1] > 0.8
    step = 0.01 * (rows[1] - rows[0])
    ahead, behind = taste.compute_raw_scores(np.stack([rows[0] + step, rows[0] - step]))
    assert (ahead - behind) / 2 == pytest.approx(taste.compute_gradient(rows[0]) @ step, rel=0.02)


@pytest.mark.parametrize(
    ("count", "noise", "trend"),
    [
        (9, 0, Trend.TOO_FEW),
        (60, 0.5, Trend.LEARNING),
        (80, 99, Trend.RANDOM),
        (280, 0.8, Trend.PLATEAU),
    ],
)
def test_agreement_trend_reflects_count_and_noise(count, noise, trend):
    traits, rows = create_synthetic_embeddings(count)
    true_scores = traits[:, 0] + noise * np.random.default_rng(1).normal(size=count)
    ratings = (5.5 + 2 * true_scores / true_scores.std()).round().clip(1, 10)
    method, preferences = personal.create_method(rows), Preferences.from_ratings(ratings)
    assert agreement.measure_agreement(method, preferences).trend == trend


def test_cross_validation_never_tests_on_training_rows():
    tested = []

    def record_split(train, training_preferences, test):
        assert not set(train) & set(test)
        assert np.array_equal(training_preferences.ratings, train)
        tested.extend(test)
        return test.astype(float)

    assert cross_validate(record_split, Preferences.from_ratings(np.arange(23.0))).accuracy == 1
    assert sorted(tested) == list(range(23))


def test_recognising_people_does_not_count_as_agreement():
    rng = np.random.default_rng(0)
    person_ids = rng.permutation(np.repeat(np.arange(0, 90, 3), 5))
    ratings = rng.uniform(1, 10, 90)[person_ids]

    def predict_by_identity(train, training_preferences, test):
        known = dict(zip(person_ids[train], training_preferences.ratings, strict=True))
        return np.array([known.get(person_id, 5.5) for person_id in person_ids[test]])

    by_face = Preferences.from_ratings(ratings)
    assert cross_validate(predict_by_identity, by_face).accuracy > 0.95
    by_person = replace(by_face, person_ids=person_ids)
    assert cross_validate(predict_by_identity, by_person).accuracy == 0.5


@given(st.permutations(range(9)))
def test_metrics_match_kendalls_tau(order):
    truth, scores = np.arange(9), np.array(order)
    tau = kendalltau(truth, scores).statistic
    preferences = Preferences.from_ratings(truth)
    assert metrics.compute_accuracy(preferences, scores) == pytest.approx((1 + tau) / 2)
    assert metrics.compute_gamma(preferences, scores) == pytest.approx(tau)


def test_multiscale_parameter_count_is_near_paper():
    from beautydesk.taste.paper_2010 import Regressor

    size = sum(weights.numel() for weights in Regressor("multiscale").parameters())
    assert size == pytest.approx(2974, rel=0.05)
