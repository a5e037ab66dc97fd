"""Time a morph, on an idle machine and under CPU contention."""

import functools
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import click
import numpy as np
from PIL import Image

from beautydesk.actions.morph import Morph
from beautydesk.actions.morph_photo import MorphedFace
from beautydesk.actions.objectives import Objective, build_taste_objective
from beautydesk.actions.save_morph import save_photo
from beautydesk.analysis.face_source import FaceSource, find_faces_to_morph
from beautydesk.models import files, network
from beautydesk.morph.fields import MorphMode
from beautydesk.morph.gradients import build_siglip_gradient
from beautydesk.morph.parts import Part
from beautydesk.morph.settings import MorphSettings
from beautydesk.taste import personal
from beautydesk.util.progress import no_progress
from benchmarks.common import (
    EMPTY_SNAPSHOT,
    WORK_DIRECTORY,
    data_argument,
    measure_seconds,
    open_workspace,
    print_result,
)

REPEATS, BUSY_PROCESS_COUNT = 3, 2
TWELVE_MEGAPIXELS = (3464, 3464)


def benchmark_morph(
    name: str, source: FaceSource, create_objective: Callable[[], Objective]
) -> Morph:
    runs = []
    for _ in range(REPEATS):
        objective = create_objective()  # With empty caches.
        start, cpu_start = time.perf_counter(), time.process_time()
        morph = Morph(source, objective)
        step_times = [time.perf_counter() - start for _ in morph.run_descent()]
        runs.append((step_times[0], step_times[-1], time.process_time() - cpu_start))
    summary = "{:.2f} s, {:.2f} s; {:.2f} s".format(*np.median(runs, axis=0))
    print_result(f"First step, both directions; CPU time ({name})", summary)
    return morph


@contextmanager
def run_busy_processes(count: int) -> Iterator[None]:
    processes = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(count)]
    try:
        yield
    finally:
        for process in processes:
            process.kill()
            process.wait()


def benchmark_frames(morph: Morph, side: int) -> None:
    canvas, settings = morph.create_canvas(side), MorphSettings(offsets=dict.fromkeys(Part, 0.3))

    def time_frame(amount: float) -> float:
        return measure_seconds(
            lambda: canvas.render_edit(
                morph.path.build_edit(settings.replace_amount(amount)), quick=True
            )
        )

    median = np.median([time_frame(amount) for amount in np.linspace(-0.99, 0.99, 50)])
    print_result(f"A {side:,} px frame: median", f"{1000 * median:.1f} ms")


def benchmark_saving(morph: Morph, target: Path) -> None:
    elapsed = measure_seconds(lambda: save_photo([MorphedFace(morph, MorphSettings(1))], target))
    print_result(f"Saving 12 MP as {target.suffix}", f"{elapsed:.2f} s")


@click.command()
@data_argument
def main(data: Path) -> None:
    workspace, taste = open_workspace(), personal.load_starter()
    photo, large = data / "london" / "images" / "001_03.jpg", WORK_DIRECTORY / "large.jpg"
    Image.open(photo).resize(TWELVE_MEGAPIXELS, Image.Resampling.LANCZOS).save(large, quality=92)
    source, large_source = (
        FaceSource.from_face(
            workspace,
            find_faces_to_morph(workspace, EMPTY_SNAPSHOT.profile, path, False)[0],
        )
        for path in (photo, large)
    )
    create_objective = functools.partial(build_taste_objective, taste, workspace.models)
    morph = benchmark_morph("default", source, create_objective)
    with run_busy_processes(BUSY_PROCESS_COUNT):
        benchmark_morph("two busy programs", source, create_objective)
    fp32_network = network.load_network(files.fetch_vision_weights(no_progress))

    def create_fp32_objective() -> Objective:
        objective = create_objective()
        guide = objective.guides[MorphMode.NATURAL]._replace(
            compute_gradient=build_siglip_gradient(fp32_network, taste)
        )
        return replace(objective, guides={MorphMode.NATURAL: guide})

    benchmark_morph("no bf16", source, create_fp32_objective)
    for side in (500, 1000):
        benchmark_frames(morph, side)
    morph = benchmark_morph("12 MP", large_source, create_objective)
    for name in ("saved.jpg", "saved.png"):
        benchmark_saving(morph, WORK_DIRECTORY / name)


if __name__ == "__main__":
    main()
