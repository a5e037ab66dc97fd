"""The 2013 paper's features by name. Importing this loads scikit-image and SciPy."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from beautydesk.faces.face import Face
from beautydesk.features import dense_sift, eigenfaces, geometry, gist, hog, lab, sift_bow
from beautydesk.util.arrays import Array, Pixels


def _fit_identity(training: Array) -> Callable[[Array], Array]:
    return np.asarray


class Feature(NamedTuple):
    extract_features: Callable[[Pixels, Face], Array]
    """Depends only on the one face, so its result can be cached."""
    fit_reducer: Callable[[Array], Callable[[Array], Array]] = _fit_identity
    """Takes the training faces' features and returns a dimensionality reduction function."""


FEATURES = {
    "geometry": Feature(geometry.extract_features),
    "hog": Feature(hog.extract_features),
    "gist": Feature(gist.extract_features),
    "lab": Feature(lab.extract_features),
    "eigenfaces": Feature(eigenfaces.extract_features, eigenfaces.fit_reducer),
    "sift-bow": Feature(sift_bow.extract_features, sift_bow.fit_reducer),
    "dense-sift": Feature(dense_sift.extract_features, dense_sift.fit_reducer),
}

_BEST_MODULES = (geometry, hog, gist, lab, dense_sift)
BEST_SPLITS = np.cumsum([module.SIZE for module in _BEST_MODULES[:-1]])


def extract_best_features(crop: Pixels, face: Face) -> Array:
    """Return combination (m) of the paper's table 1, with unreduced Dense-SIFT last."""
    return np.concatenate([module.extract_features(crop, face) for module in _BEST_MODULES])
