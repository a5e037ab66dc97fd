"""Parse PNG, WebP and GIF, which are sequences of typed chunks."""

import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from beautydesk.photos.containers.contents import (
    MAX_METADATA_BYTES,
    ColourEncoding,
    FileContents,
    MalformedDataError,
    Span,
    iter_span_blocks,
)
from beautydesk.photos.containers.jpeg import EXIF_PREFIX

PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
PNG_XMP_PREFIX = b"XML:com.adobe.xmp\0"
_PNG_IMAGE_CHUNKS = {b"IHDR", b"PLTE", b"tRNS", b"iCCP", b"cICP", b"IDAT", b"fdAT"}
_PNG_HEX_EXIF = (b"Raw profile type exif\0", b"Raw profile type APP1\0")
_WEBP_HEADER_SIZE = 12
_WEBP_IMAGE_CHUNKS = {b"ICCP", b"ALPH", b"VP8 ", b"VP8L", b"ANMF"}
_GIF_VERSION_SIZE, _GIF_SCREEN_SIZE, _GIF_FRAME_SIZE = 6, 7, 10
_GIF_CONTROL = b"!\xf9"
_GIF_XMP_PREFIX = b"!\xff\x0bXMP DataXMP"
_GIF_XMP_TRAILER_SIZE = 258


class Chunk(NamedTuple):
    kind: bytes
    body: Span


def iter_png_chunks(file: Span) -> Iterator[Chunk]:
    offset = len(PNG_SIGNATURE)
    kind = b""
    while kind != b"IEND":
        size, kind = file.unpack_struct(">I4s", offset)
        yield Chunk(kind, file.get_subspan(offset + 8, size))
        offset += size + 12


def parse_png(file: Span) -> FileContents:
    chunks = list(iter_png_chunks(file))
    # Sorted by type, because a tool may move a chunk when it writes its own.
    image_chunks = sorted(
        (c for c in chunks if c.kind in _PNG_IMAGE_CHUNKS), key=lambda chunk: chunk.kind
    )
    contents = FileContents(iter_span_blocks(chunk.body for chunk in image_chunks))
    for kind, body in chunks:
        if kind == b"eXIf":
            contents.exif = body.strip_prefix(EXIF_PREFIX) or body
        elif kind == b"iTXt" and (text := body.strip_prefix(PNG_XMP_PREFIX)):
            contents.xmp = _decode_itxt(text.read_bytes())
        elif kind in (b"tEXt", b"zTXt") and body.read_head(32).startswith(_PNG_HEX_EXIF):
            contents.exif = contents.exif or _decode_hex_exif(kind, body.read_bytes())
        elif kind == b"cICP":
            contents.colour_encoding = ColourEncoding(*body.unpack_struct("BB"))
    return contents


def _decode_itxt(data: bytes) -> bytes:
    """Return the text after the two compression bytes, language and translated keyword."""
    text = data[2:].split(b"\0", 2)[-1]
    return _decompress_zlib(text) if any(data[:1]) else text


def _decode_hex_exif(kind: bytes, chunk: bytes) -> Span | None:
    """Decode EXIF as exiv2 and ImageMagick write it: name, length, hexadecimal bytes."""
    text = chunk.partition(b"\0")[2]
    tokens = (_decompress_zlib(text[1:]) if kind == b"zTXt" else text).split()
    with suppress(ValueError):
        return Span.from_bytes(
            bytes.fromhex(b"".join(tokens[2:]).decode()).removeprefix(EXIF_PREFIX)
        )
    return None


def _decompress_zlib(data: bytes) -> bytes:
    with suppress(zlib.error):
        return zlib.decompressobj().decompress(data, MAX_METADATA_BYTES)
    return b""


def parse_webp(file: Span) -> FileContents:
    image_spans: list[Span] = []
    contents = FileContents(iter_span_blocks(image_spans))
    offset = _WEBP_HEADER_SIZE
    end = file.unpack_struct("<I", 4)[0] + 8
    while offset < end:
        kind, size = file.unpack_struct("<4sI", offset)
        body = file.get_subspan(offset + 8, size)
        if kind in _WEBP_IMAGE_CHUNKS:
            image_spans.append(body)
        elif kind == b"EXIF":
            contents.exif = body.strip_prefix(EXIF_PREFIX) or body
        elif kind == b"XMP ":
            contents.xmp = body.read_bytes()
        offset += 8 + size + size % 2
    if not image_spans:
        raise MalformedDataError
    return contents


def parse_gif(file: Span) -> FileContents:
    screen_size = _GIF_SCREEN_SIZE + _get_palette_size(file.read_uint(_GIF_VERSION_SIZE + 4, 1))
    image_spans = [file.get_subspan(_GIF_VERSION_SIZE, screen_size)]
    contents = FileContents(iter_span_blocks(image_spans), orientation=1)
    offset = _GIF_VERSION_SIZE + screen_size
    while (prefix := file.get_subspan(offset).read_head(2))[:1] in (b",", b"!"):
        is_frame = prefix.startswith(b",")
        end = offset + 2
        if is_frame:
            end = (
                offset
                + _GIF_FRAME_SIZE
                + _get_palette_size(file.read_uint(offset + _GIF_FRAME_SIZE - 1, 1))
                + 1
            )
        while size := file.read_uint(end, 1):
            end += size + 1
        block = file.get_subspan(offset, end + 1 - offset)
        if is_frame or prefix == _GIF_CONTROL:
            image_spans.append(block)
        elif xmp := block.strip_prefix(_GIF_XMP_PREFIX):
            contents.xmp = xmp.read_bytes()[:-_GIF_XMP_TRAILER_SIZE]
        offset += block.size
    return contents


def _get_palette_size(flags: int) -> int:
    return 3 << ((flags & 7) + 1) if flags & 0x80 else 0
