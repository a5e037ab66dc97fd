"""Facial proportions, from the detector's five points and box. The paper's were hand-clicked."""

import numpy as np

from beautydesk.faces.face import Face
from beautydesk.util.arrays import Array, Pixels

SIZE = 21


def extract_features(crop: Pixels, face: Face) -> Array:
    """Return the log ratio of each pair among seven facial distances."""
    left_eye, right_eye, nose, left_corner, right_corner = face.points @ [1, 1j]
    eyes, mouth = (left_eye + right_eye) / 2, (left_corner + right_corner) / 2
    spans = [
        right_eye - left_eye,
        right_corner - left_corner,
        nose - eyes,
        mouth - nose,
        mouth - eyes,
        mouth - face.centre @ [1, 1j],
        face.size,
    ]
    lengths = np.log(np.abs(spans) + 0.01 * face.size)
    return np.asarray((lengths[:, None] - lengths)[np.triu_indices(len(spans), 1)])
