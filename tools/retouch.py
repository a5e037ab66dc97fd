"""Augmentations of a studio crop that preserve the person's features."""

import cv2
import numpy as np

from beautydesk.faces import align
from beautydesk.util.arrays import Array, Pixels

_Y, _X = np.mgrid[: align.CROP_SIZE, : align.CROP_SIZE] / align.CROP_SIZE
_CHEEKS = np.s_[120:145, 75:150]


def augment_scene(crop: Pixels, rng: np.random.Generator) -> Pixels:
    """Return `crop` with a random background, lighting, blur, framing and mirroring."""
    scene = _make_random_background(rng, rng.integers(2, 9)) * rng.uniform(0.15, 0.9)
    image = _blend_images(crop / 255, scene, _compute_backdrop_mask(crop))
    slope_x, slope_y = rng.normal(0, [0.7, 0.3])
    light = np.exp(slope_x * (_X - 0.5) + slope_y * (_Y - 0.5) + rng.normal(0, 0.1))
    image = image ** rng.uniform(0.85, 1.35) * light[..., None] * rng.normal(1, 0.025, 3)
    image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.1, 0.8))
    if rng.random() < 0.3:
        margins = rng.uniform(0, 0.2, 3)
        is_outside = (margins[0] > _X) | (1 - margins[1] < _X) | (margins[2] > _Y)
        image[is_outside] = np.divide(align.BORDER_COLOUR, 255)
    return _to_pixels(image[:, :: rng.choice([1, -1])])


def make_skin_mask(crop: Pixels, rng: np.random.Generator) -> Array:
    """Return a random skin mask: an oval over the face, the cheek-coloured pixels, or both."""
    width, height = rng.uniform([0.24, 0.33], [0.3, 0.42])
    oval = np.hypot((_X - 0.5) / width, (_Y - 0.54) / height) < 1
    lab = cv2.cvtColor(crop, cv2.COLOR_RGB2LAB).astype(float)
    distance = np.linalg.norm((lab - np.median(lab[_CHEEKS], (0, 1))) / [70, 11, 14], axis=2)
    similarity = np.exp(-(distance**4)) * (np.abs(_X - 0.5) < 0.35) * (_Y > 0.15)
    mask, sigma = [(oval, 5), (similarity, 1.5), (oval * similarity, 2)][rng.integers(3)]
    return cv2.GaussianBlur(mask.astype(float), (0, 0), sigma)


def change_skin_lightness(
    crop: Pixels, skin: Array, lightness_change: float, rng: np.random.Generator
) -> Pixels:
    """Change the L* under the mask `skin` by about `lightness_change`.

    The method is chosen at random, and simulates illumination, pigment or an image editor.
    """
    image = crop.astype(np.float32) / 255
    lab = cv2.cvtColor(image, cv2.COLOR_RGB2LAB)
    lightness = float(np.median(lab[_CHEEKS][..., 0]))
    gain = np.clip(lightness + lightness_change, 15, 92) / lightness
    lab[..., 0] += lightness * (gain - 1)
    pigment = image * gain ** np.array([0.8, 1.0, 1.2])  # Melanin absorbs blue most.
    variants = [image * gain, pigment, cv2.cvtColor(lab, cv2.COLOR_LAB2RGB)]
    return _to_pixels(_blend_images(image, variants[rng.integers(len(variants))], skin))


def _compute_backdrop_mask(crop: Pixels) -> Array:
    """Return the mask of the studio's pale wall and the white shirt."""
    _, saturation, value = cv2.split(cv2.cvtColor(crop, cv2.COLOR_RGB2HSV))
    outside_face = np.hypot((_X - 0.5) / 0.27, (_Y - 0.55) / 0.42) > 1
    pale = (saturation < 20) & (value > 140) & outside_face
    return cv2.GaussianBlur(pale.astype(float), (0, 0), 0.8)


def _make_random_background(rng: np.random.Generator, cell_count: int) -> Array:
    colours = 0.8 * rng.random((cell_count, cell_count, 1)) + 0.3 * rng.random(
        (cell_count, cell_count, 3)
    )
    return cv2.resize(
        colours, (align.CROP_SIZE, align.CROP_SIZE), interpolation=cv2.INTER_CUBIC
    ).clip(0, 1)


def _blend_images(background: Array, foreground: Array, alpha: Array) -> Array:
    return (background + alpha[..., None] * (foreground - background)).clip(0)


def _to_pixels(image: Array) -> Pixels:
    return (255 * image).round().clip(0, 255).astype(np.uint8)
