"""Encode and save generated images."""

import io
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image
from PIL.ExifTags import IFD
from PIL.ExifTags import Base as Tag
from PIL.PngImagePlugin import PngInfo

from beautydesk.photos.containers.contents import MalformedDataError
from beautydesk.photos.decode import Photo
from beautydesk.photos.metadata import read_descriptive_metadata
from beautydesk.photos.xmp import DUBLIN_CORE, Xmp
from beautydesk.util.arrays import Array, Pixels
from beautydesk.util.errors import UnreadablePhotoError, UserError
from beautydesk.util.progress import Progress, no_progress
from beautydesk.util.storage import write_atomically

_SOFTWARE_NAME = "BeautyDesk"
_MORPH_PROCESS_NAME = "BeautyDesk morph"
_STILL_OPTIONS: dict[str, dict[str, Any]] = {
    "JPEG": {"quality": 96, "subsampling": 0},
    "PNG": {"compress_level": 1},
    "WEBP": {"quality": 96, "method": 0},
    "TIFF": {},
    "BMP": {},
    "AVIF": {"quality": 90, "speed": 9},
    "HEIF": {"quality": 90},
}
_OPAQUE_FORMATS = ("JPEG", "BMP")
_ANIMATION_OPTIONS: dict[str, dict[str, Any]] = {"GIF": {}, "WEBP": {"quality": 88}, "PNG": {}}


class Credits(NamedTuple):
    """The metadata that an output image inherits from its source. Never the location."""

    creators: tuple[str, ...] = ()
    rights: str = ""
    capture_date: str = ""
    """In EXIF's date format."""
    utc_offset: str = ""
    """Of `capture_date`, such as `-07:00`."""
    is_morph: bool = False
    """Marks the output for `is_morph_output`. It is never inherited."""

    @classmethod
    def from_photo(cls, photo: Photo) -> Credits:
        """Read the credits of `photo`.

        XMP takes precedence, since EXIF and IPTC often hold a misencoded or truncated copy.
        """
        legacy_texts, xmp = read_descriptive_metadata(photo.contents), Xmp()
        with suppress(MalformedDataError):
            xmp = Xmp(photo.contents.xmp)

        def get_texts(name: str) -> list[str]:
            xmp_texts = [text.strip() for text in xmp.get_texts(DUBLIN_CORE + name) if text.strip()]
            return xmp_texts or legacy_texts.get(name, [])

        capture_date = photo.read_exif().get_ifd(IFD.Exif).get(Tag.DateTimeOriginal)
        return cls(
            creators=tuple(dict.fromkeys(get_texts("creator"))),
            rights=next(iter(get_texts("rights")), ""),
            capture_date=capture_date if isinstance(capture_date, str) else "",
        )


NO_CREDITS = Credits()


def get_output_format(target: Path, animated: bool = False) -> str:
    """Return Pillow's format name for the suffix of `target`, or raise `UserError`."""
    image_format = Image.registered_extensions().get(target.suffix.lower(), "")
    if image_format not in (_ANIMATION_OPTIONS if animated else _STILL_OPTIONS):
        suffixes = ".gif, .webp or .png" if animated else ".jpg, .png, .webp, .tif, .avif or .heic"
        raise UserError(f"Cannot save {target.name}. Use one of the extensions {suffixes}.")
    return image_format


def is_morph_output(path: Path) -> bool:
    """Return whether `path` is a morph that no other program has saved since."""
    with suppress(UnreadablePhotoError), Photo(path) as photo:
        exif = photo.read_exif()
        tags = exif.get(Tag.Software), exif.get(Tag.ProcessingSoftware)
        return tags == (_SOFTWARE_NAME, _MORPH_PROCESS_NAME)
    return False


def save_image(
    pixels: Array, target: Path, credits: Credits = NO_CREDITS, progress: Progress = no_progress
) -> None:
    """Save sRGB `pixels`, optionally with alpha, to `target`."""
    data = encode_image(pixels, target, credits)
    with write_atomically(target, progress) as temporary_path:
        temporary_path.write_bytes(data)


def encode_image(pixels: Array, target: Path, credits: Credits = NO_CREDITS) -> bytes:
    """Return sRGB `pixels`, optionally with alpha, in the format of the suffix of `target`.

    An image whose three channels are equal is encoded as greyscale.
    """
    image_format, image = get_output_format(target), Image.fromarray(pixels)
    if image.has_transparency_data and image_format in _OPAQUE_FORMATS:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
    if all(np.array_equal(pixels[..., 0], pixels[..., channel]) for channel in (1, 2)):
        image = image.convert("LA" if image.has_transparency_data else "L")
    options = _STILL_OPTIONS[image_format] | _build_metadata_options(image_format, credits)
    try:
        image.save(encoded := io.BytesIO(), image_format, **options)
    except (OSError, ValueError) as error:
        raise UserError(f"Cannot save {target.name}: {error}. Try .jpg or .png.") from error
    return encoded.getvalue()


def encode_jpeg(pixels: Pixels, credits: Credits) -> bytes:
    encoded = io.BytesIO()
    Image.fromarray(pixels).save(
        encoded, "JPEG", **_STILL_OPTIONS["JPEG"], **_build_metadata_options("JPEG", credits)
    )
    return encoded.getvalue()


def save_animation(
    frames: Iterable[Pixels],
    frame_duration_ms: int,
    target: Path,
    credits: Credits = NO_CREDITS,
    progress: Progress = no_progress,
) -> None:
    image_format = get_output_format(target, animated=True)
    images = [Image.fromarray(frame) for frame in frames]
    if image_format == "GIF":  # One palette for all frames, or the colours flicker.
        palette = images[0].quantize(256, Image.Quantize.MEDIANCUT)
        images = [image.quantize(palette=palette) for image in images]
    options = {
        "duration": frame_duration_ms,
        "loop": 0,
        **_ANIMATION_OPTIONS[image_format],
        **_build_metadata_options(image_format, credits),
    }
    with write_atomically(target, progress) as temporary_path:
        images[0].save(
            temporary_path, image_format, save_all=True, append_images=images[1:], **options
        )


def _build_metadata_options(image_format: str, credits: Credits) -> dict[str, Any]:
    """Return Pillow's save options that write `credits` in `image_format`. BMP ignores them."""
    if image_format == "GIF":
        return {"comment": "\n".join([*credits.creators, credits.rights]).strip()}
    exif = Image.Exif()
    exif[Tag.Software] = _SOFTWARE_NAME
    if credits.is_morph:
        exif[Tag.ProcessingSoftware] = _MORPH_PROCESS_NAME
    texts_by_name = {}
    # Given a str, Pillow replaces non-ASCII characters with question marks. Readers expect UTF-8.
    if credits.creators:
        exif[Tag.Artist] = "; ".join(credits.creators).encode()
        texts_by_name["creator"] = list(credits.creators)
    if credits.rights:
        exif[Tag.Copyright] = credits.rights.encode()
        texts_by_name["rights"] = [credits.rights]
    if credits.capture_date:
        exif[IFD.Exif] = {Tag.DateTimeOriginal: credits.capture_date} | (
            {Tag.OffsetTimeOriginal: credits.utc_offset} if credits.utc_offset else {}
        )
    xmp = Xmp().add_dublin_core(texts_by_name).document
    if image_format == "TIFF":
        return {"tiffinfo": {**exif, Tag.XMLPacket: xmp}}
    if image_format == "PNG":
        chunks = PngInfo()
        chunks.add_itxt("XML:com.adobe.xmp", xmp.decode())
        return {"exif": exif.tobytes(), "pnginfo": chunks}
    return {"exif": exif.tobytes(), "xmp": xmp}
