"""One pass of the YuNet detector, with the weights of its ONNX file or of the `yuface` package.

Both run through one graph, which tools/make_detector.py builds. `yuface`'s own code is six times
slower and holds the interpreter lock.
"""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from beautydesk.faces import yuface_weights
from beautydesk.util import inference, resources
from beautydesk.util.arrays import Array, Pixels

GRAPH_PATH = resources.DIRECTORY / "yunet-graph.onnx"
WEIGHTS_FILE_NAME = "weights"
"""The name by which the graph refers to the published model file."""
STRIDES = (8, 16, 32)
CHANNEL_COUNT = 16
"""The number of output values for each cell of the three grids."""

_CLASS = 0
_CENTRE_OFFSET = slice(1, 3)
_LOG_WIDTH = 3
_LOG_HEIGHT = 4
_OBJECTNESS = 5
_POINTS = slice(6, CHANNEL_COUNT)
_MIN_CONFIDENCE = 0.25  # Votes with a lower confidence are dropped.
# For each of the confidence's two factors.
_MIN_LOGIT = np.log(_MIN_CONFIDENCE**2 / (1 - _MIN_CONFIDENCE**2))


class Votes(NamedTuple):
    """The prediction of each cell that detects a face, in pixels. A face has several."""

    confidences: Array
    centres: Array
    sizes: Array
    points: Array


Detector = Callable[[Pixels], Votes]
"""Thread-safe."""


def load_onnx_detector(model_path: Path) -> Detector:
    """Return a detector that uses the weights of the ONNX file at `model_path`."""
    session = inference.create_session_with_file(
        GRAPH_PATH, WEIGHTS_FILE_NAME, model_path.read_bytes()
    )
    return functools.partial(_run_detector, session)


def load_wheel_detector(wheel_path: Path) -> Detector:
    session = inference.create_session_with_weights(
        GRAPH_PATH, yuface_weights.read_weights(wheel_path)
    )
    return functools.partial(_run_detector, session)


def _run_detector(session: inference.Session, pixels: Pixels) -> Votes:
    height, width = pixels.shape[:2]
    padded_shape = (height + -height % STRIDES[-1], width + -width % STRIDES[-1])
    planes = np.zeros((1, 3, *padded_shape), np.uint8)
    cv2.split(pixels, list(planes[0, ::-1, :height, :width]))  # YuNet expects BGR.
    (cells,) = session.run(None, {"planes": planes})
    (candidates,) = np.nonzero(np.minimum(cells[_CLASS], cells[_OBJECTNESS]) > _MIN_LOGIT)
    cells = cells[:, candidates]
    confidences = np.sqrt(_compute_sigmoid(cells[_CLASS]) * _compute_sigmoid(cells[_OBJECTNESS]))
    (accepted,) = np.nonzero(confidences > _MIN_CONFIDENCE)
    corners, strides = (values[candidates[accepted]] for values in _build_cell_grid(*padded_shape))
    scaled_cells = cells[:, accepted] * strides
    return Votes(
        confidences=confidences[accepted].astype(float),
        centres=corners + scaled_cells[_CENTRE_OFFSET].T,
        sizes=strides * np.exp((cells[_LOG_WIDTH, accepted] + cells[_LOG_HEIGHT, accepted]) / 2),
        points=corners[:, None] + scaled_cells[_POINTS].T.reshape(-1, 5, 2),
    )


def _compute_sigmoid(values: Array) -> Array:
    return np.asarray((1 + np.tanh(values / 2)) / 2)


@functools.lru_cache(maxsize=16)
def _build_cell_grid(height: int, width: int) -> tuple[Array, Array]:
    """Return each cell's top-left corner (x, y) and its stride."""
    corners = [np.mgrid[:height:step, :width:step][::-1].reshape(2, -1).T for step in STRIDES]
    return np.concatenate(corners), np.repeat(STRIDES, [len(level) for level in corners])
