"""The rated dataset and the output helpers that the benchmarks share."""

import csv
import os
import resource
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import click
import numpy as np

from beautydesk.actions.choose_next import SELECTION_BATCH_SIZE
from beautydesk.actions.profiles import DEFAULT_PROFILE_NAME, find_profile
from beautydesk.analysis.exclusions import filter_snapshot
from beautydesk.analysis.extraction import SIGLIP, load_features
from beautydesk.analysis.scan import scan_to_completion
from beautydesk.faces.face import Face
from beautydesk.library.records import DecidedFace, FilteredSnapshot, Profile, Snapshot
from beautydesk.sorting.active_learning import select_most_informative
from beautydesk.sorting.decisions import Change, Decisions, Placement, StatedPreference
from beautydesk.taste import personal
from beautydesk.taste.metrics import compute_accuracy
from beautydesk.taste.preferences import Preferences
from beautydesk.taste.taste import Taste
from beautydesk.taste.traits.basis import load_trait_basis
from beautydesk.taste.traits.statements import compute_uncertain_directions
from beautydesk.taste.validation import Method
from beautydesk.util.arrays import Array
from beautydesk.workspace import Workspace

WORK_DIRECTORY = Path(__file__).parents[1] / ".cache" / "benchmarks"
TRAINING_SIZE = 160
EMPTY_SNAPSHOT = Snapshot(Profile(0, DEFAULT_PROFILE_NAME), Decisions(), None, {})

data_argument = click.argument(
    "data", type=click.Path(exists=True, resolve_path=True, path_type=Path)
)


def open_workspace() -> Workspace:
    """Open the benchmarks' persistent workspace, which is separate from the user's."""
    os.environ["BEAUTYDESK_HOME"] = str(WORK_DIRECTORY)
    return Workspace()


def scan_faces(workspace: Workspace, *paths: Path) -> list[Face]:
    """Return the faces in the photos under `paths`, ordered by path."""
    faces = scan_to_completion(workspace, EMPTY_SNAPSHOT.profile, paths).faces
    return sorted(faces, key=lambda face: face.path)


@dataclass(frozen=True)
class Rater:
    rows: Array
    ratings: Array

    def shuffle_rows(self, seed: Sequence[int]) -> Rater:
        order = np.random.default_rng(seed).permutation(len(self.rows))
        return Rater(self.rows[order], self.ratings[order])

    def measure_accuracy(self, method: Method, training: Array | slice) -> float:
        """Train on the `training` subset of the first 160 faces and test on faces after those."""
        preferences = Preferences.from_ratings(self.ratings[training])
        scores = method(self.rows[training], preferences, self.rows[TRAINING_SIZE:])
        return compute_accuracy(Preferences.from_ratings(self.ratings[TRAINING_SIZE:]), scores)


@dataclass(frozen=True)
class RatedDataset:
    """MEBeauty, analysed by the product."""

    workspace: Workspace
    faces: list[Face]
    embeddings: Array
    mean_ratings: Array
    raters: list[Rater]

    def iter_trials(self, shuffle_count: int) -> Iterator[Rater]:
        """Yield every rater `shuffle_count` times, each time with a different face order."""
        for shuffle in range(shuffle_count):
            yield from (rater.shuffle_rows([shuffle, i]) for i, rater in enumerate(self.raters))


def load_mebeauty(data: Path) -> RatedDataset:
    workspace, directory = open_workspace(), data / "mebeauty"
    faces = scan_faces(workspace, directory / "images")
    row_by_name = {Path(face.path).name: row for row, face in enumerate(faces)}
    mean_ratings = np.zeros(len(faces))
    by_rater: dict[str, dict[int, float]] = defaultdict(dict)
    for record in read_csv(directory / "mean_ratings.csv"):
        mean_ratings[row_by_name[record["image"]]] = float(record["rating"])
    for record in read_csv(directory / "ratings.csv"):
        by_rater[record["rater"]][row_by_name[record["image"]]] = float(record["rating"])
    raters = [
        Rater(np.array(list(ratings)), np.array(list(ratings.values())))
        for ratings in by_rater.values()
        if len(ratings) >= 200
    ]
    return RatedDataset(
        workspace, faces, load_features(workspace, faces, SIGLIP), mean_ratings, raters
    )


def fit_rater(
    dataset: RatedDataset,
    rater: Rater,
    training: Array | slice,
    stated: Mapping[str, StatedPreference] | None = None,
) -> Taste:
    """Return the taste of the `training` subset of the ratings of `rater`."""
    preferences = replace(Preferences.from_ratings(rater.ratings[training]), stated=stated or {})
    return personal.fit_taste(dataset.embeddings[rater.rows[training]], preferences)


def simulate_active_learning(dataset: RatedDataset, rater: Rater, count: int) -> Array:
    """Return the indices of the `count` faces, among the first 160, that Sort would present.

    As in Sort, each batch is selected before the last faces of the previous one are rated.
    """
    pool, taste = dataset.embeddings[rater.rows[:TRAINING_SIZE]], personal.load_starter()
    chosen = np.empty(0, int)
    while len(chosen) < count:
        if len(rated := chosen[: 1 - SELECTION_BATCH_SIZE // 2]):
            taste = fit_rater(dataset, rater, rated)
        rest = np.setdiff1d(np.arange(len(pool)), chosen)
        directions = compute_uncertain_directions(load_trait_basis(), taste, {})
        batch = select_most_informative(pool[rest], pool[chosen], SELECTION_BATCH_SIZE, directions)
        chosen = np.append(chosen, rest[batch])
    return chosen[:count]


def format_percent(fractions: Iterable[float], decimals: int = 1) -> str:
    """Format the mean of `fractions` as a percentage."""
    return f"{100 * np.mean(list(fractions)):.{decimals}f}%"


def create_rated_profile(
    dataset: RatedDataset, name: str, faces: list[Face], ratings: Array
) -> FilteredSnapshot:
    """Create or replace the profile `name`, with `faces` binned by `ratings`."""
    workspace = dataset.workspace
    workspace.library.delete_profile(find_profile(workspace, name, allow_new=True))
    crops = workspace.get_crops([face.key for face in faces])
    placements = {
        face.key: Placement(round(rating), sequence_number, rating)
        for sequence_number, (face, rating) in enumerate(zip(faces, ratings.tolist(), strict=True))
    }
    decided_faces = [DecidedFace(face, crops[face.key]) for face in faces]
    profile = workspace.library.create_profile(name, Change("", placements), decided_faces)
    return filter_snapshot(workspace, workspace.library.load_snapshot(profile))


def read_csv(path: Path) -> list[dict[str, str]]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def measure_seconds(function: Callable[[], object]) -> float:
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def measure_cpu_seconds(function: Callable[[], object]) -> float:
    start = time.process_time()
    function()
    return time.process_time() - start


def print_peak_memory() -> None:
    print_result(
        "Peak memory", f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3:.0f} MB"
    )


def print_result(label: str, value: str) -> None:
    print(f"{label:<62} {value}", flush=True)
