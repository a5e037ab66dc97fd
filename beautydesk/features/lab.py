"""Colour: a 15-bin histogram of each L*a*b* channel."""

import cv2
import numpy as np

from beautydesk.faces.face import Face
from beautydesk.features import views
from beautydesk.util.arrays import Array, Pixels

SIZE = 45
_RANGES = ((0, 100), (-30, 60), (-30, 60))


def extract_features(crop: Pixels, face: Face) -> Array:
    channels = to_lab(views.crop_close_up(crop)).reshape(-1, 3).T
    counts = [
        np.histogram(values.clip(*limits), 15, limits)[0]
        for values, limits in zip(channels, _RANGES, strict=True)
    ]
    return np.asarray(np.concatenate(counts) / channels.shape[1])


def to_lab(pixels: Pixels) -> Array:
    return cv2.cvtColor(pixels.astype(np.float32) / 255, cv2.COLOR_RGB2Lab)
