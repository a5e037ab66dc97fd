"""Commands that choose the directory to rank."""

import functools
import os
from collections.abc import Iterator
from pathlib import Path

from beautydesk.actions.source_directories import unmark_forgotten
from beautydesk.ranking.listing import Listing
from beautydesk.ui.pages.rank.results import RankResults
from beautydesk.ui.state.app_state import AppState
from beautydesk.ui.widgets import choosers
from beautydesk.ui.widgets.menus import SEPARATOR, Command, MenuEntry
from beautydesk.ui.widgets.text import format_path

_MAX_RECENT_DIRECTORIES = 8


class DirectoryCommands:
    def __init__(self, state: AppState, results: RankResults, listing: Listing) -> None:
        self._state, self._results, self._listing = state, results, listing

    def get_menu_entries(self) -> Iterator[MenuEntry]:
        yield Command("Choose a folder…", self.choose_directory)
        yield Command(
            "Search it again", self.rescan_directory, "F5", enabled=bool(self._results.directory)
        )
        yield SEPARATOR
        for directory in map(Path, self._get_recent_directories()):
            yield Command(format_path(directory), functools.partial(self.open_directory, directory))

    def choose_directory(self) -> None:
        if directory := choosers.choose_directory(self._state.window, "Photos to rank"):
            self.open_directory(directory)

    def open_directory(self, directory: Path) -> None:
        unmark_forgotten(self._state.workspace, [directory])
        self._start_scan(directory)
        self._state.directory_opened.emit(directory)

    def rescan_directory(self) -> None:
        if self._results.directory:
            self._start_scan(self._results.directory)

    def rescan_enclosing_directory(self, directory: Path) -> None:
        if self._results.directory and directory.is_relative_to(self._results.directory):
            self.rescan_directory()

    def open_most_recent(self) -> None:
        """Open the most recent directory that still exists, unless one is already open."""
        if self._results.directory or not self._state.has_model:
            return
        if directory := next(filter(os.path.isdir, self._get_recent_directories()), None):
            self._start_scan(Path(directory))

    def _start_scan(self, directory: Path) -> None:
        path, bookmark = os.path.abspath(directory), self._state.bookmark
        recent_paths = list(dict.fromkeys([path, *bookmark.get_values("recent")]))
        bookmark.set_values(recent=recent_paths[:_MAX_RECENT_DIRECTORIES])
        self._state.run_when_model_ready(
            lambda: self._results.open_directory(Path(path), self._listing.view.all_faces)
        )

    def _get_recent_directories(self) -> list[str]:
        sort_directories = self._state.session.status.directories
        return list(dict.fromkeys(self._state.bookmark.get_values("recent") + sort_directories))
