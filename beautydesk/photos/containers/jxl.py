"""Parse JPEG XL (ISO/IEC 18181) boxes."""

from contextlib import suppress

from beautydesk.photos.containers.boxes import Box, extract_exif, iter_boxes
from beautydesk.photos.containers.contents import (
    MAX_METADATA_BYTES,
    FileContents,
    MalformedDataError,
    Span,
    iter_span_blocks,
)

_CODESTREAM_SIGNATURE = b"\xff\x0a"
SIGNATURES = (_CODESTREAM_SIGNATURE, b"\0\0\0\x0cJXL \r\n\x87\n")


def parse_jxl(file: Span) -> FileContents:
    # The orientation is part of the codestream, and the decoder applies it.
    if file.strip_prefix(_CODESTREAM_SIGNATURE):
        return FileContents(file.iter_blocks(), orientation=1)
    stream: list[Span] = []
    contents = FileContents(iter_span_blocks(stream), orientation=1)
    for kind, body in map(_decompress_box, iter_boxes(file)):
        if kind == b"jxlc":
            stream.append(body)
        elif kind == b"jxlp":
            stream.append(body.get_subspan(4))
        elif kind == b"Exif":
            contents.exif = extract_exif(body)
        elif kind == b"xml ":
            contents.xmp = body.read_bytes()
    if not stream:
        raise MalformedDataError
    return contents


def _decompress_box(box: Box) -> Box:
    if box.kind != b"brob":
        return box
    import imagecodecs

    with suppress(RuntimeError, ValueError):
        data = imagecodecs.brotli_decode(
            box.body.get_subspan(4).read_bytes(), out=MAX_METADATA_BYTES
        )
        return Box(box.body.read_head(4), Span.from_bytes(bytes(data)))
    return box
