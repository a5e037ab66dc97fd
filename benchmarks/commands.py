"""Time the remaining commands as subprocesses, with few and with many ratings."""

import csv
import shutil
from pathlib import Path

import click
import numpy as np

from beautydesk.actions.profiles import load_snapshot
from beautydesk.actions.rank import rank_photos
from beautydesk.models import files
from benchmarks import workloads
from benchmarks.common import WORK_DIRECTORY, data_argument, load_mebeauty, print_result


@click.command()
@data_argument
def main(data: Path) -> None:
    dataset, rng = load_mebeauty(data), np.random.default_rng(0)
    workspace, photos = dataset.workspace, workloads.generate_cached_directory(dataset, 50_000)
    workspace.models.load_encoder()
    starter = load_snapshot(workspace, "Nobody", allow_new=True)
    scored = rank_photos(workspace, starter, [photos]).results
    (camera_photo,) = workloads.generate_camera_photos(data, 1).iterdir()
    for count in (100, 20_000):
        home = workloads.reset_directory(WORK_DIRECTORY / "new")
        (home / "cache").mkdir()
        shutil.copy(workspace.cache.path, home / "cache")
        with (home / "ratings.csv").open("w", newline="") as file:
            # The rater is simulated: the starter taste, plus noise.
            chosen = (scored[i] for i in rng.permutation(len(scored))[:count])
            rows = (
                (result.face.path, int(np.clip(rng.normal(result.taste + 0.5, 1.2), 1, 10)))
                for result in chosen
            )
            csv.writer(file).writerows([("image", "rating"), *rows])
        print_result(f"With {count:,} ratings", "")
        environment = {"BEAUTYDESK_HOME": home, "BEAUTYDESK_MODELS": files.get_model_directory()}
        for name, *arguments in (
            ("import", home / "ratings.csv", "--photos", photos),
            ("export",),
            ("rank", dataset.faces[0].path),
            ("evaluate",),
            ("morph", camera_photo, "--amount", 1, "--output", home / "morph.jpg"),
            ("save-profile", home / "saved.beautydesk"),
            ("load-profile", home / "saved.beautydesk"),
            ("forget", photos / "001", "--yes"),
            ("delete-profile", "Default", "--yes"),
        ):
            elapsed, memory = workloads.measure_process(
                *workloads.BEAUTYDESK_COMMAND, name, *arguments, **environment
            )
            print_result(f"  {name}", f"{elapsed:.1f} s, {memory:.0f} MB")


if __name__ == "__main__":
    main()
