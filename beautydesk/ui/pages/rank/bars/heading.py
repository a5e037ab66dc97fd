"""The Rank page's heading: the directory name and the View, Folder and Export menus."""

import functools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLayout, QWidget

from beautydesk.ranking.arrangement import SortOrder
from beautydesk.ranking.listing import Listing
from beautydesk.ranking.view_settings import MAX_TILE_SIZE, MIN_TILE_SIZE, ViewSettings
from beautydesk.ui.widgets.controls import (
    ElidedLabel,
    create_exclusive_buttons,
    create_label,
    create_slider,
)
from beautydesk.ui.widgets.layout import create_column, create_row
from beautydesk.ui.widgets.menus import Command, MenuEntry, PanelButton, create_menu_button
from beautydesk.ui.widgets.text import format_path, format_tooltip
from beautydesk.ui.widgets.toggle import Toggle

MenuFactory = Callable[[], Iterable[MenuEntry]]

_ORDER_LABELS = {
    SortOrder.SCORE: "Best first",
    SortOrder.MOMENT: "By moment",
    SortOrder.DATE: "By date",
    SortOrder.NAME: "By name",
}
_TOGGLE_TEXTS = {
    "stacked": ("Stack the takes of a shot", "Near-identical photos share a tile, best on top"),
    "whole_photos": ("Whole photos", "Show all of each photo, and not only its face"),
    "show_names": ("File names", ""),
    "all_faces": ("Every face", "A tile for each face, unstacked, and not only for the subject"),
}


class Heading(QWidget):
    view_changed = Signal(ViewSettings)

    def __init__(
        self,
        listing: Listing,
        filter_buttons: Iterable[QWidget],
        build_directory_menu: MenuFactory,
        build_export_menu: MenuFactory,
    ) -> None:
        super().__init__()
        self._listing = listing
        self._title_label = ElidedLabel("title")
        self._view_button = PanelButton("View", self._build_view_panel, "tune-variant")
        self.export_button = create_menu_button("Export", build_export_menu, "export-variant")
        directory_button = create_menu_button("Folder", build_directory_menu, "folder-open-outline")
        self.setLayout(
            create_row(
                (self._title_label, 1),
                *filter_buttons,
                self._view_button,
                directory_button,
                self.export_button,
                spacing=6,
            )
        )

    def show_directory(self, directory: Path | None) -> None:
        name = format_path(directory) if directory else "Rank a folder"
        self._title_label.setText(Path(name).name or name)
        self._title_label.setToolTip(format_tooltip(name) if directory else "")
        for button in (self._view_button, self.export_button):
            button.setVisible(bool(self._listing.listed_mask.any()))

    def change_view(self, **changes: Any) -> None:
        """Emit `view_changed` with the view settings that `changes` names replaced."""
        self.view_changed.emit(replace(self._listing.view, **changes))

    def resize_tiles(self, delta: int) -> None:
        self.change_view(
            tile_size=min(max(MIN_TILE_SIZE, self._listing.view.tile_size + delta), MAX_TILE_SIZE)
        )

    def get_order_commands(self) -> Iterator[Command]:
        for order, text in _ORDER_LABELS.items():
            set_order = functools.partial(self.change_view, order=order)
            yield Command(
                text, set_order, checked=order is self._listing.view.order, exclusive=True
            )

    def get_toggle_commands(self) -> Iterator[Command]:
        for name, (text, _) in _TOGGLE_TEXTS.items():
            toggle = functools.partial(self._toggle_setting, name)
            yield Command(text, toggle, checked=getattr(self._listing.view, name))

    def _toggle_setting(self, name: str) -> None:
        self.change_view(**{name: not getattr(self._listing.view, name)})

    def _build_order_panel(self) -> QWidget:
        panel, orders = QWidget(), list(_ORDER_LABELS)

        def set_order(index: int) -> None:
            self.change_view(order=orders[index])

        buttons = create_exclusive_buttons(_ORDER_LABELS.values(), set_order, panel)
        buttons[orders.index(self._listing.view.order)].setChecked(True)
        for button in buttons:
            button.setProperty("role", "chip")
        panel.setLayout(create_row(*buttons, spacing=4))
        return panel

    def _build_view_panel(self) -> QLayout:
        view = self._listing.view
        toggles = [
            Toggle(
                text, functools.partial(self._toggle_setting, name), getattr(view, name), tooltip
            )
            for name, (text, tooltip) in _TOGGLE_TEXTS.items()
        ]

        def on_size_changed() -> None:
            self.change_view(tile_size=size_slider.value())

        size_slider = create_slider(
            "Thumbnail size", MIN_TILE_SIZE, MAX_TILE_SIZE, view.tile_size, on_size_changed
        )
        return create_column(
            self._build_order_panel(),
            *toggles,
            create_row(create_label("Size"), (size_slider, 1), spacing=12, margin=2),
            margin=14,
        )
