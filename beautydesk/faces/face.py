"""The record of one face in one photo."""

import struct
from typing import NamedTuple

import numpy as np

from beautydesk.photos.identity import Identity
from beautydesk.util.arrays import Array

LEGACY_ORIENTATION = 0
"""The orientation of a face from library format 1 or 2, until its photo is rescanned."""

# For each EXIF orientation, the matrix from stored to upright pixels, about the image's centre.
_ORIENTATION_MATRICES = {
    1: [[1, 0], [0, 1]],
    2: [[-1, 0], [0, 1]],
    3: [[-1, 0], [0, -1]],
    4: [[1, 0], [0, -1]],
    5: [[0, 1], [1, 0]],
    6: [[0, -1], [1, 0]],
    7: [[0, -1], [-1, 0]],
    8: [[0, 1], [-1, 0]],
}
# Fraction of the face's size. Another detector shifts the centre slightly.
_MAX_CENTRE_DISTANCE = 0.3
_SIZE_FIELD = struct.Struct("<8xf")


class Face(NamedTuple):
    key: str
    """The face's permanent identifier, which does not depend on the photo's path."""
    digest: str
    """The digest of the image data, or of the whole file if `orientation` is `LEGACY_ORIENTATION`.
    """
    number: int
    """1 for the photo's largest face, and 0 for a placeholder."""
    geometry: bytes
    """Little-endian float32, in units of the photo's long side: centre, size, five points."""
    path: str
    """The photo's last known path. In a profile from another computer, only the file name."""
    orientation: int = 1
    """The photo's EXIF orientation when `geometry` was measured."""

    @property
    def is_detected(self) -> bool:
        return self.number > 0

    @property
    def centre(self) -> Array:
        return self._unpack_geometry()[:2]

    @property
    def size(self) -> float:
        return _SIZE_FIELD.unpack_from(self.geometry)[0]

    @property
    def points(self) -> Array:
        return self._unpack_geometry()[3:].reshape(5, 2)

    def get_bounding_box(self, pixels: Array) -> Array:
        """Return (x, y, width, height) in `pixels`, the whole photo at any resolution."""
        return np.array([*(self.centre - self.size / 2), self.size, self.size]) * max(pixels.shape)

    def _unpack_geometry(self) -> Array:
        return np.frombuffer(self.geometry, "<f4").astype(float)


def create_face(
    digest: str,
    number: int,
    centre: Array,
    size: float,
    points: Array,
    path: str,
    orientation: int = 1,
) -> Face:
    """Return a `Face` whose key is derived from `digest`, `centre` and `orientation`."""
    x, y = np.round(centre * 1000).astype(int)
    geometry = np.concatenate([centre, [size], points.ravel()]).astype("<f4").tobytes()
    position = f"{x}:{y}" if orientation == 1 else f"{x}:{y}:{orientation}"
    return Face(f"{digest}:{position}", digest, number, geometry, path, orientation)


def create_placeholder_face(identity: Identity, path: str, aspect_ratio: float = 1) -> Face:
    """Return the placeholder face for a photo without a scored face.

    Its points are at the photo's centre, so that zooming goes there.
    """
    centre = aspect_ratio / max(aspect_ratio, 1) / 2, 1 / max(aspect_ratio, 1) / 2
    geometry = struct.pack("<13f", *centre, 1, *centre * 5)
    digest, orientation = identity
    return Face(f"{digest}:whole:{orientation}", digest, 0, geometry, path, orientation)


def is_same_position(face: Face, other: Face, aspect_ratio: float) -> bool:
    """Return whether two detections in one image are the same face, at any EXIF orientation.

    `aspect_ratio` is the image's width / height in `face`'s orientation.
    """
    extent = np.array([aspect_ratio, 1]) / max(aspect_ratio, 1)
    rotation = _compute_rotation(other.orientation, face.orientation)
    centre = rotation @ (other.centre - np.abs(rotation) @ extent / 2) + extent / 2
    return bool(
        np.hypot(*(face.centre - centre)) < _MAX_CENTRE_DISTANCE * max(face.size, other.size)
    )


def compute_relative_orientation(source: int, target: int) -> int:
    """Return the EXIF orientation that turns an image from orientation `source` to `target`."""
    matrix = _compute_rotation(source, target).tolist()
    return next(key for key, value in _ORIENTATION_MATRICES.items() if value == matrix)


def _compute_rotation(source: int, target: int) -> Array:
    return np.array(_ORIENTATION_MATRICES[target]) @ np.array(_ORIENTATION_MATRICES[source]).T
