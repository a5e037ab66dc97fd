"""The named sliders of a natural morph, each with a marker at the taste's position."""

import functools
from collections.abc import Mapping

from PySide6.QtCore import QEvent, QLineF, QObject, QPointF, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QGridLayout, QLabel, QSlider, QWidget

from beautydesk.morph.parts import ENDPOINT_LABELS, UNAVAILABLE_REASONS, Part
from beautydesk.morph.settings import MorphSettings
from beautydesk.morph.spaces import compute_slider_values
from beautydesk.ui.widgets import theme
from beautydesk.ui.widgets.controls import create_label, create_slider

_SLIDER_MAX = 100
_SNAP_DISTANCE = 4  # A drag within this many units of 0 or of the marker snaps to it.
_HANDLE_WIDTH = 14  # Must match the theme.
_ARROW_VERTICES = (QPointF(0, 6), QPointF(-4, 12), QPointF(4, 12))
_ROW_GAP = 5
_LABEL_ALIGNMENTS = (
    Qt.AlignmentFlag.AlignHCenter,
    Qt.AlignmentFlag.AlignLeft,
    Qt.AlignmentFlag.AlignRight,
)
_END_TEXTS = {
    Part.SMILE: ("serious", "smiling"),
    Part.EYES: ("smaller", "larger"),
    Part.BROWS: ("lower", "higher"),
    Part.NOSE: ("smaller", "larger"),
    Part.LIPS: ("thinner", "fuller"),
    Part.TEETH: ("duller", "brighter"),
    Part.JAW: ("narrower", "wider"),
    Part.SKIN: ("textured", "smooth"),
    Part.FACIAL_HAIR: ("fainter", "denser"),
    Part.MAKE_UP: ("less", "more"),
    Part.LIGHT: ("harder", "softer"),
}


class NamedSliders(QWidget):
    offset_changed = Signal(Part, float)
    """Carries a part and its slider's offset from the taste's position."""

    def __init__(self) -> None:
        super().__init__()
        self.sliders: dict[Part, QSlider] = {}
        self._labels: dict[Part, tuple[QLabel, QLabel, QLabel]] = {}
        """The title of each slider, and the labels of its two ends."""
        self._taste_positions: Mapping[Part, float] = {}
        self.setStyleSheet("QSlider::handle:horizontal:disabled { background: transparent; }")
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 4)
        grid.setSpacing(0)
        for index, part in enumerate(Part):
            part_slider = create_slider(
                part.heading,
                -_SLIDER_MAX,
                _SLIDER_MAX,
                0,
                functools.partial(self._on_slider_moved, part),
            )
            part_slider.installEventFilter(self)
            low_label, high_label = (create_label(text, "hint") for text in _END_TEXTS[part])
            labels = create_label(), low_label, high_label
            for label, alignment in zip(labels, _LABEL_ALIGNMENTS, strict=True):
                grid.addWidget(label, 2 * index, 0, alignment | Qt.AlignmentFlag.AlignBottom)
            grid.addWidget(part_slider, 2 * index + 1, 0)
            grid.setRowMinimumHeight(
                2 * index, self.fontMetrics().height() + _ROW_GAP * bool(index)
            )
            self.sliders[part], self._labels[part] = part_slider, labels
        self.show_settings({}, MorphSettings())

    def show_settings(self, taste_positions: Mapping[Part, float], settings: MorphSettings) -> None:
        """Set the sliders from `settings`. Only the parts in `taste_positions` are enabled."""
        parts_changed = (
            taste_positions.keys() != self._taste_positions.keys() or not taste_positions
        )
        self._taste_positions = taste_positions
        values = compute_slider_values(taste_positions, settings)
        for part, part_slider in self.sliders.items():
            with QSignalBlocker(part_slider):
                part_slider.setValue(round(_SLIDER_MAX * values.get(part, 0)))
            value_text = f" {part_slider.value():+}" if part_slider.value() else ""
            self._labels[part][0].setText(part.heading + value_text)
            if parts_changed:
                self._update_availability(part)
        self.update()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Pass the sliders' wheel events on, so that they scroll the panel."""
        if event.type() == QEvent.Type.Wheel:
            event.ignore()
            return True
        return False

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setBrush(theme.get_colour("accent"))
            for part, taste_position in self._taste_positions.items():
                centre = self._to_widget_point(part, 0)
                painter.setPen(QPen(theme.get_colour("disabled"), 1))
                painter.drawLine(QLineF(centre - QPointF(0, 5), centre + QPointF(0, 5)))
                if round(_SLIDER_MAX * taste_position):
                    painter.setPen(Qt.PenStyle.NoPen)
                    painter.drawPolygon(
                        [
                            self._to_widget_point(part, taste_position) + vertex
                            for vertex in _ARROW_VERTICES
                        ]
                    )

    def _to_widget_point(self, part: Part, value: float) -> QPointF:
        track = self.sliders[part].geometry().toRectF()
        return track.center() + QPointF(value * (track.width() - _HANDLE_WIDTH) / 2, 0)

    def _update_availability(self, part: Part) -> None:
        is_available, (low_text, high_text) = part in self._taste_positions, ENDPOINT_LABELS[part]
        tooltip = f"From {low_text} to {high_text}. The arrow shows where the style puts it"
        if self._taste_positions and not is_available:
            tooltip = UNAVAILABLE_REASONS[part]
        for widget in (self.sliders[part], *self._labels[part]):
            widget.setEnabled(is_available)
            widget.setToolTip(tooltip)

    def _on_slider_moved(self, part: Part) -> None:
        part_slider, taste_position = self.sliders[part], self._taste_positions[part]
        value = part_slider.value() / _SLIDER_MAX
        nearest = min((0, taste_position), key=lambda snap_point: abs(snap_point - value))
        snap_distance = _SNAP_DISTANCE if part_slider.isSliderDown() else 0.5
        if abs(nearest - value) * _SLIDER_MAX <= snap_distance:
            value = nearest
        self.offset_changed.emit(part, value - taste_position)
