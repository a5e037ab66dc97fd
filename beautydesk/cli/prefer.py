"""The `prefer` command."""

import click

from beautydesk.actions.prefer import store_preferences
from beautydesk.cli.arguments import open_profile
from beautydesk.cli.terminal import print_message, profile_option
from beautydesk.taste.traits.statements import parse_statement


@click.command()
@click.argument("statements", nargs=-1, metavar="[TRAIT=more|less|ignore|auto]...")
@profile_option
def prefer(statements: tuple[str, ...], profile: str | None) -> None:
    """State which traits you like, and list your statements.

    TRAIT is a name that `explain` prints, such as smile or glasses. With auto, the default, it is
    learnt from your decisions. sex and skin-tone take only ignore and auto.
    """
    settings = dict(map(parse_statement, statements))
    workspace, snapshot = open_profile(profile, allow_new=any(settings.values()))
    stated = store_preferences(workspace, snapshot, settings)
    for name, preference in sorted(stated.items()):
        print(f"{name}={preference}")
    if not stated:
        print_message(f"“{snapshot.profile.name}” states no preference: every trait is on auto.")
