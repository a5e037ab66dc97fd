"""Render fitted transfers at the base's full resolution."""

from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

from beautydesk.faces import align
from beautydesk.transfer.fit import Transfer
from beautydesk.transfer.head import remap_pixels
from beautydesk.util.arrays import Array, Pixels

_MAX_UNFILTERED_SCALE = 1.3
_SHARPENING = 0.9


class Patch(NamedTuple):
    """A rectangle of new pixels for the base."""

    region: tuple[slice, slice]
    """The rows and columns of the base."""
    pixels: Pixels
    alpha: Array
    """The opacity of `pixels`, from 0 to 1."""


def render_patch(transfer: Transfer, base_shape: tuple[int, ...]) -> Patch:
    """Return the patch of `transfer` for a base of `base_shape`. The donor is resampled once."""
    alpha, donor = transfer.seam.compute_alpha(), transfer.donor
    x, y, width, height = cv2.boundingRect((alpha > 0).view(np.uint8))
    corners = align.transform_points(
        transfer.to_base, np.array([[x - 1, y - 1], [x + width + 1, y + height + 1]])
    )
    (left, top), (right, bottom) = corners.clip(0, base_shape[1::-1]).astype(int).tolist()
    to_grid = align.compose_transforms(
        align.invert_transform(transfer.to_base), np.array([[1, 0, left], [0, 1, top]])
    )

    def upsample_plane(plane: Array) -> Array:
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        size = right - left, bottom - top
        return cv2.warpAffine(plane, to_grid, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)

    to_donor = align.compose_transforms(transfer.to_donor, to_grid)
    (xx, xy, x0), (yx, yy, y0) = to_donor.tolist()
    columns = np.arange(right - left, dtype=np.float32)
    rows = np.arange(bottom - top, dtype=np.float32)[:, None]
    coordinates = upsample_plane(cv2.transform(transfer.field, transfer.to_donor[:, :2]))
    coordinates[..., 0] += xx * columns + (xy * rows + x0 - float(donor.origin[0]))
    coordinates[..., 1] += yx * columns + (yy * rows + y0 - float(donor.origin[1]))
    source: Array = donor.pixels
    if (downscale := align.get_scale(to_donor)) > _MAX_UNFILTERED_SCALE:
        source = cv2.GaussianBlur(source, (0, 0), 0.4 * downscale)
    elif downscale < 1 / _MAX_UNFILTERED_SCALE:  # An unsharp mask offsets the enlargement's blur.
        amount = _SHARPENING * (1 - downscale)
        blurred = cv2.GaussianBlur(source, (0, 0), 0.8)
        source = cv2.addWeighted(source, 1 + amount, blurred, -amount, 0)
    exposed = cv2.transform(remap_pixels(source, coordinates), np.diag(transfer.gains))
    pixels = cv2.add(exposed, upsample_plane(transfer.seam.compute_membrane()), dtype=cv2.CV_8U)
    region = np.s_[top:bottom, left:right]
    return Patch(region, np.asarray(pixels, np.uint8), upsample_plane(alpha))


def apply_patches(base: Pixels, patches: Iterable[Patch]) -> Pixels:
    """Return a copy of `base` with `patches`. Pixels of zero opacity keep their exact values."""
    result = base.copy()
    for region, pixels, alpha in patches:
        result[region] = cv2.blendLinear(pixels, result[region], alpha, 1 - alpha)
    return result
