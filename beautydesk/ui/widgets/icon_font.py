"""Draw Material Design icons from the font that the QtAwesome package ships.

QtAwesome itself is not imported: with QtPy and its eleven other fonts, it would take a quarter of
the window's start-up.
"""

import functools
import importlib.util
import json
from pathlib import Path

from PySide6.QtCore import QPoint, QRect, QSize, Qt
from PySide6.QtGui import QColor, QFont, QFontDatabase, QIcon, QIconEngine, QPainter, QPixmap

_FONT_PATTERN = "materialdesignicons6-webfont-*.ttf"
_CHARMAP_PATTERN = "materialdesignicons6-webfont-charmap-*.json"
_FONT_SIZE_FRACTION = 0.875  # Of the icon's height. The rest is the glyph's margin.


class GlyphIconEngine(QIconEngine):
    """Paints the icon `name` in one of three colours, which the caller may later mutate."""

    def __init__(self, name: str, colour: QColor, highlight: QColor, disabled: QColor) -> None:
        super().__init__()
        get_glyph(name)  # Raises here, not at each repaint.
        self._name = name
        self._colour, self._highlight, self._disabled = colour, highlight, disabled

    def paint(self, painter: QPainter, rect: QRect, mode: QIcon.Mode, state: QIcon.State) -> None:
        is_highlighted = state == QIcon.State.On or mode == QIcon.Mode.Selected
        colour = self._highlight if is_highlighted else self._colour
        draw_icon(
            painter, rect, self._name, self._disabled if mode == QIcon.Mode.Disabled else colour
        )

    def pixmap(self, size: QSize, mode: QIcon.Mode, state: QIcon.State) -> QPixmap:
        pixmap = QPixmap(size)
        pixmap.fill(Qt.GlobalColor.transparent)
        if not pixmap.isNull():
            with QPainter(pixmap) as painter:
                self.paint(painter, QRect(QPoint(), size), mode, state)
        return pixmap


def draw_icon(painter: QPainter, rect: QRect, name: str, colour: QColor) -> None:
    """Draw the icon `name` in `colour`, centred in `rect`."""
    font = QFont(_load_font_family())
    font.setPixelSize(max(1, round(_FONT_SIZE_FRACTION * rect.height())))
    painter.save()
    painter.setFont(font)
    painter.setPen(colour)
    painter.drawText(rect, Qt.AlignmentFlag.AlignCenter, get_glyph(name))
    painter.restore()


def get_glyph(name: str) -> str:
    """Return the character of the icon `name`, or raise `KeyError`."""
    return chr(int(_load_code_points()[name], 16))


@functools.cache
def _load_font_family() -> str:
    font_id = QFontDatabase.addApplicationFontFromData(_read_font_file(_FONT_PATTERN))
    return QFontDatabase.applicationFontFamilies(font_id)[0]


@functools.cache
def _load_code_points() -> dict[str, str]:
    return json.loads(_read_font_file(_CHARMAP_PATTERN))


def _read_font_file(pattern: str) -> bytes:
    package = importlib.util.find_spec("qtawesome")
    assert package is not None
    assert package.submodule_search_locations
    return next(Path(package.submodule_search_locations[0], "fonts").glob(pattern)).read_bytes()
