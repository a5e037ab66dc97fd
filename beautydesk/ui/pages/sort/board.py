"""The board: the ten bins side by side, with one selection and drag and drop across them."""

import functools
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from PySide6.QtCore import QPoint, QRect, Qt, QTimer, Signal
from PySide6.QtGui import (
    QDragEnterEvent,
    QDragLeaveEvent,
    QDragMoveEvent,
    QDropEvent,
    QResizeEvent,
)
from PySide6.QtWidgets import QApplication, QWidget

from beautydesk.faces.face import Face
from beautydesk.sorting.decisions import BINS
from beautydesk.ui.pages.sort.bin import RESERVED_HEIGHT, Bin
from beautydesk.ui.pages.sort.board_layout import compute_equal_layout, compute_fitted_layout
from beautydesk.ui.state.thumbnails import ThumbnailCache
from beautydesk.ui.widgets.dragging import get_dragged_keys

_SPACING = 3
_MIN_SIZE = 600, 110
_SCROLL_MARGIN = 24  # A drag this near the top or bottom of a grid scrolls it.
_SCROLL_INTERVAL_MS = 30


class DropTarget(NamedTuple):
    bin: int
    insertion_index: int | None
    """An index into the bin's faces, or None if the drop chooses only the bin."""


class Board(QWidget):
    bin_clicked = Signal(int)
    dropped = Signal(list, object)
    """Carries the face keys, best first, and their `DropTarget`."""
    selection_changed = Signal()
    open_requested = Signal()

    def __init__(self, thumbnails: ThumbnailCache) -> None:
        super().__init__()
        self.is_enlarged = False
        self.bins = {number: Bin(number, thumbnails, self) for number in BINS}
        self._is_selecting = False
        self._dragged_keys: list[str] = []
        self._dragged_bins: set[int] = set()
        """The bins that contain a dragged face."""
        self._drag_point = QPoint()
        self._scroll_timer = QTimer(self, interval=_SCROLL_INTERVAL_MS)
        self._scroll_timer.timeout.connect(self._scroll_drop_target)
        for number, bin in self.bins.items():
            bin.heading.clicked.connect(lambda _, number=number: self.bin_clicked.emit(number))
            bin.background_clicked.connect(functools.partial(self._on_background_clicked, number))
            # A click on a selected face changes nothing in its grid, but deselects the other bins.
            for signal in (bin.grid.selectionModel().selectionChanged, bin.grid.clicked):
                signal.connect(lambda *_, bin=bin: self._on_selection_changed(bin))
            bin.grid.edge_reached.connect(functools.partial(self._select_in_adjacent_bin, bin))
            bin.grid.open_requested.connect(self.open_requested)
        self.setAcceptDrops(True)
        self.setMinimumSize(*_MIN_SIZE)

    @property
    def faces(self) -> list[Face]:
        """The faces of all bins, best first."""
        return [face for bin in reversed(self.bins.values()) for face in bin.grid.faces]

    def set_faces(self, faces_by_bin: Mapping[int, Sequence[Face]]) -> None:
        """Display `faces_by_bin`, each best first. Faces stay selected when they move."""
        if all(faces_by_bin[number] == bin.grid.faces for number, bin in self.bins.items()):
            return
        selected, self._is_selecting = self.get_selected_faces(), True
        for number, bin in self.bins.items():
            bin.set_faces(faces_by_bin[number])
        self._lay_out_bins()
        self.select_faces(selected)

    def set_enlarged(self, is_enlarged: bool) -> None:
        """Fit each bin's width to its face count if `is_enlarged`, or else make all equal."""
        if is_enlarged != self.is_enlarged:
            self.is_enlarged = is_enlarged
            self._lay_out_bins()

    def get_selected_faces(self) -> list[Face]:
        """Return the selected faces of all bins, best first."""
        bins = reversed(self.bins.values())
        return [face for bin in bins for face in bin.grid.get_selected_faces()]

    def select_faces(self, faces: Collection[Face]) -> None:
        """Select exactly `faces`, and focus the highest bin that contains one of them."""
        self._is_selecting = True
        for bin, rows in self._find_rows(faces).items():
            if rows or bin.grid.get_selected_rows():
                bin.grid.select_rows(rows)
            if rows:
                bin.grid.setFocus()
        self._is_selecting = False
        self.selection_changed.emit()

    def scroll_to_faces(self, faces: Collection[Face]) -> None:
        """Scroll each bin to the first of `faces` that it contains."""
        for bin, rows in self._find_rows(faces).items():
            if rows:
                bin.grid.scrollTo(bin.grid.faces_model.index(rows[0]))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._lay_out_bins()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        keys = get_dragged_keys(event)
        selected_keys = [face.key for face in self.get_selected_faces()]
        # The drag's source lists only its own faces, but a selection moves as a whole.
        self._dragged_keys = selected_keys if set(keys) & set(selected_keys) else keys
        dragged = set(self._dragged_keys)
        self._dragged_bins = {
            number
            for number, bin in self.bins.items()
            if any(face.key in dragged for face in bin.grid.faces)
        }
        event.setAccepted(bool(keys))

    def dragMoveEvent(self, event: QDragMoveEvent) -> None:
        self._drag_point = event.position().toPoint()
        self._show_drop_target(self._find_drop_target(self._drag_point))
        if not self._scroll_timer.isActive():
            self._scroll_timer.start()
        event.acceptProposedAction()

    def dragLeaveEvent(self, event: QDragLeaveEvent) -> None:
        self._end_drag()

    def dropEvent(self, event: QDropEvent) -> None:
        self._end_drag()
        event.acceptProposedAction()
        self.dropped.emit(self._dragged_keys, self._find_drop_target(event.position().toPoint()))

    def _lay_out_bins(self) -> None:
        compute_layout = compute_fitted_layout if self.is_enlarged else compute_equal_layout
        cell_size, bin_widths = compute_layout(
            [len(bin.grid.faces) for bin in self.bins.values()],
            self.width() - _SPACING * (len(BINS) - 1),
            self.height() - RESERVED_HEIGHT,
        )
        left = 0
        for bin, width in zip(self.bins.values(), bin_widths, strict=True):
            bin.set_bounds(QRect(left, 0, width, self.height()), cell_size)
            left += width + _SPACING

    def _find_rows(self, faces: Collection[Face]) -> dict[Bin, list[int]]:
        keys = {face.key for face in faces}
        return {
            bin: [row for row, face in enumerate(bin.grid.faces) if face.key in keys]
            for bin in self.bins.values()
        }

    def _on_background_clicked(self, number: int) -> None:
        if self.is_enlarged:
            self.select_faces([])
        else:
            self.bin_clicked.emit(number)

    def _on_selection_changed(self, active: Bin) -> None:
        if self._is_selecting:
            return
        extend_modifiers = Qt.KeyboardModifier.ControlModifier
        if QApplication.mouseButtons():  # Shift+Tab replaces the selection.
            extend_modifiers |= Qt.KeyboardModifier.ShiftModifier
        is_extending = QApplication.keyboardModifiers() & extend_modifiers
        if active.grid.get_selected_rows() and not is_extending:
            for bin in self.bins.values():
                if bin is not active:
                    bin.grid.clearSelection()
        self.selection_changed.emit()

    def _select_in_adjacent_bin(self, origin: Bin, step: int) -> None:
        """Select a face in the same row of the nearest non-empty bin in direction `step`."""
        grids = [bin.grid for bin in self.bins.values() if bin.grid.faces or bin is origin]
        if 0 <= (index := grids.index(origin.grid) + step) < len(grids):
            grid, row = grids[index], origin.grid.currentIndex().row() // origin.grid.column_count
            column = 0 if step > 0 else grid.column_count - 1
            face = grid.faces[min(row * grid.column_count + column, len(grid.faces) - 1)]
            self.select_faces([face])
            self.scroll_to_faces([face])

    def _find_drop_target(self, point: QPoint) -> DropTarget:
        """Return the target of a drop at `point`.

        An insertion index records comparisons with the neighbours, so a drop has one only if it
        is aimed: a binned face, dropped among a bin's faces or anywhere in its own bin.
        """
        bin = min(self.bins.values(), key=lambda bin: _get_horizontal_distance(bin, point))
        grid, grid_point = bin.grid, bin.grid.mapFrom(self, point)
        bottom = grid.get_content_bottom() + grid.gridSize().height() // 2
        is_among_faces = bool(grid.faces) and 0 <= grid_point.y() <= bottom
        is_aimed = bin.number in self._dragged_bins or (self._dragged_bins and is_among_faces)
        return DropTarget(bin.number, grid.find_insertion_index(grid_point) if is_aimed else None)

    def _show_drop_target(self, target: DropTarget | None) -> None:
        for number, bin in self.bins.items():
            if target and target.bin == number:
                bin.show_drop_target(True, target.insertion_index)
            else:
                bin.show_drop_target(False)

    def _scroll_drop_target(self) -> None:
        target = self._find_drop_target(self._drag_point)
        if target.insertion_index is not None:
            grid = self.bins[target.bin].grid
            y, scroll_bar = grid.mapFrom(self, self._drag_point).y(), grid.verticalScrollBar()
            distance = min(0, y - _SCROLL_MARGIN) + max(0, y - grid.height() + _SCROLL_MARGIN)
            scroll_bar.setValue(scroll_bar.value() + distance)
            self._show_drop_target(self._find_drop_target(self._drag_point))

    def _end_drag(self) -> None:
        self._scroll_timer.stop()
        self._show_drop_target(None)


def _get_horizontal_distance(widget: QWidget, point: QPoint) -> int:
    return max(widget.geometry().left() - point.x(), point.x() - widget.geometry().right())
