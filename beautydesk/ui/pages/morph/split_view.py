"""The main image view of the Morph page."""

from collections.abc import Mapping, Sequence

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QImage, QKeyEvent, QMouseEvent, QPainter, QPainterPath, QPen

from beautydesk.ui.widgets import theme
from beautydesk.ui.widgets.zoom_view import ZoomView

_RADIUS = 12
_DIVIDER_GRAB_DISTANCE = 14  # A press this close to the divider drags it instead of panning.
_LABEL_HEIGHT, _LABEL_MARGIN, _LABEL_OPACITY = 22, 10, 0.6
# Fraction of the width. A point further out is labelled on its own side.
_OFF_CENTRE_THRESHOLD = 0.04
_MAX_CLICK_DISTANCE = 4  # A press that moves further than this is a drag.
_DIVIDER_STEPS: dict[int, float] = {Qt.Key.Key_Left: -0.05, Qt.Key.Key_Right: 0.05}


class SplitView(ZoomView):
    """Displays `after`. If `split` is set, `before` covers that fraction from the left."""

    clicked = Signal(QPointF)
    """Carries the clicked point, in fractions of the image's width."""
    whole_photo_requested = Signal(bool)
    """Emitted on a zoom from the fitted size: True for out, False for back in to the face."""

    def __init__(self) -> None:
        super().__init__("The morphed face")
        self.before = QImage()
        self.split: float | None = None
        self._callouts: Mapping[str, QPointF] = {}
        self._is_dragging_divider = False
        self._press_position = QPointF()
        self.is_whole_photo = False
        """Whether the whole photo is displayed, in which case zooming in returns to the face."""
        self.spot_rects: Sequence[QRectF] = ()
        """The bounds of the healed spots, in fractions of the image's width."""
        self.setMinimumSize(200, 200)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # A click leaves the focus on the slider.

    @property
    def after(self) -> QImage:
        return self.image

    def show_image(self, after: QImage, callouts: Mapping[str, QPointF] | None = None) -> None:
        """Display `after` with `callouts`, which maps texts to points in fractions of its width."""
        self._callouts = callouts or {}
        self.set_image(after)

    def set_split(self, fraction: float | None) -> None:
        self.split = None if fraction is None else float(np.clip(fraction, 0, 1))
        self.update()

    def set_zoom(self, zoom: float, anchor: QPointF | None = None) -> None:
        if not self.is_zoomed and (zoom < 1 or (zoom > 1 and self.is_whole_photo)):
            self.whole_photo_requested.emit(zoom < 1)
        else:
            super().set_zoom(zoom, anchor)

    def paint_content(self, painter: QPainter) -> None:
        if self.after.isNull():
            return
        image_rect, visible = self.get_image_rect(), self._get_visible_rect()
        self.draw_image(painter, self.after)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if self.split is not None:
            self._paint_before_image(painter, visible)
        self._paint_spot_outlines(painter, image_rect)
        self._paint_callouts(painter, image_rect, visible)
        corners = QPainterPath()
        corners.addRect(visible.adjusted(-1, -1, 1, 1))
        corners.addRoundedRect(visible, _RADIUS, _RADIUS)
        painter.fillPath(corners, self.palette().window())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._press_position = event.position()
        is_near_divider = abs(event.position().x() - self._get_divider_x()) < _DIVIDER_GRAB_DISTANCE
        self._is_dragging_divider = self.split is not None and (
            is_near_divider or not self.is_zoomed
        )
        if self._is_dragging_divider:
            self.mouseMoveEvent(event)
        else:
            super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        visible = self._get_visible_rect()
        if self._is_dragging_divider and not visible.isEmpty():
            self.set_split((event.position().x() - visible.left()) / visible.width())
        else:
            super().mouseMoveEvent(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        position, image_rect = event.position(), self.get_image_rect()
        is_click = (position - self._press_position).manhattanLength() <= _MAX_CLICK_DISTANCE
        is_left = event.button() == Qt.MouseButton.LeftButton
        if is_left and is_click and not self._is_dragging_divider and image_rect.contains(position):
            self.clicked.emit((position - image_rect.topLeft()) / image_rect.width())
        self._press_position = QPointF()  # So that a double click counts once.

    def keyPressEvent(self, event: QKeyEvent) -> None:
        step = _DIVIDER_STEPS.get(event.key())
        # Set for arrows on macOS.
        modifiers = event.modifiers() & ~Qt.KeyboardModifier.KeypadModifier
        if step and self.split is not None and not modifiers:
            self.set_split(self.split + step)
        else:
            super().keyPressEvent(event)

    def _get_visible_rect(self) -> QRectF:
        return self.get_image_rect().intersected(QRectF(self.rect()))

    def _get_divider_x(self) -> float:
        return (
            self._get_visible_rect().left() + (self.split or 0) * self._get_visible_rect().width()
        )

    def _paint_before_image(self, painter: QPainter, visible: QRectF) -> None:
        x = self._get_divider_x()
        painter.setClipRect(QRectF(0, 0, x, self.height()))
        self.draw_image(painter, self.before)
        painter.setClipRect(visible)
        painter.setPen(QPen(Qt.GlobalColor.white, 2))
        painter.drawLine(QLineF(x, visible.top(), x, visible.bottom()))
        painter.setBrush(Qt.GlobalColor.white)
        painter.drawEllipse(
            QPointF(x, visible.bottom() - 2 * _DIVIDER_GRAB_DISTANCE),
            _DIVIDER_GRAB_DISTANCE / 2,
            _DIVIDER_GRAB_DISTANCE / 2,
        )
        painter.setClipping(False)
        inset = QPointF(self._get_label_width("Before") / 2 + _LABEL_MARGIN, _LABEL_HEIGHT)
        self._paint_label(painter, "Before", visible.topLeft() + inset)
        self._paint_label(painter, "After", visible.topRight() + QPointF(-inset.x(), inset.y()))

    def _paint_spot_outlines(self, painter: QPainter, image_rect: QRectF) -> None:
        painter.setPen(QPen(theme.get_colour("accent"), 1.5))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        for spot_rect in self.spot_rects:
            corner = image_rect.topLeft() + spot_rect.topLeft() * image_rect.width()
            painter.drawEllipse(QRectF(corner, spot_rect.size() * image_rect.width()))

    def _paint_callouts(self, painter: QPainter, image_rect: QRectF, visible: QRectF) -> None:
        """Paint the callouts at the edges of `visible`, each with a leader line to its point."""
        next_free_y = {-1: -np.inf, 1: -np.inf}
        for text, position in sorted(self._callouts.items(), key=lambda callout: callout[1].y()):
            off_centre = position.x() - np.median([other.x() for other in self._callouts.values()])
            emptier_side = min(next_free_y, key=next_free_y.__getitem__)
            side = (
                int(np.sign(off_centre))
                if abs(off_centre) > _OFF_CENTRE_THRESHOLD
                else emptier_side
            )
            anchor = image_rect.topLeft() + position * image_rect.width()
            y = max(anchor.y(), next_free_y[side])
            next_free_y[side] = y + _LABEL_HEIGHT + _LABEL_MARGIN / 2
            half_width = self._get_label_width(text) / 2
            x = visible.center().x() + side * (visible.width() / 2 - half_width - _LABEL_MARGIN / 2)
            painter.setPen(QPen(Qt.GlobalColor.white, 1))
            painter.setBrush(Qt.GlobalColor.white)
            painter.drawLine(QPointF(x - side * half_width, y), anchor)
            painter.drawEllipse(anchor, 2, 2)
            self._paint_label(painter, text, QPointF(x, y))

    def _get_label_width(self, text: str) -> float:
        return self.fontMetrics().horizontalAdvance(text) + 2 * _LABEL_MARGIN

    def _paint_label(self, painter: QPainter, text: str, centre: QPointF) -> None:
        label_rect = QRectF(0, 0, self._get_label_width(text), _LABEL_HEIGHT)
        label_rect.moveCenter(centre)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(Qt.GlobalColor.black)
        painter.setOpacity(_LABEL_OPACITY)
        painter.drawRoundedRect(label_rect, _LABEL_HEIGHT / 2, _LABEL_HEIGHT / 2)
        painter.setOpacity(1)
        painter.setPen(Qt.GlobalColor.white)
        painter.drawText(label_rect, Qt.AlignmentFlag.AlignCenter, text)
