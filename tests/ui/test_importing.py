from PySide6.QtWidgets import QApplication

from beautydesk.ui.widgets import choosers
from beautydesk.util import resources
from tests.helpers import SAMPLES, write_exif_tags, write_ratings, write_unique_copy


def wait_for_dialog(user):
    user.wait_until_idle()
    return QApplication.activeModalWidget()


def get_assigned_bins(user):
    return sorted(placement.bin for placement in user.state.decisions.placements.values())


def test_import_previews_scale_and_allows_correction(launch, tmp_path, monkeypatch):
    user = launch()
    csv_path = write_ratings(tmp_path / "r.csv", {SAMPLES[n].name: n for n in (1, 2, 5)})
    monkeypatch.setattr(choosers, "choose_file", lambda *_: csv_path)
    monkeypatch.setattr(choosers, "choose_directory", lambda *_: resources.SAMPLES_DIRECTORY)
    user.press_keys("ctrl+i")
    dialog = wait_for_dialog(user)
    assert "1 to 5" in dialog.scale_label.text()
    dialog.scale_box.setCurrentText("1-10")
    dialog.submit_button.click()
    dialog = wait_for_dialog(user)
    assert get_assigned_bins(user) == []
    dialog.submit_button.click()
    user.wait_until_idle()
    assert get_assigned_bins(user) == [1, 2, 5]
    user.press_keys("ctrl+z")
    assert get_assigned_bins(user) == []


def test_star_import_is_offered_once_per_directory(launch, photo_directory):
    for stars in range(1, 6):
        write_exif_tags(write_unique_copy(stars, photo_directory / f"{stars}.jpg"), rating=stars)
    user = launch(photo_directory)
    user.wait_until(user.window.stars_banner.isVisible)
    user.window.stars_banner.accept_button.click()
    wait_for_dialog(user).submit_button.click()
    user.wait_until_idle()
    assert get_assigned_bins(user) == [1, 3, 6, 8, 10]
    user.window.open_path(photo_directory)
    user.qtbot.wait(2200)
    user.wait_until_idle()
    assert not user.window.stars_banner.isVisible()
