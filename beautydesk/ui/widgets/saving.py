"""Prompt for an output path and write the file in the background."""

from collections.abc import Callable
from pathlib import Path

from beautydesk.ui.state.app_state import AppState
from beautydesk.ui.state.jobs import ignore_result
from beautydesk.ui.widgets import choosers
from beautydesk.util.progress import Progress


def save_file_as(
    state: AppState,
    title: str,
    default_name: str,
    name_filter: str,
    write: Callable[[Path, Progress], object],
) -> None:
    """Prompt for a path and pass it to `queue_save`."""
    if target := choosers.choose_save_path(state.window, title, default_name, name_filter):
        queue_save(state, target, write)


def queue_save(
    state: AppState,
    target: Path,
    write: Callable[[Path, Progress], object],
    on_saved: Callable[[Path], object] = ignore_result,
) -> None:
    """Queue `write(target, progress)` as a write job, and call `on_saved(target)` if it succeeds.

    `write` must pass `progress` to `write_atomically`, so that cancelling leaves no file.
    """

    def write_file(progress: Progress) -> None:
        progress(f"Saving {target.name}", 0, 0)
        write(target, progress)

    def report_saved(_: None) -> None:
        state.status_message.emit(f"Saved {target.name}")
        on_saved(target)

    state.write_queue.add_job(write_file, report_saved)
