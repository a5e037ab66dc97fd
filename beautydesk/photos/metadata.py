"""Read EXIF and IPTC metadata from a photo file."""

import re
import struct
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, tzinfo

from PIL.ExifTags import IFD, Interop
from PIL.ExifTags import Base as Tag

from beautydesk.photos.containers.contents import FileContents, MalformedDataError
from beautydesk.photos.containers.tiff import TiffDirectory

_SRGB, _ADOBE_RGB = 1, 2
_IPTC_HEADER = struct.Struct(">BBBH")
_IPTC_TAG_MARKER, _IPTC_APPLICATION_RECORD = 0x1C, 2
_IPTC_FIELD_NAMES = {5: "title", 25: "subject", 80: "creator", 116: "rights", 120: "description"}
_EXIF_FIELD_NAMES = {
    Tag.Artist: "creator",
    Tag.Copyright: "rights",
    Tag.ImageDescription: "description",
}
_WINDOWS_FIELD_NAMES = {Tag.XPTitle: "title", Tag.XPKeywords: "subject", Tag.XPAuthor: "creator"}


def read_capture_timestamp(contents: FileContents) -> float | None:
    """Return the capture time as a Unix timestamp, assuming local time if it has no zone."""
    with suppress(OSError, OverflowError, ValueError):  # Windows has no local time before 1970.
        if captured_at := read_capture_datetime(contents):
            return captured_at.timestamp()
    return None


def read_capture_datetime(contents: FileContents) -> datetime | None:
    """Return EXIF's DateTimeOriginal, with its time zone if one is recorded."""
    with suppress(MalformedDataError, ValueError, OverflowError):
        if exif_ifd := find_exif_ifd(contents):
            fields = re.findall(r"[0-9]+", _decode_text(exif_ifd.read_bytes(Tag.DateTimeOriginal)))
            year, month, day, hour, minute, second = map(int, fields[:6])
            digits = re.match(r"[0-9]*", _decode_text(exif_ifd.read_bytes(Tag.SubsecTimeOriginal)))
            microsecond = int(f"{digits[0] if digits else ''}000000"[:6])
            zone = parse_time_zone(_decode_text(exif_ifd.read_bytes(Tag.OffsetTimeOriginal)))
            return datetime(year, month, day, hour, minute, second, microsecond, zone)
    return None


def parse_time_zone(offset: str) -> tzinfo | None:
    """Return the zone of the UTC `offset`, such as `-07:00` or `-0700`, or None if invalid."""
    with suppress(ValueError):
        return datetime.strptime(offset.strip("\0 "), "%z").tzinfo
    return None


def is_adobe_rgb(contents: FileContents) -> bool:
    """Return whether EXIF declares Adobe RGB.

    Following the DCF standard, cameras declare it there and embed no ICC profile.
    """
    with suppress(MalformedDataError):
        exif_ifd = find_exif_ifd(contents)
        if exif_ifd and (colour_space := exif_ifd.read_int(Tag.ColorSpace, _SRGB)) != _SRGB:
            indices = (
                part.read_bytes(Interop.InteropIndex)
                for part in exif_ifd.read_subdirectories(IFD.Interop)
            )
            return colour_space == _ADOBE_RGB or any(index.startswith(b"R03") for index in indices)
    return False


def read_exif_rating(contents: FileContents) -> int:
    """Return the EXIF star rating that Windows and some cameras write, or 0 if absent."""
    with suppress(MalformedDataError):
        if contents.exif:
            return TiffDirectory(contents.exif).read_int(Tag.Rating)
    return 0


def read_exif_thumbnail(contents: FileContents) -> bytes:
    """Return the JPEG thumbnail in EXIF's second IFD, or no bytes if there is none."""
    with suppress(MalformedDataError):
        if contents.exif and (offset := TiffDirectory(contents.exif).read_next_offset()):
            directory = TiffDirectory(contents.exif, offset)
            start, size = map(directory.read_int, (Tag.JpegIFOffset, Tag.JpegIFByteCount))
            return contents.exif.get_subspan(start, size).read_bytes()
    return b""


def read_descriptive_metadata(contents: FileContents) -> dict[str, list[str]]:
    """Return the keywords, title and credits in IPTC and EXIF, by Dublin Core name."""
    texts_by_name = defaultdict(list)
    for name, text in [*_iter_iptc_texts(contents.iptc), *_iter_exif_texts(contents)]:
        if text := text.strip("\0 "):
            texts_by_name[name].append(text)
    return texts_by_name


def find_exif_ifd(contents: FileContents) -> TiffDirectory | None:
    with suppress(MalformedDataError):
        if contents.exif_ifd:
            return TiffDirectory(contents.exif_ifd)
        if contents.exif:
            return next(iter(TiffDirectory(contents.exif).read_subdirectories(IFD.Exif)), None)
    return None


def _iter_iptc_texts(iptc: bytes) -> Iterator[tuple[str, str]]:
    offset = 0
    while offset + _IPTC_HEADER.size <= len(iptc) and iptc[offset] == _IPTC_TAG_MARKER:
        _, record, dataset, size = _IPTC_HEADER.unpack_from(iptc, offset)
        offset += _IPTC_HEADER.size + size
        if record == _IPTC_APPLICATION_RECORD and dataset in _IPTC_FIELD_NAMES:
            yield _IPTC_FIELD_NAMES[dataset], _decode_text(iptc[offset - size : offset])


def _iter_exif_texts(contents: FileContents) -> Iterator[tuple[str, str]]:
    if not contents.exif:
        return
    with suppress(MalformedDataError):
        directory = TiffDirectory(contents.exif)
        for tag, name in _EXIF_FIELD_NAMES.items():
            yield name, _decode_text(directory.read_bytes(tag).partition(b"\0")[0])
        for tag, name in _WINDOWS_FIELD_NAMES.items():
            text = directory.read_bytes(tag).decode("utf-16-le", "replace")
            for part in [text] if name == "title" else text.split(";"):
                yield name, part


def _decode_text(data: bytes) -> str:
    """Decode `data` as UTF-8, or else Windows-1252 (the Metadata Working Group's rule)."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("cp1252", "replace")
