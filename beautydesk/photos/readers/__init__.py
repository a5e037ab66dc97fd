"""Select the decoder for a file: RAW by suffix, other formats by content."""

import warnings

import pillow_heif
from PIL import Image, UnidentifiedImageError

from beautydesk.photos.colour import ColourSpace, needs_transfer_conversion
from beautydesk.photos.containers import get_orientation
from beautydesk.photos.containers.contents import FileContents, Span
from beautydesk.photos.containers.jpeg import START_MARKER as JPEG_START
from beautydesk.photos.containers.jxl import SIGNATURES as JXL_STARTS
from beautydesk.photos.metadata import is_adobe_rgb
from beautydesk.photos.readers.heif import HdrAvifReader, HeifReader
from beautydesk.photos.readers.jpeg import JpegReader
from beautydesk.photos.readers.pillow import PillowReader
from beautydesk.photos.readers.reader import Reader
from beautydesk.photos.suffixes import is_raw

_FORMATS = ("PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF", "HEIF")

pillow_heif.register_heif_opener(depth_images=False, aux_images=False)
Image.MAX_IMAGE_PIXELS = None  # `Photo` has a limit of its own.
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.")  # Odd metadata is common.


def open_reader(path: str, file: Span, contents: FileContents) -> Reader:
    """Return the reader for `file`, retrying without its EXIF block if opening fails."""
    try:
        return _create_reader(path, file, contents)
    except UnidentifiedImageError, SyntaxError, ValueError, RuntimeError:
        if not contents.exif:
            raise
    # Some decoders reject a photo whose EXIF block is malformed, so mask the block's identifier.
    return _create_reader(
        path, Span.from_bytes(file.read_bytes().replace(b"Exif", b"skip", 1)), contents
    )


def _create_reader(path: str, file: Span, contents: FileContents) -> Reader:
    head = file.read_head(16)
    if head.startswith(JPEG_START):
        return JpegReader(file.file, get_orientation(contents), is_adobe_rgb(contents))
    if head.startswith(JXL_STARTS):
        from beautydesk.photos.readers.jxl import JxlReader

        return JxlReader(file)
    if is_raw(path):
        from beautydesk.photos.readers.raw import open_raw

        return open_raw(path, file, contents)
    image = Image.open(file.file, formats=_FORMATS)
    colour_space = _get_colour_space(image, contents)
    if image.format == "HEIF":
        return HeifReader(file.file, image, colour_space)
    if image.format == "AVIF" and needs_transfer_conversion(contents.colour_encoding):
        return HdrAvifReader(file, contents, image.size)
    # Pillow applies a TIFF's orientation while decoding.
    return PillowReader(
        image, colour_space, 1 if image.format == "TIFF" else get_orientation(contents)
    )


def _get_colour_space(image: Image.Image, contents: FileContents) -> ColourSpace:
    profile = image.info.get("icc_profile")
    if (
        isinstance(profile, bytes)
        and profile
        and not needs_transfer_conversion(contents.colour_encoding)
    ):
        return profile
    return contents.colour_encoding
