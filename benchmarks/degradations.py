"""Simulate takes, edits and degradations, independently of the heads' training code.

Lengths are fractions of `eye_distance`, the distance between the eyes in pixels.
"""

import io
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageChops, ImageDraw, ImageEnhance, ImageFilter, ImageOps

from beautydesk.culling.flaws import Flaw
from beautydesk.faces.face import Face

PilImage = Image.Image
Transform = Callable[[PilImage, float, Generator], PilImage]


def simulate_retake(image: PilImage, rng: Generator) -> PilImage:
    """Simulate the next frame from a hand-held camera."""
    width, height = image.size
    rotated = image.rotate(rng.uniform(-1.5, 1.5), Image.Resampling.BICUBIC)
    left, top = rng.uniform(0.015, 0.045, 2) * image.size
    cropped = rotated.crop((left, top, left + 0.94 * width, top + 0.94 * height))
    return ImageEnhance.Brightness(cropped).enhance(rng.uniform(0.96, 1.04))


def add_grain(image: PilImage, rng: Generator) -> PilImage:
    grain = rng.integers(0, 7, (image.height, image.width, 3), np.uint8)
    return ImageChops.add(image, Image.fromarray(grain), offset=-3)


def add_defocus_blur(image: PilImage, eye_distance: float, rng: Generator) -> PilImage:
    return image.filter(ImageFilter.GaussianBlur(float(eye_distance * rng.uniform(0.025, 0.07))))


def add_motion_blur(image: PilImage, eye_distance: float, rng: Generator) -> PilImage:
    """Average shifted copies of `image` along a line, doubling their number at each step."""
    step = eye_distance * rng.uniform(0.12, 0.3) * np.exp(1j * rng.uniform(0, np.pi))
    while abs(step := step / 2) > 0.5:
        image = Image.blend(
            image, ImageChops.offset(image, round(step.real), round(step.imag)), 0.5
        )
    return image


def _adjust_exposure(image: PilImage, stops: float) -> PilImage:
    """Change the exposure by `stops` in linear light, as a shutter speed change would."""
    level = np.arange(256) / 255
    linear = np.where(level < 0.04045, level / 12.92, ((level + 0.055) / 1.055) ** 2.4) * 2**stops
    level = np.where(linear < 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
    return image.point((255 * level.clip(0, 1)).round().astype(int).tolist() * 3)


def underexpose_image(image: PilImage, eye_distance: float, rng: Generator) -> PilImage:
    if rng.random() < 0.5:
        return _adjust_exposure(image, -rng.uniform(2.5, 4))
    return ImageEnhance.Brightness(image).enhance(rng.uniform(0.2, 0.4))


def overexpose_image(image: PilImage, eye_distance: float, rng: Generator) -> PilImage:
    if rng.random() < 0.5:
        return _adjust_exposure(image, rng.uniform(2, 3.2))
    return ImageEnhance.Brightness(image).enhance(rng.uniform(1.9, 2.8))


def recompress_image(image: PilImage, eye_distance: float, rng: Generator) -> PilImage:
    reduced = image.reduce(2 if eye_distance > 70 else 1)
    reduced.save(encoded := io.BytesIO(), "JPEG", quality=int(rng.integers(35, 60)))
    return Image.open(encoded)


def simulate_edit(image: PilImage, eye_distance: float, rng: Generator) -> PilImage:
    """Crop `image`, then desaturate or oversaturate it."""
    left, top, right, bottom = rng.uniform(0, 0.12, 4) * (image.size * 2)
    cropped = image.crop((left, top, image.width - right, image.height - bottom))
    return ImageEnhance.Color(ImageOps.autocontrast(cropped, 0.3)).enhance(rng.choice([0, 1.4]))


DEGRADATIONS: dict[str, tuple[Flaw, Transform]] = {
    "misfocused": (Flaw.BLURRED, add_defocus_blur),
    "shaken": (Flaw.BLURRED, add_motion_blur),
    "underexposed": (Flaw.DARK, underexpose_image),
    "overexposed": (Flaw.OVEREXPOSED, overexpose_image),
}


def write_with_sunglasses(face: Face, output_path: Path) -> None:
    """Write the photo of `face` with black sunglasses, which are the same for every face."""
    with Image.open(face.path) as source:
        image = source.convert("RGB")
    eyes, draw = face.points[:2] * max(image.size), ImageDraw.Draw(image)
    radii = np.linalg.norm(eyes[1] - eyes[0]) * np.array([0.46, 0.36])
    draw.line(eyes.ravel().tolist(), "black", int(radii[0] / 5))
    for eye in eyes:
        draw.rounded_rectangle([*(eye - radii), *(eye + radii)], 0.4 * radii[0], "black")
    image.save(output_path)
