"""The optional screen before the bins, which states preferences by pairs of sample faces."""

from PySide6.QtCore import QRectF, QSizeF, Qt, Signal
from PySide6.QtGui import QPainter, QPaintEvent, QPen, QPixmap, QResizeEvent
from PySide6.QtWidgets import QAbstractButton, QGridLayout, QSizePolicy, QWidget

from beautydesk.sorting.decisions import StatedPreference
from beautydesk.taste.traits.catalogue import Trait
from beautydesk.ui.state.app_state import AppState
from beautydesk.ui.widgets import theme
from beautydesk.ui.widgets.controls import create_button, create_label, set_button_text
from beautydesk.ui.widgets.drawing import draw_thumbnail, fit_rect, stroke_rounded_rect
from beautydesk.ui.widgets.layout import STRETCH, create_column, create_panel, create_row
from beautydesk.ui.widgets.preferences import (
    TRAITS_BY_NAME,
    IgnoreGroupsSwitch,
    create_preferences_button,
    set_preference,
)
from beautydesk.util import resources

SAMPLE_NUMBERS = {
    "smile": (3, 44),
    "facial-hair": (54, 18),
    "fair-hair": (16, 38),
    "curly-hair": (12, 60),
    "long-hair": (29, 23),
    "heavy-brows": (48, 11),
}
"""By trait name, the samples that show its low and its high end, and are otherwise alike."""

_BOOKMARK_KEY = "finished_steps"
_STEP_NAME = "preferences"
_COLUMN_COUNT = 3
_MAX_WIDTH = 1400
_CAPTION_HEIGHT = 24
_MIN_IMAGE_SIZE = 72
_RING_GAP = 4
_RADIUS = 10
_CHECK_SIZE = 24


class SampleButton(QAbstractButton):
    """A sample face that toggles `preference` for `trait`."""

    def __init__(
        self, state: AppState, trait: Trait, preference: StatedPreference, sample_number: int
    ) -> None:
        super().__init__()
        self._state, self._trait, self._preference = state, trait, preference
        self.image_path = resources.get_sample_path(sample_number)
        label = trait.format_label(1 if preference is StatedPreference.MORE else -1)
        self.setText(label)
        self.setAccessibleName(label)
        self.setCheckable(True)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setMinimumSize(_MIN_IMAGE_SIZE, _MIN_IMAGE_SIZE + _CAPTION_HEIGHT)

    def refresh_view(self) -> None:
        stated = self._state.decisions.trait_preferences.get(self._trait.name)
        self.setChecked(stated is self._preference)

    def nextCheckState(self) -> None:
        """Store the preference. `refresh_view` then updates the check state."""
        set_preference(self._state, self._trait, None if self.isChecked() else self._preference)

    def paintEvent(self, event: QPaintEvent) -> None:
        bounds = QRectF(self.rect()).adjusted(2, 2, -2, -_CAPTION_HEIGHT)
        ring = fit_rect(QSizeF(1, 1), bounds)
        frame = ring.adjusted(_RING_GAP, _RING_GAP, -_RING_GAP, -_RING_GAP)
        with QPainter(self) as painter:
            # `QPixmap` caches the decoded file.
            draw_thumbnail(painter, QPixmap(str(self.image_path)), frame, _RADIUS)
            if self.isChecked() or self.underMouse():
                colour = "accent" if self.isChecked() else "disabled"
                pen = QPen(theme.get_colour(colour), 2.5)
                stroke_rounded_rect(painter, ring, pen, _RADIUS + _RING_GAP)
            if self.isChecked():
                _paint_check_mark(painter, frame)
            painter.setPen(theme.get_colour("accent" if self.isChecked() else "foreground"))
            text = self.fontMetrics().elidedText(
                self.text(), Qt.TextElideMode.ElideRight, self.width()
            )
            caption_rect = QRectF(0, ring.bottom(), self.width(), _CAPTION_HEIGHT)
            painter.drawText(caption_rect, Qt.AlignmentFlag.AlignCenter, text)


def _paint_check_mark(painter: QPainter, frame: QRectF) -> None:
    badge = QRectF(frame.left() + 6, frame.top() + 6, _CHECK_SIZE, _CHECK_SIZE)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(theme.get_colour("accent"))
    painter.drawEllipse(badge)
    theme.get_icon("check-bold", "on_accent").paint(painter, badge.adjusted(4, 4, -4, -4).toRect())


class PreferenceStep(QWidget):
    finished = Signal()

    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._state = state
        self.sample_buttons: dict[tuple[str, StatedPreference], SampleButton] = {}
        grid = QGridLayout()
        grid.setSpacing(12)
        self._cards = [self._create_pair_card(name) for name in SAMPLE_NUMBERS]
        for index, card in enumerate(self._cards):
            grid.addWidget(card, *divmod(index, _COLUMN_COUNT))
        self.continue_button = create_button("", self.finish_step, role="primary")
        buttons = create_preferences_button(state, "All traits…"), self.continue_button
        hint = (
            "Click what you prefer, and there is less to sort. Leave the rest: sorting teaches it."
        )
        content = create_panel(
            create_column(
                STRETCH,
                create_label("Already know what you like?", "title"),
                create_label(hint, "muted", wrap=True),
                (grid, 1000),
                create_row((IgnoreGroupsSwitch(state), 1), *buttons),
                STRETCH,
                spacing=12,
            )
        )
        content.setMaximumWidth(_MAX_WIDTH)
        self.setLayout(create_row(STRETCH, (content, 1000), STRETCH, spacing=0))

    @property
    def is_pending(self) -> bool:
        """Whether the open profile can state preferences and has not finished this step."""
        is_finished = _STEP_NAME in self._state.bookmark.get_values(_BOOKMARK_KEY)
        return self._state.feature_kind.uses_vision_model and not is_finished

    def refresh_view(self) -> None:
        decisions = self._state.decisions
        if decisions.placements:  # The step must not return if they are all undone.
            self._mark_finished()
        for button in self.sample_buttons.values():
            button.refresh_view()
        text = "Start sorting" if decisions.trait_preferences else "Skip, and start sorting"
        set_button_text(self.continue_button, text)

    def finish_step(self) -> None:
        self._mark_finished()
        self.finished.emit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        """Limit each card's height to that of its two square images and their captions."""
        image_size = min(self.width(), _MAX_WIDTH) // (2 * _COLUMN_COUNT)
        for card in self._cards:
            card.setMaximumHeight(image_size + _CAPTION_HEIGHT)

    def _mark_finished(self) -> None:
        self._state.bookmark.set_values(**{_BOOKMARK_KEY: [_STEP_NAME]})

    def _create_pair_card(self, name: str) -> QWidget:
        row = create_row(spacing=2, margin=6)
        preferences = StatedPreference.LESS, StatedPreference.MORE
        for preference, number in zip(preferences, SAMPLE_NUMBERS[name], strict=True):
            button = SampleButton(self._state, TRAITS_BY_NAME[name], preference, number)
            self.sample_buttons[name, preference] = button
            row.addWidget(button)
        return create_panel(row, "card")
