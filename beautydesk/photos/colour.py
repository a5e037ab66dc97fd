"""Convert pixels to 8-bit sRGB from an ICC profile, wide-gamut primaries or HDR."""

import functools
import io

import numpy as np
from PIL import Image, ImageCms

from beautydesk.photos.containers.contents import ColourEncoding
from beautydesk.util.arrays import Array, Pixels

ColourSpace = bytes | ColourEncoding | None
"""An ICC profile or H.273 code points. None means sRGB."""

_LINEAR, _PQ, _HLG = 8, 16, 18
_HDR = (_PQ, _HLG)
_SRGB_PRIMARIES = (0.64, 0.33, 0.30, 0.60, 0.15, 0.06)
_P3_PRIMARIES = (0.68, 0.32, 0.265, 0.69, 0.15, 0.06)
_WIDE_GAMUT_PRIMARIES = {
    9: (0.708, 0.292, 0.17, 0.797, 0.131, 0.046),
    11: _P3_PRIMARIES,
    12: _P3_PRIMARIES,
}
"""CIE x and y of red, green and blue, by H.273 code point."""
_SRGB = ColourEncoding(1, 13)
ADOBE_RGB = ColourEncoding(0, 0, (0.64, 0.33, 0.21, 0.71, 0.15, 0.06), 563 / 256)
_COMMON_ENCODINGS = (ColourEncoding(12, 13), ADOBE_RGB)
"""Display P3, which phones write, and Adobe RGB, which cameras do."""
_D65 = (0.3127, 0.3290)
_BRADFORD = ((0.8951, 0.2664, -0.1614), (-0.7502, 1.7135, 0.0367), (0.0389, -0.0685, 1.0296))
_LUMINANCE = np.array([0.2126, 0.7152, 0.0722], np.float32)
_SRGB_TO_RELATIVE_XYZ = np.array([(0.4339, 0.3762, 0.1899), _LUMINANCE, (0.0178, 0.1094, 0.8728)])
"""From linear sRGB to CIE XYZ, divided by the white point's."""
_WHITE_NITS = 203  # Reference white, from ITU-R BT.2408.
_PQ_NITS, _HLG_NITS = 10_000, 1000
_HLG_GAMMA = 1.2
_KNEE = 0.7  # Fraction of white. Skin tones are below it and stay unchanged.
_PEAK_PERCENTILE = 99.5
_PEAK_SAMPLES = 128  # Along the long side.
_LINEAR_WHITE = 65535  # In linear light.
_PROBE_LEVELS, _MAX_PROBE_ERROR = 18, 2
_STRIP_PIXELS = 1 << 16
_MODES_BY_CHANNEL_COUNT = {1: "L", 3: "RGB", 4: "CMYK"}


def needs_transfer_conversion(colour_space: ColourSpace) -> bool:
    """Return whether `colour_space` is linear, PQ or HLG.

    Displayed unconverted, these look wrong rather than merely desaturated.
    """
    return isinstance(colour_space, ColourEncoding) and colour_space.transfer in (_LINEAR, *_HDR)


def is_hdr(colour_space: ColourSpace) -> bool:
    """Return whether `colour_space` is PQ or HLG, whose conversion depends on the whole image."""
    return isinstance(colour_space, ColourEncoding) and colour_space.transfer in _HDR


def is_nearly_srgb(pixels: Array, colour_space: ColourSpace) -> bool:
    """Return whether `pixels` are 8-bit RGB that can approximate sRGB without conversion."""
    is_rgb = pixels.dtype == np.uint8 and pixels.shape[2:] == (3,)
    return is_rgb and not needs_transfer_conversion(colour_space)


def to_srgb(pixels: Array, colour_space: ColourSpace) -> Pixels:
    """Convert 8-bit grey, RGB or CMYK, or 16-bit RGB, from `colour_space` to 8-bit sRGB."""
    encoding = colour_space if isinstance(colour_space, ColourEncoding) else None
    if isinstance(colour_space, bytes) and pixels.shape[2:] == (3,):
        encoding = _find_equivalent_encoding(colour_space)
    if encoding and (
        needs_transfer_conversion(encoding) or _get_chromaticities(encoding) or encoding.gamma
    ):
        return _convert_encoded(pixels if pixels.ndim == 3 else np.dstack([pixels] * 3), encoding)
    if pixels.dtype == np.uint16:
        pixels = (pixels >> 8).astype(np.uint8)
    mode = _MODES_BY_CHANNEL_COUNT[pixels.shape[2] if pixels.ndim == 3 else 1]
    transform = (
        _build_icc_transform(colour_space, mode) if isinstance(colour_space, bytes) else None
    )
    if transform is None and mode == "RGB":
        return pixels
    result = np.empty((*pixels.shape[:2], 3), np.uint8)
    for rows in _split_into_strips(pixels):
        strip = np.ascontiguousarray(pixels[rows])
        image = Image.frombytes(mode, (strip.shape[1], len(strip)), strip.data)
        result[rows] = np.asarray(transform.apply(image) if transform else image.convert("RGB"))
    return result


def to_lab_colour(colour: Array) -> tuple[float, float, float]:
    """Return the CIE L*, a* and b* of one sRGB `colour`, whose levels are from 0 to 255.

    OpenCV's conversion first builds a lookup table, which takes as long as decoding a photo.
    """
    ratios = _SRGB_TO_RELATIVE_XYZ @ np.interp(colour, range(256), _build_linear_lut(_SRGB, 255))
    x, y, z = np.where(
        ratios > (6 / 29) ** 3, np.cbrt(ratios), ratios * 841 / 108 + 4 / 29
    ).tolist()
    return 116 * y - 16, 500 * (x - y), 200 * (y - z)


@functools.lru_cache(maxsize=16)
def _build_icc_transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    try:
        source = ImageCms.getOpenProfile(io.BytesIO(profile))
        if ImageCms.getProfileDescription(source).startswith("sRGB IEC"):
            return None
        srgb = ImageCms.createProfile("sRGB")
        return ImageCms.buildTransform(source, srgb, mode, "RGB", flags=ImageCms.Flags.NOCACHE)
    except ImageCms.PyCMSError:
        return None  # Treat an invalid profile as sRGB, as image viewers do.


@functools.lru_cache(maxsize=16)
def _find_equivalent_encoding(profile: bytes) -> ColourEncoding | None:
    """Return the entry of `_COMMON_ENCODINGS` that gives the same colours as `profile`.

    Converting with LittleCMS takes four times as long.
    """
    if transform := _build_icc_transform(profile, "RGB"):
        levels = np.linspace(0, 255, _PROBE_LEVELS).astype(np.uint8)
        probe = np.stack(np.meshgrid(levels, levels, levels), axis=-1).reshape(1, -1, 3)
        expected = np.asarray(transform.apply(Image.fromarray(probe))).astype(int)
        for encoding in _COMMON_ENCODINGS:
            if np.abs(_convert_encoded(probe, encoding) - expected).max() <= _MAX_PROBE_ERROR:
                return encoding
    return None


def _split_into_strips(pixels: Array) -> list[slice]:
    strip_height = max(1, _STRIP_PIXELS // pixels.shape[1])
    return [slice(top, top + strip_height) for top in range(0, len(pixels), strip_height)]


def _convert_encoded(pixels: Array, encoding: ColourEncoding) -> Pixels:
    if is_hdr(encoding):
        return _convert_hdr(pixels, encoding)
    import cv2

    lut = (
        (_build_linear_lut(encoding, np.iinfo(pixels.dtype).max) * _LINEAR_WHITE)
        .round()
        .astype(np.uint16)
    )
    result = np.empty(pixels.shape, np.uint8)
    for rows in _split_into_strips(pixels):
        linear = cv2.transform(cv2.LUT(pixels[rows], lut), _compute_gamut_matrix(encoding))
        cv2.LUT(linear, _build_srgb_lut(), dst=result[rows])
    return result


def _convert_hdr(pixels: Array, encoding: ColourEncoding) -> Pixels:
    step = max(1, max(pixels.shape) // _PEAK_SAMPLES)
    sample = _to_linear(pixels[::step, ::step], encoding)
    peak = float(np.percentile(sample.max(axis=2), _PEAK_PERCENTILE))
    result = np.empty(pixels.shape, np.uint8)
    for rows in _split_into_strips(pixels):
        linear = _to_linear(pixels[rows], encoding)
        if peak > 1:
            linear = _compress_highlights(linear, peak)
        result[rows] = _build_srgb_lut().take(
            (linear.clip(0, 1) * _LINEAR_WHITE + 0.5).astype(np.uint16)
        )
    return result


def _to_linear(pixels: Array, encoding: ColourEncoding) -> Array:
    """Return `pixels` as linear light in sRGB primaries, with reference white at 1."""
    linear = _build_linear_lut(encoding, np.iinfo(pixels.dtype).max).take(pixels)
    linear = linear @ _compute_gamut_matrix(encoding).T
    if encoding.transfer == _HLG:  # BT.2100's OOTF: scene light to display light.
        gain = (linear @ _LUMINANCE).clip(0) ** (_HLG_GAMMA - 1) * (_HLG_NITS / _WHITE_NITS)
        linear *= gain[..., None]
    return linear


def _get_chromaticities(encoding: ColourEncoding) -> tuple[float, ...]:
    return encoding.chromaticities or _WIDE_GAMUT_PRIMARIES.get(encoding.primaries, ())


@functools.lru_cache(maxsize=16)
def _compute_gamut_matrix(encoding: ColourEncoding) -> Array:
    """Return the 3x3 matrix from the linear RGB of `encoding` to linear sRGB."""
    source_matrix = _compute_cone_matrix(_get_chromaticities(encoding) or _SRGB_PRIMARIES)
    return np.linalg.solve(_compute_cone_matrix(_SRGB_PRIMARIES), source_matrix).astype(np.float32)


def _compute_cone_matrix(chromaticities: tuple[float, ...]) -> Array:
    """Return the 3x3 matrix from RGB to cone responses, normalised to the white point."""
    x, y = np.reshape(chromaticities + _D65, (4, 2)).T
    *primaries, white = (np.array(_BRADFORD) @ [x, y, 1 - x - y]).T
    columns = np.transpose(primaries)
    return columns * np.linalg.solve(columns, white) / white[:, None]


def _compress_highlights(linear: Array, peak: float) -> Array:
    """Map the range from `_KNEE` to `peak` to below 1, with the extended Reinhard curve."""
    headroom = 1 - _KNEE
    brightest = np.maximum(np.maximum(linear[..., 0], linear[..., 1]), linear[..., 2]).clip(_KNEE)
    excess = (brightest - _KNEE) / headroom
    max_excess = (peak - _KNEE) / headroom
    compressed = _KNEE + headroom * excess * (1 + excess / max_excess**2) / (1 + excess)
    return linear * (compressed / brightest)[..., None]


@functools.lru_cache(maxsize=16)
def _build_linear_lut(encoding: ColourEncoding, max_value: int) -> Array:
    """Return the lookup table from code values 0 to `max_value` to linear light.

    The constants are from ITU-R BT.2100, tables 4 and 5, and IEC 61966-2-1.
    """
    signal = np.linspace(0, 1, max_value + 1)
    if encoding.gamma:
        linear = signal**encoding.gamma
    elif encoding.transfer == _PQ:
        root = signal ** (32 / 2523)
        fraction = ((root - 107 / 128).clip(0) / (2413 / 128 - 299 / 16 * root)) ** (8192 / 1305)
        linear = fraction * _PQ_NITS / _WHITE_NITS
    elif encoding.transfer == _HLG:
        upper_segment = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        linear = np.where(signal <= 0.5, signal**2 / 3, upper_segment)
    elif encoding.transfer == _LINEAR:
        linear = signal
    else:  # Viewers treat BT.709 and similar transfer functions as sRGB.
        linear = np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)
    return linear.astype(np.float32)


@functools.cache
def _build_srgb_lut() -> Pixels:
    linear = np.linspace(0, 1, _LINEAR_WHITE + 1)
    signal = np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
    return (255 * signal).round().astype(np.uint8)
