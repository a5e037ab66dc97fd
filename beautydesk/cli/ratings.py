"""The `import` and `export` commands."""

import sys
from pathlib import Path

import click

from beautydesk.actions import ratings
from beautydesk.actions.export import export_preference_list
from beautydesk.cli.arguments import (
    EXISTING_DIRECTORY,
    EXISTING_FILE,
    open_filtered_profile,
    open_profile,
)
from beautydesk.cli.terminal import print_message, profile_option, show_progress
from beautydesk.exchange.ratings_file import OutOfScaleError
from beautydesk.exchange.scales import Scale
from beautydesk.util.errors import UserError
from beautydesk.util.formatting import format_count

_SCALE_HINT = "For another scale, use --scale LOW-HIGH."


@click.command("import")
@click.argument("table", metavar="[RATINGS.csv]", type=EXISTING_FILE, required=False)
@click.option(
    "--photos", required=True, type=EXISTING_DIRECTORY, help="Where the rated photos are."
)
@click.option("--scale", metavar="LOW-HIGH", help="The table's scale. [default: the likeliest]")
@profile_option
def import_(table: Path | None, photos: Path, scale: str | None, profile: str | None) -> None:
    """Add ratings to a profile, from a table or from stars.

    RATINGS.csv needs the columns `image` and `rating`. Without it, the photos' own stars are read.
    """
    if scale is not None and not table:
        raise UserError(
            f"--scale {scale} requires a CSV file. Stars in photos are always from 1 to 5."
        )
    explicit_scale = None if scale is None else Scale.from_string(scale)
    workspace, snapshot = open_profile(profile, allow_new=True)
    with show_progress() as progress:
        try:
            if table:
                pending = ratings.read_table_import(
                    workspace, snapshot, table, photos, progress, explicit_scale
                )
            else:
                pending = ratings.read_star_import(workspace, snapshot, photos, progress)
        except OutOfScaleError as error:
            raise UserError(*error.args, _SCALE_HINT) from error
    ratings.store_import(workspace, snapshot.profile, pending, photos)
    for note in pending.notes:
        print_message(note)
    print_message(
        f"{pending.scale_note} {_SCALE_HINT}"
        if table and not explicit_scale
        else pending.scale_note
    )
    count = format_count(len(pending.change.placements), "rating")
    print_message(f"Imported {count} into “{snapshot.profile.name}”.")


@click.command()
@profile_option
def export(profile: str | None) -> None:
    """Print the preference list as CSV."""
    workspace, snapshot = open_filtered_profile(profile)
    export_preference_list(workspace, snapshot, sys.stdout)
    if not snapshot.faces:
        print_message(f"“{snapshot.profile.name}” has no sorted faces to list.")
