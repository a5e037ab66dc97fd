import pytest
from PIL import Image
from PySide6.QtCore import QPointF
from PySide6.QtWidgets import QInputDialog

from beautydesk.sorting.decisions import Change, Flag
from beautydesk.sorting.labels import create_person_labels
from beautydesk.ui.pages.rank.badges import describe_badges
from beautydesk.ui.pages.rank.commands.better_photo import BetterPhotoDialog
from beautydesk.ui.pages.rank.commands.copy_dialog import CopyDialog
from beautydesk.ui.pages.rank.people.overview import PeopleOverview
from beautydesk.ui.pages.rank.people.same_person import SamePersonDialog
from tests.helpers import load_sample
from tests.ranking.test_moment import write_takes
from tests.ranking.test_rank import compose_side_by_side, draw_closed_eyes
from tests.ui.driver import get_cell_point
from tests.ui.test_rank_page import get_file_stems, open_rank_page, press_decision_keys


@pytest.fixture
def three_persons(launch, photo_directory):
    for number, count in ((0, 5), (41, 3), (20, 2)):
        write_takes(number, photo_directory, count)
    user = launch()
    rank = open_rank_page(user, photo_directory)
    rank.heading.change_view(stacked=False)
    return user, rank


def get_photo_counts(rank):
    return rank.people_row.persons.photo_counts.tolist()


def test_person_click_filters_photos_and_sorts_by_moment(three_persons):
    user, rank = three_persons
    assert get_photo_counts(rank) == [5, 3, 2]
    user.click_on(get_cell_point(rank.people_row, 1))
    assert sorted(get_file_stems(rank.grid.faces)) == ["41-00", "41-01", "41-02"]
    moments = [rank.listing.get_entry(row).moment for row in range(3)]
    assert moments == sorted(moments, reverse=True)
    assert (rank.grid.featured_count, rank.details.isVisible()) == (3, False)
    user.press_keys("n")
    assert len(rank.grid.faces) == 2
    user.press_keys("n")
    assert len(rank.grid.faces) == 10
    assert (rank.grid.featured_count, rank.details.isVisible()) == (0, True)


def test_each_person_correction_is_one_undo_step(three_persons, monkeypatch):
    user, rank = three_persons
    monkeypatch.setattr(QInputDialog, "getText", lambda *_, text: ("Ann", True))
    user.press_keys("n", "F2", "d")
    assert get_photo_counts(rank) == [4, 3, 2, 1]
    assert len(rank.grid.faces) == 4
    user.drag_between(get_cell_point(rank.people_row, 0), get_cell_point(rank.people_row, 2))
    assert get_photo_counts(rank) == [6, 3, 1]
    assert rank.people_row.faces_model.get_caption(0) == ("Ann", "6")
    user.press_keys("shift+d")
    assert get_photo_counts(rank) == [4, 3, 2, 1]
    user.press_keys("ctrl+z", "ctrl+z", "ctrl+z")
    assert get_photo_counts(rank) == [5, 3, 2]


def test_pick_trains_moment_but_not_taste(three_persons):
    user, rank = three_persons
    taste = user.state.trainer.taste
    user.press_keys("n")
    press_decision_keys(user, rank, "p")
    user.wait_until_idle()
    assert len(user.state.decisions.photo_comparisons) == 4
    assert user.state.trainer.preference_models.moment is not None
    assert user.state.trainer.taste is taste


def test_pairwise_comparison_finds_best_photos_and_stops(three_persons):
    user, _ = three_persons
    user.press_keys("n", "b")
    dialog = user.window.findChild(BetterPhotoDialog)
    user.wait_until(lambda: dialog.pair_views[0].face)
    user.press_keys("Return")
    assert not user.state.decisions.photo_comparisons
    while dialog.pair_views[0].face:
        left, right = get_file_stems(view.face for view in dialog.pair_views)
        user.press_keys("Left" if left > right else "Right")
    assert "stop" in dialog.hint_label.text()
    winners = [view.face for view in dialog.winner_views if view.face]
    assert "0-04" in get_file_stems(winners)
    user.press_keys("Return")
    assert user.state.decisions.flags == {face.digest: Flag.PICK for face in winners}


def answer_question(user, dialog, key):
    user.wait_until(lambda: all(card.mosaic.visibility.was_visible for card in dialog.cards))
    user.press_keys(key)


def test_overview_merges_persons_and_export_asks_first(three_persons, monkeypatch):
    user, rank = three_persons
    monkeypatch.setattr(QInputDialog, "getText", lambda *_, text: ("Ann", True))
    user.press_keys("g")
    overview = user.window.findChild(PeopleOverview)
    assert overview.title_label.text() == "3 people"
    user.press_keys("F2")
    user.drag_between(get_cell_point(overview.grid, 2), get_cell_point(overview.grid, 0))
    assert [overview.grid.get_caption(row) for row in (0, 1)] == [("Ann", "7"), ("", "3 photos")]
    user.press_keys("ctrl+z", "Home", "Right", "Return")
    assert sorted(get_file_stems(rank.grid.faces)) == ["41-00", "41-01", "41-02"]
    user.press_keys("Escape")

    state = rank.listing.ranking_state
    face = rank.people_row.faces[1]
    user.state.apply_change(Change("", labels=create_person_labels([face.key])), [face])
    other_faces = [item for item in state.table.faces if "41-" in item.path and item != face]
    labels = create_person_labels(item.key for item in other_faces)
    user.state.apply_change(Change("", labels=labels), other_faces)
    assert get_photo_counts(rank) == [5, 2, 2, 1]
    user.press_keys("ctrl+shift+e")
    dialog = user.window.findChild(SamePersonDialog)
    assert [set(card.mosaic.faces) for card in dialog.cards] == [set(other_faces), {face}]
    answer_question(user, dialog, "n")
    assert len(user.state.decisions.distinct_pairs) == 1
    assert not (dialog.suggestion and dialog.suggestion.is_likely)
    user.press_keys("ctrl+z")
    assert not user.state.decisions.distinct_pairs
    answer_question(user, dialog, "y")
    assert get_photo_counts(rank) == [5, 3, 2]
    assert not user.window.findChild(CopyDialog)
    user.press_keys("Return")
    user.wait_until(lambda: len(user.window.findChild(CopyDialog).plan.groups) == 3)


def test_group_is_shown_whole_and_names_who_blinks(launch, workspace, photo_directory):
    for index, second in enumerate((draw_closed_eyes(workspace, 4), load_sample(4))):
        scene = Image.new("RGB", (1500, 1000), "lightgrey")
        scene.paste(compose_side_by_side(load_sample(5), second), (100 + index, 150))
        scene.save(photo_directory / f"{index}.jpg")
    user = launch()
    rank = open_rank_page(user, photo_directory)
    rank.heading.change_view(stacked=False)
    user.press_keys("End")
    entry = rank.grid.get_cursor_entry()
    assert entry.represents_group
    assert "On the right: eyes closed" in describe_badges(entry)
    lines = [line.text() for line in rank.details.explanation_panel.moment_lines]
    assert "On the right: eyes closed" in lines
    user.press_keys("c")
    for pane in rank.viewer.panes[:2]:
        user.wait_until(lambda pane=pane: pane.visibility.was_visible)
        photo_rect = pane.get_image_rect()
        assert pane.is_zoomed
        for member in pane.entry.group_members:
            centre = photo_rect.topLeft() + QPointF(*member.face.centre) * photo_rect.width()
            assert pane.rect().contains(centre.toPoint())
    user.press_keys("Escape", "n")
    assert not rank.grid.get_cursor_entry().represents_group
