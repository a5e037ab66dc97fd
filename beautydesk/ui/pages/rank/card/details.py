"""The card beside the grid: one photo, its score and explanation, and the decision buttons."""

from PySide6.QtCore import QEvent, QMargins, QObject
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QFrame, QWidget

from beautydesk.ranking.listing import ListingEntry
from beautydesk.ui.pages.rank.card.explanation import ExplanationPanel
from beautydesk.ui.pages.rank.card.flag_buttons import FlagButtons
from beautydesk.ui.pages.rank.card.preview import Preview
from beautydesk.ui.pages.rank.card.scores import ScoreLegend, ScoreLine
from beautydesk.ui.pages.rank.close_ups import CloseUps
from beautydesk.ui.pages.rank.culler import Culler
from beautydesk.ui.pages.rank.large.photo_loader import PhotoLoader
from beautydesk.ui.state.app_state import AppState
from beautydesk.ui.widgets.controls import create_bin_buttons, create_button, create_label
from beautydesk.ui.widgets.layout import (
    STRETCH,
    create_column,
    create_panel,
    create_row,
    create_scroll_area,
)

_MIN_WIDTH, _MAX_WIDTH = 262, 380
_CLOSE_UP_SIZE = 64
_MIN_PREVIEW_HEIGHT, _PREFERRED_PREVIEW_HEIGHT = 90, 140
_MAX_PREVIEW_HEIGHT_RATIO = 0.75  # Fraction of the card's width.
_MARGIN, _SPACING = 12, 8


class DetailsCard(QFrame):
    """If the card is too short, it omits the similar faces, and then the preview.

    The text scrolls only if that is not enough.
    """

    def __init__(
        self, state: AppState, loader: PhotoLoader, culler: Culler, more_button: QWidget
    ) -> None:
        super().__init__()
        self.preview = Preview(state, loader)
        self.close_ups = CloseUps(state.thumbnails, _CLOSE_UP_SIZE)
        self.score_line, self.score_legend = ScoreLine(), ScoreLegend()
        self.explanation_panel = ExplanationPanel(state)
        self.flag_buttons = FlagButtons(culler)
        self.best_take_button = create_button(
            "Best take…",
            None,
            "face-recognition",
            "line",
            "Put everyone’s best face from the takes of this shot into one photo (Shift+B)",
        )
        self._text_layout = create_column(
            self.score_legend,
            self.close_ups,
            create_column(self.explanation_panel, self.best_take_button, spacing=0),
        )
        self.scroll_area = create_scroll_area(
            create_column(self._text_layout, self.explanation_panel.similar_panel, STRETCH)
        )
        self.scroll_area.setMinimumHeight(_CLOSE_UP_SIZE // 2)
        for widget in filter(None, (self.scroll_area.viewport(), self.scroll_area.widget())):
            widget.setAutoFillBackground(False)
            widget.installEventFilter(self)
        hint_label = create_label("Disagree? Give the face your own bin:", "muted")
        self.bin_panel = create_panel(
            create_column(hint_label, create_bin_buttons(culler.assign_bin), spacing=4)
        )
        self._button_layout = create_column(
            create_row((self.flag_buttons, 1), more_button, spacing=6), self.bin_panel
        )
        parts = self.preview, self.score_line, (self.scroll_area, 1), self._button_layout
        self.setProperty("role", "card")
        self.setLayout(create_column(*parts, spacing=_SPACING, margin=_MARGIN))
        self.setMinimumWidth(_MIN_WIDTH)
        self.setMaximumWidth(_MAX_WIDTH)

    def show_entry(
        self, entry: ListingEntry | None, person_rank: tuple[int, int], can_detect_others: bool
    ) -> None:
        """Show `entry`, whose (rank, count) among its person's photos is `person_rank`.

        The photo's other faces are detected only if `can_detect_others`.
        """
        self.preview.set_face(entry.face if entry else None, can_detect_others)
        self.explanation_panel.explain_entry(entry, person_rank)
        self.close_ups.show_entry(entry)
        if not entry:
            return
        is_scored, has_takes = entry.face.is_detected, entry.stack_size > 1
        self.score_line.show_entry(entry, ["Moment" if entry.is_by_moment else "Score"])
        self.score_legend.show_entry(entry)
        self.flag_buttons.show_flag(entry.flag)
        self.score_legend.setVisible(is_scored)
        self.bin_panel.setVisible(is_scored)
        self.best_take_button.setVisible(is_scored and (has_takes or bool(entry.group_members)))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_contents()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.LayoutRequest:
            self._fit_contents()
        return False

    def _fit_contents(self) -> None:
        """Give the height that the text and buttons leave to the preview and the similar faces."""
        size = self.contentsRect().size().shrunkBy(QMargins(*[_MARGIN] * 4))
        # A scroll bar would make the text wrap more, and so remain necessary.
        text_width = size.width() - self.scroll_area.verticalScrollBar().sizeHint().width()
        used_heights = (
            self.score_line.sizeHint().height(),
            self._text_layout.totalHeightForWidth(text_width),
            self._button_layout.sizeHint().height(),
        )
        free_height = size.height() - sum(height + _SPACING for height in used_heights)
        panel = self.explanation_panel.similar_panel
        height_beside_panel = free_height - panel.heightForWidth(size.width()) - _SPACING
        shows_panel = bool(panel.grid.faces) and height_beside_panel >= _PREFERRED_PREVIEW_HEIGHT
        panel.setVisible(shows_panel)
        preview_height = min(
            height_beside_panel if shows_panel else free_height,
            round(_MAX_PREVIEW_HEIGHT_RATIO * size.width()),
        )
        if self.explanation_panel.is_pending:  # Otherwise it would grow briefly on each move.
            preview_height = min(preview_height, self.preview.sizeHint().height())
        if preview_height < _MIN_PREVIEW_HEIGHT:
            preview_height = 0
        self.preview.set_preferred_height(preview_height)
