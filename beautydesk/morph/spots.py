"""Detect spots on the skin. Spots are red, unlike moles and freckles, which are brown."""

import cv2
import numpy as np

from beautydesk.faces import landmarks as landmark_groups
from beautydesk.morph import masks
from beautydesk.morph.anatomy import Anatomy
from beautydesk.morph.patches import Patch
from beautydesk.util.arrays import Array

_RADII = (1.6, 2.4, 3.4, 4.6)
_UNIT_CIRCLE = np.exp(2j * np.pi * np.arange(12) / 12).view(float).reshape(-1, 2)
_MIN_REDNESS, _MAX_REDNESS = 0.017, 0.2  # Relative to the surrounding skin. Redder is paint.
_MIN_CONTRAST_RATIO = 3.2  # Multiple of the mean variation in this skin's redness.
_MAX_RING_STD = 0.055  # Luminance is uniform around a spot, but not a crease, hair or glint.
_DARKNESS_RATIO_RANGE = (0.3, 2.6)  # Multiples of its redness. A darker mark is pigment.
_MAX_YELLOW_RATIO = 0.45  # Multiple of its redness. A yellower mark is pigment.
_MAX_SPOTS = 24
CLICK_TOLERANCE = 2  # Pixels by which a click may miss.


def detect_spots(anatomy: Anatomy, occlusion: Array) -> tuple[Patch, ...]:
    """Return the spots on the skin, reddest first, excluding the mask `occlusion`."""
    tones = masks.blur_field(anatomy.tones, 0.8)
    redness = tones[..., 1] - masks.blur_field(tones[..., 1], 4)
    nostrils = masks.compute_hull(
        anatomy.points[
            landmark_groups.LEFT_WING + landmark_groups.NOSTRILS + landmark_groups.RIGHT_WING
        ]
    )
    sockets = (
        landmark_groups.LEFT_EYE + landmark_groups.LEFT_BROW,
        landmark_groups.RIGHT_EYE + landmark_groups.RIGHT_BROW,
    )
    outlines = (
        masks.compute_hull(anatomy.points[part]) for part in (*sockets, landmark_groups.OUTER_LIPS)
    )
    features = masks.fill_polygons(*outlines, dilation=5)
    search_mask = (
        anatomy.skin_region
        * (1 - features)
        * (1 - masks.fill_polygons(nostrils, dilation=3))
        * (1 - occlusion)
    )
    # A red dot between the brows is a deliberate decoration.
    brow = anatomy.points[landmark_groups.INNER_BROW_ENDS].mean(0)
    search_mask *= np.linalg.norm((masks.GRID - brow + (0, 3)) / (5, 12), axis=2) > 1
    threshold = max(
        _MIN_REDNESS,
        _MIN_CONTRAST_RATIO * masks.compute_mean(np.abs(redness), search_mask * anatomy.skin),
    )
    on_skin = (search_mask > 0.9) & (masks.blur_field(anatomy.skin, 3) > 0.55)
    peaks = (redness == cv2.dilate(redness, np.ones((7, 7)))) & (redness > threshold / 2) & on_skin
    candidates = []
    for point in masks.GRID[peaks]:
        rings = masks.sample_field(tones, _compute_ring_points(point))
        contrast = masks.sample_field(tones, point[None])[0] - rings
        excess_redness = np.quantile(contrast[:-1, :, 1], 0.1, axis=1)
        radius_index = int(np.argmax(excess_redness >= 0.8 * excess_redness.max()))
        luminance_ratio, _, yellow_ratio = np.median(contrast[radius_index], 0) / (
            np.median(contrast[radius_index, :, 1]) + 1e-6
        )
        is_red = (
            _DARKNESS_RATIO_RANGE[0] < -luminance_ratio < _DARKNESS_RATIO_RANGE[1]
            and yellow_ratio < _MAX_YELLOW_RATIO
        )
        if (
            is_red
            and threshold < excess_redness[radius_index] < _MAX_REDNESS
            and rings[radius_index, :, 0].std() < _MAX_RING_STD
        ):
            candidates.append(
                (excess_redness[radius_index], Patch.from_centre(point, _RADII[radius_index]))
            )
    return tuple(patch for _, patch in sorted(candidates, reverse=True)[:_MAX_SPOTS])


def locate_spot_near(anatomy: Anatomy, point: Array) -> Patch:
    """Return a patch over the most salient mark of any colour near the click at `point`."""
    tones = masks.blur_field(anatomy.tones, 0.8)
    saliency = tones[..., 1] - tones[..., 0] / 2
    nearby_points = masks.GRID[np.linalg.norm(masks.GRID - point, axis=2) <= CLICK_TOLERANCE]
    local_contrast = saliency - masks.blur_field(saliency, 4)
    centre = nearby_points[masks.sample_field(local_contrast, nearby_points).argmax()]
    contrast = masks.sample_field(saliency, centre[None]) - np.median(
        masks.sample_field(saliency, _compute_ring_points(centre)), 1
    )
    return Patch.from_centre(centre, _RADII[int(np.argmax(contrast >= 0.85 * contrast.max()))])


def _compute_ring_points(point: Array) -> Array:
    """Return radii x 12 x 2 points on circles just outside a patch of each radius."""
    return point + 1.3 * np.array(_RADII)[:, None, None] * _UNIT_CIRCLE
