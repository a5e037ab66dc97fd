"""The `best-take` command."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

from beautydesk.cli.arguments import EXISTING_FILE, check_output_path, open_profile
from beautydesk.cli.terminal import escape_unprintable, print_message, profile_option, show_progress
from beautydesk.util.errors import ModelUnavailableError, UserError
from beautydesk.util.storage import is_name_taken

if TYPE_CHECKING:
    from beautydesk.actions.load_shot import LoadedShot
    from beautydesk.transfer.shot import Selection


@click.command("best-take")
@click.argument("paths", metavar="PHOTO PHOTO...", nargs=-1, required=True, type=EXISTING_FILE)
@click.option("--output", required=True, type=click.Path(dir_okay=False, path_type=Path))
@click.option(
    "--base",
    metavar="PHOTO",
    type=EXISTING_FILE,
    help="The photo to put the faces in. [default: the one that needs the least change]",
)
@click.option("--force", is_flag=True, help="Replace an existing output.")
@profile_option
def best_take(
    paths: tuple[Path, ...], output: Path, base: Path | None, force: bool, profile: str | None
) -> None:
    """Combine each adult's best face from the takes of a shot.

    A video, or a single Live or Motion Photo, gives its frames as takes.
    """
    from beautydesk.actions.best_take import Compositor
    from beautydesk.actions.load_shot import load_shot, split_paths

    inputs = list({os.path.realpath(p): p for p in ([base] if base else []) + [*paths]}.values())
    photos, clips = split_paths(inputs)
    if base and inputs[0] in clips and inputs[0] not in photos:
        raise click.UsageError(f"--base must be a photo, and {base} is a video.")
    if len(photos) == 1 and not clips:
        raise click.UsageError(f"{photos[0]} is only one take. Give two photos or more.")
    check_output_path(output, inputs)
    if is_name_taken(output) and not force:
        raise UserError(f"{output} already exists. Choose another name, or add --force.")

    workspace, snapshot = open_profile(profile)
    with show_progress() as progress:
        try:
            loaded = load_shot(workspace, snapshot, photos, clips, progress)
        except ModelUnavailableError as error:
            raise UserError(*error.args) from error  # Omits the hint about classic features.
        if unmatched := loaded.list_unmatched_paths():
            raise UserError(
                f"{unmatched[0]} and {loaded.sources[0].path} are not takes of one shot:"
                " the scene, the people or the time differ."
            )
        selection = loaded.shot.select_base(
            [0] if base else loaded.list_base_candidates(), progress
        )
        Compositor(loaded, selection.base).save_photo(selection, output, progress)
    _print_sources(loaded, selection)
    print_message(f"Wrote {output}, based on {loaded.sources[selection.base]}.")


def _print_sources(loaded: LoadedShot, selection: Selection) -> None:
    """Print the source of each face from left to right, and why a better one was declined."""
    (shot, sources), base = loaded, selection.base
    persons = [index for index, faces in enumerate(shot.persons) if base in faces]
    for number, person in enumerate(persons, start=1):
        source = selection.donors.get(person, base)
        print(escape_unprintable(f"Face {number}: {sources[source]}"), flush=True)
        if shot.persons[person][base] in shot.excluded:
            print_message(f"The guard leaves face {number} unchanged.")
        elif (best := next(iter(shot.list_better_takes(person, base)), source)) != source:
            reason = shot.find_transfer(person, base, best)
            print_message(f"Face {number} is better in {sources[best]}, but {reason}.")
