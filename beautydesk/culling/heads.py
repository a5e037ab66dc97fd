"""The small fitted models used for culling. `tools/make_heads.py` rebuilds them."""

import functools
import io
from typing import NamedTuple

import numpy as np

from beautydesk.util import resources
from beautydesk.util.arrays import Array

HEADS_PATH = resources.DIRECTORY / "heads.npz"
_MIN_NORM = 1e-6


class Heads(NamedTuple):
    """The fitted arrays. A matrix for `apply_affine` has its bias as its last row."""

    blur_hidden: Array
    blur_output: Array
    stops_hidden: Array
    stops_output: Array
    stops_residual: Array
    """Embedding to the pixel exposure estimate's error. SigLIP tells dark skin from shade."""
    descriptor_axes: Array
    """Projects a face's pixel descriptor onto the axes that are stable within a stack."""
    embedding_axes: Array
    """The same projection for its embedding."""
    identity_axes: Array
    """Projects an embedding onto the axes that are stable across one person's photos."""
    blink: Array
    """Maps an embedding to the closure of both eyes."""
    eye_closure: Array
    """Maps the output of `pool_eye_tokens` to the closure of one eye."""
    expression: Array
    """Maps an embedding to the expression's term of the raw moment score."""
    grimace: Array
    """Maps an embedding to the strength of a grimace."""
    adult_prompts: Array
    """Text embeddings, as are `child_prompts` and `non_person_prompts`."""
    child_prompts: Array
    non_person_prompts: Array
    mean_embedding: Array
    """The mean embedding of faces without flaws."""
    degraded_embeddings: Array
    """For each of the first four flaws, `mean_embedding` at a severity of 1."""


@functools.cache
def load_heads() -> Heads:
    arrays = np.load(io.BytesIO(HEADS_PATH.read_bytes()), allow_pickle=False)
    return Heads(**{name: values.astype(np.float32) for name, values in arrays.items()})


def apply_affine(rows: Array, matrix: Array) -> Array:
    """Return `rows @ matrix[:-1] + matrix[-1]`.

    Each row is summed separately, so its result is bit-identical in any batch.
    """
    return np.vecdot(rows[..., None, :], np.ascontiguousarray(matrix[:-1].T)) + matrix[-1]


def normalise_rows(rows: Array) -> Array:
    """Scale each of `rows` to unit length. A zero row stays zero."""
    return rows / np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), _MIN_NORM)


def to_unit_rows(rows: Array) -> Array:
    """Like `normalise_rows`, for large quantised `rows`: returns float32, with no temporaries."""
    unit_rows = rows.astype(np.float32)
    unit_rows /= np.maximum(np.sqrt(np.vecdot(unit_rows, unit_rows)), _MIN_NORM)[..., None]
    return unit_rows
