from dataclasses import replace
from pathlib import Path

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from beautydesk.culling.flaws import Flaw
from beautydesk.faces.face import Face
from beautydesk.ranking.arrangement import SortKeys, SortOrder, arrange_rows
from beautydesk.ranking.face_table import FaceTable
from beautydesk.ranking.filters import AnyFlaw, Filters
from beautydesk.ranking.state import FlagState


def build_table(names, dates=None, flaws=None):
    severities = [[flaw in (flaws or {}).get(name, ()) for flaw in Flaw] for name in names]
    return FaceTable.from_faces(
        [Face(name, name, 1, b"", str(Path("top", name))) for name in names],
        "top",
        severities=np.reshape(severities, (-1, len(Flaw))),
        dates=np.array([dates[name] if dates else 0 for name in names], float),
    )


def build_sort_keys(table, scores, stacks, moments=None, flag_states=None):
    scores = np.array(scores)
    moments = scores if moments is None else moments
    flag_states = np.full(len(scores), FlagState.UNFLAGGED) if flag_states is None else flag_states
    best_first = np.argsort(-scores, kind="stable")
    columns = best_first, scores, moments, flag_states, flag_states, np.array(stacks, int)
    return SortKeys(table.ids, table.path_hashes, *columns)


record_strategy = st.fixed_dictionaries(
    {
        "stack": st.integers(0, 5),
        "date": st.integers(0, 9),
        "score": st.floats(1, 10),
        "moment": st.floats(1, 10),
        "flag": st.sampled_from(FlagState),
        "shown": st.booleans(),
        "opened": st.booleans(),
    }
)


@given(st.lists(record_strategy, max_size=14), st.sampled_from(SortOrder))
def test_rows_match_reference_sort(records, order):
    def build_column(name, dtype):
        return np.array([record[name] for record in records], dtype)

    names = [f"{number}.jpg" for number in range(len(records))]
    table = build_table(names, dict(zip(names, build_column("date", float), strict=True)))
    scores, flag_states = build_column("score", float), build_column("flag", int)
    moments = build_column("moment", float)
    sort_keys = build_sort_keys(table, scores, build_column("stack", int), moments, flag_states)
    rows = arrange_rows(
        table, sort_keys, build_column("shown", bool), order, build_column("opened", bool)
    )

    stacks = {}
    for record in sorted(
        range(len(records)), key=lambda i: (flag_states[i], -moments[i], -scores[i])
    ):
        if records[record]["shown"]:
            stacks.setdefault(records[record]["stack"], []).append(record)
    sort_key_by_order = {
        SortOrder.SCORE: lambda stack: (-scores[stack[0]], stack[0]),
        SortOrder.DATE: lambda stack: (
            min(records[record]["date"] for record in stack),
            min(stack),
        ),
        SortOrder.NAME: min,
    }
    sort_key_by_order[SortOrder.MOMENT] = sort_key_by_order[SortOrder.SCORE]
    expected, expected_scores = [], []
    for stack in sorted(stacks.values(), key=sort_key_by_order[order]):
        if len(stack) > 1 and any(records[record]["opened"] for record in stack):
            visible = sorted(stack, key=lambda i: (-moments[i], -scores[i], i))
            expected_scores += moments[visible].tolist()
        else:
            visible = stack[:1]
            expected_scores += scores[visible].tolist()
        assert rows.get_stack_rows(len(expected)) == range(
            len(expected), len(expected) + len(visible)
        )
        assert np.flatnonzero(rows.get_stack_mask([len(expected)])).tolist() == sorted(stack)
        expected += visible
    assert rows.record_indices.tolist() == expected
    assert rows.sort_scores.tolist() == expected_scores
    assert ((rows.row_by_record >= 0) == build_column("shown", bool)).all()


def test_closed_stack_keeps_its_sort_score_when_a_pick_moves_to_its_top():
    table = build_table("abc")
    depth_keys = np.array([FlagState.UNFLAGGED, FlagState.PICKED, FlagState.UNFLAGGED])
    frozen_keys = replace(build_sort_keys(table, [7, 3, 5], [0, 0, 1]), depth_keys=depth_keys)
    rows = arrange_rows(table, frozen_keys, np.ones(3, bool), SortOrder.SCORE, np.zeros(3, bool))
    assert rows.record_indices.tolist() == [1, 2]
    assert rows.sort_scores.tolist() == [7, 5]


def test_photos_added_while_order_is_frozen_go_last():
    table = build_table("abcde")
    frozen_keys = build_sort_keys(build_table("ab"), [4, 6], [0, 1]).align_with(
        build_sort_keys(table, [7, 1, 8, 9, 5], [0, 0, 0, 1, 1])
    )
    rows = arrange_rows(table, frozen_keys, np.ones(5, bool), SortOrder.SCORE, np.zeros(5, bool))
    assert rows.record_indices.tolist() == [1, 0, 3, 2]
    assert rows.stack_sizes.tolist() == [1, 1, 2, 1]


@given(st.permutations("abcdefg"), st.integers(1, 7))
def test_frozen_order_survives_reordered_and_removed_rows(names, count):
    frozen_keys = build_sort_keys(build_table("abcdefg"), range(7, 0, -1), range(7))
    table = build_table(names[:count])
    aligned = frozen_keys.align_with(build_sort_keys(table, range(count), [0] * count))
    assert table.names[aligned.best_first].tolist() == sorted(names[:count])
    assert len(set(aligned.stacks)) == count


def test_filters_by_name_flaw_and_subdirectory():
    names = ["a/Zoe\N{COMBINING DIAERESIS} 15cm.jpg", "a/b/2.jpg", "ab/3.jpg", "[x].jpg"]
    table = build_table(names, flaws={names[1]: (Flaw.DARK,), names[2]: (Flaw.BLURRED, Flaw.DARK)})

    def filter_rows(**filters):
        scores, flag_states, is_new = np.array([[2, 4, 6, 8], [1, 2, 3, 2], [0, 0, 0, 1]])
        mask = Filters(**filters).compute_mask(table, scores, flag_states, is_new > 0)
        return np.flatnonzero(mask).tolist()

    assert filter_rows(only_new=True) == [3]
    assert filter_rows(name="15CM zoë") == [0]
    assert filter_rows(name="[x") == [3]
    assert filter_rows(name="top") == []
    assert filter_rows(subdirectory="a") == [0, 1]
    assert filter_rows(flaw=Flaw.BLURRED) == [2]
    assert filter_rows(flaw=AnyFlaw.YES) == [1, 2]
    assert filter_rows(flaw=AnyFlaw.NO, flag_state=FlagState.UNFLAGGED) == [3]
    assert filter_rows(score_range=(4, 6)) == [1, 2]
    assert table.list_subdirectories() == ["a", "a/b", "ab"]
