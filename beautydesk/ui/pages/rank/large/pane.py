"""One photo in the large view, zoomed about its face's eyes."""

import math
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt, Signal
from PySide6.QtGui import QImage, QMouseEvent, QPainter, QPen, QResizeEvent

from beautydesk.faces.face import Face
from beautydesk.ranking.listing import ListingEntry
from beautydesk.ui.pages.rank import badges
from beautydesk.ui.pages.rank.badges import draw_face_box, format_file_name
from beautydesk.ui.pages.rank.close_ups import CloseUps
from beautydesk.ui.pages.rank.groups import draw_member_flaws, get_group_rect
from beautydesk.ui.pages.rank.large.photo_loader import LoadedPhoto, PhotoLoader
from beautydesk.ui.state.thumbnails import ThumbnailCache, ThumbnailKind
from beautydesk.ui.widgets import theme
from beautydesk.ui.widgets.drawing import draw_rounded_image
from beautydesk.ui.widgets.keyboard import VisibilityTracker
from beautydesk.ui.widgets.zoom_view import Framing, ZoomView
from beautydesk.util.arrays import Array

_INSET = 10
_PLACEHOLDER_SIZE = 224
_CLOSE_UP_SIZE = 96
_MAX_CLOSE_UP_FRACTION = 0.22  # Of the pane's height.


class FaceZoom(NamedTuple):
    """A zoom relative to the face, so that it applies equally to different photos."""

    face_fraction: float | None = None
    """The face's size as a fraction of the pane's short side, or None for 100% zoom."""
    offset_x: float = 0
    offset_y: float = 0
    """The offset from the eyes to the centre of the view, in face sizes."""
    fits_group: bool = False
    """Whether a group photo is framed around all of its faces instead."""


class Pane(ZoomView):
    clicked = Signal()
    face_zoom_changed = Signal(object)
    point_selected = Signal(object, object)
    """Arguments: the displayed face, and a point in its photo in units of the long side."""

    def __init__(self, loader: PhotoLoader, thumbnails: ThumbnailCache) -> None:
        super().__init__("The photo")
        self._loader, self._thumbnails = loader, thumbnails
        self.entry: ListingEntry | None = None
        self.visibility = VisibilityTracker()
        self.is_compared = self.is_active = False
        self._photo: LoadedPhoto | None = None
        self._face_zoom: FaceZoom | None = None
        self._is_selecting_point = False
        self.close_ups = CloseUps(thumbnails, _CLOSE_UP_SIZE)
        self.close_ups.setParent(self)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # The filmstrip keeps the keyboard focus.
        self.framing_changed.connect(self._emit_face_zoom)
        loader.photo_loaded.connect(self._update_photo)
        thumbnails.updated.connect(self._repaint_placeholder)

    @property
    def face(self) -> Face | None:
        return self.entry.face if self.entry else None

    @property
    def needs_higher_resolution(self) -> bool:
        """Whether the loaded photo has fewer pixels than the current zoom can display."""
        required_side = max(self.get_image_rect().size().toTuple()) * self.devicePixelRatioF()
        return self._photo is not None and not self._photo.has_resolution(int(required_side))

    @property
    def is_fully_loaded(self) -> bool:
        return self._photo is not None and not self.needs_higher_resolution

    def show_entry(self, entry: ListingEntry | None, face_zoom: FaceZoom | None) -> None:
        if not entry or entry.face != self.face:
            self.visibility.mark_changed()
            self.set_point_selection(False)
        self.entry, self._face_zoom = entry, face_zoom
        self.close_ups.show_entry(entry)
        self._update_photo()

    def set_point_selection(self, enabled: bool) -> None:
        """If `enabled`, make the next click emit `point_selected` to locate a missed face."""
        self._is_selecting_point = enabled
        self.setCursor(Qt.CursorShape.CrossCursor if enabled else Qt.CursorShape.ArrowCursor)
        self.update()

    def zoom_in_on_eyes(self) -> None:
        if self.face and not self.is_zoomed and not (fitted := self.get_fitted_rect()).isEmpty():
            x, y = _get_eye_midpoint(self.face) * max(fitted.width(), fitted.height())
            self.set_framing(Framing(1, x / fitted.width(), y / fitted.height()))
        self.zoom_in()

    def paint_content(self, painter: QPainter) -> None:
        if not self.entry:
            return
        area = QRectF(self.rect())
        if self.is_compared or self.image.isNull():
            painter.fillRect(area, theme.get_colour("recessed"))
        if self._photo and self._photo.error_message:
            self._paint_error(painter, self.entry.face, self._photo.error_message)
            self.visibility.mark_painted()
        elif self._photo:
            rect = self.get_image_rect()
            self.draw_image(painter, self._photo.get_image(rect.width() * self.devicePixelRatioF()))
            self.visibility.mark_painted()
            if self.entry.group_members and not (self.is_zoomed or self.is_compared):
                draw_face_box(painter, self.entry.face, rect, is_subject=True)
            draw_member_flaws(painter, self.entry.group_members, rect)
            if not self.is_compared:
                area = area.intersected(rect)
        self._paint_badges(painter, self.entry, area.adjusted(_INSET, _INSET, -_INSET, -_INSET))
        if self.is_compared and self.is_active:
            painter.setPen(QPen(theme.get_colour("accent"), 6))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawRect(area)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._update_framing()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        photo_rect = self.get_image_rect()
        if self._is_selecting_point and photo_rect.contains(event.position()):
            point = np.array((event.position() - photo_rect.topLeft()).toTuple())
            self.point_selected.emit(
                self.face, point / max(photo_rect.width(), photo_rect.height())
            )
        else:
            super().mousePressEvent(event)
            self.clicked.emit()
        self.set_point_selection(False)

    def _update_photo(self) -> None:
        self._photo = photo = self._loader.get_photo(self.face) if self.face else None
        if photo and not photo.error_message:
            self.set_image(photo.get_image(0), photo.full_size)
        else:
            self.set_image(QImage())
        self._update_framing()

    def _repaint_placeholder(self) -> None:
        if self._photo and self._photo.error_message:
            self.update()

    def _update_framing(self) -> None:
        face, face_zoom, fitted = self.face, self._face_zoom, self.get_fitted_rect().size()
        self._position_close_ups()
        if not (face and face_zoom) or fitted.isEmpty():
            self.set_framing(Framing())
            return
        if face_zoom.fits_group and self.entry and self.entry.represents_group:
            self.set_framing(self._compute_framing(get_group_rect(self.entry.group_members)))
            return
        long_side = max(fitted.width(), fitted.height())
        zoom = self.close_zoom
        if face_zoom.face_fraction is not None:
            zoom = face_zoom.face_fraction * self._get_short_side() / (face.size * long_side)
        x, y = (
            _get_eye_midpoint(face)
            + (face.size * face_zoom.offset_x, face.size * face_zoom.offset_y)
        ) * long_side
        self.set_framing(Framing(max(1, zoom), x / fitted.width(), y / fitted.height()))

    def _compute_framing(self, rect: QRectF) -> Framing:
        """Return the framing that fits `rect`, in units of the long side, above the close-ups."""
        fitted, free_height = self.get_fitted_rect(), max(1, self.close_ups.y())
        long_side = max(fitted.width(), fitted.height())
        zoom = max(1, min(self.width() / rect.width(), free_height / rect.height()) / long_side)
        x, y = (rect.center() * long_side).toTuple()
        y += (self.height() - free_height) / 2 / zoom
        return Framing(zoom, x / fitted.width(), y / fitted.height())

    def _position_close_ups(self) -> None:
        available_width = self.width() - 2 * _INSET
        bottom_margin = _INSET + (badges.HEIGHT + _INSET // 2) * self.is_compared
        side = min(_CLOSE_UP_SIZE, round(_MAX_CLOSE_UP_FRACTION * self.height()))
        self.close_ups.set_max_side(side)
        self.close_ups.resize(min(available_width, self.close_ups.sizeHint().width()), side)
        self.close_ups.move(_INSET, self.height() - side - bottom_margin)

    def _emit_face_zoom(self, framing: Framing) -> None:
        face, fitted = self.face, self.get_fitted_rect().size()
        if not (face and self.is_zoomed):
            self.face_zoom_changed.emit(None)
            return
        long_side = max(fitted.width(), fitted.height())
        centre = (framing.x * fitted.width() / long_side, framing.y * fitted.height() / long_side)
        offset_x, offset_y = (centre - _get_eye_midpoint(face)) / face.size
        is_actual_size = math.isclose(framing.zoom, self.close_zoom, rel_tol=1e-4)
        fraction = face.size * long_side * framing.zoom / self._get_short_side()
        self.face_zoom_changed.emit(
            FaceZoom(None if is_actual_size else fraction, offset_x, offset_y)
        )

    def _get_short_side(self) -> int:
        return min(self.width(), self.height())

    def _paint_error(self, painter: QPainter, face: Face, error_message: str) -> None:
        crop_rect = QRectF(
            QPointF(), QSizeF(1, 1) * min(_PLACEHOLDER_SIZE, self._get_short_side() / 2)
        )
        crop_rect.moveCenter(QRectF(self.rect()).center() - QPointF(0, badges.HEIGHT))
        if crop := self._thumbnails.get_pixmap(face, ThumbnailKind.CROP):
            draw_rounded_image(painter, crop, crop_rect, 8)
        painter.setPen(theme.get_colour("muted"))
        text_rect = QRectF(
            _INSET, crop_rect.bottom() + _INSET, self.width() - 2 * _INSET, self.height()
        )
        flags = Qt.AlignmentFlag.AlignHCenter | Qt.TextFlag.TextWordWrap
        prefix = "Only the stored face can be shown" if face.is_detected else "It cannot be shown"
        painter.drawText(text_rect, flags, f"{prefix}: {error_message}.")

    def _paint_badges(self, painter: QPainter, entry: ListingEntry, area: QRectF) -> None:
        pixel_ratio = self.devicePixelRatioF()
        pixmaps = (
            [badges.render_flag_badge(entry.flag, pixel_ratio, with_name=True)]
            if entry.flag
            else []
        )
        max_width = area.width() - sum(
            badges.get_badge_width(pixmap) + badges.GAP for pixmap in pixmaps
        )
        pixmaps += badges.render_flaw_badges(entry.flaws, pixel_ratio, max_width)
        if self._is_selecting_point:
            pixmaps = [
                badges.render_text_badge(
                    "Click the face that was missed", pixel_ratio, highlighted=True
                )
            ]
        badges.draw_badge_row(painter, pixmaps, area.topLeft())
        if not self.is_fully_loaded:  # Otherwise the user could reject a sharp photo as blurred.
            loading_badge = badges.render_text_badge("Loading…", pixel_ratio, highlighted=False)
            badges.draw_badge_row(
                painter,
                [loading_badge],
                area.topRight() - QPointF(badges.get_badge_width(loading_badge), 0),
            )
        if self.is_compared:
            elide_mode, max_width = Qt.TextElideMode.ElideMiddle, 0.7 * area.width()
            name = self.fontMetrics().elidedText(
                format_file_name(entry.face.path), elide_mode, int(max_width)
            )
            moment = f"Moment {entry.moment:.1f}   " if entry.face.is_detected else ""
            caption = badges.render_text_badge(moment + name, pixel_ratio, self.is_active)
            badges.draw_badge_row(painter, [caption], area.bottomLeft() - QPointF(0, badges.HEIGHT))


def _get_eye_midpoint(face: Face) -> Array:
    left, right, *_ = face.points
    return (left + right) / 2
