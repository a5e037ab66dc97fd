"""Thin-plate splines over the crop, on a grid of half its resolution."""

import cv2
import numpy as np

from beautydesk.faces import thin_plate
from beautydesk.faces.align import CROP_SIZE
from beautydesk.morph.masks import GRID
from beautydesk.util.arrays import Array

SPACING = 2
SIDE = CROP_SIZE // SPACING
_STIFFNESS = 2.5e-4


def compute_weights(points: Array) -> Array:
    """Return the SIDE^2 x points matrix that interpolates values at `points` over the grid."""
    return thin_plate.compute_weights(
        downsample_field(GRID) / CROP_SIZE, points / CROP_SIZE, _STIFFNESS
    )


def downsample_field(field: Array) -> Array:
    """Downsample a `field` over the crop to one row per grid node."""
    return cv2.resize(field, (SIDE, SIDE), interpolation=cv2.INTER_AREA).reshape(SIDE**2, -1)


def upsample_field(rows: Array) -> Array:
    """Upsample one row per grid node to a field over the crop."""
    return cv2.resize(rows.astype(np.float32).reshape(SIDE, SIDE, -1), (CROP_SIZE, CROP_SIZE))
