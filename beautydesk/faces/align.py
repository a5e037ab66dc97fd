"""Align faces to the crop template with similarity transforms."""

import cmath
import math

import cv2
import numpy as np

from beautydesk.util.arrays import Array, Pixels, PixelSource

CROP_SIZE = 224
TEMPLATE = np.array([[85.5, 104], [138.5, 104], [112, 136], [90, 165], [134, 165]])
"""Where the eyes, the nose and the mouth corners belong in the crop."""

BORDER_COLOUR = (128, 128, 128)
_JPEG_QUALITY = 92

_AS_COMPLEX = np.array([1, 1j])
_CROP_CENTRE = complex(CROP_SIZE / 2, CROP_SIZE / 2)
_TEMPLATE_CENTROID = (TEMPLATE @ _AS_COMPLEX).mean()
_CENTRED_TEMPLATE = TEMPLATE @ _AS_COMPLEX - _TEMPLATE_CENTROID


def fit_crop_transform(points: Array, size: int = CROP_SIZE, zoom: float = 1) -> Array:
    """Return the similarity transform (2 x 3) that best maps five `points` to `TEMPLATE`."""
    source = points @ _AS_COMPLEX
    centroid = source.sum() / len(source)
    centred = source - centroid
    scale = size / CROP_SIZE
    rotation = (
        zoom
        * scale
        * np.vdot(centred, _CENTRED_TEMPLATE)
        / max(np.vdot(centred, centred).real, 1e-12)
    )
    translation = (
        scale * (_CROP_CENTRE + zoom * (_TEMPLATE_CENTROID - _CROP_CENTRE)) - rotation * centroid
    )
    return np.array(
        [
            [rotation.real, -rotation.imag, translation.real],
            [rotation.imag, rotation.real, translation.imag],
        ]
    )


def get_tilt(points: Array) -> float:
    """Return the clockwise roll of the face with these five `points`, in radians."""
    return cmath.phase(np.vdot(_CENTRED_TEMPLATE, points @ _AS_COMPLEX))


def get_tilt_difference(before: Array, after: Array) -> float:
    """Return the change in tilt from `before` to `after`, in radians from -pi to pi."""
    return math.remainder(get_tilt(after) - get_tilt(before), math.tau)


def get_scale(transform: Array) -> float:
    return float(np.hypot(*transform[:, 0]))


def transform_points(transform: Array, points: Array) -> Array:
    return np.asarray(points @ transform[:, :2].T + transform[:, 2])


def invert_transform(transform: Array) -> Array:
    return cv2.invertAffineTransform(transform)


def get_source_bounds(pixels: PixelSource, transform: Array, size: int) -> tuple[Array, Array]:
    """Return the low and high corners (x, y) of the region that maps onto the square.

    `transform` maps `pixels` to a square of side `size`.
    """
    corners = transform_points(
        invert_transform(transform), np.array([[0, 0], [0, 1], [1, 0], [1, 1]]) * size
    )
    extent = np.array(pixels.shape[1::-1])
    low = np.clip(corners.min(0) - 2, 0, extent - 1).astype(int)
    return low, np.clip(corners.max(0) + 3, low + 1, extent).astype(int)


def compose_transforms(second: Array, first: Array) -> Array:
    """Return the 2 x 3 transform that applies `first`, then `second`."""
    return second @ np.array([*first, (0, 0, 1)])


def warp_square(pixels: PixelSource, transform: Array, size: int = CROP_SIZE) -> Pixels:
    """Warp `pixels` through `transform` onto a square of side `size`, without aliasing.

    Areas outside the photo are filled with `BORDER_COLOUR`.
    """
    low, high = get_source_bounds(pixels, transform, size)
    region = pixels[low[1] : high[1], low[0] : high[0]]
    reduced_size = np.maximum(1, np.round((high - low) * min(1, get_scale(transform)))).astype(int)
    downscaled = cv2.resize(region, tuple(reduced_size), interpolation=cv2.INTER_AREA)
    step = (high - low) / reduced_size
    local_transform = np.column_stack(
        [transform[:, :2] * step, transform_points(transform, low + (step - 1) / 2)]
    )
    crop = cv2.warpAffine(
        downscaled, local_transform, (size, size), flags=cv2.INTER_CUBIC, borderValue=BORDER_COLOUR
    )
    return np.asarray(crop, np.uint8)


def pack_crop(crop: Pixels) -> bytes:
    """Encode `crop` as JPEG, the format in which crops are stored."""
    bgr = cv2.cvtColor(crop, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1].tobytes()


def unpack_crop(data: bytes) -> Pixels:
    return np.asarray(cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR_RGB), np.uint8)
