"""One person's photos on the Rank page, and their profile picture."""

import numpy as np
import pytest
from PIL import ExifTags, Image
from PySide6.QtCore import QPoint

from beautydesk.sorting.decisions import Flag
from beautydesk.ui.pages.rank.commands.copy_dialog import CopyDialog
from beautydesk.ui.pages.rank.profile_picture.dialog import ProfilePictureDialog
from beautydesk.ui.widgets import choosers
from tests.helpers import load_sample, read_pixels
from tests.ranking.test_moment import write_takes
from tests.ui.accessibility import find_unnamed_elements
from tests.ui.driver import get_cell_point
from tests.ui.test_rank_page import get_file_stems, open_rank_page, press_decision_keys


def test_one_stack_opens_as_five_large_tiles_and_keeps_stack_keys(launch, photo_directory):
    write_takes(0, photo_directory, 6)
    load_sample(41).save(photo_directory / "stranger.jpg")
    user = launch()
    rank = open_rank_page(user, photo_directory)
    grid = rank.grid
    assert rank.person_bar.title_label.text() == "The best 5 of 7 photos"
    assert not rank.details.isVisible()
    assert not rank.people_panel.isVisible()
    assert not find_unnamed_elements(rank)
    assert get_file_stems(grid.faces)[-1] == "stranger"
    moments = [rank.listing.get_entry(row).moment for row in range(6)]
    assert moments == sorted(moments, reverse=True)
    assert grid.model().index(0).data() == f"{get_file_stems(grid.faces)[0]}.jpg, {moments[0]:.1f}"
    rects = [grid.visualRect(grid.model().index(row)) for row in range(6)]
    assert all(grid.viewport().rect().contains(rect) for rect in rects[:5])
    assert rects[0].width() > 2 * rects[4].width() > 2 * rects[5].width()

    rank.exports.copy_best()
    dialog = user.window.findChild(CopyDialog)
    user.wait_until(dialog.copy_button.isEnabled)
    assert set(dialog.preview.faces) == set(grid.faces[:6])
    dialog.reject()

    user.click_on(get_cell_point(grid, 2))
    user.press_keys("shift+Down")
    assert grid.get_selected_rows() == [2, 3, 4]
    user.press_keys("End")
    assert grid.viewport().rect().contains(grid.visualRect(grid.currentIndex()))
    user.press_keys("Home", "c")
    assert [pane.face for pane in rank.viewer.panes] == grid.faces[:4]
    assert "Looks" not in rank.viewer_bar.score_line.details_label.text()
    press_decision_keys(user, rank, "shift+p")
    assert sorted(user.state.decisions.flags.values()) == [Flag.PICK] + 5 * [Flag.REJECT]
    assert get_file_stems([grid.get_current_face()]) == ["stranger"]
    user.press_keys("Escape", "Home", "s")
    assert rank.listing.rows.stack_sizes.tolist() == [6, 1]


def test_profile_picture_is_the_moved_crop_without_metadata(launch, photo_directory, monkeypatch):
    exif, scene = Image.Exif(), Image.new("RGB", (2400, 1500), "teal")
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSLatitudeRef: "N"}
    exif[ExifTags.Base.Orientation] = 6
    scene.paste(load_sample().resize((1100, 1100)), (1000, 200))
    original = photo_directory / "me.jpg"
    scene.transpose(Image.Transpose.ROTATE_90).save(original, exif=exif)
    original_bytes = original.read_bytes()
    monkeypatch.setattr(choosers, "choose_directory", lambda *_: photo_directory)
    user = launch()
    rank = open_rank_page(user, photo_directory)
    user.click_on(rank.person_bar.profile_picture_button)
    user.wait_until_idle()
    dialog = user.window.findChild(ProfilePictureDialog)
    view = dialog.crop_view
    assert not find_unnamed_elements(dialog)
    initial_rect, scale = view.crop_rect, scene.width / view.image.width()
    assert initial_rect.center().x() * scale == pytest.approx(1550, abs=40)

    user.press_keys("plus", "Left")
    assert view.crop_rect.width() < initial_rect.width()
    assert view.crop_rect.center().x() < initial_rect.center().x()
    centre = view.mapToGlobal(view.rect().center())
    user.drag_between(centre, centre - QPoint(60, view.height() // 2))
    assert view.crop_rect.top() == 0
    box = [round(value * scale) for value in view.crop_rect.getCoords()]
    user.press_keys("Return")
    user.wait_until_idle()
    with Image.open(photo_directory / "me-square.jpg") as saved:
        assert (saved.height, dict(saved.getexif())) == (saved.width, {})
        expected = np.asarray(scene.crop(box).resize(saved.size), float)
    assert np.abs(read_pixels(photo_directory / "me-square.jpg") - expected).mean() < 2
    assert original.read_bytes() == original_bytes

    original.unlink()
    dialog = ProfilePictureDialog(user.state, rank.grid.faces[0])
    user.wait_until_idle()
    assert str(original) in dialog.hint_label.text()
    assert not dialog.save_button.isEnabled()
