"""Register the backgrounds of two takes, and decide whether they show one scene."""

from collections.abc import Sequence

import cv2
import numpy as np

from beautydesk.faces import align
from beautydesk.faces.cutout import resize_long_side
from beautydesk.transfer.head import (
    blur_image,
    estimate_gains,
    get_face_centre,
    get_face_size,
    to_grey,
)
from beautydesk.util.arrays import Array, Pixels

_LONG_SIDE = 512
_HEAD_RADIUS = 0.8  # In face sizes.
_MAX_FEATURE_COUNT, _MIN_INLIER_COUNT = 500, 8
_MAX_DISTANCE_RATIO = 0.8  # Of a feature's best match to its second best.
_BLUR_SIGMA = 3.0  # Tolerates parallax.
_MIN_OVERLAP = 0.4  # Of the smaller background.
_MAX_COLOUR_SHIFT = 1.35  # The ratio of one channel's gain to another's.
_ABSOLUTE_TOLERANCE, _RELATIVE_TOLERANCE = 10, 0.12  # Grey levels, and a fraction of the level.
_MIN_AGREEMENT = 0.65


class Scene:
    """A small copy of a take, and the features of everything but its heads."""

    def __init__(self, pixels: Pixels, face_points: Sequence[Array]) -> None:
        scale = _LONG_SIDE / max(pixels.shape[:2])
        if scale < 1 / 4:  # Bilinear halving is exact, and far faster than area averaging.
            pixels = resize_long_side(pixels, max(pixels.shape[:2]) // 2, cv2.INTER_LINEAR)
        small = resize_long_side(pixels, _LONG_SIDE)
        self._to_small = np.column_stack([np.eye(2) * scale, np.full(2, (scale - 1) / 2)])
        self._background = np.ones(small.shape[:2], np.uint8)
        for points in face_points:
            centre = (scale * get_face_centre(points)).astype(int).tolist()
            radius = round(_HEAD_RADIUS * scale * get_face_size(points))
            cv2.circle(self._background, centre, radius, 0, cv2.FILLED)
        self._image = blur_image(small.astype(np.float32), _BLUR_SIGMA)
        keypoints, self._descriptors = cv2.SIFT.create(_MAX_FEATURE_COUNT).detectAndCompute(
            cv2.equalizeHist(to_grey(small)), self._background
        )
        self._keypoints = np.array([keypoint.pt for keypoint in keypoints])

    def find_transform(self, other: Scene, hint: Array) -> Array | None:
        """Return the 2 x 3 transform from this take's pixels to those of `other`.

        Returns None if the scenes differ. A plain background has no features to match, so a fixed
        camera and the transform `hint` are tried too.
        """
        from_other = align.invert_transform(other._to_small)
        small_hint = align.compose_transforms(
            other._to_small, align.compose_transforms(hint, align.invert_transform(self._to_small))
        )
        candidates = [*self._match_features(other), np.eye(2, 3), small_hint]
        errors = [self._measure_errors(other, candidate) for candidate in candidates]
        best_index = np.argmin([error.clip(max=1).mean() for error in errors])
        if (errors[best_index] < 1).mean() < _MIN_AGREEMENT:
            return None
        return align.compose_transforms(
            from_other, align.compose_transforms(candidates[best_index], self._to_small)
        )

    def _match_features(self, other: Scene) -> list[Array]:
        """Return the similarity transform that the features agree on, or an empty list."""
        if min(len(self._keypoints), len(other._keypoints)) < _MIN_INLIER_COUNT:
            return []
        pairs = [
            (best.queryIdx, best.trainIdx)
            for best, second in cv2.BFMatcher().knnMatch(self._descriptors, other._descriptors, 2)
            if best.distance < _MAX_DISTANCE_RATIO * second.distance
        ]
        if len(pairs) < _MIN_INLIER_COUNT:
            return []
        own_indices, other_indices = np.transpose(pairs)
        transform, inliers = cv2.estimateAffinePartial2D(
            self._keypoints[own_indices], other._keypoints[other_indices]
        )
        return [transform] if inliers.sum() >= _MIN_INLIER_COUNT else []

    def _measure_errors(self, other: Scene, transform: Array) -> Array:
        """Return each shared background pixel's difference, as a multiple of the tolerance."""
        size, flags = self._background.shape[::-1], cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        image = cv2.warpAffine(other._image, transform, size, flags=flags)
        mask = (
            cv2.warpAffine(other._background, transform, size, flags=flags) & self._background
        ) > 0
        overlap = mask[::4, ::4].sum() * 16
        if overlap <= _MIN_OVERLAP * min(self._background.sum(), other._background.sum()):
            return np.ones(1)
        gains = estimate_gains(self._image, image, mask)
        if gains.max() > _MAX_COLOUR_SHIFT * gains.min():
            return np.ones(1)
        # Brightening the darker take clips it where the other is clipped.
        own, others = (
            (colours[::4, ::4][mask[::4, ::4]] * factors.clip(1)).clip(max=255)
            for colours, factors in ((self._image, 1 / gains), (image, gains))
        )
        return (abs(own - others) / (_ABSOLUTE_TOLERANCE + _RELATIVE_TOLERANCE * own)).max(1)
