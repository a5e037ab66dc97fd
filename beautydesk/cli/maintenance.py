"""The commands that manage stored data."""

from pathlib import Path

import click

from beautydesk.actions import forget as forget_actions
from beautydesk.actions import profiles as profile_actions
from beautydesk.analysis.feature_kinds import FEATURE_KINDS
from beautydesk.cli.arguments import EXISTING_FILE, open_workspace
from beautydesk.cli.terminal import print_message, profile_option, show_progress
from beautydesk.library import backups
from beautydesk.util.errors import CorruptLibraryError
from beautydesk.util.formatting import format_count

_yes_option = click.option("--yes", is_flag=True, help="Do not ask first.")


def _ask_confirmation(question: str, is_confirmed: bool) -> None:
    """Raise `click.Abort` unless `is_confirmed`, or the user answers yes to `question`."""
    try:
        if not is_confirmed:
            click.confirm(question, abort=True, err=True)
    except click.Abort:
        print_message("Nothing was erased. To erase without being asked, add --yes.")
        raise


@click.command()
def profiles() -> None:
    """List the profiles, and how many faces each has sorted."""
    library = open_workspace().library
    if not (stored_profiles := library.list_profiles()):
        print_message("There is no profile yet. Sort faces in the window, or import ratings.")
    for profile in stored_profiles:
        print(f"{len(library.load_snapshot(profile).decisions.binned_keys):6}  {profile.name}")


@click.command("save-profile")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--force", is_flag=True, help="Replace a file that holds another profile.")
@profile_option
def save_profile(file: Path, force: bool, profile: str | None) -> None:
    """Save a profile, faces included, to one file.

    The window's file chooser lists names that end in .beautydesk.
    """
    workspace = open_workspace()
    selected = profile_actions.find_profile(workspace, profile)
    with show_progress() as progress:
        profile_actions.save_profile(workspace, selected, file, progress, force)
    print_message(f"Saved the profile “{selected.name}” to {file}.")


@click.command("load-profile")
@click.argument("file", type=EXISTING_FILE)
@click.option("--profile", metavar="NAME", help="Another name for it.")
def load_profile(file: Path, profile: str | None) -> None:
    """Add the profile in a saved file."""
    added = profile_actions.load_profile(open_workspace(), file, profile)
    print_message(f"Added the profile “{added.name}”.")


@click.command("delete-profile")
@click.argument("name")
@_yes_option
def delete_profile(name: str, yes: bool) -> None:
    """Delete a profile, its decisions and its faces."""
    workspace = open_workspace()
    if forget_actions.is_deletion_unfinished():
        forget_actions.finish_profile_deletion(workspace)
        print_message("Finished the deletion of a profile, which had been interrupted.")
        if not profile_actions.find_profile(workspace, name, allow_new=True).id:
            return
    profile = profile_actions.find_profile(workspace, name)
    print_message(f"“{profile.name}”: {forget_actions.plan_profile_erasure(workspace, profile)}")
    _ask_confirmation("Delete the profile for good?", yes)
    forget_actions.delete_profile(workspace, profile)
    print_message(f"Deleted the profile “{profile.name}”.")


@click.command()
@click.argument("directory", metavar="FOLDER", type=click.Path())  # A Path would turn "" into ".".
@_yes_option
def forget(directory: str, yes: bool) -> None:
    """Erase a folder's faces and every decision about them."""
    workspace = open_workspace()
    with show_progress() as progress:
        plan = forget_actions.plan_directory_erasure(workspace, directory, progress)
    print_message(f"{plan.directory}: {plan}")
    if plan.has_changes:
        _ask_confirmation("Forget the folder for good?", yes)
        forget_actions.forget_directory(workspace, plan)
    print_message(f"Forgot {format_count(plan.photo_count, 'photo')}.")


@click.command()
@click.argument("features", type=click.Choice(list(FEATURE_KINDS)))
@profile_option
def use(features: str, profile: str | None) -> None:
    """Choose a profile's features. "classic" needs no download."""
    workspace = open_workspace()
    selected = profile_actions.find_profile(workspace, profile, allow_new=True)
    profile_actions.choose_features(workspace, selected, FEATURE_KINDS[features])
    print_message(f"“{selected.name}” now uses the {features} features.")


@click.command()
def recover() -> None:
    """Restore the latest backup of a damaged library.

    The damaged file is kept beside it.
    """
    try:
        backups.open_library()
    except CorruptLibraryError:
        backup = profile_actions.get_latest_backup_time()
        print_message(f"The damaged library is kept as {profile_actions.recover_library()}.")
        print_message(f"Restored the backup of {backup}." if backup else "It had no backup.")
    else:
        print_message("The library is not damaged. Nothing was changed.")
