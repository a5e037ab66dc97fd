"""Parse JPEG (ITU-T T.81), and Fujifilm RAW, whose metadata is in an embedded JPEG."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from beautydesk.photos.containers.contents import (
    FileContents,
    MalformedDataError,
    Span,
    iter_span_blocks,
    iter_span_samples,
)

START_MARKER = b"\xff\xd8"
END_MARKER = b"\xff\xd9"
APP0, APP1, APP2, APP13, APP15 = 0xE0, 0xE1, 0xE2, 0xED, 0xEF
EXIF_PREFIX = b"Exif\0\0"
XMP_PREFIX = b"http://ns.adobe.com/xap/1.0/\0"
_PROFILE_PREFIX = b"ICC_PROFILE\0"
_PROFILE_SEQUENCE_BYTES = 2
_IPTC_RESOURCE = b"8BIM\x04\x04"
_SCAN, _COMMENT, _FILL, _NO_MARKER = 0xDA, 0xFE, 0xFF, 0x00
_MARKER_PATTERN = re.compile(rb"\xff[^\x00\xff]")
_MAX_STRAY_BYTES = 1 << 16
_SCAN_BLOCK_BYTES = 1 << 17  # Fits in the processor's cache.
_FUJI_DIRECTORY_OFFSET = 84


class Segment(NamedTuple):
    marker: int
    body: Span


def iter_segments(file: Span) -> Iterator[Segment]:
    """Yield the segments up to the first scan, whose body is the rest of `file`.

    Stray bytes between segments are tolerated, as decoders do, and yielded with `_NO_MARKER`.
    """
    offset = len(START_MARKER)
    while True:
        prefix, marker, length = file.unpack_struct(">BBH", offset)
        if prefix != _FILL or marker == _NO_MARKER:
            match = _MARKER_PATTERN.search(file.get_subspan(offset).read_head(_MAX_STRAY_BYTES))
            if not match:
                raise MalformedDataError
            yield Segment(_NO_MARKER, file.get_subspan(offset, match.start()))
            offset += match.start()
        elif marker == _SCAN:
            yield Segment(marker, file.get_subspan(offset + 2))
            return
        elif marker == _FILL:
            offset += 1
        else:
            yield Segment(marker, file.get_subspan(offset + 4, length - 2))
            offset += 2 + length


def has_stray_bytes(header: Iterable[Segment]) -> bool:
    return any(segment.marker == _NO_MARKER for segment in header)


def parse_jpeg(file: Span) -> FileContents:
    *header, scan = iter_segments(file)
    tables: list[Span] = []
    profile_chunks: list[Span] = []
    contents = FileContents(_iter_image_data(tables, profile_chunks, scan.body))
    for marker, body in header:
        if marker == APP1 and (exif := body.strip_prefix(EXIF_PREFIX)):
            contents.exif = contents.exif or exif
        elif marker == APP1 and (xmp := body.strip_prefix(XMP_PREFIX)):
            contents.xmp = contents.xmp or xmp.read_bytes()
        elif marker == APP2 and (profile := body.strip_prefix(_PROFILE_PREFIX)):
            profile_chunks.append(profile.get_subspan(_PROFILE_SEQUENCE_BYTES))
        elif marker == APP13:
            contents.iptc = contents.iptc or _extract_iptc(body.read_bytes())
        elif marker != _COMMENT and not APP0 <= marker <= APP15:
            tables.append(body)
    if has_stray_bytes(header):  # Existing libraries store the whole file's digest for these.
        contents.image_data = file.iter_blocks()
    return contents


def parse_fuji_raw(file: Span) -> FileContents:
    preview_offset, preview_size, _, _, sensor_offset, sensor_size = file.unpack_struct(
        ">6I", _FUJI_DIRECTORY_OFFSET
    )
    preview = file.get_subspan(preview_offset, preview_size)
    sensor = iter_span_samples([file.get_subspan(sensor_offset, sensor_size)])
    digest_whole_file = has_stray_bytes(iter_segments(preview))
    return replace(
        parse_jpeg(preview), image_data=file.iter_blocks() if digest_whole_file else sensor
    )


def _iter_image_data(
    tables: list[Span], profile_chunks: list[Span], scans: Span
) -> Iterator[bytes]:
    yield from iter_span_blocks(tables + profile_chunks)
    yield from _iter_scan_blocks(scans)


def _iter_scan_blocks(scans: Span) -> Iterator[bytes]:
    """Yield the bytes of `scans` before the end marker, reading each byte once.

    Phones and photo managers append their own data after the marker.
    """
    for offset in range(0, scans.size, _SCAN_BLOCK_BYTES):
        remainder = scans.get_subspan(offset)
        block = remainder.read_head(_SCAN_BLOCK_BYTES + 1)  # The marker may span two blocks.
        data = np.frombuffer(block, np.uint8)  # Several times as fast as `bytes.find`.
        is_end_marker = (data[:-1] == END_MARKER[0]) & (data[1:] == END_MARKER[1])
        if is_end_marker.any():
            yield block[: is_end_marker.argmax()]
            return
        yield block[:_SCAN_BLOCK_BYTES]


def _extract_iptc(resources: bytes) -> bytes:
    """Return the IPTC data from Photoshop's image `resources`.

    A resource consists of a name padded to an even length, a size, and the data.
    """
    remainder = resources.partition(_IPTC_RESOURCE)[2]
    offset = (remainder[0] + 2) // 2 * 2 if remainder else 0
    size = int.from_bytes(remainder[offset : offset + 4])
    return remainder[offset + 4 : offset + 4 + size]
