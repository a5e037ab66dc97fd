"""Correct the light on a face: colour cast, underexposure, shine and red eyes.

Skin of any tone may be well lit, so no correction targets a skin lightness. Underexposure is
estimated by the exposure head, and counts only if the whites of the eyes are dim too.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from beautydesk.culling.heads import apply_affine, load_heads
from beautydesk.culling.measure import extract_exposure_features
from beautydesk.faces import align
from beautydesk.faces import landmarks as landmark_groups
from beautydesk.morph import masks
from beautydesk.morph.anatomy import Anatomy
from beautydesk.morph.fields import TONE, create_zero_fields
from beautydesk.morph.patches import Patch
from beautydesk.util.arrays import Array, Pixels

_GAMMA = 2.2
_LEVELS = np.arange(256)
# Blacks and highlights are lifted less, which preserves the face's contrast.
_LIFT_WEIGHTS = np.interp(_LEVELS, (0, 100, 125, 220), (0.55, 0.95, 0.95, 0.45))
_NEUTRAL_WEIGHTS = masks.apply_smoothstep(_LEVELS / 6)
_WARM_WEIGHTS = masks.apply_smoothstep((_LEVELS - 3) / 16)

_SKIN_HUE, _HUE_TOLERANCE, _HUE_INSET = math.radians(46), math.radians(19), math.radians(12)
_CHROMA_RANGE = (15, 40)
_MAX_BALANCE_STOPS = (76, 92), (1.1, 0.55)  # Lightnesses of the cheeks, and the limit at each.
# At 1, white would stay fixed, and light skin would need a gain that tints the shadows.
_BALANCE_ROLL_OFF = 0.8

_UNDEREXPOSURE_RAMP = (0.38, 0.58)  # Stops at which shade starts to count, and counts fully.
_EYE_WHITE_RAMP = (150, 125)  # The same for the level of the eyes' whites.
_EXPOSURE_GAIN = 1.6  # The head underestimates how dark a face is in a brighter scene.
_CAST_EVIDENCE = 0.15  # Stops added for a severe colour cast, which shows that the light is poor.
_CERTAIN_SHADE_RAMP = (0.5, 0.6)  # Beyond it, the eyes' whites are lifted to `_LIT_EYE_WHITE`.
_LIT_EYE_WHITE, _MAX_EYE_WHITE_STOPS = 185, 1.5
_MAX_STOPS = 3.0
_CAST_SEVERITY_RAMP, _SHADE_SEVERITY_RAMP = (0.35, 0.7), (0.2, 0.6)

_MASK_SIDE, _MASK_STEP = 96, 10
_MASK_TO_CROP = np.array([[_MASK_STEP, 0, -368], [0, _MASK_STEP, -340]], float)
_BUST_CENTRE, _BUST_RADII, _FALLOFF_RADIUS = (112, 150), (95, 150), 2.3
_MIN_RED_EYE_RATIO = 2.2  # A brown iris has a lower ratio of red to green.


class LightCorrection(NamedTuple):
    """The white balance, exposure lift and red-eye repairs for one face."""

    balance: Array
    """Stops for red, green and blue, throughout the photo."""
    stops: float
    """The exposure lift on the subject. Highlights receive less of it."""
    mask: Array
    """The low-resolution weight map of the exposure lift."""
    red_eyes: tuple[Patch, ...]

    @property
    def severity(self) -> float:
        """How noticeable the uncorrected defects are, from 0 to 1."""
        shade = _apply_ramp(self.stops, _SHADE_SEVERITY_RAMP)
        return max(_measure_cast_severity(self.balance), shade, float(bool(self.red_eyes)))

    def scale_strength(self, factor: float) -> LightCorrection:
        eyes = tuple(eye._replace(strength=min(1, 3 * factor)) for eye in self.red_eyes)
        return LightCorrection(factor * self.balance, factor * self.stops, self.mask, eyes)


def estimate_correction(
    anatomy: Anatomy, residual_stops: float, neighbours: list[Array]
) -> LightCorrection | None:
    """Return the correction that the face needs, or None if it is well lit.

    `residual_stops` is the exposure head's term from the embedding.
    """
    balance = _estimate_white_balance(anatomy)
    stops = _estimate_exposure_lift(anatomy, residual_stops, _measure_cast_severity(balance))
    eyes = _detect_red_eyes(anatomy)
    if not (balance.any() or stops or eyes):
        return None
    return LightCorrection(balance, stops, _build_lift_mask(anatomy, neighbours), eyes)


def apply_correction(pixels: Pixels, to_crop: Array, correction: LightCorrection) -> Pixels:
    """Return `pixels` with the white balance and lift of `correction`. Alpha is unchanged."""
    if correction.balance.any():
        pixels = _apply_white_balance(pixels, correction.balance)
    if not correction.stops:
        return pixels
    lifted = _LEVELS + _LIFT_WEIGHTS * (_build_exposure_curve(correction.stops) - _LEVELS)
    to_pixels = align.compose_transforms(align.invert_transform(to_crop), _MASK_TO_CROP)
    weight = cv2.warpAffine(correction.mask, to_pixels, pixels.shape[1::-1])
    return _blend_pixels(pixels, _apply_curves(pixels, [lifted] * 3), weight)


def build_softening_fields(anatomy: Anatomy) -> Array:
    """Return fields that reduce shine and fill shadows, preserving mean skin luminance."""
    skin, tones = anatomy.skin, masks.blur_field(anatomy.tones, 1.2)
    local_tones = np.dstack(
        [masks.compute_local_mean(tones[..., tone], skin, 12) for tone in range(3)]
    )
    excess = tones - local_tones
    shine = masks.apply_smoothstep((excess[..., 0] - 0.06) / 0.16) * anatomy.skin_region
    # Shine fails the skin colour test, but is surrounded by skin.
    shine *= masks.blur_field(skin, 5)
    fields = create_zero_fields()
    fields[..., TONE] = -0.42 * shine[..., None] * excess.clip(-0.3, 0.3)
    face = anatomy.fill_landmarks(landmark_groups.OUTLINE, dilation=-2, sigma=6) * anatomy.head
    illumination = masks.compute_local_mean(tones[..., 0], skin, 8)
    shade = (masks.compute_mean(illumination, skin) - illumination).clip(-0.3, 0.55)
    luminance = fields[..., TONE.start] + 0.3 * shade * face
    fields[..., TONE.start] = luminance - face * masks.compute_mean(
        luminance, anatomy.midface * skin
    )
    fields[..., TONE.start + 1 : TONE.stop] *= anatomy.colourfulness
    return fields


def _apply_white_balance(pixels: Pixels, stops: Array) -> Pixels:
    """Apply the per-channel `stops` to pixels that become more neutral, or are or become warm.

    A face is often lit differently from its background, which must not acquire a colour cast. Warm
    pixels are included because skin is warm.
    """
    curves = [_build_exposure_curve(channel_stops, _BALANCE_ROLL_OFF) for channel_stops in stops]
    balanced = _apply_curves(pixels, curves)
    before, after = cv2.split(pixels)[:3], cv2.split(balanced)[:3]
    neutral_weight = cv2.LUT(
        cv2.subtract(_compute_channel_range(before), _compute_channel_range(after)),
        _NEUTRAL_WEIGHTS,
    )
    becomes_skin = cv2.min(cv2.subtract(after[0], after[1]), cv2.subtract(after[1], after[2]))
    warm_weight = cv2.LUT(cv2.max(cv2.subtract(before[0], before[1]), becomes_skin), _WARM_WEIGHTS)
    return _blend_pixels(pixels, balanced, cv2.max(neutral_weight, warm_weight))


def _compute_channel_range(channels: Sequence[Array]) -> Array:
    red, green, blue = channels
    return cv2.subtract(cv2.max(cv2.max(red, green), blue), cv2.min(cv2.min(red, green), blue))


def _build_exposure_curve(stops: float, roll_off: float = 1) -> Array:
    """Return a lookup table with a gain of `stops` in the shadows.

    The gain falls towards white, where none remains if `roll_off` is 1.
    """
    gain, linear = 2**stops, (_LEVELS / 255) ** _GAMMA
    output = gain * linear / (1 + roll_off * (gain - 1) * linear)
    return 255 * output.clip(max=1) ** (1 / _GAMMA)


def _apply_curves(pixels: Pixels, curves: list[Array]) -> Pixels:
    table = np.dstack([*curves, _LEVELS][: pixels.shape[2]]).round().astype(np.uint8)
    return np.asarray(cv2.LUT(pixels, table), np.uint8)


def _blend_pixels(before: Pixels, after: Pixels, weight: Array) -> Pixels:
    return np.asarray(cv2.blendLinear(after, before, weight, 1 - weight), np.uint8)


def _estimate_white_balance(anatomy: Anatomy) -> Array:
    """Return the stops per channel that bring the cheeks' hue into the range of skin.

    Skin of every tone has a similar hue, so a hue outside that range is caused by the light.
    """
    cheeks = anatomy.crop[anatomy.midface * anatomy.skin_region > 0.5]
    if anatomy.colourfulness < 0.5 or not len(cheeks):
        return np.zeros(3)
    skin_colour = (np.median(cheeks, axis=0) / 255).astype(np.float32)
    lightness, a, b = cv2.cvtColor(skin_colour[None, None], cv2.COLOR_RGB2LAB)[0, 0].tolist()
    chroma, hue_offset = math.hypot(a, b), math.remainder(math.atan2(b, a) - _SKIN_HUE, math.tau)
    excess = max(0, abs(hue_offset) - _HUE_TOLERANCE)
    if not excess and chroma < _CHROMA_RANGE[1] + 6:
        return np.zeros(3)
    inset = min(1.5 * excess, _HUE_INSET)
    hue = _SKIN_HUE + hue_offset - math.copysign(excess + inset, hue_offset)
    min_chroma = chroma + (_CHROMA_RANGE[0] - chroma) * inset / _HUE_INSET
    chroma = min(max(chroma, min_chroma), _CHROMA_RANGE[1])
    lab = np.array([[[lightness, chroma * math.cos(hue), chroma * math.sin(hue)]]], np.float32)
    target_colour = cv2.cvtColor(lab, cv2.COLOR_LAB2RGB)[0, 0]
    stops = _compute_stops_between(skin_colour, target_colour)
    # Near white, a small colour change needs many stops, which would tint the shadows.
    max_stops = float(np.interp(lightness, *_MAX_BALANCE_STOPS))
    return stops * min(1, max_stops / (np.abs(stops).max() + 1e-6))


def _compute_stops_between(source: Array, target: Array) -> Array:
    """Return the stops for the white balance to map `source` to `target` (0 to 1)."""
    before, after = (np.clip(levels, 0.02, 0.97) ** _GAMMA for levels in (source, target))
    return np.log2(
        after * (1 - _BALANCE_ROLL_OFF * before) / (before * (1 - _BALANCE_ROLL_OFF * after))
    )


def _measure_cast_severity(balance: Array) -> float:
    return _apply_ramp(float(np.ptp(balance)), _CAST_SEVERITY_RAMP)


def _estimate_exposure_lift(anatomy: Anatomy, residual_stops: float, cast_severity: float) -> float:
    grey = cv2.cvtColor(anatomy.crop, cv2.COLOR_RGB2GRAY)
    eyes = grey[anatomy.fill_landmarks(landmark_groups.LEFT_EYE, landmark_groups.RIGHT_EYE) > 0.5]
    if not len(eyes):
        return 0
    weights = load_heads()
    # Using the crop as the scene keeps a bright sky from masking a dark face.
    hidden = np.maximum(
        0, apply_affine(extract_exposure_features(anatomy.crop, anatomy.crop), weights.stops_hidden)
    )
    underexposure = -float(apply_affine(hidden, weights.stops_output)[0] + residual_stops)
    evidence = underexposure + _CAST_EVIDENCE * cast_severity
    eye_white = max(1.0, float(np.percentile(eyes, 97)))
    eye_white_stops = min(_GAMMA * math.log2(_LIT_EYE_WHITE / eye_white), _MAX_EYE_WHITE_STOPS)
    stops = max(
        _apply_ramp(evidence, _UNDEREXPOSURE_RAMP) * _EXPOSURE_GAIN * underexposure,
        _apply_ramp(evidence, _CERTAIN_SHADE_RAMP) * eye_white_stops,
    )
    return _apply_ramp(eye_white, _EYE_WHITE_RAMP) * min(stops, _MAX_STOPS)


def _apply_ramp(value: float, limits: tuple[float, float]) -> float:
    return float(np.clip((value - limits[0]) / (limits[1] - limits[0]), 0, 1))


def _build_lift_mask(anatomy: Anatomy, neighbours: list[Array]) -> Array:
    """Return a mask that is 1 on the head and shoulders and falls to 0 before other faces."""
    steps = np.arange(_MASK_SIDE)
    positions = align.transform_points(_MASK_TO_CROP, np.dstack(np.meshgrid(steps, steps)))
    distance = np.linalg.norm((positions - _BUST_CENTRE) / _BUST_RADII, axis=2)
    mask = masks.apply_smoothstep(1 - (distance - 1) / (_FALLOFF_RADIUS - 1))
    subject_distance = _compute_outline_distance(anatomy.points[landmark_groups.OUTLINE], positions)
    for outline in neighbours:
        neighbour_distance = _compute_outline_distance(outline, positions)
        mask *= masks.apply_smoothstep(
            neighbour_distance / (neighbour_distance + subject_distance + 1e-6)
        )
    return masks.blur_field(mask, 0.8)


def _compute_outline_distance(outline: Array, positions: Array) -> Array:
    centre = outline.mean(0)
    radius = np.linalg.norm(outline - centre, axis=1).mean()
    return np.maximum(0, np.linalg.norm(positions - centre, axis=2) - radius)


def _detect_red_eyes(anatomy: Anatomy) -> tuple[Patch, ...]:
    red, green, blue = cv2.split(anatomy.crop.astype(np.float32) + 10)
    red_ratio = masks.blur_field(red / np.maximum(green, blue), 0.7) * (red > 110)
    skin_ratio = masks.compute_mean(red_ratio, anatomy.cheeks)
    patches = []
    eye_groups = landmark_groups.LEFT_EYE, landmark_groups.RIGHT_EYE
    for eye, pupil in zip(eye_groups, landmark_groups.PUPILS, strict=True):
        is_near_pupil = np.linalg.norm(masks.GRID - anatomy.points[pupil], axis=2) < 4
        is_red = (
            is_near_pupil
            & (anatomy.fill_landmarks(eye) > 0.5)
            & (red_ratio > max(_MIN_RED_EYE_RATIO, 1.4 * skin_ratio))
        )
        if is_red.sum() >= 3:
            radius = math.sqrt(is_red.sum() / math.pi) + 1
            patches.append(Patch.from_centre(masks.GRID[is_red].mean(0), radius))
    return tuple(patches)
