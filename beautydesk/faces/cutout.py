"""Crop a detected face from its photo, decoding only the resolution that is needed."""

import cv2
import numpy as np

from beautydesk.faces import align
from beautydesk.photos.decode import MIN_DECODE_SIDE, DecodedImage, LazySrgbPixels
from beautydesk.util.arrays import Array, Pixels, PixelSource

_PORTRAIT_SCALE = 1.15  # Multiple of the crop's width.


def crop_face(
    photo: DecodedImage, points: Array, size: int = align.CROP_SIZE, zoom: float = 1
) -> Pixels:
    """Return the aligned square around `points`, given in units of the photo's long side."""
    return crop_from_pixels(decode_source(photo, points, size, zoom), points, size, zoom)


def decode_source(
    photo: DecodedImage, points: Array, size: int = align.CROP_SIZE, zoom: float = 1
) -> LazySrgbPixels:
    """Decode `photo` at the resolution that `crop_face` needs."""
    return photo.decode_lazily(get_required_side(points, size, zoom))


def get_required_side(points: Array, size: int = align.CROP_SIZE, zoom: float = 1) -> float:
    """Return the photo's long side, in pixels, at which the crop needs no upscaling."""
    return max(MIN_DECODE_SIDE, align.get_scale(align.fit_crop_transform(points, size, zoom)))


def crop_from_pixels(pixels: PixelSource, points: Array, size: int, zoom: float = 1) -> Pixels:
    """Like `crop_face`, but from `pixels` of the whole photo at any resolution."""
    return align.warp_square(
        pixels, align.fit_crop_transform(to_pixel_coordinates(points, pixels), size, zoom), size
    )


def crop_portrait(photo: DecodedImage, points: Array, side: int) -> tuple[Pixels, Array]:
    """Return a square around the head for display, and the transform from it to the crop.

    Unlike the crop it keeps the head's tilt, and it is shifted and shrunk to stay inside the photo.
    """
    to_crop = align.fit_crop_transform(points)
    width = _PORTRAIT_SCALE * align.CROP_SIZE / align.get_scale(to_crop)
    pixels = photo.decode_lazily(max(MIN_DECODE_SIDE, side / width))
    to_crop = align.fit_crop_transform(to_pixel_coordinates(points, pixels))
    extent = np.array(pixels.shape[1::-1])
    width = min(width * extent.max(), extent.min())
    centre = align.transform_points(
        align.invert_transform(to_crop), np.array([align.CROP_SIZE / 2, 0.47 * align.CROP_SIZE])
    )
    left, top = (centre - width / 2).clip(0, extent - width)
    top_row, left_column, square_side = int(top), int(left), max(1, int(width))
    square = pixels[top_row : top_row + square_side, left_column : left_column + square_side]
    scale = side / len(square)
    to_square = np.column_stack([np.eye(2), (0.5 - int(left), 0.5 - int(top))]) * scale
    to_square[:, 2] -= 0.5
    interpolation = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    view = cv2.resize(square, (side, side), interpolation=interpolation)
    # Rotate a sideways photo upright.
    quarter_turns = get_upright_quarter_turns(points)
    rotation = cv2.getRotationMatrix2D(((side - 1) / 2,) * 2, 90 * quarter_turns, 1)
    from_portrait = align.invert_transform(align.compose_transforms(rotation, to_square))
    return np.ascontiguousarray(np.rot90(view, quarter_turns), np.uint8), align.compose_transforms(
        to_crop, from_portrait
    )


def to_pixel_coordinates(points: Array, pixels: PixelSource) -> Array:
    """Convert `points` from units of the long side to coordinates in `pixels`."""
    return np.asarray(points * max(pixels.shape[:2]) - 0.5)


def get_upright_quarter_turns(points: Array) -> int:
    """Return the number of anticlockwise quarter turns that make the face upright."""
    return round(align.get_tilt(points) / (np.pi / 2))


def resize_long_side(pixels: Pixels, long_side: int, interpolation: int = cv2.INTER_AREA) -> Pixels:
    scale = long_side / max(pixels.shape[:2])
    size = tuple(max(1, round(side * scale)) for side in pixels.shape[1::-1])
    return np.asarray(cv2.resize(pixels, size, interpolation=interpolation), np.uint8)
