"""Load and save the Rank page's view settings."""

from PySide6.QtCore import QSettings

from beautydesk.ranking.arrangement import SortOrder
from beautydesk.ranking.view_settings import MAX_TILE_SIZE, MIN_TILE_SIZE, ViewSettings

_ORDER_KEY, _TILE_SIZE_KEY = "rank/order", "rank/tile"
_TOGGLE_KEYS = {
    "stacked": "rank/stacked",
    "whole_photos": "rank/whole_photos",
    "show_names": "rank/names",
    "all_faces": "rank/every_face",
}
"""The `settings.ini` key of each Boolean field of `ViewSettings`."""


def load_view(settings: QSettings) -> ViewSettings:
    """Return the stored view, with the default for each missing or invalid value."""
    default = ViewSettings()
    order = SortOrder.__members__.get(str(settings.value(_ORDER_KEY)).upper(), default.order)
    tile_size = int(str(settings.value(_TILE_SIZE_KEY, default.tile_size, int)))
    toggles = {
        name: bool(settings.value(key, getattr(default, name), bool))
        for name, key in _TOGGLE_KEYS.items()
    }
    return ViewSettings(order, min(max(MIN_TILE_SIZE, tile_size), MAX_TILE_SIZE), **toggles)


def save_view(view: ViewSettings, settings: QSettings) -> None:
    settings.setValue(_ORDER_KEY, view.order.value)
    settings.setValue(_TILE_SIZE_KEY, view.tile_size)
    for name, key in _TOGGLE_KEYS.items():
        settings.setValue(key, getattr(view, name))
