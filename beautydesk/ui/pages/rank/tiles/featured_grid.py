"""A grid of faces that can show its first tiles large."""

import functools

from PySide6.QtCore import (
    QItemSelection,
    QItemSelectionModel,
    QModelIndex,
    QPoint,
    QRect,
    QRectF,
    Qt,
)
from PySide6.QtGui import QPainter, QPaintEvent, QRegion
from PySide6.QtWidgets import QAbstractItemView, QStyle

from beautydesk.ui.pages.rank.tiles.featured_layout import FeaturedLayout
from beautydesk.ui.widgets import theme
from beautydesk.ui.widgets.face_grid import FaceDelegate, FaceGrid
from beautydesk.ui.widgets.face_model import ModelIndex

_ACTION = QAbstractItemView.CursorAction
_VERTICAL_STEPS = {
    _ACTION.MoveUp: -1,
    _ACTION.MoveDown: 1,
    _ACTION.MovePageUp: -3,
    _ACTION.MovePageDown: 3,
}
_DIVIDER_TEXT_MARGIN = 8

_create_layout = functools.lru_cache(maxsize=1)(FeaturedLayout)


class FeaturedGrid(FaceGrid):
    """Overrides the geometry of `QListView`, whose rows have one height, if tiles are featured."""

    _featured_count = 0

    @property
    def featured_count(self) -> int:
        return min(self._featured_count, len(self.faces))

    def set_featured_count(self, count: int) -> None:
        if count != self._featured_count:
            self._featured_count = count
            self.doItemsLayout()

    def visualRect(self, index: ModelIndex) -> QRect:
        if not (index.isValid() and (layout := self._get_layout())):
            return super().visualRect(index)
        return layout.get_tile_rect(index.row()).translated(0, -self.verticalOffset())

    def indexAt(self, point: QPoint) -> QModelIndex:
        if not (layout := self._get_layout()):
            return super().indexAt(point)
        rows = layout.find_tiles(QRect(point.x(), point.y() + self.verticalOffset(), 1, 1))
        return self.faces_model.index(rows[0] if rows else -1)

    def scrollTo(
        self, index: ModelIndex, hint: FaceGrid.ScrollHint = FaceGrid.ScrollHint.EnsureVisible
    ) -> None:
        if not (index.isValid() and (layout := self._get_layout())):
            super().scrollTo(index, hint)
            return
        rect, scroll_bar = layout.get_tile_rect(index.row()), self.verticalScrollBar()
        offset = max(scroll_bar.value(), rect.bottom() + 1 - self.viewport().height())
        scroll_bar.setValue(0 if index.row() < self.featured_count else min(offset, rect.top()))

    def moveCursor(self, action: _ACTION, modifiers: Qt.KeyboardModifier) -> QModelIndex:
        if not (layout := self._get_layout()):
            return super().moveCursor(action, modifiers)
        row, last_row = max(0, self.currentIndex().row()), len(self.faces) - 1
        step = _VERTICAL_STEPS.get(action, 0)
        for _ in range(abs(step)):
            row = layout.find_vertical_neighbour(row, 1 if step > 0 else -1)
        rows_by_action = {
            _ACTION.MoveLeft: max(0, row - 1),
            _ACTION.MoveRight: min(last_row, row + 1),
            _ACTION.MoveHome: 0,
            _ACTION.MoveEnd: last_row,
        }
        return self.faces_model.index(rows_by_action.get(action, row))

    def setSelection(self, rect: QRect, command: QItemSelectionModel.SelectionFlag) -> None:
        """Select the rows from the tile at the first corner of `rect` to the tile at the last."""
        if not self.featured_count:
            super().setSelection(rect, command)
            return
        corner_indices = map(self.indexAt, (rect.topLeft(), rect.bottomRight()))
        indices = sorted(filter(QModelIndex.isValid, corner_indices), key=QModelIndex.row)
        selection = QItemSelection(indices[0], indices[-1]) if indices else QItemSelection()
        self.selectionModel().select(selection, command)

    def visualRegionForSelection(self, selection: QItemSelection) -> QRegion:
        if not self.featured_count:
            return super().visualRegionForSelection(selection)
        return QRegion(self.viewport().rect())

    def updateGeometries(self) -> None:
        if not (layout := self._get_layout()):
            super().updateGeometries()
            return
        QAbstractItemView.updateGeometries(self)
        self.horizontalScrollBar().setRange(0, 0)
        self.verticalScrollBar().setPageStep(self.viewport().height())
        self.verticalScrollBar().setRange(0, max(0, layout.height - self.viewport().height()))

    def paintEvent(self, event: QPaintEvent) -> None:
        if not (layout := self._get_layout()):
            super().paintEvent(event)
            return
        with QPainter(self.viewport()) as painter:
            for row in layout.find_tiles(event.rect().translated(0, self.verticalOffset())):
                self._paint_tile(painter, self.faces_model.index(row))
            if other_count := len(self.faces) - self.featured_count:
                painter.setPen(theme.get_colour("muted"))
                text_rect = layout.divider_rect.translated(
                    _DIVIDER_TEXT_MARGIN, -self.verticalOffset()
                )
                painter.drawText(text_rect, Qt.AlignmentFlag.AlignBottom, f"{other_count:,} more")

    def _paint_tile(self, painter: QPainter, index: QModelIndex) -> None:
        state, delegate = QStyle.StateFlag.State_None, self.itemDelegate()
        assert isinstance(delegate, FaceDelegate)
        if self.selectionModel().isSelected(index):
            state |= QStyle.StateFlag.State_Selected
        if self.hasFocus() and index == self.currentIndex():
            state |= QStyle.StateFlag.State_HasFocus
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        delegate.paint_cell(painter, QRectF(self.visualRect(index)), index.row(), state)
        painter.restore()

    def _get_layout(self) -> FeaturedLayout | None:
        """Return the layout for the current size, or None if no tile is featured."""
        if not self.featured_count:
            return None
        # Always reserve the scroll bar's width, or showing and hiding it would resize the tiles.
        return _create_layout(
            self.width() - self.verticalScrollBar().sizeHint().width() - 2,
            self.height(),
            len(self.faces),
            self.featured_count,
            self._preferred_cell_size,
            self.get_caption_height(),
        )
