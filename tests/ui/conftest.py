"""Fixtures that run the real window on a dedicated Xvfb display."""

import atexit
import gc
import os
import shutil
import subprocess
import sys
import threading

import pytest

from beautydesk.ui.shell import app
from beautydesk.util import resources
from tests.helpers import assign_lightness_bins, create_sorted_profile
from tests.ui.driver import Driver, destroy_window


@pytest.fixture(scope="session")
def screen():
    if sys.platform != "linux" or not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("needs Xvfb and xdotool")
    arguments = ["Xvfb", "-displayfd", "1", "-screen", "0", "1280x720x24", "-noreset"]
    # Qt aborts if its X server exits first, so the server runs until the test process ends.
    watcher = ["sh", "-c", '"$@" & cat >/dev/null; kill $!', "sh", *arguments]
    server = subprocess.Popen(watcher, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    os.environ.update(DISPLAY=f":{server.stdout.readline().strip()}", QT_QPA_PLATFORM="xcb")
    atexit.register(server.communicate)


@pytest.fixture(scope="session")
def qapp_args(screen):
    return ["beautydesk"]


@pytest.fixture
def launch(qtbot, qapp, workspace):
    """Yield a function that opens a window. On teardown, assert that no thread has leaked."""
    qapp.setStyle("Fusion")
    windows = []

    def open_window(path=None):
        windows.append(window := app.open_window(path))
        window.setGeometry(0, 0, 1280, 720)
        qtbot.waitUntil(window.windowHandle().isExposed)
        return Driver(qtbot, window)

    threads_before = set(threading.enumerate())
    gc.disable()
    yield open_window
    for window in windows:
        destroy_window(qtbot, window)
    qtbot.wait(20)
    gc.collect()
    gc.enable()
    assert set(threading.enumerate()) <= threads_before


@pytest.fixture
def user(launch, workspace, faces):
    """Return a `Driver` for a window whose profile has 40 binned samples."""
    create_sorted_profile(workspace, faces[:40], assign_lightness_bins(faces[:40]))
    driver = launch(resources.SAMPLES_DIRECTORY)
    driver.wait_until_idle()
    return driver
