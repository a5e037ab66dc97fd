import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from beautydesk.sorting import complete, quick
from beautydesk.sorting.active_learning import select_most_informative
from beautydesk.sorting.answer_effect import compute_answer_effect
from beautydesk.sorting.decisions import Change, Decisions, Outcome, Placement
from beautydesk.sorting.order import compute_preference_list
from beautydesk.sorting.rearrange import rearrange_faces, shift_faces
from tests.sorting.test_pairs import answer_questions, create_binned_decisions, create_random_scores


def test_newer_comparison_overrides_contradicting_one():
    decisions = create_binned_decisions(3)
    for better, worse in (("f0", "f1"), ("f1", "f2"), ("f2", "f0")):
        decisions = decisions.apply_change(decisions.compare_faces(better, worse, Outcome.WIN))
    assert list(compute_preference_list(decisions)) == ["f1", "f2", "f0"]


def test_tie_gives_equal_ratings():
    decisions = create_binned_decisions(3)
    decisions = decisions.apply_change(decisions.compare_faces("f0", "f2", Outcome.TIE))
    decisions = decisions.apply_change(decisions.compare_faces("f1", "f2", Outcome.WIN))
    ranking = compute_preference_list(decisions)
    assert ranking["f1"] > ranking["f0"] == ranking["f2"]


@given(st.integers(0, 25), st.booleans(), st.randoms(use_true_random=False))
def test_rearrange_inserts_faces_at_drop_position(answers, rated, random):
    decisions = create_binned_decisions(6, 5)
    if rated:
        placements = {
            f: Placement(p.bin, p.sequence_number, p.sequence_number // 2)
            for f, p in decisions.placements.items()
        }
        decisions = Decisions().apply_change(Change("", placements))
    decisions, _ = answer_questions(decisions, create_random_scores(decisions, 0), answers)
    for _ in range(4):
        ranking = list(compute_preference_list(decisions))
        moved = sorted(random.sample(ranking, random.randint(1, 3)), key=ranking.index)
        unmoved = [face for face in ranking if face not in moved]
        before = random.choice(unmoved)
        decisions = decisions.apply_change(
            rearrange_faces(decisions, moved, decisions.get_bin(before), before)
        )
        index = unmoved.index(before)
        assert list(compute_preference_list(decisions)) == unmoved[:index] + moved + unmoved[index:]


def test_rearrange_preserves_total_order():
    decisions, _ = answer_questions(
        create_binned_decisions(9), create_random_scores(create_binned_decisions(9), 1)
    )
    ranking = list(compute_preference_list(decisions))
    decisions = decisions.apply_change(rearrange_faces(decisions, [ranking[4]], 1, ranking[0]))
    assert complete.select_next_pair(decisions) == (None, 0)


@given(st.lists(st.integers(0, 3), min_size=10, max_size=10), st.integers(0, 9))
def test_shifts_visit_every_position_in_every_bin(sizes, answer_count):
    decisions = create_binned_decisions(*sizes)
    decisions, _ = answer_questions(decisions, create_random_scores(decisions, 0), answer_count)
    others = list(compute_preference_list(decisions))
    decisions = decisions.apply_change(decisions.assign_bin(["moved"], 1))
    decisions = decisions.apply_change(rearrange_faces(decisions, ["moved"], 1, None))
    for step, final_bin in ((-1, 10), (1, 1)):
        for _ in range(len(others) + 9):
            change = shift_faces(decisions, ["moved"], step)
            assert change
            decisions = decisions.apply_change(change)
            assert [key for key in compute_preference_list(decisions) if key != "moved"] == others
        assert decisions.get_bin("moved") == final_bin
        assert not shift_faces(decisions, ["moved"], step)


@given(st.integers(2, 8), st.randoms(use_true_random=False))
def test_answer_effect_matches_the_orders_before_and_after(size, random):
    decisions = create_binned_decisions(size)
    while pair := quick.select_next_pair(decisions, {}):
        before = compute_preference_list(decisions)
        change = decisions.compare_faces(*random.sample(pair, 2), random.choice(list(Outcome)))
        (answer,) = change.comparisons.values()
        assert compute_answer_effect(decisions, answer) is None
        decisions = decisions.apply_change(change)
        effect, after = compute_answer_effect(decisions, answer), compute_preference_list(decisions)
        assert (effect.old_order, effect.new_order) == (list(before), list(after))
        assert {
            Outcome.WIN: after[answer.first] > after[answer.second],
            Outcome.TIE: after[answer.first] == after[answer.second],
            Outcome.SKIP: effect.old_order == effect.new_order,
        }[answer.outcome]


def test_selection_covers_every_unbinned_cluster():
    rng = np.random.default_rng(0)
    cluster_ids = np.repeat(np.arange(4), 10)
    pool = np.hstack([2 * np.eye(4)[cluster_ids], rng.normal(0, 0.1, (40, 60))])
    assert set(cluster_ids[select_most_informative(pool, pool[:0], 4)]) == {0, 1, 2, 3}
    assert 0 not in cluster_ids[5:][select_most_informative(pool[5:], pool[:5], 3)]
