"""Separate a photo file's image data from its metadata, without decoding either."""

import re
from contextlib import suppress

from PIL.ExifTags import Base as Tag

from beautydesk.photos.containers import boxes, chunks, heif, jpeg, jxl, tiff
from beautydesk.photos.containers.contents import FileContents, MalformedDataError, Span

_XMP_ORIENTATION = re.compile(rb"""tiff:Orientation(?:=["']|>)([1-8])""")


def parse_contents(file: Span) -> FileContents:
    """Parse `file` by its signature. If that fails, treat the whole file as image data."""
    head = file.read_head(16)
    with suppress(MalformedDataError):
        if head.startswith(jpeg.START_MARKER):
            return jpeg.parse_jpeg(file)
        if head.startswith(b"FUJIFILMCCD-RAW"):
            return jpeg.parse_fuji_raw(file)
        if head.startswith(tiff.SIGNATURES):
            return tiff.parse_tiff(file)
        if head.startswith(chunks.PNG_SIGNATURE):
            return chunks.parse_png(file)
        if head.startswith(b"RIFF"):
            return chunks.parse_webp(file)
        if head.startswith(b"GIF8"):
            return chunks.parse_gif(file)
        if head.startswith(jxl.SIGNATURES):
            return jxl.parse_jxl(file)
        if head.startswith(b"ftypcrx ", 4):
            return boxes.parse_canon_raw(file)
        if head.startswith(b"ftyp", 4):
            return heif.parse_heif(file)
    return FileContents(file.iter_blocks())


def get_orientation(contents: FileContents) -> int:
    """Return the EXIF orientation (1 to 8) that makes the stored pixels upright."""
    if contents.orientation:
        return contents.orientation
    with suppress(MalformedDataError):
        if contents.exif and (tag := tiff.TiffDirectory(contents.exif).read_int(Tag.Orientation)):
            return tag if 1 <= tag <= 8 else 1
    xmp_match = _XMP_ORIENTATION.search(contents.xmp)
    return int(xmp_match[1]) if xmp_match else 1
