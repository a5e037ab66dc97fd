"""Refit the detector of a covered mouth to London Set faces with drawn occluders.

python -m tools.make_mouth_cover DATA/london
"""

from pathlib import Path

import click
import cv2
import numpy as np
from numpy.random import Generator
from sklearn.linear_model import LogisticRegression

from beautydesk.faces import align, landmarker
from beautydesk.faces import landmarks as landmark_groups
from beautydesk.features import siglip
from beautydesk.models.runtime import Models
from beautydesk.morph import masks, mouth_cover
from beautydesk.util.arrays import Array, Pixels
from tools.augmentation import simulate_camera
from tools.make_real_faces import load_crops_and_landmarks

REGULARISATION = 50


def blend_layer(image: Array, layer: Array, mask: Array) -> Array:
    return image + (layer - image) * mask[..., None]


def make_noise(rng: Generator, sigma: float) -> Array:
    """Return blurred noise with a standard deviation of 1, as 224 x 224 x 1."""
    noise = masks.blur_field(rng.normal(size=masks.GRID.shape[:2]).astype(np.float32), sigma)
    return (noise / noise.std())[..., None]


def draw_beard(image: Array, points: Array, rng: Generator) -> Array:
    outline = points[[*landmark_groups.JAW[3:-3], landmark_groups.NOSE_BASE]]
    lips = masks.fill_polygons(points[landmark_groups.OUTER_LIPS], dilation=-1, sigma=1.2)
    hair = rng.uniform(0.05, 0.7) * (1 + 0.3 * make_noise(rng, 0.7) + 0.15 * make_noise(rng, 2))
    mask = masks.fill_polygons(outline, sigma=3) * (1 - lips) * rng.uniform(0.6, 1)
    return blend_layer(image, hair, mask)


def draw_fingers(image: Array, points: Array, centre: Array, rng: Generator) -> Array:
    """Return `image` with two to four parallel fingers over `centre`, in the face's colour."""
    nose = masks.fill_polygons(masks.compute_hull(points[landmark_groups.NOSE]))
    colour = np.median(image[nose > 0.5], axis=0) * rng.uniform(0.8, 1.25)
    angle, width, count = rng.uniform(0, np.pi), int(rng.integers(10, 16)), rng.integers(2, 5)
    along = np.array([np.cos(angle), np.sin(angle)])
    for offset in (np.arange(count) - (count - 1) / 2) * width:
        middle = centre + offset * along[::-1] * (1, -1)
        line = np.array([middle - rng.uniform(18, 36) * along, middle + 110 * along])
        shadow = masks.draw_polylines(line, width=width + 1, sigma=rng.uniform(0.6, 2))
        finger = masks.draw_polylines(line, width=width - 2, sigma=0.7)
        shading = 0.55 + 0.5 * masks.blur_field(finger, 2.5)[..., None] + 0.03 * make_noise(rng, 2)
        image = blend_layer(image * (1 - 0.4 * shadow[..., None]), colour * shading, finger)
    return image


def draw_cloth(image: Array, points: Array, rng: Generator) -> Array:
    """Return `image` with cloth of a random colour and texture from the nose to the chin."""
    top = points[landmark_groups.NOSE_BASE] - (0, rng.uniform(-3, 24))
    mask = masks.fill_polygons(np.vstack([points[landmark_groups.JAW[2:-2]], top]), sigma=0.8)
    phases = masks.GRID @ rng.normal((0, 0.4), 0.15) + 0.6 * make_noise(rng, 14)[..., 0]
    texture = rng.exponential(0.1) * np.sin(phases)[..., None]
    texture += rng.exponential(0.1) * make_noise(rng, rng.uniform(0.7, 8))
    return blend_layer(image, rng.uniform(0.05, 1) * rng.uniform(0.6, 1, 3) * (1 + texture), mask)


def augment_crop(crop: Pixels, points: Array, is_covered: bool, rng: Generator) -> Pixels:
    """Return a random variant of `crop`, whose lips are visible unless `is_covered`."""
    image = crop.astype(np.float32) / 255
    if rng.random() < 0.35:
        image = draw_beard(image, points, rng)
    if is_covered and rng.random() < 0.4:
        image = draw_cloth(image, points, rng)
    elif is_covered:
        image = draw_fingers(
            image, points, rng.normal(points[landmark_groups.LIPS].mean(0), 3), rng
        )
    image = image * np.exp(rng.uniform(0, 0.3) * make_noise(rng, 20))
    linear = np.eye(2) + rng.normal(0, 0.06, (2, 2))
    centre = np.full(2, align.CROP_SIZE / 2)
    transform = np.column_stack([linear, centre - linear @ centre])
    warped = cv2.warpAffine(image, transform, crop.shape[:2], borderMode=cv2.BORDER_REFLECT)
    return simulate_camera(warped, rng)


@click.command()
@click.argument("london", type=click.Path(exists=True, path_type=Path))
def main(london: Path) -> None:
    encode, rng = Models().load_encoder(), np.random.default_rng(0)
    features, labels = [], []
    for directory, cases in (("images", (False, True)), ("smiling", (False,))):
        for crop, points in zip(*load_crops_and_landmarks(london / directory), strict=True):
            for is_covered in cases:
                augmented = augment_crop(crop, points, is_covered, rng)
                tokens = siglip.encode_crop(augmented, encode).tokens
                predicted = landmarker.predict_landmarks(tokens).points
                features.append(mouth_cover.pool_mouth_tokens(tokens, predicted))
                labels.append(is_covered)
    model = LogisticRegression(alpha=REGULARISATION, max_iter=1000).fit(features, labels)
    np.save(mouth_cover.WEIGHTS_PATH, np.append(model.coef_, model.intercept_).astype(np.float32))


if __name__ == "__main__":
    main()
