"""The default features: SigLIP's embedding of the aligned crop.

`models.network` defines the embedding.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from beautydesk.util.arrays import Array, Pixels
from beautydesk.util.cache_keys import CALIBRATION_PATHS

EMBEDDING_SIZE = 2304
POOLED_SLICE = slice(1536, EMBEDDING_SIZE)
"""The slice of the embedding that shares a space with SigLIP's text embeddings."""


class Encoding(NamedTuple):
    embedding: Array
    tokens: Array
    """Layer-normalised patch tokens of layers 4 and 7: (2, 196, 768), in row-major order."""


Encoder = Callable[[Array], Encoding]
"""Runs the network on one input. Thread-safe."""


def to_network_input(crop: Pixels) -> Array:
    return np.ascontiguousarray(crop.transpose(2, 0, 1)[None], np.float32) / np.float32(255)


def load_calibration_inputs() -> Array:
    """Return the batch of sample faces that calibrates the int8 network."""
    from PIL import Image

    from beautydesk.faces.align import CROP_SIZE

    images = (Image.open(path).resize((CROP_SIZE, CROP_SIZE)) for path in CALIBRATION_PATHS)
    return np.concatenate([to_network_input(np.asarray(image)) for image in images])


def encode_crop(crop: Pixels, encode: Encoder) -> Encoding:
    # One face per call: int8 quantisation scales a whole batch, so a score would depend on the
    # other faces in it.
    return encode(to_network_input(crop))


def extract_features(crop: Pixels, encode: Encoder) -> Array:
    return encode_crop(crop, encode).embedding
