"""Benchmark the window's latency. Run it under `xvfb-run`."""

import functools
import os
import resource
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

import click
import numpy as np
from PySide6.QtCore import QEventLoop, QTimer
from PySide6.QtWidgets import QApplication

from beautydesk.actions.forget import forget_directory, plan_directory_erasure
from beautydesk.ui.shell import app
from beautydesk.ui.shell.window import MainWindow
from beautydesk.ui.state.jobs import Worker
from beautydesk.ui.state.page_id import PageId
from benchmarks import workloads
from benchmarks.common import (
    RatedDataset,
    create_rated_profile,
    data_argument,
    load_mebeauty,
    measure_seconds,
    print_result,
)


def measure_responsiveness(
    label: str, start: Callable[[], object], is_done: Callable[[], object]
) -> None:
    """Call `start`, then report the time until `is_done` and the longest event loop stall."""
    loop, timer, tick_times = QEventLoop(), QTimer(interval=2), [time.perf_counter()]

    def on_tick() -> None:
        tick_times.append(time.perf_counter())
        if len(tick_times) % 16 == 0 and is_done():  # Polling on every tick would saturate a core.
            loop.quit()

    timer.timeout.connect(on_tick)
    timer.start()
    cpu_start = time.process_time()
    start()
    loop.exec()
    print_result(
        label,
        f"{tick_times[-1] - tick_times[0]:.2f} s,"
        f" {time.process_time() - cpu_start:.2f} s of CPU,"
        f" longest stall {1000 * np.diff(tick_times).max():.0f} ms",
    )


def run_event_loop(milliseconds: int) -> None:
    QTimer.singleShot(milliseconds, (loop := QEventLoop()).quit)
    loop.exec()


def make_idle_check(window: MainWindow) -> Callable[[], bool]:
    return lambda: not any(worker.is_busy for worker in window.findChildren(Worker))


def benchmark_launch_and_quit(data: Path) -> None:
    arguments_by_label = {"": [], " into a scan": [workloads.generate_portraits(data, 100)]}
    for label, arguments in arguments_by_label.items():
        environment = {"BEAUTYDESK_MODELS": str(workloads.WORK_DIRECTORY / "cache/models")}
        environment["BEAUTYDESK_HOME"] = str(
            workloads.reset_directory(workloads.WORK_DIRECTORY / "new")
        )
        start = time.perf_counter()
        with subprocess.Popen(
            [*workloads.BEAUTYDESK_COMMAND, *arguments], env=os.environ | environment
        ) as process:
            search_command = [
                "xdotool",
                "search",
                "--onlyvisible",
                "--name",
                "BeautyDesk",
                "windowfocus",
            ]
            while subprocess.run(search_command, check=False).returncode:
                if process.poll() is not None:
                    raise click.ClickException("BeautyDesk ended without showing its window.")
                time.sleep(0.02)
            launch_seconds = time.perf_counter() - start
            time.sleep(3)
            subprocess.run(["xdotool", "key", "ctrl+q"], check=True)
            print_result(
                f"Launching{label}, then quitting",
                f"{launch_seconds:.2f} s, {measure_seconds(process.wait):.2f} s",
            )


def benchmark_decisions(window: MainWindow) -> None:
    for name, key in ((PageId.SORT, "6"), (PageId.PAIRS, "Left")):
        window.show_page(name)
        run_event_loop(1500)
        (press,) = (
            a.trigger for a in window.get_page(name).actions() if a.shortcut().toString() == key
        )
        times = []
        for _ in range(20):
            times.append(measure_seconds(lambda: (press(), window.repaint())))  # noqa: B023
            run_event_loop(250)
        print_result(
            f"  {name}: the next on screen, median and worst",
            f"{1000 * np.median(times):.0f}, {1000 * max(times):.0f} ms",
        )


def benchmark_session(window: MainWindow, dataset: RatedDataset, binned_count: int) -> None:
    state, rows = window.state, np.arange(binned_count)
    print_result(f"With {binned_count:,} faces sorted", "")
    state.open_profile(
        create_rated_profile(
            dataset,
            "window",
            [dataset.faces[row] for row in rows],
            dataset.mean_ratings[rows].round(),
        ).profile
    )
    measure_responsiveness(
        "  Opening 5,000 analysed photos to sort",
        lambda: state.add_directory(workloads.generate_cached_directory(dataset, 5000)),
        make_idle_check(window),
    )
    benchmark_decisions(window)
    measure_responsiveness(
        "  The whole board", lambda: window.show_page(PageId.BOARD), make_idle_check(window)
    )
    measure_responsiveness(
        "  Insights", lambda: window.show_page(PageId.INSIGHTS), make_idle_check(window)
    )
    measure_responsiveness("  Rank", lambda: window.show_page(PageId.RANK), make_idle_check(window))
    print_result(
        "  Peak memory", f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3:.0f} MB"
    )


@click.command()
@data_argument
@click.option(
    "--sorted", "binned_count", default=1500, help="How many faces the profile has sorted."
)
def main(data: Path, binned_count: int) -> None:
    dataset = load_mebeauty(data)
    dataset.workspace.models.load_encoder()
    workloads.generate_cached_directory(dataset, 5000)
    new_directory = workloads.generate_camera_photos(data, 50)
    forget_directory(dataset.workspace, plan_directory_erasure(dataset.workspace, new_directory))
    # Created first, because Xvfb refuses a connection just after its last client disconnects.
    QApplication([]).setStyle("Fusion")
    benchmark_launch_and_quit(data)
    dataset.workspace.library.mark_opened(
        create_rated_profile(dataset, "window", dataset.faces[:9], dataset.mean_ratings[:9]).profile
    )
    window = app.open_window()
    app.tune_interpreter(window)
    run_event_loop(2000)
    benchmark_session(window, dataset, binned_count)
    run_event_loop(4000)  # For the meter to finish.
    measure_responsiveness(
        "Ranking 50 new JPEGs of 12 MP",
        lambda: window.get_page(PageId.RANK).open_directory(new_directory),
        make_idle_check(window),
    )
    for label, face in zip(("with loading the model", "then"), dataset.faces[-2:], strict=True):
        morph = functools.partial(window.state.morph_requested.emit, face)
        measure_responsiveness(f"Morphing a face, {label}", morph, make_idle_check(window))
    os._exit(0)


if __name__ == "__main__":
    main()
