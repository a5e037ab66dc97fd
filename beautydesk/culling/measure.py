"""Measure a face's sharpness, exposure and colour, and compute face and scene descriptors."""

import math

import cv2
import numpy as np

from beautydesk.culling.heads import apply_affine, load_heads, normalise_rows
from beautydesk.culling.metric_records import PIXEL_METRICS, SCENE_SIDE, quantise_direction
from beautydesk.faces import align
from beautydesk.photos.colour import to_lab_colour
from beautydesk.util.arrays import Array, Pixels, PixelSource

_CLOSE_UP_SIDE, _CLOSE_UP_ZOOM = 256, 1.75  # Brow to lips, at twice the crop's resolution.
_OCTAVE_COUNT = 4
_SECOND_DERIVATIVE_KERNELS = [
    np.array(kernel, np.float32)
    for kernel in (
        [[0, 0, 0], [1, -2, 1], [0, 0, 0]],
        [[0, 1, 0], [0, -2, 0], [0, 1, 0]],
        [[1, 0, 0], [0, -2, 0], [0, 0, 1]],
        [[0, 0, 1], [0, -2, 0], [1, 0, 0]],
    )
]
_SKIN_REGION = np.s_[88:176:2, 76:148:2]
_CHEEKS_AND_NOSE = (
    np.s_[120:146:2, 76:98:2],
    np.s_[120:146:2, 126:148:2],
    np.s_[108:130:2, 104:120:2],
)
_SKIN_HUE, _HUE_TOLERANCE, _MAX_CHROMA = math.radians(48), math.radians(15), 48
_QUANTILES = [0.01, 0.1, 0.5, 0.9, 0.99, 0.998]
_CLIPPING_LEVEL = 248
_SCENE_SAMPLES = 128
_VIEW_SIDE, _VIEW_FACE_REGION = 40, np.s_[20:24, 17:23]
_PATCH_ROWS = [6, 13, 20, 27]
_PATCH_COLUMNS = [3, 9, 13, 27, 31, 37]
_BACKDROP_COLUMNS = [0, 1, 3, 4]
_FACE_SIDE = 24
_LOG_OFFSET = 8
_JPEG_TOLERANCE = 3


def measure_face(
    pixels: PixelSource, points: Array, crop: Pixels, capture_time: float | None
) -> bytes:
    """Return a packed `PIXEL_METRICS` record for the face at `points`, in pixels."""
    fitted_heads, scene = load_heads(), subsample_pixels(pixels)
    record = np.zeros((), PIXEL_METRICS)
    log_blur = _run_mlp(
        extract_sharpness_features(pixels, points),
        fitted_heads.blur_hidden,
        fitted_heads.blur_output,
    )
    record["blur"] = np.expm1(log_blur)
    record["stops"] = _run_mlp(
        extract_exposure_features(scene, crop), fitted_heads.stops_hidden, fitted_heads.stops_output
    )
    record["lightness"], record["cast"] = _measure_skin_colour(crop)
    record["capture_time"] = np.nan if capture_time is None else capture_time
    record["backdrop"] = _measure_backdrop(scene, points * len(scene) / pixels.shape[0])
    record["scene"] = quantise_direction(_compute_scene_descriptor(scene))
    record["descriptor"] = quantise_direction(
        apply_affine(compute_face_descriptor(crop), fitted_heads.descriptor_axes)
    )
    return record.tobytes()


def measure_scene(pixels: Pixels, capture_time: float | None) -> bytes:
    """Return a packed `PIXEL_METRICS` record for a photo without a face."""
    record = np.zeros((), PIXEL_METRICS)
    record["capture_time"] = np.nan if capture_time is None else capture_time
    record["scene"] = quantise_direction(_compute_scene_descriptor(subsample_pixels(pixels)))
    return record.tobytes()


def _run_mlp(features: Array, hidden: Array, output: Array) -> float:
    return float(apply_affine(np.maximum(0, apply_affine(features, hidden)), output)[0])


def extract_sharpness_features(pixels: PixelSource, points: Array) -> Array:
    """Return edge strengths by direction and octave, relative to the coarsest octave.

    Only the face is measured, so a soft background has no effect. Ratios are invariant to contrast.
    """
    to_close_up = align.fit_crop_transform(points, _CLOSE_UP_SIDE, _CLOSE_UP_ZOOM)
    close_up = cv2.cvtColor(
        align.warp_square(pixels, to_close_up, _CLOSE_UP_SIDE), cv2.COLOR_RGB2GRAY
    )
    grey: Array = close_up.astype(np.float32)
    octaves = []
    for _ in range(_OCTAVE_COUNT):
        octaves.append(
            [
                _compute_edge_strengths(cv2.filter2D(grey, -1, kernel))
                for kernel in _SECOND_DERIVATIVE_KERNELS
            ]
        )
        grey = cv2.pyrDown(grey)
    *finer, coarsest = np.log(np.array(octaves) + 0.05)
    enlargement = max(0, np.log(align.get_scale(to_close_up)))
    return np.append(np.array(finer) - coarsest[:, :1], [coarsest[:, 0].mean(), enlargement])


def _compute_edge_strengths(responses: Array) -> tuple[float, float]:
    """Return the L4 mean (strong edges) and the L1 mean (mostly grain) of `responses`."""
    inner = responses[1:-1, 1:-1]
    l4_mean = (cv2.norm(inner * inner, cv2.NORM_L2SQR) / inner.size) ** 0.25
    return l4_mean, cv2.norm(inner, cv2.NORM_L1) / inner.size


def extract_exposure_features(scene: Pixels, crop: Pixels) -> Array:
    """Return the luminance levels of the face and of `scene`.

    The scene's highlights distinguish dark skin from dim light.
    """
    return np.concatenate([_compute_levels(crop[_SKIN_REGION]), _compute_levels(scene)])


def _compute_levels(pixels: Pixels) -> Array:
    red, green, blue = cv2.split(pixels)
    levels = []
    for channel in (
        np.maximum(np.maximum(red, green), blue),
        cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY),
    ):
        counts = np.bincount(np.asarray(channel, np.uint8).ravel(), minlength=256)
        cumulative = counts.cumsum() / channel.size
        levels += [
            *np.sqrt(np.searchsorted(cumulative, _QUANTILES) / 255),
            np.sqrt(abs(1 - cumulative[_CLIPPING_LEVEL])),
        ]
    return np.array(levels)


def _measure_skin_colour(crop: Pixels) -> tuple[float, float]:
    """Return the cheeks' lightness and colour cast. All skin tones have a similar hue."""
    cheeks = np.vstack([crop[region].reshape(-1, 3) for region in _CHEEKS_AND_NOSE])
    lightness, a, b = to_lab_colour(np.median(cheeks, axis=0))
    chroma = math.hypot(a, b)
    hue_difference = math.remainder(math.atan2(b, a) - _SKIN_HUE, math.tau)
    hue_error = 2 * chroma * math.sin(max(0, abs(hue_difference) - _HUE_TOLERANCE) / 2)
    return lightness, math.hypot(hue_error, max(0, chroma - _MAX_CHROMA))


def subsample_pixels(pixels: PixelSource) -> Pixels:
    """Subsample `pixels` so that the short side is about `_SCENE_SAMPLES`."""
    step = max(1, min(pixels.shape[:2]) // _SCENE_SAMPLES)
    return np.ascontiguousarray(pixels[::step, ::step])


def _measure_backdrop(scene: Pixels, points: Array) -> Array:
    """Return the colours beside the head as log ratios to the face's, invariant to exposure."""
    opaque = cv2.cvtColor(scene, cv2.COLOR_RGB2RGBA)
    view = cv2.warpAffine(
        opaque, align.fit_crop_transform(points, _VIEW_SIDE, zoom=0.5), (_VIEW_SIDE, _VIEW_SIDE)
    )
    inside_mask = (view[..., 3:] == 255).astype(np.float32)
    log_colours = np.log(view[..., :3] + np.float32(_LOG_OFFSET))

    def sum_patches(values: Array) -> Array:
        bands = np.add.reduceat(values, _PATCH_ROWS)[:-1]
        return np.add.reduceat(bands, _PATCH_COLUMNS, axis=1)[:, _BACKDROP_COLUMNS]

    pixel_counts = sum_patches(inside_mask)
    face_colour = log_colours[_VIEW_FACE_REGION].mean((0, 1))
    colours = sum_patches(log_colours * inside_mask) / np.maximum(pixel_counts, 1) - face_colour
    is_mostly_inside = 2 * pixel_counts > sum_patches(np.ones_like(inside_mask))
    return np.where(is_mostly_inside, colours, np.nan).ravel()


def compute_face_descriptor(crop: Pixels) -> Array:
    """Return the pixel descriptor of `crop`.

    The grey padding outside the photo is masked, since it moves when the photo is cropped.
    """
    thumbnail = cv2.resize(crop, (4 * _FACE_SIDE,) * 2, interpolation=cv2.INTER_AREA)
    padding_colour = np.array(align.BORDER_COLOUR)
    padding_mask = cv2.erode(
        cv2.inRange(thumbnail, padding_colour - _JPEG_TOLERANCE, padding_colour + _JPEG_TOLERANCE),
        np.ones((3, 3)),
    )
    return _compute_descriptor(
        thumbnail, cv2.dilate(padding_mask, np.ones((5, 5))) == 0, surround_sigma=1.5
    )


def _compute_scene_descriptor(scene: Pixels) -> Array:
    thumbnail = cv2.resize(scene, (4 * SCENE_SIDE,) * 2, interpolation=cv2.INTER_AREA)
    return _compute_descriptor(thumbnail, np.ones(thumbnail.shape[:2], bool), surround_sigma=3)


def _compute_descriptor(thumbnail: Array, valid_mask: Array, surround_sigma: float) -> Array:
    """Return local luminance ratios at quarter size, robust to exposure, colour and focus."""

    def downscale_by_four(values: Array) -> Array:
        smooth = cv2.GaussianBlur(values.astype(np.float32), (0, 0), 1.5)
        return cv2.resize(smooth, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)

    grey = cv2.cvtColor(thumbnail, cv2.COLOR_RGB2GRAY).astype(np.float32)
    log_luminance = downscale_by_four(np.log(grey + _LOG_OFFSET) * valid_mask)
    weight = downscale_by_four(valid_mask)
    surround_luminance, surround_weight = (
        cv2.GaussianBlur(plane, (0, 0), surround_sigma) for plane in (log_luminance, weight)
    )
    detail = log_luminance - weight * surround_luminance / np.maximum(surround_weight, 1e-4)
    return normalise_rows(detail.ravel() - detail.mean())
