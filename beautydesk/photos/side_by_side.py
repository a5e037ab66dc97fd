"""Render labelled images in a row above a caption."""

import textwrap
from collections.abc import Mapping

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from beautydesk.util.arrays import Pixels

_BACKGROUND_COLOUR, _LABEL_COLOUR, _CAPTION_COLOUR = (24, 24, 24), (240, 240, 240), (180, 180, 180)
# Fractions of an image's side length.
_GAP_FRACTION, _LABEL_FRACTION, _CAPTION_FRACTION = 0.02, 0.04, 0.032
_CAPTION_COLUMNS_PER_IMAGE = 55


def render_side_by_side(images_by_label: Mapping[str, Pixels], caption: str) -> Pixels:
    """Return the images, which must be squares of equal size, in a row above `caption`."""
    side = len(next(iter(images_by_label.values())))
    gap = round(_GAP_FRACTION * side)
    label_height = round(2.2 * _LABEL_FRACTION * side)
    lines = textwrap.wrap(caption, _CAPTION_COLUMNS_PER_IMAGE * len(images_by_label))
    caption_height = round(1.3 * (len(lines) + 1) * _CAPTION_FRACTION * side) if lines else gap
    size = (gap + len(images_by_label) * (side + gap), label_height + side + caption_height)
    canvas = Image.new("RGB", size, _BACKGROUND_COLOUR)
    draw = ImageDraw.Draw(canvas)
    for index, (label, pixels) in enumerate(images_by_label.items()):
        left = gap + index * (side + gap)
        canvas.paste(Image.fromarray(pixels), (left, label_height))
        centre = (left + side / 2, label_height / 2)
        draw.text(
            centre,
            label,
            _LABEL_COLOUR,
            ImageFont.load_default(_LABEL_FRACTION * side),
            anchor="mm",
        )
    centre = (canvas.width / 2, canvas.height - caption_height / 2)
    draw.text(
        centre,
        "\n".join(lines),
        _CAPTION_COLOUR,
        ImageFont.load_default(_CAPTION_FRACTION * side),
        anchor="mm",
        align="center",
    )
    return np.asarray(canvas)
