"""Time how soon Rank's large view shows the next 24 MP photo. Run it under `xvfb-run`."""

import os
import time
from collections.abc import Callable
from pathlib import Path

import click
import numpy as np
from PIL import Image
from PySide6.QtWidgets import QApplication

from beautydesk.ui.pages.rank.page import RankPage
from beautydesk.ui.shell import app
from beautydesk.ui.state.page_id import PageId
from beautydesk.util import resources
from benchmarks.common import WORK_DIRECTORY, open_workspace, print_result
from benchmarks.window import make_idle_check, run_event_loop

PHOTO_SIZE = (6000, 4000)
PHOTO_COUNT = 12
GRAIN = 10  # Decoding time depends on file size, which this raises to a camera's.
PAUSE_MS = 500


def generate_camera_photos() -> Path:
    directory = WORK_DIRECTORY / "large-view"
    directory.mkdir(parents=True, exist_ok=True)
    grain = np.random.default_rng(0).integers(-GRAIN, GRAIN + 1, (*PHOTO_SIZE[::-1], 1), np.int16)
    for source in sorted(resources.SAMPLES_DIRECTORY.glob("*.jpg"))[:PHOTO_COUNT]:
        if not (target := directory / source.name).exists():
            with Image.open(source) as face:
                photo = face.resize((6, 4)).resize(PHOTO_SIZE, Image.Resampling.BILINEAR)
                photo.paste(face.resize((3000, 3000)), (1500, 1000))
            Image.fromarray((photo + grain).clip(0, 255).astype(np.uint8)).save(target, quality=92)
    return directory


def measure_display_latency(rank: RankPage, press: Callable[[], object]) -> float:
    """Call `press` and return the milliseconds until the photo is painted sharply."""
    start = time.perf_counter()
    press()
    while not rank.viewer.active_pane.is_fully_loaded:
        run_event_loop(1)
    rank.repaint()
    return 1000 * (time.perf_counter() - start)


def benchmark_navigation(rank: RankPage, label: str, pause_ms: int) -> None:
    rank.navigator.go_to_row(0)
    run_event_loop(4 * PAUSE_MS)
    times = []
    for _ in range(PHOTO_COUNT - 1):
        times.append(measure_display_latency(rank, lambda: rank.navigator.move_cursor(1)))
        run_event_loop(pause_ms)
    print_result(f"{label}: median and worst", f"{np.median(times):.0f}, {max(times):.0f} ms")


@click.command()
def main() -> None:
    open_workspace()
    QApplication([]).setStyle("Fusion")
    window = app.open_window()
    app.tune_interpreter(window)
    window.resize(1920, 1080)
    window.show_page(PageId.RANK)
    rank = window.get_page(PageId.RANK)
    rank.open_directory(generate_camera_photos())
    rank.heading.change_view(stacked=False)
    while not (rank.results.latest_update.is_complete and make_idle_check(window)()):
        run_event_loop(200)
    run_event_loop(4 * PAUSE_MS)
    print_result(
        "Opening the large view",
        f"{measure_display_latency(rank, rank.navigator.toggle_large_view):.0f} ms",
    )
    benchmark_navigation(rank, "The next photo, after half a second", PAUSE_MS)
    benchmark_navigation(rank, "The next photo, without a pause", 0)
    rank.navigator.toggle_zoom()
    benchmark_navigation(rank, "The next photo at 100%, after half a second", PAUSE_MS)
    rank.heading.change_view(stacked=True)
    os._exit(0)


if __name__ == "__main__":
    main()
