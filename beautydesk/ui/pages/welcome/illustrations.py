"""The pictures of the welcome page's jobs, composed from the sample faces."""

import functools
from collections.abc import Callable
from enum import Enum, auto

from PySide6.QtCore import QPointF, QRectF, QSize, QSizeF, Qt
from PySide6.QtGui import QColor, QImage, QImageReader, QPainter, QPaintEvent, QPen, QResizeEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from beautydesk.sorting.decisions import BINS
from beautydesk.ui.pages.sort.bin import paint_bin_colour
from beautydesk.ui.widgets import theme
from beautydesk.ui.widgets.drawing import draw_rounded_image, fill_rounded_rect, fit_rect
from beautydesk.util import resources

MORPH_SAMPLE_NUMBER = 15

_CANVAS_SIZE = QSizeF(100, 80)
_MIN_HEIGHT = 72
_SAMPLE_CROP = 25, 15, 270, 270  # At half size.
_BLURRED_WIDTH = 22
_RADIUS = 3
_SMOOTH = Qt.TransformationMode.SmoothTransformation


class _Effect(Enum):
    NONE = auto()
    BLUR = auto()
    DARK = auto()
    GREY = auto()


@functools.cache
def _load_sample(number: int, effect: _Effect) -> QImage:
    if effect == _Effect.NONE:
        reader = QImageReader(str(resources.get_sample_path(number)))
        reader.setScaledSize(reader.size() / 2)  # The first paint waits for this decode.
        return reader.read().copy(*_SAMPLE_CROP)
    image = _load_sample(number, _Effect.NONE)
    if effect == _Effect.BLUR:
        return image.scaledToWidth(_BLURRED_WIDTH, _SMOOTH).scaledToWidth(image.width(), _SMOOTH)
    if effect == _Effect.GREY:
        return image.convertToFormat(QImage.Format.Format_Grayscale8)
    with QPainter(darkened := image.copy()) as painter:
        painter.fillRect(image.rect(), QColor(0, 0, 0, 150))
    return darkened


class Canvas:
    """Draws in the units of `_CANVAS_SIZE`, which are scaled to `bounds`."""

    def __init__(self, painter: QPainter, bounds: QRectF) -> None:
        self.painter, self._origin = painter, bounds.topLeft()
        self.scale = bounds.width() / _CANVAS_SIZE.width()

    def map_rect(self, left: float, top: float, width: float, height: float) -> QRectF:
        corner = self._origin + QPointF(left, top) * self.scale
        return QRectF(corner, QSizeF(width, height) * self.scale)

    def draw_face(
        self, number: int, left: float, top: float, side: float, effect: _Effect = _Effect.NONE
    ) -> None:
        """Draw the sample face `number` as a square."""
        image, rect = _load_sample(number, effect), self.map_rect(left, top, side, side)
        draw_rounded_image(self.painter, image, rect, _RADIUS * self.scale)

    def draw_badge(self, icon: str, x: float, y: float, size: float, colour: str) -> None:
        """Draw `icon` on a disc of diameter `size` and theme colour `colour`, centred at (x, y)."""
        rect = self.map_rect(x - size / 2, y - size / 2, size, size)
        self.painter.setPen(QPen(theme.get_colour("card"), self.scale))
        self.painter.setBrush(theme.get_colour(colour))
        self.painter.drawEllipse(rect)
        inset = rect.width() / 5
        icon_rect = rect.adjusted(inset, inset, -inset, -inset).toRect()
        theme.get_icon(icon, "card").paint(self.painter, icon_rect)


def draw_sorting(canvas: Canvas) -> None:
    canvas.draw_face(33, 0, 20.5, 23)
    canvas.draw_face(44, 25, 7, 50)
    canvas.draw_face(56, 77, 20.5, 23)
    for number in BINS:
        rect = canvas.map_rect(10.1 * (number - 1), 64, 9.1, 9)
        paint_bin_colour(canvas.painter, rect, number, 2 * canvas.scale)


def draw_best_photo(canvas: Canvas) -> None:
    canvas.draw_face(46, 0, 7, 66)
    canvas.draw_face(46, 68.5, 7, 31.5, _Effect.BLUR)
    canvas.draw_face(46, 68.5, 41.5, 31.5, _Effect.DARK)
    canvas.draw_badge("star", 10, 17, 15, "accent")


def draw_culling(canvas: Canvas) -> None:
    for index, number in enumerate((26, 21, 21, 41, 41, 35)):
        row, column = divmod(index, 3)
        left, top, is_rejected = 34.25 * column, 7 + 34.5 * row, index in (2, 3)
        canvas.draw_face(number, left, top, 31.5, _Effect.BLUR if is_rejected else _Effect.NONE)
        icon, colour = ("close-thick", "muted") if is_rejected else ("check-bold", "accent")
        canvas.draw_badge(icon, left + 25.5, top + 25.5, 10, colour)


def draw_morphing(canvas: Canvas) -> None:
    canvas.draw_face(MORPH_SAMPLE_NUMBER, 23, 7, 54)
    canvas.painter.setClipRect(canvas.map_rect(0, 0, 50, 80))
    canvas.draw_face(MORPH_SAMPLE_NUMBER, 23, 7, 54, _Effect.GREY)
    canvas.painter.setClipping(False)
    fill_rounded_rect(
        canvas.painter, canvas.map_rect(49.6, 7, 0.8, 54), theme.get_colour("card"), 0
    )
    for width, colour in ((84, "line"), (63, "accent")):
        track = canvas.map_rect(8, 68, width, 2.4)
        fill_rounded_rect(canvas.painter, track, theme.get_colour(colour), track.height() / 2)
    canvas.draw_badge("auto-fix", 71, 69.2, 12, "accent")


class Illustration(QWidget):
    def __init__(self, draw: Callable[[Canvas], None]) -> None:
        super().__init__()
        self._draw = draw
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.setMinimumHeight(_MIN_HEIGHT)

    def sizeHint(self) -> QSize:
        return QSize(0, round(self.width() * _CANVAS_SIZE.height() / _CANVAS_SIZE.width()))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.updateGeometry()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            self._draw(Canvas(painter, fit_rect(_CANVAS_SIZE, QRectF(self.rect()))))
