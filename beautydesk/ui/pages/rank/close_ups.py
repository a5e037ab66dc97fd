"""A close-up of each prominent face in a group photo, with its eyes and its moment."""

from collections.abc import Sequence

from PySide6.QtCore import QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from beautydesk.ranking.listing import GroupMember, ListingEntry
from beautydesk.ui.pages.rank import badges
from beautydesk.ui.state.thumbnails import ThumbnailCache, ThumbnailKind
from beautydesk.ui.widgets import theme
from beautydesk.ui.widgets.drawing import draw_thumbnail, stroke_rounded_rect

_GAP = 6
_RADIUS = 6
_MIN_SIDE_FOR_MOMENT = 56  # On a smaller close-up, the badge would cover the face.


class CloseUps(QWidget):
    """Shows the faces from left to right, so that their order is the same in every take."""

    face_clicked = Signal(object)

    def __init__(self, thumbnails: ThumbnailCache, max_side: int) -> None:
        super().__init__()
        self._thumbnails = thumbnails
        self._entry: ListingEntry | None = None
        self.setAccessibleName("The faces in this photo")
        self.setToolTip("Click a face to make it the photo’s subject (T)")
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.set_max_side(max_side)
        self.hide()
        thumbnails.updated.connect(self.update)

    @property
    def members(self) -> Sequence[GroupMember]:
        return self._entry.group_members if self._entry else []

    def show_entry(self, entry: ListingEntry | None) -> None:
        self._entry = entry
        self.setVisible(bool(self.members))
        self.update()

    def set_max_side(self, max_side: int) -> None:
        self._max_side = max_side
        self.setFixedHeight(max_side)

    def sizeHint(self) -> QSize:
        return QSize(len(self.members) * (self._max_side + _GAP), self._max_side)

    def get_frame_rects(self) -> list[QRectF]:
        count = len(self.members)
        side = min(self._max_side, (self.width() + _GAP) / max(1, count) - _GAP)
        top = self.height() - side
        return [QRectF(index * (side + _GAP), top, side, side) for index in range(count)]

    def paintEvent(self, event: QPaintEvent) -> None:
        pixel_ratio = self.devicePixelRatioF()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for member, frame in zip(self.members, self.get_frame_rects(), strict=True):
                if crop := self._thumbnails.get_pixmap(member.face, ThumbnailKind.CROP):
                    draw_thumbnail(painter, crop, frame, _RADIUS)
                is_subject = self._entry and member.face == self._entry.face
                pen = QPen(theme.get_colour("accent" if is_subject else "background"), 3)
                stroke_rounded_rect(painter, frame, pen, _RADIUS)
                flaw_pixmaps = badges.render_flaw_badges(member.flaws, pixel_ratio, max_width=0)
                badges.draw_badge_row(painter, flaw_pixmaps, frame.topLeft())
                if frame.width() < _MIN_SIDE_FOR_MOMENT:
                    continue
                moment_badge = badges.render_text_badge(
                    f"{member.moment:.1f}", pixel_ratio, highlighted=False
                )
                corner = frame.bottomLeft() - QPointF(0, badges.HEIGHT)
                badges.draw_badge_row(painter, [moment_badge], corner)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        for member, frame in zip(self.members, self.get_frame_rects(), strict=True):
            if frame.contains(event.position()):
                self.face_clicked.emit(member.face)
                return
        event.ignore()
