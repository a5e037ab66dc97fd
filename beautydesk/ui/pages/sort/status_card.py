"""The card that displays the status of step one, and offers the next actions."""

from typing import NamedTuple

from PySide6.QtWidgets import QBoxLayout, QFrame, QPushButton

from beautydesk.ui.pages.page import create_page_button
from beautydesk.ui.pages.sort.steps import MIN_BINNED_FACES
from beautydesk.ui.state.app_state import AppState
from beautydesk.ui.state.page_id import PageId
from beautydesk.ui.widgets.controls import Slot, create_button, create_label
from beautydesk.ui.widgets.layout import create_column, create_panel, create_row, set_visibility
from beautydesk.util import resources


class _Status(NamedTuple):
    headline: str
    message: str
    buttons: list[QPushButton]


class StatusCard(QFrame):
    def __init__(self, state: AppState, choose_directory: Slot) -> None:
        super().__init__()
        self._state, queue = state, state.sort_queue
        self.headline = create_label(role="heading", wrap=True)
        self.message = create_label(role="lead", wrap=True)
        self.resume_button = create_button(
            "Resume", queue.start_scan, "play-outline", tooltip="Go on finding faces"
        )
        self.back_button = create_page_button(state, "Back to sorting", PageId.SORT)
        self._add_button = create_button("Add a folder…", choose_directory)
        self.samples_button = create_button(
            "Sort sample faces", lambda: state.add_directory(resources.SAMPLES_DIRECTORY)
        )
        self.confirm_adults_button = create_button(
            "All are adults: start now", queue.confirm_adults, role="primary"
        )
        self.rank_button = create_page_button(state, "Rank a folder", PageId.RANK)
        self.pairs_button = create_page_button(state, "Next: pairs", PageId.PAIRS, "primary")
        self._buttons = (
            self.resume_button,
            self.back_button,
            self._add_button,
            self.samples_button,
            self.confirm_adults_button,
            self.rank_button,
            self.pairs_button,
        )
        for button in self._buttons:
            button.hide()  # If all were visible, they would widen a small window as it opens.
        self._button_panel = create_panel(create_row(*self._buttons))
        labels = create_column(self.headline, self.message, spacing=4)
        self._layout = create_column((labels, 1), self._button_panel, spacing=10, margin=12)
        self.setLayout(self._layout)
        self.setProperty("role", "card")

    def refresh_view(self, has_next_face: bool, has_pairs: bool, is_wide: bool) -> None:
        """Display the status, with the buttons beside the text if `is_wide` and else below it."""
        headline, message, buttons = (
            self._get_progress_status() if has_next_face else self._get_empty_queue_status()
        )
        if self.pairs_button in buttons and not has_pairs:
            buttons.remove(self.pairs_button)
        if has_next_face and is_wide:
            buttons.append(self.back_button)
        if self._state.sort_queue.is_interrupted:
            buttons.append(self.resume_button)
        self.headline.setText(headline)
        self.message.setText(message)
        set_visibility({button: button in buttons for button in self._buttons})
        self._button_panel.setVisible(bool(buttons))
        direction = QBoxLayout.Direction
        self._layout.setDirection(direction.LeftToRight if is_wide else direction.TopToBottom)

    def _get_progress_status(self) -> _Status:
        binned_count = len(self._state.decisions.binned_keys)
        if binned_count < MIN_BINNED_FACES:
            headline = f"{MIN_BINNED_FACES - binned_count} more to begin"
            return _Status(headline, "Go by your first impression: nothing is final.", [])
        message = self._state.trainer.summary or "Working out what you like…"
        if not self._state.has_model:
            message = "It learns your taste as soon as the vision model is here."
        return _Status("Enough to begin", message, [self.rank_button, self.pairs_button])

    def _get_empty_queue_status(self) -> _Status:
        queue, binned_count = self._state.sort_queue, len(self._state.decisions.binned_keys)
        has_samples = str(resources.SAMPLES_DIRECTORY) in queue.directories
        sample_buttons = [] if has_samples else [self.samples_button]
        source_buttons = [self._add_button, *sample_buttons]
        if queue.runner.is_busy:
            return _Status("Looking for faces…", "The next will appear in a moment.", [])
        if queue.blocked_directories:
            return _Status(
                "The vision model is on its way",
                "It keeps children out of sorting, so your photos wait until it is here.",
                [self.confirm_adults_button, *sample_buttons],
            )
        if queue.is_interrupted:
            message = "Resume it, or add another folder."
            return _Status("The search was stopped", message, [self._add_button])
        if binned_count >= MIN_BINNED_FACES:
            return self._get_progress_status()._replace(headline="Every face is sorted")
        if binned_count:
            message = f"{MIN_BINNED_FACES - binned_count} more would be enough to begin."
            return _Status("Every face is sorted", message, source_buttons)
        return _Status("No faces to sort", "Choose a folder with photos of adults.", source_buttons)
