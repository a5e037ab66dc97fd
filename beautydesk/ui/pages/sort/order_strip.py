"""A strip of one bin's faces in order, which animates the effect of an answer."""

from collections.abc import Sequence

from PySide6.QtCore import QEasingCurve, QRectF, Qt, QVariantAnimation
from PySide6.QtGui import QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from beautydesk.faces.face import Face
from beautydesk.ui.state.thumbnails import ThumbnailCache, ThumbnailKind
from beautydesk.ui.widgets import theme
from beautydesk.ui.widgets.drawing import draw_thumbnail, stroke_rounded_rect

_CELL_SIZE, _CAPTION_HEIGHT, _INSET, _RADIUS = 54, 15, 3, 6
_ANIMATION_MS = 350


class OrderStrip(QWidget):
    def __init__(self, thumbnails: ThumbnailCache) -> None:
        super().__init__()
        self._thumbnails = thumbnails
        self.faces: Sequence[Face] = []
        self.marked_keys: Sequence[str] = []
        self._old_indices: dict[str, int] = {}
        self._animation = QVariantAnimation(self)
        self._animation.setKeyValues([(0.0, 0.0), (1.0, 1.0)])
        self._animation.setDuration(_ANIMATION_MS)
        self._animation.setEasingCurve(QEasingCurve.Type.InOutCubic)
        self._animation.valueChanged.connect(lambda: self.update())
        self.setAccessibleName("The bin's order, best first")
        self.setMinimumWidth(4 * _CELL_SIZE)
        self.setFixedHeight(_CELL_SIZE + _CAPTION_HEIGHT)
        thumbnails.updated.connect(self.update)

    def set_order(
        self, faces: Sequence[Face], old_keys: Sequence[str], marked_keys: Sequence[str]
    ) -> None:
        """Display `faces`, moving each from its index in `old_keys`.

        The faces of `marked_keys` are outlined. The first has the accent, and is always in view.
        """
        if (faces, marked_keys) != (self.faces, self.marked_keys):
            self.faces, self.marked_keys = faces, marked_keys
            self._old_indices = {key: index for index, key in enumerate(old_keys)}
            self._animation.stop()
            self._animation.start()

    def paintEvent(self, event: QPaintEvent) -> None:
        indices, progress = self._get_visible_indices(), self._animation.currentValue()
        with QPainter(self) as painter:
            painter.setPen(theme.get_colour("muted"))
            for index in indices:
                left = (index - indices.start) * _CELL_SIZE
                caption_rect = QRectF(left, _CELL_SIZE, _CELL_SIZE, _CAPTION_HEIGHT)
                painter.drawText(caption_rect, Qt.AlignmentFlag.AlignCenter, f"{index + 1:,}")
            for index in sorted(indices, key=lambda i: self.faces[i].key in self.marked_keys):
                face = self.faces[index]
                position = index + (1 - progress) * (self._old_indices[face.key] - index)
                self._paint_face(painter, face, (position - indices.start) * _CELL_SIZE)

    def _get_visible_indices(self) -> range:
        """Return as many indices as fit, around both marked faces or else around the first."""
        count = min(len(self.faces), self.width() // _CELL_SIZE)
        keys = [face.key for face in self.faces]
        marked = [keys.index(key) for key in self.marked_keys] or [0]
        centre = sum(marked) / len(marked) if abs(marked[0] - marked[-1]) < count else marked[0]
        start = min(max(0, int(centre - count / 2 + 1)), len(keys) - count)
        return range(start, start + count)

    def _paint_face(self, painter: QPainter, face: Face, left: float) -> None:
        cell = QRectF(left, 0, _CELL_SIZE, _CELL_SIZE)
        frame = cell.adjusted(_INSET, _INSET, -_INSET, -_INSET)
        if pixmap := self._thumbnails.get_pixmap(face, ThumbnailKind.CROP):
            draw_thumbnail(painter, pixmap, frame, _RADIUS)
        if face.key in self.marked_keys:
            is_first = face.key == self.marked_keys[0]
            pen = QPen(theme.get_colour("accent" if is_first else "muted"), 3)
            stroke_rounded_rect(painter, frame, pen, _RADIUS)
