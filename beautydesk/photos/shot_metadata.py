"""Read the EXIF tags that relate a photo to its neighbours: capture time and bracketing."""

import math
from contextlib import suppress
from typing import NamedTuple

from PIL.ExifTags import Base as Tag

from beautydesk.photos.containers import parse_contents
from beautydesk.photos.containers.contents import FileContents, MalformedDataError, Span
from beautydesk.photos.metadata import find_exif_ifd, read_capture_timestamp

_AUTO_BRACKET = 2  # A value of ExposureMode.


class BracketExposure(NamedTuple):
    """The exposure settings of one frame of an automatic bracket. A missing tag gives 0."""

    bias: float
    """The exposure compensation, in stops."""
    stops: float
    """The binary logarithm of exposure time × ISO speed / f-number²."""
    seconds: float
    """The exposure time."""


class ShotMetadata(NamedTuple):
    capture_time: float | None = None
    """A Unix timestamp."""
    bracket_exposure: BracketExposure | None = None
    """None unless the camera tagged the photo as a frame of a bracket."""


def read_shot_metadata(path: str) -> ShotMetadata:
    """Return the metadata of the file at `path`, reading only headers. Raises only `OSError`."""
    with open(path, "rb") as stream:
        contents = parse_contents(Span.from_file(stream))
        return ShotMetadata(read_capture_timestamp(contents), _read_bracket_exposure(contents))


def _read_bracket_exposure(contents: FileContents) -> BracketExposure | None:
    with suppress(MalformedDataError):
        exif_ifd = find_exif_ifd(contents)
        if exif_ifd and exif_ifd.read_int(Tag.ExposureMode) == _AUTO_BRACKET:
            bias, seconds, f_number = map(
                exif_ifd.read_signed_rational,
                (Tag.ExposureBiasValue, Tag.ExposureTime, Tag.FNumber),
            )
            iso_speed = exif_ifd.read_int(Tag.ISOSpeedRatings)
            exposure = abs((seconds or 1) * (iso_speed or 1) / (f_number or 1) ** 2)
            return BracketExposure(bias, math.log2(exposure), abs(seconds))
    return None
