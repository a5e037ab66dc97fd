"""Fit a donor's face, or else their whole head, to the base, and measure the result."""

from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from beautydesk.faces import align, landmarks
from beautydesk.transfer.head import (
    CLIPPED_LEVEL,
    GRID_POINTS,
    GRID_SIZE,
    Head,
    blur_image,
    compute_distances,
    create_grid_transform,
    estimate_gains,
    fill_hulls,
    fit_similarity,
    get_face_centre,
    get_face_size,
    to_grey,
    to_grid_points,
)
from beautydesk.transfer.seam import Seam, compute_contrast, find_seam
from beautydesk.transfer.warp import FlowSamples, measure_distortion
from beautydesk.util.arrays import Array

_EYE_CORNERS = [
    lid[end] for lid in (landmarks.LEFT_UPPER_LID, landmarks.RIGHT_UPPER_LID) for end in (0, -1)
]
_NOSE_TIP = [landmarks.LEFT_BRIDGE[-1], landmarks.RIGHT_BRIDGE[-1], landmarks.NOSE_BASE]
_SKULL = [*landmarks.HAIRLINE, *landmarks.JAW[:4], *landmarks.JAW[-4:]]
_EYES_AND_MOUTH = [*landmarks.LEFT_EYE, *landmarks.RIGHT_EYE, *landmarks.LIPS]
_HEAD = [*landmarks.OUTLINE, *landmarks.LEFT_EAR, *landmarks.RIGHT_EAR]
_LOWER_JAW = landmarks.JAW[4:-4]
_RIGID = [*_EYE_CORNERS, *_EYE_CORNERS, *_SKULL]
"""Landmarks that an expression does not move."""
_EXPRESSIVE = [
    *landmarks.FEATURES,
    *landmarks.LEFT_SMILE_LINE,
    *landmarks.RIGHT_SMILE_LINE,
]

# Lengths are in face sizes.
_FACE_SPAN, _HEAD_SPAN = 1.8, 3.2
_MAX_NOSE_SHIFT = 0.05
_MAX_NECK_SHIFT = 0.3
_FEATURE_MARGIN, _HEAD_MARGIN = 0.03, 0.08  # What a seam encloses beyond the landmarks.
_RIM_INNER_MARGIN, _RIM_OUTER_MARGIN = 0.08, 0.12  # Beyond the features, and the outline.
_JAW_MARGIN, _HAIR_MARGIN, _NEIGHBOUR_MARGIN = 0.06, 0.3, 0.06

_MAX_UPSCALE = 2.6
_MAX_GAIN = 1.8
_MAX_CLIPPED_FRACTION = 0.1
_MIN_DETAIL_RATIO = 0.6
_MAX_FEATURE_DISTORTION = 0.05
_MAX_ARC_ERROR = 0.9
_MAX_PLAIN_CONTRAST, _MAX_TEXTURED_FRACTION = 1.0, 0.15  # Grey levels, and of the background.
_MAX_SHADING = 0.1  # The colour correction on the seam, as a fraction of the brightness.


class _Limits(NamedTuple):
    peak_error: float
    """On the seam."""
    distortion: float
    """Inside the seam."""


# A whole head brings background with it, in which one broken or bent line is conspicuous.
_FACE_LIMITS = _Limits(1.7, 0.15)
_PLAIN_BACKGROUND_LIMITS = _Limits(1.05, 0.16)
_TEXTURED_BACKGROUND_LIMITS = _Limits(0.9, 0.12)


class Rejection(StrEnum):
    """Why a face cannot be transferred. The value completes a sentence for the user."""

    ABSENT = "this person was not found in both takes"
    EXCLUDED = "the guard leaves this face out"
    UNCLEAR = "the face is partly hidden or turned away"
    LOW_RESOLUTION = "the face has too few pixels for this photo"
    BLURRED = "the face is less sharp than this photo"
    LIGHT = "the light is too different"
    TURNED = "the head turned too far"
    OBSTRUCTED = "another face or the edge of the photo is in the way"
    DISTORTED = "the face would be bent"
    SEAM = "a seam would show"


class Transfer(NamedTuple):
    """A fitted transfer. `field` and `seam` are on the grid."""

    donor: Head
    to_base: Array
    to_donor: Array
    """With `to_base`, the 2 x 3 transforms from the grid to each take."""
    field: Array
    """The displacement that is applied before `to_donor`."""
    gains: Array
    """The factor of each of the donor's colour channels."""
    seam: Seam
    is_whole_head: bool


def fit_transfer(
    base: Head, donor: Head, scene_transform: Array, has_reliable_landmarks: bool = True
) -> Transfer | Rejection:
    """Return a transfer of `donor` onto `base` that passes every check, or why none does.

    `scene_transform` (2 x 3) maps the background from the base's take to the donor's. Only the
    whole head can be transferred unless `has_reliable_landmarks`.
    """
    if base.size > _MAX_UPSCALE * donor.size:
        return Rejection.LOW_RESOLUTION
    to_base = create_grid_transform(get_face_centre(base.points), _FACE_SPAN * base.size)
    similarity = fit_similarity(base.points[_RIGID], donor.points[_RIGID])
    pair = _Alignment(base, donor, to_base, similarity, is_whole_head=False)
    if rejection := _check_quality(pair):
        return rejection
    face_result = _transfer_face(pair) if has_reliable_landmarks else Rejection.UNCLEAR
    if isinstance(face_result, Transfer):
        return face_result
    head_result = _transfer_head(base, donor, scene_transform)
    return head_result if isinstance(head_result, Transfer) else face_result


class _Alignment:
    """A base and a donor on one grid, with equal exposure."""

    def __init__(
        self, base: Head, donor: Head, to_base: Array, base_to_donor: Array, is_whole_head: bool
    ) -> None:
        self.is_whole_head = is_whole_head
        self.base, self.donor, self.to_base = base, donor, to_base
        self.to_donor = align.compose_transforms(base_to_donor, to_base)
        self.base_points = to_grid_points(to_base, base.points)
        self.donor_points = to_grid_points(self.to_donor, donor.points)
        self.face_size = get_face_size(self.base_points)
        base_coordinates = cv2.transform(GRID_POINTS, to_base)
        self.visible = base.get_coverage(base_coordinates)
        self.base_image = base.sample_pixels(base_coordinates)
        self.donor_image = donor.sample_pixels(cv2.transform(GRID_POINTS, self.to_donor))
        self.features = fill_hulls(self.donor_points[_EXPRESSIVE])
        self.gains = estimate_gains(self.base_image, self.donor_image, self.features)
        if is_whole_head:  # A head that turned catches the light differently from its surroundings.
            gains = estimate_gains(self.base_image, self.donor_image, self.visible)
            self.gains = gains * np.sqrt(self.gains.mean() / gains.mean())

    def compute_flow(self) -> FlowSamples:
        return FlowSamples(self.base_image, self.donor_image * self.gains)

    def fill_region(self, indices: list[int], margin: float, field: Array | None = None) -> Array:
        """Return a mask within `margin` face sizes of the landmarks `indices` of either face."""
        donor_points = self.donor_points if field is None else self.warp_points(field)
        hulls = fill_hulls(self.base_points[indices], donor_points[indices])
        return compute_distances(hulls) <= margin * self.face_size

    def warp_points(self, field: Array) -> Array:
        """Return the donor's landmarks on the grid after the displacement `field`."""
        points = self.donor_points
        for _ in range(2):  # Inverts the field by fixed-point iteration.
            x, y = points.round().clip(0, GRID_SIZE - 1).astype(int).T
            points = self.donor_points - field[y, x]
        return points

    def create_transfer(
        self, field: Array, required: Array, limits: _Limits
    ) -> Transfer | Rejection:
        """Find a seam around the mask `required`, and check the result."""
        points = self.warp_points(field)
        features = fill_hulls(points[landmarks.FEATURES])
        if measure_distortion(field, features) > _MAX_FEATURE_DISTORTION:
            return Rejection.DISTORTED
        coordinates = cv2.transform(GRID_POINTS + field, self.to_donor)
        image = np.minimum(self.donor.sample_pixels(coordinates) * self.gains, 255)
        faces = self.fill_region(landmarks.OUTLINE, 0, field)
        blocked = self.neighbour_cells | (self.visible & ~self.donor.get_coverage(coordinates))
        seam = find_seam(self.base_image, image, required, faces, blocked, self.visible)
        if seam is None:
            return Rejection.OBSTRUCTED
        levels = np.maximum(seam.levels, self.base_image[self.features].mean())
        shading = (abs(seam.differences).max(1) / levels).max()
        is_matched = seam.peak_error <= limits.peak_error and seam.arc_error <= _MAX_ARC_ERROR
        if not is_matched or shading > _MAX_SHADING:
            return Rejection.SEAM
        if measure_distortion(field, seam.compute_alpha() > 0) > limits.distortion:
            return Rejection.DISTORTED
        return Transfer(
            self.donor, self.to_base, self.to_donor, field, self.gains, seam, self.is_whole_head
        )

    @cached_property
    def neighbour_cells(self) -> Array:
        """A mask of the pixels that are at least as near to another face as to this one.

        Each transfer stays out of them, so no two transfers into one base overlap.
        """
        outlines = [
            to_grid_points(from_grid, points[landmarks.OUTLINE])
            for head, from_grid in ((self.base, self.to_base), (self.donor, self.to_donor))
            for points in head.neighbours
        ]
        faces = self.fill_region(landmarks.OUTLINE, 0)
        return compute_distances(fill_hulls(*outlines)) <= compute_distances(faces)


def _transfer_face(pair: _Alignment) -> Transfer | Rejection:
    """Put the donor's face into the base's head."""
    rim = (
        pair.visible
        & ~pair.neighbour_cells
        & pair.fill_region(landmarks.OUTLINE, _RIM_OUTER_MARGIN)
    )
    rim &= ~pair.fill_region(_EXPRESSIVE, _RIM_INNER_MARGIN)
    jaw = pair.fill_region(_LOWER_JAW, _JAW_MARGIN)
    # The jaw is left out, because it moves with the donor's expression.
    field = pair.compute_flow().fit_field(rim & ~jaw, pair.features)
    points = pair.warp_points(field)
    if np.hypot(*(points - pair.base_points)[_NOSE_TIP].mean(0)) > _MAX_NOSE_SHIFT * pair.face_size:
        return Rejection.TURNED
    # Beside another face, the seam may cross the end of a brow, but never an eye or the mouth.
    required = pair.fill_region(_EXPRESSIVE, _FEATURE_MARGIN, field)
    required &= compute_distances(pair.neighbour_cells) > _NEIGHBOUR_MARGIN * pair.face_size
    required |= pair.fill_region(_EYES_AND_MOUTH, 0, field)
    return pair.create_transfer(field, required, _FACE_LIMITS)


def _transfer_head(base: Head, donor: Head, scene_transform: Array) -> Transfer | Rejection:
    """Put the donor's whole head onto the base's body and background."""
    donor_points = align.transform_points(align.invert_transform(scene_transform), donor.points)
    shift = np.hypot(*(donor_points - base.points)[landmarks.NECK].mean(0)) / base.size
    if shift > _MAX_NECK_SHIFT:
        return Rejection.TURNED
    centre = get_face_centre((base.points + donor_points) / 2)
    to_base = create_grid_transform(centre, _HEAD_SPAN * base.size)
    pair = _Alignment(base, donor, to_base, scene_transform, is_whole_head=True)
    surroundings = pair.visible & ~pair.fill_region(_HEAD, _HAIR_MARGIN)
    field = pair.compute_flow().fit_field(surroundings, pair.fill_region(_HEAD, 0))
    chin = pair.base_points[landmarks.CHIN_TIP]
    is_above_chin = (GRID_POINTS - chin) @ (chin - get_face_centre(pair.base_points)) < 0
    background = surroundings & is_above_chin & ~pair.fill_region(_HEAD, 2 * _HAIR_MARGIN)
    contrast = compute_contrast(pair.base_image)[background]
    is_plain = (contrast > _MAX_PLAIN_CONTRAST).sum() < _MAX_TEXTURED_FRACTION * len(contrast)
    limits = _PLAIN_BACKGROUND_LIMITS if is_plain else _TEXTURED_BACKGROUND_LIMITS
    return pair.create_transfer(field, pair.fill_region(_HEAD, _HEAD_MARGIN, field), limits)


def _check_quality(pair: _Alignment) -> Rejection | None:
    """Check that the donor's exposure can be matched, and that its sharpness is sufficient."""
    base_clipped, donor_clipped = (
        (image[pair.features].max(1) > CLIPPED_LEVEL).mean()
        for image in (pair.base_image, pair.donor_image)
    )
    if abs(np.log(pair.gains)).max() > np.log(_MAX_GAIN):
        return Rejection.LIGHT
    if donor_clipped > base_clipped + _MAX_CLIPPED_FRACTION:
        return Rejection.LIGHT
    base_detail = _measure_detail(pair.base_image, pair.base_points)
    if _measure_detail(pair.donor_image, pair.donor_points) < _MIN_DETAIL_RATIO * base_detail:
        return Rejection.BLURRED
    return None


def _measure_detail(image: Array, points: Array) -> float:
    """Return the ratio of fine to coarse contrast in the face, which exposure does not change."""
    grey, mask = to_grey(image), fill_hulls(points[_EXPRESSIVE])
    fine, coarse = blur_image(grey, 1), blur_image(grey, 3)
    return float((grey - fine)[mask].std() / ((fine - coarse)[mask].std() + 1e-3))
