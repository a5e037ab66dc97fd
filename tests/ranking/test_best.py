from hypothesis import given
from hypothesis import strategies as st

from beautydesk.exchange.results import RankedFace, get_photo_ratings
from beautydesk.faces.face import Face
from beautydesk.ranking.best import select_best, select_best_per_person, select_best_per_stack
from beautydesk.sorting.decisions import Flag


def build_ranking(*rows):
    """Build results from `rows` of (score, stack, flag, moment, person)."""
    return [
        RankedFace(Face(str(n), str(n), 1, b"", str(n)), score, 0, (), *rest, sort_score=score)
        for n, (score, *rest) in enumerate(sorted(rows, key=lambda row: -row[0]))
    ]


def get_indices(results):
    return [int(result.face.path) for result in results]


score_strategy = st.floats(1, 10)
row_strategy = st.tuples(
    score_strategy,
    st.integers(1, 3),
    st.sampled_from([None, *Flag]),
    score_strategy,
    st.integers(1, 2),
)


@given(st.lists(row_strategy, max_size=12), st.integers(1, 12), st.booleans())
def test_best_prefers_picks_and_omits_rejects(rows, count, varied):
    results = build_ranking(*rows)
    flags = [r.flag for r in results]
    selected_flags = [r.flag for r in select_best(results, count, varied)]
    assert Flag.REJECT not in selected_flags
    assert selected_flags.count(Flag.PICK) == min(count, flags.count(Flag.PICK))
    assert len(selected_flags) == min(count, len(flags) - flags.count(Flag.REJECT))


def test_variety_applies_only_to_similar_scores():
    burst = [(score, 1, None, score, 1) for score in (9, 8.9, 8.8)]
    results = build_ranking(*burst, (8.6, 2, None, 8.6, 1), (5, 3, None, 5, 1))
    assert get_indices(select_best(results, 3, varied=True)) == [0, 1, 3]


def test_moment_selects_best_per_stack_and_per_person():
    results = build_ranking(
        (9, 1, None, 3, 1), (8, 1, None, 7, 1), (7, 2, None, 5, 1), (2, 3, None, 2, 2)
    )
    assert get_indices(select_best_per_stack(results)) == [1, 2, 3]
    assert get_indices(select_best_per_person(results, 1)) == [1, 3]


def test_pick_gets_at_least_four_stars():
    results = build_ranking((10, 1, Flag.PICK, 1, 1), (2, 2, Flag.PICK, 1, 1), (1, 3, None, 1, 1))
    assert [rating.stars for rating in get_photo_ratings(results).values()] == [5, 4, 1]
