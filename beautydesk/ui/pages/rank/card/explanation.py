"""Explain a photo's rank by its moment, its relevant traits and similar binned faces."""

from collections.abc import Iterator
from typing import NamedTuple

from PySide6.QtCore import QRect, Qt, QTimer
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QLabel, QWidget

from beautydesk.actions.explain import FaceExplanation, ScoreReason, explain_face
from beautydesk.faces.face import Face
from beautydesk.ranking.listing import ListingEntry
from beautydesk.taste.taste import Taste
from beautydesk.ui.pages.rank.badges import FLAW_TEXTS, describe_noticeable_flaws
from beautydesk.ui.pages.rank.card.similar_faces import SimilarFacesPanel
from beautydesk.ui.state.app_state import AppState
from beautydesk.ui.state.jobs import JobRunner
from beautydesk.ui.widgets import theme
from beautydesk.ui.widgets.controls import create_label
from beautydesk.ui.widgets.layout import create_column
from beautydesk.ui.widgets.preferences import TraitMenuButton, create_preferences_button

_DEBOUNCE_MS = 200
_UNSCORED_MESSAGE = (
    "No adult’s face was found here, so the photo has no score. You can still pick and copy it."
    " If a face was missed, press A and click it."
)
_ICON_SIZE = 16
_ICON_LEFT, _ICON_GAP = 4, 7  # These align a label with the buttons below it.


class _IconStyle(NamedTuple):
    icon: str
    colour: str
    tooltip: str


_ICONS_BY_DIRECTION = {
    1: _IconStyle("arrow-up-bold", "accent", "Your taste favours this"),
    0: _IconStyle("circle-medium", "muted", "This stands out in the photo"),
    -1: _IconStyle("arrow-down-bold", "muted", "Your taste goes against this"),
}


class _IconLabel(QLabel):
    """A label with a leading icon."""

    def __init__(self, text: str, icon_style: _IconStyle) -> None:
        super().__init__(text, wordWrap=True, textFormat=Qt.TextFormat.PlainText)
        self._icon = theme.get_icon(icon_style.icon, icon_style.colour)
        self.setContentsMargins(_ICON_LEFT + _ICON_SIZE + _ICON_GAP, 2, 0, 2)
        self.setToolTip(icon_style.tooltip)
        self.setAccessibleDescription(icon_style.tooltip)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        with QPainter(self) as painter:
            self._icon.paint(painter, QRect(_ICON_LEFT, 1, _ICON_SIZE, _ICON_SIZE))


class _ReasonButton(TraitMenuButton):
    """A reason for the score, with a menu that states a preference for its trait."""

    def __init__(self, state: AppState, reason: ScoreReason) -> None:
        self.reason = reason
        super().__init__(state, reason.trait, "line")

    def set_reason(self, reason: ScoreReason) -> None:
        self.reason = reason
        self.set_trait(reason.trait)

    def refresh_view(self) -> None:
        icon_style = _ICONS_BY_DIRECTION[self.reason.sign]
        self.setIcon(theme.get_icon(icon_style.icon, icon_style.colour))
        self.setText(self.reason.text)
        self.setAccessibleName(f"{self.reason.text}. {icon_style.tooltip}")
        self.setToolTip(f"{icon_style.tooltip}. Click to say how it should count")


class ExplanationPanel(QWidget):
    """Fills `similar_panel` too, but leaves its position and visibility to the parent."""

    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._state, self._runner = state, JobRunner(self)
        self._entry: ListingEntry | None = None
        self._explained_face: Face | None = None
        self._taste: Taste | None = None
        self._explanation: FaceExplanation | None = None
        self._person_rank = 0, 0
        self._debounce_timer = QTimer(self, singleShot=True, interval=_DEBOUNCE_MS)
        self._debounce_timer.timeout.connect(self._request_explanation)
        self.moment_lines: list[QLabel] = []
        self.reason_buttons: list[_ReasonButton] = []
        """Reused and never deleted, because one may have the focus or an open menu."""
        self._lines_layout, self._reasons_layout = (
            create_column(spacing=2),
            create_column(spacing=0),
        )
        self.preferences_button = create_preferences_button(state, role="line")
        self._message_label = create_label(role="muted", wrap=True)
        self.similar_panel = SimilarFacesPanel(state)
        buttons = create_column(
            self._lines_layout, self._reasons_layout, self.preferences_button, spacing=0
        )
        self.setLayout(create_column(buttons, self._message_label))
        self._show_explanation(None)

    @property
    def is_pending(self) -> bool:
        """Whether the entry's explanation is yet to be shown."""
        return bool(self._explained_face) and (
            self._debounce_timer.isActive() or self._runner.is_busy
        )

    def explain_entry(self, entry: ListingEntry | None, person_rank: tuple[int, int]) -> None:
        """Explain `entry`, whose (rank, count) among its person's photos is `person_rank`."""
        face = entry.face if entry and entry.face.is_detected else None
        taste, line_inputs = self._state.trainer.taste, _get_line_inputs(entry, person_rank)
        has_same_lines = line_inputs == _get_line_inputs(self._entry, self._person_rank)
        is_same_face = face == self._explained_face
        self._entry, self._person_rank, self._explained_face = entry, person_rank, face
        if not (is_same_face and taste is self._taste):
            self._taste = taste
            self._runner.cancel_job()
            self._debounce_timer.start()
        if not (is_same_face and has_same_lines):
            self._show_explanation(self._explanation if is_same_face else None)

    def _request_explanation(self) -> None:
        workspace, snapshot = self._state.workspace, self._state.snapshot
        if face := self._explained_face:
            self._runner.start_job(
                lambda progress: explain_face(workspace, snapshot, face, progress),
                self._show_explanation,
                lambda error: self._show_message(str(error)),
            )

    def _show_explanation(self, explanation: FaceExplanation | None) -> None:
        """Show the entry's flaws and `explanation`, which is None until it has been computed."""
        for line in self.moment_lines:
            line.hide()
            line.deleteLater()
        self._explanation = explanation
        reasons, similar_faces = (
            (explanation.reasons, explanation.similar_faces) if explanation else ([], [])
        )
        self.moment_lines = list(self._create_moment_lines(self._entry)) if self._entry else []
        for line in self.moment_lines:
            self._lines_layout.addWidget(line)
        self._show_reasons(reasons)
        self.similar_panel.grid.set_faces(similar_faces)
        self.updateGeometry()  # So that the parent fits `similar_panel` again.
        is_unscored = self._entry and not self._entry.face.is_detected
        self._show_message(_UNSCORED_MESSAGE if is_unscored else "")

    def _show_reasons(self, reasons: list[ScoreReason]) -> None:
        for reason in reasons[len(self.reason_buttons) :]:
            self.reason_buttons.append(button := _ReasonButton(self._state, reason))
            self._reasons_layout.addWidget(button)
            self.setTabOrder(self.preferences_button, button)
            self.setTabOrder(button, self.preferences_button)
        for button, reason in zip(self.reason_buttons, reasons, strict=False):
            button.set_reason(reason)
        for index, button in enumerate(self.reason_buttons):
            button.setVisible(index < len(reasons))
        is_scored = self._entry is not None and self._entry.face.is_detected
        self.preferences_button.setVisible(is_scored and self._state.feature_kind.uses_vision_model)

    def _create_moment_lines(self, entry: ListingEntry) -> Iterator[_IconLabel]:
        rank, count = self._person_rank
        if count > 1 and not entry.represents_group:
            text = "The best" if rank == 1 else f"Number {rank:,}"
            icon_style = _IconStyle("account-outline", "muted", "By moment")
            yield _IconLabel(f"{text} of their {count:,} photos", icon_style)
        for flaw, text in describe_noticeable_flaws(entry).items():
            colour = "foreground" if flaw in entry.flaws else "muted"
            icon_style = _IconStyle(FLAW_TEXTS[flaw].icon, colour, "This lowers the moment")
            yield _IconLabel(text, icon_style)

    def _show_message(self, message: str) -> None:
        self._message_label.setText(message)
        self._message_label.setVisible(bool(message))


def _get_line_inputs(entry: ListingEntry | None, person_rank: tuple[int, int]) -> object:
    """Return the values that determine the moment lines of `entry`."""
    if not entry:
        return None
    names = [member.name for member in entry.group_members]
    return entry.face, entry.flaws, entry.represents_group, names, person_rank
