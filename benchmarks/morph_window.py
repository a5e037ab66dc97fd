"""Time the Morph page on small and 12 MP photos. Run it under `xvfb-run`."""

import functools
import os
from pathlib import Path

import click
import numpy as np
from PySide6.QtCore import QElapsedTimer
from PySide6.QtWidgets import QApplication

from beautydesk.actions import morph_animation
from beautydesk.actions.morph_photo import MorphedFace
from beautydesk.actions.prefer import store_preferences
from beautydesk.actions.profiles import load_snapshot
from beautydesk.sorting.decisions import StatedPreference
from beautydesk.ui.shell import app
from beautydesk.ui.shell.window import MainWindow
from beautydesk.ui.state.page_id import PageId
from beautydesk.ui.widgets.saving import queue_save
from beautydesk.workspace import Workspace
from benchmarks import workloads
from benchmarks.common import WORK_DIRECTORY, data_argument, print_result
from benchmarks.window import make_idle_check, measure_responsiveness, run_event_loop

PHOTO_COUNT, VIDEO_SIDE = 2, 1080


def benchmark_directory(window: MainWindow, label: str, directory: Path) -> None:
    page, is_idle = window.get_page(PageId.MORPH), make_idle_check(window)
    controller, first_photo = page.controller, min(directory.glob("*.jpg"))
    for name, start in (
        ("Opening a photo", functools.partial(window.open_path, first_photo)),
        ("The next photo", page.header.next_button.click),
    ):
        measure_responsiveness(
            f"{name}, {label}: the picture",
            start,
            lambda previous=controller.current: (  # type: ignore[misc]
                controller.current is not previous and controller.current.view_canvas
            ),
        )
        measure_responsiveness("  then the morph", lambda: None, lambda: controller.finished_morph)
        measure_responsiveness("  then three more styles", lambda: None, is_idle)

    clock, frame_times = QElapsedTimer(), []
    clock.start()
    connection = page.viewer.player.amount_changed.connect(
        lambda _: frame_times.append(clock.elapsed())
    )
    page.viewer.start_playback()
    run_event_loop(morph_animation.PERIOD_MS)
    page.viewer.player.stop_playback()
    page.viewer.player.disconnect(connection)
    intervals = np.diff(frame_times)
    print_result(
        f"Playing, {label}: median and longest frame",
        f"{np.median(intervals):.0f} ms, {intervals.max():.0f} ms",
    )
    face = MorphedFace(controller.morph, page.settings)
    write = functools.partial(morph_animation.save_animation, face, VIDEO_SIDE)
    measure_responsiveness(
        f"Saving a large MP4, {label}",
        lambda: queue_save(window.state, WORK_DIRECTORY / "morph.mp4", write),
        is_idle,
    )


@click.command()
@data_argument
def main(data: Path) -> None:
    directories = {
        "small": workloads.generate_portraits(data, PHOTO_COUNT),
        "12 MP": workloads.generate_camera_photos(data, PHOTO_COUNT),
    }
    os.environ["BEAUTYDESK_MODELS"] = str(WORK_DIRECTORY / "cache/models")
    os.environ["BEAUTYDESK_HOME"] = str(workloads.reset_directory(WORK_DIRECTORY / "new"))
    workspace = Workspace()
    for name, preference in (("A", StatedPreference.MORE), ("B", StatedPreference.LESS)):
        store_preferences(workspace, load_snapshot(workspace, name, True), {"smile": preference})
    QApplication([]).setStyle("Fusion")
    window = app.open_window(profile_name="A")
    app.tune_interpreter(window)
    run_event_loop(1000)  # Shorter than the wait of `ModelPreloader`.
    for label, directory in directories.items():
        benchmark_directory(window, label, directory)
    os._exit(0)


if __name__ == "__main__":
    main()
