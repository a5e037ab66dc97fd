"""Import ratings from a table or from photos' stars, and export the preference list."""

import functools
from collections.abc import Callable
from pathlib import Path

from beautydesk.actions import export, ratings
from beautydesk.exchange.ratings_file import OutOfScaleError
from beautydesk.exchange.scales import Scale
from beautydesk.ui.shell.import_dialog import ImportDialog
from beautydesk.ui.state.app_state import AppState
from beautydesk.ui.state.jobs import JobRunner
from beautydesk.ui.widgets import choosers
from beautydesk.ui.widgets.saving import save_file_as
from beautydesk.util.errors import UserError
from beautydesk.util.formatting import format_count
from beautydesk.util.progress import Progress
from beautydesk.util.storage import write_text


class ImportCommands:
    """The import commands. Nothing is stored until the user has confirmed the parsed ratings."""

    def __init__(self, state: AppState) -> None:
        self._state, self.read_runner = state, JobRunner(state)
        state.profile_opened.connect(self.read_runner.cancel_job)

    def choose_table(self) -> None:
        window = self._state.window
        table = choosers.choose_file(window, "Ratings to import", "Tables (*.csv *.tsv *.txt)")
        photo_directory = table and choosers.choose_directory(window, "Where are the rated photos?")
        if table and photo_directory:
            self._read_table(table, photo_directory, None)

    def choose_starred_directory(self) -> None:
        directory = choosers.choose_directory(self._state.window, "Photos that have your stars")
        if directory:
            self.read_stars(directory)

    def read_stars(self, directory: Path) -> None:
        state = self._state

        def start_reading() -> None:
            task = functools.partial(
                ratings.read_star_import, state.workspace, state.snapshot, directory
            )
            self.read_runner.start_job(
                task, lambda parsed: self._open_dialog(parsed, directory, None)
            )

        state.run_when_model_ready(start_reading)

    def store_import(self, parsed: ratings.PendingImport, photo_directory: Path) -> None:
        state, workspace, profile = self._state, self._state.workspace, self._state.snapshot.profile

        def write_ratings(progress: Progress) -> None:
            progress("Storing the ratings", 0, 0)
            ratings.store_import(workspace, profile, parsed, photo_directory)

        def on_stored(_: object) -> None:
            state.sync_session()
            state.status_message.emit(
                f"Imported {format_count(len(parsed.change.placements), 'rating')}"
            )

        state.write_queue.add_job(write_ratings, on_stored)

    def _read_table(self, table: Path, photo_directory: Path, scale: Scale | None) -> None:
        workspace, snapshot = self._state.workspace, self._state.snapshot
        reparse = functools.partial(self._read_table, table, photo_directory)

        def on_error(error: UserError) -> None:
            if not isinstance(error, OutOfScaleError):
                raise error
            self._open_dialog(error, photo_directory, reparse)

        self.read_runner.start_job(
            lambda progress: ratings.read_table_import(
                workspace, snapshot, table, photo_directory, progress, scale
            ),
            lambda parsed: self._open_dialog(parsed, photo_directory, reparse),
            on_error,
        )

    def _open_dialog(
        self,
        result: ratings.PendingImport | OutOfScaleError,
        photo_directory: Path,
        reparse: Callable[[Scale], object] | None,
    ) -> None:
        dialog = ImportDialog(
            self._state.window,
            result,
            lambda parsed: self.store_import(parsed, photo_directory),
            reparse,
        )
        dialog.open()


def export_list(state: AppState) -> None:
    write = functools.partial(export.export_preference_list, state.workspace, state.snapshot)

    def write_file(target: Path, progress: Progress) -> None:
        write_text(functools.partial(write, progress=progress), target, progress)

    save_file_as(state, "Export your list", "ratings.csv", "CSV (*.csv)", write_file)
