"""Fit the landmarker to augmented copies of the London Set.

python -m tools.make_landmarker DATA/london MEDIAPIPE.whl CACHE_DIRECTORY

CACHE_DIRECTORY caches the copies' tokens (1.5 GB) between runs.
`face_mesh.py` gives the wheel's source.
"""

from collections.abc import Callable
from pathlib import Path

import click
import numpy as np

from beautydesk.faces import landmarker, landmarks
from beautydesk.features import siglip
from beautydesk.models.runtime import Models
from beautydesk.util.arrays import Array, Pixels
from tools.augmentation import augment_head
from tools.face_mesh import FaceMesh, Portrait, load_portraits
from tools.fit_landmarker import fit_weights
from tools.vary_shape import build_head

_COPY_COUNT = 11
_HOLDOUT_INTERVAL = 12  # One person in this many is held out for evaluation.
_LANDMARK_GROUPS = {
    "eyes": landmarks.LEFT_EYE + landmarks.RIGHT_EYE,
    "brows": landmarks.BROWS,
    "nose": landmarks.NOSE,
    "lips": landmarks.LIPS,
    "jaw": landmarks.JAW,
}


def write_examples(
    photos: list[Portrait], extract_tokens: Callable[[Pixels], Array], cache_directory: Path
) -> None:
    cache_directory.mkdir(exist_ok=True)
    heads = [build_head(photo) for photo in photos]
    for copy_index in range(_COPY_COUNT):
        for photo_index, photo in enumerate(photos):
            split = "test" if photo_index // 2 % _HOLDOUT_INTERVAL == 0 else "train"
            path = cache_directory / f"{split}-{copy_index:02}-{photo.name}.npz"
            if not path.exists():
                rng = np.random.default_rng([copy_index, photo_index])
                crop, points = augment_head(
                    heads[photo_index], heads[rng.integers(len(heads))], rng
                )
                np.savez(
                    path, crop=crop, points=points, tokens=extract_tokens(crop).astype(np.float16)
                )


def report_errors(examples: list[Path]) -> None:
    errors = []
    for path in examples:
        with np.load(path) as example:
            prediction = landmarker.predict_landmarks(example["tokens"].astype(np.float32))
            errors.append(np.linalg.norm(prediction.points - example["points"], axis=1))
    for name, group in _LANDMARK_GROUPS.items():
        click.echo(f"{name}: {np.array(errors)[:, group].mean():.2f} px")


@click.command()
@click.argument("london", type=click.Path(exists=True, path_type=Path))
@click.argument("wheel", type=click.Path(exists=True, path_type=Path))
@click.argument("cache_directory", type=click.Path(path_type=Path))
def main(london: Path, wheel: Path, cache_directory: Path) -> None:
    encode = Models().load_encoder()
    photos = list(load_portraits(london, FaceMesh(wheel)))
    write_examples(photos, lambda crop: siglip.encode_crop(crop, encode).tokens, cache_directory)
    weights = fit_weights(sorted(cache_directory.glob("train-*")))
    np.savez_compressed(landmarker.WEIGHTS_PATH, **weights)
    report_errors(sorted(cache_directory.glob("test-*")))


if __name__ == "__main__":
    main()
