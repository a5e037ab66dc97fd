"""Preload the models that morphing needs while the application is idle."""

from PySide6.QtCore import QObject, QTimer

from beautydesk.models.runtime import Models
from beautydesk.ui.state.app_state import AppState
from beautydesk.ui.state.jobs import JobRunner, Worker, ignore_result
from beautydesk.util.progress import Progress

_POLL_INTERVAL_MS = 1500


class ModelPreloader(QObject):
    def __init__(self, state: AppState) -> None:
        super().__init__(state)
        self._state, self.runner = state, JobRunner(self)
        self._was_idle = False
        self._poll_timer = QTimer(self, interval=_POLL_INTERVAL_MS)
        self._poll_timer.timeout.connect(self._poll_workers)
        self._poll_timer.start()

    def _poll_workers(self) -> None:
        """Load the models after two successive idle polls, since one job often follows another."""
        state = self._state
        is_busy = any(worker.is_busy for worker in state.window.findChildren(Worker))
        is_idle = state.has_model and state.feature_kind.uses_vision_model and not is_busy
        if is_idle and self._was_idle:
            self._poll_timer.stop()
            models = state.workspace.models
            # Any error is reported later, when a morph is requested.
            self.runner.start_job(
                lambda progress: _load_models(models, progress), on_error=ignore_result
            )
        self._was_idle = is_idle


def _load_models(models: Models, progress: Progress) -> None:
    models.load_encoder(progress)
    models.load_network(progress)
