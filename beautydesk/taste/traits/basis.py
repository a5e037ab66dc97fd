"""The traits as standardised linear functions of the embedding, from which a taste is built.

The basis also has the directions that the starter is levelled on. They are used only to remove
their effect from a score, and no face's value along them is stored or displayed.
"""

import functools
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from beautydesk.util import resources
from beautydesk.util.arrays import Array

_REFERENCE_FACE_COUNT = 20  # The weight of the shipped covariances, as a number of binned faces.
_RIDGE = 1e-4


class TraitBasis(NamedTuple):
    """Fitted by tools/make_trait_basis.py. Its first rows are those of `TRAITS`, in that order."""

    names: Array
    """The trait name or `GROUP_NAMES` entry of each row."""
    directions: Array
    """(rows, embedding size): maps an embedding to z-scores."""
    covariances: Array
    """(rows, embedding size): the covariance of each z-score with the embedding."""
    typical_embedding: Array
    """The embedding of a typical face, whose z-scores are 0."""

    def find_rows(self, names: Collection[str]) -> Array:
        """Return the indices of the rows that have one of `names`."""
        return np.flatnonzero([name in names for name in self.names])

    def compute_z_scores(self, embeddings: Array) -> Array:
        """Return one row per embedding and one column per row of the basis."""
        return embeddings @ self.directions.T - self.directions @ self.typical_embedding

    def update_covariances(self, embeddings: Array) -> TraitBasis:
        """Return this basis with `covariances` pooled with those of `embeddings`."""
        if len(embeddings) < 2:
            return self
        centred = embeddings - embeddings.mean(0)
        scatter = (centred @ self.directions.T).T @ centred
        pooled = _REFERENCE_FACE_COUNT * self.covariances + scatter
        return self._replace(covariances=pooled / (_REFERENCE_FACE_COUNT + len(embeddings) - 1))

    def build_regression(self, rows: Sequence[int] | Array) -> Array:
        """Return the matrix that maps a score's weights to its partial slopes on `rows`."""
        covariances = self.covariances[rows]
        gram = covariances @ self.directions[rows].T + _RIDGE * np.eye(len(rows), dtype="f4")
        return np.linalg.solve(gram, covariances)


@functools.cache
def load_trait_basis() -> TraitBasis:
    with np.load(resources.TRAIT_BASIS_PATH) as arrays:
        names, *matrices = (arrays[field] for field in TraitBasis._fields)
    return TraitBasis(names, *(matrix.astype(np.float32) for matrix in matrices))
