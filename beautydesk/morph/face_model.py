"""A statistical face model, fitted to the London Set by `tools/make_real_faces.py`."""

import functools
from dataclasses import dataclass

import numpy as np

from beautydesk.faces import landmarks as landmark_groups
from beautydesk.faces.align import CROP_SIZE
from beautydesk.morph import spline
from beautydesk.util import resources
from beautydesk.util.arrays import Array

MODEL_PATH = resources.DIRECTORY / "real-faces.npz"

_REGISTRATION_LANDMARKS = [
    *landmark_groups.LEFT_EYE,
    *landmark_groups.RIGHT_EYE,
    *landmark_groups.BROWS,
    *landmark_groups.LEFT_WING,
]
_REGISTRATION_LANDMARKS += [
    *landmark_groups.RIGHT_WING,
    51,
    54,
    57,
    60,
    *landmark_groups.OUTER_LIPS,
    *landmark_groups.OUTLINE,
]


@dataclass(frozen=True)
class FaceModel:
    """Arrays in the average face's crop coordinates. Each axis is one standard deviation long.

    The field names are the keys of the `.npz` file.
    """

    shape: Array
    """The average face's landmarks."""
    shape_axes: Array
    """Axes x landmarks x 2."""
    spreads: Array
    """The standard deviation of each of `proportions.PROPORTIONS`."""
    shading: Array
    """The average face's high-pass filtered log luminance."""
    shading_axes: Array
    """The principal axes of `shading`: height x width x axes."""
    smile: Array
    """The displacement of each landmark in a full smile."""
    smile_shading: Array
    """The high-pass filtered change in log luminance in a full smile."""
    beard: Array
    """How much facial hair darkens each pixel, from 0 to 1."""
    glasses: Array
    """Its dot product with the SigLIP summary of a face scores the presence of glasses."""
    hand: Array
    """The same for a hand at the face."""


@functools.cache
def load_face_model() -> FaceModel:
    with np.load(MODEL_PATH) as archive:
        return FaceModel(**{name: archive[name].astype(np.float32) for name in archive})


def estimate_pose(points: Array, shape: Array) -> Array:
    """Return the 2 x 2 rotation and scale that map displacements on `shape` to `points`."""
    source, target = (
        point_set[landmark_groups.CONTOURS] @ [1, 1j] for point_set in (shape, points)
    )
    source = source - source.mean()
    similarity = np.vdot(source, target) / np.vdot(source, source)
    return np.array([[similarity.real, similarity.imag], [-similarity.imag, similarity.real]])


def align_landmarks(points: Array, shape: Array) -> Array:
    """Return `points` translated, rotated and scaled to best fit `shape`."""
    centred = points - points[landmark_groups.CONTOURS].mean(0)
    shape_centre = shape[landmark_groups.CONTOURS].mean(0)
    return centred @ np.linalg.inv(estimate_pose(points, shape)) + shape_centre


def compute_correspondence(points: Array, target_points: Array) -> Array:
    """Map each pixel of a crop with landmarks `points` to (x, y) on `target_points`' face."""
    return spline.upsample_field(
        spline.compute_weights(points[_REGISTRATION_LANDMARKS])
        @ target_points[_REGISTRATION_LANDMARKS].astype("f4")
    )


def symmetrise_landmarks(points: Array) -> Array:
    """Return the mean of `points` and their mirror image."""
    return (points + landmark_groups.mirror_points(points, CROP_SIZE)) / 2
