"""The one-time download of the vision model, and the callback that waits for it."""

from collections.abc import Callable

from PySide6.QtCore import QObject, Signal

from beautydesk.models.runtime import Models
from beautydesk.ui.state.jobs import JobRunner
from beautydesk.util.errors import UserError


class ModelDownload(QObject):
    """Tracks the download of the vision model. Use it on the GUI thread only."""

    changed = Signal()
    completed = Signal()

    def __init__(self, models: Models, parent: QObject) -> None:
        super().__init__(parent)
        self._models, self.runner = models, JobRunner(self)
        self.is_requested = False
        """True from the first request until the model is ready or the user declines it."""
        self.error: UserError | None = None
        self._pending_callback: Callable[[], object] | None = None
        self.runner.finished.connect(self.changed)

    @property
    def has_pending_callback(self) -> bool:
        return self._pending_callback is not None

    def request_model(self, callback: Callable[[], object] | None = None) -> None:
        """Start the download unless it is already requested, and call `callback` on completion.

        Only the most recent `callback` is kept.
        """
        self._pending_callback = callback or self._pending_callback
        if self.is_requested:
            self.changed.emit()
        else:
            self.start_download()

    def start_download(self) -> None:
        self.is_requested, self.error = True, None
        self.runner.start_job(self._models.load_encoder, self._on_completed, self._on_error)
        self.changed.emit()

    def pop_callback(self) -> Callable[[], object] | None:
        """Remove and return the pending callback, if there is one."""
        callback, self._pending_callback = self._pending_callback, None
        return callback

    def abort_download(self) -> None:
        self.is_requested, self.error = False, None
        self.runner.cancel_job()
        self.changed.emit()

    def _on_completed(self, encoder: object) -> None:
        self.is_requested = False
        self.completed.emit()
        if callback := self.pop_callback():
            callback()

    def _on_error(self, error: UserError) -> None:
        self.error = error
