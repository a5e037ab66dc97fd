"""Colours, icons and the style sheet, in light and dark."""

import functools
from enum import StrEnum, auto
from string import Template

from PySide6.QtCore import QDir, QSettings, Qt
from PySide6.QtGui import QColor, QIcon, QPalette
from PySide6.QtWidgets import QApplication

from beautydesk.ui.widgets.icon_font import GlyphIconEngine
from beautydesk.util import resources

_LIGHT_DARK_COLOURS = {
    "background": ("#f4f4f5", "#18181b"),
    "card": ("#ffffff", "#232327"),
    "recessed": ("#e9e9ec", "#2f2f35"),
    "line": ("#d9d9de", "#3b3b42"),
    "foreground": ("#1c1c20", "#ececef"),
    "muted": ("#63636d", "#a4a4ae"),
    "disabled": ("#ababb4", "#62626c"),
    "accent": ("#b8325f", "#f27ba1"),
    "accent_tint": ("#f9e4eb", "#452733"),
    "on_accent": ("#ffffff", "#2a0b16"),
}
# Mutated in place, so that existing icons follow a change of colour scheme.
_COLOURS = {name: QColor(light) for name, (light, _) in _LIGHT_DARK_COLOURS.items()}

_ROLE = QPalette.ColorRole
_PALETTE_ROLES = {
    "background": (_ROLE.Window,),
    "card": (_ROLE.Base, _ROLE.Button, _ROLE.ToolTipBase, _ROLE.Light),
    "recessed": (_ROLE.AlternateBase, _ROLE.Midlight),
    "line": (_ROLE.Mid, _ROLE.Dark),
    "foreground": (_ROLE.WindowText, _ROLE.Text, _ROLE.ButtonText, _ROLE.ToolTipText),
    "muted": (_ROLE.PlaceholderText,),
    "accent": (_ROLE.Highlight, _ROLE.Accent, _ROLE.Link),
    "on_accent": (_ROLE.HighlightedText,),
}


class Appearance(StrEnum):
    SYSTEM = auto()
    LIGHT = auto()
    DARK = auto()


def load_appearance(settings: QSettings) -> Appearance:
    """Return the appearance stored in `settings`, or `SYSTEM` if it is missing or invalid."""
    stored = str(settings.value("appearance")).upper()
    return Appearance.__members__.get(stored, Appearance.SYSTEM)


def get_colour(name: str, alpha: int = 255) -> QColor:
    """Return a copy of the current scheme's colour `name`, with opacity `alpha` (0 to 255)."""
    result = QColor(_COLOURS[name])
    result.setAlpha(alpha)
    return result


@functools.cache
def get_icon(name: str, colour_name: str = "muted") -> QIcon:
    """Return the Material Design icon `name` in the theme colour `colour_name`."""
    colours = (_COLOURS[key] for key in (colour_name, "accent", "disabled"))
    return QIcon(GlyphIconEngine(name, *colours))


def apply_theme(settings: QSettings) -> None:
    """Set the application's palette and style sheet from the appearance in `settings`."""
    app, preference = QApplication.instance(), load_appearance(settings)
    assert isinstance(app, QApplication)
    system_is_dark = app.styleHints().colorScheme() == Qt.ColorScheme.Dark
    is_dark = system_is_dark if preference == Appearance.SYSTEM else preference == Appearance.DARK
    for name, variants in _LIGHT_DARK_COLOURS.items():
        _COLOURS[name].setRgb(QColor(variants[is_dark]).rgb())
    palette = QPalette(get_colour("card"), get_colour("background"))
    for name, roles in _PALETTE_ROLES.items():
        for role in roles:
            palette.setColor(role, get_colour(name))
    for role in _PALETTE_ROLES["foreground"]:
        palette.setColor(QPalette.ColorGroup.Disabled, role, get_colour("disabled"))
    app.setPalette(palette)
    QDir.setSearchPaths("style", [str(resources.STYLE_DIRECTORY)])
    template = Template((resources.STYLE_DIRECTORY / "style.qss").read_text("utf-8"))
    app.setStyleSheet(template.substitute({name: rgb.name() for name, rgb in _COLOURS.items()}))
