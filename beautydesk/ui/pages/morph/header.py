"""The Morph page's header: the photo's name, browsing, the view's toggles and the menus."""

import functools
from collections.abc import Callable, Iterable
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QPushButton, QWidget

from beautydesk.actions.averages import AverageFace
from beautydesk.analysis.face_source import FaceSource
from beautydesk.ui.pages.morph.averages import AVERAGE_NAMES
from beautydesk.ui.widgets.controls import ElidedLabel, Slot, create_button
from beautydesk.ui.widgets.layout import create_row
from beautydesk.ui.widgets.menus import MenuEntry, attach_menu, create_menu_button
from beautydesk.ui.widgets.text import format_path, format_tooltip

MenuProvider = Callable[[], Iterable[MenuEntry]]


class Header(QWidget):
    photo_step_requested = Signal(int)
    """Carries -1 for the previous photo, or 1 for the next."""

    def __init__(self, get_save_entries: MenuProvider, get_more_entries: MenuProvider) -> None:
        super().__init__()
        self.previous_button, self.next_button = (
            _create_icon_button(name, key, icon, functools.partial(self._request_step, step))
            for name, key, icon, step in (
                ("Previous photo", "Page Up", "chevron-left", -1),
                ("Next photo", "Page Down", "chevron-right", 1),
            )
        )
        self.name_label = ElidedLabel("heading")
        self.split_button = create_button(
            "Before and after", None, tooltip="B. Or hold O to see the original"
        )
        self.whole_photo_button = _create_icon_button("The whole photo", "-", "image-outline")
        for button in (self.split_button, self.whole_photo_button):
            button.setCheckable(True)
        self.resume_button = create_button("Resume", None, "play-outline")
        self.save_button = create_menu_button("Save", get_save_entries, "content-save-outline")
        self.more_button = _create_icon_button("More", "", "dots-horizontal")
        attach_menu(self.more_button, get_more_entries)
        self.setLayout(
            create_row(
                create_row(self.previous_button, self.next_button, spacing=4),
                (self.name_label, 1),
                create_row(self.split_button, self.whole_photo_button, spacing=4),
                create_row(self.resume_button, self.save_button, self.more_button, spacing=4),
                spacing=12,
            )
        )

    def show_source(self, source: FaceSource) -> None:
        if isinstance(source, AverageFace):
            self.name_label.setText(AVERAGE_NAMES[source.group])
            self.name_label.setToolTip("")
        else:
            self.name_label.setText(Path(source.face.path).name)
            self.name_label.setToolTip(format_tooltip(format_path(source.face.path)))
        for button in (self.previous_button, self.next_button, self.whole_photo_button):
            button.setEnabled(not isinstance(source, AverageFace))

    def show_progress(self, is_finished: bool, is_cancelled: bool) -> None:
        """Enable Save once the morph `is_finished`. If it `is_cancelled`, offer Resume instead."""
        self.save_button.setEnabled(is_finished)
        self.resume_button.hide()  # Showing both buttons at once would widen a small window.
        self.save_button.setVisible(not is_cancelled)
        self.resume_button.setVisible(is_cancelled)

    def _request_step(self, step: int) -> None:
        self.photo_step_requested.emit(step)


def _create_icon_button(name: str, key: str, icon: str, slot: Slot | None = None) -> QPushButton:
    button = create_button("", slot, icon, "bare", f"{name} ({key})" if key else name)
    button.setAccessibleName(name)
    return button
