"""Slow imports stay out of the paths on which the user waits for the program to start."""

import os
import subprocess
import sys

from tests.helpers import SAMPLES, rank_with_starter, run_command

ALWAYS_DEFERRED = {
    *("av", "imagecodecs", "onnx", "pyqtgraph", "qtpy", "rawpy", "requests", "scipy", "skimage"),
    *("sklearn", "torch", "urllib.request"),
}
ANALYSIS_MODULES = {"cv2", "onnxruntime", "pillow_heif"}
OPEN_WINDOW = """
import os
from PySide6.QtWidgets import QApplication
import beautydesk.cli.window
from beautydesk.ui.shell.app import open_window
app, window = QApplication([]), open_window()
os._exit(0)
"""


def parse_imported_modules(stderr):
    return {line.rpartition("|")[2].strip() for line in stderr.splitlines()}


def list_modules_imported_by_rank(path):
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    return parse_imported_modules(run_command("rank", path, env=environment).stderr)


def test_ranking_new_photo_imports_only_analysis_libraries(models):
    modules = list_modules_imported_by_rank(SAMPLES[0])
    assert modules >= ANALYSIS_MODULES
    assert not modules & {*ALWAYS_DEFERRED, "PySide6"}


def test_ranking_cached_photo_imports_no_analysis_library(empty_workspace):
    rank_with_starter(empty_workspace, SAMPLES[0])
    modules = list_modules_imported_by_rank(SAMPLES[0])
    assert "numpy" in modules
    assert not modules & {*ALWAYS_DEFERRED, *ANALYSIS_MODULES, "PySide6"}


def test_opening_window_imports_no_analysis_library(models):
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-c", OPEN_WINDOW],
        env=os.environ | {"QT_QPA_PLATFORM": "offscreen"},
        capture_output=True,
        check=True,
        encoding="utf-8",
    )
    modules = parse_imported_modules(result.stderr)
    assert "PySide6.QtWidgets" in modules
    assert not modules & {*ALWAYS_DEFERRED, *ANALYSIS_MODULES}
