import itertools
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from beautydesk.sorting import complete, quick
from beautydesk.sorting.decisions import Comparison, Decisions, Outcome, Placement, make_pair
from beautydesk.sorting.order import compute_preference_list
from beautydesk.sorting.rearrange import rearrange_faces
from beautydesk.taste import metrics, ranksvm
from beautydesk.taste.preferences import Preferences
from beautydesk.taste.validation import cross_validate


def build_win_matrix(preferences):
    wins = (preferences.floors[:, None] > preferences.ceilings).astype(int)
    np.add.at(wins, tuple(preferences.explicit_pairs.T), 1)
    return wins


@st.composite
def draw_decisions(draw):
    """Bins of rated and unrated faces, with answers that may contradict them and each other."""
    bins_and_ratings = st.tuples(st.integers(4, 5), st.none() | st.integers(1, 4))
    placements = draw(st.lists(bins_and_ratings, min_size=2, max_size=10))
    decisions = Decisions({str(i): Placement(b, i, r) for i, (b, r) in enumerate(placements)})
    pairs = st.sampled_from(list(itertools.permutations(decisions.binned_keys, 2)))
    for pair, outcome in draw(st.lists(st.tuples(pairs, st.sampled_from(Outcome)), max_size=25)):
        decisions = decisions.apply_change(decisions.compare_faces(*pair, outcome))
    return decisions


def compute_reference_order(decisions):
    """Return the matrices of "i is at least as good as j" and of explicit wins within a bin."""
    placements = list(decisions.placements.values())
    bins = np.array([p.bin for p in placements])
    ratings = np.array([p.rating for p in placements], float)
    same_bin = bins[:, None] == bins
    at_least = (bins[:, None] > bins) | same_bin & (ratings[:, None] > ratings)
    at_least |= np.eye(len(bins), dtype=bool)
    explicit_wins = np.zeros_like(at_least)
    for comparison in sorted(
        decisions.comparisons.values(), key=lambda comparison: -comparison.sequence_number
    ):
        i, j = int(comparison.first), int(comparison.second)
        explicit_wins[i, j] = same_bin[i, j] and comparison.outcome == Outcome.WIN
        if comparison.outcome != Outcome.SKIP and not (at_least[i, j] or at_least[j, i]):
            at_least[i, j] = True
            at_least[j, i] = comparison.outcome == Outcome.TIE
            at_least = np.linalg.matrix_power(at_least, len(bins))
    return at_least, explicit_wins


@given(draw_decisions())
def test_preferences_contain_each_implied_pair_once(decisions):
    at_least, explicit_wins = compute_reference_order(decisions)
    preferences = Preferences.from_decisions(decisions)
    above = at_least & ~at_least.T
    assert np.array_equal(build_win_matrix(preferences), above | explicit_wins)
    assert preferences.ordered_pair_count == (above | explicit_wins).sum()
    tied = np.argwhere(np.triu(at_least & at_least.T, 1))
    assert sorted(preferences.ties.tolist()) == tied.tolist()
    assert (preferences.ratings[:, None] > preferences.ratings)[above].all()


@given(draw_decisions(), st.integers(0, 999))
def test_pair_counts_of_subset_match_brute_force(decisions, seed):
    rng = np.random.default_rng(seed)
    preferences = Preferences.from_decisions(decisions)
    rows = rng.permutation(len(preferences))[1:]
    scores = rng.integers(0, 4, len(rows))
    wins = build_win_matrix(preferences)[np.ix_(rows, rows)]
    counts = metrics.count_pairs(preferences.select_rows(rows), scores)
    for actual, sign in zip(counts, (1, 0, -1), strict=True):
        pairs = wins * (np.sign(scores[:, None] - scores) == sign)
        assert np.array_equal(actual, pairs.sum(0) + pairs.sum(1))


@pytest.mark.parametrize("rated", [False, True])
def test_long_list_uses_subquadratic_memory(rated):
    count = 5000
    features = np.random.default_rng(0).normal(size=(count, 4))
    ratings = (features[:, 0] / 10).round(3).tolist()
    keys = [str(i) for i in range(count)]
    placements = {k: Placement(5, i, ratings[i] if rated else None) for i, k in enumerate(keys)}
    comparisons = {}
    for index in range(0, count, 2):
        pair = sorted(keys[index : index + 2], key=lambda key: -ratings[int(key)])
        comparisons[make_pair(*pair)] = Comparison(*pair, Outcome.WIN, count + index)
    decisions = Decisions(placements, comparisons)

    def fit_and_predict(train, training_preferences, test):
        return features[test] @ ranksvm.fit_preferences(features[train], training_preferences, 0.1)

    tracemalloc.start()
    try:
        assert len(compute_preference_list(decisions)) == count
        assert complete.select_next_pair(decisions)[0]
        assert quick.select_next_pair(decisions, {})
        assert rearrange_faces(decisions, keys[:1], 5, keys[9]).comparisons
        assert (
            cross_validate(fit_and_predict, Preferences.from_decisions(decisions)).accuracy > 0.95
        )
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < count**2 / 2
