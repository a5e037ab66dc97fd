"""The welcome page's jobs, and the shortcuts of all pages."""

import shutil
import threading

from PySide6.QtCore import QMimeData, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication, QLabel

from beautydesk.ui.state.page_id import PageId
from beautydesk.ui.stills.dialog import StillsDialog
from beautydesk.ui.widgets import choosers
from tests.helpers import SAMPLES, create_sorted_profile
from tests.video.clips import make_portrait, write_clip


def drop_path(window, widget, path):
    """Send `window` the events of a file manager's drop of `path` on `widget`."""
    mime_data = QMimeData()
    mime_data.setUrls([QUrl.fromLocalFile(path)])
    point = widget.mapTo(window, widget.rect().center()).toPointF()
    arguments = Qt.DropAction.CopyAction, mime_data, Qt.MouseButton.NoButton, Qt.KeyboardModifier(0)
    for event_class in (QDragEnterEvent, QDropEvent):
        QApplication.sendEvent(window.windowHandle(), event_class(point, *arguments))


def test_each_job_leads_to_its_result(launch, photo_directory, tmp_path, monkeypatch):
    directories = [photo_directory / name for name in ("me", "party", "dropped", "to sort")]
    for directory, sample in zip(directories, SAMPLES, strict=False):
        directory.mkdir()
        shutil.copy(sample, directory)
    write_clip(clip := tmp_path / "clip.mov", [make_portrait()] * 3)
    user = launch()
    window, welcome = user.window, user.window.get_page(PageId.WELCOME)
    assert welcome.isVisible()

    for button, directory in zip(
        (welcome.best_photo_button, welcome.cull_button), directories, strict=False
    ):
        monkeypatch.setattr(choosers, "choose_directory", lambda *_, path=directory: path)
        user.click_on(button)
        assert window.current_page == PageId.RANK
        assert window.get_page(PageId.RANK).results.directory == directory
        user.open_page(PageId.WELCOME)
    drop_path(window, welcome.cull_button, directories[2])
    assert window.get_page(PageId.RANK).results.directory == directories[2]
    assert not user.state.session.status.directories

    user.open_page(PageId.WELCOME)
    monkeypatch.setattr(choosers, "choose_clip", lambda *_: None)
    user.click_on(welcome.video_button)
    assert not window.findChild(StillsDialog)
    monkeypatch.setattr(choosers, "choose_clip", lambda *_: clip)
    user.click_on(welcome.video_button)
    window.findChild(StillsDialog).reject()

    drop_path(window, welcome.sort_button, directories[3])
    assert window.current_page == PageId.SORT
    assert user.state.session.status.directories == [str(directories[3])]

    user.open_page(PageId.WELCOME)
    user.click_on(welcome.morph_sample_button)
    assert window.current_page == PageId.MORPH
    assert window.get_page(PageId.MORPH).face_chooser.has_request


def test_job_chosen_during_the_download_starts_after_it(launch, photo_directory, monkeypatch):
    shutil.copy(SAMPLES[0], photo_directory)
    monkeypatch.setattr(choosers, "choose_directory", lambda *_: photo_directory)
    user, is_downloaded = launch(), threading.Event()
    with monkeypatch.context() as patch:
        patch.setattr(user.state.workspace.models, "load_encoder", lambda _: is_downloaded.wait(60))
        user.state.download.start_download()
    user.window.resize(933, 600)
    user.wait_until(user.window.download_banner.isVisible)
    user.press_keys("Tab")
    user.click_on(user.window.get_page(PageId.WELCOME).cull_button)
    rank = user.window.get_page(PageId.RANK)
    assert (rank.isVisible(), rank.results.directory) == (True, None)
    texts = " ".join(label.text() for label in user.window.findChildren(QLabel))
    assert "What you chose will open" in texts
    assert user.window.size().toTuple() == (933, 600)
    is_downloaded.set()
    user.wait_until(lambda: rank.grid.faces)
    user.wait_until_idle()


def test_sort_opens_from_start_without_enlarging_a_small_window(launch, workspace, faces):
    create_sorted_profile(workspace, faces[:3], [2, 5, 5]).update_bookmark({"page": ["welcome"]})
    user = launch()
    user.window.resize(933, 600)
    user.press_keys("ctrl+1", "ctrl+2")
    assert user.window.size().toTuple() == (933, 600)


def test_page_shortcuts_are_those_of_release_1_3(launch):
    user, visited = launch(), []
    for number in "1234560":
        user.press_keys(f"ctrl+{number}")
        visited.append(user.window.current_page)
    assert visited == ["sort", "pairs", "list", "rank", "morph", "insights", "welcome"]
