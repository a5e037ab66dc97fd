"""Apply an edit to a photo of any size."""

from collections.abc import Sequence

import cv2
import numpy as np

from beautydesk.faces import align
from beautydesk.morph import fields as edit_fields
from beautydesk.morph.fields import DETAIL, SHIFT, TONE, MorphMode
from beautydesk.morph.light import apply_correction
from beautydesk.morph.patches import heal_spot, remove_red_eye, repair_patch
from beautydesk.morph.regions import Region
from beautydesk.morph.settings import Edit
from beautydesk.util.arrays import Array, Pixels

_BAND_PIXELS = 2**17
_HEATMAP_COLOUR = (255, 140, 20)
_MAX_TINT = 0.7


class Canvas:
    """An image prepared for repeated rendering.

    `to_crop` is the affine transform from `pixels` to the fields' grid. A fourth channel is alpha,
    which is warped with the image but not toned.
    """

    def __init__(self, pixels: Pixels, to_crop: Array, mode: MorphMode) -> None:
        self.pixels, self.mode, self._colour_basis = pixels, mode, edit_fields.COLOUR_BASES[mode]
        self.to_crop, self._from_crop = to_crop, align.invert_transform(to_crop)
        top_left, bottom_right = align.get_source_bounds(pixels, to_crop, align.CROP_SIZE)
        self._window = np.s_[top_left[1] : bottom_right[1], top_left[0] : bottom_right[0]]
        self._region = np.ascontiguousarray(pixels[self._window][..., :3])
        self._to_region = np.column_stack(
            [self._from_crop[:, :2], self.map_from_crop(np.zeros(2)) - top_left]
        )
        self._tone_gain = edit_fields.compute_tone_gain(self._region, mode)
        texture = edit_fields.extract_texture(self._region, align.get_scale(self._from_crop))
        self._textures = cv2.split(texture)
        self._columns, self._rows = (
            np.arange(side, dtype=np.float32) for side in bottom_right - top_left
        )

    def render_edit(self, edit: Edit, quick: bool = False) -> Pixels:
        """Return the image with `edit` applied. Pixels outside the edit are unchanged.

        `quick` selects bilinear instead of Lanczos interpolation.
        """
        if edit.is_identity:
            return self.pixels
        fields = edit.fields
        toned = self._apply_tone(fields)
        for spot in edit.spots:
            repair_patch(toned, self._to_region, spot, heal_spot)
        for eye in edit.light.red_eyes if edit.light else ():
            repair_patch(toned, self._to_region, eye, remove_red_eye)
        if self.pixels.shape[2] > 3:
            toned = np.dstack([toned, self.pixels[self._window][..., 3:]])
        shifts = cv2.split(cv2.transform(fields[..., SHIFT].copy(), self._to_region[:, :2]))
        interpolation = cv2.INTER_LINEAR if quick else cv2.INTER_LANCZOS4
        result = self.pixels.copy()
        for band in self._split_bands():
            x, y = (self._upsample_field(shift, band) for shift in shifts)
            x += self._columns
            y += self._rows[band, None]
            warped = cv2.remap(toned, x, y, interpolation, borderMode=cv2.BORDER_REFLECT)
            result[self._window][band] = warped
        return apply_correction(result, self.to_crop, edit.light) if edit.light else result

    def render_heatmap(self, regions: Sequence[Region]) -> Pixels:
        """Return the image in grey, with each region tinted orange in proportion to its share."""
        max_share = max(region.share for region in regions) or 1
        heat = np.sum([region.mask * region.share / max_share for region in regions], axis=0)
        grey = cv2.cvtColor(self.pixels[..., :3], cv2.COLOR_RGB2GRAY)[..., None].repeat(3, axis=2)
        image = 30 + 0.75 * grey
        window = image[self._window]
        tinted = _HEATMAP_COLOUR * (0.3 + window / 255).clip(max=1)
        window += _MAX_TINT * self._upsample_field(heat)[..., None] * (tinted - window)
        return image.astype(np.uint8)

    def map_from_crop(self, points: Array) -> Array:
        """Transform `points` from crop coordinates to the image's."""
        return align.transform_points(self._from_crop, points)

    def _apply_tone(self, fields: Array) -> Pixels:
        tone = cv2.transform(fields[..., TONE].copy(), self._colour_basis.T)
        details = cv2.split(fields[..., DETAIL].copy())
        toned = np.empty_like(self._region)
        for band in self._split_bands():
            blemishes, grain = (
                self._upsample_field(detail, band) * texture[band]
                for detail, texture in zip(details, self._textures, strict=True)
            )
            change = self._upsample_field(tone, band)
            change += cv2.cvtColor(blemishes + grain, cv2.COLOR_GRAY2RGB)
            change *= self._tone_gain[band]
            toned[band] = cv2.add(self._region[band], change, dtype=cv2.CV_8U)
        return toned

    def _split_bands(self) -> list[slice]:
        """Return row slices that are small enough to fit in the CPU cache."""
        height = max(1, _BAND_PIXELS // len(self._columns))
        return [slice(top, top + height) for top in range(0, len(self._rows), height)]

    def _upsample_field(self, field: Array, band: slice = slice(None)) -> Array:
        """Resample `field` from the crop's grid to the rows in `band`.

        OpenCV is slow at this for two-channel arrays.
        """
        rows = self._rows[band]
        to_band = self._to_region - [[0, 0, 0], [0, 0, rows[0]]]
        return cv2.warpAffine(field, to_band, (len(self._columns), len(rows)))
