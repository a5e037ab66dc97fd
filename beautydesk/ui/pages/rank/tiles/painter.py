"""How one ranked photo is drawn in the grid."""

from collections.abc import Sequence
from typing import Protocol

from PySide6.QtCore import QDateTime, QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPen, QPixmap
from PySide6.QtWidgets import QStyle

from beautydesk.faces.face import Face
from beautydesk.ranking.listing import Listing, ListingEntry
from beautydesk.sorting.decisions import Flag
from beautydesk.ui.pages.rank import badges
from beautydesk.ui.pages.rank.badges import format_file_name
from beautydesk.ui.pages.rank.groups import draw_group_tile
from beautydesk.ui.state.thumbnails import ThumbnailKind
from beautydesk.ui.widgets import theme
from beautydesk.ui.widgets.drawing import fill_rounded_rect, stroke_rounded_rect
from beautydesk.ui.widgets.face_grid import CAPTION_HEIGHT, FaceDelegate, FaceGrid
from beautydesk.ui.widgets.keyboard import VisibilityTracker

DETAIL_HEIGHT = 17
_GAP = 6
_INSET = 5
_FILMSTRIP_INSET = -2
_REJECTED_OPACITY = 0.3
_EDGE_STEP = 3  # Pixels between the card edges drawn behind a collapsed stack's top tile.
_BAND_RADIUS = 10
_BAND_INSET = 3  # Separates the bands of adjacent stacks.
_DATE_FORMAT = "d MMM yyyy, HH:mm"


class TileSource(Protocol):
    """The grid state that `TilePainter` reads."""

    listing: Listing
    is_filmstrip: bool
    outlined_rows: Sequence[int]
    visibility: dict[Face, VisibilityTracker]


class TilePainter(FaceDelegate):
    def __init__(self, grid: FaceGrid, source: TileSource) -> None:
        super().__init__(grid)
        self._source = source

    def get_frame_rect(self, cell: QRectF) -> QRectF:
        side = cell.width() - 2 * _GAP
        return QRectF(cell.left() + _GAP, cell.top() + _GAP + 1, side, side)

    def get_stack_badge_rect(self, cell: QRectF, entry: ListingEntry) -> QRectF:
        width = badges.get_badge_width(self._render_stack_badge(entry))
        badge_area = self._get_badge_area(cell)
        # An expanded stack's "12/56" is wide enough to cover a forehead, so it goes at the bottom.
        top = badge_area.bottom() - badges.HEIGHT if entry.is_open else badge_area.top()
        return QRectF(badge_area.right() - width, top, width, badges.HEIGHT)

    def paint_cell(
        self, painter: QPainter, cell: QRectF, row: int, state: QStyle.StateFlag
    ) -> None:
        entry, frame = self._source.listing.get_entry(row), self.get_frame_rect(cell)
        if entry.is_open:
            self._paint_stack_background(painter, cell, entry)
        elif entry.stack_size > 1:
            self._paint_stack_edges(painter, frame)
        painter.setOpacity(_REJECTED_OPACITY if entry.flag is Flag.REJECT else 1)
        if self._paint_photo(painter, frame, row, entry):
            self._source.visibility[entry.face].mark_painted()
        painter.setOpacity(1)
        if row in self._source.outlined_rows:
            stroke_rounded_rect(
                painter, frame, QPen(theme.get_colour("foreground"), 2), self.radius
            )
        self.paint_selection(painter, frame, state)
        self._paint_badges(painter, cell, entry)
        self.paint_caption(painter, frame, row, state)
        if self.grid.get_caption_height() > CAPTION_HEIGHT:
            self._paint_details(painter, frame, entry)

    def _paint_photo(self, painter: QPainter, frame: QRectF, row: int, entry: ListingEntry) -> bool:
        """Paint `entry`'s group or thumbnail, and return whether it has loaded."""
        kind = self.grid.thumbnail_kind
        if not entry.represents_group or kind is ThumbnailKind.WHOLE:
            return self.paint_image(painter, frame, row)
        uses_crops = kind is ThumbnailKind.CROP
        return draw_group_tile(painter, self.grid.thumbnails, entry, frame, self.radius, uses_crops)

    def _get_badge_area(self, cell: QRectF) -> QRectF:
        """Return the area for badges, which overhangs in the filmstrip to keep the face visible."""
        inset = _FILMSTRIP_INSET if self._source.is_filmstrip else _INSET
        return self.get_frame_rect(cell).adjusted(inset, inset, -inset, -inset)

    def _render_stack_badge(self, entry: ListingEntry) -> QPixmap:
        return badges.render_stack_badge(
            entry, self.grid.devicePixelRatioF(), compact=self._source.is_filmstrip
        )

    def _paint_stack_background(self, painter: QPainter, cell: QRectF, entry: ListingEntry) -> None:
        """Paint one band behind all takes of an expanded stack, rounded at both ends."""
        left = _BAND_INSET if entry.depth == 0 else -_BAND_RADIUS
        right = -_BAND_INSET if entry.depth == entry.stack_size - 1 else _BAND_RADIUS
        painter.save()
        painter.setClipRect(cell, Qt.ClipOperation.IntersectClip)
        fill_rounded_rect(
            painter, cell.adjusted(left, 1, right, -1), theme.get_colour("line"), _BAND_RADIUS
        )
        painter.restore()

    def _paint_stack_edges(self, painter: QPainter, frame: QRectF) -> None:
        painter.save()
        clip_rect = QRectF(frame.left(), frame.top() - _GAP - 1, frame.width(), _GAP + 1)
        painter.setClipRect(clip_rect, Qt.ClipOperation.IntersectClip)
        painter.setPen(QPen(theme.get_colour("background"), 1))
        for depth, colour in ((2, "line"), (1, "disabled")):
            inset, offset_y = 2 * _EDGE_STEP * depth, _EDGE_STEP * depth + 0.5
            painter.setBrush(theme.get_colour(colour))
            painter.drawRoundedRect(frame.adjusted(inset, -offset_y, -inset, 0), 5, 5)
        painter.restore()

    def _paint_badges(self, painter: QPainter, cell: QRectF, entry: ListingEntry) -> None:
        pixel_ratio = self.grid.devicePixelRatioF()
        badge_area = self._get_badge_area(cell)
        pixmaps = [badges.render_flag_badge(entry.flag, pixel_ratio)] if entry.flag else []
        if entry.is_new and not (pixmaps or self._source.is_filmstrip):
            pixmaps = [badges.render_text_badge("New", pixel_ratio, highlighted=True)]
        if entry.group_members and not (entry.represents_group or self._source.is_filmstrip):
            pixmaps.append(badges.render_group_badge(pixel_ratio))
        badges.draw_badge_row(painter, pixmaps, badge_area.topLeft())
        if entry.stack_size > 1 and not (entry.is_open and self._source.is_filmstrip):
            corner = self.get_stack_badge_rect(cell, entry).topLeft()
            badges.draw_badge_row(painter, [self._render_stack_badge(entry)], corner)
        max_width = 0 if self._source.is_filmstrip or entry.is_open else badge_area.width()
        flaw_pixmaps = badges.render_flaw_badges(entry.flaws, pixel_ratio, max_width)
        badges.draw_badge_row(
            painter, flaw_pixmaps, badge_area.bottomLeft() - QPointF(0, badges.HEIGHT)
        )

    def _paint_details(self, painter: QPainter, frame: QRectF, entry: ListingEntry) -> None:
        """Paint the date and the file name below the caption, if the view shows them."""
        view, lines = self._source.listing.view, []
        if view.shows_dates:
            lines.append(QDateTime.fromSecsSinceEpoch(int(entry.date)).toString(_DATE_FORMAT))
        if view.shows_file_names:
            lines.append(format_file_name(entry.face.path))
        top, width = frame.bottom() + CAPTION_HEIGHT - 1, int(frame.width()) - 4
        painter.setPen(theme.get_colour("muted"))
        for index, line in enumerate(lines):
            text_rect = QRectF(frame.left() + 2, top + index * DETAIL_HEIGHT, width, DETAIL_HEIGHT)
            text = painter.fontMetrics().elidedText(line, Qt.TextElideMode.ElideMiddle, width)
            painter.drawText(text_rect, Qt.AlignmentFlag.AlignVCenter, text)
