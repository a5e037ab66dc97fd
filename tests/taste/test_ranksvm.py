from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from sklearn.svm import LinearSVC

from beautydesk.taste import ranksvm
from beautydesk.taste.preferences import Preferences
from tests.taste.test_preferences import build_win_matrix


def solve_with_slack_variables(features, wins, ties, c):
    """Solve equations 4 to 7 as a constrained problem with a general solver."""
    ordered, tied = (features[i] - features[j] for i, j in (np.nonzero(wins), np.nonzero(ties)))
    size = features.shape[1]
    cost = np.r_[np.full(size, 0.5), np.full(len(ordered) + len(tied), c)]

    def evaluate_constraints(x):
        w, xi, gamma = np.split(x, [size, size + len(ordered)])
        return np.r_[ordered @ w - 1 + xi, gamma - tied @ w, gamma + tied @ w, xi, gamma]

    return minimize(
        lambda x: cost @ x**2,
        np.zeros(len(cost)),
        jac=lambda x: 2 * cost * x,
        constraints={"type": "ineq", "fun": evaluate_constraints},
        method="SLSQP",
        options={"ftol": 1e-12, "maxiter": 500},
    ).x[:size]


@given(st.integers(0, 10**6), st.integers(2, 9), st.integers(1, 12), st.floats(0.01, 20))
def test_fit_matches_independent_solver(seed, count, size, c):
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(count, size))
    floors = rng.integers(0, 5, count)
    ceilings = floors + rng.integers(0, 3, count)
    kinds = rng.integers(0, 7, (count, count)) * ~np.eye(count, dtype=bool)
    kinds[0, 1] = 1
    explicit_pairs = np.argwhere((kinds == 1) & (floors[:, None] <= ceilings))
    ties = np.triu(kinds == 2)
    preferences = Preferences(floors, floors, ceilings, explicit_pairs, np.argwhere(ties))
    wins = build_win_matrix(preferences)
    actual = ranksvm.fit_weights(features, preferences, c, tolerance=1e-9)
    assert actual == pytest.approx(solve_with_slack_variables(features, wins, ties, c), abs=1e-3)


def test_offset_satisfying_all_pairs_gives_zero_weights():
    ranks = np.arange(5.0)
    assert not ranksvm.fit_weights(
        np.eye(5), Preferences.from_ratings(ranks), 1, offset=2 * ranks
    ).any()


def test_long_list_matches_liblinear_on_all_pairs():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(300, 20)).astype(np.float32)
    ratings = (features[:, 0] + rng.normal(size=300)).round(2)
    winners, losers = np.nonzero(ratings[:, None] > ratings)
    signs = np.resize([1, -1], len(winners))
    differences = (features[winners] - features[losers]) * signs[:, None]
    expected = LinearSVC(C=0.001, fit_intercept=False, tol=1e-8).fit(differences, signs).coef_[0]
    actual = ranksvm.fit_weights(features, Preferences.from_ratings(ratings), 0.001)
    assert actual == pytest.approx(expected, abs=1e-3)


def test_duplicate_photos_of_person_do_not_change_weights():
    rng = np.random.default_rng(0)
    features, ratings = rng.standard_normal((20, 5)), rng.permutation(20).astype(float)
    rows = np.append(np.arange(20), np.zeros(30, int))
    expected = ranksvm.fit_preferences(features, Preferences.from_ratings(ratings), 1)
    repeated = replace(Preferences.from_ratings(ratings[rows]), person_ids=rows)
    assert ranksvm.fit_preferences(features[rows], repeated, 1) == pytest.approx(expected, abs=0.01)
