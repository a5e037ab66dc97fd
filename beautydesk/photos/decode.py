"""Read a photo file as upright sRGB pixels, at no more resolution than is needed."""

import io
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Self

import numpy as np
from PIL import Image, UnidentifiedImageError
from PIL.ExifTags import IFD

from beautydesk.photos.colour import ColourSpace, is_hdr, is_nearly_srgb, to_srgb
from beautydesk.photos.containers import parse_contents
from beautydesk.photos.containers.contents import Span
from beautydesk.photos.metadata import read_capture_timestamp, read_exif_thumbnail
from beautydesk.photos.readers import open_reader
from beautydesk.photos.readers.jpeg import JpegReader
from beautydesk.photos.readers.reader import Reader, downscale_image
from beautydesk.util.arrays import Array, Pixels
from beautydesk.util.errors import InvalidPhotoError, PhotoUnavailableError, UnreadablePhotoError
from beautydesk.util.skip_reasons import MAX_MEGAPIXELS, SkipReason, format_os_error

MAX_PIXELS = MAX_MEGAPIXELS * 10**6
_LARGE_PIXELS = 50_000_000
MIN_DECODE_SIDE = 900
"""Pixels along the long side. Below this a JPEG decodes no faster."""
_MAX_REGION_FRACTION = 0.3  # The scan reads the region of each face about three times.
_large_photo_lock = threading.RLock()


class LazySrgbPixels:
    """A `PixelSource` that converts decoded pixels to sRGB on demand.

    Converting all of a 12 MP photo takes as long as decoding it, and a face covers a small part.
    """

    def __init__(self, decoded: Array, colour_space: ColourSpace) -> None:
        self._decoded, self._colour_space = decoded, colour_space
        self._converted: Pixels | None = None
        self.shape = (*decoded.shape[:2], 3)

    def __getitem__(self, index: tuple[slice, slice], /) -> Pixels:
        region = self._decoded[index]
        is_small = region.size < _MAX_REGION_FRACTION * self._decoded.size
        if self._converted is None and is_small and not is_hdr(self._colour_space):
            with _translate_errors():
                return to_srgb(region, self._colour_space)
        return self.convert_all()[index]

    def convert_all(self) -> Pixels:
        """Return the whole image in sRGB."""
        if self._converted is None:
            with _translate_errors():
                self._converted = to_srgb(self._decoded, self._colour_space)
        return self._converted


class DecodedImage:
    """An image that is decoded on demand and cached by size.

    Not thread-safe. Callers must not modify the returned arrays.
    """

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._decoded_cache: dict[int, Array] = {}
        self._srgb_cache: dict[int, LazySrgbPixels] = {}
        self.long_side = max(reader.size)

    def decode_pixels(self, long_side: float | None = None) -> Pixels:
        """Return upright sRGB pixels with a long side of at least `long_side`.

        Returns the full size if `long_side` is None or exceeds it. The result never depends on
        earlier calls.
        """
        return self.decode_lazily(long_side).convert_all()

    def decode_lazily(self, long_side: float | None = None) -> LazySrgbPixels:
        """Like `decode_pixels`, for a caller that reads only some regions."""
        downscale = _choose_downscale(self.long_side, long_side)
        if downscale not in self._srgb_cache:
            with _translate_errors():
                decoded = self._decode_upright(downscale)
            self._srgb_cache[downscale] = LazySrgbPixels(decoded, self._reader.colour_space)
        return self._srgb_cache[downscale]

    def decode_nearest(self, long_side: float) -> LazySrgbPixels:
        """Like `decode_lazily`, but reuse a larger decoded size to avoid decoding again."""
        level = self._find_cached_level(long_side)
        return self.decode_lazily(self.long_side / level if level else long_side)

    def decode_preview(self, long_side: float) -> Pixels:
        """Like `decode_pixels`, but from the cheapest source and with approximate colours."""
        downscale = _choose_downscale(self.long_side, long_side)
        with _translate_errors():
            is_cached = self.is_preview_cached(long_side)
            pixels = None if is_cached else self._reader.read_thumbnail(long_side)
            if pixels is None:
                level = self._find_cached_level(long_side) or _choose_downscale(
                    self.long_side, max(long_side, MIN_DECODE_SIDE)
                )
                pixels = downscale_image(self._decode_upright(level), downscale // level)
            colour_space = self._reader.colour_space
            return pixels if is_nearly_srgb(pixels, colour_space) else to_srgb(pixels, colour_space)

    def is_preview_cached(self, long_side: float) -> bool:
        """Return whether `decode_preview(long_side)` can avoid decoding the file again."""
        if self._reader.supports_scaled_decoding:
            return self._find_cached_level(long_side) is not None
        return bool(self._decoded_cache)

    def get_decoded_side(self, long_side: float) -> float:
        """Return the long side at which the reader decodes if `long_side` is requested."""
        if not self._reader.supports_scaled_decoding:
            return self.long_side
        return self.long_side / _choose_downscale(self.long_side, long_side)

    def decode_rgba(self) -> Image.Image | None:
        """Return the upright sRGB image with alpha, or None if it has no alpha channel.

        `decode_pixels` composites it on white instead.
        """
        with _translate_errors():
            image = self._reader.decode_rgba()
            if image is None:
                return None
            rgba = apply_orientation(np.asarray(image), self._reader.orientation)
            rgb = to_srgb(rgba[..., :3], self._reader.colour_space)
            return Image.fromarray(np.dstack([rgb, rgba[..., 3]]))

    def _find_cached_level(self, long_side: float) -> int | None:
        """Return the largest cached downscale factor that gives at least `long_side`, if any."""
        downscale = _choose_downscale(self.long_side, long_side)
        return max((level for level in self._decoded_cache if level <= downscale), default=None)

    def _decode_upright(self, downscale: int) -> Array:
        if downscale not in self._decoded_cache:
            self._decoded_cache[downscale] = apply_orientation(
                self._reader.decode_pixels(downscale), self._reader.orientation
            )
        return self._decoded_cache[downscale]


class Photo(DecodedImage):
    """An open photo file. Use it in a `with` block."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        with ExitStack() as stack, _translate_errors():
            file = Span.from_file(stack.enter_context(open(path, "rb")))
            if file.size == 0:
                raise InvalidPhotoError(SkipReason.EMPTY)
            self.contents = parse_contents(file)
            """The file's metadata, to be read inside the `with` block."""
            super().__init__(open_reader(os.fspath(path), file, self.contents))
            width, height = self._reader.size
            pixel_count = width * height
            if pixel_count > MAX_PIXELS:
                raise InvalidPhotoError(SkipReason.TOO_LARGE)
            if pixel_count > _LARGE_PIXELS:
                stack.enter_context(_large_photo_lock)
            self.may_be_transparent = self._reader.may_be_transparent
            self.capture_time = read_capture_timestamp(self.contents)
            """Unix timestamp with fractional seconds, or None."""
            self._close = stack.pop_all().close

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._close()

    def decode_exif_thumbnail(self) -> Pixels | None:
        """Return the upright EXIF thumbnail, or None if it is missing or corrupt.

        Editors may leave it outdated, so no result may rely on its content.
        """
        if data := read_exif_thumbnail(self.contents):
            with suppress(UnreadablePhotoError), _translate_errors():
                reader = JpegReader(io.BytesIO(data), self._reader.orientation, is_adobe_rgb=False)
                if max(reader.size) <= MIN_DECODE_SIDE:
                    return DecodedImage(reader).decode_pixels()
        return None

    def read_exif(self) -> Image.Exif:
        """Return the EXIF data, which is empty if the block is missing or malformed."""
        with suppress(Exception):  # Pillow raises arbitrary exceptions for a malformed block.
            if self.contents.exif:
                exif = Image.Exif()
                exif.load(self.contents.exif.read_bytes())
                exif.get_ifd(IFD.Exif)
                return exif
        return Image.Exif()


def _choose_downscale(full_side: int, requested_side: float | None) -> int:
    downscale = 1
    while requested_side and full_side / (2 * downscale) >= requested_side:
        downscale *= 2
    return downscale


def apply_orientation(pixels: Array, orientation: int) -> Array:
    """Return `pixels` rotated and mirrored as the EXIF `orientation` prescribes."""
    if orientation == 1:
        return pixels
    import cv2

    clockwise, anticlockwise = cv2.ROTATE_90_CLOCKWISE, cv2.ROTATE_90_COUNTERCLOCKWISE
    if orientation >= 5:  # `rotate` is three times as fast as `transpose` and `flip`.
        pixels = cv2.rotate(pixels, clockwise if orientation <= 6 else anticlockwise)
    flip = {2: 1, 3: -1, 4: 0, 5: 1, 7: 1}.get(orientation)  # OpenCV's flip codes.
    return pixels if flip is None else cv2.flip(pixels, flip)


@contextmanager
def _translate_errors() -> Iterator[None]:
    try:
        yield
    except UnidentifiedImageError as error:
        raise InvalidPhotoError(SkipReason.NOT_A_PICTURE) from error
    except MemoryError as error:
        raise PhotoUnavailableError("there is not enough memory to read it") from error
    except ImportError as error:
        raise PhotoUnavailableError(f"its decoder could not be loaded: {error}") from error
    except UnreadablePhotoError:
        raise
    except Exception as error:  # Decoders raise arbitrary exceptions for a corrupt file.
        if isinstance(error, OSError) and error.errno:
            raise PhotoUnavailableError(format_os_error(error)) from error
        raise InvalidPhotoError(SkipReason.DAMAGED) from error
