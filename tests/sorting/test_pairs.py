import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize

from beautydesk.sorting import complete, pair_scores, quick
from beautydesk.sorting.decisions import Decisions, Outcome, make_pair
from beautydesk.sorting.order import compute_preference_list


def create_binned_decisions(*sizes):
    decisions, count = Decisions(), 0
    for bin, size in enumerate(sizes, start=1):
        decisions = decisions.apply_change(
            decisions.assign_bin([f"f{count + i}" for i in range(size)], bin)
        )
        count += size
    return decisions


def answer_questions(decisions, true_scores, max_answers=math.inf):
    """Answer Complete mode by `true_scores`. Return the decisions and each reported bound."""
    bounds = []
    while (question := complete.select_next_pair(decisions))[0] and len(bounds) < max_answers:
        better, worse = sorted(question[0], key=true_scores.get, reverse=True)
        decisions = decisions.apply_change(decisions.compare_faces(better, worse, Outcome.WIN))
        bounds.append(question[1])
    return decisions, bounds


def create_random_scores(decisions, seed):
    order = np.random.default_rng(seed).permutation(len(decisions.binned_keys))
    return dict(zip(decisions.binned_keys, order, strict=True))


@pytest.mark.parametrize("sizes", [(20,) * 10, (0, 1, 5, 12, 40, 33, 9, 6), (7,) * 5])
@pytest.mark.parametrize("order", ["random", "rising", "falling"])
def test_complete_mode_is_near_information_bound(sizes, order):
    decisions = create_binned_decisions(*sizes)
    true_scores = create_random_scores(decisions, 0)
    if order != "random":
        true_scores = {face: i if order == "rising" else -i for i, face in enumerate(true_scores)}
    decisions, bounds = answer_questions(decisions, true_scores)
    assert len(bounds) <= 1.06 * sum(math.log2(math.factorial(size)) for size in sizes)
    best_first = sorted(true_scores, key=lambda face: (decisions.get_bin(face), true_scores[face]))[
        ::-1
    ]
    ranking = compute_preference_list(decisions)
    assert list(ranking) == best_first
    assert len(set(ranking.values())) == len(ranking)


@given(st.integers(2, 16), st.integers(0, 30), st.integers(0, 4), st.integers(0, 999))
def test_remaining_count_is_upper_bound(size, answered, added, seed):
    true_scores = create_random_scores(create_binned_decisions(size + added), seed)
    decisions, _ = answer_questions(create_binned_decisions(size), true_scores, answered)
    decisions = decisions.apply_change(decisions.assign_bin(list(true_scores)[size:], 1))
    _, bounds = answer_questions(decisions, true_scores)
    assert all(bound >= len(bounds) - i for i, bound in enumerate(bounds))


def test_insertion_into_sorted_bin_takes_one_binary_search():
    true_scores = create_random_scores(create_binned_decisions(32), 0)
    decisions, _ = answer_questions(create_binned_decisions(31), true_scores)
    _, bounds = answer_questions(
        decisions.apply_change(decisions.assign_bin(["f31"], 1)), true_scores
    )
    assert bounds == [5, 4, 3, 2, 1]


def test_moving_face_keeps_applicable_comparisons():
    decisions = create_binned_decisions(4)
    for better, worse in (("f0", "f1"), ("f2", "f3")):
        decisions = decisions.apply_change(decisions.compare_faces(better, worse, Outcome.WIN))
    decisions = decisions.apply_change(decisions.assign_bin(["f0"], 2))
    decisions = decisions.apply_change(decisions.assign_bin(["f3", "f2"], 7))
    assert list(compute_preference_list(decisions)) == ["f2", "f3", "f0", "f1"]
    assert complete.select_next_pair(decisions) == (None, 0)


@given(st.lists(st.integers(0, 7), max_size=3), st.randoms(use_true_random=False))
def test_no_pair_is_asked_twice(sizes, random):
    decisions = create_binned_decisions(*sizes)
    while True:
        pair = random.choice(
            [complete.select_next_pair(decisions)[0], quick.select_next_pair(decisions, {})]
        )
        if pair is None:
            break
        assert pair[0] != pair[1]
        assert make_pair(*pair) not in decisions.comparisons
        assert decisions.get_bin(pair[0]) == decisions.get_bin(pair[1])
        answer = *random.sample(pair, 2), random.choice(list(Outcome))
        decisions = decisions.apply_change(decisions.compare_faces(*answer))
        if random.random() < 0.1:
            decisions = decisions.apply_change(decisions.assign_bin(pair[:1], random.randint(1, 3)))
    assert complete.select_next_pair(decisions) == (None, 0)
    assert quick.select_next_pair(decisions, {}) is None
    assert len(compute_preference_list(decisions)) == sum(sizes)


def test_quick_mode_selects_pair_with_closest_scores():
    predicted = {"f0": 5.0, "f1": 9.0, "f2": 1.0, "f3": 5.1}
    assert quick.select_next_pair(create_binned_decisions(4), predicted) == ("f0", "f3")


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=1, max_size=40))
def test_equation_1_matches_general_minimiser(answers):
    winners, losers = np.array(answers).T
    expected = minimize(lambda s: np.exp(s[losers] - s[winners]).sum() + 2 * s @ s, np.zeros(6)).x
    actual = pair_scores.fit_pair_scores(winners, losers, np.zeros(6))
    assert actual == pytest.approx(expected, abs=2e-3)


def test_paper_sampler_follows_equations_2_and_3():
    scores, counts = np.array([0.0, 0.1, 3.0]), np.array([0.9, 3.9, 3.9])
    rng = np.random.default_rng(0)
    samples = np.array(
        [
            pair_scores.sample_paper_pair(scores, counts, lambda i: np.arange(3) != i, rng)
            for _ in range(3000)
        ]
    )
    assert (samples[:, 0] == 0).mean() == pytest.approx(1 / 1.5, abs=0.03)
    near, far = np.exp(-(scores[1:] ** 2) / scores.var())
    assert (samples[samples[:, 0] == 0, 1] == 1).mean() == pytest.approx(
        near / (near + far), abs=0.02
    )
