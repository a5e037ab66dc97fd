"""Local repairs at the photo's full resolution: spots and red eyes."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from beautydesk.faces import align
from beautydesk.morph import masks
from beautydesk.util.arrays import Array, Pixels

_CONTEXT_RADIUS_FACTOR = 2.6  # Multiple of a patch's radius.
_FEATHER = 0.55
_MAX_GRAIN = 2.5  # In 8-bit levels.


class Patch(NamedTuple):
    """A disc on the crop."""

    x: float
    y: float
    radius: float
    strength: float = 1

    @classmethod
    def from_centre(cls, centre: Array, radius: float) -> Patch:
        return cls(float(centre[0]), float(centre[1]), radius)

    @property
    def centre(self) -> Array:
        return np.array([self.x, self.y])


RepairFunction = Callable[[Array, Array, float], Array]
"""Maps a square region of pixels, a soft disc mask and its radius to the repaired region."""


def repair_patch(
    pixels: Pixels, from_crop: Array, patch: Patch, repair_function: RepairFunction
) -> None:
    """Apply `repair_function` to `patch` of `pixels`, in place.

    `from_crop` is the affine transform from crop coordinates to those of `pixels`.
    """
    centre = align.transform_points(from_crop, patch.centre)
    radius = max(1, patch.radius * align.get_scale(from_crop))
    left, top = np.maximum(0, centre - _CONTEXT_RADIUS_FACTOR * radius).astype(int)
    right, bottom = np.maximum(0, centre + _CONTEXT_RADIUS_FACTOR * radius + 2).astype(int)
    region = pixels[top:bottom, left:right]
    if not region.size:
        return
    rows, columns = np.indices(region.shape[:2])
    distance = np.hypot(columns + left - centre[0], rows + top - centre[1]) / radius
    disc = masks.apply_smoothstep((1 + _FEATHER - distance) / _FEATHER)[..., None]
    before = region.astype(np.float32)
    change = patch.strength * disc * (repair_function(before, disc, radius) - before)
    region[:] = (before + change).round().clip(0, 255)


def heal_spot(region: Array, disc: Array, radius: float) -> Array:
    """Inpaint `disc` from the surrounding skin, keeping the spot's clipped fine grain."""

    def blur_values(values: Array, sigma: float) -> Array:
        return cv2.GaussianBlur(values, (0, 0), sigma).reshape(values.shape)

    context_weight = (1 - disc) ** 4
    inpainted = blur_values(region * context_weight, 0.6 * radius) / (
        blur_values(context_weight, 0.6 * radius) + 1e-9
    )
    grain = (region - blur_values(region, max(0.5, radius / 8))).mean(2, keepdims=True)
    return inpainted + grain.clip(-_MAX_GRAIN, _MAX_GRAIN)


def remove_red_eye(region: Array, disc: Array, radius: float) -> Array:
    """Rebuild the red pixels of `region` from the unaffected green and blue channels.

    The catchlight is white, so it does not change.
    """
    red, green_blue = region[..., :1], region[..., 1:].mean(2, keepdims=True)
    redness = masks.apply_smoothstep(((red + 5) / (green_blue + 5) - 1.35) / 0.5)
    return region + redness * (0.8 * region[..., 1:].min(2, keepdims=True) - region)
