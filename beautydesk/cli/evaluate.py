"""The `evaluate` command."""

import json

import click

from beautydesk.actions import evaluate as evaluation
from beautydesk.cli.arguments import open_profile
from beautydesk.cli.terminal import profile_option, show_progress


@click.command()
@click.option("--method", default="default", metavar="NAME", help="One of the methods above.")
@click.option("--format", "output_format", type=click.Choice(["table", "json"]), default="table")
@click.option("--unaligned", is_flag=True, help="For the 2010 paper's methods: skip alignment.")
@profile_option
def evaluate(method: str, output_format: str, unaligned: bool, profile: str | None) -> None:
    """Measure how well a method predicts the profile's order.

    The accuracy is the cross-validated share of pairs of faces in the right order.

    \b
    Methods: default; hog, gist, lab, geometry, eigenfaces, sift-bow and dense-sift,
    joinable with +; eigenface-regression, single-layer, two-layer and multiscale.
    """
    workspace, snapshot = open_profile(profile)
    with show_progress() as progress:
        validation = evaluation.evaluate_method(
            workspace, snapshot, method, not unaligned, progress
        )
    record = {
        "method": method,
        "accuracy": round(validation.accuracy, 4),
        "standard_error": round(validation.standard_error, 4),
        "gamma": round(2 * validation.accuracy - 1, 4),
        "faces": len(validation.predicted),
        "pairs": validation.pair_count,
    }
    lines = (f"{name.replace('_', ' '):<16}{value}" for name, value in record.items())
    print(json.dumps(record) if output_format == "json" else "\n".join(lines))
