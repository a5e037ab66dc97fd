"""Culling and copying exposure brackets on the Rank page."""

from beautydesk.sorting.decisions import Flag
from beautydesk.ui.pages.rank.commands.copy_dialog import CopyDialog
from tests.ranking.test_brackets import bracket_directory as bracket_directory
from tests.ui.test_rank_page import open_rank_page, press_decision_keys


def test_closed_bracket_is_copied_and_picked_whole(launch, bracket_directory):
    user = launch()
    rank = open_rank_page(user, bracket_directory)
    assert rank.listing.rows.stack_sizes.tolist() == [3, 3]
    rank.exports.copy_selected()
    dialog = user.window.findChild(CopyDialog)
    user.wait_until(lambda: [len(group.results) for group in dialog.plan.groups] == [3])
    dialog.reject()
    press_decision_keys(user, rank, "shift+p")
    assert list(user.state.decisions.flags.values()) == [Flag.PICK] * 3
