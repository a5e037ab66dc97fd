"""Rebuild the sample faces: each is three people of the London Set, in a fourth's hair.

python -m tools.make_samples DATA/london MEDIAPIPE.whl

`face_mesh.py` says where the wheel is from. `sample_recipes.csv` has a row for each picture:

- The people, by their numbers in the set. They are alike in colouring and beard, none has hair
  over the brows, and together they look clearly adult.
- The wall stays pale where the studio's would show through loose hair.

Look at every picture at full size afterwards.
"""

import csv
from collections.abc import Callable, Mapping
from pathlib import Path

import click
import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image

from beautydesk.faces import align, landmarks
from beautydesk.util.arrays import Array, Pixels
from beautydesk.util.resources import SAMPLES_DIRECTORY
from tools.face_mesh import FaceMesh, Portrait, load_mediapipe_model, load_portraits, to_five_points
from tools.sample_blend import GRID, SIDE, Blend, blend_portraits

_RECIPES_PATH = Path(__file__).with_name("sample_recipes.csv")
_PALE_WALLS = [(214, 216, 218), (218, 215, 209), (208, 214, 220)]
_WALLS = [
    (150, 140, 160), (196, 208, 220), (222, 210, 194), (178, 196, 182), (148, 164, 186),
    (206, 180, 170), (120, 132, 142), (170, 150, 128), (104, 130, 128), (232, 228, 220),
]  # fmt: skip
_ZOOM, _Y_OFFSET = 0.88, 0.025  # The aligned crop leaves no space for tall hair.


def _frame_landmarks(portrait: Portrait) -> Array:
    to_square = align.fit_crop_transform(to_five_points(portrait.points), SIDE, _ZOOM)
    return align.transform_points(to_square, portrait.points) + (0, _Y_OFFSET * SIDE)


def _mirror_portrait(portrait: Portrait) -> Portrait:
    points = landmarks.mirror_points(portrait.points, portrait.pixels.shape[1])
    return portrait._replace(pixels=portrait.pixels[:, ::-1].copy(), points=points)


def compose_scene(person: Blend, wall_colour: Array, rng: Generator) -> Pixels:
    """Composite `person` over a wall of `wall_colour`, with random lighting."""
    x = GRID[..., :1] / SIDE - 0.5
    side_light = rng.choice([-1, 0, 1]) * rng.uniform(0.15, 0.35)
    light = np.exp(side_light * np.tanh(7 * x) + rng.uniform(0.02, 0.18))
    warmth = 1 + rng.uniform(-0.03, 0.06) * np.array([1, 0.1, -1.2])
    noise = cv2.resize(rng.normal(size=(5, 5)), (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)
    wall = wall_colour * (1 + rng.uniform(0.01, 0.07) * noise[..., None] + side_light * x)
    wall += rng.normal(0, 1, (SIDE, SIDE, 1))
    # The curve lifts the midtones but not white, so that nothing clips.
    lit = 255 * (1 - (1 - person.colour.clip(0, 255) / 255) ** (light * warmth))
    image = wall + person.alpha * (lit - wall)
    return image.clip(0, 255).round().astype(np.uint8)


def compute_target_shape(group: list[Portrait], rng: Generator) -> Array:
    """Return the mean landmarks of `group`, with a small random roll."""
    tilt = cv2.getRotationMatrix2D((SIDE / 2, SIDE / 2), rng.uniform(-4, 4), 1)
    return align.transform_points(
        tilt, np.mean([_frame_landmarks(member) for member in group], axis=0)
    )


def render_sample(
    number: int,
    specification: Mapping[str, str],
    photos: list[Portrait],
    segment: Callable[[Pixels], Array],
) -> Pixels:
    smiling = specification["expression"] == "smiling"
    by_person = {photo.person: photo for photo in photos if photo.smiling == smiling}
    group = [by_person[int(person)] for person in specification["face"].split()]
    hair = _mirror_portrait(by_person[int(specification["hair"])])
    walls = _PALE_WALLS if specification["wall"] == "pale" else _WALLS
    rng = np.random.default_rng(number)
    return compose_scene(
        blend_portraits(hair, group, compute_target_shape(group, rng), segment),
        rng.choice(walls),
        rng,
    )


@click.command()
@click.argument("london", type=click.Path(exists=True, path_type=Path))
@click.argument("wheel", type=click.Path(exists=True, path_type=Path))
def main(london: Path, wheel: Path) -> None:
    segment = load_mediapipe_model(wheel, "selfie_segmentation")
    photos = list(load_portraits(london, FaceMesh(wheel)))
    specifications = csv.DictReader(_RECIPES_PATH.read_text().splitlines())
    for number, specification in enumerate(specifications, start=1):
        image = render_sample(number, specification, photos, segment)
        Image.fromarray(image).save(
            SAMPLES_DIRECTORY / f"sample-{number:02}.jpg", quality=86, optimize=True
        )


if __name__ == "__main__":
    main()
