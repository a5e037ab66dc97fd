"""Soft masks over the crop: 224 x 224, from 0 to 1. Lengths are in the crop's pixels."""

import cv2
import numpy as np

from beautydesk.faces.align import CROP_SIZE
from beautydesk.util.arrays import Array

GRID = np.dstack(np.meshgrid(np.arange(CROP_SIZE), np.arange(CROP_SIZE))).astype(np.float32)
"""Each pixel's x and y."""

_FRACTION_BITS = 4
_DOWNSAMPLE_MIN_SIGMA = 6


def fill_polygons(*outlines: Array, dilation: int = 0, sigma: float = 0) -> Array:
    """Return the mask of the filled `outlines`, dilated and then blurred by `sigma`.

    A negative `dilation` erodes. Without outlines, the mask is all zeros.
    """
    mask: Array = np.zeros((CROP_SIZE, CROP_SIZE), np.uint8)
    for outline in outlines:
        cv2.fillPoly(mask, [_to_fixed_point(outline)], 255, cv2.LINE_AA, _FRACTION_BITS)
    if dilation:
        kernel = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * abs(dilation) + 1,) * 2)
        mask = (cv2.dilate if dilation > 0 else cv2.erode)(mask, kernel)
    return blur_field(mask / np.float32(255), sigma)


def draw_polylines(*lines: Array, width: int, sigma: float = 0) -> Array:
    """Return the mask of the open polylines `lines`, blurred by `sigma`."""
    mask = np.zeros((CROP_SIZE, CROP_SIZE), np.uint8)
    cv2.polylines(
        mask, list(map(_to_fixed_point, lines)), False, 255, width, cv2.LINE_AA, _FRACTION_BITS
    )
    return blur_field(mask / np.float32(255), sigma)


def compute_hull(points: Array) -> Array:
    """Return the vertices of the convex hull of `points`."""
    return cv2.convexHull(points.astype(np.float32))[:, 0]


def compute_distance(mask: Array) -> Array:
    """Return each pixel's distance to the nearest one where `mask >= 0.5`, up to `CROP_SIZE`."""
    outside = (mask < 0.5).astype(np.uint8)
    return np.minimum(cv2.distanceTransform(outside, cv2.DIST_L2, cv2.DIST_MASK_5), CROP_SIZE)


def blur_field(field: Array, sigma: float) -> Array:
    """Return `field` with a Gaussian blur of `sigma`, or unchanged if `sigma` is 0."""
    if sigma >= _DOWNSAMPLE_MIN_SIGMA:  # As accurate at quarter size, and much faster.
        small = cv2.resize(field, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
        return cv2.resize(cv2.GaussianBlur(small, (0, 0), sigma / 4), field.shape[1::-1])
    return cv2.GaussianBlur(field, (0, 0), sigma) if sigma else field


def compute_local_mean(field: Array, mask: Array, sigma: float) -> Array:
    """Return a Gaussian blur of `field` in which each pixel is weighted by `mask`."""
    return blur_field(field * mask, sigma) / (blur_field(mask, sigma) + 1e-6)


def compute_mean(field: Array, mask: Array) -> float:
    """Return the mean of `field`, weighted by `mask`."""
    return float((field * mask).sum() / (mask.sum() + 1e-6))


def apply_smoothstep(x: Array | float) -> Array:
    """Clip `x` to [0, 1] and apply the cubic Hermite step."""
    x = np.clip(x, 0, 1)
    return (x * x * (3 - 2 * x)).astype(np.float32)


def sample_field(field: Array, positions: Array) -> Array:
    """Interpolate `field` bilinearly at `positions`, whose last axis is (x, y)."""
    x, y = (np.atleast_2d(positions[..., axis]).astype(np.float32) for axis in (0, 1))
    values = cv2.remap(field, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return values.reshape(*positions.shape[:-1], *field.shape[2:])


def _to_fixed_point(points: Array) -> Array:
    return np.round(points * 2**_FRACTION_BITS).astype(np.int32)
