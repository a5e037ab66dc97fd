"""The Rank page's keyboard shortcuts and context menu."""

import functools
from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QMenu, QWidget

from beautydesk.ranking.listing import Listing
from beautydesk.sorting.decisions import BINS, DISMISSED, Flag
from beautydesk.ui.pages.rank.bars.filter_bar import FilterBar
from beautydesk.ui.pages.rank.bars.footer import Footer
from beautydesk.ui.pages.rank.bars.heading import Heading
from beautydesk.ui.pages.rank.commands.best_take import select_takes
from beautydesk.ui.pages.rank.commands.better_photo import BetterPhotoDialog, select_candidates
from beautydesk.ui.pages.rank.commands.directories import DirectoryCommands
from beautydesk.ui.pages.rank.commands.exports import ExportCommands
from beautydesk.ui.pages.rank.commands.people import PeopleCommands
from beautydesk.ui.pages.rank.commands.subjects import SubjectCommands
from beautydesk.ui.pages.rank.culler import Culler
from beautydesk.ui.pages.rank.large.viewer import Viewer
from beautydesk.ui.pages.rank.navigator import Navigator, ViewMode
from beautydesk.ui.pages.rank.tiles.grid import RankGrid
from beautydesk.ui.state.app_state import AppState
from beautydesk.ui.widgets import dialogs
from beautydesk.ui.widgets.controls import add_action
from beautydesk.ui.widgets.keyboard import ARROW_STEPS, ENTER_KEYS
from beautydesk.ui.widgets.menus import SEPARATOR, Command, MenuEntry, Submenu, fill_menu

_TILE_SIZE_STEP = 30
_LARGE_VIEW_KEY = "Space"  # Not a shortcut: see `Controls.handle_key`.


class PageComponents(Protocol):
    """The components of the Rank page that `Controls` uses."""

    state: AppState
    grid: RankGrid
    viewer: Viewer
    navigator: Navigator
    culler: Culler
    exports: ExportCommands
    directories: DirectoryCommands
    people: PeopleCommands
    subjects: SubjectCommands
    footer: Footer
    listing: Listing
    heading: Heading
    filter_bar: FilterBar


class Controls:
    """Binds the page's commands to keys, each of which takes effect immediately."""

    def __init__(self, widget: QWidget, page: PageComponents) -> None:
        self._widget, self._page = widget, page
        for command in (
            *self._get_flag_commands(),
            *self._get_view_mode_commands(),
            *self._get_stack_commands(),
            *(
                command._replace(text="Put in that bin (0 is bin 10)")
                for command in self._get_bin_commands()
            ),
            self._get_dismiss_command(),
            *page.people.get_commands(),
            *page.subjects.get_commands(),
            *self._get_view_commands(),
            *self._get_zoom_commands(),
            Command("Search names", self._focus_search_box, "/"),
            *self._get_open_commands(),
            self._get_morphed_copies_command(),
            *page.exports.get_copy_commands(),
        ):
            if command and command.shortcut not in ("", _LARGE_VIEW_KEY):
                add_action(widget, command.text, command.slot, command.shortcut)

    def handle_key(self, event: QKeyEvent) -> bool:
        """Handle a key that cannot be a shortcut, and return whether it was handled.

        Buttons and text boxes also need Space, Enter, Escape and the arrow keys.
        """
        page, navigator, key = self._page, self._page.navigator, event.key()
        if key == Qt.Key.Key_Space or key in ENTER_KEYS:
            if not event.isAutoRepeat():
                navigator.toggle_large_view()
        elif key == Qt.Key.Key_Escape and navigator.view_mode is ViewMode.GRID:
            page.filter_bar.clear_filters()
        elif key == Qt.Key.Key_Escape:
            navigator.show_grid()
        elif key in ARROW_STEPS and navigator.view_mode is not ViewMode.GRID:
            if event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
                page.viewer.active_pane.keyPressEvent(event)
            else:
                navigator.move_cursor(ARROW_STEPS[key])
        else:
            return False
        return True

    def show_context_menu(self, point: QPoint, people_only: bool) -> None:
        menu = QMenu(self._widget)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        people_entries = [
            self._get_better_photo_command(),
            SEPARATOR,
            *self._page.people.get_commands(),
        ]
        fill_menu(menu, people_entries if people_only else self.get_menu_entries())
        menu.popup(point)

    def get_menu_entries(self) -> Iterator[MenuEntry]:
        page = self._page
        yield from self._get_flag_commands()
        yield SEPARATOR
        yield from self._get_view_mode_commands()
        yield SEPARATOR
        yield Submenu("Takes", self._get_stack_commands(), "layers-outline")
        bin_entries = [*self._get_bin_commands(), SEPARATOR, self._get_dismiss_command()]
        yield Submenu("Put the face in a bin", bin_entries, "view-column-outline")
        people_entries = [*page.people.get_commands(), SEPARATOR, *page.subjects.get_commands()]
        yield Submenu("People", people_entries, "account-multiple-outline")
        view_entries = [
            *self._get_view_commands(),
            SEPARATOR,
            *page.heading.get_order_commands(),
            SEPARATOR,
            *page.heading.get_toggle_commands(),
        ]
        yield Submenu("View", view_entries, "tune-variant")
        yield Submenu("Open", self._get_open_commands(), "open-in-new")
        export_entries = [*page.exports.get_menu_entries(), self._get_morphed_copies_command()]
        yield Submenu("Export", export_entries, "export-variant")

    def _get_flag_commands(self) -> Iterator[Command]:
        for text, flag, key, icon in (
            ("Pick", Flag.PICK, "P", "flag-outline"),
            ("Reject", Flag.REJECT, "X", "close"),
            ("Remove the flag", None, "U", "flag-off-outline"),
        ):
            yield Command(text, functools.partial(self._page.culler.set_flag, flag), key, icon)

    def _get_view_mode_commands(self) -> Iterator[Command]:
        navigator = self._page.navigator
        text = "Back to the grid" if navigator.view_mode is ViewMode.LARGE else "Large view"
        yield Command(text, navigator.toggle_large_view, _LARGE_VIEW_KEY, "image-outline")
        yield Command("Compare", navigator.toggle_compare_view, "C", "compare")

    def _get_stack_commands(self) -> Iterator[Command | None]:
        culler, navigator = self._page.culler, self._page.navigator
        rows = navigator.get_target_rows()
        in_stack = int(self._page.listing.get_stack_mask(rows).sum()) > 1
        for text, slot, key in (
            ("Pick this take, reject the others", culler.pick_and_reject_others, "Shift+P"),
            ("Reject the whole stack", culler.reject_stacks, "Shift+X"),
            ("Open or close the stack", navigator.toggle_stack, "S"),
        ):
            yield Command(text, slot, key, enabled=in_stack)
        yield Command("Open or close all stacks", navigator.toggle_all_stacks, "Shift+S")
        yield SEPARATOR
        yield self._get_better_photo_command()
        yield Command("Best take…", self.request_best_take, "Shift+B", "face-recognition")

    def _get_bin_commands(self) -> Iterator[Command]:
        for bin in BINS:
            assign_bin = functools.partial(self._page.culler.assign_bin, bin)
            yield Command(f"Bin {bin}", assign_bin, str(bin % len(BINS)))

    def _get_dismiss_command(self) -> Command:
        return Command(
            "Set the face aside", functools.partial(self._page.culler.assign_bin, DISMISSED), "Del"
        )

    def _get_better_photo_command(self) -> Command:
        return Command(
            "Which is the better photo?", self.open_better_photo_dialog, "B", "scale-balance"
        )

    def open_better_photo_dialog(self) -> None:
        page = self._page
        record_indices = select_candidates(page.listing, page.navigator.get_target_rows())
        if len(record_indices) < 2:
            page.state.status_message.emit("That needs two photos or more of one person.")
            return
        faces = page.listing.table.faces[record_indices]
        moments = page.listing.ranking_state.raw_moments[record_indices]
        BetterPhotoDialog(page.state, faces.tolist(), moments, page.culler.pick_faces).open()

    def request_best_take(self) -> None:
        if rows := self._page.navigator.get_target_rows():
            self._page.state.best_take_requested.emit(select_takes(self._page.listing, rows))

    def _get_view_commands(self) -> Iterator[Command]:
        page = self._page
        yield Command("Zoom to 100%", page.navigator.toggle_zoom, "Z")
        yield Command("Rank again", page.navigator.rerank_photos, "R")
        yield Command("Search names", self._focus_search_box, "Ctrl+F")
        yield Command("All, picks, unflagged, rejects", page.filter_bar.cycle_flag_state, "Ctrl+L")
        yield Command("Search the folder again", page.directories.rescan_directory, "F5")

    def _get_open_commands(self) -> Iterator[Command]:
        yield Command("Open in Morph", self._open_in_morph, "M")
        yield Command("Open its folder", self._open_parent_directory, "F")
        yield Command("Stills from the folder’s videos", self._page.footer.request_stills, "V")
        yield Command("Stills from this Live or Motion Photo", self._request_stills, "Shift+V")

    def _get_morphed_copies_command(self) -> Command:
        return Command("Save morphed copies…", self._request_morphed_copies, "Shift+M")

    def _get_zoom_commands(self) -> Iterator[Command]:
        for text, direction, key in (("Larger", 1, "+"), ("Larger", 1, "="), ("Smaller", -1, "-")):
            yield Command(text, functools.partial(self._step_zoom, direction), key)

    def _focus_search_box(self) -> None:
        self._page.navigator.show_grid()
        self._page.filter_bar.focus_search_box()

    def _step_zoom(self, direction: int) -> None:
        page = self._page
        if page.navigator.view_mode is ViewMode.GRID:
            page.heading.resize_tiles(direction * _TILE_SIZE_STEP)
        else:
            page.viewer.step_zoom(direction)

    def _open_in_morph(self) -> None:
        if (face := self._page.grid.get_current_face()) and face.is_detected:
            self._page.state.morph_requested.emit(face)

    def _request_morphed_copies(self) -> None:
        page = self._page
        target_faces = (page.grid.faces[row] for row in page.navigator.get_target_rows())
        if faces := [face for face in target_faces if face.is_detected]:
            page.state.morph_copies_requested.emit(faces)

    def _request_stills(self) -> None:
        if face := self._page.grid.get_current_face():
            self._page.state.stills_requested.emit([Path(face.path)])

    def _open_parent_directory(self) -> None:
        if face := self._page.grid.get_current_face():
            dialogs.open_directory(Path(face.path).parent)
