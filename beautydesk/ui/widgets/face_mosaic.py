"""Several faces tiled in one rectangle."""

import math
from collections.abc import Sequence

from PySide6.QtCore import QPointF, QRectF, QSizeF
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from beautydesk.faces.face import Face
from beautydesk.ui.state.thumbnails import ThumbnailCache, ThumbnailKind
from beautydesk.ui.widgets.drawing import draw_thumbnail
from beautydesk.ui.widgets.keyboard import VisibilityTracker

_MAX_FACES = 9
_GAP_FRACTION = 0.015  # Of the mosaic's short side.


class FaceMosaic(QWidget):
    def __init__(self, thumbnails: ThumbnailCache) -> None:
        super().__init__()
        self._thumbnails = thumbnails
        self.faces: Sequence[Face] = []
        self.visibility = VisibilityTracker()
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setMinimumSize(160, 160)
        thumbnails.updated.connect(self.update)

    def set_faces(self, faces: Sequence[Face]) -> None:
        self.faces = faces
        self.visibility.mark_changed()
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            bounds, kind = QRectF(self.rect()), ThumbnailKind.PORTRAIT
            if draw_mosaic(painter, self._thumbnails, self.faces, kind, bounds, radius=8):
                self.visibility.mark_painted()


def draw_mosaic(
    painter: QPainter,
    thumbnails: ThumbnailCache,
    faces: Sequence[Face],
    kind: ThumbnailKind,
    bounds: QRectF,
    radius: float,
) -> bool:
    """Draw the first `_MAX_FACES` of `faces` in `bounds`, and return whether any has loaded."""
    faces, has_loaded = faces[:_MAX_FACES], False
    for face, frame in zip(faces, _compute_frames(len(faces), bounds), strict=True):
        size = frame.width() * painter.device().devicePixelRatioF()
        if pixmap := thumbnails.get_pixmap(face, kind, size):
            draw_thumbnail(painter, pixmap, frame, radius)
            has_loaded = True
    return has_loaded


def _compute_frames(count: int, bounds: QRectF) -> list[QRectF]:
    """Return `count` equal squares, as large as fit in `bounds`, in centred rows."""

    def compute_pitch(column_count: int) -> float:
        row_count = math.ceil(count / column_count)
        return min(bounds.width() / column_count, bounds.height() / row_count)

    if not count:
        return []
    column_count = max(range(1, count + 1), key=lambda columns: (compute_pitch(columns), columns))
    pitch, row_count = compute_pitch(column_count), math.ceil(count / column_count)
    side, frames = int(pitch - _GAP_FRACTION * min(bounds.width(), bounds.height())), []
    for index in range(count):
        row, column = divmod(index, column_count)
        row_length = min(column_count, count - row * column_count)
        offset = QPointF(column - (row_length - 1) / 2, row - (row_count - 1) / 2) * pitch
        corner = bounds.center() + offset - QPointF(side, side) / 2
        frames.append(QRectF(corner.toPoint(), QSizeF(side, side)))
    return frames
