"""Base classes and pixel helpers for the format readers."""

from abc import ABC, abstractmethod

import numpy as np
from PIL import Image

from beautydesk.photos.colour import ColourSpace
from beautydesk.util.arrays import Array

_UINT16_MAX = 65535


class Reader(ABC):
    """Decodes one image.

    The constructor reads only the header, so that an oversized photo can be rejected.
    """

    size: tuple[int, int]
    colour_space: ColourSpace = None
    orientation: int = 1
    """The EXIF orientation that remains to be applied after decoding."""
    may_be_transparent = False
    """According to the header."""
    supports_scaled_decoding = False
    """Whether each size is decoded separately, with smaller sizes costing less."""

    @abstractmethod
    def decode_pixels(self, downscale: int) -> Array:
        """Return opaque pixels in `colour_space`, reduced by `downscale`, a power of two."""

    def read_thumbnail(self, long_side: float) -> Array | None:
        """Return an embedded thumbnail whose long side is at least `long_side`, if any."""
        return None

    def decode_rgba(self) -> Image.Image | None:
        """Return the image in mode RGBA, or None if it has no alpha channel."""
        return None


class FullSizeReader(Reader):
    """Base class for decoders that can only produce the full-size image."""

    _full_image: Array | None = None

    @abstractmethod
    def decode_full_size(self) -> Array:
        """Return grey or RGB pixels, optionally with alpha, in the full 8- or 16-bit range."""

    def decode_pixels(self, downscale: int) -> Array:
        pixels = downscale_image(self._get_full_image(), downscale)
        return _composite_on_white(pixels) if _has_alpha(pixels) else pixels

    def decode_rgba(self) -> Image.Image | None:
        pixels = self._get_full_image()
        if not _has_alpha(pixels):
            return None
        if pixels.dtype == np.uint16:
            pixels = (pixels >> 8).astype(np.uint8)
        return Image.fromarray(pixels).convert("RGBA")

    def _get_full_image(self) -> Array:
        if self._full_image is None:
            self._full_image = self.decode_full_size()
        return self._full_image


def downscale_image(pixels: Array, downscale: int) -> Array:
    """Reduce `pixels` by `downscale`, a power of two.

    Halves repeatedly, which OpenCV does several times faster than any other factor.
    """
    import cv2

    while downscale > 1:
        height, width = pixels.shape[:2]
        if min(height, width) > 1:
            pixels = cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        else:
            pixels = pixels[::2, ::2]
        downscale //= 2
    return pixels


def scale_to_full_range(pixels: Array, bit_depth: int) -> Array:
    """Scale `pixels` to the full range of an integer dtype.

    Some decoders return 10 or 12 bits in uint16, or floats in [0, 1].
    """
    if pixels.dtype.kind == "f":
        return (pixels.astype(np.float32).clip(0, 1) * _UINT16_MAX).astype(np.uint16)
    unused_bits = 8 * pixels.itemsize - bit_depth
    return pixels << unused_bits if unused_bits > 0 else pixels


def _has_alpha(pixels: Array) -> bool:
    return pixels.shape[2:] in ((2,), (4,))


def _composite_on_white(pixels: Array) -> Array:
    white = np.iinfo(pixels.dtype).max
    alpha = pixels[..., -1:] / np.float32(white)
    composited = (white - (white - pixels[..., :-1]) * alpha).round().astype(pixels.dtype)
    return composited if composited.shape[2] == 3 else composited[..., 0]
