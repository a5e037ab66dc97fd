"""The 2013 paper's method: a RankSVM on concatenated hand-crafted features."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np

from beautydesk.features import dense_sift
from beautydesk.features.catalogue import BEST_SPLITS, FEATURES
from beautydesk.taste import ranksvm
from beautydesk.taste.preferences import Preferences
from beautydesk.taste.taste import Taste, calibrate_taste
from beautydesk.taste.validation import Method
from beautydesk.util.arrays import Array
from beautydesk.util.batching import sample_indices, split_batches

TABLE_1 = {
    "b": "geometry",
    "c": "hog",
    "d": "gist",
    "e": "lab",
    "f": "eigenfaces",
    "g": "sift-bow",
    "h": "hog+gist",
    "i": "geometry+hog+gist+lab",
    "j": "geometry+hog+gist+eigenfaces+sift-bow",
    "k": "geometry+hog+gist+lab+eigenfaces+sift-bow",
    "l": "dense-sift",
    "m": "dense-sift+geometry+hog+gist+lab",
}
_STRENGTH = 0.1


class FeatureCombinations:
    """Creates methods for one set of faces, which share each fold's PCA and codebook."""

    def __init__(self, features: Mapping[str, Array]) -> None:
        self._features = features
        self._reduced: dict[tuple[str, bytes], Array] = {}

    def create_method(self, names: Sequence[str]) -> Method:
        """Return a `Method` that fits a RankSVM on the concatenated features `names`."""

        def fit_and_predict(train: Array, preferences: Preferences, test: Array) -> Array:
            blocks = [self._get_reduced_features(name, train) for name in names]
            weights = _fit_blocks([block[train] for block in blocks], preferences)
            return np.asarray(np.hstack([block[test] for block in blocks]) @ weights)

        return fit_and_predict

    def _get_reduced_features(self, name: str, train: Array) -> Array:
        key = (name, train.tobytes())
        if key not in self._reduced:
            features = self._features[name]
            self._reduced[key] = FEATURES[name].fit_reducer(features[train])(features)
        return self._reduced[key]


class RowSource(Protocol):
    """An array, or an object that loads its rows on demand."""

    def __len__(self) -> int: ...

    def __getitem__(self, rows: Array, /) -> Array: ...


def fit_taste(features: RowSource, preferences: Preferences) -> Taste:
    """Fit a taste to `catalogue.extract_best_features` rows, for profiles without SigLIP."""
    if not preferences.has_order:
        return Taste(np.zeros(BEST_SPLITS[-1] + dense_sift.SIZE, np.float32))
    dense_start = BEST_SPLITS[-1]
    pca = dense_sift.fit_reducer(features[sample_indices(len(features))][:, dense_start:])

    def reduce_rows(rows: Sequence[int]) -> Array:
        batch = features[np.array(rows)]
        return np.hstack([batch[:, :dense_start], pca(batch[:, dense_start:])])

    reduced = np.concatenate([reduce_rows(rows) for rows in split_batches(range(len(features)))])
    weights = _fit_blocks(np.split(reduced, BEST_SPLITS, axis=1), preferences)
    taste = calibrate_taste(Taste(weights), reduced, preferences.ratings)
    plain_weights, dense_weights = np.split(taste.weights, [dense_start])
    return replace(taste, weights=np.concatenate([plain_weights, pca.back_project(dense_weights)]))


def _fit_blocks(blocks: Sequence[Array], preferences: Preferences) -> Array:
    """Return RankSVM weights for `blocks`, scaling each block to the same total variance."""
    scales = np.concatenate(
        [np.full(b.shape[1], (len(blocks) * b.var(0).sum() or 1) ** -0.5, "f4") for b in blocks]
    )
    joined = np.hstack(blocks)
    joined *= scales
    return np.asarray(scales * ranksvm.fit_preferences(joined, preferences, _STRENGTH))
