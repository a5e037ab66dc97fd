"""The item model behind every grid of faces."""

import os
from collections.abc import Callable, Sequence
from typing import Any

from PySide6.QtCore import (
    QModelIndex,
    QPersistentModelIndex,
    QStringListModel,
    Qt,
)

from beautydesk.faces.face import Face
from beautydesk.ui.widgets.text import format_path, format_tooltip, sanitise_text

ModelIndex = QModelIndex | QPersistentModelIndex
CaptionProvider = Callable[[int], tuple[str, str]]
"""Maps a row index to its primary (bold) and secondary caption text."""
_MAX_INSERTED_ROWS = 500  # `insertRows` takes time quadratic in its count.
_FLAGS = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable | Qt.ItemFlag.ItemIsDragEnabled


class FaceModel(QStringListModel):
    """A list model of faces.

    The base class only supplies the row count, which a layout queries once per row: too often for a
    Python override.
    """

    def __init__(self, caption: CaptionProvider | None) -> None:
        super().__init__()
        self.faces: Sequence[Face] = []
        self.get_caption = caption
        self.get_badge_texts: Callable[[int], list[str]] = lambda row: []
        """Maps a row index to the texts of its badges, for the tooltip and for screen readers."""

    def set_faces(self, faces: Sequence[Face]) -> None:
        """Replace the faces without a model reset, so that the view keeps its scroll position."""
        old_count = len(self.faces)
        if len(faces) < old_count:
            self.removeRows(len(faces), old_count - len(faces))
        self.faces = faces
        for row in range(old_count, len(faces), _MAX_INSERTED_ROWS):
            self.insertRows(row, min(_MAX_INSERTED_ROWS, len(faces) - row))

    def data(self, index: ModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if not 0 <= index.row() < len(self.faces):
            return None
        path = self.faces[index.row()].path
        if role == Qt.ItemDataRole.ToolTipRole:
            lines = [format_path(path)] if path else []
            lines += self.get_badge_texts(index.row())
            return format_tooltip("\n".join(lines)) if lines else None
        if role in (Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.AccessibleTextRole):
            texts = self.get_caption(index.row()) if self.get_caption else ()
            name = sanitise_text(os.path.basename(path)) or f"Face {index.row() + 1}"
            return ", ".join(filter(None, [name, *texts, *self.get_badge_texts(index.row())]))
        return None

    def flags(self, index: ModelIndex) -> Qt.ItemFlag:
        return _FLAGS if index.isValid() else Qt.ItemFlag.NoItemFlags
