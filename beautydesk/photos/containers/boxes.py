"""Parse ISO base media boxes, used by HEIF, JPEG XL and Canon's CR3."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple

from beautydesk.photos.containers.contents import (
    FileContents,
    MalformedDataError,
    Span,
    iter_span_samples,
)

_HEADER_SIZE = 8
_SIZE_TO_END, _SIZE_64_BIT = 0, 1
XMP_UUID = bytes.fromhex("be7acfcb97a942e89c71999491e3afac")
_CANON_UUID = bytes.fromhex("85c0b687820f11e08111f4ce462b6a48")


class Box(NamedTuple):
    kind: bytes
    body: Span


def iter_boxes(span: Span) -> Iterator[Box]:
    """Yield the boxes in `span`, up to the first that is out of bounds.

    That is not an error, because phones append their own data.
    """
    offset = 0
    with suppress(MalformedDataError):
        while offset < span.size:
            size, kind = span.unpack_struct(">I4s", offset)
            header_size = _HEADER_SIZE
            if size == _SIZE_64_BIT:
                size = span.read_uint(offset + header_size, 8)
                header_size += 8
            elif size == _SIZE_TO_END:
                size = span.size - offset
            yield Box(kind, span.get_subspan(offset + header_size, size - header_size))
            offset += size


def find_box(span: Span, kind: bytes) -> Span:
    """Return the body of the first box of type `kind`, or raise `MalformedDataError`."""
    for box in iter_boxes(span):
        if box.kind == kind:
            return box.body
    raise MalformedDataError


def extract_exif(body: Span) -> Span | None:
    """Return the EXIF data in `body`, which starts with the offset of its TIFF header."""
    with suppress(MalformedDataError):
        return body.get_subspan(4 + body.read_uint(0, 4))
    return None


def parse_canon_raw(file: Span) -> FileContents:
    contents = FileContents(iter_span_samples([find_box(file, b"mdat")]))
    for _, body in [*iter_boxes(file), *iter_boxes(find_box(file, b"moov"))]:
        if xmp := body.strip_prefix(XMP_UUID):
            contents.xmp = xmp.read_bytes()
        elif canon := body.strip_prefix(_CANON_UUID):
            contents.exif = find_box(canon, b"CMT1")
            contents.exif_ifd = find_box(canon, b"CMT2")
    return contents


def read_clip_time(file: Span) -> datetime | None:
    """Return the creation time recorded in a MOV or MP4 file, if any."""
    with suppress(MalformedDataError, OverflowError):
        header = find_box(find_box(file, b"moov"), b"mvhd")
        is_64_bit = header.read_uint(0, 1)
        if seconds := header.read_uint(4, 8 if is_64_bit else 4):
            return datetime(1904, 1, 1) + timedelta(seconds=seconds)
    return None
