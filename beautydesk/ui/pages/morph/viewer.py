"""The morph viewer: the styles and the picture, above the caption, score and main slider."""

from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from beautydesk.ui.pages.morph.caption import Caption
from beautydesk.ui.pages.morph.controller import MorphController
from beautydesk.ui.pages.morph.filmstrip import Filmstrip
from beautydesk.ui.pages.morph.player import Player
from beautydesk.ui.pages.morph.renderer import MorphRenderer, ViewState
from beautydesk.ui.pages.morph.score_field import ScoreField
from beautydesk.ui.pages.morph.score_tracker import ScoreTracker
from beautydesk.ui.pages.morph.split_view import SplitView
from beautydesk.ui.pages.morph.style_picker import StylePicker
from beautydesk.ui.state.app_state import AppState
from beautydesk.ui.state.jobs import JobRunner
from beautydesk.ui.widgets.controls import create_image_button, create_label
from beautydesk.ui.widgets.layout import STRETCH, create_column, create_panel, create_row

_MAX_FOOTER_WIDTH = 620
_PLAY_ICON_SIZE = 32


class MorphViewer(QWidget):
    amount_requested = Signal(float)
    """Emitted for a click on the filmstrip, or a typed score."""

    def __init__(
        self, state: AppState, controller: MorphController, composite_runner: JobRunner
    ) -> None:
        super().__init__()
        self._controller, self._view_state = controller, ViewState()
        self.style_picker = StylePicker(state, controller)
        self.split_view, self.filmstrip = SplitView(), Filmstrip()
        self.slider = self.filmstrip.slider
        self.filmstrip.frame_clicked.connect(self.amount_requested)
        self.renderer = MorphRenderer(self.split_view, controller, composite_runner)
        self.renderer.frames_rendered.connect(self.filmstrip.set_frames)
        self.play_button = create_image_button("Play", _PLAY_ICON_SIZE, self.start_playback)
        self.play_button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.player = Player(self.play_button)
        self.caption = Caption(controller)
        self.score_tracker = ScoreTracker(self)
        self.score_tracker.changed.connect(self._show_score)
        self.score_field, self.score_note = ScoreField(), create_label(role="hint", centred=True)
        self.score_field.score_requested.connect(self._reach_score)
        self.score_field.editing_ended.connect(self.slider.setFocus)

        self._picture_row = create_row(self.style_picker, (self.split_view, 1))
        self.split_view.installEventFilter(self)
        score = create_column(STRETCH, self.score_field, self.score_note, STRETCH, spacing=0)
        summary = create_row(self.play_button, (self.caption, 1), score)
        footer = create_panel(create_column(summary, self.filmstrip, spacing=2))
        footer.setMaximumWidth(_MAX_FOOTER_WIDTH)
        footer.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        centred_footer = create_row(STRETCH, (footer, 100), STRETCH, spacing=0)
        self.setLayout(create_column((self._picture_row, 1), centred_footer, spacing=4))

    def show_state(self, view_state: ViewState) -> None:
        """Display `view_state`. Call it again whenever the controller changes."""
        self._view_state, morph = view_state, self._controller.finished_morph
        self.filmstrip.set_amount(view_state.settings.amount)
        self.renderer.show_state(view_state)
        self.play_button.setEnabled(morph is not None)
        self.score_tracker.set_morph(morph, view_state.settings)
        self._show_score()

    def start_playback(self) -> None:
        if self.play_button.isEnabled():
            self.player.start_playback(self._view_state.settings.amount)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Centre the picture above the slider, as far as the width beside the styles allows."""
        if event.type() == QEvent.Type.Resize:
            left_width = self.split_view.x()
            spare_width = self.width() - left_width - self.split_view.height()
            self._picture_row.setContentsMargins(0, 0, min(max(spare_width, 0), left_width), 0)
        return False

    def hideEvent(self, event: QHideEvent) -> None:
        self.player.stop_playback()

    def _show_score(self) -> None:
        morph, view_state, tracker = self._controller.morph, self._view_state, self.score_tracker
        amount, note = view_state.settings.amount, ""
        original_score = score = morph.path.interpolate_score(0) if morph else None
        has_lower_score = False
        if original_score is not None and not view_state.shows_original:
            score, note = None, f"was {original_score:.1f}"
            if tracker.curve and not tracker.is_stale:
                score = tracker.curve.interpolate_score(amount)
                has_lower_score = amount > 0 and round(score, 1) < round(original_score, 1)
            elif morph and not view_state.settings.has_manual_adjustments:
                score = morph.path.interpolate_score(amount)  # The descent is still running.
        self.score_field.show_score(score)
        self.score_field.setReadOnly(not tracker.curve or tracker.is_stale)
        self.score_note.setText(note)
        self.filmstrip.set_curve(tracker.curve, tracker.is_stale)
        self.caption.show_state(view_state, self.player.is_playing, has_lower_score)

    def _reach_score(self, score: float) -> None:
        if curve := self.score_tracker.curve:
            self.amount_requested.emit(curve.find_amount(score))
