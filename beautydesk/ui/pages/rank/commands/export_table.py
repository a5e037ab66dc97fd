"""The preview of a per-person export: a row for each person, followed by their photos."""

from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QRect, QRectF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QPainter, QPen
from PySide6.QtWidgets import QStyle, QStyledItemDelegate, QStyleOptionViewItem, QTableView

from beautydesk.actions.export_photos import ExportGroup
from beautydesk.faces.face import Face
from beautydesk.ui.pages.rank.badges import format_file_name
from beautydesk.ui.state.thumbnails import ThumbnailCache, ThumbnailKind
from beautydesk.ui.widgets import theme
from beautydesk.ui.widgets.drawing import draw_thumbnail, fill_rounded_rect, stroke_rounded_rect
from beautydesk.ui.widgets.face_model import ModelIndex
from beautydesk.ui.widgets.text import format_path, format_tooltip
from beautydesk.util.formatting import format_count

EXISTING_CAPTION = "Already there"
_PERSON_WIDTH, _PHOTO_WIDTH, _ROW_HEIGHT = 300, 112, 132
_CHECK_SIZE, _FACE_DIAMETER, _CAPTION_HEIGHT, _GAP = 22, 64, 20, 4
_UNCHECKED_OPACITY = 0.35
_ROOT_INDEX = QModelIndex()


class ExportTableModel(QAbstractTableModel):
    """Column 0 is a group's checkable person, and the other columns are its photos."""

    def __init__(self) -> None:
        super().__init__()
        self.groups: Sequence[ExportGroup] = []
        self._column_count = 0
        self._user_checks: dict[int | None, bool] = {}
        """The check states that the user has changed, by person id."""

    def set_groups(self, groups: Sequence[ExportGroup]) -> None:
        self.beginResetModel()
        self.groups = groups
        self._column_count = 1 + max((len(group.results) for group in groups), default=0)
        self.endResetModel()

    def is_checked(self, group: ExportGroup) -> bool:
        is_bystander = group.person and group.person.is_bystander
        return self._user_checks.get(_get_person_id(group), not is_bystander)

    def set_checked(self, row: int, is_checked: bool) -> None:
        self._user_checks[_get_person_id(self.groups[row])] = is_checked
        self.dataChanged.emit(self.index(row, 0), self.index(row, self._column_count - 1))

    def get_face(self, index: ModelIndex) -> Face | None:
        """Return the face of the photo at `index`, or None for a person or an empty cell."""
        results = self.groups[index.row()].results
        return results[index.column() - 1].face if 0 < index.column() <= len(results) else None

    def get_texts(self, index: ModelIndex) -> list[str]:
        """Return a person's directory name and summary, or a photo's caption."""
        group = self.groups[index.row()]
        if face := self.get_face(index):
            is_existing = face in group.existing_faces
            return [EXISTING_CAPTION if is_existing else format_file_name(face.path)]
        return [] if index.column() else [group.directory_name, _describe_group(group)]

    def rowCount(self, parent: ModelIndex = _ROOT_INDEX) -> int:
        return 0 if parent.isValid() else len(self.groups)

    def columnCount(self, parent: ModelIndex = _ROOT_INDEX) -> int:
        return 0 if parent.isValid() else self._column_count

    def data(self, index: ModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if not index.isValid():
            return None
        if role in (Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.AccessibleTextRole):
            return ", ".join(self.get_texts(index))
        if role == Qt.ItemDataRole.ToolTipRole and (face := self.get_face(index)):
            return format_tooltip(format_path(face.path))
        if role == Qt.ItemDataRole.CheckStateRole and not index.column():
            is_checked = self.is_checked(self.groups[index.row()])
            return Qt.CheckState.Checked if is_checked else Qt.CheckState.Unchecked
        return None

    def flags(self, index: ModelIndex) -> Qt.ItemFlag:
        if not index.isValid() or (index.column() and not self.get_face(index)):
            return Qt.ItemFlag.NoItemFlags
        return Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable


def _get_person_id(group: ExportGroup) -> int | None:
    return group.person.person_id if group.person else None


def _describe_group(group: ExportGroup) -> str:
    if group.former_name:
        return f"{group.new_count:,} new, was “{group.former_name}”"
    if group.existing_faces:
        return f"{group.new_count:,} new, {len(group.existing_faces):,} already there"
    if group.person and group.person.is_bystander:
        return "Seen once, in a group"
    return format_count(len(group.results), "photo")


class ExportTable(QTableView):
    """A click on a person, or Space anywhere in their row, toggles their check box."""

    checks_changed = Signal()

    def __init__(self, thumbnails: ThumbnailCache) -> None:
        super().__init__()
        self.thumbnails, self.thumbnail_kind = thumbnails, ThumbnailKind.WHOLE
        self.groups_model = ExportTableModel()
        self.setAccessibleName("People and their photos to copy")
        self.setModel(self.groups_model)
        self.setItemDelegate(_CellPainter(self))
        self.setShowGrid(False)
        self.setTabKeyNavigation(False)
        self.setVerticalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        for header, size in (
            (self.horizontalHeader(), _PHOTO_WIDTH),
            (self.verticalHeader(), _ROW_HEIGHT),
        ):
            header.setDefaultSectionSize(size)
            header.hide()
        self.clicked.connect(self._on_clicked)
        self.groups_model.dataChanged.connect(self.checks_changed)
        thumbnails.updated.connect(self.viewport().update)

    def set_groups(self, groups: Sequence[ExportGroup]) -> None:
        """Display `groups`, keeping the current cell and the scroll position."""
        current, scroll_position = self.currentIndex(), self.verticalScrollBar().value()
        self.groups_model.set_groups(groups)
        self.setColumnWidth(0, _PERSON_WIDTH)
        if groups:
            row = min(max(0, current.row()), len(groups) - 1)
            column = min(max(0, current.column()), len(groups[row].results))
            self.setCurrentIndex(self.groups_model.index(row, column))
            self.verticalScrollBar().setValue(scroll_position)

    def get_selected_faces(self) -> list[Face]:
        return list(filter(None, map(self.groups_model.get_face, self.selectedIndexes())))

    def uncheck_selected_persons(self) -> None:
        for index in self.selectedIndexes():
            if not index.column():
                self.groups_model.set_checked(index.row(), False)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space and self.currentIndex().isValid():
            self._toggle_row(self.currentIndex().row())
        else:
            super().keyPressEvent(event)

    def _on_clicked(self, index: QModelIndex) -> None:
        if not index.column():
            self._toggle_row(index.row())

    def _toggle_row(self, row: int) -> None:
        model = self.groups_model
        model.set_checked(row, not model.is_checked(model.groups[row]))


class _CellPainter(QStyledItemDelegate):
    def __init__(self, table: ExportTable) -> None:
        super().__init__(table)
        self._table, self._model = table, table.groups_model

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: ModelIndex) -> None:
        painter.save()
        group, cell = (
            self._model.groups[index.row()],
            option.rect.adjusted(*[_GAP] * 2, *[-_GAP] * 2),
        )
        is_checked, texts = self._model.is_checked(group), self._model.get_texts(index)
        if face := self._model.get_face(index):
            cell.setHeight(cell.width())
            painter.setOpacity(1 if is_checked else _UNCHECKED_OPACITY)
            self._paint_face(painter, face, self._table.thumbnail_kind, cell, 8)
            caption_rect = QRect(cell.left(), cell.bottom() + 2, cell.width(), _CAPTION_HEIGHT)
            _paint_text(painter, caption_rect, texts[0], "muted", Qt.AlignmentFlag.AlignCenter)
            painter.setOpacity(1)
        elif not index.column():
            cell.setHeight(_PHOTO_WIDTH - 2 * _GAP)
            self._paint_person(painter, cell, group, is_checked, texts)
        if option.state & QStyle.StateFlag.State_Selected:
            pen = QPen(theme.get_colour("accent" if self._table.hasFocus() else "disabled"), 3)
            stroke_rounded_rect(painter, QRectF(cell), pen, 8)
        painter.restore()

    def _paint_person(
        self, painter: QPainter, cell: QRect, group: ExportGroup, is_checked: bool, texts: list[str]
    ) -> None:
        fill_rounded_rect(painter, QRectF(cell), theme.get_colour("card"), 8)
        middle = cell.center().y()
        check_rect = QRect(cell.left() + 10, middle - _CHECK_SIZE // 2, _CHECK_SIZE, _CHECK_SIZE)
        icon = ("checkbox-marked", "accent") if is_checked else ("checkbox-blank-outline", "muted")
        theme.get_icon(*icon).paint(painter, check_rect)
        face_rect = QRect(
            check_rect.right() + 10, middle - _FACE_DIAMETER // 2, *[_FACE_DIAMETER] * 2
        )
        if person := group.person:
            self._paint_face(
                painter, person.face, ThumbnailKind.CROP, face_rect, _FACE_DIAMETER / 2
            )
        else:
            theme.get_icon("image-multiple-outline").paint(
                painter, face_rect.adjusted(12, 12, -12, -12)
            )
        left = face_rect.right() + 12
        text_rect = QRect(left, middle, cell.right() - left - _GAP, _CAPTION_HEIGHT)
        _paint_text(painter, text_rect, texts[1], "muted")
        font = painter.font()
        font.setBold(True)
        painter.setFont(font)
        name_rect = text_rect.translated(0, -_CAPTION_HEIGHT)
        _paint_text(painter, name_rect, texts[0], "foreground" if is_checked else "muted")

    def _paint_face(
        self, painter: QPainter, face: Face, kind: ThumbnailKind, rect: QRect, radius: float
    ) -> None:
        size = rect.width() * self._table.devicePixelRatioF()
        bounds = QRectF(rect)
        fill_rounded_rect(
            painter, bounds.adjusted(1, 1, -1, -1), theme.get_colour("recessed"), radius
        )
        if pixmap := self._table.thumbnails.get_pixmap(face, kind, size):
            draw_thumbnail(painter, pixmap, bounds, radius)


def _paint_text(
    painter: QPainter,
    rect: QRect,
    text: str,
    colour_name: str,
    alignment: Qt.AlignmentFlag = Qt.AlignmentFlag.AlignVCenter,
) -> None:
    painter.setPen(theme.get_colour(colour_name))
    elided = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideMiddle, rect.width())
    painter.drawText(rect, alignment, elided)
