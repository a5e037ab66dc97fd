"""The `morph` command."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click

from beautydesk.cli.arguments import EXISTING_FILE, check_output_path, open_profile_for_scoring
from beautydesk.cli.terminal import print_message, profile_option, show_progress
from beautydesk.morph.parts import UNAVAILABLE_REASONS, Part
from beautydesk.util.errors import UserError
from beautydesk.util.storage import is_name_taken


@click.command()
@click.argument("photo", type=EXISTING_FILE)
@click.option("--amount", type=float, help="From -1, beastified, to 1, beautified.")
@click.option(
    "--set",
    "sliders",
    multiple=True,
    metavar="NAME=VALUE",
    help=f"Move one slider, from -1 to 1, on top of --amount: {', '.join(Part)}.",
)
@click.option("--output", required=True, type=click.Path(dir_okay=False, path_type=Path))
@click.option(
    "--face", "number", type=click.IntRange(min=1), help="1, the default, is the largest."
)
@click.option("--all-faces", is_flag=True, help="Morph every adult in the photo.")
@click.option("--force", is_flag=True, help="Replace an output that is not an earlier morph.")
@profile_option
def morph(
    photo: Path,
    amount: float | None,
    sliders: tuple[str, ...],
    output: Path,
    number: int | None,
    all_faces: bool,
    force: bool,
    profile: str | None,
) -> None:
    """Morph a face along the taste, or as you set it.

    Writes a copy of the photo.
    """
    if amount is None and not sliders:
        raise click.UsageError("Give --amount, --set or both.")
    if number and all_faces:
        raise click.UsageError("Give --face or --all-faces, not both.")
    if not -1 <= (amount or 0) <= 1:
        raise UserError(f"--amount must be from -1 to 1, not {amount:g}.")
    slider_offsets = dict(map(_parse_slider, sliders))
    _check_output(photo, output, force)

    from beautydesk.actions.morph_photo import morph_face, select_adults
    from beautydesk.actions.objectives import build_profile_objective
    from beautydesk.actions.save_morph import save_photo
    from beautydesk.analysis.face_source import FaceSource, find_faces_to_morph
    from beautydesk.models.files import get_download_size
    from beautydesk.morph.settings import MorphSettings

    settings, number = MorphSettings(amount or 0, slider_offsets), number or 1
    workspace, snapshot = open_profile_for_scoring(profile)
    with show_progress() as progress, ThreadPoolExecutor(1) as executor:
        # A download shows its progress, and can be interrupted.
        if amount and not get_download_size():
            executor.submit(workspace.models.load_network)
        faces = find_faces_to_morph(
            workspace, snapshot.profile, photo, all_faces or number > 1, progress
        )
        if number > len(faces):
            raise UserError(f"{photo} has no face {number}: --face must be from 1 to {len(faces)}.")
        faces = faces if all_faces else [faces[number - 1]]
        adults = FaceSource.from_faces(
            workspace, select_adults(workspace, snapshot, faces, progress)
        )
        objective = build_profile_objective(workspace, snapshot, progress)
        edits = [morph_face(item, objective, settings, progress=progress) for item in adults]
        save_photo(edits, output)
    if excluded_count := len(faces) - len(adults):
        print_message(f"The guard leaves {excluded_count} of the {len(faces)} faces unchanged.")
    for part in slider_offsets:
        if not any(part in edit.morph.get_slider_values(settings) for edit in edits):
            print_message(f"{UNAVAILABLE_REASONS[part]}, so {part} changes nothing.")
    scores = (
        f"{item.morph.path.interpolate_score(0):.2f} to {item.morph.compute_score(settings):.2f}"
        for item in edits
    )
    print_message(f"Wrote {output}: score {', '.join(scores)}.")


def _parse_slider(assignment: str) -> tuple[Part, float]:
    name, _, number = (text.strip() for text in assignment.partition("="))
    if name.lower() not in list(Part):
        raise UserError(f"Unknown slider “{name}” in --set. The sliders are {', '.join(Part)}.")
    try:
        value = float(number)
    except ValueError:
        raise UserError(f"“{assignment}” needs a number from -1 to 1, as in {name}=0.5.") from None
    if not -1 <= value <= 1:
        raise UserError(f"The value of {name} must be from -1 to 1, not {number}.")
    return Part(name.lower()), value


def _check_output(photo: Path, output: Path, force: bool) -> None:
    from beautydesk.photos import encode

    check_output_path(output, [photo])
    if is_name_taken(output) and not (force or encode.is_morph_output(output)):
        raise UserError(f"{output} is not an earlier morph. Choose another name, or add --force.")
