"""A virtualised grid of faces: only the visible cells are loaded and drawn."""

import math
from collections.abc import Sequence

from PySide6.QtCore import (
    QItemSelection,
    QItemSelectionModel,
    QRectF,
    QSignalBlocker,
    QSize,
    Qt,
    Signal,
)
from PySide6.QtGui import QFontMetrics, QKeyEvent, QPainter, QPen, QResizeEvent
from PySide6.QtWidgets import QListView, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from beautydesk.faces.face import Face
from beautydesk.ui.state.thumbnails import ThumbnailCache, ThumbnailKind
from beautydesk.ui.widgets import theme
from beautydesk.ui.widgets.dragging import drag_faces
from beautydesk.ui.widgets.drawing import draw_thumbnail, fill_rounded_rect, stroke_rounded_rect
from beautydesk.ui.widgets.face_model import CaptionProvider, FaceModel, ModelIndex

CAPTION_HEIGHT = 22
_SMALL_CELL_WIDTH = 80


class FaceGrid(QListView):
    selection_changed = Signal()
    """Emitted when the selection or the current face changes, except through `set_faces`."""

    def __init__(
        self,
        thumbnails: ThumbnailCache,
        name: str,
        cell_size: int,
        caption: CaptionProvider | None = None,
        thumbnail_kind: ThumbnailKind = ThumbnailKind.PORTRAIT,
    ) -> None:
        super().__init__()
        self.thumbnails = thumbnails
        self.thumbnail_kind = thumbnail_kind
        self.faces_model = FaceModel(caption)
        self._preferred_cell_size, self._column_count, self._is_scrollable = cell_size, 0, True
        self.setAccessibleName(name)
        self.setModel(self.faces_model)
        self.setItemDelegate(FaceDelegate(self))
        self.setFlow(QListView.Flow.LeftToRight)
        self.setWrapping(True)
        self.setUniformItemSizes(True)
        self.setResizeMode(QListView.ResizeMode.Adjust)
        self.setSelectionMode(QListView.SelectionMode.ExtendedSelection)
        self.setEditTriggers(QListView.EditTrigger.NoEditTriggers)
        self.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.selectionModel().selectionChanged.connect(self.selection_changed)
        self.selectionModel().currentChanged.connect(self.selection_changed)
        thumbnails.updated.connect(self.on_thumbnails_updated)
        self.set_faces([])

    @property
    def faces(self) -> Sequence[Face]:
        return self.faces_model.faces

    def set_faces(self, faces: Sequence[Face]) -> None:
        """Display `faces`, keeping the same faces selected at their new rows."""
        selected_faces, current = set(self.get_selected_faces()), self.get_current_face()
        rows = (
            [row for row, face in enumerate(faces) if face in selected_faces]
            if selected_faces
            else None
        )
        self.replace_faces(faces, rows, current)

    def replace_faces(
        self, faces: Sequence[Face], selected_rows: Sequence[int] | None, current: Face | None
    ) -> None:
        """Display `faces` and select `selected_rows`, or keep the selected rows if that is None."""
        with QSignalBlocker(self):
            self.faces_model.set_faces(faces)
            if selected_rows is not None:
                self.select_rows(selected_rows, current)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus if faces else Qt.FocusPolicy.NoFocus)
        self.set_cell_size(self._preferred_cell_size)
        self.viewport().update()

    def select_rows(self, rows: Sequence[int], current: Face | None = None) -> None:
        """Select `rows` without scrolling.

        `current` becomes the current face if it is among them, and otherwise the first one does.
        """
        selection, index = QItemSelection(), self.faces_model.index
        range_starts = [
            row_index for i, row_index in enumerate(rows) if not i or rows[i - 1] != row_index - 1
        ]
        range_ends = [
            row_index
            for i, row_index in enumerate(rows)
            if i == len(rows) - 1 or rows[i + 1] != row_index + 1
        ]
        for first, last in zip(range_starts, range_ends, strict=True):
            selection.select(index(first), index(last))
        row = next((row for row in rows if self.faces[row] == current), rows[0] if rows else -1)
        self.setAutoScroll(False)
        self.selectionModel().setCurrentIndex(
            index(row), QItemSelectionModel.SelectionFlag.NoUpdate
        )
        self.selectionModel().select(selection, QItemSelectionModel.SelectionFlag.ClearAndSelect)
        self.setAutoScroll(True)

    def get_selected_rows(self) -> list[int]:
        selection = self.selectionModel().selection()
        spans = (selection.at(i) for i in range(selection.count()))
        return sorted({row for span in spans for row in range(span.top(), span.bottom() + 1)})

    def get_selected_faces(self) -> list[Face]:
        return [self.faces[row] for row in self.get_selected_rows()]

    def get_current_face(self) -> Face | None:
        row = self.currentIndex().row()
        return self.faces[row] if 0 <= row < len(self.faces) else None

    def set_cell_size(self, cell_size: int) -> None:
        """Set the approximate cell width in pixels. Cells are stretched to fill each row."""
        self._preferred_cell_size = cell_size
        # Always reserve the scroll bar's width, or showing and hiding it would resize the cells.
        may_have_scroll_bar = (
            self.verticalScrollBarPolicy() != Qt.ScrollBarPolicy.ScrollBarAlwaysOff
        )
        available_width = (
            self.width() - may_have_scroll_bar * self.verticalScrollBar().sizeHint().width() - 2
        )
        width = max(
            16,
            available_width // (self._column_count or max(1, round(available_width / cell_size))),
        )
        height = width + self.get_caption_height()
        if self.gridSize() != QSize(width, height):
            self.setGridSize(QSize(width, height))
        self.verticalScrollBar().setSingleStep(height // 4)
        if not self._is_scrollable:
            self.setFixedHeight(
                max(1, math.ceil(len(self.faces) / self._column_count)) * height + 2
            )

    def get_caption_height(self) -> int:
        return CAPTION_HEIGHT if self.faces_model.get_caption else 0

    def set_column_count(self, column_count: int) -> None:
        """Use exactly `column_count` columns, regardless of the resulting cell width."""
        self._column_count = column_count
        self.set_cell_size(self._preferred_cell_size)

    def disable_scrolling(self, column_count: int) -> FaceGrid:
        """Use `column_count` columns and a height that fits all faces, and return `self`."""
        self._is_scrollable = False
        self.set_column_count(column_count)
        return self

    def on_thumbnails_updated(self) -> None:
        self.viewport().update()

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        """Select the current face on entry by Tab, because shortcuts act on the selection.

        Focus events cannot be used: Qt reports the same focus reason when it hides the focused
        widget.
        """
        super().keyReleaseEvent(event)
        is_tab = event.key() in (Qt.Key.Key_Tab, Qt.Key.Key_Backtab)
        is_multi_select = self.selectionMode() == QListView.SelectionMode.ExtendedSelection
        if is_tab and is_multi_select and self.get_current_face() and not self.get_selected_rows():
            self.select_rows([self.currentIndex().row()])

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.set_cell_size(self._preferred_cell_size)
        super().resizeEvent(event)

    def startDrag(self, actions: Qt.DropAction) -> None:
        if faces := self.get_selected_faces():
            drag_faces(self, faces, self.thumbnails)


class FaceDelegate(QStyledItemDelegate):
    """Paints a rounded image above a caption. Override `paint_cell` to draw more."""

    def __init__(self, grid: FaceGrid) -> None:
        super().__init__(grid)
        self.grid = grid

    @property
    def radius(self) -> int:
        return 5 if self.grid.gridSize().width() < _SMALL_CELL_WIDTH else 8

    def get_frame_rect(self, cell: QRectF) -> QRectF:
        """Return the square within `cell` that the image occupies."""
        gap = 2 if cell.width() < _SMALL_CELL_WIDTH else 4
        square = QRectF(cell.left(), cell.top(), cell.width(), cell.width())
        return square.adjusted(gap, gap, -gap, -gap)

    def sizeHint(self, option: QStyleOptionViewItem, index: ModelIndex) -> QSize:
        return self.grid.gridSize()

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: ModelIndex) -> None:
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        cell = QRectF(option.rect.topLeft(), self.grid.gridSize())
        self.paint_cell(painter, cell, index.row(), option.state)
        painter.restore()

    def paint_cell(
        self, painter: QPainter, cell: QRectF, row: int, state: QStyle.StateFlag
    ) -> None:
        frame = self.get_frame_rect(cell)
        self.paint_image(painter, frame, row)
        self.paint_selection(painter, frame, state)
        self.paint_caption(painter, frame, row, state)

    def paint_image(self, painter: QPainter, frame: QRectF, row: int) -> bool:
        """Paint the thumbnail of `row` in `frame`. Return False if it has not loaded yet."""
        grid = self.grid
        size = frame.width() * grid.devicePixelRatioF()
        pixmap = grid.thumbnails.get_pixmap(grid.faces[row], grid.thumbnail_kind, size)
        if not pixmap or pixmap.width() != pixmap.height():
            fill_rounded_rect(
                painter, frame.adjusted(1, 1, -1, -1), theme.get_colour("recessed"), self.radius
            )
        if pixmap:
            draw_thumbnail(painter, pixmap, frame, self.radius)
        return bool(pixmap)

    def paint_selection(self, painter: QPainter, frame: QRectF, state: QStyle.StateFlag) -> None:
        if state & QStyle.StateFlag.State_Selected:
            stroke_rounded_rect(painter, frame, QPen(theme.get_colour("accent"), 3), self.radius)
        elif state & QStyle.StateFlag.State_HasFocus:
            stroke_rounded_rect(painter, frame, QPen(theme.get_colour("muted"), 2), self.radius)

    def paint_caption(
        self, painter: QPainter, frame: QRectF, row: int, state: QStyle.StateFlag
    ) -> None:
        if not (self.grid.faces_model.get_caption and self.grid.get_caption_height()):
            return
        primary, secondary = self.grid.faces_model.get_caption(row)
        text_rect = QRectF(
            frame.left() + 2, frame.bottom() + 2, frame.width() - 4, CAPTION_HEIGHT - 2
        )
        painter.save()
        bold_font = painter.font()
        bold_font.setBold(True)
        available_width = int(text_rect.width()) - QFontMetrics(bold_font).horizontalAdvance(
            f"{primary} ".lstrip()
        )
        if primary and painter.fontMetrics().horizontalAdvance(secondary) > available_width:
            secondary = secondary.rpartition(" ")[2]  # "your 10" becomes "10".
        secondary = painter.fontMetrics().elidedText(
            secondary, Qt.TextElideMode.ElideMiddle, available_width
        )
        painter.setPen(theme.get_colour("muted"))
        alignment = Qt.AlignmentFlag.AlignRight if primary else Qt.AlignmentFlag.AlignHCenter
        painter.drawText(text_rect, alignment | Qt.AlignmentFlag.AlignVCenter, secondary)
        painter.setFont(bold_font)
        painter.setPen(
            theme.get_colour("accent" if state & QStyle.StateFlag.State_Selected else "foreground")
        )
        painter.drawText(text_rect, Qt.AlignmentFlag.AlignVCenter, primary)
        painter.restore()
