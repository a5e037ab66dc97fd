"""The arguments that several commands share, and the profile that they name."""

from collections.abc import Iterable
from pathlib import Path

import click

from beautydesk.actions.profiles import load_snapshot
from beautydesk.actions.train import format_untrainable_reason, has_taste, is_trainable
from beautydesk.analysis.exclusions import filter_snapshot
from beautydesk.analysis.upgrade import migrate_legacy_faces
from beautydesk.cli.terminal import print_message, show_progress
from beautydesk.library.records import FilteredSnapshot, Snapshot
from beautydesk.util.errors import UserError
from beautydesk.util.storage import check_not_original
from beautydesk.workspace import Workspace

EXISTING_PATH = click.Path(exists=True, path_type=Path)
EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
EXISTING_DIRECTORY = click.Path(exists=True, file_okay=False, path_type=Path)


def check_output_path(output: Path, originals: Iterable[Path]) -> None:
    """Raise `UserError` unless `output` can name a new image, and is none of `originals`."""
    from beautydesk.photos import encode

    encode.get_output_format(output)
    for original in originals:
        check_not_original(original, output)
    if not output.absolute().parent.is_dir():
        raise UserError(f"The folder {output.parent} does not exist. Create it first.")


def open_workspace() -> Workspace:
    workspace = Workspace()
    if workspace.library.has_file_keyed_faces():
        with show_progress() as progress:
            migrate_legacy_faces(workspace, progress)
    return workspace


def open_profile(name: str | None, allow_new: bool = False) -> tuple[Workspace, Snapshot]:
    workspace = open_workspace()
    return workspace, load_snapshot(workspace, name, allow_new)


def open_filtered_profile(name: str | None) -> tuple[Workspace, FilteredSnapshot]:
    """Open the profile `name`, filter its snapshot, and report the number of exclusions."""
    workspace, snapshot = open_profile(name)
    with show_progress() as progress:
        snapshot = filter_snapshot(workspace, snapshot, progress)
    if excluded_count := len(snapshot.decisions.excluded_keys):
        print_message(
            f"The guard leaves out {excluded_count} of the sorted faces."
            " Review them in the window's Sort."
        )
    return workspace, snapshot


def open_profile_for_scoring(name: str | None) -> tuple[Workspace, FilteredSnapshot]:
    """Call `open_filtered_profile`, and report if the starter taste will be used."""
    workspace, snapshot = open_filtered_profile(name)
    if has_taste(snapshot) and not is_trainable(snapshot):
        print_message(f"{format_untrainable_reason(snapshot)}, so the starter taste answers.")
    return workspace, snapshot
