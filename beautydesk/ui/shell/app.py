"""Application start-up and shutdown."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from pathlib import Path
from typing import NoReturn

from PySide6.QtCore import QSettings, QTimer
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication

from beautydesk.actions.profiles import (
    find_profile,
    get_latest_backup_time,
    list_profiles,
    recover_library,
)
from beautydesk.ui.pages.morph.preloader import ModelPreloader
from beautydesk.ui.shell.error_reporter import ErrorReporter
from beautydesk.ui.shell.garbage_collector import GarbageCollector
from beautydesk.ui.shell.pages import PAGES, load_page_class
from beautydesk.ui.shell.window import MainWindow
from beautydesk.ui.widgets import dialogs, theme
from beautydesk.ui.widgets.focus_ring import FocusIndicator
from beautydesk.util import resources
from beautydesk.util.directories import get_data_directory
from beautydesk.util.errors import CorruptLibraryError, UserError
from beautydesk.workspace import Workspace


def run_app(path: Path | None, profile_name: str | None) -> NoReturn:
    """Open the main window, run the event loop and exit the process."""
    app = QApplication(["beautydesk"])
    app.setApplicationName("BeautyDesk")
    app.setDesktopFileName("beautydesk")
    app.setWindowIcon(QIcon(str(resources.ICON_PATH)))
    app.setStyle("Fusion")
    ErrorReporter(app)
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        # Deferred to the event loop, because the signal may arrive before any window is shown.
        signal.signal(signal_number, lambda *_: QTimer.singleShot(0, app.closeAllWindows))
    try:
        window = open_window(path, profile_name)
    except UserError as error:
        print(f"Error: {error}", file=sys.stderr, flush=True)
        dialogs.show_warning(None, str(error))
        sys.exit(1)
    tune_interpreter(window)
    app.exec()
    window.state.write_queue.wait_for_jobs()
    # The remaining jobs only read, or write to the cache in atomic transactions.
    for child in multiprocessing.active_children():
        child.kill()
    if sys.platform == "win32":
        # On Windows, `os._exit` still runs each library's clean-up, after killing its threads.
        import _winapi

        _winapi.TerminateProcess(_winapi.GetCurrentProcess(), 0)
    os._exit(0)


def open_window(path: Path | None = None, profile_name: str | None = None) -> MainWindow:
    """Create and show the main window, and open `path` in it if one is given.

    The window opens the profile called `profile_name`, or the default profile if that is None.
    """
    settings = QSettings(str(get_data_directory() / "settings.ini"), QSettings.Format.IniFormat)
    theme.apply_theme(settings)
    workspace = open_workspace()
    profiles = list_profiles(workspace)
    profile = (
        profiles[0] if profiles and profile_name is None else find_profile(workspace, profile_name)
    )
    window = MainWindow(workspace, settings)
    FocusIndicator(window)
    QApplication.styleHints().colorSchemeChanged.connect(window.reapply_theme)
    window.start_session(profile, path)
    window.show()
    window.activateWindow()
    return window


def open_workspace() -> Workspace:
    """Return the workspace. If the library is damaged, offer to recover it or else exit."""
    try:
        return Workspace()
    except CorruptLibraryError:
        backup = get_latest_backup_time()
        remedy = f"return to the backup of {backup}" if backup else "start afresh"
        detail = f"BeautyDesk can keep the damaged file aside and {remedy}."
        accept_text = "Restore" if backup else "Start afresh"
        heading = "The file that holds your decisions is damaged."
        if not dialogs.ask_confirmation(None, heading, detail, accept_text):
            sys.exit(1)
        recover_library()
        return Workspace()


def tune_interpreter(window: MainWindow) -> None:
    """Configure thread switching, garbage collection and preloading for a responsive GUI."""
    sys.setswitchinterval(0.0003)  # The GUI thread's wait for the GIL at each callback.
    GarbageCollector(window)
    # By then most objects belong to imported modules, which would slow every full collection.
    ModelPreloader(window.state).runner.finished.connect(gc.freeze)

    def import_pages() -> None:
        for page in PAGES:
            load_page_class(page)

    QTimer.singleShot(300, lambda: threading.Thread(target=import_pages, daemon=True).start())
