"""The filmstrip, and the main slider that is aligned with it, with its scale of scores."""

from collections.abc import Sequence

from PySide6.QtCore import QLineF, QRectF, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QImage, QMouseEvent, QPainter, QPaintEvent, QPen, QResizeEvent
from PySide6.QtWidgets import QWidget

from beautydesk.actions.save_morph import FILMSTRIP_AMOUNTS
from beautydesk.morph.curve import ScoreCurve
from beautydesk.ui.pages.morph.score_scale import ScoreScale
from beautydesk.ui.widgets import theme
from beautydesk.ui.widgets.controls import create_slider
from beautydesk.ui.widgets.drawing import draw_rounded_image, fill_rounded_rect

_SLIDER_MAX = 100
_SNAP_DISTANCE = 3  # A drag within this many slider units of 0 snaps to 0.
_HANDLE_WIDTH, _SLIDER_HEIGHT = 26, 32  # Must match the theme's main slider.
_GAP, _RADIUS = 2, 6
_TICK_HALF_HEIGHT = 11  # Of the tick at the slider's centre.


class Filmstrip(QWidget):
    slider_moved = Signal(float)
    """Carries the amount."""
    frame_clicked = Signal(float)
    """Carries the morph amount of the clicked frame."""

    def __init__(self) -> None:
        super().__init__()
        self._frames: Sequence[QImage] = []
        self.scale = ScoreScale(self)
        self.slider = create_slider(
            "Beastify to beautify", -_SLIDER_MAX, _SLIDER_MAX, 0, self._on_slider_moved, "main"
        )
        self.slider.setParent(self)
        self.slider.setFixedHeight(_SLIDER_HEIGHT)
        self.setMinimumWidth(len(FILMSTRIP_AMOUNTS) * _HANDLE_WIDTH)

    def set_amount(self, amount: float) -> None:
        with QSignalBlocker(self.slider):
            self.slider.setValue(round(amount * _SLIDER_MAX))
        self.update()

    def set_frames(self, frames: Sequence[QImage]) -> None:
        self._frames = frames
        self.update()

    def set_curve(self, curve: ScoreCurve | None, is_stale: bool) -> None:
        """Label the slider with the scores of `curve`, dimmed if it `is_stale`."""
        self.scale.set_ticks(curve.select_ticks() if curve else {}, is_stale)
        description = ""
        if curve:
            description = f"Scores from {curve.scores.min():.1f} to {curve.scores.max():.1f}"
        self.slider.setAccessibleDescription(description)
        self.scale.setToolTip(description)

    def get_frame_rect(self, index: int) -> QRectF:
        frame_size = self.width() / len(FILMSTRIP_AMOUNTS)
        return QRectF(index * frame_size, 0, frame_size, frame_size).adjusted(
            _GAP, _GAP, -_GAP, -_GAP
        )

    def resizeEvent(self, event: QResizeEvent) -> None:
        frame_size = round(self.width() / len(FILMSTRIP_AMOUNTS))
        inset = (frame_size - _HANDLE_WIDTH) // 2
        self.slider.setGeometry(inset, frame_size, self.width() - 2 * inset, _SLIDER_HEIGHT)
        scale_top, scale_height = frame_size + _SLIDER_HEIGHT, self.fontMetrics().height()
        self.scale.setGeometry(0, scale_top, self.width(), scale_height)
        self.scale.track_width = self.slider.width() - _HANDLE_WIDTH
        self.setFixedHeight(scale_top + scale_height)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for index in range(len(FILMSTRIP_AMOUNTS)):
                if self._frames:
                    draw_rounded_image(
                        painter, self._frames[index], self.get_frame_rect(index), _RADIUS
                    )
                else:
                    fill_rounded_rect(
                        painter, self.get_frame_rect(index), theme.get_colour("recessed"), _RADIUS
                    )
            centre = QRectF(self.slider.geometry()).center()
            painter.setPen(QPen(theme.get_colour("muted"), 2, c=Qt.PenCapStyle.RoundCap))
            painter.drawLine(
                QLineF(
                    centre.x(),
                    centre.y() - _TICK_HALF_HEIGHT,
                    centre.x(),
                    centre.y() + _TICK_HALF_HEIGHT,
                )
            )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        for index, amount in enumerate(FILMSTRIP_AMOUNTS):
            if self.get_frame_rect(index).contains(event.position()):
                self.frame_clicked.emit(float(amount))

    def _on_slider_moved(self) -> None:
        if self.slider.isSliderDown() and abs(self.slider.value()) <= _SNAP_DISTANCE:
            self.set_amount(0)
        self.slider_moved.emit(self.slider.value() / _SLIDER_MAX)
