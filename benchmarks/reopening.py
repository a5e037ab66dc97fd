"""Benchmark reopening an analysed directory, in the window and with `rank`. Use `xvfb-run`."""

import functools
import os
import resource
from dataclasses import replace
from pathlib import Path

import click
import numpy as np
from PIL import Image
from PySide6.QtWidgets import QApplication

from beautydesk.ui.shell import app
from beautydesk.ui.shell.window import MainWindow
from beautydesk.ui.state.page_id import PageId
from beautydesk.util import resources
from benchmarks import workloads
from benchmarks.common import create_rated_profile, data_argument, load_mebeauty, print_result
from benchmarks.window import make_idle_check, measure_responsiveness, run_event_loop

_PROFILE_NAME = "reopening"


def change_one_photo(directory: Path) -> None:
    """Write an image that is not cached into `directory`."""
    with Image.open(resources.SAMPLES_DIRECTORY / "sample-01.jpg") as image:
        image.putpixel((0, 0), tuple(os.urandom(3)))
        image.save(directory / "changed.png")


def benchmark_command(directory: Path) -> None:
    def measure_command(label: str) -> None:
        result = workloads.run_process(
            *workloads.BEAUTYDESK_COMMAND,
            *("rank", directory, "--format", "csv", "--profile", _PROFILE_NAME),
        )
        print_result(
            f"  `rank`, {label}",
            f"{result.seconds:.2f} s, {result.cpu_seconds:.2f} s of CPU, {result.megabytes:.0f} MB",
        )

    measure_command("without a cached face table")
    measure_command("unchanged")
    change_one_photo(directory)
    measure_command("after one has changed")


def benchmark_window(window: MainWindow, directory: Path) -> None:
    rank, is_idle = window.get_page(PageId.RANK), make_idle_check(window)

    def measure_opening(label: str, is_stacked: bool = True) -> None:
        rank.results.open_directory(None)
        rank.listing.set_view(replace(rank.listing.view, stacked=is_stacked))
        run_event_loop(1000)
        start = functools.partial(rank.open_directory, directory)
        measure_responsiveness(f"  The window, {label}", start, is_idle)

    measure_opening("unchanged")
    change_one_photo(directory)
    measure_opening("after one has changed")
    # The stand-in photos repeat 1,619 faces, so their stacks fill few rows of the grid.
    measure_opening("unstacked", is_stacked=False)
    run_event_loop(5000)  # For the search for stars, which follows an opening.
    measure_responsiveness(
        "  Scoring again after a decision",
        lambda: window.state.assign_bin(rank.grid.faces[5:6], 2),
        lambda: not (window.state.trainer.runner.is_busy or rank.results.score_runner.is_busy),
    )
    peak_kilobytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print_result("  The window's peak memory", f"{peak_kilobytes / 1e3:.0f} MB")


@click.command()
@data_argument
@click.option("--sorted", "binned_count", default=160, help="How many faces the profile has.")
@click.option("--count", "counts", multiple=True, default=(500, 5000, 50_000), help="Photos.")
def main(data: Path, binned_count: int, counts: tuple[int, ...]) -> None:
    dataset = load_mebeauty(data)
    directories = {count: workloads.generate_cached_directory(dataset, count) for count in counts}
    ratings = np.round(dataset.mean_ratings[:binned_count])
    snapshot = create_rated_profile(dataset, _PROFILE_NAME, dataset.faces[:binned_count], ratings)
    dataset.workspace.library.mark_opened(snapshot.profile)
    dataset.workspace.cache.delete_tables()
    QApplication([]).setStyle("Fusion")
    window = app.open_window()
    app.tune_interpreter(window)
    window.show_page(PageId.RANK)
    run_event_loop(8000)  # For the models to load and the taste to be learnt.
    for count, directory in directories.items():
        print_result(f"Reopening {count:,} photos", "")
        benchmark_command(directory)
        benchmark_window(window, directory)
    os._exit(0)


if __name__ == "__main__":
    main()
