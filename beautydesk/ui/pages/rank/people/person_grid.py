"""The base class of the grids that show one face per person."""

from PySide6.QtCore import Signal
from PySide6.QtGui import QDragMoveEvent, QDropEvent, QKeyEvent
from PySide6.QtWidgets import QWidget

from beautydesk.ui.state.thumbnails import ThumbnailCache, ThumbnailKind
from beautydesk.ui.widgets.dragging import get_dragged_keys
from beautydesk.ui.widgets.face_grid import FaceGrid
from beautydesk.ui.widgets.keyboard import is_text_input


class PersonGrid(FaceGrid):
    """Dropping faces on a person assigns them to it."""

    faces_dropped = Signal(list, int, bool)
    """Arguments: the face keys, the target person's id, and whether the drag started in this grid.

    In that case each face represents a whole person.
    """

    def __init__(self, thumbnails: ThumbnailCache, cell_size: int, kind: ThumbnailKind) -> None:
        super().__init__(thumbnails, "People", cell_size, self.get_caption, kind)
        self.setDragDropMode(FaceGrid.DragDropMode.DragDrop)
        self.setDropIndicatorShown(False)

    def get_person_id(self, row: int) -> int:
        raise NotImplementedError

    def get_caption(self, row: int) -> tuple[str, str]:
        """Return the name and the photo count of `row`, which may just have been removed."""
        raise NotImplementedError

    def get_selected_persons(self) -> list[int]:
        return [self.get_person_id(row) for row in self.get_selected_rows()]

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if is_text_input(event):
            QWidget.keyPressEvent(self, event)
        else:
            super().keyPressEvent(event)

    def dragEnterEvent(self, event: QDragMoveEvent) -> None:
        event.setAccepted(bool(get_dragged_keys(event)))

    def dragMoveEvent(self, event: QDragMoveEvent) -> None:
        event.setAccepted(self.indexAt(event.position().toPoint()).isValid())

    def dropEvent(self, event: QDropEvent) -> None:
        index = self.indexAt(event.position().toPoint())
        if index.isValid():
            event.accept()
            person_id = self.get_person_id(index.row())
            self.faces_dropped.emit(get_dragged_keys(event), person_id, event.source() is self)
