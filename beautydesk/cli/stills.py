"""The `stills` command."""

from pathlib import Path

import click

from beautydesk.cli.arguments import EXISTING_FILE, open_profile
from beautydesk.cli.terminal import escape_unprintable, print_message, profile_option, show_progress
from beautydesk.util.errors import ModelUnavailableError, UserError


@click.command()
@click.argument("clips", metavar="CLIP...", nargs=-1, required=True, type=EXISTING_FILE)
@click.option(
    "--to",
    "output_directory",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="Save them here.",
)
@click.option(
    "--top",
    type=click.IntRange(1, 100),
    default=3,
    metavar="N",
    help="Stills per clip. [default: 3]",
)
@profile_option
def stills(clips: tuple[Path, ...], output_directory: Path, top: int, profile: str | None) -> None:
    """Save the best frames of video clips as photos."""
    from beautydesk.actions.stills import find_stills, save_stills

    workspace, snapshot = open_profile(profile)
    errors = []
    for clip in dict.fromkeys(clips):
        try:
            with show_progress() as progress:
                best_stills = find_stills(workspace, snapshot, clip, top, progress)[:top]
                times = [still.seconds for still in best_stills]
                saved = save_stills(clip, times, output_directory, progress)
        except ModelUnavailableError as error:
            # Omits the classic-features hint: stills need the model.
            raise UserError(*error.args) from error
        except UserError as error:
            errors.append(error)
        else:
            print(*(escape_unprintable(str(path)) for path in saved), sep="\n")
    for earlier_error in errors[:-1]:
        print_message(f"Error: {earlier_error}")
    if errors:
        raise errors[-1]
