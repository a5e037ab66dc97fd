"""The seven smooth fields over a crop that represent an edit to a face.

edited(p) = toned(p + shift(p))
toned = photo + tone_gain(photo) * (tone @ colour_basis + detail . texture(photo))

Fields are in crop coordinates, so the same edit renders at any resolution.
"""

from enum import StrEnum, auto

import cv2
import numpy as np

from beautydesk.faces.align import CROP_SIZE
from beautydesk.util.arrays import Array, Pixels

FIELD_COUNT = 7
SHIFT, TONE, DETAIL = slice(0, 2), slice(2, 5), slice(5, 7)
LUMINANCE, CHROMINANCE = slice(2, 3), slice(3, 5)
REDNESS = slice(3, 4)
"""The first half of the natural mode's chrominance."""
APPEARANCE = slice(2, 7)
"""The tone and detail fields: all but the shift."""


class MorphMode(StrEnum):
    NATURAL = auto()
    PIXELS = auto()
    """The 2010 paper's plain descent on Y, Cb and Cr."""


COLOUR_BASES = {
    # Lightness, then the directions in which blood and pigment colour skin.
    MorphMode.NATURAL: np.array([[1, 1, 1], [0.75, -0.42, -0.1], [0.3, 0.0, -0.9]], np.float32),
    MorphMode.PIXELS: np.array([[1, 1, 1], [0, -0.344, 1.772], [1.402, -0.714, 0]], np.float32),
}

_GAIN_BY_BRIGHTNESS = 1 - 0.7 * (np.arange(256, dtype=np.float32) / 255) ** 10
_LOG_OFFSET = 12  # Added before a logarithm, so that shadow noise does not count as contrast.
_NOISE_SIGMA, _PORE_SIGMA, _BLEMISH_SIGMA = 0.3, 0.85, 4.5  # Band limits, in crop pixels.
_MAX_GRAIN = 0.08
_SATURATION_GAIN = 0.5
_EDGE_THRESHOLD = 0.3  # A larger step in log luminance is a contour, not texture.


def create_zero_fields() -> Array:
    return np.zeros((CROP_SIZE, CROP_SIZE, FIELD_COUNT), np.float32)


def build_appearance_fields(
    luminance: Array,
    red: Array | float = 0,
    yellow: Array | float = 0,
    blemishes: Array | float = 0,
    grain: Array | float = 0,
) -> Array:
    """Return natural-mode fields with the given tone and detail channels and zero shift."""
    fields = create_zero_fields()
    for index, field in enumerate((luminance, red, yellow, blemishes, grain), APPEARANCE.start):
        fields[..., index] = field
    return fields


def compute_tone_gain(pixels: Pixels, mode: MorphMode) -> Array:
    """Return the factor by which a tone change is multiplied, per pixel and channel.

    In natural mode it is proportional to the pixel's value, like illumination, and falls near
    white. A pixel's weaker channels get more, because skin becomes more saturated as it darkens;
    scaled uniformly it would look dirty.
    """
    if mode == MorphMode.PIXELS:
        return np.full(pixels.shape, 255, np.float32)
    red, green, blue = cv2.split(pixels)
    gain = _GAIN_BY_BRIGHTNESS[np.maximum(np.maximum(red, green), blue)][..., None]
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)[..., None] + np.float32(_LOG_OFFSET)
    channel_deficit = 1 - (pixels + np.float32(_LOG_OFFSET)) / grey
    return pixels * gain * (1 + _SATURATION_GAIN * channel_deficit.clip(-1, 1))


def to_log_tones(pixels: Pixels) -> Array:
    """Convert `pixels` to the natural mode's log tones, whose differences are tone fields."""
    logs = np.log(pixels.astype(np.float32) + _LOG_OFFSET)
    return cv2.transform(logs, np.linalg.inv(COLOUR_BASES[MorphMode.NATURAL]).T)


def extract_texture(pixels: Pixels, zoom: float) -> Array:
    """Return two layers, as fractions of luminance: blemishes and lines, then pore grain.

    They are separate because skin without grain looks waxy, and skin whose blemishes alone are
    amplified looks dirty. `zoom` is the number of `pixels` per crop pixel.
    """
    size = pixels.shape[1::-1]
    downscale = max(1, zoom / 1.5)
    reduced_size = tuple(max(1, round(side / downscale)) for side in size)
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    small = cv2.resize(grey, reduced_size, interpolation=cv2.INTER_AREA)
    log_luminance = np.log(small.astype(np.float32) + _LOG_OFFSET)
    scale = zoom / downscale
    diameter = 2 * round(1.5 * _BLEMISH_SIGMA * scale) + 1
    smoothed = cv2.GaussianBlur(log_luminance, (0, 0), _PORE_SIGMA * scale)
    blemishes = smoothed - cv2.bilateralFilter(
        smoothed, diameter, _EDGE_THRESHOLD, _BLEMISH_SIGMA * scale
    )
    grain = cv2.GaussianBlur(log_luminance, (0, 0), _NOISE_SIGMA * scale) - smoothed
    grain = _MAX_GRAIN * np.tanh(grain / _MAX_GRAIN)
    return cv2.resize(np.dstack([blemishes, grain]), size, interpolation=cv2.INTER_CUBIC)
