"""Merge the detector's per-cell predictions (votes) into face detections."""

from typing import NamedTuple

import numpy as np

from beautydesk.faces import align
from beautydesk.faces.yunet import Votes
from beautydesk.util.arrays import Array

DEFAULT_MIN_CONFIDENCE = 0.5
"""Votes with a lower confidence are ignored by default."""

_MAX_CENTRE_DISTANCE = 0.4  # Fraction of the face's size.
_WEIGHT_EXPONENT = 12  # A vote's weight is its confidence raised to this power.
_MIN_POINT_SPREAD = 2  # Pixels. Points closer together than this cannot be aligned.


class Detection(NamedTuple):
    """A face, in units of the photo's long side."""

    centre: Array
    size: float
    points: Array
    confidence: float

    def is_same_face(self, other: Detection) -> bool:
        return bool(
            np.hypot(*(self.centre - other.centre))
            < _MAX_CENTRE_DISTANCE * max(self.size, other.size)
        )


def merge_votes(
    votes: Votes, to_view: Array, min_confidence: float = DEFAULT_MIN_CONFIDENCE
) -> list[Detection]:
    """Return the faces that `votes` indicate, by descending confidence.

    `to_view` is the 2 x 3 transform from the photo to the view that the detector ran on. Each face
    is a weighted mean of its votes, because noise makes the best vote jump between cells.
    """
    to_photo = align.invert_transform(to_view)
    spread = np.ptp(votes.points, axis=1).sum(1)
    remaining = (votes.confidences > min_confidence) & (spread > _MIN_POINT_SPREAD)
    faces = []
    while remaining.any():
        best_index = np.argmax(votes.confidences * remaining)
        distances = np.hypot(*(votes.centres - votes.centres[best_index]).T)
        in_cluster = remaining & (distances <= _MAX_CENTRE_DISTANCE * votes.sizes[best_index])
        weights = in_cluster * votes.confidences**_WEIGHT_EXPONENT
        weights /= weights.sum()
        faces.append(
            Detection(
                centre=align.transform_points(to_photo, weights @ votes.centres),
                size=float(weights @ votes.sizes) * align.get_scale(to_photo),
                points=align.transform_points(to_photo, votes.points.transpose(1, 2, 0) @ weights),
                confidence=float(votes.confidences[best_index]),
            )
        )
        remaining &= ~in_cluster
    return faces
