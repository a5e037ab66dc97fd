"""The menu bar."""

import functools
from pathlib import Path
from typing import Any, Protocol

from PySide6.QtCore import SignalInstance
from PySide6.QtGui import QActionGroup, QKeySequence
from PySide6.QtWidgets import QMenu, QMenuBar

from beautydesk.analysis.feature_kinds import CLASSIC, VISION
from beautydesk.ui.shell import help, profiles, ratings
from beautydesk.ui.shell.directory_list import show_directories
from beautydesk.ui.shell.erase_commands import EraseCommands
from beautydesk.ui.shell.pages import PAGES
from beautydesk.ui.state.app_state import AppState
from beautydesk.ui.state.page_id import PageId
from beautydesk.ui.widgets import choosers, theme
from beautydesk.ui.widgets.controls import add_action
from beautydesk.ui.widgets.theme import Appearance

_KEY = QKeySequence.StandardKey
_APPEARANCES = {
    Appearance.SYSTEM: "&Follow the system",
    Appearance.LIGHT: "&Light",
    Appearance.DARK: "&Dark",
}


class Shell(Protocol):
    """The interface of the main window that the menus use."""

    state: AppState
    erase_commands: EraseCommands
    import_commands: ratings.ImportCommands
    current_page: PageId

    def menuBar(self) -> QMenuBar: ...
    def close(self) -> bool: ...
    def get_page(self, page: PageId) -> Any: ...
    def show_page(self, page: PageId) -> None: ...
    def open_path(self, path: Path) -> None: ...
    def reapply_theme(self) -> None: ...


def add_menus(window: Shell) -> None:
    bar = window.menuBar()
    _fill_file_menu(window, bar.addMenu("&File"))
    _fill_edit_menu(window, bar.addMenu("&Edit"))
    _fill_view_menu(window, bar.addMenu("&View"))
    _fill_profile_menu(window, bar.addMenu("&Profile"))
    _fill_help_menu(window, bar.addMenu("&Help"))


def _fill_help_menu(window: Shell, menu: QMenu) -> None:
    def open_shortcut_sheet() -> None:
        menus = window.menuBar().findChildren(QMenu)
        global_actions = [entry for menu in menus for entry in menu.actions()]
        pages = {entry.title: window.get_page(page) for page, entry in PAGES.items()}
        help.show_shortcuts(window.state.window, global_actions, pages)

    add_action(menu, "&Keyboard shortcuts", open_shortcut_sheet, "F1", "?")
    add_action(menu, "&About BeautyDesk", lambda: help.show_about(window.state.window))


def _fill_file_menu(window: Shell, menu: QMenu) -> None:
    def open_directory() -> None:
        if directory := choosers.choose_directory(window.state.window, "Open a folder"):
            window.open_path(directory)

    def open_photo() -> None:
        if photo := choosers.choose_photo(window.state.window):
            window.open_path(photo)

    def open_clip(signal: SignalInstance) -> None:
        if clip := choosers.choose_clip(window.state.window):
            signal.emit([clip])

    add_action(menu, "&Open a folder…", open_directory, _KEY.Open)
    add_action(menu, "&Morph a photo…", open_photo, "Ctrl+Shift+O")
    state = window.state
    add_action(
        menu, "Stills from a &video…", lambda: open_clip(state.stills_requested), "Ctrl+Shift+V"
    )
    add_action(menu, "Best &take from a video…", lambda: open_clip(state.best_take_requested))
    menu.addSeparator()
    add_action(menu, "&Import ratings…", window.import_commands.choose_table, "Ctrl+I")
    add_action(
        menu, "&Learn from a folder’s stars…", window.import_commands.choose_starred_directory
    )
    add_action(menu, "&Export your list…", lambda: ratings.export_list(window.state), "Ctrl+E")
    menu.addSeparator()
    add_action(menu, "Folders to &sort…", lambda: show_directories(window.state))
    add_action(menu, "&Forget a folder…", window.erase_commands.choose_directory)
    menu.addSeparator()
    add_action(menu, "&Quit", window.close, "Ctrl+Q")


def _fill_edit_menu(window: Shell, menu: QMenu) -> None:
    add_action(menu, "&Undo", lambda: window.get_page(window.current_page).undo_change(), _KEY.Undo)
    add_action(
        menu,
        "&Redo",
        lambda: window.get_page(window.current_page).redo_change(),
        "Ctrl+Shift+Z",
        "Ctrl+Y",
    )


def _fill_view_menu(window: Shell, menu: QMenu) -> None:
    for page, entry in PAGES.items():
        add_action(menu, entry.title, functools.partial(window.show_page, page), entry.shortcut)
    menu.addSeparator()
    group = QActionGroup(menu)

    def set_appearance(appearance: Appearance) -> None:
        window.state.settings.setValue("appearance", appearance.value)
        window.reapply_theme()

    for appearance, text in _APPEARANCES.items():
        action = add_action(menu, text, functools.partial(set_appearance, appearance))
        group.addAction(action)
        action.setCheckable(True)
        action.setChecked(appearance == theme.load_appearance(window.state.settings))


def _fill_profile_menu(window: Shell, menu: QMenu) -> None:
    state = window.state
    add_action(menu, "&New…", lambda: profiles.prompt_new_profile(state))
    add_action(menu, "&Rename…", lambda: profiles.prompt_rename_profile(state))
    add_action(menu, "&Delete…", window.erase_commands.delete_profile)
    menu.addSeparator()
    add_action(menu, "&Save to a file…", lambda: profiles.prompt_save_profile(state))
    add_action(menu, "&Open a saved profile…", lambda: profiles.prompt_load_profile(state))
    menu.addSeparator()

    def toggle_feature_kind() -> None:
        state.set_feature_kind(VISION if vision_action.isChecked() else CLASSIC)

    vision_action = add_action(menu, "Use the &vision model", toggle_feature_kind)
    vision_action.setCheckable(True)
    state.profile_opened.connect(
        lambda: vision_action.setChecked(state.feature_kind.uses_vision_model)
    )
