"""Benchmark what a ranking costs besides SigLIP: start-up, and the rest of a scan."""

import os
import re
import statistics
from collections.abc import Callable
from pathlib import Path

from benchmarks import scenes, workloads
from benchmarks.common import WORK_DIRECTORY, print_result
from benchmarks.releases import Release, Releases
from benchmarks.workloads import ProcessResult

_PROBE_PATH = Path(__file__).with_name("probe.py")
_RUN_COUNT = 15
_PHOTO_COUNT = 80


def benchmark_start_up(data: Path, releases: Releases, fraction: float) -> None:
    """Time whole processes that have almost nothing to do. The window needs a display."""
    photo, portraits = (
        workloads.generate_camera_photos(data, 1),
        workloads.generate_portraits(data, 10),
    )

    def rank_new_photo(release: Release, home: Path) -> ProcessResult:
        for path in home.glob("cache/faces.db*"):
            path.unlink()
        return release.run_rank(photo, home=home)

    runs: dict[str, Callable[[Release, Path], ProcessResult]] = {
        "One new photo of 12 MP": rank_new_photo,
        "Ten cached photos": lambda release, home: release.run_rank(portraits, home=home),
        "The window is painted": lambda release, home: release.run_python(
            _PROBE_PATH, "window", home=home
        ),
    }
    homes = {name: workloads.reset_directory(WORK_DIRECTORY / "start" / name) for name in releases}
    for title, run in runs.items():
        # The first round fills the caches. Alternating spreads a change of load over all releases.
        _, *rounds = (
            {name: run(release, homes[name]) for name, release in releases.items()}
            for _ in range(1 + _RUN_COUNT)
        )
        for name in releases:
            seconds = statistics.median(results[name].seconds for results in rounds)
            cpu_seconds = statistics.median(results[name].cpu_seconds for results in rounds)
            print_result(f"{title}: {name}", f"{seconds:.2f} s, {cpu_seconds:.2f} s of CPU")


def benchmark_scan_overhead(data: Path, releases: Releases, fraction: float) -> None:
    """Split each further photo's CPU time into SigLIP's and the rest."""
    single_photo = workloads.generate_camera_photos(data, 1)
    baselines = {name: _measure_cpu(release, single_photo) for name, release in releases.items()}
    for title, writer in {
        "portraits of 12 MP": scenes.write_large_portrait,
        "phone photos of 12 MP": scenes.write_phone_photo,
    }.items():
        directory = workloads.generate_directory(data, {writer: _PHOTO_COUNT}, fraction)
        count = len(os.listdir(directory))
        for name, release in releases.items():
            network, other = (
                1000 * (total - baseline) / (count - 1)
                for total, baseline in zip(
                    _measure_cpu(release, directory), baselines[name], strict=True
                )
            )
            print_result(
                f"CPU time for each of {count} {title}: {name}",
                f"SigLIP {network:.0f} ms, other {other:.0f} ms ({other / (network + other):.0%})",
            )


def _measure_cpu(release: Release, directory: Path) -> tuple[float, float]:
    """Rank `directory`, and return the CPU seconds inside SigLIP and outside it."""
    result = release.run_python(_PROBE_PATH, "network", "rank", directory)
    (network_seconds,) = map(float, re.findall(r"^network (.+)$", result.stderr, re.MULTILINE))
    return network_seconds, result.cpu_seconds - network_seconds
