"""The `explain` command."""

import json

import click

from beautydesk.actions import explain as explain_actions
from beautydesk.cli.arguments import open_profile
from beautydesk.cli.terminal import print_message, profile_option, show_progress


@click.command()
@click.option("--format", "output_format", type=click.Choice(["table", "json"]), default="table")
@profile_option
def explain(output_format: str, profile: str | None) -> None:
    """Say the profile's taste in words.

    A trait's effect is positive for a liking. Only traits that the decisions support are listed.
    """
    workspace, snapshot = open_profile(profile)
    with show_progress() as progress:
        explanation = explain_actions.explain_taste(workspace, snapshot, progress)
    if explanation.correlates_with_groups:
        print_message(
            "This taste goes strongly by sex or skin tone. To leave those out, run:"
            " beautydesk prefer sex=ignore skin-tone=ignore"
        )
    trait_effects = explanation.effects
    if output_format == "json":
        traits = [
            {"name": item.trait.name, "effect": round(item.effect, 2)} for item in trait_effects
        ]
        print(json.dumps({"traits": traits}))
        return
    print(explanation.sentence)
    if trait_effects:
        print(f"\n{'trait':<17}effect")
    for item in trait_effects:
        print(f"{item.trait.name:<17}{item.effect:>+6.2f}  {item.caveat}".rstrip())
