"""The widget for one of the ten bins: a heading above its faces, best first."""

import math
from collections.abc import Sequence

from PySide6.QtCore import QPoint, QRect, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QAbstractButton, QScrollBar, QWidget

from beautydesk.faces.face import Face
from beautydesk.sorting.decisions import BINS
from beautydesk.ui.pages.sort.board_layout import BIN_PADDING
from beautydesk.ui.state.thumbnails import ThumbnailCache, ThumbnailKind
from beautydesk.ui.widgets import theme
from beautydesk.ui.widgets.drawing import fill_rounded_rect, stroke_rounded_rect
from beautydesk.ui.widgets.face_grid import FaceDelegate, FaceGrid
from beautydesk.ui.widgets.keyboard import ARROW_STEPS, ENTER_KEYS
from beautydesk.util.formatting import format_count

_INSET = BIN_PADDING // 2
_HEADING_HEIGHT = 30
_GRID_TOP = _INSET + _HEADING_HEIGHT + 2
RESERVED_HEIGHT = _GRID_TOP + _INSET
"""The part of a bin's height that its cells cannot use, in pixels."""

_RADIUS = 10
_MIN_OPACITY, _MAX_OPACITY = 14, 255  # The accent's opacity on bins 1 and 10.
_INVERT_TEXT_OPACITY = 165
_SCROLL_BAR_WIDTH = 6
_MARK_THICKNESS = 4
_RELOAD_DELAY_MS = 60


def paint_bin_colour(painter: QPainter, rect: QRectF, number: int, radius: float) -> None:
    """Fill `rect` with the colour of bin `number`, and set a pen that is legible on it."""
    fraction = BINS.index(number) / (len(BINS) - 1)
    opacity = round(_MIN_OPACITY + (_MAX_OPACITY - _MIN_OPACITY) * fraction**1.6)
    fill_rounded_rect(painter, rect, theme.get_colour("accent", opacity), radius)
    painter.setPen(
        theme.get_colour("on_accent" if opacity > _INVERT_TEXT_OPACITY else "foreground")
    )


class BinHeading(QAbstractButton):
    """A button that displays a bin's number and face count."""

    def __init__(self, number: int, parent: QWidget) -> None:
        super().__init__(parent)
        self._number = number
        self.set_count(0)
        self.setToolTip(f"Put the face in bin {number} (key {number % 10})")
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # The digit keys are the keyboard equivalent.

    def set_count(self, count: int) -> None:
        self._count = count
        self.setAccessibleName(f"Bin {self._number}, {format_count(count, 'face')}")
        self.update()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        """Ignore the second click, which would bin the next face before it is seen."""

    def paintEvent(self, event: QPaintEvent) -> None:
        text_rect, alignment = self.rect().adjusted(6, 0, -5, 0), Qt.AlignmentFlag.AlignVCenter
        number_font = self.font()
        number_font.setPointSize(13)
        number_font.setBold(True)
        with QPainter(self) as painter:
            paint_bin_colour(painter, QRectF(self.rect()), self._number, _RADIUS - _INSET)
            painter.setFont(number_font)
            painter.drawText(text_rect, alignment, str(self._number))
            text_rect.adjust(painter.fontMetrics().horizontalAdvance(str(self._number)), 0, 0, 0)
            painter.setFont(self.font())
            count_text = f"×{self._count}"
            if self._count and self.fontMetrics().horizontalAdvance(count_text) < text_rect.width():
                painter.drawText(text_rect, alignment | Qt.AlignmentFlag.AlignRight, count_text)


class _BinDelegate(FaceDelegate):
    def __init__(self, grid: FaceGrid) -> None:
        super().__init__(grid)
        self.unloaded_rows: set[int] = set()
        """The rows that were painted without their thumbnail."""

    def paint_image(self, painter: QPainter, frame: QRectF, row: int) -> bool:
        if not (is_loaded := super().paint_image(painter, frame, row)):
            self.unloaded_rows.add(row)
        return is_loaded


class BinGrid(FaceGrid):
    edge_reached = Signal(int)
    """Carries -1 or 1 when the Left or Right key cannot move further within the row."""
    open_requested = Signal()
    """Emitted on Enter and on a double click."""

    def __init__(self, number: int, thumbnails: ThumbnailCache) -> None:
        name = f"Bin {number}, best first"
        super().__init__(thumbnails, name, 80, thumbnail_kind=ThumbnailKind.CROP)
        self.column_count = 1
        self.insertion_index: int | None = None
        """The index before which the insertion mark is painted, or None for no mark."""
        self.faces_model.get_badge_texts = lambda row: [
            f"Number {row + 1:,} of {len(self.faces):,} in bin {number}"
        ]
        self._delegate = _BinDelegate(self)
        self._reload_timer = QTimer(self, singleShot=True, interval=_RELOAD_DELAY_MS)
        self._reload_timer.timeout.connect(self._update_loaded_rows)
        self.setItemDelegate(self._delegate)
        self.setDragDropMode(FaceGrid.DragDropMode.DragOnly)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.doubleClicked.connect(self.open_requested)

    def set_column_count(self, column_count: int) -> None:
        self.column_count = column_count
        super().set_column_count(column_count)

    def on_thumbnails_updated(self) -> None:
        """Schedule `_update_loaded_rows`. Repainting all cells would starve the loader thread."""
        if self._delegate.unloaded_rows and not self._reload_timer.isActive():
            self._reload_timer.start()

    def find_insertion_index(self, point: QPoint) -> int:
        """Return the index of the gap between cells that is nearest to `point`."""
        cell_size = self.gridSize().width()
        x, y = point.x() / cell_size, (point.y() + self.verticalOffset()) / cell_size
        if self.column_count == 1:
            index = round(y)
        else:
            index = math.floor(y) * self.column_count + min(max(round(x), 0), self.column_count)
        return min(max(index, 0), len(self.faces))

    def get_content_bottom(self) -> int:
        """Return the y coordinate of the bottom of the last row."""
        row_count = math.ceil(len(self.faces) / self.column_count)
        return row_count * self.gridSize().height() - self.verticalOffset()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        """Propagate a press on the empty area to the bin."""
        if self.indexAt(event.position().toPoint()).isValid():
            super().mousePressEvent(event)
        else:
            event.ignore()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        row = self.currentIndex().row()
        step = ARROW_STEPS[event.key()] if event.key() in (Qt.Key.Key_Left, Qt.Key.Key_Right) else 0
        is_in_row = (row + step) // self.column_count == row // self.column_count
        if event.key() in ENTER_KEYS:
            self.open_requested.emit()
        elif step and not (is_in_row and row + step < len(self.faces)):
            self.edge_reached.emit(step)
        else:
            super().keyPressEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if self.insertion_index is not None:
            with QPainter(self.viewport()) as painter:
                mark = self._get_mark_rect(self.insertion_index)
                fill_rounded_rect(
                    painter, mark, theme.get_colour("foreground"), _MARK_THICKNESS / 2
                )

    def _update_loaded_rows(self) -> None:
        """Repaint each unloaded row whose thumbnail has arrived, and discard those out of view."""
        for row in list(self._delegate.unloaded_rows):
            cell = self.visualRect(self.faces_model.index(row))
            is_visible = cell.intersects(self.viewport().rect())
            if not is_visible or self.thumbnails.get_pixmap(self.faces[row], self.thumbnail_kind):
                self._delegate.unloaded_rows.remove(row)
                self.viewport().update(cell)

    def _get_mark_rect(self, index: int) -> QRectF:
        """Return the bar before the cell at `index`, or after the last cell."""
        is_after = index >= len(self.faces)
        cell = QRectF(self.visualRect(self.faces_model.index(min(index, len(self.faces) - 1))))
        if self.column_count == 1:
            y = (cell.bottom() if is_after else cell.top()) - _MARK_THICKNESS / 2
            y = min(max(y, 0), self.height() - _MARK_THICKNESS)
            return QRectF(cell.left(), y, cell.width(), _MARK_THICKNESS)
        x = (cell.right() if is_after else cell.left()) - _MARK_THICKNESS / 2
        x = min(max(x, 0), self.width() - _MARK_THICKNESS)
        return QRectF(x, cell.top(), _MARK_THICKNESS, cell.height())


class Bin(QWidget):
    background_clicked = Signal()

    def __init__(self, number: int, thumbnails: ThumbnailCache, parent: QWidget) -> None:
        super().__init__(parent)
        self.number, self.is_highlighted = number, False
        self.heading, self.grid = BinHeading(number, self), BinGrid(number, thumbnails)
        self.grid.setParent(self)
        # An overlay, because the grid's own scroll bar would take a fifth of a narrow bin's width.
        self._scroll_bar = QScrollBar(self)
        self._scroll_bar.setAccessibleName(f"Scroll bin {number}")
        self._scroll_bar.hide()
        grid_bar = self.grid.verticalScrollBar()
        grid_bar.rangeChanged.connect(self._sync_scroll_bar)
        grid_bar.valueChanged.connect(self._scroll_bar.setValue)
        self._scroll_bar.valueChanged.connect(grid_bar.setValue)

    def set_faces(self, faces: Sequence[Face]) -> None:
        if faces != self.grid.faces:
            self.grid.replace_faces(faces, [], None)
            self.heading.set_count(len(faces))

    def set_bounds(self, bounds: QRect, cell_size: int) -> None:
        """Move the bin to `bounds`, and centre as many columns of `cell_size` as fit in it."""
        self.setGeometry(bounds)
        width, grid_height = bounds.width(), bounds.height() - RESERVED_HEIGHT
        column_count = max(1, (width - BIN_PADDING) // cell_size)
        grid_width = column_count * cell_size + 2  # `FaceGrid` reserves two pixels.
        self.heading.setGeometry(_INSET, _INSET, width - BIN_PADDING, _HEADING_HEIGHT)
        self.grid.setGeometry((width - grid_width) // 2 + 1, _GRID_TOP, grid_width, grid_height)
        self.grid.set_column_count(column_count)
        self._scroll_bar.setGeometry(
            width - _SCROLL_BAR_WIDTH - 1, _GRID_TOP, _SCROLL_BAR_WIDTH, grid_height - _INSET
        )

    def show_drop_target(self, is_highlighted: bool, insertion_index: int | None = None) -> None:
        """Set the bin's highlight, and its insertion mark unless `insertion_index` is None."""
        if (is_highlighted, insertion_index) != (self.is_highlighted, self.grid.insertion_index):
            self.is_highlighted, self.grid.insertion_index = is_highlighted, insertion_index
            self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self.background_clicked.emit()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        """Ignore the second click, which would bin the next face before it is seen."""

    def paintEvent(self, event: QPaintEvent) -> None:
        fill, outline = ("accent_tint", "accent") if self.is_highlighted else ("card", "line")
        rect = QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5)
        with QPainter(self) as painter:
            fill_rounded_rect(painter, rect, theme.get_colour(fill), _RADIUS)
            stroke_rounded_rect(painter, rect, QPen(theme.get_colour(outline)), _RADIUS)

    def _sync_scroll_bar(self, minimum: int, maximum: int) -> None:
        self._scroll_bar.setRange(minimum, maximum)
        self._scroll_bar.setPageStep(self.grid.height())
        self._scroll_bar.setVisible(maximum > minimum)
