import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageFilter
from PySide6.QtCore import QPointF, Qt
from PySide6.QtWidgets import QApplication, QMenu, QMessageBox

from beautydesk.actions.explain import explain_face
from beautydesk.culling import exclusion_rules
from beautydesk.culling.flaws import Flaw
from beautydesk.ranking.arrangement import SortOrder
from beautydesk.ranking.state import FlagState
from beautydesk.sorting.decisions import Flag
from beautydesk.ui.pages.rank.commands import exports
from beautydesk.ui.pages.rank.commands.copy_dialog import CopyDialog
from beautydesk.ui.pages.rank.navigator import ViewMode
from beautydesk.ui.widgets import choosers
from beautydesk.ui.widgets.face_model import FaceModel
from beautydesk.util import resources
from tests.helpers import create_sorted_profile, load_sample, parse_csv, run_command
from tests.ui.driver import get_cell_point


@pytest.fixture
def rank(user):
    page = open_rank_page(user, resources.SAMPLES_DIRECTORY)
    page.heading.change_view(stacked=False)
    assert len(page.grid.faces) == 60
    return page


@pytest.fixture
def shoot_directory(photo_directory):
    """Three takes of one person, of which one is blurred, and two of another."""
    for name, person, shift in (
        ("a1", 0, 0),
        ("a2", 0, 9),
        ("a3", 0, 5),
        ("b1", 41, 0),
        ("b2", 41, 8),
    ):
        take = load_sample(person).resize((1500, 1500)).crop((shift, 0, 1480 + shift, 1480))
        take.filter(ImageFilter.GaussianBlur(14 if name == "a3" else 0)).save(
            photo_directory / f"{name}.jpg"
        )
    return photo_directory


def open_rank_page(user, directory):
    page = user.open_page("rank")
    page.open_directory(directory)
    user.wait_until(lambda: page.grid.faces and page.results.latest_update.is_complete)
    user.wait_until_idle()
    return page


def press_decision_keys(user, rank, *keys):
    for key in keys:
        user.wait_until(lambda: rank.navigator.has_displayed([rank.grid.get_current_face()]))
        revision = user.state.snapshot.revision
        user.press_keys(key)
        user.wait_until(lambda: user.state.snapshot.revision != revision)  # noqa: B023


def trigger_export(rank, text):
    (entry,) = (entry for entry in rank.exports.get_menu_entries() if entry and text in entry.text)
    entry.slot()


def confirm_copy_dialog(user, count=None):
    (dialog,) = (widget for widget in user.window.findChildren(CopyDialog) if widget.isVisible())
    if count:
        dialog.count_box.setValue(count)
    user.wait_until(dialog.copy_button.isEnabled)
    user.qtbot.keyClick(dialog.focusWidget(), Qt.Key.Key_Return)
    user.wait_until_idle()
    (report,) = (widget for widget in user.window.findChildren(QMessageBox) if widget.isVisible())
    text = report.text()
    report.close()
    return text


def get_file_stems(faces):
    return [Path(face.path).stem for face in faces]


def get_eye_position(pane):
    rect = pane.get_image_rect()
    x, y = pane.face.points[:2].mean(axis=0) * max(rect.width(), rect.height())
    return np.array((rect.topLeft() + QPointF(x, y)).toTuple())


def test_decision_advances_cursor_and_keeps_order_until_rerank(user, rank):
    before = list(rank.grid.faces)
    user.click_on(get_cell_point(rank.grid, 1))
    press_decision_keys(user, rank, "1")
    user.wait_until_idle()
    assert rank.grid.faces == before
    assert rank.grid.get_selected_faces() == [before[2]]
    assert rank.listing.get_entry(1).score < 1.5
    tile_scores = [float(rank.grid.faces_model.get_caption(row)[0]) for row in range(60)]
    assert tile_scores == sorted(tile_scores, reverse=True)
    assert rank.footer.rerank_button.isVisible()
    user.click_on(rank.footer.rerank_button)
    assert rank.grid.faces.index(before[1]) > 50
    assert rank.grid.get_selected_faces() == [before[2]]
    bins = [rank.listing.get_entry(row).bin for row in range(60)]
    assert list(filter(None, bins)) == sorted(filter(None, bins), reverse=True)


def test_flags_do_not_train_taste_and_support_undo_filter_export(user, rank, tmp_path, monkeypatch):
    faces, training_digest = list(rank.grid.faces), user.state.snapshot.training_digest
    press_decision_keys(user, rank, "p", "x", "x")
    user.press_keys("ctrl+z")
    assert user.state.decisions.flags == {faces[0].digest: Flag.PICK, faces[1].digest: Flag.REJECT}
    assert user.state.snapshot.training_digest == training_digest
    assert rank.grid.get_selected_faces() == [faces[2]]
    user.click_on(rank.filter_bar.toggle_button)
    user.click_on(rank.filter_bar.flag_state_chips[FlagState.UNFLAGGED])
    press_decision_keys(user, rank, "x")
    assert rank.grid.faces == faces[3:]
    assert rank.grid.get_selected_faces() == [faces[3]]

    user.press_keys("Escape")
    rank.filter_bar.update_filters(score_range=(6, 10))
    monkeypatch.setattr(choosers, "choose_save_path", lambda *_: tmp_path / "out.csv")
    trigger_export(rank, "CSV")
    user.wait_until_idle()
    printed = parse_csv(run_command("rank", resources.SAMPLES_DIRECTORY, "--format", "csv").stdout)
    exported = parse_csv((tmp_path / "out.csv").read_text("utf-8-sig"))
    assert exported == [row for row in printed if float(row["score"]) >= 6]
    assert [row["flag"] for row in exported[:4]] == ["pick", "reject", "reject", ""]


@pytest.mark.parametrize("pause_ms", [120, 700])
def test_keys_act_immediately_at_any_typing_speed(user, rank, pause_ms):
    faces = rank.grid.faces[:3]
    user.wait_until(lambda: all(rank.grid.visibility[face].was_visible for face in faces))
    rank.listing.freeze_order()
    user.state.apply_change(user.state.decisions.clear_placements(face.key for face in faces))
    window = int(user.window.winId())
    user.run_xdotool("windowfocus", window, "type", "--delay", 2 * pause_ms, "--args", 1, "786qc")
    assert [user.state.decisions.get_bin(face.key) for face in faces] == [7, 8, 6]
    assert rank.navigator.view_mode is ViewMode.COMPARE
    assert rank.filter_bar.search_box.text() == ""


def test_typing_in_search_box_makes_no_decisions(user, rank):
    decisions = user.state.decisions
    user.press_keys("slash", "1", "5", "c", "m")
    assert (rank.filter_bar.search_box.text(), rank.grid.faces) == ("15cm", [])
    user.press_keys("Escape")
    assert rank.grid.hasFocus()
    user.press_keys("ctrl+f", "4", "2", "Return")
    assert get_file_stems(rank.grid.get_selected_faces()) == ["sample-42"]
    assert user.state.decisions == decisions
    assert user.window.current_page == "rank"
    focused_widgets = set()
    for _ in range(40):
        rank.focusNextChild()
        focused_widgets.add(QApplication.focusWidget())
    assert {
        rank.heading.export_button,
        rank.filter_bar.score_chip,
        rank.grid,
    } <= focused_widgets


def test_stacks_are_compared_culled_and_exported(launch, shoot_directory, tmp_path, monkeypatch):
    def copy_best_photos(directory):
        monkeypatch.setattr(choosers, "choose_directory", lambda *_: tmp_path / directory)
        trigger_export(rank, "the best…")
        confirm_copy_dialog(user, count=2)
        return sorted(Path(name).stem for name in os.listdir(tmp_path / directory))

    user = launch()
    rank = open_rank_page(user, shoot_directory)
    rank.heading.change_view(order=SortOrder.NAME)
    assert rank.listing.rows.stack_sizes.tolist() == [3, 2]
    assert copy_best_photos("first") == ["a1", "a2"]

    user.press_keys("c")
    panes = rank.viewer.panes[:3]
    user.wait_until(lambda: all(pane.visibility.was_visible for pane in panes))
    assert get_file_stems([panes[2].face]) == ["a3"]
    assert Flaw.BLURRED in panes[2].entry.flaws
    moments = sorted((pane.entry.moment for pane in panes), reverse=True)
    assert [rank.grid.faces_model.get_caption(row)[0] for row in range(3)] == [
        f"Moment {moment:.1f}" for moment in moments
    ]
    user.press_keys("plus", "shift+Left")
    assert all(pane.is_zoomed for pane in panes)
    assert np.ptp([get_eye_position(pane) for pane in panes], axis=0).max() < 2

    user.press_keys("Right")
    picked_face = rank.grid.get_current_face()
    press_decision_keys(user, rank, "shift+p")
    assert rank.grid.faces[0] == picked_face
    assert sorted(get_file_stems(pane.face for pane in panes[:2])) == ["b1", "b2"]
    press_decision_keys(user, rank, "shift+x")
    assert sorted(user.state.decisions.flags.values()) == [Flag.PICK] + 4 * [Flag.REJECT]
    assert copy_best_photos("second") == get_file_stems([picked_face])


def test_large_view_shows_original_and_requires_paint_before_flag(launch, shoot_directory):
    user = launch()
    rank = open_rank_page(user, shoot_directory)
    user.run_xdotool(
        "mousemove",
        *get_cell_point(rank.grid, 0).toTuple(),
        "click",
        "--repeat",
        2,
        "--delay",
        40,
        1,
    )
    assert rank.navigator.view_mode is ViewMode.LARGE
    user.press_keys("z", "Right")
    pane = rank.viewer.active_pane
    user.wait_until(lambda: pane.visibility.was_visible)
    assert pane.face == rank.grid.faces[1]
    assert pane.get_image_rect().width() == pytest.approx(1480)

    rank.navigator.move_cursor(-1)
    rank.culler.set_flag(Flag.REJECT)  # Before the window can paint.
    assert not user.state.decisions.flags

    user.press_keys("space")
    for photo in shoot_directory.iterdir():
        photo.unlink()
    user.press_keys("Right", "space")
    user.wait_until(lambda: pane.visibility.was_visible)
    assert pane.image.isNull()
    press_decision_keys(user, rank, "x")


def test_every_face_of_a_group_has_a_tile_and_a_box(launch, photo_directory):
    Image.fromarray(np.hstack([load_sample(0), load_sample(1)])).save(photo_directory / "two.jpg")
    user = launch()
    rank = open_rank_page(user, photo_directory)
    assert len(rank.grid.faces) == 1
    user.wait_until(lambda: len(rank.details.preview.other_faces) == 1)
    rank.heading.change_view(all_faces=True)
    user.wait_until(lambda: len(rank.grid.faces) == 2)
    assert rank.listing.get_entry(0).group_members


def test_selected_photo_shows_similar_binned_faces(user, rank):
    similar_grid = rank.details.explanation_panel.similar_panel.grid
    user.click_on(get_cell_point(rank.grid, 2))
    expected = explain_face(user.state.workspace, user.state.snapshot, rank.grid.faces[2])
    user.wait_until(lambda: similar_grid.faces == expected.similar_faces)
    assert len(similar_grid.faces) == 4
    buttons = rank.details.explanation_panel.reason_buttons
    assert [button.text() for button in buttons if button.isVisible()] == [
        reason.text for reason in expected.reasons
    ]


def test_excluded_face_is_counted_and_can_be_included(launch, faces, monkeypatch):
    monkeypatch.setattr(exclusion_rules, "CHILD_MARGIN", -1)  # Excludes every adult.
    user = launch()
    rank = user.open_page("rank")
    user.window.open_path(resources.SAMPLES_DIRECTORY)
    user.wait_until_idle()
    assert rank.listing.table.is_scored.tolist() == [False] * 60
    assert rank.footer.exclusions_button.text().strip() == "60 faces left out"
    user.state.apply_change(user.state.decisions.mark_adult(faces[7].key), [faces[7]])
    user.wait_until(lambda: faces[7] in rank.listing.table.faces.tolist())
    assert rank.footer.exclusions_button.text().strip() == "59 faces left out"


def test_cancelling_a_save_leaves_no_file(user, rank, photo_directory, monkeypatch):
    monkeypatch.setattr(choosers, "choose_save_path", lambda *_: photo_directory / "out.csv")
    monkeypatch.setattr(exports, "write_csv", lambda *_: user.state.write_queue.cancel_job())
    trigger_export(rank, "CSV")
    user.wait_until_idle()
    assert not os.listdir(photo_directory)


def test_context_menu_is_short_and_has_every_command_with_a_letter(user, rank):
    user.press_keys("Menu")
    menu = QApplication.activePopupWidget()
    assert sum(not entry.isSeparator() for entry in menu.actions()) <= 11
    entries = [entry for part in (menu, *menu.findChildren(QMenu)) for entry in part.actions()]
    menu_shortcuts = {entry.text().partition("\t")[2] for entry in entries}
    keys = {action.shortcut().toString() for action in rank.actions()}
    assert {key for key in keys if key[-1].isalnum()} <= menu_shortcuts
    face = rank.grid.get_current_face()
    next(entry for entry in entries if entry.text() == "Pick\tP").trigger()
    menu.close()
    assert user.state.decisions.flags == {face.digest: Flag.PICK}


def test_view_settings_persist_and_equal_bins_keep_starter_taste(launch, workspace, faces):
    create_sorted_profile(workspace, faces[:3], [7, 7, 7])
    first = open_rank_page(launch(), resources.SAMPLES_DIRECTORY)
    first.heading.change_view(order=SortOrder.NAME, show_names=True, stacked=False, tile_size=200)
    assert "starter" in first.footer.summary_label.text()
    assert "tied" in first.footer.summary_label.text()
    first.state.settings.sync()
    second = open_rank_page(launch(), resources.SAMPLES_DIRECTORY)
    assert second.listing.view == first.listing.view
    assert get_file_stems(second.grid.faces) == sorted(get_file_stems(faces))


def test_face_model_passes_qt_model_tester(qtmodeltester, qapp, faces):
    model = FaceModel(None)
    model.set_faces(faces[:5])
    qtmodeltester.check(model)
    for count in (9, 2, 0):
        model.set_faces(faces[:count])
        assert model.rowCount() == count
