"""Benchmark flaw detection, stacks and exclusions on faces held out from the heads."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from unittest import mock

import click
import cv2
import numpy as np

from beautydesk.analysis import analyse
from beautydesk.analysis.extraction import SIGLIP, load_features
from beautydesk.analysis.scan import scan_to_completion
from beautydesk.culling import metric_records, stacks
from beautydesk.culling.flaws import Flaw
from beautydesk.culling.heads import load_heads, normalise_rows
from beautydesk.faces import align
from beautydesk.faces.face import Face
from beautydesk.ranking.face_table import FaceTable
from beautydesk.ranking.pipeline import RankingUpdate, rank_directory
from beautydesk.ranking.scores import PreferenceModels
from beautydesk.ranking.state import RankingState
from beautydesk.sorting.decisions import Decisions
from beautydesk.taste import personal
from beautydesk.taste.taste import Taste
from beautydesk.util.arrays import Array
from beautydesk.util.progress import no_progress
from benchmarks import common, degradations, shoot
from benchmarks.common import (
    EMPTY_SNAPSHOT,
    TRAINING_SIZE,
    RatedDataset,
    format_percent,
    print_result,
)

# The MEBeauty portraits with no visible iris, labelled by a model from all portraits' eyes.
CLOSED_EYES = """
    029d3d115a 0def73112e 1e2c9bd9a6 237bcfcce9 29aceea682 31275dd0a4 361773d6a1 55289cda4f
    595a436084 652fc88768 7f2e6037e6 819de754e2 86f8c15d26 88d7d915e7 8aead087a8 976c98124d
    a856eb3abe aaf7f48ceb bd528ade7d c350aea1a2 cf07c565d9 dbd9ece5a5 e92b8d9725 ec759436a6
""".split()
CHEEKS = np.s_[120:145, 75:149]


def rank_paths(dataset: RatedDataset, paths: Iterable[str | Path]) -> RankingUpdate:
    *_, update = rank_directory(
        dataset.workspace, EMPTY_SNAPSHOT, list(paths), lambda: None, False, no_progress, False
    )
    return update


def get_subjects(update: RankingUpdate) -> FaceTable:
    table = update.state.table
    return table[table.is_subject & table.is_scored]


def compute_final_scores(table: FaceTable, embeddings: Array, taste: Taste) -> Array:
    table = replace(table, taste_scores=taste.compute_scores(embeddings))
    return RankingState.from_table(table, PreferenceModels(taste), Decisions()).scores


def analyse_frames(
    dataset: RatedDataset, frames: list[shoot.Frame]
) -> tuple[list[shoot.Frame], FaceTable]:
    """Return the `frames` that have a scored face, and a table with one row for each."""
    update = rank_paths(dataset, [frames[0].path.parent])
    counts = f"{len(frames)}; {len(update.skipped)}; {len(update.exclusions)}"
    print_result("  frames; no face found; faces left out", counts)
    table, frames_by_path = get_subjects(update), {str(frame.path): frame for frame in frames}
    table = table[np.array([face.path in frames_by_path for face in table.faces])]
    return [frames_by_path[face.path] for face in table.faces], table


def iter_tastes(dataset: RatedDataset) -> Iterator[tuple[str, list[Taste]]]:
    starter = personal.load_starter()
    yield "the starter", [starter]
    raters, training = dataset.iter_trials(1), slice(TRAINING_SIZE)
    yield "each rater's taste", [common.fit_rater(dataset, rater, training) for rater in raters]
    yield "the starter reversed", [Taste(-starter.weights, -starter.bias)]
    towards_flaws = normalise_rows(
        load_heads().degraded_embeddings - load_heads().mean_embedding
    ).sum(0)
    weights = starter.weights + np.linalg.norm(starter.weights) / 2 * normalise_rows(towards_flaws)
    bias = -float((dataset.embeddings @ weights).mean())
    yield "a taste for flaws", [replace(starter, weights=weights, bias=bias)]


def sample_adults(dataset: RatedDataset, count: int) -> list[Face]:
    rows = np.random.default_rng(0).permutation(len(dataset.faces))[:count]
    accepted = set(get_subjects(rank_paths(dataset, (dataset.faces[i].path for i in rows))).faces)
    return [dataset.faces[row] for row in rows if dataset.faces[row] in accepted]


def benchmark_degraded_takes(dataset: RatedDataset, person_count: int) -> None:
    print_result("Takes of everyday portraits", "")
    takes = shoot.generate_takes(sample_adults(dataset, person_count))
    frames, table = analyse_frames(dataset, takes)
    for name, (flaw, _) in degradations.DEGRADATIONS.items():
        flagged = [flaw in table.flaws[row] for row, f in enumerate(frames) if f.transform == name]
        print_result(f"  {name}: flagged as {flaw}", format_percent(flagged))
    row_by_frame = {(frame.shot, frame.transform): row for row, frame in enumerate(frames)}
    pairs = [
        (row_by_frame[frame.shot, "clean"], row)
        for row, frame in enumerate(frames)
        if frame.transform in degradations.DEGRADATIONS and (frame.shot, "clean") in row_by_frame
    ]
    clean, degraded = np.array(pairs).T
    embeddings = load_features(dataset.workspace, table.faces.tolist(), SIGLIP)
    for name, taste_group in iter_tastes(dataset):
        before = np.array([taste.compute_scores(embeddings) for taste in taste_group])
        after = np.array([compute_final_scores(table, embeddings, t) for t in taste_group])
        wins = (format_percent((s[:, clean] > s[:, degraded]).ravel()) for s in (before, after))
        print_result(f"  the clean take wins, by taste and by score: {name}", ", ".join(wins))
    report_stacks(frames, table)


def report_stacks(frames: list[shoot.Frame], table: FaceTable) -> None:
    """Report stacking accuracy.

    A take's stack is correct if it holds most takes of that shot and none of another.
    """
    assignments = list(zip((frame.shot for frame in frames), table.stacks, strict=True))
    pair_counts, shot_sizes = Counter(assignments), Counter(shot for shot, _ in assignments)
    shots_per_stack = Counter(stack for _, stack in pair_counts)
    is_correct = [
        2 * pair_counts[s, k] > shot_sizes[s] and shots_per_stack[k] == 1 for s, k in assignments
    ]
    print_result("  in the right stack", format_percent(is_correct))
    print_result(
        "  stacks that mix people", str(sum(count > 1 for count in shots_per_stack.values()))
    )


def benchmark_shared_backdrop(dataset: RatedDataset, data: Path, person_count: int) -> None:
    print_result("Different people on one backdrop", "")
    takes = shoot.generate_backdrop_takes(sample_adults(dataset, person_count))
    report_stacks(*analyse_frames(dataset, takes))
    print_result("Every fourth frame of a video of two people", "")
    frames = shoot.extract_video_frames(data / "takes" / "two-people.gif", step=4)
    report_stacks(*analyse_frames(dataset, frames))


def benchmark_ordinary_portraits(dataset: RatedDataset, data: Path) -> None:
    result = rank_paths(dataset, [data / "mebeauty" / "images"])
    table = get_subjects(result)
    closed_eye_flaws = table.flaws[[Path(face.path).stem in CLOSED_EYES for face in table.faces]]
    print_result(
        f"Closed eyes found, of {len(closed_eye_flaws)}",
        format_percent(Flaw.EYES_CLOSED in flaws for flaws in closed_eye_flaws),
    )
    print_result("Other portraits, in %", "faces  " + "  ".join([*Flaw, "any", "left out"]))
    for name, faces in iter_groups(dataset, data):
        print_result(f"  {name}", format_false_positives(table, faces))
    print_result(
        "Left out, by reason",
        str(dict(Counter(exclusion.message for exclusion in result.exclusions))),
    )


def iter_groups(dataset: RatedDataset, data: Path) -> Iterator[tuple[str, Sequence[Face]]]:
    faces = [face for face in dataset.faces if Path(face.path).stem not in CLOSED_EYES]
    yield "all", faces
    crops = dataset.workspace.get_crops([face.key for face in faces])

    def measure_lightness(face: Face) -> float:
        cheeks = align.unpack_crop(crops[face.key])[CHEEKS]
        return float(np.median(cv2.cvtColor(cheeks, cv2.COLOR_RGB2LAB)[..., 0]))

    ordered = sorted(faces, key=measure_lightness)
    for quartile, name in enumerate(("darkest", "darker", "lighter", "lightest")):
        yield (
            f"{name} quarter",
            ordered[quartile * len(faces) // 4 : (quartile + 1) * len(faces) // 4],
        )
    labels = {row["image"]: row for row in common.read_csv(data / "mebeauty" / "groups.csv")}
    for column in ("sex", "origin"):
        for label in sorted({row[column] for row in labels.values()}):
            yield label, [face for face in faces if labels[Path(face.path).name][column] == label]


def format_false_positives(table: FaceTable, faces: Sequence[Face]) -> str:
    paths = {face.path for face in faces}
    flaw_lists = table.flaws[[face.path in paths for face in table.faces]]
    rates = [np.mean([flaw in flaws for flaws in flaw_lists]) for flaw in Flaw]
    rates += [np.mean([bool(flaws) for flaws in flaw_lists]), 1 - len(flaw_lists) / len(paths)]
    return f"{len(paths):5}  " + "  ".join(f"{100 * rate:5.1f}" for rate in rates)


def benchmark_overhead(dataset: RatedDataset) -> None:
    frames = shoot.generate_takes(sample_adults(dataset, 8))
    dataset.workspace.cache.erase_photos(
        {face.digest for face in scan_frames(dataset, frames, extract_features=False)}
    )
    create_entry, metric_times = analyse.create_face_metrics_entry, []

    def create_timed_entry(*arguments: object) -> object:
        start = time.thread_time()
        entry = create_entry(*arguments)
        metric_times.append(time.thread_time() - start)
        return entry

    dataset.workspace.models.load_encoder()
    start = time.process_time()
    with mock.patch.object(analyse, "create_face_metrics_entry", create_timed_entry):
        faces = scan_frames(dataset, frames, extract_features=True)
    scan_seconds = time.process_time() - start
    rank_paths(dataset, [face.path for face in faces])
    baseline_seconds = scan_seconds - sum(metric_times)
    print_result(
        "CPU time added to a scan of portraits",
        format_percent([(time.process_time() - start) / baseline_seconds - 1]),
    )


def scan_frames(
    dataset: RatedDataset, frames: list[shoot.Frame], extract_features: bool
) -> list[Face]:
    directory = frames[0].path.parent
    return scan_to_completion(
        dataset.workspace, EMPTY_SNAPSHOT.profile, [directory], extract_features=extract_features
    ).faces


def benchmark_scaling() -> None:
    """Time stacking with five takes per shot, the last far from the others in file order."""
    rng = np.random.default_rng(0)

    def make_features(shots: Array, width: int) -> Array:
        centres = rng.standard_normal((shots.max() + 1, width), np.float32)
        return normalise_rows(
            centres[shots] + 0.3 * rng.standard_normal((len(shots), width), np.float32)
        )

    for count in (5_000, 50_000):
        shots = np.concatenate([np.arange(count // 5).repeat(4), rng.permutation(count // 5)])
        people = make_features(
            shots, metric_records.DESCRIPTOR_AXES + metric_records.EMBEDDING_AXES
        )
        scenes = make_features(shots, metric_records.SCENE_SIDE**2)
        photos = stacks.PhotoFeatures(
            people,
            np.ones(count, "f4"),
            scenes,
            np.full(count, np.nan),
            np.zeros(count),
            people,
            np.zeros((count, 1)),
        )
        start = time.process_time()
        first_indices = stacks.stack_photos(photos)
        seconds, accuracy = time.process_time() - start, format_percent(first_indices == 4 * shots)
        print_result(
            f"Stacking {count:,}: CPU time; in the right stack", f"{seconds:.2f} s; {accuracy}"
        )


PARTS = ("degraded", "backdrop", "ordinary", "overhead", "scaling")


@click.command()
@common.data_argument
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
@click.option("--people", default=40, help="How many portraits to make takes of.")
def main(data: Path, parts: tuple[str, ...], people: int) -> None:
    dataset, parts = common.load_mebeauty(data), parts or PARTS
    if "degraded" in parts:
        benchmark_degraded_takes(dataset, people)
    if "backdrop" in parts:
        benchmark_shared_backdrop(dataset, data, people)
    if "ordinary" in parts:
        benchmark_ordinary_portraits(dataset, data)
    if "overhead" in parts:
        benchmark_overhead(dataset)
    if "scaling" in parts:
        benchmark_scaling()


if __name__ == "__main__":
    main()
