"""Step two of sorting: its progress, and what it says about each answer."""

import pytest

from beautydesk.sorting.answer_effect import compute_answer_effect
from beautydesk.sorting.decisions import Outcome
from beautydesk.sorting.order import get_bin_orders
from beautydesk.ui.pages.sort.answer_text import describe_effect, format_ordinal
from tests.helpers import create_sorted_profile
from tests.sorting.test_pairs import create_binned_decisions

_OUTCOMES = {">": Outcome.WIN, "=": Outcome.TIE, "?": Outcome.SKIP}


@pytest.mark.parametrize(
    ("answers", "expected"),
    [
        ("2>0", "Your choice moved up from 3rd to 1st in bin 1."),
        ("0>1", "Your choice is 1st in bin 1, and the other face moved down to 3rd."),
        ("0>2", "Your choice is 1st in bin 1, ahead of the other face at 3rd."),
        ("0=2", "A tie: the two rank equally in bin 1."),
        ("0>1 1?2", "Skipped: the order of bin 1 stays as it was."),
        ("1>0 2>1", "Your choice moved up from 2nd to 1st in bin 1. The bin is now in order."),
        (
            "0>1 1>2 2>0",
            "Your choice moved up from 3rd to 2nd in bin 1. That overrules an earlier answer."
            " The bin is now in order.",
        ),
    ],
)
def test_sentence_describes_the_last_answer(answers, expected):
    decisions = create_binned_decisions(3)
    for first, symbol, second in answers.split():
        change = decisions.compare_faces(f"f{first}", f"f{second}", _OUTCOMES[symbol])
        decisions = decisions.apply_change(change)
    (answer,) = change.comparisons.values()
    assert describe_effect(compute_answer_effect(decisions, answer)) == expected


def test_ordinals():
    numbers = 1, 2, 3, 4, 11, 12, 13, 21, 112, 1003
    expected = "1st 2nd 3rd 4th 11th 12th 13th 21st 112th 1,003rd"
    assert " ".join(map(format_ordinal, numbers)) == expected


def test_quick_mode_counts_towards_a_suggested_stop(user):
    sort = user.window.get_page("sort")
    assert sort.step_bar.pairs_step.detail == "Optional"
    user.click_on(sort.status_card.pairs_button)
    pairs = user.window.get_page("pairs")
    assert user.window.tabs["sort"].isChecked()
    for count in range(30):
        assert pairs.step_bar.pairs_step.detail == f"{count} of 30 pairs"
        assert not pairs.rank_button.isVisible()
        keys = [side.face.key for side in pairs.face_views]
        user.state.apply_change(user.state.decisions.compare_faces(*keys, Outcome.WIN))
    assert "place to stop" in pairs.hint.text()
    user.click_on(pairs.rank_button)
    assert user.window.current_page == "rank"


def test_strip_follows_answers_undo_and_redo_in_complete_mode(launch, workspace, faces):
    create_sorted_profile(workspace, faces[:4], [3, 3, 8, 8])
    user = launch()
    pairs = user.open_page("pairs")
    user.click_on(pairs.mode_buttons[1])
    assert pairs.step_bar.pairs_step.detail == "At most 2 to go"
    assert pairs.result_heading.text() == "Bin 8 so far"
    loser, winner = get_bin_orders(user.state.decisions)[8].ranked_faces
    user.click_on(next(view for view in pairs.face_views if view.face.key == winner))
    first_text = "Your choice moved up from 2nd to 1st in bin 8. The bin is now in order."
    assert pairs.result_label.text() == first_text
    assert [face.key for face in pairs.strip.faces] == pairs.strip.marked_keys == [winner, loser]

    user.press_keys("Down")
    assert pairs.result_label.text() == "Skipped: the order of bin 3 stays as it was."
    assert pairs.empty_state.isVisible()
    user.press_keys("ctrl+z")
    assert pairs.result_label.text() == first_text
    user.press_keys("ctrl+z")
    assert (pairs.result_heading.text(), pairs.strip.marked_keys) == ("Bin 8 so far", [])
    user.press_keys("ctrl+shift+z")
    assert pairs.result_label.text() == first_text
    user.click_on(pairs.step_bar.bins_step)
    assert user.window.get_page("sort").step_bar.pairs_step.detail == "At most 1 to go"
