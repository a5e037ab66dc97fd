"""The London Set with landmarks and depths, for its smiling photos too.

People marked the neutral photos. The smiling ones are model-labelled: MediaPipe's face mesh is
laid on both photos of a person, and each landmark moves as the mesh around it does. The mesh is
read from a wheel, and run by a package that the program itself does not need:

    pip download --no-deps mediapipe==0.10.21
    pip install ai-edge-litert
"""

import csv
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image
from scipy.interpolate import RBFInterpolator

from beautydesk.faces import align, landmarks
from beautydesk.util.arrays import Array, Pixels

_SIDE = 192
_ZOOM = 1.1
_Y_OFFSET = 20  # The mesh expects the eyes higher in its square than the crop has them.
_UPPER_INNER_LIP = [78, 191, 80, 81, 82, 13, 312, 311, 310, 415, 308]
_LOWER_INNER_LIP = [78, 95, 88, 178, 87, 14, 317, 402, 318, 324, 308]
_FOREHEAD_AND_TEMPLES = [10, 151, 9, 168, 6, 21, 251, 54, 284, 127, 356, 234, 454, 33, 263]
_RIGID_LANDMARKS = landmarks.HAIRLINE + landmarks.HALO + landmarks.LEFT_EAR + landmarks.RIGHT_EAR
_NEIGHBOUR_COUNT = 6
_MIN_LIP_GAP = 6  # Pixels of the photo between the lips.
_LIP_SEARCH_OFFSETS = np.arange(-1, 8)


class Portrait(NamedTuple):
    name: str
    smiling: bool
    pixels: Pixels
    points: Array
    """The landmarks, in the photo's pixels."""
    mesh: Array
    """468 x 3, in the same pixels. Depth grows away from the camera."""

    @property
    def person(self) -> int:
        return int(self.name.partition("_")[0])


def to_five_points(points: Array) -> Array:
    """Return the face detector's five keypoints, derived from the landmarks `points`."""
    nose_tip = points[[landmarks.LEFT_BRIDGE[-1], landmarks.RIGHT_BRIDGE[-1]]].mean(0)
    nose_tip = (2 * nose_tip + points[landmarks.NOSE_BASE]) / 3
    return np.vstack([points[landmarks.PUPILS], nose_tip, points[landmarks.MOUTH_CORNERS]])


def load_mediapipe_model(wheel: Path, name: str) -> Callable[[Pixels], Array]:
    """Return a function from an image of the model's input size to its first output."""
    from ai_edge_litert.interpreter import Interpreter

    content = zipfile.Path(wheel, f"mediapipe/modules/{name}/{name}.tflite").read_bytes()
    model = Interpreter(model_content=content, num_threads=1)
    model.allocate_tensors()

    def run_model(pixels: Pixels) -> Array:
        model.set_tensor(model.get_input_details()[0]["index"], np.float32(pixels[None] / 255))
        model.invoke()
        return model.get_tensor(model.get_output_details()[0]["index"])[0]

    return run_model


class FaceMesh:
    def __init__(self, wheel: Path) -> None:
        self._model = load_mediapipe_model(wheel, "face_landmark")

    def predict_mesh(self, pixels: Pixels, keypoints: Array) -> Array:
        """Return the mean of the meshes at three zooms, which is less noisy than one."""
        meshes = [
            self._predict_at_zoom(pixels, keypoints, _ZOOM * zoom) for zoom in (0.93, 1, 1.07)
        ]
        return np.mean(meshes, axis=0)

    def _predict_at_zoom(self, pixels: Pixels, keypoints: Array, zoom: float) -> Array:
        to_square = align.fit_crop_transform(keypoints, _SIDE, zoom)
        to_square[1, 2] -= _Y_OFFSET
        mesh = self._model(align.warp_square(pixels, to_square, _SIDE)).reshape(-1, 3)
        to_photo = align.invert_transform(to_square)
        return np.column_stack(
            [align.transform_points(to_photo, mesh[:, :2]), mesh[:, 2] * align.get_scale(to_photo)]
        )


def transfer_landmarks(points: Array, before: Array, after: Array) -> Array:
    """Return `points` moved with the mesh as it deforms from `before` to `after`."""
    before, after = before[:, :2], after[:, :2]
    rigid_motion = RBFInterpolator(
        before[_FOREHEAD_AND_TEMPLES], after[_FOREHEAD_AND_TEMPLES], smoothing=1e9
    )
    residuals = after - rigid_motion(before)
    distances = np.linalg.norm(points[:, None] - before, axis=2)
    # Closed lips touch, so distance alone cannot assign a point to one of them.
    distances[np.ix_(landmarks.UPPER_LIP_TOP, _LOWER_INNER_LIP)] = np.inf
    distances[np.ix_(landmarks.LOWER_LIP_BOTTOM, _UPPER_INNER_LIP)] = np.inf
    is_neighbour = distances <= np.sort(distances)[:, [_NEIGHBOUR_COUNT - 1]]
    weights = is_neighbour / (distances + 1) ** 2
    shifts = weights @ residuals / weights.sum(1, keepdims=True)
    shifts[_RIGID_LANDMARKS] = 0
    moved = rigid_motion(points) + shifts
    for lip, edge in (
        (landmarks.UPPER_LIP_BOTTOM, _UPPER_INNER_LIP),
        (landmarks.LOWER_LIP_TOP, _LOWER_INNER_LIP),
    ):
        for axis in (0, 1):
            moved[lip, axis] = np.interp(points[lip, 0], before[edge, 0], after[edge, axis])
    return moved


def refine_lips(points: Array, pixels: Pixels) -> Array:
    """Move each inner lip outwards to its redness edge, as the mesh overlaps the teeth."""
    gap = (points[landmarks.LOWER_LIP_TOP] - points[landmarks.UPPER_LIP_BOTTOM])[:, 1].mean()
    if gap < _MIN_LIP_GAP:
        return points
    redness = cv2.GaussianBlur(cv2.cvtColor(pixels, cv2.COLOR_RGB2Lab)[..., 1] / 1, (0, 0), 1.5)
    gradient, fitted = np.gradient(redness, axis=0), points.copy()
    for lip, direction in ((landmarks.UPPER_LIP_BOTTOM, -1), (landmarks.LOWER_LIP_TOP, 1)):
        x, y = points[lip].round().astype(int).T
        offsets = direction * _LIP_SEARCH_OFFSETS
        best_offsets = offsets[(direction * gradient[y + offsets[:, None], x]).argmax(0)]
        fitted[lip, 1] += (best_offsets + np.median(best_offsets)) / 2
    return fitted


def read_annotations(directory: Path) -> dict[str, Array]:
    """Return the hand-annotated landmarks of each neutral photo, by file name."""
    points = defaultdict(list)
    with (directory / "landmarks.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            points[row["image"]].append((float(row["x"]), float(row["y"])))
    return {name: np.array(rows) for name, rows in points.items()}


def load_portraits(directory: Path, face_mesh: FaceMesh) -> Iterator[Portrait]:
    """Yield each person's neutral portrait, then their smiling one."""
    for name, points in read_annotations(directory).items():
        pixels = np.asarray(Image.open(directory / "images" / name))
        neutral = Portrait(
            name, False, pixels, points, face_mesh.predict_mesh(pixels, to_five_points(points))
        )
        yield neutral
        path = next((directory / "smiling").glob(f"{neutral.person:03}_*"))
        pixels = np.asarray(Image.open(path))
        for _ in range(2):  # The head may have moved, so the first pass only locates it.
            mesh = face_mesh.predict_mesh(pixels, to_five_points(points))
            points = transfer_landmarks(neutral.points, neutral.mesh, mesh)
        yield Portrait(path.name, True, pixels, refine_lips(points, pixels), mesh)
