"""The bar that displays the two steps of sorting with their progress, and switches between them."""

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QAbstractButton, QWidget

from beautydesk.sorting import complete, quick
from beautydesk.sorting.order import count_answered_pairs
from beautydesk.ui.state.app_state import AppState
from beautydesk.ui.state.page_id import PageId
from beautydesk.ui.widgets import theme
from beautydesk.ui.widgets.controls import create_label
from beautydesk.ui.widgets.drawing import fill_rounded_rect
from beautydesk.ui.widgets.layout import create_row
from beautydesk.util.formatting import format_count

MIN_BINNED_FACES = 20

_SIZE, _MIN_WIDTH = QSize(168, 42), 96
_RING_RECT = QRectF(8, 7, 28, 28)
_TEXT_LEFT = 45
_FULL_CIRCLE = 360 * 16  # Qt's unit of angle is 1/16 of a degree.


def is_complete_mode(state: AppState) -> bool:
    """Return whether pairs are selected by Complete mode rather than Quick mode."""
    return state.bookmark.get_values("mode") == ["complete"]


class StepButton(QAbstractButton):
    """A step's number inside a progress ring, beside its title and a line of detail."""

    def __init__(self, number: int, title: str, is_current: bool) -> None:
        super().__init__()
        self._number, self._is_current = number, is_current
        self.detail, self.fraction = "", 0.0
        self.setText(title)
        self.setAccessibleName(f"Step {number}: {title}")
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setMinimumSize(_MIN_WIDTH, _SIZE.height())

    def set_progress(self, detail: str, fraction: float) -> None:
        self.detail, self.fraction = detail, min(1, fraction)
        self.setAccessibleDescription(detail)
        self.update()

    def sizeHint(self) -> QSize:
        return _SIZE

    def paintEvent(self, event: QPaintEvent) -> None:
        bold_font = self.font()
        bold_font.setBold(True)
        title_rect = QRectF(_TEXT_LEFT, 4, self.width() - _TEXT_LEFT, self.height() / 2 - 4)
        detail = self.fontMetrics().elidedText(
            self.detail, Qt.TextElideMode.ElideRight, int(title_rect.width())
        )
        with QPainter(self) as painter:
            if self._is_current or self.underMouse():
                colour = theme.get_colour("accent_tint" if self._is_current else "recessed")
                fill_rounded_rect(painter, QRectF(self.rect()), colour, 8)
            self._paint_ring(painter)
            painter.setPen(theme.get_colour("muted"))
            detail_rect = title_rect.translated(0, title_rect.height())
            painter.drawText(detail_rect, Qt.AlignmentFlag.AlignVCenter, detail)
            painter.setFont(bold_font)
            painter.setPen(theme.get_colour("accent" if self._is_current else "foreground"))
            painter.drawText(title_rect, Qt.AlignmentFlag.AlignVCenter, self.text())
            if self.fraction == 1:
                painter.setPen(theme.get_colour("on_accent"))
            painter.drawText(_RING_RECT, Qt.AlignmentFlag.AlignCenter, str(self._number))

    def _paint_ring(self, painter: QPainter) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setBrush(theme.get_colour("accent" if self.fraction == 1 else "card"))
        painter.setPen(QPen(theme.get_colour("line"), 3))
        painter.drawEllipse(_RING_RECT)
        painter.setPen(QPen(theme.get_colour("accent"), 3, c=Qt.PenCapStyle.RoundCap))
        painter.drawArc(_RING_RECT, _FULL_CIRCLE // 4, -round(_FULL_CIRCLE * self.fraction))


class StepBar(QWidget):
    def __init__(self, state: AppState, current_page: PageId) -> None:
        super().__init__()
        self._state, self._current_page = state, current_page
        self.remaining_pair_count = 0
        self.bins_step = self._create_step(1, "Bins", PageId.SORT)
        self.bins_step.setToolTip("Put each face into one of ten bins (Ctrl+1)")
        self.pairs_step = self._create_step(2, "Pairs", PageId.PAIRS)
        self.pairs_step.setToolTip("Refine the order inside each bin (Ctrl+2)")
        arrow = create_label("→", "muted")
        self.setLayout(create_row(self.bins_step, arrow, self.pairs_step, spacing=6))

    def refresh_view(self) -> None:
        binned_count = len(self._state.decisions.binned_keys)
        self.bins_step.set_progress(
            f"{binned_count} of {MIN_BINNED_FACES} faces"
            if binned_count < MIN_BINNED_FACES
            else format_count(binned_count, "face"),
            binned_count / MIN_BINNED_FACES,
        )
        self._refresh_pairs_step()

    def _create_step(self, number: int, title: str, page: PageId) -> StepButton:
        step = StepButton(number, title, page == self._current_page)
        step.clicked.connect(lambda: self._state.page_requested.emit(page))
        return step

    def _refresh_pairs_step(self) -> None:
        decisions = self._state.decisions
        answered_count = count_answered_pairs(decisions)
        if is_complete_mode(self._state):
            _, remaining_count = complete.select_next_pair(decisions)
            detail = f"At most {remaining_count:,} to go"
        else:
            remaining_count = quick.count_suggested_pairs(decisions)
            detail = f"{answered_count} of {format_count(answered_count + remaining_count, 'pair')}"
        if not answered_count and not (remaining_count and self._current_page == PageId.PAIRS):
            detail = "Optional"
        elif not remaining_count:
            detail = format_count(answered_count, "pair")
        self.remaining_pair_count = remaining_count
        fraction = answered_count / max(1, answered_count + remaining_count)
        self.pairs_step.set_progress(detail, fraction)
