"""YuNet's weights, read as data from the shared library in its authors' `yuface` wheel.

The layout is that of the one wheel whose SHA-256 `models/files.py` pins. No code in it is run.
"""

import math
import zipfile
from pathlib import Path

import numpy as np

from beautydesk.util.arrays import Array

# (input, output) channel counts of each pointwise convolution, which a depthwise one follows.
_BLOCK_CHANNELS = [
    *((16, 16), (16, 16), (16, 32), (32, 32), (32, 64)),
    *[(64, 64)] * 9,
    *((64, output_count) for output_count in (1, 4, 1, 10) for _ in range(3)),
]
CONVOLUTION_COUNT = 1 + 2 * len(_BLOCK_CHANNELS)

_LIBRARY_PATH = "yuface/libfacedetection.so"
_DATA_OFFSET = 70_208  # The tensors lie from here in reverse order, last convolution first.
_MAX_ALIGNMENT = 32  # Bytes. A smaller tensor is aligned to its own size.
_FLOAT = np.dtype("<f4")


def read_weights(wheel_path: Path) -> dict[str, Array]:
    """Return each convolution's weights and biases in ONNX layout, keyed by `get_tensor_names`."""
    with zipfile.ZipFile(wheel_path) as wheel:
        library = wheel.read(_LIBRARY_PATH)
    offset = _DATA_OFFSET

    def read_tensor(*shape: int) -> Array:
        nonlocal offset
        count = math.prod(shape)
        offset += -offset % min(count * _FLOAT.itemsize, _MAX_ALIGNMENT)
        tensor = np.frombuffer(library, _FLOAT, count, offset).reshape(shape)
        offset += tensor.nbytes
        return tensor

    tensors = []
    for input_count, output_count in reversed(_BLOCK_CHANNELS):
        tensors += [
            read_tensor(output_count),
            read_tensor(1, 3, 3, output_count).transpose(3, 0, 1, 2),
            read_tensor(output_count),
            read_tensor(output_count, input_count, 1, 1),
        ]
    # The first convolution, 3 x 3 over three colours, is stored in rows padded to 32 values.
    tensors += [
        read_tensor(16),
        read_tensor(16, 32)[:, : 3 * 3 * 3].reshape(16, 3, 3, 3).transpose(0, 3, 1, 2),
    ]
    keys = [name for index in range(CONVOLUTION_COUNT) for name in get_tensor_names(index)]
    return {key: tensor.copy() for key, tensor in zip(keys, reversed(tensors), strict=True)}


def get_tensor_names(index: int) -> tuple[str, str]:
    """Return the graph's names for the weights and the biases of convolution `index`."""
    return f"{index}.weight", f"{index}.bias"
