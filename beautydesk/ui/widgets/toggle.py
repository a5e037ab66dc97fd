"""A check box drawn as an on/off switch."""

from collections.abc import Callable

from PySide6.QtCore import QPoint, QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QCheckBox

from beautydesk.ui.widgets import theme

_WIDTH, _HEIGHT, _GAP = 30, 18, 8
_MARGIN = 4  # Space for the focus ring.


class Toggle(QCheckBox):
    def __init__(
        self, text: str, slot: Callable[[], object], checked: bool = False, tooltip: str = ""
    ) -> None:
        super().__init__(text)
        self.setChecked(checked)
        self.setToolTip(tooltip)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # A click leaves the focus on the faces.
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.toggled.connect(lambda: slot())

    def sizeHint(self) -> QSize:
        metrics = self.fontMetrics()
        width = _WIDTH + _GAP + metrics.horizontalAdvance(self.text())
        return QSize(width + 3 * _MARGIN, max(_HEIGHT, metrics.height()) + 2 * _MARGIN)

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()

    def hitButton(self, point: QPoint) -> bool:
        return self.rect().contains(point)

    def paintEvent(self, event: QPaintEvent) -> None:
        track, radius = QRectF(_MARGIN, (self.height() - _HEIGHT) / 2, _WIDTH, _HEIGHT), _HEIGHT / 2
        knob_x = track.right() - radius if self.isChecked() else track.left() + radius
        is_highlighted = self.isChecked() and self.isEnabled()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(theme.get_colour("accent" if is_highlighted else "disabled"))
            painter.drawRoundedRect(track, radius, radius)
            painter.setBrush(theme.get_colour("card"))
            painter.drawEllipse(QPointF(knob_x, track.center().y()), radius - 3, radius - 3)
            painter.setPen(theme.get_colour("foreground" if self.isEnabled() else "disabled"))
            text_rect = self.rect().adjusted(_MARGIN + _WIDTH + _GAP, 0, 0, 0)
            painter.drawText(text_rect, Qt.AlignmentFlag.AlignVCenter, self.text())
