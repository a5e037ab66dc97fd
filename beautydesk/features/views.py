"""The input images of the papers' methods, derived from the aligned crop."""

import cv2
import numpy as np

from beautydesk.faces import align
from beautydesk.faces.face import Face
from beautydesk.util.arrays import Array, Pixels

SIDE = 128
ZOOM = 1.27  # Both papers crop more tightly than the SigLIP input.


def crop_close_up(crop: Pixels) -> Pixels:
    return align.warp_square(crop, align.fit_crop_transform(align.TEMPLATE, SIDE, ZOOM), SIDE)


def crop_grey(crop: Pixels) -> Array:
    return cv2.cvtColor(crop_close_up(crop), cv2.COLOR_RGB2GRAY)


def crop_unaligned(crop: Pixels, face: Face) -> Pixels:
    """Return the detector's box in photo orientation, for the 2010 paper's unaligned trial."""
    scale = SIDE / (1.35 * face.size)
    to_box = np.column_stack([scale * np.eye(2), SIDE / 2 - scale * face.centre])
    to_photo = align.invert_transform(align.fit_crop_transform(face.points))
    return align.warp_square(crop, align.compose_transforms(to_box, to_photo), SIDE)
