import shutil
import subprocess
import time

import pytest
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QApplication

from beautydesk.sorting.decisions import DISMISSED, SKIPPED
from beautydesk.util import resources

# X11 keycodes of these keys on a US keyboard.
KEYCODE_5, KEYCODE_6, KEYCODE_MINUS, KEYCODE_S, KEYCODE_Z = 14, 15, 20, 39, 52


@pytest.fixture
def set_layout(screen):
    if not shutil.which("setxkbmap"):
        pytest.skip("needs setxkbmap")
    yield lambda name: subprocess.run(["setxkbmap", name], check=True)
    subprocess.run(["setxkbmap", "us"], check=True)


def press_and_get_bin(user, key):
    face = user.window.get_page("sort").face_view.face
    user.press_keys(key)
    return user.state.decisions.get_bin(face.key)


def test_physical_keys_work_on_every_layout(user, set_layout):
    assert press_and_get_bin(user, "BackSpace") == DISMISSED
    for name in ("fr", "cz", "ru"):
        user.press_keys("shift")  # The layout is set on the keyboard that was used last.
        set_layout(name)
        assert [press_and_get_bin(user, key) for key in (KEYCODE_6, KEYCODE_S)] == [6, SKIPPED]
    before = user.state.decisions.count
    user.press_keys(f"ctrl+{KEYCODE_Z}")
    assert user.state.decisions.count == before - 1


def test_minus_keycode_zooms_out_on_french_layout(user, set_layout):
    rank = user.open_page("rank")
    rank.open_directory(resources.SAMPLES_DIRECTORY)
    user.wait_until(lambda: rank.grid.faces)
    user.wait_until_idle()
    before = rank.listing.view.tile_size
    user.press_keys("shift")
    set_layout("fr")
    user.press_keys(KEYCODE_MINUS)
    assert rank.listing.view.tile_size < before


def test_held_key_records_one_decision(user):
    before = len(user.state.decisions.binned_keys)
    user.press_keys("shift")
    user.run_xdotool("keydown", "5", "sleep", 1.2, "keyup", "5")
    assert len(user.state.decisions.binned_keys) == before + 1


def test_auto_repeat_reported_as_press_is_ignored(user):
    """Under load, X11 delivers a repeat as a release and a press with the same timestamp."""
    user.press_keys("5")
    before = user.state.decisions
    for event_type in (QEvent.Type.KeyRelease, QEvent.Type.ShortcutOverride):
        event = QKeyEvent(
            event_type, Qt.Key.Key_5, Qt.KeyboardModifier.NoModifier, KEYCODE_5, 0, 0, "5"
        )
        event.setTimestamp(1000)
        event.ignore()
        QApplication.sendEvent(user.window.windowHandle(), event)
    assert event.isAccepted()  # So Qt looks for no shortcut.
    assert user.state.decisions == before


def test_keys_queued_during_stall_do_not_bin_unseen_faces(user):
    user.press_keys("5")
    before = len(user.state.decisions.binned_keys)
    user.wait_until(lambda: user.window.get_page("sort").face_view.visibility.was_visible)
    subprocess.run(["xdotool", "key", "--delay", "30", "1", "2", "3"], check=True)
    time.sleep(0.4)
    user.press_keys("shift")
    assert len(user.state.decisions.binned_keys) == before + 1
