"""Average faces after warping them to common landmarks, which keeps the result sharp."""

from collections.abc import Iterable

import cv2
import numpy as np

from beautydesk.faces import align, landmarks, thin_plate
from beautydesk.util.arrays import Array, Pixels

_STIFFNESS = 2e-4
_GRID_SIZE = 64
_MIN_LIP_GAP = 0.06  # The gap between the lips, as a fraction of the mouth's width.
_DETAIL_GAIN = 0.7
# Fractions of the square's side.
_DETAIL_BLUR, _MOUTH_FEATHER, _HAIR_FEATHER, _SURROUND_BLUR = 0.006, 0.01, 0.03, 0.022
_SHARP_REGION_SCALE = 1.2  # Multiple of the face's outline.


class FaceWarper:
    """Warps any face to `target_shape` on a square of `side`, with a thin-plate spline."""

    def __init__(self, target_shape: Array, side: int) -> None:
        self._side = side
        knots = (target_shape + 0.5) / side
        steps = (np.arange(_GRID_SIZE) + 0.5) / _GRID_SIZE
        nodes = np.dstack(np.meshgrid(steps, steps)).reshape(-1, 2)
        self._spline = thin_plate.compute_weights(nodes, knots, _STIFFNESS)

    def compute_source_map(self, points: Array) -> Array:
        """Return the source (x, y) of each output pixel, in an image with landmarks `points`."""
        coarse = (self._spline @ points).reshape(_GRID_SIZE, _GRID_SIZE, 2).astype(np.float32)
        # Upscaling would repeat the outermost nodes, so they are first extrapolated linearly.
        margin = ((1, 1), (1, 1), (0, 0))
        padded = np.pad(coarse, margin, "reflect", reflect_type="odd")
        scale = _GRID_SIZE / self._side
        to_nodes = np.column_stack([scale * np.eye(2), [1 + (scale - 1) / 2] * 2])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(padded, to_nodes, (self._side, self._side), flags=flags)


def remap_image(image: Array, source_map: Array) -> Array:
    x, y = cv2.split(source_map)
    return cv2.remap(image, x, y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)


def compute_mean_shape(shapes: Array) -> Array:
    """Return the mean of `shapes`, with the lips of the open or closed majority.

    Averaging open and closed mouths would make the teeth look grey.
    """
    is_open = np.array([_is_mouth_open(points) for points in shapes])
    majority = shapes[is_open == (is_open.mean() >= 0.5)]
    target_shape, lips = shapes.mean(0), majority[:, landmarks.LIPS].mean(0)
    target_shape[landmarks.LIPS] = lips - lips.mean(0) + target_shape[landmarks.LIPS].mean(0)
    return target_shape


def average_faces(faces: Iterable[tuple[Pixels, Array]], target_shape: Array, side: int) -> Pixels:
    """Return the mean of `faces`, (aligned square, landmarks) pairs, in `target_shape`."""
    warper = FaceWarper(target_shape, side)
    mouth_mask = _create_polygon_mask(target_shape[landmarks.OUTER_LIPS], side, _MOUTH_FEATHER)
    weighted_sum = np.zeros((side, side, 3), np.float32)
    total_weight = np.zeros((side, side, 1), np.float32)
    for pixels, points in faces:
        source_map = warper.compute_source_map(points)
        weight_map = remap_image(_create_photo_mask(pixels), source_map)[..., None]
        if _is_mouth_open(points) != _is_mouth_open(target_shape):
            weight_map *= 1 - 2 * mouth_mask
        weight_map = weight_map.clip(1e-3)
        weighted_sum += weight_map * remap_image(pixels, source_map)
        total_weight += weight_map
    return (
        _sharpen_face(weighted_sum / total_weight, target_shape)
        .clip(0, 255)
        .round()
        .astype(np.uint8)
    )


def _sharpen_face(mean: Array, target_shape: Array) -> Array:
    """Sharpen the face in `mean` and blur its surroundings.

    Landmark errors soften the face. Hair has no landmarks, so it shows ghosting.
    """
    side, outline = len(mean), target_shape[landmarks.OUTLINE]
    sharpened = mean + _DETAIL_GAIN * (mean - cv2.GaussianBlur(mean, (0, 0), _DETAIL_BLUR * side))
    blurred = cv2.GaussianBlur(mean, (0, 0), _SURROUND_BLUR * side)
    head_outline = outline.mean(0) + _SHARP_REGION_SCALE * (outline - outline.mean(0))
    return blurred + _create_polygon_mask(head_outline, side, _HAIR_FEATHER) * (sharpened - blurred)


def _is_mouth_open(points: Array) -> bool:
    gaps = points[landmarks.LOWER_LIP_TOP, 1] - points[landmarks.UPPER_LIP_BOTTOM, 1]
    return bool(gaps.mean() > _MIN_LIP_GAP * np.ptp(points[landmarks.MOUTH_CORNERS, 0]))


def _create_polygon_mask(polygon: Array, side: int, feather: float) -> Array:
    mask = np.zeros((side, side), np.float32)
    cv2.fillPoly(mask, [polygon.round().astype(np.int32)], 1)
    return cv2.GaussianBlur(mask, (0, 0), feather * side)[..., None]


def _create_photo_mask(pixels: Pixels) -> Array:
    """Return a mask that is 0 on the grey border outside the photo and fades to 1 inside."""
    grey_mask = cv2.inRange(
        pixels, np.subtract(align.BORDER_COLOUR, 1), np.add(align.BORDER_COLOUR, 1)
    )
    border_mask = cv2.dilate(cv2.erode(grey_mask, np.ones((7, 7))), np.ones((21, 21)))
    return 1 - cv2.blur(border_mask.astype(np.float32) / 255, (11, 11))
