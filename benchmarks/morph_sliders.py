"""Compare `smile=1` with a real smile, and check that `light=1` preserves skin tone."""

from pathlib import Path

import click
import numpy as np

from beautydesk.actions.morph import Morph
from beautydesk.actions.objectives import build_taste_objective
from beautydesk.analysis.face_source import FaceSource
from beautydesk.features.lab import to_lab
from beautydesk.morph.parts import Part
from beautydesk.morph.settings import MorphSettings
from beautydesk.taste import personal
from beautydesk.util.arrays import Array, Pixels
from benchmarks.common import data_argument, open_workspace, print_result, scan_faces
from benchmarks.judge import CHEEKS_AND_NOSE, extract_dino_features
from benchmarks.morph_look import render_crop

DIRECTION_FACE_COUNT, TEST_FACE_COUNT = 40, 12


@click.command()
@data_argument
def main(data: Path) -> None:
    workspace = open_workspace()
    objective = build_taste_objective(personal.load_starter(), workspace.models)

    def load_sources(directory: str, pattern: str) -> list[FaceSource]:
        faces = scan_faces(workspace, *(data / directory).glob(pattern))
        return FaceSource.from_faces(workspace, faces)

    def render_crops(sources: list[FaceSource], added: dict[Part, float]) -> list[Pixels]:
        settings = MorphSettings(offsets=added)
        return [
            render_crop(source.face, Morph(source, objective).path.build_edit(settings))
            for source in sources
        ]

    def compute_mean_features(images: list[Pixels]) -> Array:
        return np.mean([extract_dino_features(image)[0] for image in images], axis=0)

    neutral, smiling = load_sources("london/images", "*"), load_sources("london/smiling", "*")
    start, end = (
        compute_mean_features([source.crop for source in group[:DIRECTION_FACE_COUNT]])
        for group in (neutral, smiling)
    )
    for name, neutral_sources, smiling_sources in (
        ("London's faces", neutral[-TEST_FACE_COUNT:], smiling[-TEST_FACE_COUNT:]),
        (
            "Yale's faces",
            load_sources("expressions", "*.normal.*"),
            load_sources("expressions", "*.happy.*"),
        ),
    ):
        before = compute_mean_features(render_crops(neutral_sources, {}))
        shifts = [
            compute_mean_features(after) - before
            for after in (
                render_crops(neutral_sources, {Part.SMILE: 1}),
                render_crops(smiling_sources, {}),
            )
        ]
        morph_shift, real_shift = shifts
        for direction_name, direction in (("London's", end - start), ("their own", real_shift)):
            fraction = morph_shift @ direction / (real_shift @ direction)
            print_result(
                f"smile=1 on {name}, along {direction_name} direction",
                f"{fraction:.2f} of a real smile",
            )

    before, after = (
        np.array(
            [to_lab(crop)[CHEEKS_AND_NOSE][..., 0].mean() for crop in render_crops(neutral, added)]
        )
        for added in ({}, {Part.LIGHT: 1})
    )
    print_result(
        "light=1, largest change in L* on London's faces", f"{np.abs(after - before).max():.1f}"
    )


if __name__ == "__main__":
    main()
