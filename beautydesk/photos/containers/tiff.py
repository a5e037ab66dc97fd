"""Parse TIFF and BigTIFF, the structure of EXIF and of most camera RAW files."""

import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from PIL.ExifTags import Base as Tag

from beautydesk.photos.containers.contents import (
    FileContents,
    MalformedDataError,
    Span,
    iter_span_blocks,
    iter_span_samples,
)

SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+", b"IIRO", b"IIRS", b"MMOR", b"IIU\0")
"""Standard TIFF, BigTIFF, Olympus and Panasonic."""
_BIGTIFF_VERSION = 43
_RAW_SIGNATURE = re.compile(rb"IIR|MMO|.{8}CR", re.DOTALL)  # Olympus and Canon.
_RAW_PHOTOMETRICS = (32803, 34892)
_MAX_DIRECTORIES = 256
_PANASONIC_SENSOR_TAG = 0x118
_PANASONIC_PREVIEW_TAG = 0x2E
_TYPE_SIZES = {3: 2, 4: 4, 5: 8, 8: 2, 9: 4, 10: 8, 11: 4, 12: 8, 13: 4, 16: 8, 17: 8, 18: 8}
_INTEGER_FORMATS = {1: "B", 3: "H", 4: "I", 8: "h", 9: "i", 13: "I", 16: "Q", 18: "Q"}
_LAYOUT_TAGS = (
    Tag.ImageWidth,
    Tag.ImageLength,
    Tag.BitsPerSample,
    Tag.Compression,
    Tag.PhotometricInterpretation,
    Tag.ColorMap,
    Tag.Predictor,
    Tag.ExtraSamples,
    Tag.SampleFormat,
)


class _Field(NamedTuple):
    kind: int
    length: int
    offset: int
    """File offset of the value if it is stored inline, otherwise of the pointer to it."""


class TiffDirectory:
    """The image file directory (IFD) at `offset`, by default the file's first."""

    def __init__(self, file: Span, offset: int | None = None) -> None:
        self._file = file
        self._byte_order = "<" if file.read_head(2) == b"II" else ">"
        is_bigtiff = self._unpack_int("H", 2) == _BIGTIFF_VERSION
        self._offset_format = "Q" if is_bigtiff else "I"
        self._offset_size = 8 if is_bigtiff else 4
        if offset is None:
            offset = self._unpack_int(self._offset_format, self._offset_size)
        count_format = "Q" if is_bigtiff else "H"
        entry = struct.Struct(f"{self._byte_order}HH{self._offset_format}{self._offset_size}x")
        table_offset = offset + struct.calcsize(count_format)
        table = file.get_subspan(table_offset, self._unpack_int(count_format, offset) * entry.size)
        self._end = table_offset + table.size
        self._fields = {
            tag: _Field(kind, length, table_offset + (index + 1) * entry.size - self._offset_size)
            for index, (tag, kind, length) in enumerate(entry.iter_unpack(table.read_bytes()))
        }

    def read_bytes(self, tag: int) -> bytes:
        if tag not in self._fields:
            return b""
        kind, length, offset = self._fields[tag]
        size = length * _TYPE_SIZES.get(kind, 1)
        if size > self._offset_size:
            offset = self._unpack_int(self._offset_format, offset)
        return self._file.get_subspan(offset, size).read_bytes()

    def read_ints(self, tag: int) -> list[int]:
        code = _INTEGER_FORMATS.get(self._fields[tag].kind) if tag in self._fields else None
        if code is None:
            return []
        return [
            number
            for (number,) in struct.iter_unpack(self._byte_order + code, self.read_bytes(tag))
        ]

    def read_int(self, tag: int, default: int = 0) -> int:
        return next(iter(self.read_ints(tag)), default)

    def read_signed_rational(self, tag: int) -> float:
        numerator, denominator = Span.from_bytes(self.read_bytes(tag) or bytes(8)).unpack_struct(
            f"{self._byte_order}ii"
        )
        return numerator / denominator if denominator else 0

    def read_subdirectories(self, tag: int) -> list[TiffDirectory]:
        return [TiffDirectory(self._file, offset) for offset in self.read_ints(tag)]

    def read_next_offset(self) -> int:
        return self._unpack_int(self._offset_format, self._end)

    def _unpack_int(self, code: str, offset: int) -> int:
        return self._file.unpack_struct(self._byte_order + code, offset)[0]


def parse_tiff(file: Span) -> FileContents:
    first_directory = TiffDirectory(file)
    xmp = first_directory.read_bytes(Tag.XMLPacket)
    return FileContents(
        _iter_image_data(file, first_directory),
        exif=file,
        xmp=xmp,
        iptc=first_directory.read_bytes(Tag.IPTCNAA),
    )


def _iter_image_data(file: Span, first_directory: TiffDirectory) -> Iterator[bytes]:
    if first_directory.read_bytes(_PANASONIC_PREVIEW_TAG):
        yield from iter_span_samples(
            [file.get_subspan(first_directory.read_int(_PANASONIC_SENSOR_TAG))]
        )
        return
    images = [
        image for image in _iter_directories(file, first_directory) if _get_data_spans(file, image)
    ]
    if not images:
        raise MalformedDataError
    is_raw = _RAW_SIGNATURE.match(file.read_head(10)) or any(
        image.read_int(Tag.PhotometricInterpretation) in _RAW_PHOTOMETRICS for image in images
    )
    for image in images:
        yield repr([image.read_ints(tag) for tag in _LAYOUT_TAGS]).encode()
        yield image.read_bytes(Tag.InterColorProfile) + image.read_bytes(Tag.JPEGTables)
        spans = _get_data_spans(file, image)
        yield from iter_span_samples(spans) if is_raw else iter_span_blocks(spans)


def _get_data_spans(file: Span, image: TiffDirectory) -> list[Span]:
    starts = image.read_ints(Tag.TileOffsets) or image.read_ints(Tag.StripOffsets)
    sizes = image.read_ints(Tag.TileByteCounts) or image.read_ints(Tag.StripByteCounts)
    if len(starts) != len(sizes) or sum(sizes) > file.size:
        raise MalformedDataError
    return [
        file.get_subspan(start, size) for start, size in zip(starts, sizes, strict=True) if size
    ]


def _iter_directories(file: Span, directory: TiffDirectory) -> Iterator[TiffDirectory]:
    for _ in range(_MAX_DIRECTORIES):
        yield directory
        yield from directory.read_subdirectories(Tag.SubIFDs)
        next_directory = None
        with suppress(MalformedDataError):  # Some writers end the chain with an invalid offset.
            next_directory = (
                TiffDirectory(file, offset) if (offset := directory.read_next_offset()) else None
            )
        if next_directory is None:
            return
        directory = next_directory
