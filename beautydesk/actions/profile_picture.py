"""Save a square crop of a photo, without metadata, as a profile picture."""

from pathlib import Path
from typing import NamedTuple

from beautydesk.exchange.shared_copies import get_copy_name
from beautydesk.faces.face import Face
from beautydesk.photos.sharing import Shape, compute_square_crop, encode_for_sharing
from beautydesk.util.arrays import Pixels
from beautydesk.util.storage import write_unique_file

_PREVIEW_LONG_SIDE = 1600


class SquareCrop(NamedTuple):
    """A square in the upright photo, in units of the photo's long side."""

    left: float
    top: float
    side: float


class CropSource(NamedTuple):
    pixels: Pixels
    """The whole photo, at a resolution for display."""
    crop: SquareCrop
    """The default crop, which is that of a square copy."""


def load_crop_source(face: Face) -> CropSource:
    """Return the photo of `face` and its default crop. Raise `UserError` if it is unreadable."""
    from beautydesk.actions.view import load_whole_photo

    pixels = load_whole_photo(face, _PREVIEW_LONG_SIDE)
    height, width = pixels.shape[:2]
    left, top, right, _ = compute_square_crop(width, height, face.get_bounding_box(pixels))
    crop = SquareCrop(*(value / max(width, height) for value in (left, top, right - left)))
    return CropSource(pixels, crop)


def save_profile_picture(face: Face, crop: SquareCrop, directory: Path) -> Path:
    """Save `crop` of the photo of `face` in `directory` under an unused name. Return its path."""
    from beautydesk.actions.view import open_photo

    with open_photo(face) as photo:
        pixels = photo.decode_pixels(None)
    height, width = pixels.shape[:2]
    left, top, side = (round(value * max(width, height)) for value in crop)
    jpeg = encode_for_sharing(pixels[top : top + side, left : left + side], Shape.SQUARE)
    return write_unique_file(jpeg, directory / get_copy_name(face, Shape.SQUARE))
