"""The table of faces, with a row per person and a column per take."""

from collections.abc import Mapping
from typing import Any

from PySide6.QtCore import (
    QAbstractTableModel,
    QModelIndex,
    QObject,
    QPersistentModelIndex,
    QRectF,
    QSize,
    Qt,
    Signal,
)
from PySide6.QtGui import QImage, QKeyEvent, QPainter, QPen
from PySide6.QtWidgets import (
    QHeaderView,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
)

from beautydesk.actions.load_shot import LoadedShot
from beautydesk.ranking.face_table import to_natural_sort_key
from beautydesk.transfer.fit import Rejection
from beautydesk.transfer.shot import Selection
from beautydesk.ui.widgets import theme
from beautydesk.ui.widgets.drawing import draw_rounded_image, fill_rounded_rect, stroke_rounded_rect
from beautydesk.ui.widgets.keyboard import ENTER_KEYS
from beautydesk.ui.widgets.text import format_tooltip, sanitise_text

MAX_CELL_SIZE, _MIN_CELL_SIZE = 150, 84
_PADDING, _RADIUS, _BADGE_SIZE = 5, 8, 20
_REJECTED_OPACITY = 0.4
_STYLE_SHEET = """
QTableView, QHeaderView { background: transparent; border: none; outline: none; }
QHeaderView::section { background: transparent; border: none; padding: 4px; }
"""
_ROLE = Qt.ItemDataRole
_ROOT = QModelIndex()

Cell = tuple[int, int]
"""A person index and a take index."""
Index = QModelIndex | QPersistentModelIndex


class TakeModel(QAbstractTableModel):
    """Has a row for each person with two faces or more in `thumbnails`."""

    def __init__(
        self, loaded: LoadedShot, thumbnails: Mapping[Cell, QImage], parent: QObject
    ) -> None:
        super().__init__(parent)
        self.loaded, self.thumbnails = loaded, thumbnails
        shot, sources = loaded
        self.takes = sorted(
            shot.take_indices,
            key=lambda take: (
                sources[take].seconds is not None,
                to_natural_sort_key(sources[take].path.name.casefold()),
            ),
        )
        self.persons = [
            person
            for person in range(len(shot.persons))
            if sum((person, take) in thumbnails for take in self.takes) > 1
        ]
        self.selection = Selection(self.takes[0], {})
        self.rejections: dict[Cell, Rejection] = {}
        """For the base of `selection`. A cell that is not fitted yet has no entry."""

    def set_selection(self, selection: Selection) -> None:
        if selection.base != self.selection.base:
            self.rejections = {}
        self.selection = selection
        self.headerDataChanged.emit(Qt.Orientation.Horizontal, 0, len(self.takes) - 1)
        self._notify_views()

    def add_rejection(self, cell: Cell, rejection: Rejection) -> None:
        self.rejections[cell] = rejection
        self._notify_views()

    def get_cell(self, index: Index) -> Cell:
        return self.persons[index.row()], self.takes[index.column()]

    def is_chosen(self, cell: Cell) -> bool:
        (person, take), (base, donors) = cell, self.selection
        return cell in self.thumbnails and donors.get(person, base) == take

    def describe_cell(self, cell: Cell) -> str:
        name = self.format_source(cell[1])
        if rejection := self.rejections.get(cell):
            return f"Cannot use {name}: {rejection}."
        return f"{name}: in the photo" if self.is_chosen(cell) else name

    def format_source(self, take: int) -> str:
        return sanitise_text(self.loaded.sources[take].name)

    def rowCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.persons)

    def columnCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.takes)

    def data(self, index: Index, role: int = _ROLE.DisplayRole) -> Any:
        if not index.isValid() or role not in (_ROLE.AccessibleTextRole, _ROLE.ToolTipRole):
            return None
        text = self.describe_cell(self.get_cell(index))
        is_tooltip = role == _ROLE.ToolTipRole
        return format_tooltip(text) if is_tooltip else f"Person {index.row() + 1}. {text}"

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = _ROLE.DisplayRole
    ) -> Any:
        if orientation != Qt.Orientation.Horizontal:
            return None
        take = self.takes[section]
        seconds, is_base = self.loaded.sources[take].seconds, take == self.selection.base
        title = f"Take {section + 1}" if seconds is None else f"{seconds:.2f} s"
        values: dict[int, object] = {
            _ROLE.DisplayRole: "Base" if is_base else title,
            _ROLE.ForegroundRole: theme.get_colour("accent" if is_base else "muted"),
            _ROLE.ToolTipRole: format_tooltip(
                f"{self.format_source(take)}\nClick to make it the base (B)"
            ),
        }
        return values.get(role)

    def _notify_views(self) -> None:
        last = self.index(len(self.persons) - 1, len(self.takes) - 1)
        self.dataChanged.emit(self.index(0, 0), last)


class TakeTable(QTableView):
    face_chosen = Signal(QModelIndex)
    cursor_moved = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Each person’s face in each take")
        self.setStyleSheet(_STYLE_SHEET)
        self.setItemDelegate(_FaceDelegate(self))
        self.setShowGrid(False)
        self.setTabKeyNavigation(False)
        self.setSelectionMode(QTableView.SelectionMode.NoSelection)
        self.verticalHeader().hide()
        for header in (self.horizontalHeader(), self.verticalHeader()):
            header.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.clicked.connect(self.face_chosen)

    def fit_cells(self, bounds: QSize) -> None:
        """Make the cells as large as fits into `bounds`, and the table no wider than they need."""
        model, margin = self.model(), self.verticalScrollBar().sizeHint().width()
        height = bounds.height() - self.horizontalHeader().sizeHint().height()
        size = min((bounds.width() - margin) // model.columnCount(), height // model.rowCount())
        size = min(max(size, _MIN_CELL_SIZE), MAX_CELL_SIZE)
        for header in (self.horizontalHeader(), self.verticalHeader()):
            header.setDefaultSectionSize(size)
        self.setFixedWidth(min(bounds.width(), size * model.columnCount() + margin))

    def currentChanged(self, current: Index, previous: Index) -> None:
        super().currentChanged(current, previous)
        self.cursor_moved.emit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Space, *ENTER_KEYS):
            self.face_chosen.emit(self.currentIndex())
        else:
            super().keyPressEvent(event)


class _FaceDelegate(QStyledItemDelegate):
    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        model = index.model()
        assert isinstance(model, TakeModel)
        cell, bounds = model.get_cell(index), QRectF(option.rect)
        rect = bounds.adjusted(_PADDING, _PADDING, -_PADDING, -_PADDING)
        painter.save()
        fill_rounded_rect(painter, rect, theme.get_colour("recessed"), _RADIUS)
        if (image := model.thumbnails.get(cell)) is not None:
            if cell in model.rejections:
                image = image.convertToFormat(QImage.Format.Format_Grayscale8)
                painter.setOpacity(_REJECTED_OPACITY)
            draw_rounded_image(painter, image, rect, _RADIUS)
            painter.setOpacity(1)
        if model.is_chosen(cell):
            stroke_rounded_rect(painter, rect, QPen(theme.get_colour("accent"), 3), _RADIUS)
            _draw_badge(painter, rect, "check-bold", "accent", "on_accent")
        elif cell in model.rejections:
            _draw_badge(painter, rect, "cancel", "card", "muted")
        if option.state & QStyle.StateFlag.State_HasFocus:
            pen = QPen(theme.get_colour("foreground"), 1.5)
            stroke_rounded_rect(painter, bounds.adjusted(1, 1, -1, -1), pen, _RADIUS + 3)
        painter.restore()


def _draw_badge(painter: QPainter, rect: QRectF, icon: str, fill: str, colour: str) -> None:
    badge = QRectF(0, 0, _BADGE_SIZE, _BADGE_SIZE)
    badge.moveBottomRight(rect.adjusted(0, 0, -4, -4).bottomRight())
    fill_rounded_rect(painter, badge, theme.get_colour(fill), _BADGE_SIZE / 2)
    theme.get_icon(icon, colour).paint(painter, badge.adjusted(3, 3, -3, -3).toRect())
