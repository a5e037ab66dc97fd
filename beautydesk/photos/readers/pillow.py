"""Reader for the formats that Pillow decodes only at full size."""

import numpy as np
from PIL import Image

from beautydesk.photos.colour import ColourSpace
from beautydesk.photos.readers.reader import Reader
from beautydesk.util.arrays import Array

_STRIP_PIXELS = 4_000_000


class PillowReader(Reader):
    def __init__(self, image: Image.Image, colour_space: ColourSpace, orientation: int) -> None:
        self._image = image
        self.size = image.size
        self.colour_space = colour_space
        self.orientation = orientation
        self.may_be_transparent = image.has_transparency_data

    def decode_pixels(self, downscale: int) -> Array:
        return flatten_image(self._image, downscale)

    def decode_rgba(self) -> Image.Image | None:
        return self._image.convert("RGBA") if self.may_be_transparent else None


def flatten_image(image: Image.Image, downscale: int) -> Array:
    """Return `image` as an opaque 8-bit array, reduced by the factor `downscale`.

    Converts in strips, so that a large photo is never in memory twice.
    """
    image.load()
    width, height = image.size
    strip_height = max(1, _STRIP_PIXELS // (width * downscale)) * downscale
    if strip_height >= height:
        return _convert_and_downscale(image, downscale)
    channel_shape = _convert_and_downscale(image.crop((0, 0, 1, 1)), 1).shape[2:]
    result = np.empty((-(-height // downscale), -(-width // downscale), *channel_shape), np.uint8)
    for top in range(0, height, strip_height):
        strip = _convert_and_downscale(
            image.crop((0, top, width, min(height, top + strip_height))), downscale
        )
        result[top // downscale :][: len(strip)] = strip
    return result


def _convert_and_downscale(image: Image.Image, downscale: int) -> Array:
    image = _to_8_bit(image)
    return np.asarray(image.reduce(downscale) if downscale > 1 else image)


def _to_8_bit(image: Image.Image) -> Image.Image:
    """Return `image` composited on white, in mode L, RGB or CMYK."""
    if image.mode.startswith("I") or image.mode == "F":
        # Pillow's own conversion clips these to white instead of scaling them.
        scale = 255 if image.mode == "F" else 1 / 257
        return Image.fromarray((np.asarray(image) * scale).clip(0, 255).round().astype(np.uint8))
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        composited = Image.alpha_composite(white, image.convert("RGBA"))
        return composited.convert("L" if image.mode in ("L", "LA") else "RGB")
    return image if image.mode in ("L", "RGB", "CMYK") else image.convert("RGB")
