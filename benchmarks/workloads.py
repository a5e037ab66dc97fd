"""Generate photo directories from the public datasets, and time subprocesses on them."""

import math
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from beautydesk import THREAD_ENVIRONMENT
from beautydesk.actions.profiles import DEFAULT_PROFILE_NAME
from beautydesk.analysis.cached_metrics import (
    PIXEL_KIND,
    load_embedding_metrics,
    load_pixel_metrics,
)
from beautydesk.analysis.extraction import (
    EYE_CLOSURES,
    LANDMARKS,
    SIGLIP,
    load_eye_closures,
    pack_features,
)
from beautydesk.faces.face import create_face
from beautydesk.library.cache_rows import CacheEntry, Crop, ScannedPhoto
from beautydesk.library.records import Profile
from beautydesk.photos.find import PhotoFile, find_photos
from beautydesk.photos.identity import Identity
from beautydesk.util import cache_keys
from benchmarks import scenes
from benchmarks.common import WORK_DIRECTORY, RatedDataset

BEAUTYDESK_COMMAND = [sys.executable, "-m", "beautydesk"]
ALBUM_SIZE = 250
"""Photos per subdirectory of a large directory."""
_CACHE_BATCH_SIZE = 1000


class ProcessResult(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    stdout: str
    stderr: str


def run_process(*arguments: object, **environment: object) -> ProcessResult:
    """Run `arguments` with extra `environment` variables and measure time and memory.

    Peak memory comes from GNU time, because a direct child would inherit this process's peak.
    """
    # Our thread settings would change the speed of the plain script and of an earlier release.
    inherited = {
        name: value for name, value in os.environ.items() if name not in THREAD_ENVIRONMENT
    }
    # An installation has compiled bytecode. Without it, imports take several times as long.
    inherited.pop("PYTHONDONTWRITEBYTECODE", None)
    inherited.setdefault("PYTHONPYCACHEPREFIX", str(WORK_DIRECTORY / "bytecode"))
    start = time.perf_counter()
    result = subprocess.run(
        ["/usr/bin/time", "-f", "%U %S %M", *map(str, arguments)],
        env=inherited | {name: str(value) for name, value in environment.items()},
        capture_output=True,
        check=True,
        encoding="utf-8",
    )
    elapsed = time.perf_counter() - start
    user, system, kilobytes = map(float, result.stderr.splitlines()[-1].split())
    return ProcessResult(elapsed, user + system, kilobytes / 1000, result.stdout, result.stderr)


def measure_process(*arguments: object, **environment: object) -> tuple[float, float]:
    """Run `arguments` and return the elapsed seconds and peak megabytes."""
    result = run_process(*arguments, **environment)
    return result.seconds, result.megabytes


def reset_directory(directory: Path) -> Path:
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir(parents=True)
    return directory


def generate_directory(
    data: Path, counts: Mapping[scenes.PhotoWriter, int], fraction: float = 1
) -> Path:
    """Return a directory with `fraction` of the `counts` files per writer, shuffled.

    The directory is reused between runs.
    """
    scaled_counts = {writer: math.ceil(fraction * count) for writer, count in counts.items()}
    name = "-".join(f"{count}-{writer.__name__}" for writer, count in scaled_counts.items())
    directory = WORK_DIRECTORY / "photos" / name
    if not directory.exists():
        temporary_directory = reset_directory(WORK_DIRECTORY / "photos" / "unfinished")
        files = [
            (writer, index) for writer, count in scaled_counts.items() for index in range(count)
        ]
        positions = np.random.default_rng(0).permutation(len(files))
        for position, (writer, index) in zip(positions, files, strict=True):
            writer(data, index, temporary_directory / f"{position:04}")
        temporary_directory.rename(directory)
    return directory


def generate_portraits(data: Path, count: int) -> Path:
    return generate_directory(data, {scenes.write_small_portrait: count})


def generate_camera_photos(data: Path, count: int) -> Path:
    return generate_directory(data, {scenes.write_large_portrait: count})


def generate_cached_directory(dataset: RatedDataset, count: int) -> Path:
    """Return a directory of `count` placeholder files that are cached as real faces.

    Each has a real face's crop, metrics, landmarks and embedding. Analysing 50,000 photos would
    take over an hour and is irrelevant to the time to reopen them.
    """
    directory = WORK_DIRECTORY / f"analysed-{count}"
    if directory.exists():
        return directory
    for index in range(count):
        album = directory / f"{index // ALBUM_SIZE:03}"
        album.mkdir(parents=True, exist_ok=True)
        (album / f"{index}.jpg").write_text(str(index))
    files = find_photos([directory]).photos
    rng = np.random.default_rng(count)
    load_pixel_metrics(dataset.workspace, dataset.faces)  # Refreshes the cached metrics.
    for start in range(0, count, _CACHE_BATCH_SIZE):
        _populate_cache(dataset, files[start : start + _CACHE_BATCH_SIZE], rng)
    return directory


def _populate_cache(
    dataset: RatedDataset, files: list[PhotoFile], rng: np.random.Generator
) -> None:
    cache = dataset.workspace.cache
    keys = [face.key for face in dataset.faces]
    jpegs = dataset.workspace.get_crops(keys)
    pixel_metrics = cache.load_entries(keys, PIXEL_KIND, cache_keys.PIXEL_METRICS)
    landmarks = cache.load_entries(keys, LANDMARKS.name, LANDMARKS.version)
    eyelid_features = load_eye_closures(dataset.workspace, dataset.faces)
    photos, crops, entries = [], [], []
    for file in files:
        row = rng.integers(len(dataset.faces))
        template = dataset.faces[row]
        identity = Identity(rng.bytes(16).hex(), 1)
        face = create_face(
            identity.digest, 1, template.centre, template.size, template.points, file.path
        )
        embedding = dataset.embeddings[row] + rng.normal(0, 0.004, dataset.embeddings.shape[1])
        photos.append(ScannedPhoto(file, identity, [face], all_faces=True))
        crops.append(Crop(face, jpegs[template.key]))
        entries.append(SIGLIP.create_entry(face, pack_features(embedding)))
        entries.append(LANDMARKS.create_entry(face, bytes(landmarks[row])))
        entries.append(EYE_CLOSURES.create_entry(face, pack_features(eyelid_features[row])))
        entries.append(
            CacheEntry(
                face.key,
                face.digest,
                PIXEL_KIND,
                cache_keys.PIXEL_METRICS,
                bytes(pixel_metrics[row]),
            )
        )
    cache.store_results(photos, crops, entries)
    # A real ranking run would have cached these too.
    load_embedding_metrics(
        dataset.workspace, Profile(0, DEFAULT_PROFILE_NAME), [crop.face for crop in crops]
    )
