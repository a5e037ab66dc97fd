"""Read the local time at which a clip was captured."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import BinaryIO

from beautydesk.photos.containers import parse_contents
from beautydesk.photos.containers.boxes import XMP_UUID, find_box, iter_boxes
from beautydesk.photos.containers.contents import MAX_METADATA_BYTES, MalformedDataError, Span
from beautydesk.photos.metadata import parse_time_zone, read_capture_datetime
from beautydesk.photos.xmp import Xmp
from beautydesk.video.source import is_photo

_VALID_YEARS = range(1990, 2200)  # An unset clock gives 1904 or 1970.
_DATE_TIME = re.compile(r"(\d{4})[-:](\d\d)[-:](\d\d)[T ](\d\d:\d\d[\d:.]*(?:Z|[-+][\d:]+)?)")
_XMP_DATE_PROPERTY = "http://ns.adobe.com/exif/1.0/DateTimeOriginal"
_DATE_BOX_TYPES = (b"date", b"CNTH", b"NCDT", b"PANA", b"MVTG")
"""User data with a date as text: QuickTime's, Canon's, Nikon's, Panasonic's and Fujifilm's."""
_AVCHD_SIGNATURE = bytes.fromhex("17ee8c60f84d11d98cd60800200c9a66") + b"MDPM"
_AVCHD_DATE_RECORDS = re.compile(rb".(?:.{5})*?\x18.(.{3})\x19(.{4})", re.DOTALL)
"""A record count, then records of a tag and four bytes. Tags 0x18 and 0x19 hold the date in BCD."""


def read_capture_time(
    path: Path, clip_file: BinaryIO, tags: Mapping[str, str], first_packet: bytes
) -> datetime:
    """Return the capture time of `path`, a video or a photo whose clip is `clip_file`.

    `tags` is the container's metadata. Prefers a recorded local time, which is naive if it has no
    UTC offset. A UTC time, or else the file's mtime, is converted to the system's time zone.
    """
    position = clip_file.tell()
    tags = {key.lower(): value for key, value in tags.items()}  # Matroska's keys are upper case.
    candidates = [
        _read_photo_time(path) if is_photo(path) else None,
        _parse_date_time(tags.get("com.apple.quicktime.creationdate", "")),
        *map(_parse_date_time, _iter_box_texts(Span.from_file(clip_file))),
        _parse_avchd_time(first_packet),
        _parse_creation_time(tags),
    ]
    clip_file.seek(position)  # The demuxer shares the file.
    for candidate in candidates:
        if candidate and candidate.year in _VALID_YEARS:
            return candidate
    return datetime.fromtimestamp(path.stat().st_mtime).astimezone()


def _read_photo_time(path: Path) -> datetime | None:
    with path.open("rb") as file:
        return read_capture_datetime(parse_contents(Span.from_file(file)))


def _iter_box_texts(file: Span) -> Iterator[str]:
    """Yield the texts in a MOV or MP4 `file` that may hold its DateTimeOriginal."""
    with suppress(MalformedDataError):
        user_data = [
            box
            for kind, body in iter_boxes(find_box(file, b"moov"))
            if kind == b"udta"
            for box in iter_boxes(body)
        ]
        for kind, body in user_data:
            if kind in _DATE_BOX_TYPES:
                yield body.read_head(MAX_METADATA_BYTES).decode("latin-1")
        for kind, body in [*user_data, *iter_boxes(file)]:
            if xmp := body if kind == b"XMP_" else body.strip_prefix(XMP_UUID):
                yield from Xmp(xmp.read_head(MAX_METADATA_BYTES)).get_texts(_XMP_DATE_PROPERTY)


def _parse_avchd_time(packet: bytes) -> datetime | None:
    """Return the date in the SEI message that AVCHD camcorders add to an H.264 key frame."""
    payload = packet.partition(_AVCHD_SIGNATURE)[2]
    payload = payload.replace(b"\0\0\3", b"\0\0")  # Removes emulation prevention bytes.
    if match := _AVCHD_DATE_RECORDS.match(payload):
        with suppress(ValueError):
            return datetime.strptime((match[1] + match[2]).hex(), "%Y%m%d%H%M%S")
    return None


def _parse_creation_time(tags: Mapping[str, str]) -> datetime | None:
    """Return the container's creation time, at Samsung's UTC offset if it is recorded."""
    creation_time = _parse_date_time(tags.get("creation_time", ""))
    offset = tags.get("com.samsung.android.utc_offset", "").partition(";")[0]
    return creation_time and creation_time.astimezone(parse_time_zone(offset))


def _parse_date_time(text: str) -> datetime | None:
    """Return the first valid ISO 8601 or EXIF date in `text`. FFmpeg joins a repeated tag with `;`.

    The suffix `Z` says nothing of the place of capture, so it gives the system's time zone.
    """
    for year, month, day, time in _DATE_TIME.findall(text):
        with suppress(ValueError):
            parsed = datetime.fromisoformat(f"{year}-{month}-{day}T{time}")
            if parsed.year in _VALID_YEARS:
                return parsed.astimezone() if time.endswith("Z") else parsed
    return None
