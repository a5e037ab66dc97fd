"""Detect a proposed face again in an upright crop of a standard size.

This removes false positives, and gives points that barely depend on the photo's size, format, noise
or rotation.
"""

import cv2
import numpy as np

from beautydesk.faces import align, cutout
from beautydesk.faces.detection import Detection, merge_votes
from beautydesk.faces.yunet import Detector
from beautydesk.photos.decode import DecodedImage
from beautydesk.util.arrays import Array, Pixels

_CLOSE_UP_SIZE = 128
_MAX_POINT_SHIFT = 0.06  # Fraction of the face's size.
_TILT_GAIN = 2.2  # YuNet reports less than half of a face's tilt.

# The points vary with the face's offset in YuNet's cell grid, so four offsets are averaged.
_VIEW_SIZE = 96
_VIEWS = ((8, 12, False), (4, 4, False), (0, 8, True), (12, 0, True))  # Left, top, mirrored.
_PATCH_SIZE = 108
_MIRRORED_POINT_ORDER = [1, 0, 2, 4, 3]
_TILT_TOLERANCE = np.radians(2.5)
_MAX_ITERATIONS = 3
# In crop pixels: from the mean of these views to the points' positions in the crops that existing
# libraries store, with which new crops are compared.
_COMPATIBILITY_OFFSET = np.array([0.9, -1.4])

# Root mean square of a face's pixel values.
_TARGET_LEVEL = 110
_MIN_LEVEL = 10


def redetect_in_pixels(pixels: Pixels, detect: Detector, face: Detection) -> Detection | None:
    """Detect `face` again in a crop of `pixels`, the whole photo at any resolution."""
    view = brighten_view(cutout.crop_from_pixels(pixels, face.points, _CLOSE_UP_SIZE))
    return _find_matching_detection(
        detect, view, align.fit_crop_transform(face.points, _CLOSE_UP_SIZE), face
    )


def refine_detection(photo: DecodedImage, detect: Detector, face: Detection) -> Detection | None:
    """Return `face` as detected in a sharp close-up, or None if that has no face."""
    refined = _redetect_in_photo(photo, detect, face)
    if (
        refined
        and np.hypot(*(refined.points - face.points).T).mean() > _MAX_POINT_SHIFT * refined.size
    ):
        face = refined
        refined = _redetect_in_photo(photo, detect, face)
    return refined and refined._replace(points=_amplify_tilt(face.points, refined.points))


def stabilise_detection(photo: DecodedImage, detect: Detector, face: Detection) -> Detection:
    """Return `face` averaged over several shifted and mirrored views.

    The mean confidence distinguishes an upright face from the same face upside down.
    """
    for _ in range(_MAX_ITERATIONS):
        detections = _detect_in_shifted_views(photo, detect, face)
        if not detections:
            return face._replace(confidence=0)
        previous_points = face.points
        centre, size, points, confidence = (
            np.mean(field_values, 0) for field_values in zip(*detections, strict=True)
        )
        detection_rate = len(detections) / len(_VIEWS)
        face = Detection(
            centre, size, _amplify_tilt(previous_points, points), detection_rate * confidence
        )
        if abs(align.get_tilt_difference(previous_points, face.points)) < _TILT_TOLERANCE:
            break
    to_photo = align.invert_transform(align.fit_crop_transform(face.points))
    return face._replace(points=face.points + to_photo[:, :2] @ _COMPATIBILITY_OFFSET)


def brighten_view(view: Pixels) -> Pixels:
    """Return `view` scaled up to `_TARGET_LEVEL` if its centre is darker.

    YuNet misplaces the points of a dark face, and misses a very dark one.
    """
    margin = len(view) // 4
    centre_region = view[margin:-margin, margin:-margin]
    level = cv2.norm(centre_region) / np.sqrt(centre_region.size)
    if level >= _TARGET_LEVEL:
        return view
    gain = _TARGET_LEVEL / max(level, _MIN_LEVEL)
    return np.asarray(cv2.convertScaleAbs(view, alpha=gain), np.uint8)


def _redetect_in_photo(photo: DecodedImage, detect: Detector, face: Detection) -> Detection | None:
    return redetect_in_pixels(
        photo.decode_preview(cutout.get_required_side(face.points, _CLOSE_UP_SIZE)), detect, face
    )


def _detect_in_shifted_views(
    photo: DecodedImage, detect: Detector, face: Detection
) -> list[Detection]:
    source = photo.decode_nearest(cutout.get_required_side(face.points, _PATCH_SIZE))
    patch = brighten_view(cutout.crop_from_pixels(source, face.points, _PATCH_SIZE))
    to_patch = align.fit_crop_transform(face.points, _PATCH_SIZE)
    detections = []
    for left, top, is_mirrored in _VIEWS:
        view = patch[top : top + _VIEW_SIZE, left : left + _VIEW_SIZE]
        to_view = align.compose_transforms(np.array([[1, 0, -left], [0, 1, -top]]), to_patch)
        if is_mirrored:
            view = view[:, ::-1]
            to_view = align.compose_transforms(
                np.array([[-1, 0, _VIEW_SIZE - 1], [0, 1, 0]]), to_view
            )
        if detection := _find_matching_detection(detect, view, to_view, face):
            points = detection.points[_MIRRORED_POINT_ORDER] if is_mirrored else detection.points
            detections.append(detection._replace(points=points))
    return detections


def _find_matching_detection(
    detect: Detector, view: Pixels, to_view: Array, face: Detection
) -> Detection | None:
    return next(filter(face.is_same_face, merge_votes(detect(view), to_view)), None)


def _amplify_tilt(before: Array, after: Array) -> Array:
    """Return `after` rotated so that its tilt from `before` is multiplied by `_TILT_GAIN`."""
    extra_tilt = (_TILT_GAIN - 1) * align.get_tilt_difference(before, after)
    rotation = np.array(
        [[np.cos(extra_tilt), np.sin(extra_tilt)], [-np.sin(extra_tilt), np.cos(extra_tilt)]]
    )
    return np.asarray((after - after.mean(0)) @ rotation + after.mean(0))
