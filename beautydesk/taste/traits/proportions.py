"""Ratios between a face's landmarks."""

import numpy as np

from beautydesk.faces import landmarks as landmark_groups
from beautydesk.taste.traits.catalogue import PROPORTION_TRAITS
from beautydesk.util.arrays import Array

_JAW_CORNERS = [126, 132]
_NOSE_WINGS = [63, 68]


def compute_proportions(points: Array) -> Array:
    """Return one row per face and one column per `PROPORTION_TRAITS` entry.

    `points` has shape (faces, 189, 2), in the coordinates of the aligned crop.
    """
    x, y = np.moveaxis(points, -1, 0)

    def measure_width(indices: list[int]) -> Array:
        return np.ptp(x[:, indices], axis=1)

    def measure_height(upper: list[int], lower: list[int]) -> Array:
        return y[:, lower].mean(1) - y[:, upper].mean(1)

    face_width = measure_width(landmark_groups.CHEEKS).clip(min=1)
    face_height = measure_height(landmark_groups.PUPILS, [landmark_groups.CHIN_TIP]).clip(min=1)
    size = np.sqrt(face_width * face_height)
    upper_lids = landmark_groups.LEFT_UPPER_LID[1:-1] + landmark_groups.RIGHT_UPPER_LID[1:-1]
    eye_height = measure_height(
        upper_lids, landmark_groups.LEFT_LOWER_LID + landmark_groups.RIGHT_LOWER_LID
    ).clip(min=0)
    eye_width = (
        measure_width(landmark_groups.LEFT_EYE) + measure_width(landmark_groups.RIGHT_EYE)
    ) / 2
    upper_lip = measure_height(landmark_groups.UPPER_LIP_TOP, landmark_groups.UPPER_LIP_BOTTOM)
    lower_lip = measure_height(landmark_groups.LOWER_LIP_TOP, landmark_groups.LOWER_LIP_BOTTOM)
    off_centre = x[:, _NOSE_WINGS].mean(1) - x[:, landmark_groups.CHEEKS].mean(1)
    ratios = {
        "wide-jaw": measure_width(_JAW_CORNERS) / face_width,
        "long-face": face_height / face_width,
        "long-chin": measure_height(landmark_groups.LOWER_LIP_BOTTOM, [landmark_groups.CHIN_TIP])
        / face_height,
        "large-eyes": np.sqrt(eye_height * eye_width) / size,
        "wide-set-eyes": measure_width(landmark_groups.PUPILS) / size,
        "high-brows": measure_height(landmark_groups.BROWS, landmark_groups.PUPILS) / size,
        "wide-nose": measure_width(_NOSE_WINGS) / size,
        "full-lips": (upper_lip + lower_lip) / size,
        "turned-head": np.abs(off_centre) / face_width,
    }
    return np.column_stack([ratios[trait.name] for trait in PROPORTION_TRAITS])
