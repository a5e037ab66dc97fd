"""Evaluate morphs under six tastes, with contact sheets and an independent model."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np
from PIL import Image

from beautydesk.actions.morph import Morph
from beautydesk.actions.objectives import Objective, build_taste_objective
from beautydesk.analysis.extraction import SIGLIP, load_features
from beautydesk.analysis.face_source import FaceSource
from beautydesk.faces import align, cutout
from beautydesk.faces.face import Face
from beautydesk.morph.fields import MorphMode, create_zero_fields
from beautydesk.morph.render import Canvas
from beautydesk.morph.settings import Edit, MorphSettings
from beautydesk.photos.decode import Photo
from beautydesk.taste import personal
from beautydesk.taste.preferences import Preferences
from beautydesk.taste.taste import Taste
from beautydesk.util.arrays import Array, Pixels
from benchmarks.common import (
    WORK_DIRECTORY,
    RatedDataset,
    data_argument,
    fit_rater,
    load_mebeauty,
    print_result,
    read_csv,
    scan_faces,
)
from benchmarks.judge import MorphEvaluator, MorphMetrics
from benchmarks.traits import load_labels

TRAINING_COUNT, EVALUATOR_TRAINING_COUNT, SINGLE_RATER_COUNT = 200, 700, 20
STUDIO_FRACTION = 0.3
SMILE_RATER_COUNT = 30
SIDE, ROWS_PER_SHEET = 340, 4
EXTREME_AMOUNTS = (-1, 1)


def train_taste(dataset: RatedDataset, faces: list[Face], ratings: Array) -> Taste:
    embeddings = load_features(dataset.workspace, faces, SIGLIP)
    return personal.fit_taste(embeddings, Preferences.from_ratings(np.array(ratings, float)))


def iter_tastes(
    dataset: RatedDataset,
    training_rows: Array,
    london: dict[str, Face],
    stubble: dict[str, float],
    seed: int,
) -> Iterator[tuple[str, Taste]]:
    yield "starter", personal.load_starter()
    smile_rater = load_labels(dataset).create_rater({"smile": 1}, seed)
    yield "smiles", fit_rater(dataset, smile_rater, slice(SMILE_RATER_COUNT))
    faces = [dataset.faces[row] for row in training_rows]
    yield "crowd", train_taste(dataset, faces, dataset.mean_ratings[training_rows])
    yield "reverse", train_taste(dataset, faces, 11 - dataset.mean_ratings[training_rows])
    yield (
        "stubble",
        train_taste(dataset, [london[name] for name in stubble], list(stubble.values())),
    )
    rater = max(dataset.raters, key=lambda rater: np.isin(rater.rows, training_rows).sum())
    (indices,) = np.nonzero(np.isin(rater.rows, training_rows))
    faces = [dataset.faces[row] for row in rater.rows[indices[:SINGLE_RATER_COUNT]]]
    yield "rater", train_taste(dataset, faces, rater.ratings[indices[:SINGLE_RATER_COUNT]])


def run_morph(source: FaceSource, objective: Objective) -> Morph:
    morph = Morph(source, objective)
    list(morph.run_descent())
    return morph


def render_crop(face: Face, edit: Edit) -> Pixels:
    """Return the aligned crop of `face` after applying `edit` to the full-size photo."""
    with Photo(face.path) as photo:
        pixels = photo.decode_pixels()
    to_crop = align.fit_crop_transform(cutout.to_pixel_coordinates(face.points, pixels))
    return align.warp_square(Canvas(pixels, to_crop, MorphMode.NATURAL).render_edit(edit), to_crop)


def evaluate_morphs(
    name: str,
    objective: Objective,
    originals: dict[FaceSource, MorphMetrics],
    evaluator: MorphEvaluator,
) -> float:
    """Print the metrics under `objective`, and return the evaluator's mean gain for beautify."""
    after, triples, gains = [], [], []
    for source in originals:
        morph = run_morph(source, objective)
        after.append(
            [
                evaluator(render_crop(source.face, morph.path.build_edit(MorphSettings(extreme))))
                for extreme in EXTREME_AMOUNTS
            ]
        )
        gains.append(
            [
                morph.path.interpolate_score(extreme) - morph.path.interpolate_score(0)
                for extreme in EXTREME_AMOUNTS
            ]
        )
        canvas = morph.create_canvas(SIDE)
        triples.append(
            np.hstack(
                [
                    canvas.render_edit(morph.path.build_edit(MorphSettings(amount)))
                    for amount in (-1, 0, 1)
                ]
            )
        )
    for number, top in enumerate(range(0, len(triples), ROWS_PER_SHEET), start=1):
        sheet = Image.fromarray(np.vstack(triples[top : top + ROWS_PER_SHEET]))
        sheet.save(WORK_DIRECTORY / f"morphs-{name}-{number:02}.png")

    before = [[metrics] for metrics in originals.values()]
    old, new = (MorphMetrics(*np.moveaxis(metric_rows, 2, 0)) for metric_rows in (before, after))
    results = {
        "own score, change": np.array(gains),
        "judge's score, change in SD": new.score - old.score,
        "oddness, ratio": new.patch_distance / old.patch_distance,
        "blotches, ratio": new.chroma_noise / old.chroma_noise,
        "skin L*, size of change": np.abs(new.lightness - old.lightness),
    }
    for label, values in results.items():
        print_result(f"{name}: {label}, at each end", "{:.3f}, {:.3f}".format(*values.mean(0)))
    agreed = np.sign(new.score - old.score) == EXTREME_AMOUNTS
    print_result(f"{name}: the judge agrees with the direction", f"{agreed.sum()} of {agreed.size}")
    return float((new.score - old.score)[:, -1].mean())


@click.command()
@data_argument
@click.option("--faces", "count", default=40, help="Two take about a minute.")
@click.option("--tastes", "taste_count", default=6, help="The starter and smiles are the first.")
@click.option("--seed", default=0, help="Picks other faces, and another rater of smiles.")
def main(data: Path, count: int, taste_count: int, seed: int) -> None:
    dataset = load_mebeauty(data)
    workspace = dataset.workspace
    order = np.random.default_rng(0).permutation(len(dataset.faces))
    training_rows, evaluator_rows, held_out_rows = np.split(
        order, [TRAINING_COUNT, TRAINING_COUNT + EVALUATOR_TRAINING_COUNT]
    )
    london = {Path(face.path).name: face for face in scan_faces(workspace, data / "london")}
    table = read_csv(data.parent / "cases" / "stubble.csv")
    stubble = {row["image"]: float(row["rating"]) for row in table}

    rng = np.random.default_rng(seed)
    neutral = sorted({path.name for path in (data / "london" / "images").iterdir()} - set(stubble))
    faces = [london[name] for name in rng.permutation(neutral)[: round(STUDIO_FRACTION * count)]]
    faces += [dataset.faces[row] for row in rng.permutation(held_out_rows)[: count - len(faces)]]
    evaluator = MorphEvaluator(dataset, evaluator_rows)
    sources = FaceSource.from_faces(workspace, faces)
    originals = {
        source: evaluator(render_crop(source.face, Edit(create_zero_fields())))
        for source in sources
    }
    named_tastes = iter_tastes(dataset, training_rows, london, stubble, seed)
    gains = {}
    for name, taste in itertools.islice(named_tastes, taste_count):
        objective = build_taste_objective(taste, workspace.models)
        gains[name] = evaluate_morphs(name, objective, originals, evaluator)
        print_result(
            f"{name}: judge's gain, over the starter's", f"{gains[name] / gains['starter']:.0%}"
        )
    print_result(
        "Contact sheets: beastified, original, beautified", str(WORK_DIRECTORY / "morphs-*.png")
    )


if __name__ == "__main__":
    main()
