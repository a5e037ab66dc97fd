"""The types of the arrays that modules exchange, and a missing array operation."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]
"""An upright sRGB image of shape (height, width, 3)."""

Array = NDArray[Any]


class PixelSource(Protocol):
    """`Pixels`, or an image that computes only the rows and columns that are indexed."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, index: tuple[slice, slice], /) -> Pixels: ...


def sort_distinct(values: Array) -> Array:
    """Return the distinct `values`, sorted. Plain `np.unique` hashes, which is 30 times as slow."""
    return np.unique(values, return_counts=True)[0]
