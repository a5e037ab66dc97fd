"""Eigenfaces (Turk and Pentland): grey pixels, projected on 20 principal components."""

import cv2
import numpy as np

from beautydesk.faces.face import Face
from beautydesk.features import views
from beautydesk.features.reduction import SlicedPca
from beautydesk.util.arrays import Array, Pixels


def extract_features(crop: Pixels, face: Face) -> Array:
    small = cv2.resize(views.crop_grey(crop), (64, 64), interpolation=cv2.INTER_AREA)
    return np.asarray(small.ravel() / 255)


def fit_reducer(training: Array) -> SlicedPca:
    return SlicedPca(training, slice_count=1, axis_count=20)
