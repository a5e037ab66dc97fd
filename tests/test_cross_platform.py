"""A GUI smoke test that also runs on Windows and macOS, where xdotool is unavailable."""

import os
import subprocess
import sys

from tests.helpers import SAMPLES


def test_window_morphs_shows_each_page_and_exits_cleanly(workspace, home):
    platform_environment = {"QT_QPA_PLATFORM": "offscreen"} if sys.platform == "linux" else {}
    result = subprocess.run(
        [sys.executable, "-m", "tests.gui_smoke", SAMPLES[0]],
        env=os.environ | platform_environment,
        capture_output=True,
        encoding="utf-8",
        timeout=600,
    )
    assert (result.returncode, result.stdout.strip()) == (0, "morphed"), result.stderr
    assert "fatal" not in result.stderr.lower()
    assert not (home / "data/errors.log").exists()


def test_sigterm_before_the_window_is_shown_still_exits(workspace):
    code = """
import signal
from beautydesk.ui.shell import app

def open_window(*arguments, original=app.open_window):
    signal.raise_signal(signal.SIGTERM)
    return original(*arguments)

app.open_window = open_window
app.run_app(None, None)
"""
    environment = os.environ | {"QT_QPA_PLATFORM": "offscreen"}
    subprocess.run([sys.executable, "-c", code], env=environment, timeout=120, check=True)
