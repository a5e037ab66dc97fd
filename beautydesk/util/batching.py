"""Split a sequence into batches, or sample it evenly."""

import itertools
from collections.abc import Sequence

import numpy as np

from beautydesk.util.arrays import Array

_DEFAULT_BATCH_SIZE = 500  # Fits in memory even with the largest feature vectors.
_DEFAULT_SAMPLE_SIZE = 600  # Enough rows to estimate noise and principal axes.


def split_batches[T](
    items: Sequence[T], batch_size: int = _DEFAULT_BATCH_SIZE
) -> list[Sequence[T]]:
    """Return consecutive slices of `items`, each of at most `batch_size` elements."""
    return list(itertools.batched(items, batch_size, strict=False))


def sample_indices(count: int, max_count: int = _DEFAULT_SAMPLE_SIZE) -> Array:
    """Return at most `max_count` evenly spaced indices in `range(count)`."""
    return np.linspace(0, count - 1, min(max_count, count)).astype(int)
