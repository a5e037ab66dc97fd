"""SIFT keypoints as a bag of words, with a codebook learnt from the training faces."""

from collections.abc import Callable

import cv2
import numpy as np

from beautydesk.faces.face import Face
from beautydesk.features import views
from beautydesk.util.arrays import Array, Pixels

_MAX_KEYPOINTS = 128


def extract_features(crop: Pixels, face: Face) -> Array:
    """Return the SIFT descriptors of `crop`, zero-padded to `_MAX_KEYPOINTS` and flattened."""
    padded = np.zeros((_MAX_KEYPOINTS, 128))
    descriptors = cv2.SIFT.create(_MAX_KEYPOINTS).detectAndCompute(views.crop_grey(crop), None)[1]
    if descriptors is not None:
        padded[: len(descriptors)] = descriptors[:_MAX_KEYPOINTS] / 255
    return padded.ravel()


def fit_reducer(training: Array) -> Callable[[Array], Array]:
    """Fit a codebook to `training` and return a function that computes word histograms.

    As in the paper, the codebook size is the mean number of keypoints per face.
    """
    from sklearn.cluster import MiniBatchKMeans

    descriptors = training.reshape(-1, 128)
    descriptors = descriptors[descriptors.any(1)]
    codebook_size = len(descriptors) // len(training)
    if not codebook_size:
        return lambda faces: np.zeros((len(faces), 1), np.float32)
    codebook = MiniBatchKMeans(codebook_size, random_state=0).fit(descriptors)

    def count_words(faces: Array) -> Array:
        rows = faces.reshape(-1, 128)
        bin_indices = codebook.predict(rows) + codebook_size * (
            np.arange(len(rows)) // _MAX_KEYPOINTS
        )
        histograms = np.bincount(bin_indices, rows.any(1), codebook_size * len(faces)).reshape(
            -1, codebook_size
        )
        return np.asarray(histograms / histograms.sum(1, keepdims=True).clip(min=1), np.float32)

    return count_words
