"""Histograms of oriented gradients: 10 x 10 cells of 9 directions."""

import cv2
import numpy as np
from skimage.feature import hog

from beautydesk.faces.face import Face
from beautydesk.features import views
from beautydesk.util.arrays import Array, Pixels

SIZE = 900


def extract_features(crop: Pixels, face: Face) -> Array:
    image = cv2.resize(views.crop_grey(crop), (120, 120), interpolation=cv2.INTER_AREA)
    return np.asarray(
        hog(image, 9, pixels_per_cell=(12, 12), cells_per_block=(1, 1), block_norm="L2")
    )
