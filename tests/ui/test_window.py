import subprocess
import sys
import threading
from pathlib import Path

import pytest
from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QAccessible
from PySide6.QtWidgets import QAbstractSpinBox, QApplication, QLabel, QScrollArea, QWidget

from beautydesk.library import backups
from beautydesk.sorting.decisions import DISMISSED
from beautydesk.ui.shell import app
from beautydesk.ui.shell.error_reporter import ErrorReporter
from beautydesk.ui.state.page_id import PageId
from beautydesk.ui.widgets import choosers, dialogs
from beautydesk.util import resources
from beautydesk.util.errors import UserError
from tests.helpers import (
    SAMPLES,
    create_sorted_profile,
    load_sample,
    run_command,
    write_ratings,
    write_unique_copy,
)
from tests.ui.driver import destroy_window, get_cell_point


def test_controls_have_accessible_names_and_labels_are_plain_text(user):
    for name in PageId:
        user.window.get_page(name)
    for widget in user.window.findChildren(QWidget):
        is_internal = widget.parent().inherits("QComboBoxPrivateContainer") or isinstance(
            widget.parent(), QAbstractSpinBox
        )
        if (
            widget.focusPolicy() & Qt.FocusPolicy.TabFocus
            and not is_internal
            and not widget.focusProxy()
        ):
            assert QAccessible.queryAccessibleInterface(widget).text(QAccessible.Text.Name), widget
        if isinstance(widget, QLabel):
            assert widget.textFormat() == Qt.TextFormat.PlainText
    user.press_keys("F1")
    texts = {widget.text() for widget in QApplication.activeModalWidget().findChildren(QLabel)}
    assert {"Undo", "A tie", "Skip for now", "Hold for the original"} <= texts
    user.press_keys("Next")
    assert QApplication.activeModalWidget().findChild(QScrollArea).verticalScrollBar().value() > 0
    QApplication.activeModalWidget().close()


def test_cli_import_appears_in_open_window(user, tmp_path):
    ratings = write_ratings(tmp_path / "r.csv", {path.name: 1 for path in SAMPLES})
    run_command("import", ratings, "--photos", resources.SAMPLES_DIRECTORY)
    user.wait_until(lambda: len(user.window.get_page("sort").board.bins[1].grid.faces) == 60)


def test_two_windows_synchronise_and_keep_selection(user, launch):
    rank = user.open_page("rank")
    user.wait_until(lambda: len(rank.listing.table) == 60)
    user.click_on(get_cell_point(rank.grid, 3))
    selection, other = rank.grid.get_selected_faces(), launch()
    other.open_page("sort")
    other.wait_until_idle()
    other.press_keys("2", "9")
    user.wait_until(lambda: len(user.state.decisions.binned_keys) == 42)
    user.wait_until_idle()
    assert rank.grid.get_selected_faces() == selection
    user.state.assign_bin(selection, DISMISSED)
    user.wait_until(lambda: other.state.decisions == user.state.decisions)


@pytest.mark.parametrize("interface", ["the window", "a command"])
def test_forgotten_subdirectory_is_not_rescanned(launch, photo_directory, monkeypatch, interface):
    (private := photo_directory / "private").mkdir()
    for number in range(5):
        write_unique_copy(number, (private if number < 2 else photo_directory) / f"{number}.jpg")
    user = launch(photo_directory)
    user.wait_until_idle()
    user.press_keys("Escape", *"12345")
    rank = user.open_page("rank")
    user.wait_until(lambda: len(rank.grid.faces) == 5)
    if interface == "a command":
        run_command("forget", private, "--yes")
    else:
        monkeypatch.setattr(choosers, "choose_directory", lambda *_: private)
        monkeypatch.setattr(dialogs, "ask_confirmation", lambda *_: True)
        user.window.erase_commands.choose_directory()
    user.wait_until(lambda: len(user.state.decisions.binned_keys) == 3)
    user.wait_until_idle()
    assert len(user.state.session.pool) == len(rank.grid.faces) == 3
    assert not any(
        "private" in Path(cached_file.file.path).parts
        for cached_file in user.state.workspace.cache.load_all_files()
    )


def test_deleting_profile_creates_empty_profile(user, monkeypatch):
    monkeypatch.setattr(dialogs, "ask_confirmation", lambda *_: True)
    user.window.erase_commands.delete_profile()
    user.wait_until_idle()
    assert user.window.get_page("welcome").isVisible()
    assert user.state.workspace.library.load_faces() == {}


def test_a_damaged_library_offers_its_backup(launch, workspace, faces):
    create_sorted_profile(workspace, faces[:3], [1, 2, 3])
    backups.back_up_library(workspace.library)
    workspace.library.path.write_text("ruined" * 99)

    def click_restore():
        buttons = QApplication.activeModalWidget().buttons()
        next(widget for widget in buttons if widget.text() == "Restore").click()

    QTimer.singleShot(0, click_restore)
    assert len(launch().state.decisions.binned_keys) == 3


@pytest.mark.parametrize("error", [KeyError("a bug"), UserError("The disk is full.")])
def test_error_shows_dialog_and_window_stays_usable(user, home, monkeypatch, error):
    for module in (sys, threading):
        monkeypatch.setattr(module, "excepthook", module.excepthook)
    ErrorReporter(user.window)
    warnings = []
    monkeypatch.setattr(
        dialogs, "show_warning", lambda parent, *texts: warnings.append(" ".join(texts))
    )

    def raise_error(*_):
        raise error

    face = user.window.get_page("sort").face_view.face
    with monkeypatch.context() as patch:
        patch.setattr(user.state.workspace.library, "write_change", raise_error)
        user.press_keys("7")
    assert str(error) in warnings[0]
    assert (home / "data/errors.log").exists() != isinstance(error, UserError)
    assert user.window.get_page("sort").face_view.face == face
    user.press_keys("7")
    assert user.state.decisions.get_bin(face.key) == 7


def test_program_quits_cleanly_during_scan(screen, empty_workspace, photo_directory, qtbot):
    photo_count = 600
    for number in range(photo_count):
        load_sample(number % 60).resize((200 + number // 60,) * 2).save(
            photo_directory / f"{number}.jpg"
        )
    with subprocess.Popen([sys.executable, "-m", "beautydesk", photo_directory]) as process:
        try:
            qtbot.waitUntil(lambda: bool(empty_workspace.cache.load_all_files()), timeout=60_000)
            search_command = (
                f"search --sync --all --onlyvisible --pid {process.pid} --name BeautyDesk"
            )
            subprocess.run(
                ["xdotool", *search_command.split(), "windowfocus", "--sync"], check=True
            )
            subprocess.run(["xdotool", "sleep", "0.3", "key", "ctrl+q"], check=True)
            assert process.wait(60) == 0
        finally:
            process.kill()
    cached_files = empty_workspace.cache.load_all_files()
    assert 0 < len(cached_files) < photo_count
    files = [cached_file.file for cached_file in cached_files]
    assert len(empty_workspace.cache.load_unchanged_photos(files)) == len(files)


def test_half_screen_window_size_is_restored(launch, qtbot):
    first = launch().window
    first.resize(960, 600)
    first.close()
    second = app.open_window()
    size = second.size().toTuple()
    destroy_window(qtbot, second)
    assert size == (960, 600)


def test_every_page_fits_half_a_screen(user):
    user.window.resize(960, 600)
    for page in PageId:
        user.open_page(page.value)
        user.wait_until_idle()
        minimum_size = user.window.minimumSizeHint()
        assert (minimum_size.width() <= 960, minimum_size.height() <= 600) == (True, True), page
