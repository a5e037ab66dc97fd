"""Benchmark ranking on realistic libraries, against an earlier release in the same run."""

import itertools
import os
from collections import defaultdict
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks import scenes, workloads
from benchmarks.common import WORK_DIRECTORY, print_result
from benchmarks.releases import Releases, count_detected_faces, parse_rows
from benchmarks.workloads import ProcessResult

_MIXED_LIBRARY_COUNTS = {
    scenes.write_faceless_photo: 480,
    scenes.write_iphone_heic: 150,
    scenes.write_large_portrait: 250,
    scenes.write_group_photo: 100,
    scenes.write_raw: 20,
}
_LARGE_DIRECTORY_SIZE = 10_000
_NOISE_SD = 3


def benchmark_photo_types(data: Path, releases: Releases, fraction: float) -> None:
    for title, writer, count, options in (
        ("JPEGs of 12 MP without a face", scenes.write_faceless_photo, 200, []),
        ("iPhone HEICs without a face", scenes.write_iphone_heic, 50, []),
        ("groups of six in 12 MP, every face", scenes.write_group_photo, 32, ["--all-faces"]),
    ):
        _compare_releases(
            title, releases, workloads.generate_directory(data, {writer: count}, fraction), options
        )


def benchmark_raw(data: Path, releases: Releases, fraction: float) -> None:
    *_, current = releases.values()
    for title, writer in {"RAW files": scenes.write_raw, "JPEGs": scenes.write_raw_preview}.items():
        directory = workloads.generate_directory(data, {writer: 40}, fraction)
        print_result(
            f"{len(os.listdir(directory))} {title} of 24 MP",
            _format_run(current.run_rank(directory)),
        )


def benchmark_mixed_library(data: Path, releases: Releases, fraction: float) -> None:
    _compare_releases(
        "photos of a mixed library",
        releases,
        workloads.generate_directory(data, _MIXED_LIBRARY_COUNTS, fraction),
        [],
    )


def benchmark_first_result(data: Path, releases: Releases, fraction: float) -> None:
    """Time the first ranked photo in a directory of repeated links to the mixed library."""
    *_, current = releases.values()
    library = workloads.reset_directory(WORK_DIRECTORY / "large")
    originals = itertools.cycle(
        sorted(workloads.generate_directory(data, _MIXED_LIBRARY_COUNTS, fraction).iterdir())
    )
    for index, original in zip(range(_LARGE_DIRECTORY_SIZE), originals, strict=False):
        album = library / f"{index // workloads.ALBUM_SIZE:02}"
        album.mkdir(exist_ok=True)
        (album / f"{index}{original.suffix}").hardlink_to(original)
    latencies = [
        float(current.run_python("-m", "benchmarks.first_photos", library).stdout) for _ in range(3)
    ]
    summary = ", ".join(f"{latency:.2f} s" for latency in latencies)
    print_result(f"First ranked photo of {_LARGE_DIRECTORY_SIZE:,} new ones", summary)


def benchmark_stability(data: Path, releases: Releases, fraction: float) -> None:
    """Measure how much rotation and noise change the taste score of the same face."""
    directory = workloads.reset_directory(WORK_DIRECTORY / "steadiness")
    rng = np.random.default_rng(0)
    for path in scenes.list_portraits(data)[: round(100 * fraction)]:
        pixels = np.asarray(Image.open(path).convert("RGB"))
        noisy = (pixels + rng.normal(0, _NOISE_SD, pixels.shape)).round().clip(0, 255)
        copies = {"original": pixels, "on its side": np.rot90(pixels), "with noise": noisy}
        for name, copy in copies.items():
            (directory / name).mkdir(exist_ok=True)
            Image.fromarray(copy.astype(np.uint8)).save(directory / name / f"{path.stem}.png")
    for title, release in releases.items():
        taste_scores: dict[str, dict[str, float]] = defaultdict(dict)
        for row in parse_rows(release.run_rank(directory)):
            photo = Path(row["path"])
            taste_scores[photo.parent.name][photo.name] = float(row.get("taste", row["score"]))
        originals = taste_scores.pop("original")
        for name, copy_scores in sorted(taste_scores.items()):
            changes = [
                copy_scores[photo] - originals[photo] for photo in copy_scores.keys() & originals
            ]
            magnitudes = np.abs(changes) / np.std(list(originals.values()))
            summary = f"{magnitudes.mean():.3f} SD, at worst {magnitudes.max():.2f}"
            print_result(f"Change of a photo {name}: {title}", summary)


def _compare_releases(title: str, releases: Releases, directory: Path, options: list[str]) -> None:
    runs = {name: release.run_rank(directory, *options) for name, release in releases.items()}
    for name, result in runs.items():
        print_result(f"{len(os.listdir(directory))} {title}: {name}", _format_run(result))
    if len(runs) == 2:
        earlier, current = runs.values()
        speedups = earlier.seconds / current.seconds, earlier.cpu_seconds / current.cpu_seconds
        print_result("  times as fast", "{:.2f}x; {:.2f}x in CPU time".format(*speedups))


def _format_run(result: ProcessResult) -> str:
    return (
        f"{result.seconds:.1f} s, {result.cpu_seconds:.1f} s of CPU,"
        f" {result.megabytes:.0f} MB, {count_detected_faces(result)} faces"
    )
