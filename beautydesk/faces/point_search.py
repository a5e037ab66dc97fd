"""Detect a face that the scan missed, at a point that the user clicked."""

import numpy as np

from beautydesk.faces import align, close_up
from beautydesk.faces.detection import Detection, merge_votes
from beautydesk.faces.yunet import Detector
from beautydesk.photos.decode import Photo
from beautydesk.util.arrays import Array

_VIEW_SIZE = 128
_MIN_VIEW_WIDTH = 32  # In the photo's pixels.
_SCALE_COUNT = 12
_TILTS = np.radians([0, -35, 35, -90, 90])
_MAX_DISTANCE = 0.7  # From the point to a face's centre, in face sizes.
_TILT_PENALTY = 0.1  # Subtracted from the confidence, per radian.


def detect_face_at(photo: Photo, detect: Detector, point: Array) -> Detection | None:
    """Return the most confident face near `point`, however low its confidence, or None.

    `point` is in units of the photo's long side.
    """
    detections = []
    for width in np.geomspace(2, _MIN_VIEW_WIDTH / photo.long_side, _SCALE_COUNT):
        pixels = photo.decode_pixels(_VIEW_SIZE / width)
        for tilt in _TILTS:
            to_view = _get_view_transform(point, width, tilt)
            pixels_to_view = to_view / [max(pixels.shape[:2]), max(pixels.shape[:2]), 1]
            view = close_up.brighten_view(align.warp_square(pixels, pixels_to_view, _VIEW_SIZE))
            detections += [
                detection._replace(confidence=detection.confidence - _TILT_PENALTY * abs(tilt))
                for detection in merge_votes(detect(view), to_view, min_confidence=0)
                if np.hypot(*(detection.centre - point)) < _MAX_DISTANCE * detection.size
            ]
    if not detections:
        return None
    best = max(detections, key=lambda detection: detection.confidence)
    return close_up.stabilise_detection(
        photo, detect, close_up.refine_detection(photo, detect, best) or best
    )


def _get_view_transform(point: Array, width: float, tilt: float) -> Array:
    rotation = (
        np.array([[np.cos(tilt), np.sin(tilt)], [-np.sin(tilt), np.cos(tilt)]]) * _VIEW_SIZE / width
    )
    return np.column_stack([rotation, _VIEW_SIZE / 2 - rotation @ point])
