"""Drag and drop: of faces within the window, and of files onto it."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import QMimeData, QPoint, QRectF, Qt
from PySide6.QtGui import QDrag, QDropEvent, QPainter, QPixmap
from PySide6.QtWidgets import QWidget

from beautydesk.faces.face import Face
from beautydesk.ui.state.thumbnails import ThumbnailCache, ThumbnailKind
from beautydesk.ui.widgets.drawing import draw_rounded_image

_MIME_TYPE = "application/x-beautydesk-faces"
_PREVIEW_SIZE, _PREVIEW_OFFSET = 84, 8


def drag_faces(source: QWidget, faces: Sequence[Face], thumbnails: ThumbnailCache) -> None:
    """Start dragging `faces`, with up to three overlapping thumbnails as the preview."""
    preview_faces, pixel_ratio = faces[:3], source.devicePixelRatioF()
    size = _PREVIEW_SIZE + _PREVIEW_OFFSET * (len(preview_faces) - 1)
    preview = QPixmap(round(size * pixel_ratio), round(size * pixel_ratio))
    preview.setDevicePixelRatio(pixel_ratio)
    preview.fill(Qt.GlobalColor.transparent)
    with QPainter(preview) as painter:
        for depth, face in reversed(list(enumerate(preview_faces))):
            if pixmap := thumbnails.get_pixmap(face, ThumbnailKind.CROP):
                draw_rounded_image(
                    painter,
                    pixmap,
                    QRectF(
                        depth * _PREVIEW_OFFSET,
                        depth * _PREVIEW_OFFSET,
                        _PREVIEW_SIZE,
                        _PREVIEW_SIZE,
                    ),
                    8,
                )
    mime_data, drag = QMimeData(), QDrag(source)
    mime_data.setData(_MIME_TYPE, " ".join(face.key for face in faces).encode())
    drag.setMimeData(mime_data)
    drag.setPixmap(preview)
    drag.setHotSpot(QPoint(size // 2, size + 4))  # Above the pointer, so the target stays visible.
    drag.exec(Qt.DropAction.MoveAction)


def get_dragged_keys(event: QDropEvent) -> list[str]:
    """Return the face keys carried by `event`.

    The list is empty for a drag from another process, whose faces may be unknown to this session.
    """
    data = event.mimeData().data(_MIME_TYPE).toStdString() if event.source() else ""
    return data.split()


def accept_file_drop(event: QDropEvent) -> list[Path]:
    """Accept `event` as a copy if it carries local files, and return their paths."""
    paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
    event.setDropAction(Qt.DropAction.CopyAction)  # After a move, the source deletes the file.
    event.setAccepted(bool(paths))
    return paths
