"""Benchmark trait explanations: detection rate, false positives and speed."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import click
import numpy as np

from beautydesk.actions.explain import explain_taste
from beautydesk.analysis.extraction import load_landmarks
from beautydesk.faces.face import Face
from beautydesk.library.records import Snapshot
from beautydesk.sorting.decisions import Decisions, Placement
from beautydesk.taste.traits.catalogue import TRAITS
from beautydesk.taste.traits.measurement import load_trait_model
from beautydesk.util.arrays import Array
from beautydesk.workspace import Workspace
from benchmarks.common import (
    EMPTY_SNAPSHOT,
    RatedDataset,
    data_argument,
    format_percent,
    load_mebeauty,
    measure_seconds,
    print_result,
    read_csv,
    scan_faces,
)

BINNED_COUNT = 40
EFFECT_SIZE, NOISE_SD = 1.5, 1.5
"""In bins: the effect of one standard deviation of the trait, and the SD of the noise."""


def make_snapshot(faces: Sequence[Face], ratings: Array) -> Snapshot:
    bins = ratings.round().clip(1, 10).astype(int).tolist()
    placements = {
        face.key: Placement(bins[sequence_number], sequence_number)
        for sequence_number, face in enumerate(faces)
    }
    return Snapshot(
        EMPTY_SNAPSHOT.profile, Decisions(placements), None, {face.key: face for face in faces}
    )


def detect_traits(workspace: Workspace, faces: Sequence[Face], ratings: Array) -> dict[str, float]:
    """Return the sign of the effect of each reported trait, by trait name."""
    trait_effects = explain_taste(workspace, make_snapshot(faces, ratings)).effects
    return {trait_effect.trait.name: np.sign(trait_effect.effect) for trait_effect in trait_effects}


def report_detection_rate(label: str, outcomes: list[tuple[str, float, dict[str, float]]]) -> None:
    hit_rate = format_percent((detected.get(name) == sign for name, sign, detected in outcomes), 0)
    false_positive_rate = format_percent(
        (bool(detected.keys() - {name}) for name, _, detected in outcomes), 0
    )
    print_result(label, f"named in {hit_rate}, another trait in {false_positive_rate}")


def benchmark_smiles(workspace: Workspace, london: Path, runs: int) -> list[Face]:
    """Inject a smile preference into ratings of 40 people, each smiling or neutral.

    Whether the photo is from the smiling set is the ground truth. Returns all London faces.
    """
    neutral, smiling = (scan_faces(workspace, london / name) for name in ("images", "smiling"))
    by_rater = defaultdict(dict)
    for record in read_csv(london / "ratings.csv"):
        by_rater[record["rater"]][record["image"]] = float(record["rating"])
    raters = list(by_rater.values())
    rng = np.random.default_rng(0)
    with_noise, with_rater = [], []
    for sign in np.resize([1, -1], runs):
        people = rng.choice(len(neutral), BINNED_COUNT, replace=False)
        smile = rng.choice([-1, 1], BINNED_COUNT)
        faces = [(smiling if s > 0 else neutral)[i] for i, s in zip(people, smile, strict=True)]
        injected = 5.5 + sign * EFFECT_SIZE * smile
        noise = rng.normal(0, NOISE_SD, BINNED_COUNT)
        with_noise.append(("smile", sign, detect_traits(workspace, faces, injected + noise)))
        rater = raters[rng.integers(len(raters))]
        rater_ratings = np.array([rater[Path(neutral[i].path).name] for i in people])
        ratings = injected + rater_ratings - rater_ratings.mean()
        with_rater.append(("smile", sign, detect_traits(workspace, faces, ratings)))
    report_detection_rate("A planted smile, with noise", with_noise)
    report_detection_rate("A planted smile, on top of a real rater's taste", with_rater)
    return neutral + smiling


def benchmark_each_trait(dataset: RatedDataset, runs: int) -> None:
    """Inject a preference for each trait, using the application's own trait values.

    This tests the statistics, not the trait measurement.
    """
    trait_values = load_trait_model().measure_traits(
        dataset.embeddings, load_landmarks(dataset.workspace, dataset.faces)
    )
    rng = np.random.default_rng(0)
    outcomes = []
    for column in np.resize(np.arange(len(TRAITS)), runs):
        # Draw a quarter of the faces from the trait's top 4%, so that rare traits are represented.
        order = trait_values[:, column].argsort()
        top_rows, other_rows = np.split(order[::-1], [len(order) // 25])
        chosen = np.r_[
            rng.permutation(top_rows)[:10], rng.permutation(other_rows)[: BINNED_COUNT - 10]
        ]
        trait, sign = trait_values[chosen, column], rng.choice([-1, 1])
        ratings = rng.normal(
            5.5 + sign * EFFECT_SIZE * (trait - trait.mean()) / trait.std(), NOISE_SD
        )
        detected = detect_traits(dataset.workspace, [dataset.faces[row] for row in chosen], ratings)
        outcomes.append((TRAITS[column].name, sign, detected))
    report_detection_rate("Each trait in turn, on everyday faces", outcomes)


def benchmark_random_ratings(
    workspace: Workspace, label: str, pool: list[Face], count: int, runs: int
) -> None:
    rng = np.random.default_rng(0)
    face_lists = ([pool[row] for row in rng.permutation(len(pool))[:count]] for _ in range(runs))
    is_empty = (
        not detect_traits(workspace, faces, rng.integers(1, 11, count)) for faces in face_lists
    )
    print_result(
        f"Random lists of {count} {label} faces", f"no trait in {format_percent(is_empty, 0)}"
    )


def benchmark_real_raters(dataset: RatedDataset) -> None:
    for count in (20, BINNED_COUNT, 160):
        detected = [
            detect_traits(
                dataset.workspace, [dataset.faces[i] for i in t.rows[:count]], t.ratings[:count]
            )
            for t in dataset.iter_trials(2)
        ]
        print_result(
            f"MEBeauty's raters at {count} faces",
            f"a trait in {format_percent(map(bool, detected), 0)}",
        )


def benchmark_speed(dataset: RatedDataset, count: int) -> None:
    snapshot = make_snapshot(dataset.faces[:count], dataset.mean_ratings[:count])
    elapsed = measure_seconds(lambda: explain_taste(dataset.workspace, snapshot))
    print_result(f"Explaining {count:,} faces", f"{1000 * elapsed:.0f} ms")


@click.command()
@data_argument
@click.option("--runs", default=300, show_default=True)
def main(data: Path, runs: int) -> None:
    dataset = load_mebeauty(data)
    studio = benchmark_smiles(dataset.workspace, data / "london", runs)
    benchmark_each_trait(dataset, runs)
    benchmark_random_ratings(dataset.workspace, "studio", studio, BINNED_COUNT, runs)
    for count in (BINNED_COUNT, 200):
        benchmark_random_ratings(dataset.workspace, "everyday", dataset.faces, count, runs)
    benchmark_real_raters(dataset)
    for count in (BINNED_COUNT, len(dataset.faces)):
        benchmark_speed(dataset, count)


if __name__ == "__main__":
    main()
