"""Reader for JPEG, which decodes faster at 1/2, 1/4 or 1/8 of its size."""

import io
import re
from typing import BinaryIO

import numpy as np
from PIL import Image

from beautydesk.photos.colour import ADOBE_RGB
from beautydesk.photos.containers import jpeg
from beautydesk.photos.containers.contents import Span
from beautydesk.photos.readers.pillow import flatten_image
from beautydesk.photos.readers.reader import Reader
from beautydesk.util.arrays import Array

MAX_DRAFT_FACTOR = 8
_MAX_DIRECT_PIXELS = 50_000_000
_READ_SIZE = 1 << 20  # Bytes. The decoder takes a slow path near the end of each block.
_NON_SCAN_MARKER = re.compile(rb"\xff[^\x00\xff\xd0-\xd7\xc4\xda\xdb\xdd\xfe]")
_FILLER = bytes(range(1, 255)) * 4


class JpegReader(Reader):
    supports_scaled_decoding = True

    def __init__(self, stream: BinaryIO, orientation: int, is_adobe_rgb: bool) -> None:
        self._stream = stream
        image = Image.open(stream, formats=["JPEG"])
        self._is_progressive = "progressive" in image.info
        self.size = image.size
        self.colour_space = image.info.get("icc_profile") or (ADOBE_RGB if is_adobe_rgb else None)
        self.orientation = orientation

    def decode_pixels(self, downscale: int) -> Array:
        try:
            return _decode_jpeg(self._stream, downscale)
        except OSError as error:
            if error.errno or not self._repair_end_marker():
                raise
        return _decode_jpeg(self._stream, downscale)

    def _repair_end_marker(self) -> bool:
        """Append the end marker if nothing else is missing, and return whether that was so.

        A complete image decodes identically whatever bytes follow it, whereas a truncated one
        decodes those bytes as image data.
        """
        file = Span.from_file(self._stream)
        *_, scan = jpeg.iter_segments(file)
        data = file.read_bytes()
        trailing_marker = _NON_SCAN_MARKER.search(data, scan.body.start)
        data = data[: trailing_marker.start()] if trailing_marker else data.removesuffix(b"\xff")
        self._stream = io.BytesIO(data + jpeg.END_MARKER)
        padded_stream = io.BytesIO(data + _FILLER + jpeg.END_MARKER)
        downscale = 1 if self._is_progressive else MAX_DRAFT_FACTOR  # Later scans hold only detail.
        unpadded_pixels = _decode_jpeg(self._stream, downscale)
        if np.array_equal(unpadded_pixels, _decode_jpeg(padded_stream, downscale)):
            return True
        self._stream = file.file
        return False


def _decode_jpeg(stream: BinaryIO, downscale: int) -> Array:
    image = Image.open(stream, formats=["JPEG"])  # `draft` works only once per opened image.
    image.decodermaxblock = _READ_SIZE
    width, height = image.size
    image.draft(None, (max(1, width // downscale), max(1, height // downscale)))
    remaining_downscale = max(1, round(downscale * image.width / width))
    if (
        image.mode == "RGB"
        and remaining_downscale == 1
        and image.width * image.height <= _MAX_DIRECT_PIXELS
    ):
        return _decode_into_array(image)
    return flatten_image(image, remaining_downscale)


def _decode_into_array(image: Image.Image) -> Array:
    """Decode `image` directly into a NumPy buffer.

    Copying out of Pillow's memory takes a third as long as decoding, and holds the GIL.
    """
    import cv2

    padded = np.empty((image.height, image.width, 4), np.uint8)
    image.im = Image.frombuffer("RGBX", image.size, padded, "raw", "RGBX", 0, 1).im
    image.load()
    return cv2.cvtColor(padded, cv2.COLOR_RGBA2RGB)
