"""The command that opens the window."""

from pathlib import Path

import click

from beautydesk.cli.arguments import EXISTING_PATH
from beautydesk.cli.terminal import print_message, profile_option


@click.command(hidden=True)
@click.argument("path", metavar="[FOLDER]", required=False, type=EXISTING_PATH)
@profile_option
def window(path: Path | None, profile: str | None) -> None:
    """Open the window."""
    from beautydesk.ui.shell.display import check_display

    check_display()
    from beautydesk.ui.shell.app import run_app

    run_app(path, profile)


@click.command()
def add_to_menu() -> None:
    """Put BeautyDesk into the computer's menu of programs."""
    from beautydesk.ui.shell import menu_entry

    print_message(f"BeautyDesk is now in the menu, as {menu_entry.add_to_menu()}.")
