"""Reader for JPEG XL."""

from collections.abc import Mapping, Sequence
from typing import Any

import imagecodecs

from beautydesk.photos.colour import ColourSpace
from beautydesk.photos.containers.contents import ColourEncoding, Span
from beautydesk.photos.readers.reader import FullSizeReader, scale_to_full_range
from beautydesk.util.arrays import Array

_PRIMARIES, _TRANSFER = imagecodecs.JPEGXL.PRIMARIES, imagecodecs.JPEGXL.TRANSFER_FUNCTION


class JxlReader(FullSizeReader):
    may_be_transparent = True

    def __init__(self, file: Span) -> None:
        self._data = file.read_bytes()
        self._options: dict[str, Any] = {"planar": False}
        self._info = imagecodecs.jpegxl_info(self._data, **self._options)
        if self._info["xyb"] and self._info["transfer"] == _TRANSFER.LINEAR:
            # Lossy data with an ICC profile may decode to linear light, which bands in 8 bits.
            self._options["transfer"] = _TRANSFER.SRGB
            self._info = imagecodecs.jpegxl_info(self._data, **self._options)
        height, width = self._info["shape"][int(self._info["frames"] > 1) :][:2]
        self.size = (width, height)
        self.colour_space = _get_colour_space(self._info)

    def decode_full_size(self) -> Array:
        pixels = imagecodecs.jpegxl_decode(self._data, index=0, numthreads=1, **self._options)
        return scale_to_full_range(
            _select_colour_and_alpha(pixels, self._info["extrachannels"]),
            self._info["bitspersample"],
        )


def _get_colour_space(info: Mapping[str, Any]) -> ColourSpace:
    """Return the colour space in `info`: H.273 code points if they define it, else its profile."""
    primaries, transfer = info["primaries"] or _PRIMARIES.SRGB, info["transfer"]
    if transfer in (_TRANSFER.PQ, _TRANSFER.HLG) or (
        transfer in (_TRANSFER.SRGB, _TRANSFER.LINEAR) and primaries != _PRIMARIES.CUSTOM
    ):
        return ColourEncoding(int(primaries), int(transfer))
    profile: bytes | None = info["iccprofile"]
    return profile


def _select_colour_and_alpha(pixels: Array, extra_channels: Sequence[int]) -> Array:
    """Drop the trailing `extra_channels` of `pixels` (depth, masks), except the first alpha."""
    alpha = imagecodecs.JPEGXL.CHANNEL.ALPHA
    if list(extra_channels) in ([], [alpha]):
        return pixels
    colour_count = pixels.shape[2] - len(extra_channels)
    indices = list(range(colour_count))
    if alpha in extra_channels:
        indices.append(colour_count + extra_channels.index(alpha))
    return pixels.take(indices if len(indices) > 1 else 0, axis=2)
