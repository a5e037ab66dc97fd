"""Dense-SIFT with PCA (2013 paper, section 3.3): 20 axes for each of SIFT's 128 dimensions.

The paper takes a descriptor at every pixel, 7 million numbers a face. A 15 x 15 grid of
overlapping descriptors keeps the memory in bounds.
"""

import cv2
import numpy as np

from beautydesk.faces.face import Face
from beautydesk.features import views
from beautydesk.features.reduction import SlicedPca
from beautydesk.util.arrays import Array, Pixels

_GRID = range(8, views.SIDE, 8)
SIZE = 128 * len(_GRID) ** 2


def extract_features(crop: Pixels, face: Face) -> Array:
    # A keypoint of size 2 has the paper's spatial bins of 3 px.
    points = [cv2.KeyPoint(x, y, 2, 0) for y in _GRID for x in _GRID]
    return np.asarray(cv2.SIFT.create().compute(views.crop_grey(crop), points)[1]).T.ravel() / 255


def fit_reducer(training: Array) -> SlicedPca:
    return SlicedPca(training, slice_count=128, axis_count=20)
