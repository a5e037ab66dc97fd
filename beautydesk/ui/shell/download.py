"""The banner that shows the progress of the vision model's download."""

from PySide6.QtWidgets import QFrame

from beautydesk.analysis.feature_kinds import CLASSIC
from beautydesk.ui.state.app_state import AppState
from beautydesk.ui.widgets.controls import create_button, create_label
from beautydesk.ui.widgets.job_progress import create_progress_bar, set_progress
from beautydesk.ui.widgets.layout import create_column, create_row
from beautydesk.util.errors import ModelUnavailableError

_EXPLANATION = "It is needed once. After that BeautyDesk works offline, and your photos stay here."
_PENDING_NOTE = "What you chose will open as soon as it is here. It is needed only once."


class DownloadBanner(QFrame):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._state, self._download = state, state.download
        self._headline = create_label(role="heading")
        self._detail = create_label(role="muted", wrap=True)
        self._bar = create_progress_bar("Download")
        self._bar.setFixedWidth(160)
        self.pause_button = create_button("Pause", self._download.runner.cancel_job, "pause")
        self.retry_button = create_button(
            "Try again", self._download.start_download, "refresh", "primary"
        )
        self.skip_button = create_button(
            "Carry on without it",
            self._continue_without_model,
            tooltip="Uses the 2013 paper's features instead: less accurate, with no natural morphs"
            " and no guard. Use it only on photos of adults.",
        )
        labels = create_column(self._headline, self._detail, spacing=2)
        actions = self._bar, self.pause_button, self.skip_button, self.retry_button
        self.setLayout(create_row((labels, 1), *actions, spacing=12, margin=10))
        self.setProperty("role", "banner")
        self._download.runner.progress_changed.connect(self._show_progress)
        self._download.changed.connect(self._refresh_view)
        self._refresh_view()

    def _refresh_view(self) -> None:
        download, is_busy = self._download, self._download.runner.is_busy
        self.setVisible(download.is_requested)
        for widget in (self._bar, self.pause_button):
            widget.setVisible(is_busy)
        self.retry_button.setVisible(not is_busy)
        error = download.error
        self.skip_button.setVisible(isinstance(error, ModelUnavailableError) and error.optional)
        note = _PENDING_NOTE if download.has_pending_callback else _EXPLANATION
        self._detail.setText(str(error or note))
        if is_busy:
            self._show_progress("Fetching the vision model", 0, 0)
        else:
            self._headline.setText("The vision model is not here yet")

    def _show_progress(self, stage: str, done: int, total: int) -> None:
        self._headline.setText(f"{stage}: {done / total:.0%}" if total else f"{stage}…")
        set_progress(self._bar, done, total)

    def _continue_without_model(self) -> None:
        callback = self._download.pop_callback()
        self._state.set_feature_kind(CLASSIC)
        if callback:
            callback()
