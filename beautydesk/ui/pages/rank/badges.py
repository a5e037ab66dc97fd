"""Badges and texts that show a photo's flaws, flag and stack."""

import os
from typing import NamedTuple

from PySide6.QtCore import QPointF, QRect, QRectF, QSizeF, Qt
from PySide6.QtGui import (
    QColor,
    QFont,
    QFontMetrics,
    QGuiApplication,
    QPainter,
    QPen,
    QPixmap,
    QPixmapCache,
)

from beautydesk.culling.flaws import REPORT_THRESHOLD, Flaw
from beautydesk.faces.face import Face
from beautydesk.ranking.listing import ListingEntry
from beautydesk.sorting.decisions import Flag
from beautydesk.ui.pages.rank.member_names import prefix_flawed_members
from beautydesk.ui.widgets import theme
from beautydesk.ui.widgets.drawing import fill_rounded_rect, stroke_rounded_rect
from beautydesk.ui.widgets.icon_font import draw_icon
from beautydesk.ui.widgets.text import sanitise_text

UNSCORED_TEXT = "No score"
HEIGHT = 20
GAP = 3
_ICON_SIZE = 14
_FACE_BOX_SCALE = 1.2  # Multiple of the face's size.
_PADDING = (HEIGHT - _ICON_SIZE) // 2
_BACKGROUND_COLOUR = QColor(20, 20, 24, 200)
"""Badges are drawn over photos, so this is the same in the light and dark themes."""


class BadgeText(NamedTuple):
    name: str
    icon: str
    description: str = ""


FLAW_TEXTS = {
    Flaw.BLURRED: BadgeText("Blurred", "blur", "The face is out of focus or shaken"),
    Flaw.DARK: BadgeText("Too dark", "weather-night", "Too little light reached the face"),
    Flaw.OVEREXPOSED: BadgeText(
        "Blown out", "white-balance-sunny", "The face is so bright that detail is lost"
    ),
    Flaw.EYES_CLOSED: BadgeText(
        "Eyes closed", "eye-off-outline", "Someone blinks, winks or looks down"
    ),
    Flaw.GRIMACE: BadgeText(
        "Pulled face", "emoticon-confused-outline", "Someone pulls a face, or is mid-word"
    ),
    Flaw.COLOUR_CAST: BadgeText(
        "Colour cast", "palette-outline", "The light gives the skin an odd colour"
    ),
}
_MIN_NOTICEABLE_SEVERITY = 0.5  # Too low for a badge, but high enough to explain a rank.
_MINOR_FLAW_TEXTS = {
    Flaw.BLURRED: "A little soft",
    Flaw.DARK: "A little dim",
    Flaw.OVEREXPOSED: "A little too bright",
    Flaw.EYES_CLOSED: "The eyes may be half shut",
    Flaw.GRIMACE: "Not quite at ease",
    Flaw.COLOUR_CAST: "The colour is a little off",
}
FLAG_TEXTS = {
    Flag.PICK: BadgeText("Picked", "flag"),
    Flag.REJECT: BadgeText("Rejected", "close-thick"),
}


def format_file_name(path: str) -> str:
    """Return the base name of `path` as one displayable line."""
    return sanitise_text(" ".join(os.path.basename(path).splitlines()))


def describe_flaw(entry: ListingEntry, flaw: Flaw) -> str:
    """Return the description of `flaw`, or in a group photo its name and who has it."""
    if not entry.group_members:
        return FLAW_TEXTS[flaw].description
    return prefix_flawed_members(entry.group_members, flaw, REPORT_THRESHOLD, FLAW_TEXTS[flaw].name)


def describe_noticeable_flaws(entry: ListingEntry) -> dict[Flaw, str]:
    """Return a description of each flaw of `entry`, including those too slight for a badge."""
    return {
        flaw: describe_flaw(entry, flaw)
        if flaw in entry.flaws
        else prefix_flawed_members(
            entry.group_members, flaw, _MIN_NOTICEABLE_SEVERITY, _MINOR_FLAW_TEXTS[flaw]
        )
        for flaw, severity in zip(Flaw, entry.severities, strict=True)
        if severity >= _MIN_NOTICEABLE_SEVERITY
    }


def describe_badges(entry: ListingEntry) -> list[str]:
    """Return the full text of each of `entry`'s badges."""
    texts = [FLAG_TEXTS[entry.flag].name] if entry.flag else []
    if not entry.face.is_detected:
        texts.append(UNSCORED_TEXT)
    if entry.group_members:
        texts.append("A group photo")
        texts += [describe_flaw(entry, flaw) for flaw in entry.flaws]
    else:
        texts += [
            f"{FLAW_TEXTS[flaw].name}: {describe_flaw(entry, flaw).lower()}" for flaw in entry.flaws
        ]
    if entry.is_bracketed:
        texts.append("Part of an exposure bracket, which is kept whole")
    if entry.is_new:
        texts.append("New since your last visit")
    if entry.is_open:
        texts.append(f"Take {entry.depth + 1} of {entry.stack_size}")
    elif entry.stack_size > 1:
        texts.append(f"A stack of {entry.stack_size} takes. S opens it")
    return texts


def render_flag_badge(flag: Flag, pixel_ratio: float, with_name: bool = False) -> QPixmap:
    badge_text = FLAG_TEXTS[flag]
    return _render_badge(
        badge_text.icon,
        badge_text.name if with_name else "",
        pixel_ratio,
        highlighted=flag is Flag.PICK,
    )


def render_flaw_badges(
    flaws: tuple[Flaw, ...], pixel_ratio: float, max_width: float
) -> list[QPixmap]:
    """Return one badge per flaw, with as many flaw names as fit in `max_width`."""
    for named_count in range(len(flaws), -1, -1):
        badges = [
            _render_badge(
                FLAW_TEXTS[flaw].icon,
                FLAW_TEXTS[flaw].name if index < named_count else "",
                pixel_ratio,
            )
            for index, flaw in enumerate(flaws)
        ]
        if sum(get_badge_width(badge) + GAP for badge in badges) - GAP <= max_width:
            break
    return badges


def render_stack_badge(entry: ListingEntry, pixel_ratio: float, compact: bool) -> QPixmap:
    if not entry.is_open:
        return _render_badge("" if compact else "layers", f"{entry.stack_size:,}", pixel_ratio)
    return _render_badge(
        "" if entry.depth else "chevron-left", f"{entry.depth + 1}/{entry.stack_size}", pixel_ratio
    )


def render_group_badge(pixel_ratio: float) -> QPixmap:
    return _render_badge("account-multiple", "", pixel_ratio)


def render_text_badge(text: str, pixel_ratio: float, highlighted: bool) -> QPixmap:
    return _render_badge("", text, pixel_ratio, highlighted)


def draw_badge_row(painter: QPainter, badges: list[QPixmap], start: QPointF) -> None:
    for badge in badges:
        painter.drawPixmap(start.toPoint(), badge)
        start = start + QPointF(get_badge_width(badge) + GAP, 0)


def get_badge_width(badge: QPixmap) -> float:
    return badge.deviceIndependentSize().width()


def _render_badge(icon: str, text: str, pixel_ratio: float, highlighted: bool = False) -> QPixmap:
    background = theme.get_colour("accent") if highlighted else _BACKGROUND_COLOUR
    foreground = theme.get_colour("on_accent") if highlighted else QColor(Qt.GlobalColor.white)
    cache_key = f"badge/{icon}/{text}/{pixel_ratio}/{background.name()}"
    if QPixmapCache.find(cache_key, badge := QPixmap()):
        return badge
    font = QGuiApplication.font()
    font.setPixelSize(11)
    font.setWeight(QFont.Weight.Medium)
    text_left = _PADDING + (_ICON_SIZE + _PADDING if icon else 2 * _PADDING - 2)
    width = text_left + QFontMetrics(font).horizontalAdvance(text) + 2 * _PADDING + 1
    size = QSizeF(width if text else HEIGHT, HEIGHT)
    badge = QPixmap((size * pixel_ratio).toSize())
    badge.setDevicePixelRatio(pixel_ratio)
    badge.fill(Qt.GlobalColor.transparent)
    with QPainter(badge) as painter:
        fill_rounded_rect(painter, QRectF(QPointF(), size), background, HEIGHT / 2)
        if icon:
            icon_rect = QRect(_PADDING + bool(text), _PADDING, _ICON_SIZE, _ICON_SIZE)
            draw_icon(painter, icon_rect, icon, foreground)
        painter.setPen(foreground)
        painter.setFont(font)
        painter.drawText(QRectF(text_left, 0, width, HEIGHT), Qt.AlignmentFlag.AlignVCenter, text)
    QPixmapCache.insert(cache_key, badge)
    return badge


def draw_face_box(painter: QPainter, face: Face, photo_rect: QRectF, is_subject: bool) -> None:
    """Outline `face` in the photo that is drawn at `photo_rect`."""
    long_side = max(photo_rect.width(), photo_rect.height())
    x, y = (face.centre - _FACE_BOX_SCALE / 2 * face.size) * long_side
    side = _FACE_BOX_SCALE * face.size * long_side
    box = QRectF(photo_rect.left() + x, photo_rect.top() + y, side, side)
    pen = QPen(theme.get_colour("accent"), 2) if is_subject else QPen(Qt.GlobalColor.white, 1)
    stroke_rounded_rect(painter, box.intersected(photo_rect), pen, 4)
