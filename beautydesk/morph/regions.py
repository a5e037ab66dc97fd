"""Attribute a morph's change in score to the regions of the face."""

from typing import NamedTuple

import numpy as np

from beautydesk.faces import landmarks as landmark_groups
from beautydesk.morph import masks
from beautydesk.morph.anatomy import Anatomy
from beautydesk.util.arrays import Array

_BLUR_SIGMA = 1.5


class Region(NamedTuple):
    """A region of the face, with its share of the change in score."""

    name: str
    share: float
    centre: Array
    """The label's position, in crop coordinates."""
    mask: Array


def compute_regions(anatomy: Anatomy, gains: Array) -> list[Region]:
    """Return the face's regions, sorted by descending share of `gains`.

    `gains` (224 x 224) holds what the edit at each pixel adds to the score.
    """
    points = anatomy.points
    lids = (
        landmark_groups.LEFT_CREASE + landmark_groups.LEFT_EYE,
        landmark_groups.RIGHT_CREASE + landmark_groups.RIGHT_EYE,
    )
    eyes = masks.fill_polygons(*(masks.compute_hull(points[lid]) for lid in lids), dilation=4)
    brows = anatomy.fill_landmarks(
        landmark_groups.LEFT_BROW, landmark_groups.RIGHT_BROW, dilation=4
    )
    mouth = anatomy.fill_landmarks(landmark_groups.OUTER_LIPS, dilation=5)
    nose = masks.fill_polygons(
        masks.compute_hull(points[[*landmark_groups.NOSE, *landmark_groups.INNER_BROW_ENDS]]),
        dilation=2,
    )
    jaw_band = anatomy.stroke_landmarks(landmark_groups.JAW[3:-3], width=20, sigma=0)
    jaw = jaw_band * anatomy.fill_landmarks(landmark_groups.OUTLINE, dilation=3)
    forehead = anatomy.fill_landmarks([*landmark_groups.HAIRLINE, 112, 27, 18, 109])
    # A pixel belongs to the first region that contains it.
    definitions = [
        ("Eyes", eyes, landmark_groups.RIGHT_LOWER_LID),
        ("Brows", brows, landmark_groups.LEFT_BROW),
        ("Mouth", mouth, landmark_groups.LIPS),
        ("Nose", nose, landmark_groups.NOSE),
        ("Jaw", jaw, [landmark_groups.CHIN_TIP]),
        ("Forehead", forehead, [139, *landmark_groups.INNER_BROW_ENDS]),
        ("Cheeks", anatomy.face, landmark_groups.LEFT_CHEEKBONE + landmark_groups.LEFT_SMILE_LINE),
    ]
    unassigned = np.ones_like(anatomy.face)
    regions = []
    for name, mask, label_landmarks in definitions:
        exclusive_mask = mask * unassigned
        unassigned = unassigned - exclusive_mask
        gain = max(0.0, float((gains * exclusive_mask).sum()))
        # Eroded slightly, to leave a line between adjacent regions.
        display_mask = masks.apply_smoothstep(
            4 * masks.blur_field(exclusive_mask, _BLUR_SIGMA) - 2.2
        )
        regions.append(Region(name, gain, points[label_landmarks].mean(0), display_mask))
    total = sum(region.share for region in regions) or 1
    regions.sort(key=lambda region: -region.share)
    return [region._replace(share=region.share / total) for region in regions]
