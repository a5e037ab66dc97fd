"""The banner that offers to import the star ratings of a newly opened directory."""

import functools
import time
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QFrame

from beautydesk.actions.ratings import StarCount, count_starred_photos
from beautydesk.ui.state.app_state import AppState
from beautydesk.ui.state.jobs import JobRunner, Worker
from beautydesk.ui.widgets.controls import ElidedLabel, create_button
from beautydesk.ui.widgets.layout import create_row
from beautydesk.ui.widgets.text import format_path

_MIN_STARRED_PHOTOS = 5
_COUNT_DELAY_MS = 2000  # Loading the first faces has priority.
_MAX_COUNT_DELAY_SECONDS = 5  # Enough to reopen a large directory, but not to analyse one.
_ANSWERED_BOOKMARK_KEY = "stars_answered"


class StarsBanner(QFrame):
    """Offers the import for each directory until the user has answered once."""

    def __init__(self, state: AppState, import_stars: Callable[[Path], object]) -> None:
        super().__init__()
        self._state, self._import_stars, self._count_runner = state, import_stars, JobRunner(self)
        self._directory, self._label = Path(), ElidedLabel("heading")
        self.accept_button = create_button(
            "Learn from them", self._on_accepted, "star-outline", "primary"
        )
        decline_button = create_button("No thanks", self._mark_answered)
        self.setLayout(create_row((self._label, 1), decline_button, self.accept_button, margin=10))
        self.setProperty("role", "banner")
        self.hide()
        self._count_deadline = 0.0
        self._count_timer = QTimer(self, singleShot=True, interval=_COUNT_DELAY_MS)
        self._count_timer.timeout.connect(self._start_count)
        state.directory_opened.connect(self._on_directory_opened)
        state.profile_opened.connect(self._dismiss_banner)

    def _dismiss_banner(self) -> None:
        self._count_timer.stop()
        self._count_runner.cancel_job()
        self.hide()

    def _on_directory_opened(self, directory: Path) -> None:
        self._dismiss_banner()
        self._directory = directory.absolute()
        if str(self._directory) not in self._state.bookmark.get_values(_ANSWERED_BOOKMARK_KEY):
            self._count_deadline = time.monotonic() + _MAX_COUNT_DELAY_SECONDS
            self._count_timer.start()

    def _start_count(self) -> None:
        """Count the stars, after waiting a little for other jobs, which the count would slow."""
        is_busy = any(worker.is_busy for worker in self._state.window.findChildren(Worker))
        if is_busy and time.monotonic() < self._count_deadline:
            self._count_timer.start()
            return
        task = functools.partial(count_starred_photos, self._state.workspace, self._directory)
        self._count_runner.start_job(task, self._show_count)

    def _show_count(self, count: StarCount) -> None:
        count_text = (
            f"{count.photo_count:,}" if count.is_complete else f"At least {count.photo_count:,}"
        )
        name = Path(format_path(self._directory)).name
        self._label.setText(f"{count_text} photos in {name} already have your stars.")
        self.setVisible(count.photo_count >= _MIN_STARRED_PHOTOS)

    def _mark_answered(self) -> None:
        bookmark = self._state.bookmark
        answered_paths = [*bookmark.get_values(_ANSWERED_BOOKMARK_KEY), str(self._directory)]
        bookmark.set_values(**{_ANSWERED_BOOKMARK_KEY: answered_paths})
        self.hide()

    def _on_accepted(self) -> None:
        self._mark_answered()
        self._import_stars(self._directory)
