"""Encode downscaled or square copies without metadata, for posting online."""

import io
from enum import StrEnum, auto

from PIL import Image

from beautydesk.util.arrays import Array, Pixels

LONG_SIDE = 2048
_SQUARE_SIDE = 1080
_CROP_TO_FACE_RATIO = 2.2  # Keeps the hair inside the circular crop that many sites apply.


class Shape(StrEnum):
    SMALL = auto()
    SQUARE = auto()


def encode_for_sharing(rgb: Pixels, shape: Shape, box: Array | None = None) -> bytes:
    """Return `rgb` as a downscaled JPEG without metadata.

    `Shape.SQUARE` crops around `box`, the face's (x, y, width, height) in pixels.
    """
    image = Image.fromarray(rgb)
    if shape is Shape.SQUARE:
        image = image.crop(compute_square_crop(*image.size, box))
    side = _SQUARE_SIDE if shape is Shape.SQUARE else LONG_SIDE
    image.thumbnail((side, side), Image.Resampling.LANCZOS)
    image.save(encoded := io.BytesIO(), "JPEG", quality=90)
    return encoded.getvalue()


def compute_square_crop(width: int, height: int, box: Array | None) -> tuple[int, int, int, int]:
    """Return (left, top, right, bottom) of the square around `box`, inside the image."""
    x, y, box_width, box_height = (0, 0, width, height) if box is None else box
    side = round(min(width, height, _CROP_TO_FACE_RATIO * max(box_width, box_height)))
    left = round(min(max(x + (box_width - side) / 2, 0), width - side))
    top = round(min(max(y + (box_height - side) / 2, 0), height - side))
    return left, top, left + side, top + side
