"""A runner's progress display: the stage, the time remaining and a Cancel button."""

import time

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QProgressBar, QSizePolicy, QWidget

from beautydesk.ui.state.jobs import Worker
from beautydesk.ui.widgets.controls import create_button, create_label
from beautydesk.ui.widgets.layout import create_row
from beautydesk.ui.widgets.text import sanitise_text

_BAR_STEPS = 1000
_SHOW_DELAY_MS = 400  # A shorter job finishes before the bar could be read.


class JobProgress(QWidget):
    def __init__(self, runner: Worker, parent: QWidget) -> None:
        super().__init__(parent)
        self._label, self._bar = create_label(role="muted"), create_progress_bar("Progress")
        self._bar.setFixedWidth(120)
        self._stage, self._stage_start = "", (0.0, 0)
        self._show_timer = QTimer(self, singleShot=True, interval=_SHOW_DELAY_MS)
        self._show_timer.timeout.connect(self.show)
        self.setLayout(
            create_row(self._label, self._bar, create_button("Cancel", runner.cancel_job))
        )
        self.setSizePolicy(QSizePolicy.Policy.Maximum, QSizePolicy.Policy.Preferred)
        self.hide()
        runner.progress_changed.connect(self._on_progress)
        runner.finished.connect(self._on_finished)

    def _on_progress(self, stage: str, done: int, total: int) -> None:
        if stage != self._stage or done < self._stage_start[1]:
            self._stage, self._stage_start = stage, (time.monotonic(), done)
        elapsed = time.monotonic() - self._stage_start[0]
        done_since_start = done - self._stage_start[1]
        if total and done_since_start and elapsed > 1.5:
            stage += f", {format_time_remaining((total - done) * elapsed / done_since_start)}"
        self._label.setText(sanitise_text(stage))
        set_progress(self._bar, done, total)
        if self.isHidden() and not self._show_timer.isActive():
            self._show_timer.start()

    def _on_finished(self) -> None:
        self._stage = ""
        self._show_timer.stop()
        self.hide()


def create_progress_bar(name: str) -> QProgressBar:
    bar = QProgressBar(textVisible=False)
    bar.setAccessibleName(name)
    return bar


def set_progress(bar: QProgressBar, done: float, total: float) -> None:
    """Set `bar` to `done / total`, or make it indeterminate if `total` is 0."""
    bar.setRange(0, _BAR_STEPS if total else 0)
    bar.setValue(round(_BAR_STEPS * done / total) if total else 0)


def format_time_remaining(seconds: float) -> str:
    if seconds < 60:
        return f"{max(1, round(seconds))} s left"
    return f"{seconds / 60:.0f} min left" if seconds < 7200 else f"{seconds / 3600:.0f} h left"
