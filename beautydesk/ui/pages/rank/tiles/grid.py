"""The grid of ranked photos, which becomes a filmstrip under the large view."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QPoint, QRectF, QSignalBlocker, QSize, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QWidget

from beautydesk.faces.face import Face
from beautydesk.ranking.listing import Listing, ListingEntry
from beautydesk.ui.pages.rank.badges import describe_badges, describe_noticeable_flaws
from beautydesk.ui.pages.rank.tiles.featured_grid import FeaturedGrid
from beautydesk.ui.pages.rank.tiles.painter import DETAIL_HEIGHT, TilePainter
from beautydesk.ui.state.thumbnails import ThumbnailCache
from beautydesk.ui.widgets.face_grid import CAPTION_HEIGHT, FaceGrid
from beautydesk.ui.widgets.keyboard import ARROW_STEPS, ENTER_KEYS, VisibilityTracker, is_text_input

_FILMSTRIP_CELL_SIZE = QSize(78, 80)
_SCORE_WIDTH = 50  # Of a caption, including the tile's margins.
_MAX_WIDGET_SIZE = 2**24 - 1


class RankGrid(FeaturedGrid):
    """A grid that always has a cursor, pinned to the first row until the user moves it."""

    stack_clicked = Signal()

    def __init__(self, thumbnails: ThumbnailCache, listing: Listing) -> None:
        self.listing = listing
        self.is_filmstrip = False
        self.outlined_rows: Sequence[int] = ()
        """Rows to outline, in addition to the selected rows."""
        self.visibility: dict[Face, VisibilityTracker] = defaultdict(VisibilityTracker)
        self.is_pinned_to_top = True
        super().__init__(thumbnails, "Ranked photos", listing.view.tile_size, self._get_caption)
        self._ids = np.empty(0, np.int64)
        self._tile_painter = TilePainter(self, self)
        self.setItemDelegate(self._tile_painter)
        self.setHorizontalScrollMode(FaceGrid.ScrollMode.ScrollPerPixel)
        self.setDragDropMode(FaceGrid.DragDropMode.DragOnly)
        self.faces_model.get_badge_texts = self._get_badge_texts
        self.selection_changed.connect(self._unpin_from_top)

    @property
    def cursor_row(self) -> int:
        return self.currentIndex().row()

    def get_cursor_entry(self) -> ListingEntry | None:
        return self.listing.get_entry(self.cursor_row) if self.get_current_face() else None

    def go_to_row(self, row: int) -> None:
        """Move the cursor to `row`, clamped, without emitting `selection_changed`."""
        if self.faces:
            self.is_pinned_to_top = False
            with QSignalBlocker(self):
                self.select_rows([min(max(row, 0), len(self.faces) - 1)])
            self.scroll_to_cursor()

    def scroll_to_cursor(self) -> None:
        centred = FaceGrid.ScrollHint.PositionAtCenter
        self.scrollTo(
            self.currentIndex(), centred if self.is_filmstrip else FaceGrid.ScrollHint.EnsureVisible
        )

    def pin_to_top(self) -> None:
        """Move the cursor to the first row, and keep it there when the rows change."""
        self.go_to_row(0)
        self.is_pinned_to_top = True

    def sync_with_listing(self) -> None:
        """Reload the rows, keeping the cursor's photo and its vertical position on screen."""
        listing = self.listing
        self._update_featured_count()
        ids = listing.table.ids[listing.rows.record_indices]
        faces = listing.table.faces[listing.rows.record_indices].tolist()
        if np.array_equal(ids, self._ids):
            self.replace_faces(faces, None, None)
            return
        old_row, old_rect = self.cursor_row, self.visualRect(self.currentIndex())
        selected, cursor_rows = [0], [0]
        if old_row >= 0 and not self.is_pinned_to_top:
            cursor_rows = listing.find_rows(self._ids[old_row : old_row + 1])
            cursor_rows = cursor_rows or [min(old_row, len(faces) - 1)]
            selected = listing.find_rows(self._ids[self.get_selected_rows()]) or cursor_rows
        self._ids = ids
        self.replace_faces(
            faces, selected if faces else [], faces[cursor_rows[0]] if faces else None
        )
        if self.is_filmstrip:
            self.scroll_to_cursor()
        elif self.cursor_row != old_row and old_rect.intersects(self.viewport().rect()):
            scroll_offset = self.visualRect(self.currentIndex()).top() - old_rect.top()
            self.verticalScrollBar().setValue(self.verticalScrollBar().value() + scroll_offset)

    def set_filmstrip(self, is_filmstrip: bool) -> None:
        self.is_filmstrip = is_filmstrip
        self._update_featured_count()
        self.setWrapping(not is_filmstrip)
        self.setMinimumHeight(_FILMSTRIP_CELL_SIZE.height() if is_filmstrip else 0)
        self.setMaximumHeight(_FILMSTRIP_CELL_SIZE.height() if is_filmstrip else _MAX_WIDGET_SIZE)
        policy = Qt.ScrollBarPolicy
        self.setVerticalScrollBarPolicy(
            policy.ScrollBarAlwaysOff if is_filmstrip else policy.ScrollBarAsNeeded
        )
        self.set_cell_size(self.listing.view.tile_size)

    def set_cell_size(self, side: int) -> None:
        if not self.is_filmstrip:
            super().set_cell_size(side)
        elif self.gridSize() != _FILMSTRIP_CELL_SIZE:
            self.setGridSize(_FILMSTRIP_CELL_SIZE)

    def get_caption_height(self) -> int:
        if self.is_filmstrip:
            return 0
        view = self.listing.view
        return CAPTION_HEIGHT + DETAIL_HEIGHT * (view.shows_dates + view.shows_file_names)

    def get_cursor_position(self) -> QPoint:
        """Return the global position of the cursor's cell, for a keyboard context menu."""
        return self.viewport().mapToGlobal(self.visualRect(self.currentIndex()).center())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Pass letters and Enter to the page, and in filmstrip mode the arrow keys too."""
        if (
            is_text_input(event)
            or event.key() in ENTER_KEYS
            or (self.is_filmstrip and event.key() in ARROW_STEPS)
        ):
            QWidget.keyPressEvent(self, event)
        else:
            super().keyPressEvent(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        super().mousePressEvent(event)
        if self._is_on_stack_badge(event):
            self.stack_clicked.emit()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if not self._is_on_stack_badge(event):
            super().mouseDoubleClickEvent(event)

    def _update_featured_count(self) -> None:
        self.set_featured_count(0 if self.is_filmstrip else self.listing.featured_count)

    def _is_on_stack_badge(self, event: QMouseEvent) -> bool:
        index = self.indexAt(event.position().toPoint())
        if event.button() != Qt.MouseButton.LeftButton or not index.isValid():
            return False
        entry = self.listing.get_entry(index.row())
        badge = self._tile_painter.get_stack_badge_rect(QRectF(self.visualRect(index)), entry)
        return entry.stack_size > 1 and badge.adjusted(-4, -4, 4, 4).contains(event.position())

    def _unpin_from_top(self) -> None:
        self.is_pinned_to_top = False

    def _get_caption(self, row: int) -> tuple[str, str]:
        if row >= len(self.listing.rows):  # A screen reader may ask about a row as it is removed.
            return "", ""
        entry = self.listing.get_entry(row)
        prefix = "Moment " if entry.is_open and not self.listing.sorts_by_moment else ""
        score_text = f"{prefix}{entry.sort_score:.1f}" if entry.face.is_detected else ""
        if entry.bin:
            return score_text, f"your {entry.bin}"
        return score_text, self._get_minor_flaw_text(row, entry)

    def _get_minor_flaw_text(self, row: int, entry: ListingEntry) -> str:
        """Return a flaw of a featured tile that has no badge, if its text fits the caption."""
        if row >= self.featured_count or entry.flaws:
            return ""
        max_width = self.visualRect(self.faces_model.index(row)).width() - _SCORE_WIDTH
        texts = describe_noticeable_flaws(entry).values()
        return next(
            (text for text in texts if self.fontMetrics().horizontalAdvance(text) <= max_width), ""
        )

    def _get_badge_texts(self, row: int) -> list[str]:
        return describe_badges(self.listing.get_entry(row)) if row < len(self.listing.rows) else []
