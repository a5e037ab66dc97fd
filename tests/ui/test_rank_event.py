"""Culling an event's photos: group photos, scenery, clips, reopening and export."""

from pathlib import Path

import pytest
from PIL import ExifTags, Image
from PySide6.QtCore import QPointF, Qt
from PySide6.QtWidgets import QInputDialog

from beautydesk.faces import locate
from beautydesk.sorting.decisions import Flag
from beautydesk.ui.pages.rank.commands.copy_dialog import CopyDialog
from beautydesk.ui.state.page_id import PageId
from beautydesk.ui.stills.dialog import StillsDialog
from beautydesk.ui.widgets import choosers
from tests.cli.test_stills_command import write_clip_with_sharp_middle
from tests.helpers import load_sample
from tests.ranking.test_every_photo import write_faceless_photos
from tests.ranking.test_moment import write_takes
from tests.ranking.test_rank import compose_side_by_side
from tests.ui.driver import destroy_window
from tests.ui.test_rank_page import (
    confirm_copy_dialog,
    get_file_stems,
    open_rank_page,
    press_decision_keys,
)


@pytest.fixture
def output_directory(tmp_path, monkeypatch):
    monkeypatch.setattr(choosers, "choose_directory", lambda *_: tmp_path / "out")
    return tmp_path / "out"


def test_scenery_is_picked_and_exported_with_each_persons_best(
    launch, photo_directory, output_directory
):
    write_faceless_photos(photo_directory)
    write_takes(0, photo_directory, 4)
    write_takes(41, photo_directory, 3)
    user = launch()
    rank = open_rank_page(user, photo_directory)
    assert get_file_stems(rank.grid.faces)[2:] == ["coffee-1", "rocket-1"]
    user.press_keys("End", "5")
    assert not user.state.decisions.placements
    press_decision_keys(user, rank, "p")
    assert list(user.state.decisions.flags.values()) == [Flag.PICK]
    user.press_keys("ctrl+shift+e")
    dialog = user.window.findChild(CopyDialog)
    user.wait_until(lambda: [len(group.results) for group in dialog.plan.groups] == [2, 2, 1])
    excluded_face = dialog.plan.groups[0].results[0].face
    dialog.preview.setCurrentIndex(dialog.preview.model().index(0, 1))
    dialog.exclude_selected()
    assert str(output_directory) in confirm_copy_dialog(user)
    copies = {
        directory.name: [path.name for path in directory.iterdir()]
        for directory in output_directory.iterdir()
    }
    assert {name: len(file_names) for name, file_names in copies.items()} == {
        "Person 1": 2,
        "Person 2": 2,
        "Other photos": 1,
    }
    assert Path(excluded_face.path).name not in copies["Person 1"]


def test_preview_unchecks_bystanders_and_shows_earlier_copies(
    launch, photo_directory, output_directory, monkeypatch
):
    def open_dialog():
        rank.exports.copy_per_person()
        dialog = next(child for child in user.window.findChildren(CopyDialog) if child.isVisible())
        user.wait_until(dialog.copy_button.isEnabled)
        return dialog

    write_takes(2, photo_directory, 1)
    compose_side_by_side(load_sample(2), load_sample(40)).save(photo_directory / "group.jpg")
    user = launch()
    rank = open_rank_page(user, photo_directory)
    rank.exports.review_persons = lambda proceed: (reviews.append(1), proceed())
    reviews = []
    dialog = open_dialog()
    first_person_id = dialog.plan.groups[0].person.person_id
    assert reviews == [1]
    assert dialog.preview.model().index(1, 0).data() == "Person 2, Seen once, in a group"
    assert dialog.copy_button.accessibleName() == "Copy 2 photos to…"
    assert confirm_copy_dialog(user).startswith("Copied 2 photos\n")
    assert [directory.name for directory in output_directory.iterdir()] == ["Person 1"]

    dialog = open_dialog()
    user.press_keys("Tab", "Down", "space")
    assert dialog.copy_button.accessibleName() == "Copy 3 photos to…"
    user.press_keys("Return")
    user.wait_until_idle()
    assert dialog.copy_button.accessibleName() == "Copy 1 new photo"
    assert not (output_directory / "Person 2").exists()
    assert confirm_copy_dialog(user).startswith("Copied 1 photo. 2 were there already\n")
    assert (output_directory / "Person 2/group.jpg").exists()

    monkeypatch.setattr(QInputDialog, "getText", lambda *_, **__: ("Anna", True))
    rank.people.rename_person(first_person_id, user.window)
    user.wait_until_idle()
    dialog = open_dialog()
    dialog.copy_button.click()
    user.wait_until_idle()
    assert dialog.preview.model().index(0, 0).data() == "Anna, 0 new, was “Person 1”"
    assert "Renamed “Person 1” to “Anna”" in confirm_copy_dialog(user)
    assert sorted(path.name for path in output_directory.iterdir()) == ["Anna", "Person 2"]


@pytest.mark.parametrize(("form", "size"), [(1, (2048, 1365)), (2, (1080, 1080))])
def test_shared_copies_have_no_location(launch, photo_directory, output_directory, form, size):
    exif, scene = Image.Exif(), Image.new("RGB", (3000, 2000), "teal")
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSLatitudeRef: "N"}
    scene.paste(load_sample().resize((1500, 1500)), (1500, 0))
    scene.save(photo_directory / "a.jpg", exif=exif)
    user = launch()
    open_rank_page(user, photo_directory).exports.copy_selected()
    user.window.findChild(CopyDialog).shape_box.setCurrentIndex(form)
    confirm_copy_dialog(user)
    (copy,) = output_directory.iterdir()
    with Image.open(copy) as image:
        assert (image.size, dict(image.getexif())) == (size, {})


def test_close_up_click_sets_subject(launch, photo_directory, qtbot):
    pair = Image.new("RGB", (1200, 640))
    pair.paste(load_sample(0))
    pair.paste(load_sample(41).resize((560, 560)), (640, 0))
    pair.save(photo_directory / "pair.jpg")
    user = launch()
    rank = open_rank_page(user, photo_directory)
    close_ups = rank.details.close_ups
    left, right = (member.face for member in close_ups.members)
    assert rank.grid.faces == [left]
    qtbot.mouseClick(
        close_ups, Qt.LeftButton, pos=close_ups.get_frame_rects()[1].center().toPoint()
    )
    user.wait_until(lambda: rank.grid.faces == [right])
    user.press_keys("ctrl+z")
    user.wait_until(lambda: rank.grid.faces == [left])


def test_a_missed_face_is_marked_in_the_large_view(launch, photo_directory, qtbot, monkeypatch):
    monkeypatch.setattr(locate, "locate_faces", lambda *_: [])
    load_sample().resize((500, 500)).save(photo_directory / "a.jpg")
    user = launch()
    rank = open_rank_page(user, photo_directory)
    assert not rank.grid.get_current_face().is_detected
    user.press_keys("a")
    pane = rank.viewer.active_pane
    user.wait_until(lambda: pane.visibility.was_visible)
    qtbot.mouseClick(
        pane, Qt.LeftButton, pos=(pane.get_image_rect().center() + QPointF(9, 9)).toPoint()
    )
    user.wait_until(lambda: rank.grid.get_current_face().is_detected)
    assert rank.grid.get_cursor_entry().score >= 1


def test_reopening_restores_cursor_and_marks_new_photos(launch, photo_directory, qtbot):
    for number in (0, 20, 41):
        load_sample(number).save(photo_directory / f"{number}.jpg")
    user = launch()
    rank = open_rank_page(user, photo_directory)
    assert not rank.filter_bar.new_chip.isVisible()
    user.press_keys("End")
    user.wait_until_idle()
    last_face = rank.grid.get_current_face()
    destroy_window(qtbot, user.window)
    load_sample(50).save(photo_directory / "new.jpg")

    user = launch()
    assert user.window.current_page is PageId.RANK
    rank = user.window.get_page("rank")
    user.wait_until(rank.filter_bar.new_chip.isVisible)
    assert (rank.grid.get_current_face(), rank.filter_bar.new_chip.text()) == (last_face, "1 new")
    user.click_on(rank.filter_bar.new_chip)
    assert get_file_stems(rank.grid.faces) == ["new"]


def test_stills_saved_from_clip_are_ranked(launch, photo_directory, monkeypatch):
    monkeypatch.setattr(choosers, "choose_directory", lambda *_: photo_directory)
    load_sample(41).save(photo_directory / "a.jpg")
    write_clip_with_sharp_middle(photo_directory / "me.mp4")
    user = launch()
    rank = open_rank_page(user, photo_directory)
    assert "1 video" in rank.footer.videos_button.text()
    user.press_keys("v")
    dialog = user.window.findChild(StillsDialog)
    user.wait_until(lambda: dialog.candidates and not dialog.search_runner.is_busy)
    best_seconds = dialog.candidates[0].seconds
    assert 24 / 30 <= best_seconds < 36 / 30
    dialog.step_frame(1)
    user.wait_until(lambda: not dialog.step_runner.is_busy)
    assert dialog.candidates[0].seconds == pytest.approx(best_seconds + 1 / 30, abs=1e-3)
    dialog.save_button.click()
    user.wait_until(lambda: len(rank.listing.table) == 4)
    assert (photo_directory / f"me-00m{best_seconds + 1 / 30:06.3f}s.jpg").exists()


def test_morph_settings_apply_to_selected_photos(launch, photo_directory, output_directory):
    output_directory.mkdir()
    for number in (1, 2):
        load_sample(number).save(photo_directory / f"{number}.jpg")
    user = launch()
    open_rank_page(user, photo_directory)
    user.press_keys("m")
    user.wait_until(lambda: user.window.current_page is PageId.MORPH)
    user.wait_until_idle()
    user.window.get_page("morph").set_amount(1)
    user.open_page("rank")
    user.press_keys("ctrl+a", "shift+m")
    user.wait_until(lambda: len(list(output_directory.glob("*-morph.jpg"))) == 2)
