"""Time `best-take` on five 12 MP takes of six people, and count the donors that it accepts."""

import itertools
import time
from collections import Counter
from pathlib import Path

import click
import cv2
import numpy as np
from PIL import Image

from beautydesk.actions.best_take import Compositor
from beautydesk.actions.load_shot import load_shot
from beautydesk.actions.profiles import ensure_stored, find_profile
from beautydesk.transfer.fit import Rejection
from beautydesk.transfer.shot import Selection
from beautydesk.ui.best_take import jobs
from beautydesk.ui.state.thumbnails import to_qimage
from beautydesk.util.errors import UserError
from beautydesk.util.progress import no_progress
from beautydesk.workspace import Workspace
from benchmarks import workloads
from benchmarks.common import (
    EMPTY_SNAPSHOT,
    WORK_DIRECTORY,
    data_argument,
    open_workspace,
    print_result,
)

_SIZE, _TILE_SIDE = (4000, 3000), 1300
_TAKE_COUNT, _PERSON_COUNT = 5, 6


def list_london_pairs(data: Path) -> list[tuple[Path, Path]]:
    """Return each person's neutral and smiling photo."""
    neutral, smiling = (
        sorted((data / "london" / name).glob("*.jpg")) for name in ("images", "smiling")
    )
    return list(zip(neutral, smiling, strict=True))


def generate_takes(data: Path) -> list[Path]:
    """Write hand-held takes of differing exposure. Each person smiles in only one."""
    directory, rng = WORK_DIRECTORY / "group-takes", np.random.default_rng(0)
    paths = [directory / f"take-{number}.jpg" for number in range(1, _TAKE_COUNT + 1)]
    if paths[-1].exists():
        return paths
    directory.mkdir(parents=True, exist_ok=True)
    scene = cv2.resize(rng.integers(30, 220, (60, 80, 3), np.uint8), _SIZE)
    for index, path in enumerate(paths):
        for person, pair in enumerate(list_london_pairs(data)[40 : 40 + _PERSON_COUNT]):
            top, left = (200 + _TILE_SIDE * (person // 3), 50 + _TILE_SIDE * (person % 3))
            with Image.open(pair[person % _TAKE_COUNT == index]) as portrait:
                tile = portrait.resize((_TILE_SIDE, _TILE_SIDE))
            scene[top : top + _TILE_SIDE, left : left + _TILE_SIDE] = tile
        transform = cv2.getRotationMatrix2D(rng.uniform(0, 3000, 2), rng.uniform(-2, 2), 1)
        take = cv2.warpAffine(scene, transform, _SIZE, borderMode=cv2.BORDER_REFLECT)
        Image.fromarray(cv2.convertScaleAbs(take, alpha=rng.uniform(0.8, 1))).save(path, quality=92)
    return paths


def measure_choices(workspace: Workspace, paths: list[Path]) -> list[float]:
    """Return the CPU seconds from a click to the new image, for faces that are not yet fitted."""
    loaded = load_shot(workspace, EMPTY_SNAPSHOT, paths)
    compositor, durations = Compositor(loaded, 0), []
    image = to_qimage(compositor.pixels)
    preview = jobs.Preview(compositor, Selection(0, {}), image, image)
    for person in range(_PERSON_COUNT):
        for take in range(1, _TAKE_COUNT):
            requested = Selection(0, {**preview.selection.donors, person: take})
            start = time.process_time()
            preview = jobs.render_choice(loaded.shot, preview, requested, no_progress)
            durations.append(time.process_time() - start)
    return durations


def count_outcomes(workspace: Workspace, pairs: list[tuple[Path, Path]]) -> Counter[str]:
    """Count the results of transferring the second face of each of `pairs` into the first."""
    outcomes: Counter[str] = Counter()
    for pair in pairs:
        try:
            shot = load_shot(workspace, EMPTY_SNAPSHOT, pair).shot
        except UserError:
            outcomes["excluded"] += 1
            continue
        result = shot.find_transfer(0, 0, 1)
        if len(shot.take_indices) == 1:
            outcomes["not one shot"] += 1
        elif isinstance(result, Rejection):
            outcomes[result.name.lower()] += 1
        else:
            outcomes["whole head" if result.is_whole_head else "face"] += 1
    return outcomes


@click.command()
@data_argument
def main(data: Path) -> None:
    workspace, paths = open_workspace(), generate_takes(data)
    durations = measure_choices(workspace, paths)
    print_result(
        "Choosing a face, CPU time: median; maximum",
        f"{np.median(durations):.2f} s; {max(durations):.2f} s",
    )
    profile = ensure_stored(workspace, find_profile(workspace, "Best take", allow_new=True))
    for name in ("best.jpg", "best.png"):
        options = ["--output", WORK_DIRECTORY / name, "--force", "--profile", profile.name]
        result = workloads.run_process(*workloads.BEAUTYDESK_COMMAND, "best-take", *paths, *options)
        print_result(
            f"The command, to {name}: elapsed; CPU time; memory",
            f"{result.seconds:.1f} s; {result.cpu_seconds:.1f} s; {result.megabytes:.0f} MB",
        )
    pairs = list_london_pairs(data)
    strangers = [(first[0], second[1]) for first, second in itertools.pairwise(pairs)]
    for label, photos in (("Smile into neutral", pairs), ("Two different people", strangers)):
        outcomes = count_outcomes(workspace, photos).most_common()
        print_result(label, ", ".join(f"{name} {count}" for name, count in outcomes))


if __name__ == "__main__":
    main()
