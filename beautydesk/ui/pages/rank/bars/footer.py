"""The bar below the grid: photo counts, the ranking criterion and the exclusions."""

from pathlib import Path

import numpy as np
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from beautydesk.actions.train import has_ordered_faces, is_trainable
from beautydesk.library.records import Snapshot
from beautydesk.photos.find import SkippedFile
from beautydesk.ranking.listing import Listing
from beautydesk.ranking.state import FlagState
from beautydesk.sorting.decisions import DISMISSED
from beautydesk.ui.pages.rank.results import RankResults
from beautydesk.ui.state.app_state import AppState
from beautydesk.ui.widgets.controls import ElidedLabel, Slot, create_button, set_button_text
from beautydesk.ui.widgets.exclusions import ExclusionsButton
from beautydesk.ui.widgets.layout import create_row
from beautydesk.ui.widgets.skipped import SkippedFilesButton
from beautydesk.util.formatting import format_count
from beautydesk.util.skip_reasons import SkipReason

_SEPARATELY_REPORTED_REASONS = (SkipReason.CLIP, SkipReason.NO_FACE)
_MIN_SUMMARY_WIDTH, _SPACING = 200, 4
_MIN_HEIGHT = 28  # The same with or without buttons, so that showing them does not move the grid.


class Footer(QWidget):
    """If the buttons do not fit, those with a count show only their icon and the count."""

    def __init__(self, state: AppState, on_resume: Slot, on_rerank: Slot) -> None:
        super().__init__()
        self._state = state
        self.summary_label = ElidedLabel("muted")
        self.exclusions_button = ExclusionsButton(state)
        self._skipped_button = SkippedFilesButton()
        self._resume_button = create_button("Resume", on_resume, "play-outline", tooltip="F5")
        tooltip = "Photos keep their places while you decide. This puts them in order (R)"
        self.rerank_button = create_button("Rank again", on_rerank, "sort", tooltip=tooltip)
        self.rerank_button.setCheckable(True)
        self._skipped_files: list[SkippedFile] = []
        self._clips: list[Path] = []
        self.videos_button = create_button("Videos", self.request_stills, "movie-outline")
        self.buttons = (
            self.rerank_button,
            self._resume_button,
            self.videos_button,
            self.exclusions_button,
            self._skipped_button,
        )
        for chip in self.buttons:
            chip.setProperty("role", "chip")
        self.setLayout(create_row((self.summary_label, 1), *self.buttons, spacing=_SPACING))
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setMinimumHeight(max(_MIN_HEIGHT, self.rerank_button.sizeHint().height()))

    def show_results(self, results: RankResults, listing: Listing) -> None:
        latest_update, snapshot = results.latest_update, self._state.snapshot
        summary = (
            " · ".join([*_format_counts(listing), _format_ranking_criterion(listing, snapshot)])
            if listing.listed_mask.any()
            else ""
        )
        self.summary_label.setText(summary)
        self.summary_label.setToolTip(summary)
        self.rerank_button.setVisible(listing.is_out_of_order)
        self.rerank_button.setChecked(True)  # Highlights the button.
        self._resume_button.setVisible(not (latest_update.is_complete or results.is_busy))
        is_dismissed = set(snapshot.decisions.get_keys_in_bin(DISMISSED)).__contains__
        self.exclusions_button.set_exclusions(
            [
                exclusion
                for exclusion in latest_update.exclusions
                if not is_dismissed(exclusion.face.key)
            ]
        )
        if latest_update.skipped is not self._skipped_files:
            self._show_skipped_files(latest_update.skipped)
        self._fit_buttons()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_buttons()

    def request_stills(self) -> None:
        if self._clips:
            self._state.stills_requested.emit(self._clips)

    def _fit_buttons(self) -> None:
        counting_buttons = self._skipped_button, self.videos_button, self.exclusions_button
        for button in counting_buttons:
            set_button_text(button, button.accessibleName())
            button.setToolTip(button.accessibleName())
        self.videos_button.setToolTip(f"{self.videos_button.accessibleName()} (V)")
        for button in counting_buttons:
            buttons_width = sum(
                other.sizeHint().width() + _SPACING
                for other in self.buttons
                if not other.isHidden()
            )
            if buttons_width + _MIN_SUMMARY_WIDTH > self.width():
                counts = (word for word in button.accessibleName().split() if word[0].isdigit())
                button.setText(f" {''.join(counts)}")

    def _show_skipped_files(self, files: list[SkippedFile]) -> None:
        self._skipped_files = files
        self._clips = [Path(path) for path, reason in files if reason is SkipReason.CLIP]
        set_button_text(
            self.videos_button, f"Stills from {format_count(len(self._clips), 'video')}"
        )
        self.videos_button.setVisible(bool(self._clips))
        self._skipped_button.set_files(
            [file for file in files if file.reason not in _SEPARATELY_REPORTED_REASONS]
        )


def _format_counts(listing: Listing) -> list[str]:
    shown_count, total_count = int(listing.visible_mask.sum()), int(listing.listed_mask.sum())
    photos_text = format_count(total_count, "face" if listing.view.all_faces else "photo")
    if shown_count != total_count:
        photos_text = f"{shown_count:,} of {photos_text}"
    if (shot_count := int(np.count_nonzero(listing.rows.depths == 0))) < shown_count:
        photos_text += f" in {format_count(shot_count, 'shot')}"
    flag_states = listing.sort_keys.flag_states[listing.listed_mask]
    flag_masks = {
        "pick": flag_states == FlagState.PICKED,
        "reject": flag_states == FlagState.REJECTED,
    }
    return [
        photos_text,
        *(format_count(int(mask.sum()), noun) for noun, mask in flag_masks.items() if mask.any()),
    ]


def _format_ranking_criterion(listing: Listing, snapshot: Snapshot) -> str:
    if listing.sorts_by_moment:
        return "by moment"
    if has_ordered_faces(snapshot):
        return "by your taste"
    if is_trainable(snapshot):
        return "by what you said, and the starter taste"
    if snapshot.decisions.binned_keys:
        return "by the starter taste, as your sorted faces are all tied"
    return "by the starter taste"
