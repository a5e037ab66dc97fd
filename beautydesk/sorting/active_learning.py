"""Select the faces whose decisions would improve the taste most."""

import numpy as np

from beautydesk.util.arrays import Array

MAX_POOL_SIZE = 1200
"""Maximum rows that callers pass as `pool` or `binned`; more barely changes the selection."""

_NOISE_VARIANCE = 1.0
_DUPLICATE_DISTANCE = 0.25  # Squared. Different people are about 2 apart, and at least 0.35.


def select_most_informative(
    pool: Array, binned: Array, count: int, open_directions: Array | None = None
) -> list[int]:
    """Return up to `count` rows of `pool` that most reduce a linear model's variance.

    Selection is greedy. The variance over `pool` does not depend on the answers, so many faces can
    be queued at once. Near-duplicates of a `binned` or selected face come last. Each row of
    `open_directions` adds prior variance along it, for a trait that may or may not matter.
    """
    if not len(pool):
        return []
    embeddings = np.concatenate([pool, binned]).astype(np.float32)
    gram = embeddings @ embeddings.T
    duplicates = _find_near_duplicates(gram)[: len(pool)]
    if open_directions is not None:
        projections = embeddings @ open_directions.T
        gram += projections @ projections.T
    gram += gram.mean() - gram.mean(0) - gram.mean(1)[:, None]

    pool_size = len(pool)
    cross = gram[:pool_size, pool_size:]
    binned_gram = gram[pool_size:, pool_size:] + _NOISE_VARIANCE * np.eye(len(binned), dtype="f4")
    covariance = gram[:pool_size, :pool_size] - cross @ np.linalg.solve(binned_gram, cross.T)
    is_deferred, is_selected = duplicates[:, pool_size:].any(1), np.zeros(pool_size, bool)
    selected = []
    for _ in range(min(count, pool_size)):
        variance = covariance.diagonal() + _NOISE_VARIANCE
        gain = np.einsum("ij,ij->i", covariance, covariance) / variance
        best = int(np.lexsort((-gain, is_deferred, is_selected))[0])
        covariance -= np.outer(covariance[best], covariance[best] / variance[best])
        is_deferred |= duplicates[:, best]
        is_selected[best] = True
        selected.append(best)
    return selected


def _find_near_duplicates(gram: Array) -> Array:
    squared_norms = gram.diagonal()
    return squared_norms[:, None] + squared_norms - 2 * gram < _DUPLICATE_DISTANCE
