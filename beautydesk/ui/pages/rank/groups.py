"""Frame and draw a group photo."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QPainter, QPixmap, QPixmapCache

from beautydesk.culling.flaws import FACE_COLUMNS, FLAW_COLUMNS
from beautydesk.ranking.listing import GroupMember, ListingEntry
from beautydesk.ui.pages.rank import badges
from beautydesk.ui.state.thumbnails import ThumbnailCache, ThumbnailKind
from beautydesk.ui.widgets import theme
from beautydesk.ui.widgets.drawing import draw_thumbnail, fill_rounded_rect
from beautydesk.ui.widgets.face_mosaic import draw_mosaic

_HEAD_EXTENT = 0.9  # From the centre of a face, as a multiple of its size.
_CHIN_OFFSET = 0.55  # Likewise.
_MAX_SOURCE_SIDE = 1024


def get_group_rect(members: Sequence[GroupMember]) -> QRectF:
    """Return the bounding box of the heads of `members`, in units of the photo's long side."""
    centres = np.array([member.face.centre for member in members])
    extents = _HEAD_EXTENT * np.array([[member.face.size] for member in members])
    return QRectF(QPointF(*(centres - extents).min(0)), QPointF(*(centres + extents).max(0)))


def draw_member_flaws(
    painter: QPainter, members: Sequence[GroupMember], photo_rect: QRectF
) -> None:
    """Draw a badge for closed eyes or a grimace below each such face in `photo_rect`."""
    long_side = max(photo_rect.width(), photo_rect.height())
    pixel_ratio = painter.device().devicePixelRatioF()
    for member in members:
        flaws = tuple(flaw for flaw in member.flaws if FLAW_COLUMNS[flaw] in FACE_COLUMNS)
        face_width = member.face.size * long_side
        pixmaps = badges.render_flaw_badges(flaws, pixel_ratio, max_width=1.5 * face_width)
        row_width = sum(badges.get_badge_width(pixmap) + badges.GAP for pixmap in pixmaps)
        centre = photo_rect.topLeft() + QPointF(*member.face.centre) * long_side
        offset = QPointF((badges.GAP - row_width) / 2, _CHIN_OFFSET * face_width)
        badges.draw_badge_row(painter, pixmaps, centre + offset)


def draw_group_tile(
    painter: QPainter,
    thumbnails: ThumbnailCache,
    entry: ListingEntry,
    frame: QRectF,
    radius: float,
    uses_crops: bool,
) -> bool:
    """Draw the part of `entry`'s photo that holds the group, and return whether it has loaded.

    The stored crops are drawn instead if `uses_crops`, and until the photo has loaded.
    """
    members = entry.group_members
    fill_rounded_rect(painter, frame.adjusted(1, 1, -1, -1), theme.get_colour("recessed"), radius)
    side = round(frame.width() * painter.device().devicePixelRatioF())
    if not uses_crops and (pixmap := _get_group_pixmap(thumbnails, entry, side)):
        draw_thumbnail(painter, pixmap, frame, radius)
        return True
    faces = [member.face for member in members]
    return draw_mosaic(painter, thumbnails, faces, ThumbnailKind.CROP, frame, radius / 2)


def _get_group_pixmap(thumbnails: ThumbnailCache, entry: ListingEntry, side: int) -> QPixmap | None:
    """Return the group cropped for a tile of `side` pixels, or None if the photo is not loaded.

    The result is cached separately, because the whole photos of one page could overflow the cache.
    """
    face, rect = entry.face, get_group_rect(entry.group_members)
    cache_key = f"group/{face.digest}/{face.orientation}/{rect.getRect()}/{side}"
    if QPixmapCache.find(cache_key, pixmap := QPixmap()):
        return pixmap
    source_side = min(_MAX_SOURCE_SIDE, side / max(rect.width(), rect.height()))
    photo = thumbnails.get_pixmap(face, ThumbnailKind.WHOLE, source_side)
    fallback = thumbnails.get_pixmap(face, ThumbnailKind.CROP)  # For an unreadable photo.
    if not photo or (fallback and fallback.cacheKey() == photo.cacheKey()):
        return None
    pixmap = _crop_square(photo, rect).scaled(
        side, side, Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation
    )
    QPixmapCache.insert(cache_key, pixmap)
    return pixmap


def _crop_square(photo: QPixmap, rect: QRectF) -> QPixmap:
    """Return the smallest square that contains `rect`, shifted into `photo` and clipped to it."""
    photo_size = np.array(photo.size().toTuple())
    size = np.minimum(max(rect.width(), rect.height()) * photo_size.max(), photo_size)
    centre = np.array(rect.center().toTuple()) * photo_size.max()
    corner = (centre - size / 2).clip(0, photo_size - size)
    return photo.copy(QRectF(QPointF(*corner), QSizeF(*size)).toRect())
