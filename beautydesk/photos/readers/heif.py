"""Readers for HEIF and HDR AVIF."""

from typing import BinaryIO

import numpy as np
import pillow_heif
from PIL import Image

from beautydesk.photos.colour import ColourSpace, needs_transfer_conversion
from beautydesk.photos.containers.contents import FileContents, Span
from beautydesk.photos.readers.reader import FullSizeReader, scale_to_full_range
from beautydesk.util.arrays import Array

_DEFAULT_HDR_BIT_DEPTH = 10


class HeifReader(FullSizeReader):
    """Decodes directly with libheif, which also applies the orientation.

    Copying the result into Pillow would take 50% longer.
    """

    def __init__(self, stream: BinaryIO, image: Image.Image, colour_space: ColourSpace) -> None:
        self._stream = stream
        self._image = image
        self.size = image.size
        self.colour_space = colour_space
        self.may_be_transparent = image.has_transparency_data

    def decode_full_size(self) -> Array:
        is_8_bit = not needs_transfer_conversion(self.colour_space)
        return np.asarray(pillow_heif.open_heif(self._stream, convert_hdr_to_8bit=is_8_bit))

    def read_thumbnail(self, long_side: float) -> Array | None:
        scale = long_side / max(self.size)
        width, height = self.size
        self._image.draft(None, (int(scale * width), int(scale * height)))
        if long_side <= max(self._image.size) < max(self.size) and self._image.mode == "RGB":
            return np.asarray(self._image)
        return None


class HdrAvifReader(FullSizeReader):
    """Decodes HDR AVIF at its full bit depth.

    Pillow would keep 8 bits, and HDR uses only half of those levels for values below white.
    """

    may_be_transparent = True

    def __init__(self, file: Span, contents: FileContents, size: tuple[int, int]) -> None:
        self._file = file
        self._bit_depth = contents.bit_depth or _DEFAULT_HDR_BIT_DEPTH
        self.size = size
        self.colour_space = contents.colour_encoding
        self.orientation = contents.orientation or 1

    def decode_full_size(self) -> Array:
        import imagecodecs

        return scale_to_full_range(
            imagecodecs.avif_decode(self._file.read_bytes(), index=0), self._bit_depth
        )
