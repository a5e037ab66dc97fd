"""Controls for the luminance and chrominance strengths of a per-pixel morph."""

from PySide6.QtCore import QLineF, QPointF, QRectF, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QGridLayout, QLabel, QSlider, QWidget

from beautydesk.morph.settings import MAX_STRENGTH, MorphSettings
from beautydesk.ui.widgets import theme
from beautydesk.ui.widgets.controls import create_label, create_slider
from beautydesk.ui.widgets.drawing import fill_rounded_rect

_PERCENT_SCALE = 100
_SLIDER_MAX = round(_PERCENT_SCALE * MAX_STRENGTH)


class PerPixelStrengths(QWidget):
    strengths_changed = Signal(float, float)
    """Carries the luminance and chrominance strengths."""

    def __init__(self) -> None:
        super().__init__()
        self._rows: list[tuple[QSlider, QLabel]] = []
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        for row_index, title in enumerate(("Luminance", "Chrominance")):
            strength_slider = create_slider(
                title, 0, _SLIDER_MAX, _PERCENT_SCALE, self._on_slider_moved
            )
            value_label = create_label(role="muted")
            strength_slider.setSingleStep(5)
            strength_slider.setToolTip(
                "At 0% this stays as it is, and at 100% it follows your taste"
            )
            value_label.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
            value_label.setFixedWidth(self.fontMetrics().horizontalAdvance(f"{_SLIDER_MAX}% "))
            row_widgets = create_label(title), strength_slider, value_label
            for column_index, widget in enumerate(row_widgets):
                grid.addWidget(widget, row_index, column_index)
            self._rows.append((strength_slider, value_label))
        self.pad = _XYPad(*(strength_slider for strength_slider, _ in self._rows))
        self.pad.strengths_changed.connect(self.strengths_changed)
        grid.addWidget(self.pad, len(self._rows), 0, 1, -1)

    def show_settings(self, settings: MorphSettings) -> None:
        strengths = settings.luminance, settings.chrominance
        for (strength_slider, value_label), strength in zip(self._rows, strengths, strict=True):
            with QSignalBlocker(strength_slider):
                strength_slider.setValue(round(_PERCENT_SCALE * strength))
            value_label.setText(f"{strength_slider.value()}%")
        self.pad.update()

    def _on_slider_moved(self) -> None:
        self.strengths_changed.emit(
            *(strength_slider.value() / _PERCENT_SCALE for strength_slider, _ in self._rows)
        )


class _XYPad(QWidget):
    """Sets two sliders at once, as in the 2010 paper's figure 7.

    The sliders are its keyboard equivalent.
    """

    strengths_changed = Signal(float, float)

    def __init__(self, x_slider: QSlider, y_slider: QSlider) -> None:
        super().__init__()
        self._x_slider, self._y_slider = x_slider, y_slider
        self.setFixedHeight(112)
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.setAccessibleName("Luminance against chrominance")
        self.setToolTip("Luminance across, chrominance up: the 2010 paper's lambda Y and lambda C")

    def paintEvent(self, event: QPaintEvent) -> None:
        area = self._get_plot_rect()
        default_point = self._to_widget_point(_PERCENT_SCALE, _PERCENT_SCALE)
        with QPainter(self) as painter:
            fill_rounded_rect(painter, QRectF(self.rect()), theme.get_colour("recessed"), 8)
            painter.setPen(QPen(theme.get_colour("line"), 1))
            painter.drawLine(
                QLineF(default_point.x(), area.top(), default_point.x(), area.bottom())
            )
            painter.drawLine(
                QLineF(area.left(), default_point.y(), area.right(), default_point.y())
            )
            painter.setPen(theme.get_colour("muted"))
            painter.drawText(area, Qt.AlignmentFlag.AlignTop, "chrominance ↑")
            painter.drawText(
                area, Qt.AlignmentFlag.AlignBottom | Qt.AlignmentFlag.AlignRight, "luminance →"
            )
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(theme.get_colour("accent"))
            painter.drawEllipse(
                self._to_widget_point(self._x_slider.value(), self._y_slider.value()), 6, 6
            )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        area, point = self._get_plot_rect(), event.position()
        x = (point.x() - area.left()) / area.width()
        y = (area.bottom() - point.y()) / area.height()
        self.strengths_changed.emit(
            *(MAX_STRENGTH * min(max(fraction, 0), 1) for fraction in (x, y))
        )

    def _get_plot_rect(self) -> QRectF:
        return QRectF(self.rect()).adjusted(6, 6, -6, -6)

    def _to_widget_point(self, x_value: int, y_value: int) -> QPointF:
        area = self._get_plot_rect()
        return (
            area.bottomLeft()
            + QPointF(x_value * area.width(), -y_value * area.height()) / _SLIDER_MAX
        )
