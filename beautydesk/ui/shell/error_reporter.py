"""Report uncaught exceptions in a dialog, and log the unexpected ones."""

import logging
import sys
import threading
from contextlib import suppress
from logging.handlers import RotatingFileHandler
from types import TracebackType

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QApplication

from beautydesk.ui.widgets import dialogs
from beautydesk.util.directories import get_data_directory
from beautydesk.util.errors import UserError


class ErrorReporter(QObject):
    """Installs itself as the exception hook of every thread."""

    _failed = Signal(str, str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._visible_messages: set[str] = set()
        # Queued, so that the dialog opens after the handler that failed has unwound.
        self._failed.connect(self._show_dialog, Qt.ConnectionType.QueuedConnection)
        sys.excepthook = self.report_exception
        threading.excepthook = lambda hook_args: self.report_exception(*hook_args[:3])

    def report_exception(
        self,
        error_type: type[BaseException],
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if isinstance(error, UserError):
            self._failed.emit(error.args[0], "\n".join(error.args[1:]))
            return
        detail = f"{error_type.__name__}: {error}"
        with suppress(OSError, UserError):
            path = get_data_directory() / "errors.log"
            handler = RotatingFileHandler(path, "a", 10**6, 1, "utf-8", errors="backslashreplace")
            handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
            handler.emit(
                logging.makeLogRecord({"msg": detail, "exc_info": (error_type, error, traceback)})
            )
            handler.close()
            detail += f"\n\nThe details are in {path}."
        self._failed.emit("An unexpected error occurred. Your earlier decisions are safe.", detail)

    def _show_dialog(self, text: str, detail: str) -> None:
        if text not in self._visible_messages:  # A paint error would open dialogs endlessly.
            self._visible_messages.add(text)
            dialogs.show_warning(QApplication.activeWindow(), text, detail)
            self._visible_messages.remove(text)
