"""Embed XMP in a photo file, preserving its image data and other metadata."""

import struct
import zlib
from collections.abc import Callable

from PIL.ExifTags import Base as Tag

from beautydesk.photos.containers import chunks, jpeg
from beautydesk.photos.containers.contents import MalformedDataError, Span
from beautydesk.photos.embed.heif import embed_in_heif
from beautydesk.photos.suffixes import get_suffix, is_raw

_SEGMENT_HEADER_SIZE = 4
_MULTI_PICTURE_PREFIX = b"MPF\0"
_CHUNK_HEADER_SIZE, _CHUNK_CRC_SIZE = 8, 4
_UNCOMPRESSED_ITXT_HEADER = bytes(4)  # Not compressed, and with no language or translated keyword.
_TIFF_BYTE_ORDERS = {b"II*\0": "<", b"MM\0*": ">"}
_TIFF_BYTE_TYPE = 1


def embed_xmp(path: str, xmp: bytes) -> bytes | None:
    """Return the bytes of `path` with its XMP replaced by `xmp`, or None if unsupported."""
    with open(path, "rb") as stream:
        file = Span.from_file(stream)
        head = file.read_head(len(chunks.PNG_SIGNATURE))
        embed: Callable[[Span, bytes], bytes]
        if head.startswith(jpeg.START_MARKER):
            embed = _embed_in_jpeg
        elif head == chunks.PNG_SIGNATURE:
            embed = _embed_in_png
        elif head[:4] in _TIFF_BYTE_ORDERS and (get_suffix(path) == ".dng" or not is_raw(path)):
            embed = _embed_in_tiff
        elif head.endswith(b"ftyp"):
            embed = embed_in_heif
        else:
            return None
        try:
            return embed(file, xmp)
        # The second is a length that its field cannot hold.
        except MalformedDataError, struct.error:
            return None


def _embed_in_jpeg(file: Span, xmp: bytes) -> bytes:
    *header, _ = jpeg.iter_segments(file)
    if jpeg.has_stray_bytes(header):  # Any edit would change the photo's digest in the library.
        raise MalformedDataError
    start = end = len(jpeg.START_MARKER)
    has_offset_table = False
    for marker, body in header:
        if marker == jpeg.APP1 and body.strip_prefix(jpeg.XMP_PREFIX):
            if has_offset_table:  # Changing this segment's length would invalidate the offsets.
                raise MalformedDataError
            start, end = body.start - _SEGMENT_HEADER_SIZE, body.end
            break
        has_offset_table |= bool(body.strip_prefix(_MULTI_PICTURE_PREFIX))
        is_leading = marker == jpeg.APP0 or body.strip_prefix(jpeg.EXIF_PREFIX)
        if is_leading and not has_offset_table:
            start = end = body.end
    body_bytes = jpeg.XMP_PREFIX + xmp
    segment = struct.pack(">BBH", 0xFF, jpeg.APP1, len(body_bytes) + 2) + body_bytes
    return file.read_head(start) + segment + file.get_subspan(end).read_bytes()


def _embed_in_png(file: Span, xmp: bytes) -> bytes:
    first_chunk, *other_chunks = chunks.iter_png_chunks(file)
    start = end = first_chunk.body.end + _CHUNK_CRC_SIZE
    for kind, body in other_chunks:
        if kind == b"iTXt" and body.strip_prefix(chunks.PNG_XMP_PREFIX):
            start, end = body.start - _CHUNK_HEADER_SIZE, body.end + _CHUNK_CRC_SIZE
    text = chunks.PNG_XMP_PREFIX + _UNCOMPRESSED_ITXT_HEADER + xmp
    chunk = len(text).to_bytes(4) + b"iTXt" + text + zlib.crc32(b"iTXt" + text).to_bytes(4)
    return file.read_head(start) + chunk + file.get_subspan(end).read_bytes()


def _embed_in_tiff(file: Span, xmp: bytes) -> bytes:
    """Append `xmp` and a new first directory, so that existing offsets stay valid."""
    byte_order = _TIFF_BYTE_ORDERS[file.read_head(4)]
    (directory_offset,) = file.unpack_struct(f"{byte_order}I", 4)
    (entry_count,) = file.unpack_struct(f"{byte_order}H", directory_offset)
    entry = struct.Struct(f"{byte_order}HHII")
    table = file.get_subspan(directory_offset + 2, entry_count * entry.size)
    data = _pad_to_even(file.read_bytes())
    entries = {fields[0]: fields for fields in entry.iter_unpack(table.read_bytes())}
    entries[Tag.XMLPacket] = (Tag.XMLPacket, _TIFF_BYTE_TYPE, len(xmp), len(data))
    return b"".join(
        [
            data[:4],
            struct.pack(f"{byte_order}I", len(data) + len(_pad_to_even(xmp))),
            data[8:],
            _pad_to_even(xmp),
            struct.pack(f"{byte_order}H", len(entries)),
            *(entry.pack(*entries[tag]) for tag in sorted(entries)),
            file.get_subspan(table.end, 4).read_bytes(),  # Offset of the next directory.
        ]
    )


def _pad_to_even(data: bytes) -> bytes:
    return data + bytes(len(data) % 2)
