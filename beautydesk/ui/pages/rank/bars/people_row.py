"""A row of round face thumbnails, one for each person in the directory."""

import numpy as np
from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QKeyEvent, QPainter, QPen, QWheelEvent
from PySide6.QtWidgets import QStyle

from beautydesk.ranking.listing import Listing
from beautydesk.ranking.persons import PersonTable
from beautydesk.ui.pages.rank.people.person_grid import PersonGrid
from beautydesk.ui.state.thumbnails import ThumbnailCache, ThumbnailKind
from beautydesk.ui.widgets import theme
from beautydesk.ui.widgets.drawing import stroke_rounded_rect
from beautydesk.ui.widgets.face_grid import FaceDelegate, FaceGrid
from beautydesk.util.formatting import format_count

_CELL_SIZE, _FACE_DIAMETER, _SCROLL_BAR_HEIGHT = QSize(68, 70), 48, 8
_MAX_PERSONS = 500
_MIN_PHOTOS_BESIDE_MAIN_PERSON = 3


class PeopleRow(PersonGrid):
    """Selecting persons filters the grid."""

    def __init__(self, thumbnails: ThumbnailCache, listing: Listing) -> None:
        self._listing, self._ranking_state = listing, listing.ranking_state
        self.persons = PersonTable.from_state(listing.ranking_state)
        super().__init__(thumbnails, _CELL_SIZE.width(), ThumbnailKind.CROP)
        self.setItemDelegate(_RoundFacePainter(self))
        self.setWrapping(False)
        self.setHorizontalScrollMode(FaceGrid.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAsNeeded)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFixedHeight(_CELL_SIZE.height() + _SCROLL_BAR_HEIGHT)
        self.faces_model.get_badge_texts = lambda row: [
            format_count(int(self.persons.photo_counts[row]), "photo")
        ]

    @property
    def is_useful(self) -> bool:
        """Whether a person filter is active, or anyone but the main person has several photos."""
        listing, persons = self._listing, self.persons
        main_ids = listing.ranking_state.person_ids[listing.person_mask]
        other_counts = persons.photo_counts[~np.isin(persons.person_ids, main_ids)]
        min_count = _MIN_PHOTOS_BESIDE_MAIN_PERSON if listing.shows_one_person else 2
        return bool(listing.filters.person_record_ids or (other_counts >= min_count).any())

    def get_person_id(self, row: int) -> int:
        return int(self.persons.person_ids[row])

    def sync_with_listing(self) -> None:
        ranking_state = self._listing.ranking_state
        if ranking_state.person_ids is not self._ranking_state.person_ids:
            self.persons = PersonTable.from_state(ranking_state)
        self._ranking_state = ranking_state
        faces = ranking_state.table.faces[self.persons.cover_indices[:_MAX_PERSONS]].tolist()
        rows = np.flatnonzero(
            np.isin(self.persons.person_ids[:_MAX_PERSONS], self._listing.selected_person_ids)
        )
        if faces != self.faces or rows.tolist() != self.get_selected_rows():
            self.replace_faces(faces, rows.tolist(), self.get_current_face())
            if len(rows):
                self.scrollTo(self.currentIndex())

    def set_cell_size(self, side: int) -> None:
        self.setGridSize(_CELL_SIZE)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space and self.get_current_face():
            self.select_rows([self.currentIndex().row()])
        else:
            super().keyPressEvent(event)

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        """Select nobody on entry by Tab, which would filter the grid."""
        event.ignore()

    def wheelEvent(self, event: QWheelEvent) -> None:
        scroll_bar, delta = self.horizontalScrollBar(), event.angleDelta()
        scroll_bar.setValue(scroll_bar.value() - delta.x() - delta.y())

    def get_caption(self, row: int) -> tuple[str, str]:
        if row >= len(self.persons.person_ids):
            return "", ""
        name = self._listing.person_names.get(self.get_person_id(row), "")
        return name, f"{self.persons.photo_counts[row]:,}"


class _RoundFacePainter(FaceDelegate):
    @property
    def radius(self) -> int:
        return _FACE_DIAMETER // 2

    def paint_cell(
        self, painter: QPainter, cell: QRectF, row: int, state: QStyle.StateFlag
    ) -> None:
        frame = QRectF(
            cell.center().x() - _FACE_DIAMETER / 2, cell.top() + 4, _FACE_DIAMETER, _FACE_DIAMETER
        )
        self.paint_image(painter, frame, row)
        is_selected = bool(state & QStyle.StateFlag.State_Selected)
        if is_selected or state & QStyle.StateFlag.State_HasFocus:
            pen = QPen(theme.get_colour("accent" if is_selected else "muted"), 2)
            stroke_rounded_rect(painter, frame.adjusted(-2.5, -2.5, 2.5, 2.5), pen, self.radius + 3)
        caption = self.grid.faces_model.get_caption
        name, count = caption(row) if caption else ("", "")
        font_metrics = painter.fontMetrics()
        available_width = int(cell.width()) - font_metrics.horizontalAdvance(f" {count} ")
        name = font_metrics.elidedText(name, Qt.TextElideMode.ElideRight, available_width)
        painter.setPen(
            theme.get_colour("accent" if is_selected else "foreground" if name else "muted")
        )
        text_rect = QRectF(
            cell.left(), frame.bottom() + 2, cell.width(), cell.bottom() - frame.bottom()
        )
        painter.drawText(text_rect, Qt.AlignmentFlag.AlignCenter, f"{name} {count}".strip())
