"""A widget that displays one large face."""

from PySide6.QtCore import QPoint, QRectF, QSizeF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QApplication, QSizePolicy, QWidget

from beautydesk.faces.face import Face
from beautydesk.ui.state.thumbnails import ThumbnailCache, ThumbnailKind
from beautydesk.ui.widgets import theme
from beautydesk.ui.widgets.dragging import drag_faces
from beautydesk.ui.widgets.drawing import draw_rounded_image, fit_rect, stroke_rounded_rect
from beautydesk.ui.widgets.keyboard import VisibilityTracker

_RADIUS = 14


class FaceView(QWidget):
    clicked = Signal()

    def __init__(self, thumbnails: ThumbnailCache, name: str, draggable: bool = False) -> None:
        super().__init__()
        self.face: Face | None = None
        self.visibility = VisibilityTracker()
        self._thumbnails, self._is_draggable = thumbnails, draggable
        self._press_position: QPoint | None = None
        self.setAccessibleName(name)
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setMinimumSize(160, 160)
        self.setCursor(
            Qt.CursorShape.OpenHandCursor if draggable else Qt.CursorShape.PointingHandCursor
        )
        thumbnails.updated.connect(self.update)

    def set_face(self, face: Face | None) -> None:
        if (face and face.key) != (self.face and self.face.key):
            self.visibility.mark_changed()
        self.face = face
        self.update()

    def prefetch_face(self, face: Face) -> None:
        """Start loading the portrait of `face`, which will be displayed soon."""
        self._thumbnails.get_pixmap(face, ThumbnailKind.PORTRAIT, self._get_image_size())

    def paintEvent(self, event: QPaintEvent) -> None:
        pixmap = self.face and self._thumbnails.get_pixmap(
            self.face, ThumbnailKind.PORTRAIT, self._get_image_size()
        )
        if not pixmap:
            return
        self.visibility.mark_painted()
        with QPainter(self) as painter:
            rect = draw_rounded_image(painter, pixmap, self._get_image_rect(), _RADIUS)
            if self.underMouse() and not self._is_draggable:
                stroke_rounded_rect(painter, rect, QPen(theme.get_colour("accent"), 3), _RADIUS)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        is_left_button, point = event.button() == Qt.MouseButton.LeftButton, event.position()
        self._press_position = (
            point.toPoint() if is_left_button and self._get_image_rect().contains(point) else None
        )

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        """Ignore the second click, which would answer the next pair before it is seen."""

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._press_position is None or not (self._is_draggable and self.face):
            return
        displacement = event.position().toPoint() - self._press_position
        if displacement.manhattanLength() > QApplication.startDragDistance():
            self._press_position = None
            drag_faces(self, [self.face], self._thumbnails)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        press_position, self._press_position = self._press_position, None
        if press_position is not None and self._get_image_rect().contains(event.position()):
            self.clicked.emit()

    def _get_image_rect(self) -> QRectF:
        return fit_rect(QSizeF(1, 1), QRectF(self.rect()).adjusted(2, 2, -2, -2))

    def _get_image_size(self) -> float:
        return max(512, self._get_image_rect().width() * self.devicePixelRatioF())
