"""The parsed contents of a photo file, and lazy access to byte ranges of a file."""

import io
import os
import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, BinaryIO, NamedTuple, Self

MAX_METADATA_BYTES = 16 << 20
_BLOCK_BYTES = 1 << 20
_MIN_SAMPLED_BYTES = 1 << 20
_SAMPLE_BYTES, _SAMPLE_STRIDE = 16 << 10, 512 << 10


class MalformedDataError(Exception):
    """The data violates its format's specification."""


@dataclass(slots=True)
class Span:
    """A byte range of an open file."""

    file: BinaryIO
    start: int
    size: int

    @classmethod
    def from_file(cls, file: BinaryIO) -> Self:
        return cls(file, 0, file.seek(0, os.SEEK_END))

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        return cls.from_file(io.BytesIO(data))

    @property
    def end(self) -> int:
        return self.start + self.size

    def get_subspan(self, start: int, size: int | None = None) -> Span:
        """Return `size` bytes from the relative offset `start`, by default up to the end.

        Raises `MalformedDataError` if the range is out of bounds.
        """
        if size is None:
            size = self.size - start
        if start < 0 or size < 0 or start + size > self.size:
            raise MalformedDataError
        return Span(self.file, self.start + start, size)

    def read_bytes(self) -> bytes:
        return self.read_head(self.size)

    def read_head(self, size: int) -> bytes:
        """Return the first `size` bytes, or all bytes if the span is shorter."""
        self.file.seek(self.start)
        return self.file.read(min(size, self.size))

    def strip_prefix(self, prefix: bytes) -> Span | None:
        """Return the span after `prefix`, or None if it does not start with `prefix`."""
        return self.get_subspan(len(prefix)) if self.read_head(len(prefix)) == prefix else None

    def unpack_struct(self, layout: str, offset: int = 0) -> tuple[Any, ...]:
        """Unpack the `struct` format `layout` at `offset`."""
        try:
            return struct.unpack(
                layout, self.get_subspan(offset, struct.calcsize(layout)).read_bytes()
            )
        except struct.error as error:
            raise MalformedDataError from error

    def read_uint(self, offset: int, size: int) -> int:
        """Return the big-endian unsigned integer of `size` bytes at `offset`."""
        return int.from_bytes(self.get_subspan(offset, size).read_bytes())

    def iter_blocks(self) -> Iterator[bytes]:
        for offset in range(0, self.size, _BLOCK_BYTES):
            yield self.get_subspan(offset).read_head(_BLOCK_BYTES)


class ColourEncoding(NamedTuple):
    """An image's primaries and transfer function, as ITU-T H.273 code points."""

    primaries: int
    transfer: int
    chromaticities: tuple[float, ...] = ()
    """Overrides `primaries`: CIE x and y of red, green and blue. The white point is D65."""
    gamma: float = 0
    """Overrides `transfer` if non-zero."""


@dataclass
class FileContents:
    image_data: Iterable[bytes]
    """The bytes that determine the pixels, excluding metadata. Read lazily."""
    exif: Span | None = None
    """The EXIF block, starting at its TIFF header."""
    exif_ifd: Span | None = None
    """The Exif IFD (capture settings), in formats that give it a separate TIFF header."""
    xmp: bytes = b""
    iptc: bytes = b""
    orientation: int | None = None
    """Set for formats whose container defines the orientation and overrides EXIF."""
    colour_encoding: ColourEncoding | None = None
    bit_depth: int | None = None


def iter_span_blocks(spans: Iterable[Span]) -> Iterator[bytes]:
    for span in spans:
        yield from span.iter_blocks()


def iter_span_samples(spans: list[Span]) -> Iterator[bytes]:
    """Yield the total size and evenly spaced samples of `spans`, or all data if small.

    Used for RAW files, which are large and whose sensor noise makes any sample unique.
    """
    total_size = sum(span.size for span in spans)
    if total_size < _MIN_SAMPLED_BYTES:
        yield from iter_span_blocks(spans)
        return
    yield total_size.to_bytes(8)
    offset = 0
    for span in spans:
        while offset < span.size:
            yield span.get_subspan(offset).read_head(_SAMPLE_BYTES)
            offset += _SAMPLE_STRIDE
        offset -= span.size
