"""Reader for camera RAW: the embedded preview if adequate, else a fast development."""

import io
import itertools
import re
from contextlib import suppress

import rawpy
from PIL import Image
from PIL.ExifTags import Base as Tag

from beautydesk.photos.containers import get_orientation, jpeg
from beautydesk.photos.containers.contents import FileContents, MalformedDataError, Span
from beautydesk.photos.containers.tiff import TiffDirectory
from beautydesk.photos.metadata import is_adobe_rgb
from beautydesk.photos.readers.jpeg import MAX_DRAFT_FACTOR, JpegReader
from beautydesk.photos.readers.pillow import PillowReader
from beautydesk.photos.readers.reader import FullSizeReader, Reader, downscale_image
from beautydesk.util.arrays import Array
from beautydesk.util.errors import InvalidPhotoError
from beautydesk.util.skip_reasons import SkipReason

_SUFFICIENT_LONG_SIDE = 1600  # Pixels. Sufficient for detecting small faces.
_MIN_PREVIEW_SIDE = 320
# Excludes lossless JPEG (sensor data).
_JPEG_SIGNATURE = re.compile(rb"\xff\xd8\xff[\xdb\xe0-\xef]")
_MAX_JPEG_CANDIDATES = 8
_BLANK_BYTES_PER_PIXEL = 0.06  # A JPEG of uniform colour is smaller than this.
_BLANK_RANGE = 8
_SRGB_CURVE = (2.4, 12.92)
_DEFAULT_HEADROOM_STOPS = 0.7  # Above white, if the file does not specify it.
_MAX_HEADROOM_STOPS = 4
_ORIENTATIONS = (1, 2, 4, 3, 5, 8, 6, 7)  # Indexed by LibRaw's `flip`.
_TRANSPOSING_ORIENTATIONS = (5, 6, 7, 8)


def open_raw(path: str, file: Span, contents: FileContents) -> Reader:
    """Return a reader for the embedded preview if it is large, else for the sensor data.

    A small preview is accepted if the sensor data cannot be decoded.
    """
    try:
        raw_file = _open_libraw(path, file)
    except rawpy.LibRawError as error:
        if preview := _find_largest_jpeg(file, contents):
            return preview
        is_unknown = isinstance(error, rawpy.LibRawFileUnsupportedError)
        raise InvalidPhotoError(
            SkipReason.UNKNOWN_RAW if is_unknown else SkipReason.DAMAGED
        ) from error
    with raw_file as raw:
        sensor_size = raw.sizes.width, raw.sizes.height
        flip = raw.sizes.flip
        preview = _extract_preview(raw, contents)
        is_large = preview and max(preview.size) >= min(_SUFFICIENT_LONG_SIDE, max(sensor_size) / 2)
        should_develop = not is_large and _can_unpack(raw)
    orientation = get_orientation(contents) if contents.exif else _ORIENTATIONS[flip % 8]
    if should_develop:
        return _SensorReader(path, file, contents, sensor_size, orientation)
    preview = preview or _find_largest_jpeg(file, contents)
    if preview is None:
        raise InvalidPhotoError(SkipReason.UNKNOWN_RAW)
    width, height = preview.size
    is_rotated = (width - height) * (sensor_size[0] - sensor_size[1]) < 0
    preview.orientation = (
        1 if is_rotated and orientation in _TRANSPOSING_ORIENTATIONS else orientation
    )
    return preview


def _open_libraw(path: str, file: Span) -> rawpy.RawPy:
    # Given a path, LibRaw reads only what it needs, but non-printable paths do not reach it intact.
    return rawpy.imread(path if path.isprintable() else io.BytesIO(file.read_bytes()))


def _can_unpack(raw: rawpy.RawPy) -> bool:
    """Return whether LibRaw supports the file's compression, which only unpacking reveals."""
    try:
        raw.unpack()
    except rawpy.LibRawFileUnsupportedError:
        return False
    return True


def _extract_preview(raw: rawpy.RawPy, contents: FileContents) -> Reader | None:
    """Return the embedded preview if it is complete and not blank. H.265 is unsupported."""
    with suppress(rawpy.LibRawError, NotImplementedError):
        embedded = raw.extract_thumb().data
        if isinstance(embedded, bytes):
            return _open_valid_jpeg(embedded, contents)
        preview = PillowReader(Image.fromarray(embedded.squeeze()), None, 1)
        return preview if _has_content(preview) else None
    return None


def _find_largest_jpeg(file: Span, contents: FileContents) -> Reader | None:
    """Scan `file` for its largest valid JPEG, as a fallback when LibRaw finds no preview."""
    data = file.read_bytes()
    starts = [
        match.start()
        for match in itertools.islice(_JPEG_SIGNATURE.finditer(data), _MAX_JPEG_CANDIDATES)
    ]
    previews = filter(None, (_open_valid_jpeg(data[start:], contents) for start in starts))
    largest = max(previews, key=lambda preview: max(preview.size), default=None)
    return largest if largest and max(largest.size) >= _MIN_PREVIEW_SIDE else None


def _open_valid_jpeg(data: bytes, contents: FileContents) -> Reader | None:
    with suppress(OSError, MalformedDataError):
        preview = JpegReader(io.BytesIO(data), get_orientation(contents), is_adobe_rgb(contents))
        width, height = preview.size
        *_, scan = jpeg.iter_segments(Span.from_bytes(data))
        has_detail = scan.body.size > _BLANK_BYTES_PER_PIXEL * width * height
        is_clearly_valid = has_detail and data.rstrip(b"\0\xff").endswith(jpeg.END_MARKER)
        if is_clearly_valid or _has_content(preview):
            return preview
    return None


def _has_content(preview: Reader) -> bool:
    small = preview.decode_pixels(MAX_DRAFT_FACTOR)
    return bool((small.max(axis=(0, 1)) - small.min(axis=(0, 1))).max() > _BLANK_RANGE)


class _SensorReader(FullSizeReader):
    """Develops the sensor data, at half size (no demosaicing) if that is large enough."""

    def __init__(
        self,
        path: str,
        file: Span,
        contents: FileContents,
        sensor_size: tuple[int, int],
        orientation: int,
    ) -> None:
        self._path = path
        self._file = file
        self._headroom = _read_headroom(contents)
        self._is_half_size = max(sensor_size) / 2 >= _SUFFICIENT_LONG_SIDE
        width, height = sensor_size
        self.size = (width // 2, height // 2) if self._is_half_size else sensor_size
        self.orientation = orientation

    def decode_full_size(self) -> Array:
        with _open_libraw(self._path, self._file) as raw:
            pixels = raw.postprocess(
                demosaic_algorithm=rawpy.DemosaicAlgorithm.PPG,
                half_size=self._is_half_size,
                use_camera_wb=True,
                no_auto_bright=True,  # This and the next option would mask underexposure.
                adjust_maximum_thr=0,
                bright=2**self._headroom,
                gamma=_SRGB_CURVE,
                user_flip=0,
            )
        # LibRaw does not halve a file that is demosaiced already.
        return downscale_image(pixels, round(max(pixels.shape) / max(self.size)))


def _read_headroom(contents: FileContents) -> float:
    """Return the highlight headroom in stops. In a DNG, a missing value means 0."""
    with suppress(MalformedDataError):
        if contents.exif and (directory := TiffDirectory(contents.exif)).read_bytes(Tag.DNGVersion):
            baseline_exposure = directory.read_signed_rational(Tag.BaselineExposure)
            return min(max(baseline_exposure, -_MAX_HEADROOM_STOPS), _MAX_HEADROOM_STOPS)
    return _DEFAULT_HEADROOM_STOPS
