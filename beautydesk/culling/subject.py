"""Select the subject and the other prominent faces of a photo."""

import numpy as np

from beautydesk.culling.flaws import MIN_REPORTED_BLUR
from beautydesk.util.arrays import Array

MAX_PROMINENT_FACES = 8
"""In a crowd, only the largest faces count, since each costs a vision model inference."""

# Fractions of another face's size.
_MIN_PROMINENT_RATIO = 0.55
_MIN_BACKGROUND_RATIO = 0.35

_MIN_COARSE_FACE_SIZE = 0.07  # As a fraction of the photo's long side.
_MAX_BLUR_RATIO = 2  # Relative to the blur of the sharpest face.


def may_hide_subject(largest_size: float, largest_blur: float) -> bool:
    """Return whether the largest face may be a bystander's.

    The subject could then be a face too small for coarse detection.
    """
    is_blurred = largest_blur >= MIN_REPORTED_BLUR
    return is_blurred and largest_size * _MIN_BACKGROUND_RATIO < _MIN_COARSE_FACE_SIZE


def compute_min_prominent_size(largest_size: float, largest_blur: float) -> float:
    """Return the minimum size of a prominent face, if the largest face is not excluded."""
    return (
        largest_size
        * _MIN_PROMINENT_RATIO
        * (_MIN_BACKGROUND_RATIO if largest_blur >= MIN_REPORTED_BLUR else 1)
    )


def select_prominent_faces(sizes: Array, blurs: Array, photo_ids: Array) -> Array:
    """Return a mask of the prominent faces. The first in each photo is its subject.

    The faces are in ascending order of `photo_ids`, and then in descending order of `sizes`. A
    blurred face beside a sharp one is a bystander's, unless the sharp one is much smaller.
    """
    _, starts, photo_indices = np.unique(photo_ids, return_index=True, return_inverse=True)

    def find_minima(values: Array, mask: Array) -> Array:
        """Return, for each face, the least of `values` among the faces of its photo in `mask`."""
        return np.minimum.reduceat(np.where(mask, values, np.inf), starts)[photo_indices]

    positions = np.arange(len(sizes)) - starts[photo_indices]
    is_eligible = positions < MAX_PROMINENT_FACES
    is_foreground = sizes >= _MIN_BACKGROUND_RATIO * sizes[starts][photo_indices]
    min_blurs = find_minima(blurs, is_eligible & is_foreground)
    is_in_focus = is_eligible & (
        (blurs < MIN_REPORTED_BLUR) | (blurs <= _MAX_BLUR_RATIO * min_blurs)
    )
    subject_sizes = -find_minima(-sizes, is_in_focus)
    return is_in_focus & (sizes >= _MIN_PROMINENT_RATIO * subject_sizes)
