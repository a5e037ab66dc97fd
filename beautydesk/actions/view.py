"""Load a face or its photo for display, rather than as model input."""

from typing import NamedTuple

import cv2
import numpy as np

from beautydesk.analysis.face_source import FaceSource
from beautydesk.analysis.recognise import is_source_photo_unchanged
from beautydesk.faces import align, cutout
from beautydesk.faces.face import Face
from beautydesk.photos.decode import Photo
from beautydesk.photos.readers.reader import downscale_image
from beautydesk.util.arrays import Array, Pixels
from beautydesk.util.errors import PhotoUnavailableError
from beautydesk.workspace import Workspace

_MIN_LEVEL_SIDE = 300
# JPEG compression of the stored crop perturbs the fill's lightness, and its colour more.
_LIGHTNESS_TOLERANCE = 5
_COLOUR_TOLERANCE = 16
_MIN_FLAT_FRACTION = 0.7  # Of a patch's pixels within 1 of the fill. A grey wall is noisier.
_CORNER_INDICES = (0, 2, -3, -1)
_FILL_DILATION_KERNEL = np.ones((9, 9), np.uint8)
_MIN_SQUARE_SIDE = 152  # Of the crop's 224 pixels. Any less would cut into the face.
_FEATURES_MARGIN = 14  # Pixels kept around the eyes and the mouth.


class Pyramid(NamedTuple):
    """A photo at several sizes, so that drawing never has to shrink one by more than half."""

    levels: list[Pixels]
    """Each half as wide as the one before."""
    long_side: int
    """The original's long side, in pixels."""


def load_stored_crop(workspace: Workspace, face: Face) -> Pixels:
    """Return the stored crop of `face`, without the grey fill beyond its photo's edge."""
    return remove_fill(FaceSource.from_face(workspace, face).crop)


def load_portrait(face: Face, side: int) -> Pixels:
    with open_photo(face) as photo:
        return cutout.crop_portrait(photo, face.points, side)[0]


def load_whole_photo(face: Face, long_side: int) -> Pixels:
    with open_photo(face) as photo:
        return cutout.resize_long_side(photo.decode_preview(long_side), long_side)


def load_pyramid(face: Face, long_side: int | None) -> Pyramid:
    """Return a pyramid whose first level is at least `long_side`, or full size for None."""
    with open_photo(face) as photo:
        levels = [photo.decode_pixels(long_side)]
    while max(levels[-1].shape) > 2 * _MIN_LEVEL_SIDE:
        levels.append(downscale_image(levels[-1], 2))
    return Pyramid([np.ascontiguousarray(level) for level in levels], photo.long_side)


def remove_fill(crop: Pixels) -> Pixels:
    """Zoom into `crop` until the grey fill is excluded, and inpaint any that remains."""
    fill = _find_fill_mask(crop)
    if not fill.any():
        return crop
    left, top, side = _find_clearest_square(fill)
    square = np.s_[top : top + side, left : left + side]
    view = crop[square]
    if fill[square].any():
        view = np.asarray(cv2.inpaint(view, fill[square], 3, cv2.INPAINT_TELEA))
    return np.asarray(cv2.resize(view, crop.shape[:2], interpolation=cv2.INTER_CUBIC), np.uint8)


def open_photo(face: Face) -> Photo:
    """Open the photo of `face`. Raise `PhotoUnavailableError` if it is changed or unavailable."""
    if not is_source_photo_unchanged(face):
        raise PhotoUnavailableError("the file was modified or moved, or its drive is unavailable")
    return Photo(face.path)


def _find_fill_mask(crop: Pixels) -> Array:
    """Return a mask of the flat grey patches that include a corner, as all fill does."""
    grey = align.BORDER_COLOUR[0]
    is_grey = cv2.inRange(
        crop, np.full(3, grey - _COLOUR_TOLERANCE), np.full(3, grey + _COLOUR_TOLERANCE)
    )
    lightness_error = np.abs(cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY).astype(np.int16) - grey)
    greyish = (is_grey > 0) & (lightness_error <= _LIGHTNESS_TOLERANCE)
    _, patches = cv2.connectedComponents(greyish.astype(np.uint8))
    fill = np.zeros(greyish.shape, np.uint8)
    for patch in set(patches[np.ix_(_CORNER_INDICES, _CORNER_INDICES)].ravel()) - {0}:
        inside = patches == patch
        fill[inside] = np.mean(lightness_error[inside] <= 1) > _MIN_FLAT_FRACTION
    return cv2.dilate(fill, _FILL_DILATION_KERNEL)


def _find_clearest_square(fill: Array) -> tuple[int, int, int]:
    """Return (left, top, side) of the largest square around the features with least fill."""
    sums = cv2.integral(fill)
    top_left = align.TEMPLATE.min(axis=0) - _FEATURES_MARGIN
    bottom_right = align.TEMPLATE.max(axis=0) + _FEATURES_MARGIN
    for side in range(align.CROP_SIZE, _MIN_SQUARE_SIDE - 1, -4):
        fill_counts = (
            sums[side:, side:] - sums[:-side, side:] - sums[side:, :-side] + sums[:-side, :-side]
        )
        corners = np.moveaxis(np.indices(fill_counts.shape)[::-1], 0, -1)
        contains_features = ((corners <= top_left) & (corners + side >= bottom_right)).all(axis=-1)
        off_centre = np.abs(corners - (align.CROP_SIZE - side) / 2).sum(axis=-1) / (
            2 * align.CROP_SIZE
        )
        cost = np.where(contains_features, fill_counts + off_centre, np.inf)
        top, left = np.unravel_index(cost.argmin(), cost.shape)
        if not fill_counts[top, left]:
            break
    return int(left), int(top), side
