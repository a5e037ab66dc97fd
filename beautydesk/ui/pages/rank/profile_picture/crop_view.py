"""A photo with a square crop that can be moved and resized, and a circular preview of the crop."""

from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QImage,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPainterPath,
    QPaintEvent,
    QPen,
    QWheelEvent,
)
from PySide6.QtWidgets import QSizePolicy, QWidget

from beautydesk.ui.widgets import theme
from beautydesk.ui.widgets.drawing import draw_rounded_image, fill_rounded_rect, fit_rect

_ZOOM_STEP = 1.08  # Zoom factor per key press or wheel notch.
_WHEEL_NOTCH_DELTA = 120
_MAX_RELATIVE_ZOOM = 2.5  # Multiple of the initial zoom.
_MOVE_FRACTION = 0.02  # Of the crop's side, per arrow key press.
_MOVE_DIRECTIONS: dict[int, QPointF] = {
    Qt.Key.Key_Left: QPointF(-1, 0),
    Qt.Key.Key_Right: QPointF(1, 0),
    Qt.Key.Key_Up: QPointF(0, -1),
    Qt.Key.Key_Down: QPointF(0, 1),
}
_MARGIN = 3  # Space for the outline of a crop at the photo's edge.
_SHADE_COLOUR = QColor(0, 0, 0, 150)


class CropView(QWidget):
    crop_changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.image = QImage()
        self.crop_rect = QRectF()
        """A square inside `image`, in its pixels."""
        self.max_zoom = 1.0
        self._drag_offset: QPointF | None = None
        self.setAccessibleName("The square to cut out")
        self.setAccessibleDescription("The arrow keys move it. Plus and minus zoom.")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setCursor(Qt.CursorShape.SizeAllCursor)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setMinimumSize(200, 200)

    @property
    def zoom(self) -> float:
        """The photo's short side, as a multiple of the crop's side."""
        return min(self.image.size().toTuple()) / max(1, self.crop_rect.width())

    def set_image(self, image: QImage, crop_rect: QRectF) -> None:
        self.image, self.crop_rect = image, crop_rect
        self.max_zoom = _MAX_RELATIVE_ZOOM * self.zoom
        self._set_crop(crop_rect.center(), self.zoom)

    def set_zoom(self, zoom: float) -> None:
        self._set_crop(self.crop_rect.center(), zoom)

    def step_zoom(self, step_count: float) -> None:
        self.set_zoom(self.zoom * _ZOOM_STEP**step_count)

    def get_image_rect(self) -> QRectF:
        """Return the rectangle that the photo occupies, in widget coordinates."""
        bounds = QRectF(self.rect()).adjusted(_MARGIN, _MARGIN, -_MARGIN, -_MARGIN)
        return fit_rect(QSizeF(self.image.size()), bounds)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            if self.image.isNull():
                fill_rounded_rect(painter, QRectF(self.rect()), theme.get_colour("recessed"), 8)
                return
            image_rect = draw_rounded_image(painter, self.image, self.get_image_rect(), 0)
            scale = image_rect.width() / self.image.width()
            square = QRectF(
                image_rect.topLeft() + self.crop_rect.topLeft() * scale,
                self.crop_rect.size() * scale,
            )
            shade = QPainterPath()
            shade.addRect(image_rect)
            shade.addRect(square)
            painter.fillPath(shade, _SHADE_COLOUR)
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.setPen(QPen(Qt.GlobalColor.white, 1, Qt.PenStyle.DashLine))
            painter.drawEllipse(square)
            has_focus = self.hasFocus()
            outline_colour = theme.get_colour("accent") if has_focus else QColor("white")
            painter.setPen(QPen(outline_colour, 3 if has_focus else 1))
            painter.drawRect(square)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        """Start a drag. A press outside the crop first centres the crop on it."""
        if event.button() == Qt.MouseButton.LeftButton and not self.image.isNull():
            point = self._map_to_image(event.position())
            is_inside = self.crop_rect.contains(point)
            self._drag_offset = self.crop_rect.center() - point if is_inside else QPointF()
            self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._drag_offset is not None:
            self._set_crop(self._map_to_image(event.position()) + self._drag_offset, self.zoom)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._drag_offset = None

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.step_zoom(event.angleDelta().y() / _WHEEL_NOTCH_DELTA)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in _MOVE_DIRECTIONS:
            offset = _MOVE_DIRECTIONS[event.key()] * _MOVE_FRACTION * self.crop_rect.width()
            self._set_crop(self.crop_rect.center() + offset, self.zoom)
        else:
            super().keyPressEvent(event)

    def _map_to_image(self, point: QPointF) -> QPointF:
        image_rect = self.get_image_rect()
        return (point - image_rect.topLeft()) * self.image.width() / image_rect.width()

    def _set_crop(self, centre: QPointF, zoom: float) -> None:
        """Set the crop from `centre` and `zoom`, clamped so that it stays inside the photo."""
        width, height = self.image.size().toTuple()
        side = min(width, height) / min(max(1, zoom), self.max_zoom)
        left = min(max(0, centre.x() - side / 2), width - side)
        top = min(max(0, centre.y() - side / 2), height - side)
        self.crop_rect = QRectF(left, top, side, side)
        self.update()
        self.crop_changed.emit()


class CirclePreview(QWidget):
    """Shows the crop of a `CropView` as a site with round profile pictures would."""

    def __init__(self, crop_view: CropView, diameter: int) -> None:
        super().__init__()
        self._crop_view = crop_view
        self.setAccessibleName("Round preview")
        self.setFixedSize(diameter, diameter)
        crop_view.crop_changed.connect(self.update)

    def paintEvent(self, event: QPaintEvent) -> None:
        image = self._crop_view.image.copy(self._crop_view.crop_rect.toRect())
        bounds, radius = QRectF(self.rect()), self.width() / 2
        with QPainter(self) as painter:
            if image.isNull():
                fill_rounded_rect(painter, bounds, theme.get_colour("recessed"), radius)
            else:
                draw_rounded_image(painter, image, bounds, radius)
