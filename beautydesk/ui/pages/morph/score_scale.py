"""The labels under the main slider: its two ends, and the scores that it can reach."""

from collections.abc import Mapping

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QFont, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from beautydesk.ui.widgets import theme

_GAP = 6


class ScoreScale(QWidget):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.ticks: Mapping[float, float] = {}
        """Scores by amount. Where labels would overlap, the earlier one is drawn."""
        self.track_width = 0
        """The distance between the amounts -1 and 1, which is centred in this widget."""
        self._is_stale = False

    def set_ticks(self, ticks: Mapping[float, float], is_stale: bool) -> None:
        if (ticks, is_stale) != (self.ticks, self._is_stale):
            self.ticks, self._is_stale = ticks, is_stale
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        bounds, title_font = QRectF(self.rect()).adjusted(2, 0, -2, 0), self.font()
        title_font.setWeight(QFont.Weight.DemiBold)
        with QPainter(self) as painter:
            painter.setFont(title_font)
            left, right = (
                painter.drawText(bounds, alignment, title)
                for alignment, title in (
                    (Qt.AlignmentFlag.AlignLeft, "Beastify"),
                    (Qt.AlignmentFlag.AlignRight, "Beautify"),
                )
            )
            painter.setFont(self.font())
            painter.setPen(theme.get_colour("disabled" if self._is_stale else "muted"))
            drawn_rects: list[QRectF] = []
            for amount, score in self.ticks.items():
                width = self.fontMetrics().horizontalAdvance(text := f"{score:.1f}") + 2 * _GAP
                x = (self.width() + amount * self.track_width - width) / 2
                rect = QRectF(
                    min(max(x, left.right()), right.left() - width), 0, width, self.height()
                )
                if not any(map(rect.intersects, drawn_rects)):
                    drawn_rects.append(rect)
                    painter.drawText(rect, Qt.AlignmentFlag.AlignHCenter, text)
