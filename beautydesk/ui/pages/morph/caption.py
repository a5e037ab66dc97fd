"""The text under the picture: what has changed, and what restricts the morph."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from beautydesk.actions.morph_styles import StyleKind
from beautydesk.morph.fields import MorphMode
from beautydesk.morph.obstacles import MorphWarning
from beautydesk.morph.parts import Part
from beautydesk.ui.pages.morph.controller import MorphController
from beautydesk.ui.pages.morph.renderer import ViewMode, ViewState
from beautydesk.ui.widgets.controls import create_label
from beautydesk.ui.widgets.layout import STRETCH, create_column
from beautydesk.ui.widgets.text import format_tooltip

_WARNING_TEXTS = {
    MorphWarning.COVERED_MOUTH: "The mouth is covered, so the lower face stays as it is.",
    MorphWarning.GLASSES: "The glasses keep their shape.",
    MorphWarning.HAND: "The jaw stays, as a hand may be near it.",
    MorphWarning.NEIGHBOUR: "The face beside it keeps its shape.",
    MorphWarning.STRAIGHT_EDGE: "The jaw moves less, so that the background does not bend.",
    MorphWarning.LOW_CONFIDENCE: "The features are hard to make out, so they change less.",
}
_FALLBACK_TEXTS = {
    MorphMode.NATURAL: "Too slight a change to name",
    MorphMode.PIXELS: "Changed pixel by pixel",
}
_REGIONS_TEXTS = (
    "The more orange a region, the more it moves the score",
    "Move a slider to go back to the morph.",
)
_PLAYBACK_TEXTS = "Playing", "Press any key to stop."
_HEAL_HINT = "Click a spot to heal it, or a ring to bring it back."
_LOWER_SCORE_NOTE = "Your taste scores this below the original."
_MAX_NOTE_COUNT = 2
_LINE_COUNT = 4
_UPDATE_INTERVAL_MS = 60  # Describing an edit is too slow for every frame of a drag.


class Caption(QWidget):
    def __init__(self, controller: MorphController) -> None:
        super().__init__()
        self._controller, self._state = controller, ViewState()
        self._is_playing = self._has_lower_score = False
        self.changes_label = create_label(wrap=True)
        self.notes_label = create_label(role="muted", wrap=True)
        for label in (self.changes_label, self.notes_label):
            label.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.setLayout(
            create_column(STRETCH, self.changes_label, self.notes_label, STRETCH, spacing=0)
        )
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        # With a variable height, the picture would shift as the text changes.
        self.setFixedHeight(_LINE_COUNT * self.fontMetrics().height() + 2)
        self._update_timer = QTimer(self, singleShot=True, interval=_UPDATE_INTERVAL_MS)
        self._update_timer.timeout.connect(self._update_labels)

    def show_state(self, state: ViewState, is_playing: bool, has_lower_score: bool) -> None:
        """Schedule an update. `has_lower_score` means that beautifying has lowered the score."""
        self._state, self._is_playing, self._has_lower_score = state, is_playing, has_lower_score
        if not self._update_timer.isActive():
            self._update_timer.start()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._update_timer.start()

    def _update_labels(self) -> None:
        changes, notes = self._get_texts()
        notes = _HEAL_HINT if self._state.is_healing else notes
        self.setToolTip(format_tooltip(f"{changes}\n{notes}".strip()))
        # The changes are in descending order, so a narrow window drops the smallest.
        while ", " in changes and self._measure_height(f"{changes}\n{notes}") > self.height():
            changes = f"{changes.rpartition(', ')[0]}…"
        self.changes_label.setText(changes)
        self.notes_label.setText(notes)
        self.notes_label.setVisible(bool(notes))

    def _measure_height(self, text: str) -> int:
        flags = Qt.TextFlag.TextWordWrap
        return self.fontMetrics().boundingRect(self.rect(), flags, text.strip()).height()

    def _get_texts(self) -> tuple[str, str]:
        """Return the texts of `changes_label` and `notes_label`."""
        morph, state = self._controller.morph, self._state
        if self._controller.error_text or not morph:
            return self._controller.error_text, ""
        if self._is_playing:
            return _PLAYBACK_TEXTS
        if state.mode == ViewMode.REGIONS:
            return _REGIONS_TEXTS
        if state.shows_original:
            return "The original", ""
        if self._controller.runner.is_busy:
            return "Morphing…", ""
        notes = [_LOWER_SCORE_NOTE] if self._has_lower_score else []
        notes += [
            _WARNING_TEXTS[warning] for warning in morph.warnings if self._is_relevant(warning)
        ]
        changes = morph.describe_changes(state.settings) or _FALLBACK_TEXTS[morph.mode]
        return changes, " ".join(notes[:_MAX_NOTE_COUNT])

    def _is_relevant(self, warning: MorphWarning) -> bool:
        """Return whether `warning` restricts a change that the user has asked for."""
        offsets = self._state.settings.offsets
        if warning is MorphWarning.STRAIGHT_EDGE:
            return Part.JAW in offsets
        may_reshape = bool(offsets) or self._controller.style.kind is not StyleKind.RETOUCH
        return may_reshape or warning is MorphWarning.COVERED_MOUTH
