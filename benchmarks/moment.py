"""Benchmark moment scores and person clustering on held-out photos and expressions."""

import itertools
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import click
import cv2
import numpy as np

from beautydesk.actions.rank import rank_photos
from beautydesk.analysis.extraction import load_landmarks
from beautydesk.culling import people
from beautydesk.culling.flaws import Flaw
from beautydesk.culling.heads import normalise_rows
from beautydesk.culling.metric_records import IDENTITY_AXES
from beautydesk.exchange.results import RankedFace
from beautydesk.faces.face import Face
from beautydesk.faces.landmarks import MOUTH_CORNERS, PUPILS
from beautydesk.library.records import Snapshot
from beautydesk.ranking.merge_suggestions import suggest_merge
from beautydesk.ranking.persons import create_distinct_change, create_merge_change
from beautydesk.taste.metrics import compute_accuracy
from beautydesk.taste.preferences import Preferences
from beautydesk.util.arrays import Array
from benchmarks import common, workloads
from benchmarks.common import (
    EMPTY_SNAPSHOT,
    TRAINING_SIZE,
    RatedDataset,
    format_percent,
    print_result,
    read_csv,
)
from benchmarks.degradations import write_with_sunglasses
from benchmarks.traits import load_labels

# Images of the event dataset, labelled by a model.
DEGRADED_IMAGES = {
    Flaw.DARK: "0003 0015 0014 0045".split(),
    Flaw.OVEREXPOSED: "0022 0064 0065 0084 0085".split(),
    Flaw.COLOUR_CAST: "0071 0076".split(),
}
POOR_EXPRESSIONS = ("sad", "sleepy", "surprised", "wink")
FRAMES_PER_CLIP = 100


def rank_by_stem(
    dataset: RatedDataset, *directories: Path, snapshot: Snapshot = EMPTY_SNAPSHOT
) -> dict[str, RankedFace]:
    results = rank_photos(dataset.workspace, snapshot, directories).results
    return {Path(result.face.path).stem: result for result in results}


def extract_frames(clip: Path) -> Path:
    directory = common.WORK_DIRECTORY / "frames" / clip.stem
    if not directory.exists():
        workloads.reset_directory(directory)
        video = cv2.VideoCapture(str(clip))
        count = int(video.get(cv2.CAP_PROP_FRAME_COUNT))
        for index in range(count):
            frame = video.read()[1]
            if index % (count // FRAMES_PER_CLIP) == 0:
                cv2.imwrite(str(directory / f"{index:04}.jpg"), frame)
    return directory


def format_b_cubed(predicted: Iterable[object], truth: Iterable[object]) -> str:
    """Format the B-cubed precision and recall of the clustering `predicted`."""
    predicted_same, actual_same = (
        np.equal.outer(*[np.array(list(labels))] * 2) for labels in (predicted, truth)
    )
    correct = (predicted_same & actual_same).sum(1)
    return (
        f"{np.mean(correct / predicted_same.sum(1)):.2f},"
        f" {np.mean(correct / actual_same.sum(1)):.2f}"
    )


def read_event_persons(data: Path) -> dict[str, str]:
    return {row["image"][:-4]: row["person"] for row in read_csv(data / "event.csv")}


def benchmark_event(dataset: RatedDataset, data: Path) -> None:
    results = rank_by_stem(dataset, data / "event")
    person_ids = read_event_persons(data)
    degraded = set(itertools.chain(*DEGRADED_IMAGES.values()))
    wins = [
        results[good].moment > results[poor].moment
        for good, poor in itertools.product(results.keys() - degraded, degraded)
        if person_ids[good] == person_ids[poor]
    ]
    print_result("A good snapshot beats a spoiled one of that person", format_percent(wins))
    badged = {name for name, result in results.items() if result.flaws}
    for label, flawed in (("spoiled", degraded), ("badged", badged)):
        score_wins = (
            results[good].score > results[poor].score
            for good, poor in itertools.product(results.keys() - flawed, flawed)
            if person_ids[good] == person_ids[poor]
        )
        print_result(f"  by score, against a {label} one", format_percent(score_wins))
    for flaw, names in DEGRADED_IMAGES.items():
        print_result(
            f"  named {flaw}", f"{sum(flaw in results[n].flaws for n in names)} of {len(names)}"
        )
    other_flaws = {
        name: " ".join(item.flaws) for name, item in results.items() if name not in degraded
    }
    print_result(
        "  others with a badge", str({name: flaws for name, flaws in other_flaws.items() if flaws})
    )
    print_result(
        "People at the event",
        format_b_cubed((item.person for item in results.values()), map(person_ids.get, results)),
    )
    stacks = defaultdict(list)
    for name, result in results.items():
        stacks[result.stack].append(name)
    print_result("  stacks", str([names for names in stacks.values() if len(names) > 1]))


def benchmark_expressions(dataset: RatedDataset, data: Path) -> None:
    results = rank_by_stem(dataset, data / "expressions")
    best = {name[:2]: name[3:] for name in sorted(results, key=lambda name: results[name].moment)}
    print_result("Each Yale subject's best photo", " ".join(best.values()))
    for expression in ("happy", *POOR_EXPRESSIONS):
        flaws = [
            flaw
            for name, result in results.items()
            if name[3:] == expression
            for flaw in result.flaws
        ]
        print_result(
            f"  badges on {expression}", str({str(flaw): flaws.count(flaw) for flaw in set(flaws)})
        )
    persons = (result.person for result in results.values())
    print_result("People among them", format_b_cubed(persons, (name[:2] for name in results)))


def benchmark_strangers(dataset: RatedDataset, data: Path) -> None:
    results = rank_by_stem(dataset, data / "mebeauty" / "images")
    print_result(
        "People in MEBeauty, taken for strangers",
        format_b_cubed((r.person for r in results.values()), results),
    )
    moments = np.array([result.moment for result in results.values()])
    labels = {row["image"][:-4]: row for row in read_csv(data / "mebeauty" / "groups.csv")}
    for column in ("sex", "origin"):
        group_labels = np.array([labels[name][column] for name in results])
        means = [moments[group_labels == label].mean() for label in np.unique(group_labels)]
        print_result(
            f"Span of the mean moment by {column}", f"{np.ptp(means) / moments.std():.2f} SD"
        )


def benchmark_sunglasses(dataset: RatedDataset, data: Path) -> None:
    """Cluster a sample of photos in which everyone wears the same drawn sunglasses."""
    person_ids = read_event_persons(data)
    for name, step in (("event", 3), ("mebeauty/images", 55)):
        directory = common.WORK_DIRECTORY / "sunglasses" / name
        workloads.reset_directory(directory)
        for stem, result in sorted(rank_by_stem(dataset, data / name).items())[::step]:
            write_with_sunglasses(result.face, directory / f"{stem}.jpg")
        results = rank_by_stem(dataset, directory)
        predicted = (result.person for result in results.values())
        print_result(
            f"People in sunglasses, {len(results)} photos of {name}",
            format_b_cubed(predicted, (person_ids.get(stem, stem) for stem in results)),
        )


def benchmark_merges(dataset: RatedDataset, data: Path) -> None:
    """Answer every merge suggestion truthfully, and print the answers in order."""
    event_persons = read_event_persons(data)
    for name in ("event", "expressions"):
        state = rank_photos(dataset.workspace, EMPTY_SNAPSHOT, [data / name]).state
        answers = []
        while suggestion := suggest_merge(state):
            candidates = suggestion.first, suggestion.second
            stems = [Path(candidate.faces[0].path).stem for candidate in candidates]
            is_same = len({event_persons.get(stem, stem[:2]) for stem in stems}) == 1
            person_ids = [candidate.person_id for candidate in candidates]
            change = (
                create_merge_change(state, person_ids)
                if is_same
                else create_distinct_change(state, *person_ids)
            )
            state = state.apply_decisions(state.decisions.apply_change(change))
            answers.append(f"{'yes' if is_same else 'no'} {suggestion.similarity:.2f}")
        person_count = len(set(state.person_ids[state.scored_mask]))
        print_result(f"Same person? in {name}", f"{', '.join(answers)}; {person_count} people")


def rate_seriousness(dataset: RatedDataset, faces: Sequence[Face]) -> Array:
    """Return simulated contrary ratings from 1 to 10: a narrower mouth rates higher."""
    points = np.array(
        [face_landmarks.points for face_landmarks in load_landmarks(dataset.workspace, faces)]
    )
    mouth, eyes = (np.ptp(points[:, ends, 0], axis=1) for ends in (MOUTH_CORNERS, PUPILS))
    return np.interp(-mouth / eyes, np.percentile(-mouth / eyes, [3, 97]), [1, 10])


def benchmark_training(dataset: RatedDataset, data: Path) -> None:
    rng = np.random.default_rng(0)
    for clip in sorted((data / "clips").iterdir()):
        before = rank_by_stem(dataset, extract_frames(clip))
        names = list(rng.permutation(sorted(before)))
        faces = [before[name].face for name in names]
        preference = rate_seriousness(dataset, faces)
        ratings = (preference + rng.normal(0, 1, len(names))).clip(1, 10)
        snapshot = common.create_rated_profile(dataset, "Moment", faces[:30], ratings[:30])
        after = rank_by_stem(dataset, extract_frames(clip), snapshot=snapshot)
        moment_scores = (
            [results[name].moment for name in names[30:]] for results in (before, after)
        )
        correlations = (
            f"{np.corrcoef(scores, preference[30:])[0, 1]:.2f}" for scores in moment_scores
        )
        print_result(
            f"A liking for seriousness in {clip.stem}: before, after 30", ", ".join(correlations)
        )


def benchmark_transfer(dataset: RatedDataset, data: Path) -> None:
    """Sort 30 different people for seriousness, and rank other people's expressions by moment."""
    labels = load_labels(dataset)
    directories = {
        "smile-with-glasses": extract_frames(data / "clips/smile-with-glasses.mp4"),
        "Yale": data / "expressions",
        "event": data / "event",
    }
    snapshots = {"no faces": [EMPTY_SNAPSHOT], "30 faces": []}
    for seed in range(5):
        rater = labels.create_rater({"smile": -1}, seed)
        faces = [dataset.faces[row] for row in rater.rows[:30]]
        snapshots["30 faces"].append(
            common.create_rated_profile(dataset, f"Serious {seed}", faces, rater.ratings[:30])
        )
    for (name, directory), label in itertools.product(directories.items(), snapshots):
        correlations = []
        for snapshot in snapshots[label]:
            results = list(rank_by_stem(dataset, directory, snapshot=snapshot).values())
            seriousness = rate_seriousness(dataset, [result.face for result in results])
            values = np.column_stack([[result.moment for result in results], seriousness])
            person_ids = np.array([result.person for result in results])
            for person_id in set(person_ids):
                values[person_ids == person_id] -= values[person_ids == person_id].mean(0)
            correlations.append(np.corrcoef(values.T)[0, 1])
        print_result(
            f"Moment and seriousness within a person, {name}, {label}",
            f"{np.mean(correlations):.2f}",
        )


def benchmark_accuracy(dataset: RatedDataset, data: Path) -> None:
    """Measure accuracy on each rater's 160 faces, with and without 40 frames of one man.

    The frames are rated by the width of his smile.
    """
    clip_faces = [
        result.face
        for result in rank_by_stem(
            dataset, extract_frames(data / "clips/smile-with-glasses.mp4")
        ).values()
    ]
    clip_faces = sorted(clip_faces, key=lambda face: face.path)[::3][:40]
    outcomes = defaultdict(list)
    for rater in dataset.iter_trials(1):
        faces = [dataset.faces[row] for row in rater.rows]
        for name, extra_faces, ratings in (
            ("", [], []),
            (" and 40 of one man", clip_faces, 11 - rate_seriousness(dataset, clip_faces)),
        ):
            snapshot = common.create_rated_profile(
                dataset,
                "Moment",
                faces[:TRAINING_SIZE] + extra_faces,
                np.append(rater.ratings[:TRAINING_SIZE], ratings),
            )
            results = rank_photos(
                dataset.workspace, snapshot, [f.path for f in faces[TRAINING_SIZE:]]
            ).results
            truth = dict(zip((face.path for face in faces), rater.ratings, strict=True))
            held_out = Preferences.from_ratings(
                np.array([truth[result.face.path] for result in results])
            )
            for column in ("taste", "score"):
                scores = np.array([getattr(result, column) for result in results])
                outcomes[f"Accuracy by {column} at 160 faces{name}"].append(
                    compute_accuracy(held_out, scores)
                )
    for label, accuracies in outcomes.items():
        print_result(label, format_percent(accuracies, 2))


def benchmark_scaling(dataset: RatedDataset, data: Path) -> None:
    """Time the clustering of simulated people, each with ten consecutive photos."""
    rng = np.random.default_rng(0)
    for count in (5_000, 50_000):
        person_ids = np.arange(count) // 10
        centres = normalise_rows(rng.standard_normal((count // 10, IDENTITY_AXES)))
        rows = centres[person_ids] + 0.03 * rng.standard_normal((count, IDENTITY_AXES))
        start = time.process_time()
        groups = people.cluster_identities(rows, np.arange(count))
        summary = f"{time.process_time() - start:.2f} s; {groups.max() + 1:,} of {count // 10:,}"
        print_result(f"Grouping {count:,} faces: CPU time; people found", summary)


PARTS = {
    "event": benchmark_event,
    "expressions": benchmark_expressions,
    "strangers": benchmark_strangers,
    "sunglasses": benchmark_sunglasses,
    "merges": benchmark_merges,
    "training": benchmark_training,
    "transfer": benchmark_transfer,
    "accuracy": benchmark_accuracy,
    "scaling": benchmark_scaling,
}


@click.command()
@common.data_argument
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
def main(data: Path, parts: tuple[str, ...]) -> None:
    dataset = common.load_mebeauty(data)
    for name in parts or PARTS:
        PARTS[name](dataset, data)


if __name__ == "__main__":
    main()
