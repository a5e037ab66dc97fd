"""A taste: a scoring function of a face's features, mapped to the user's 1-10 scale."""

import io
from dataclasses import dataclass, field, replace

import numpy as np

from beautydesk.util.arrays import Array

MIN_SCORE, MAX_SCORE = 1, 10


def _create_empty_array() -> Array:
    return np.empty(0, np.float32)


@dataclass(frozen=True)
class Taste:
    """A linear model plus, for long lists, RBF terms with `kernel_weights` at `anchors`."""

    weights: Array
    bias: float = 0
    axes: Array = field(default_factory=_create_empty_array)
    """Rows that project a feature vector into the space of `anchors`."""
    anchors: Array = field(default_factory=_create_empty_array)
    kernel_weights: Array = field(default_factory=_create_empty_array)
    # The remaining fields describe how `weights` is composed, and do not enter a score.
    starter_weight: float = 1
    """The multiple of the starter's weights."""
    starter_opposition: float = 0
    """The probability that the user opposes the starter."""
    trait_weights: Array = field(default_factory=_create_empty_array)
    """Raw score per standard deviation of each `TRAITS` entry. Empty if none was inferred."""
    trait_probabilities: Array = field(default_factory=_create_empty_array)
    """The probability that each trait matters: 1 if it is stated, and 0 if it is ignored."""
    residual_reliability: float = 0
    """The estimated share of the rest of the user's taste that has been learnt, from 0 to 1."""
    ignored_directions: Array = field(default_factory=_create_empty_array)
    ignored_regression: Array = field(default_factory=_create_empty_array)
    """Maps weights to their slopes on `ignored_directions`."""

    def project_ignored(self, weights: Array) -> Array:
        """Return `weights`, a vector or rows, changed so that no ignored direction predicts it."""
        if not len(self.ignored_directions):
            return weights
        return weights - weights @ self.ignored_regression.T @ self.ignored_directions

    def compute_raw_scores(self, features: Array) -> Array:
        """Return the unbounded score of each row of `features`.

        Rows are summed separately, so a score does not depend on the other rows of the batch.
        """
        raw = np.vecdot(features, self.weights).astype(float) + self.bias
        if len(self.kernel_weights):
            raw += (
                compute_rbf_kernel(np.vecdot(features[:, None], self.axes), self.anchors)
                @ self.kernel_weights
            )
        return raw

    def compute_scores(self, features: Array) -> Array:
        """Return the 1-10 score of each row of `features`."""
        return to_score(self.compute_raw_scores(features))

    def compute_gradient(self, features: Array) -> Array:
        """Return the gradient of the raw score at the single vector `features`."""
        if not len(self.kernel_weights):
            return self.weights
        projected = self.axes @ features
        activations = compute_rbf_kernel(projected[None], self.anchors)[0] * self.kernel_weights
        return self.weights + 2 * (activations @ (self.anchors - projected)) @ self.axes

    def to_bytes(self) -> bytes:
        np.savez(packed := io.BytesIO(), **vars(self))
        return packed.getvalue()

    @classmethod
    def from_bytes(cls, packed: bytes) -> Taste:
        return cls(**np.load(io.BytesIO(packed), allow_pickle=False))


def compute_rbf_kernel(points: Array, anchors: Array) -> Array:
    """Return exp(-distance^2) from each of `points` (rows) to each of `anchors` (columns)."""
    points, anchors = points.astype(float), anchors.astype(float)
    return np.exp(2 * points @ anchors.T - (points**2).sum(1)[:, None] - (anchors**2).sum(1))


def to_score(raw: Array) -> Array:
    """Map `raw` scores to the 1-10 scale with a logistic function."""
    return MIN_SCORE + (MAX_SCORE - MIN_SCORE) * (1 + np.tanh(raw / 2)) / 2


def calibrate_taste(
    ranker: Taste, features: Array, ratings: Array, sample_weights: Array | float = 1
) -> Taste:
    """Return `ranker` scaled and shifted so that its scores approximate `ratings`.

    The order is unchanged. A prior on the scale stabilises the fit when there are few faces.
    """
    raw = ranker.compute_raw_scores(features)
    design = np.column_stack([raw - raw.mean(), np.ones(len(raw))])
    weighted = design.T * sample_weights
    prior, prior_precision = np.array([1.2, 0]), np.diag([6.0, 3.0])
    inverse_hessian = np.linalg.inv(
        (MAX_SCORE - MIN_SCORE) / 4 * weighted @ design + prior_precision
    )
    targets, coefficients = ratings.clip(MIN_SCORE, MAX_SCORE), prior.copy()
    for _ in range(25):
        # Logistic regression on the ratings as fractions of the scale, by bounded Newton steps.
        errors = targets - to_score(design @ coefficients)
        gradient = weighted @ errors - prior_precision @ (coefficients - prior)
        coefficients += inverse_hessian @ gradient
    slope = max(coefficients[0], prior[0] / 10)
    return replace(
        ranker,
        weights=(slope * ranker.weights).astype(np.float32),
        bias=float(coefficients[1] + slope * (ranker.bias - raw.mean())),
        kernel_weights=slope * ranker.kernel_weights,
        starter_weight=float(slope * ranker.starter_weight),
        trait_weights=(slope * ranker.trait_weights).astype(np.float32),
    )
