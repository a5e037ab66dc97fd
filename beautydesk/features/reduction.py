"""Principal components, for many slices of a vector at once."""

import numpy as np

from beautydesk.util.arrays import Array


class SlicedPca:
    """Splits each vector into equal slices and projects each on its own principal axes.

    Uses one batched decomposition, where scikit-learn's PCA would need a fit per slice.
    """

    def __init__(self, training: Array, slice_count: int, axis_count: int) -> None:
        centred = (
            (training - training.mean(0)).reshape(len(training), slice_count, -1).swapaxes(0, 1)
        )
        if len(training) < centred.shape[2]:
            variances, eigenvectors = np.linalg.eigh(centred @ centred.mT)
            variances = variances[:, None, -axis_count:]
            eigenvectors = eigenvectors[..., -axis_count:]
            is_nonzero = variances > 1e-5 * variances.max()
            self.axes = (
                centred.mT @ eigenvectors * is_nonzero / np.sqrt(np.where(is_nonzero, variances, 1))
            )
        else:
            self.axes = np.linalg.eigh(centred.mT @ centred)[1][..., -axis_count:]

    def __call__(self, features: Array) -> Array:
        sliced = features.reshape(len(features), len(self.axes), -1).swapaxes(0, 1)
        return np.asarray((sliced @ self.axes).swapaxes(0, 1).reshape(len(features), -1))

    def back_project(self, weights: Array) -> Array:
        """Return input-space weights that give the same scores as the reduced-space `weights`."""
        return np.asarray((self.axes @ weights.reshape(len(self.axes), -1, 1)).ravel())
