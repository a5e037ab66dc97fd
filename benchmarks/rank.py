"""Benchmark `beautydesk rank` against a plain script and an earlier release."""

import os
import sys
from pathlib import Path

import click
import numpy as np
from huggingface_hub import snapshot_download
from PIL import Image

from beautydesk.faces.align import unpack_crop
from beautydesk.features import siglip
from beautydesk.models import files
from beautydesk.models.quantise import write_float_model
from beautydesk.taste import personal
from beautydesk.util import inference
from beautydesk.util.arrays import Array
from beautydesk.util.parallel import map_unordered
from beautydesk.util.progress import no_progress
from benchmarks import libraries, overhead, scenes, workloads
from benchmarks.common import (
    TRAINING_SIZE,
    WORK_DIRECTORY,
    RatedDataset,
    data_argument,
    format_percent,
    load_mebeauty,
    print_result,
)
from benchmarks.releases import CURRENT_CHECKOUT, Release, Releases
from benchmarks.workloads import BEAUTYDESK_COMMAND, measure_process


def compare_with_plain_script(data: Path, releases: Releases, fraction: float) -> None:
    snapshot_download(files.SIGLIP.repository, allow_patterns=["config.json", "model.safetensors"])

    def time_plain_script(directory: Path) -> float:
        script = Path(__file__).with_name("plain.py")
        return workloads.run_process(
            sys.executable, script, directory, _get_yunet_path(data)
        ).seconds

    time_plain_script(workloads.generate_portraits(data, 1))  # Compiles and reads its modules.
    for title, writer, count in (
        ("portraits", scenes.write_small_portrait, 500),
        ("JPEGs of 12 MP", scenes.write_large_portrait, 100),
    ):
        directory = workloads.generate_directory(data, {writer: count}, fraction)
        plain_seconds = time_plain_script(directory)
        print_result(
            f"{len(os.listdir(directory))} {title}: plain script", f"{plain_seconds:.1f} s"
        )
        for name, release in releases.items():
            result = release.run_rank(directory)
            speedup = plain_seconds / result.seconds
            print_result(
                f"  {name}", f"{result.seconds:.1f} s, {speedup:.1f}x, {result.megabytes:.0f} MB"
            )


def _get_yunet_path(data: Path) -> Path:
    return data.parent / "models" / files.YUNET.name


def benchmark_huge_images(dataset: RatedDataset) -> None:
    huge_image = Image.open(dataset.faces[0].path).resize(
        (15_800, 15_800), Image.Resampling.BILINEAR
    )
    for name in ("giant.jpg", "giant.png", "giant.tif"):
        huge_image.save(
            path := WORK_DIRECTORY / name, **({"compress_level": 1} if "png" in name else {})
        )
        environment = {
            "BEAUTYDESK_HOME": workloads.reset_directory(WORK_DIRECTORY / "new"),
            "BEAUTYDESK_MODELS": files.get_model_directory(),
        }
        elapsed, memory = measure_process(*BEAUTYDESK_COMMAND, "rank", path, **environment)
        print_result(f"250 MP as {path.suffix}", f"{elapsed:.1f} s, {memory:.0f} MB")
        path.unlink()


def benchmark_int8_accuracy(dataset: RatedDataset) -> None:
    directory = workloads.reset_directory(WORK_DIRECTORY / "fp32")
    write_float_model(files.fetch_model(files.SIGLIP, no_progress), directory / "float.onnx")
    fp32_session = inference.create_session(directory / "float.onnx")
    crops = dataset.workspace.get_crops([face.key for face in dataset.faces])

    def embed_crop(key: str) -> tuple[str, Array]:
        return key, fp32_session.run(
            None, {"crop": siglip.to_network_input(unpack_crop(crops[key]))}
        )[0]

    embeddings_by_key = dict(map_unordered(embed_crop, crops))
    fp32 = np.array([embeddings_by_key[face.key] for face in dataset.faces])
    for name, embeddings in {"int8": dataset.embeddings, "fp32": fp32}.items():
        accuracies = (
            trial.measure_accuracy(personal.create_method(embeddings), slice(TRAINING_SIZE))
            for trial in dataset.iter_trials(20)
        )
        print_result(f"Accuracy at 160 faces in {name}", format_percent(accuracies, decimals=2))


RELEASE_BENCHMARKS = {
    "start": overhead.benchmark_start_up,
    "overhead": overhead.benchmark_scan_overhead,
    "new": compare_with_plain_script,
    "kinds": libraries.benchmark_photo_types,
    "raw": libraries.benchmark_raw,
    "mixed": libraries.benchmark_mixed_library,
    "first": libraries.benchmark_first_result,
    "stability": libraries.benchmark_stability,
}
DATASET_BENCHMARKS = {
    "huge": benchmark_huge_images,
    "int8": benchmark_int8_accuracy,
}
PARTS = [*RELEASE_BENCHMARKS, *DATASET_BENCHMARKS]


@click.command()
@data_argument
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
@click.option(
    "--against",
    type=click.Path(exists=True, resolve_path=True, path_type=Path),
    help="A checkout of an earlier release.",
)
@click.option("--yuface", is_flag=True, help="Compare the releases without YuNet's ONNX file.")
@click.option("--share", default=1.0, help="Of each new folder's photos, for a quicker run.")
def main(
    data: Path, parts: tuple[str, ...], against: Path | None, yuface: bool, share: float
) -> None:
    checkouts = (
        {"earlier": against, "this": CURRENT_CHECKOUT} if against else {"this": CURRENT_CHECKOUT}
    )
    releases = {
        name: Release.from_checkout(checkout, None if yuface else _get_yunet_path(data))
        for name, checkout in checkouts.items()
    }
    for part in parts or PARTS:
        if part in RELEASE_BENCHMARKS:
            RELEASE_BENCHMARKS[part](data, releases, share)
        else:
            DATASET_BENCHMARKS[part](load_mebeauty(data))


if __name__ == "__main__":
    main()
