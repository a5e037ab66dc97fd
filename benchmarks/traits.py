"""Benchmark distinct tastes, with simulated raters whose labels are independent of the model."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np

from beautydesk.sorting.decisions import StatedPreference
from beautydesk.taste.metrics import compute_accuracy
from beautydesk.taste.preferences import Preferences
from beautydesk.taste.traits.catalogue import GROUP_NAMES
from beautydesk.util.arrays import Array
from benchmarks.common import (
    TRAINING_SIZE,
    RatedDataset,
    Rater,
    data_argument,
    fit_rater,
    format_percent,
    load_mebeauty,
    print_result,
    read_csv,
    simulate_active_learning,
)

LABELS_PATH = Path(__file__).with_name("trait_labels.csv")
"""Five traits of some MEBeauty portraits, model-labelled from 0 (absent) to 3."""
CROWD = "crowd"
SIGNAL_SD, NOISE_SD = 2, 0.7  # In bins.
PAIRS = (
    ("smile", "facial-hair"),
    ("smile", "long-hair"),
    ("fair-hair", "make-up"),
    ("facial-hair", "fair-hair"),
)


class Labels(NamedTuple):
    rows: Array
    """Rows of the dataset."""
    values: dict[str, Array]
    """Standardised, one per element of `rows`."""

    def create_rater(self, signs: Mapping[str, int], seed: int) -> Rater:
        """Return a shuffled rater whose ratings follow the signed sum of the labels in `signs`."""
        utilities = standardise_values(
            sum(sign * self.values[name] for name, sign in signs.items())
        )
        noise = np.random.default_rng(seed).normal(0, NOISE_SD, len(self.rows))
        ratings = (5.5 + SIGNAL_SD * utilities + noise).round().clip(1, 10)
        return Rater(self.rows, ratings).shuffle_rows([seed, 1])


def standardise_values(values: Array) -> Array:
    return (values - values.mean()) / values.std()


def load_labels(dataset: RatedDataset) -> Labels:
    row_by_name = {Path(face.path).name: row for row, face in enumerate(dataset.faces)}
    records = read_csv(LABELS_PATH)
    rows = np.array([row_by_name[record.pop("image")] for record in records])
    values = {name: np.array([float(record[name]) for record in records]) for name in records[0]}
    values[CROWD] = dataset.mean_ratings[rows]
    return Labels(rows, {name: standardise_values(column) for name, column in values.items()})


def report_accuracies(
    dataset: RatedDataset, labels: Labels, names: tuple[str, ...], runs: int
) -> None:
    """Print the accuracy for raters who prefer `names`, with each combination of signs."""
    accuracies = []
    for run in range(runs):
        signs = {name: 1 if name == CROWD else (-1) ** (run >> i) for i, name in enumerate(names)}
        rater = labels.create_rater(signs, run)
        stated = {
            name: StatedPreference.MORE if sign > 0 else StatedPreference.LESS
            for name, sign in signs.items()
            if name != CROWD
        }
        tastes = (
            fit_rater(dataset, rater, slice(20)),
            fit_rater(dataset, rater, simulate_active_learning(dataset, rater, 20)),
            fit_rater(dataset, rater, slice(40)),
            fit_rater(dataset, rater, slice(10), stated),
        )
        truth = Preferences.from_ratings(rater.ratings[TRAINING_SIZE:])
        held_out = dataset.embeddings[rater.rows[TRAINING_SIZE:]]
        accuracies.append([compute_accuracy(truth, t.compute_scores(held_out)) for t in tastes])
    print_result(" + ".join(names), "  ".join(map(format_percent, np.transpose(accuracies))))


def benchmark_learning(dataset: RatedDataset, data: Path, runs: int) -> None:
    labels = load_labels(dataset)
    traits = [(name,) for name in labels.values if name != CROWD]
    print("Accuracy after 20 faces, 20 that the app chose, 40, and 10 with the traits stated")
    for names in (*traits, *((*trait, CROWD) for trait in traits), *PAIRS):
        report_accuracies(dataset, labels, names, runs)


def benchmark_ignoring(dataset: RatedDataset, data: Path, runs: int) -> None:
    """Measure what remains of a trait or a group in the score once it is ignored."""
    labels, ignore = load_labels(dataset), StatedPreference.IGNORE
    groups = {record["image"]: record for record in read_csv(data / "mebeauty" / "groups.csv")}
    records = [groups[Path(dataset.faces[row].path).name] for row in labels.rows]
    labels.values["sex"] = standardise_values(np.array([r["sex"] == "female" for r in records]))
    labels.values["skin-tone"] = standardise_values(
        np.array([{"caucasian": 1, "black": -1}.get(r["origin"], 0) for r in records])
    )
    embeddings = dataset.embeddings[labels.rows]
    for name in [name for name in labels.values if name != CROWD]:
        correlations = []
        for run in range(runs):
            rater = labels.create_rater({name: 1, CROWD: 1}, run)
            ignored = dict.fromkeys(GROUP_NAMES if name in GROUP_NAMES else [name], ignore)
            tastes = (fit_rater(dataset, rater, slice(30), stated) for stated in ({}, ignored))
            scores = [taste.compute_scores(embeddings) for taste in tastes]
            correlations.append(np.corrcoef(scores, labels.values[name])[-1, :-1])
        before, after = np.mean(correlations, axis=0)
        print_result(f"Correlation with {name}: learnt, ignored", f"{before:.2f}, {after:.2f}")


PARTS = {"learning": benchmark_learning, "ignoring": benchmark_ignoring}


@click.command()
@data_argument
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--runs", default=24, show_default=True)
def main(data: Path, parts: tuple[str, ...], runs: int) -> None:
    dataset = load_mebeauty(data)
    for name in parts or PARTS:
        PARTS[name](dataset, data, runs)


if __name__ == "__main__":
    main()
