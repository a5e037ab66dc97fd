"""Navigation state of the Rank page: the cursor, the expanded stacks and the view mode."""

import itertools
from collections.abc import Sequence
from enum import Enum, auto

import numpy as np
from PySide6.QtCore import QObject, QTimer, Signal

from beautydesk.faces.face import Face
from beautydesk.ranking.face_table import match_hashes
from beautydesk.ui.pages.rank.large.viewer import ACTUAL_SIZE_ZOOM, FACE_ZOOM, MAX_COMPARED, Viewer
from beautydesk.ui.pages.rank.tiles.grid import RankGrid

# Row offsets to decode early, in the direction of cursor movement.
_PREFETCH_OFFSETS = (1, 2, -1, 3)


class ViewMode(Enum):
    GRID = auto()
    LARGE = auto()
    COMPARE = auto()


class Navigator(QObject):
    moved = Signal()
    """The cursor, the rows or the view may have changed."""

    def __init__(self, grid: RankGrid, viewer: Viewer) -> None:
        super().__init__(grid)
        self._grid, self._viewer, self._listing = grid, viewer, grid.listing
        self.view_mode = ViewMode.GRID
        self._compared_ids = np.empty(0, np.int64)
        self._is_comparing_stack = False
        """Whether the compared photos are the takes of one stack, rather than a selection."""
        self._direction = 1
        self._tracked_keys: list[str] = []
        # Deferred: `sync_viewer` may add or remove rows, which Qt does not support during a
        # selection change.
        sync_timer = QTimer(self, singleShot=True, interval=0)
        sync_timer.timeout.connect(self.sync_viewer)
        grid.selection_changed.connect(sync_timer.start)
        grid.selection_changed.connect(self.stop_tracking)
        grid.doubleClicked.connect(self.toggle_large_view)
        grid.stack_clicked.connect(self.toggle_stack)
        viewer.pane_clicked.connect(
            lambda pane_index: self.go_to_row(self._get_viewer_rows()[pane_index])
        )

    def get_target_rows(self) -> list[int]:
        """Return the rows that a command acts on: the selection, or else the cursor's row."""
        selected = self._grid.get_selected_rows() if self.view_mode is ViewMode.GRID else []
        return selected or ([self._grid.cursor_row] if self._grid.get_current_face() else [])

    def has_displayed(self, faces: Sequence[Face]) -> bool:
        """Return whether any of `faces` has been on screen long enough for the user to see it."""
        if self.view_mode is ViewMode.GRID:
            return any(self._grid.visibility[face].was_visible for face in faces)
        return any(map(self._viewer.has_displayed, faces))

    def get_next_row(self, row: int, direction: int = 1) -> int:
        """Return the row that follows `row` in `direction`. It may be out of range."""
        following_rows = [
            other_row for other_row in self._get_viewer_rows() if (other_row - row) * direction > 0
        ]
        return min(
            following_rows, key=lambda other_row: abs(other_row - row), default=row + direction
        )

    def get_next_stack_row(self, row: int) -> int:
        """Return the first row after `row` that is outside its stack. It may be out of range."""
        stack_rows = set(self._listing.get_stack_rows(row))
        return next(other_row for other_row in itertools.count(row) if other_row not in stack_rows)

    def move_cursor(self, direction: int) -> None:
        self._direction = direction
        self.go_to_row(self.get_next_row(self._grid.cursor_row, direction))

    def go_to_row(self, row: int) -> None:
        self.stop_tracking()
        self._grid.go_to_row(row)
        self.sync_viewer()

    def track_face(self, key: str) -> None:
        """Move the cursor to face `key` whenever the rows change, until the user moves it."""
        self._tracked_keys = [key]

    def stop_tracking(self) -> None:
        self._tracked_keys = []

    def show_grid(self) -> None:
        self._set_view_mode(ViewMode.GRID)

    def toggle_large_view(self) -> None:
        self._set_view_mode(ViewMode.GRID if self.view_mode is ViewMode.LARGE else ViewMode.LARGE)

    def toggle_compare_view(self) -> None:
        """Enter or leave the compare view.

        It compares the selected photos, or else the takes of the cursor's stack, or else the
        cursor's photo and the next.
        """
        grid, rows = self._grid, self.get_target_rows()
        if self.view_mode is ViewMode.COMPARE or not rows:
            self.show_grid()
            return
        self._is_comparing_stack = len(rows) == 1 and self._listing.get_stack_mask(rows).sum() > 1
        if self._is_comparing_stack:
            rows = self._expand_cursor_stack()
        elif len(rows) == 1:
            rows = _get_row_window(range(len(grid.faces)), rows[0], 2)
        else:
            grid.go_to_row(rows[0])
        self._compared_ids = self._listing.get_record_ids(rows[:MAX_COMPARED])
        self._set_view_mode(ViewMode.COMPARE)

    def toggle_zoom(self) -> None:
        if self.view_mode is ViewMode.GRID:
            self._set_view_mode(ViewMode.LARGE)
        face_zoom = self._viewer.face_zoom
        if self.view_mode is ViewMode.LARGE:
            self._viewer.set_face_zoom(None if face_zoom else ACTUAL_SIZE_ZOOM)
        elif self.view_mode is ViewMode.COMPARE:
            is_actual_size = face_zoom and face_zoom.face_fraction is None
            self._viewer.set_face_zoom(FACE_ZOOM if is_actual_size else ACTUAL_SIZE_ZOOM)

    def toggle_stack(self) -> None:
        self._toggle_stacks(self.get_target_rows())

    def toggle_all_stacks(self) -> None:
        self._toggle_stacks(list(range(len(self._listing.rows))))

    def set_stacks_expanded(self, rows: Sequence[int], is_expanded: bool) -> None:
        self._listing.set_stacks_open(rows, is_expanded)
        self._grid.is_pinned_to_top = False
        self._show_rearranged_rows()

    def rerank_photos(self) -> None:
        """Release the frozen row order and sort the rows by their current scores."""
        self._listing.unfreeze_order()
        self._show_rearranged_rows()

    def sync_with_listing(self) -> None:
        """Update the grid and the viewer after the listing has changed."""
        self._grid.sync_with_listing()
        table = self._listing.table
        tracked_ids = table.ids[match_hashes(table.key_hashes, self._tracked_keys)]
        for row in self._listing.find_rows(tracked_ids)[:1]:
            self._grid.go_to_row(row)
        self.sync_viewer()

    def sync_viewer(self) -> None:
        """Update the viewer to show the cursor's row, and emit `moved`."""
        grid = self._grid
        if self.view_mode is not ViewMode.GRID and not grid.get_current_face():
            self.show_grid()
            return
        if self.view_mode is ViewMode.COMPARE and grid.cursor_row not in self._get_viewer_rows():
            self._compared_ids = self._listing.get_record_ids(self._update_compared_rows())
        rows = self._get_viewer_rows()
        grid.outlined_rows = rows if self.view_mode is ViewMode.COMPARE else ()
        grid.viewport().update()
        entries = [self._listing.get_entry(row) for row in rows]
        active_index = rows.index(grid.cursor_row) if rows else 0
        self._viewer.show_entries(entries, active_index, self._get_prefetch_faces(rows))
        self.moved.emit()

    def _toggle_stacks(self, rows: list[int]) -> None:
        """Close the stacks at `rows` if any is open or spread, and otherwise open them."""
        is_open = bool(self._listing.rows.is_open[rows].any())
        if self._listing.can_spread and not is_open:
            self._listing.toggle_spread()
            self._show_rearranged_rows()
        elif rows:
            self.set_stacks_expanded(rows, not is_open)

    def _show_rearranged_rows(self) -> None:
        self.sync_with_listing()
        self._grid.scroll_to_cursor()

    def _set_view_mode(self, view_mode: ViewMode) -> None:
        grid = self._grid
        is_available = view_mode is ViewMode.GRID or grid.get_current_face()
        if view_mode is self.view_mode or not is_available:
            return
        self.view_mode, self._direction = view_mode, 1
        if view_mode is not ViewMode.GRID:
            self._listing.freeze_order()  # A scan would otherwise change what comes next.
        self._viewer.set_face_zoom(FACE_ZOOM if view_mode is ViewMode.COMPARE else None)
        grid.set_filmstrip(view_mode is not ViewMode.GRID)
        grid.go_to_row(grid.cursor_row)
        self.sync_viewer()
        grid.setFocus()
        QTimer.singleShot(0, self, grid.scroll_to_cursor)  # After the grid has been resized.

    def _get_viewer_rows(self) -> list[int]:
        if self.view_mode is ViewMode.COMPARE:
            return self._listing.find_rows(self._compared_ids)
        return [self._grid.cursor_row] if self.view_mode is ViewMode.LARGE else []

    def _get_prefetch_faces(self, rows: list[int]) -> list[Face]:
        """Return the faces whose photos to decode in advance, given the viewer's `rows`.

        In the grid view that is the cursor's face, so that the large view opens without delay.
        """
        faces, prefetch_rows = self._grid.faces, [self._grid.cursor_row]
        next_stack_faces: list[Face] = []
        if self.view_mode is ViewMode.COMPARE and self._is_comparing_stack:
            prefetch_rows = [rows[-1] + 1]
            if (next_stack_row := self.get_next_stack_row(rows[-1])) < len(faces):
                next_stack_faces = self._listing.get_best_in_stack(next_stack_row, MAX_COMPARED)
        elif rows:
            offsets = (self._direction * offset for offset in _PREFETCH_OFFSETS)
            prefetch_rows = [(rows[-1] if offset > 0 else rows[0]) + offset for offset in offsets]
        return next_stack_faces + [faces[row] for row in prefetch_rows if 0 <= row < len(faces)]

    def _update_compared_rows(self) -> list[int]:
        """Return the rows to compare after the cursor has left the compared rows.

        Either slides the window of rows, or collapses the stack and expands the cursor's.
        """
        rows, cursor = self._get_viewer_rows(), self._grid.cursor_row
        if self._is_comparing_stack and not set(rows).intersection(
            self._listing.get_stack_rows(cursor)
        ):
            self._listing.set_stacks_open(rows, False)
            self._grid.sync_with_listing()
            return self._expand_cursor_stack()
        nearest_rows = sorted(rows, key=lambda row: abs(row - cursor))
        return [*nearest_rows[: len(self._compared_ids) - 1], cursor]

    def _expand_cursor_stack(self) -> list[int]:
        """Expand the cursor's stack and return the rows of it to compare."""
        self._listing.set_stacks_open([self._grid.cursor_row], True)
        self._grid.sync_with_listing()
        cursor = self._grid.cursor_row
        return _get_row_window(self._listing.get_stack_rows(cursor), cursor, MAX_COMPARED)


def _get_row_window(rows: Sequence[int], first_row: int, count: int) -> list[int]:
    """Return `count` of `rows` from `first_row` on, starting earlier if too few remain."""
    start = max(0, min(rows.index(first_row), len(rows) - count))
    return list(rows[start : start + count])
