"""An image view with mouse and keyboard zooming and panning."""

from typing import NamedTuple

from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt, Signal
from PySide6.QtGui import (
    QImage,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QSizePolicy, QWidget

from beautydesk.ui.widgets.drawing import fit_rect

_ZOOM_STEP = 2**0.5  # Zoom factor per key press or wheel notch.
_WHEEL_NOTCH_DELTA = 120
_MAX_MAGNIFICATION = 4  # Multiple of the actual or the fitted size, whichever is larger.
_FALLBACK_CLOSE_ZOOM = 2  # For a small image, which exceeds 100% when fitted.
_PAN_FRACTION = 0.2  # Fraction of the view per arrow key press.
_MAX_PAINTER_DOWNSCALE = 2  # Beyond this factor, QPainter's scaling skips pixels.
_PAN_DIRECTIONS: dict[int, QPointF] = {
    Qt.Key.Key_Left: QPointF(1, 0),
    Qt.Key.Key_Right: QPointF(-1, 0),
    Qt.Key.Key_Up: QPointF(0, 1),
    Qt.Key.Key_Down: QPointF(0, -1),
}


class Framing(NamedTuple):
    """The visible region of an image, independent of its resolution."""

    zoom: float = 1
    """Magnification relative to the fitted size: 1 shows the whole image."""
    x: float = 0.5
    """The centre of the view, as a fraction of the image's width."""
    y: float = 0.5


class ZoomView(QWidget):
    framing_changed = Signal(Framing)
    """Emitted when the user zooms or pans.

    Connect it to another view's `set_framing` to link them.
    """

    def __init__(self, name: str) -> None:
        super().__init__()
        self.image = QImage()
        self.framing = Framing()
        self._full_size = QSizeF()
        self._drag_position: QPointF | None = None
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setMinimumSize(80, 80)

    def set_image(self, image: QImage, full_size: QSizeF | None = None) -> None:
        """Display `image` and keep the current framing.

        If `image` is a downscaled copy, `full_size` is the size that corresponds to 100%.
        """
        self.image = image
        self._full_size = full_size or QSizeF(image.size())
        self._update_view()

    def set_framing(self, framing: Framing) -> None:
        self.framing = framing
        self._update_view()

    @property
    def is_zoomed(self) -> bool:
        return self.framing.zoom > 1

    @property
    def actual_zoom(self) -> float:
        """The zoom at which one image pixel covers one device pixel."""
        width = self.get_fitted_rect().width() * self.devicePixelRatioF()
        return self._full_size.width() / width if width > 0 else 1

    @property
    def close_zoom(self) -> float:
        """`actual_zoom`, or `_FALLBACK_CLOSE_ZOOM` if that is no larger than the fitted size."""
        return self.actual_zoom if self.actual_zoom > 1 else _FALLBACK_CLOSE_ZOOM

    def get_fitted_rect(self) -> QRectF:
        """Return the rectangle that the image occupies at zoom 1, in widget coordinates."""
        if self._full_size.isEmpty():
            return QRectF()
        return fit_rect(self._full_size, QRectF(self.rect()))

    def get_image_rect(self) -> QRectF:
        """Return the rectangle of the whole image at the current framing, in widget coordinates."""
        size = self.get_fitted_rect().size() * self.framing.zoom
        left = _compute_offset(self.width(), size.width(), self.framing.x)
        top = _compute_offset(self.height(), size.height(), self.framing.y)
        return QRectF(QPointF(left, top), size)

    def zoom_in(self) -> None:
        self.set_zoom(self.framing.zoom * _ZOOM_STEP)

    def zoom_out(self) -> None:
        self.set_zoom(self.framing.zoom / _ZOOM_STEP)

    def zoom_to_fit(self) -> None:
        self._change_framing(Framing())

    def set_zoom(self, zoom: float, anchor: QPointF | None = None) -> None:
        """Set the zoom, keeping `anchor` (by default the centre of the view) at its position."""
        rect = self.get_image_rect()
        if rect.isEmpty():
            return
        zoom = min(max(1, round(zoom, 6)), _MAX_MAGNIFICATION * max(1, self.actual_zoom))
        fixed_point = QRectF(self.rect()).center() if anchor is None else anchor
        scale = zoom / self.framing.zoom
        self._set_image_rect(
            QRectF(fixed_point + (rect.topLeft() - fixed_point) * scale, rect.size() * scale), zoom
        )

    def pan_image(self, delta: QPointF) -> None:
        """Move the image by `delta` widget pixels if it is zoomed in."""
        if self.is_zoomed and not self.get_image_rect().isEmpty():
            self._set_image_rect(self.get_image_rect().translated(delta), self.framing.zoom)

    def paint_content(self, painter: QPainter) -> None:
        """Paint the image. Subclasses override this to add to it or replace it."""
        self.draw_image(painter, self.image)

    def draw_image(self, painter: QPainter, image: QImage) -> None:
        """Draw the visible part of `image`, scaled to `get_image_rect()`."""
        rect = self.get_image_rect()
        visible = rect.intersected(QRectF(self.rect()))
        if image.isNull() or visible.isEmpty():
            return
        x_scale, y_scale = image.width() / rect.width(), image.height() / rect.height()
        corner = visible.topLeft() - rect.topLeft()
        source = QRectF(
            corner.x() * x_scale,
            corner.y() * y_scale,
            visible.width() * x_scale,
            visible.height() * y_scale,
        )
        pixel_ratio = self.devicePixelRatioF()
        if x_scale > _MAX_PAINTER_DOWNSCALE * pixel_ratio:
            image = image.copy(source.toRect()).scaled(
                (visible.size() * pixel_ratio).toSize(),
                mode=Qt.TransformationMode.SmoothTransformation,
            )
            source = QRectF(image.rect())
        # No interpolation at 100%, so that the displayed sharpness is that of the photo.
        is_actual_size = abs(x_scale - pixel_ratio) < 1 / rect.width()
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, not is_actual_size)
        painter.drawImage(visible, image, source)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            self.paint_content(painter)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._update_view()

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.set_zoom(
            self.framing.zoom * _ZOOM_STEP ** (event.angleDelta().y() / _WHEEL_NOTCH_DELTA),
            event.position(),
        )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() in (Qt.MouseButton.LeftButton, Qt.MouseButton.MiddleButton):
            self._drag_position = event.position()
            self._update_view()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._drag_position is not None:
            self.pan_image(event.position() - self._drag_position)
            self._drag_position = event.position()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._drag_position = None
        self._update_view()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self.is_zoomed:
            self.zoom_to_fit()
        else:
            self.set_zoom(self.close_zoom, event.position())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        has_shift = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        if has_shift and event.key() in _PAN_DIRECTIONS:
            self.pan_image(
                _PAN_DIRECTIONS[event.key()] * _PAN_FRACTION * min(self.width(), self.height())
            )
        else:
            super().keyPressEvent(event)

    def _set_image_rect(self, rect: QRectF, zoom: float) -> None:
        x = _compute_centre(self.width(), rect.width(), rect.left())
        y = _compute_centre(self.height(), rect.height(), rect.top())
        self._change_framing(Framing(zoom, x, y))

    def _change_framing(self, framing: Framing) -> None:
        self.set_framing(framing)
        self.framing_changed.emit(framing)

    def _update_view(self) -> None:
        if not self.is_zoomed:
            self.unsetCursor()
        elif self._drag_position is None:
            self.setCursor(Qt.CursorShape.OpenHandCursor)
        else:
            self.setCursor(Qt.CursorShape.ClosedHandCursor)
        self.update()


def _clamp_offset(view_length: float, image_length: float, offset: float) -> float:
    """Return `offset` clamped along one axis: centred if the image fits, else leaving no gap."""
    return (
        (view_length - image_length) / 2
        if image_length <= view_length
        else min(0, max(view_length - image_length, offset))
    )


def _compute_offset(view_length: float, image_length: float, centre: float) -> float:
    """Return the image's offset in pixels that puts the fraction `centre` in mid-view."""
    return _clamp_offset(view_length, image_length, view_length / 2 - centre * image_length)


def _compute_centre(view_length: float, image_length: float, offset: float) -> float:
    """Return the fraction of the image that is in mid-view at `offset`."""
    return (view_length / 2 - _clamp_offset(view_length, image_length, offset)) / image_length
