"""The appearance subspace of one face: luminance, colour and texture axes, with bounds.

Shading follows real faces' axes. Every other axis scales a feature that the photo already shows, so
an inaccurate landmark cannot draw a second brow or lip.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from beautydesk.faces import landmarks as landmark_groups
from beautydesk.faces.align import CROP_SIZE
from beautydesk.morph import masks, spline
from beautydesk.morph.anatomy import Anatomy
from beautydesk.morph.bounds import Bounds, ChangeLimits
from beautydesk.morph.face_model import load_face_model
from beautydesk.morph.fields import APPEARANCE, create_zero_fields
from beautydesk.morph.obstacles import Obstacles
from beautydesk.morph.parts import Part
from beautydesk.util.arrays import Array

# Unit vectors of the five appearance channels.
_LUMINANCE, _RED, _YELLOW, _BLEMISHES, _GRAIN = np.eye(5, dtype=np.float32)

_HIGH_PASS_SIGMA = 16  # Pixels. Slower variation is illumination or the skin's own tone.
_SHADING_LIMITS = ChangeLimits(max_decrease=1.6, max_increase=1.6, minimum=-2.5, maximum=2.5)
_SHADING_STRENGTH = 0.65
_MAX_LUMINANCE_CHANGE = 0.11  # At any skin pixel, as a fraction of its luminance.
_MAX_TONE_DRIFT = 0.002
_MIN_BLEMISH_LEVEL, _MAX_BLEMISH_LEVEL = 0.008, 0.048  # Smoother skin looks waxy, rougher ill.
_MIN_RETOUCHING, _MAX_SMOOTHING, _MAX_ROUGHENING = 0.28, 0.56, 0.7
_DEEP_LINE_CONTRAST = 0.1
_BLEMISH_STEP, _LIP_STEP = 0.4, 0.02
_BEAUTIFY_MAX_ROUGHENING, _SLIDER_SMOOTHING = 0.05, 0.5
_MAX_BROW_DARKNESS, _BROW_STEP = 0.36, 0.19  # Relative to the skin. Darker looks painted.
_MAX_LIP_REDNESS, _MIN_LIP_REDNESS = 0.3, 0.06  # Relative to the skin.


class _Axis(NamedTuple):
    pattern: Array
    channel_weights: Array
    """The change in each appearance channel per standard deviation, where `pattern` is 1."""
    low: float = -2
    high: float = 2
    beautify_high: float = np.inf
    """Replaces `high` when beautifying, if it is lower."""
    slider_values: tuple[float, float] = (0, 0)
    """The axis's coefficient with the skin slider at -1 and at 1."""
    accumulates: bool = True
    """Whether `_MAX_LUMINANCE_CHANGE` applies.

    False if it only removes a fraction of existing contrast, however large.
    """


class AppearanceModel:
    """A linear model that maps appearance parameters to tone and detail fields for one face."""

    def __init__(self, anatomy: Anatomy, obstacles: Obstacles) -> None:
        self._anatomy = anatomy
        unoccluded = 1 - obstacles.occlusion
        skin = anatomy.skin * unoccluded
        axes_by_part = {
            Part.SKIN: [
                *_build_shading_axes(anatomy),
                *_build_texture_axes(anatomy, skin),
                *_build_complexion_axes(anatomy, skin),
            ],
            Part.EYES: [*_build_eye_axes(anatomy, unoccluded * anatomy.head)],
            Part.BROWS: [*_build_brow_axes(anatomy, unoccluded * anatomy.head)],
            Part.LIPS: [*_build_lip_axes(anatomy)],
        }
        axes = [axis for part_axes in axes_by_part.values() for axis in part_axes]
        self._parts = [part for part, part_axes in axes_by_part.items() for _ in part_axes]
        subject_mask = 1 - obstacles.neighbours
        self._patterns = np.stack([(axis.pattern * subject_mask).ravel() for axis in axes])
        colour = _RED + _YELLOW
        self._channel_weights = np.stack([axis.channel_weights for axis in axes]) * (
            1 - colour * (1 - anatomy.colourfulness)
        )
        self._slider_values = np.transpose([axis.slider_values for axis in axes])
        self.axis_count = len(axes)
        low, high, beautify_high = np.transpose(
            [(axis.low, axis.high, axis.beautify_high) for axis in axes]
        )
        accumulates = np.array([axis.accumulates for axis in axes])
        shared_bounds = self._build_luminance_bounds(accumulates), self._build_tone_bounds()
        self.bounds = {
            sign: Bounds.concatenate_all(
                Bounds(np.eye(self.axis_count), low, upper), *shared_bounds
            )
            for sign, upper in ((-1, high), (1, np.minimum(high, beautify_high)))
        }
        """For beastifying (-1) and for beautifying (1)."""

    def compute_fields(self, parameters: Array, part_scales: Mapping[Part, float]) -> Array:
        """Return the fields for `parameters`, with each part scaled by `part_scales`."""
        scaled = parameters * [part_scales.get(part, 1) for part in self._parts]
        weights = (scaled[:, None] * self._channel_weights).astype(np.float32)
        fields = create_zero_fields()
        fields[..., APPEARANCE] = (self._patterns.T @ weights).reshape(CROP_SIZE, CROP_SIZE, -1)
        return fields

    def build_skin_endpoints(self) -> tuple[Array, Array]:
        """Return the fields of the skin slider at -1 and at 1."""
        return self.compute_fields(self._slider_values[0], {}), self.compute_fields(
            self._slider_values[1], {}
        )

    def project_onto_skin_slider(self, parameters: Array) -> float:
        """Return the least-squares position of `parameters` on the skin slider."""
        direction = self._slider_values[1] * (self._channel_weights @ _BLEMISHES != 0)
        return float(parameters @ direction / (direction @ direction))

    def project_gradient(self, gradient: Array) -> Array:
        """Map a `gradient` in the appearance fields to one in the parameters."""
        return (self._patterns @ gradient.reshape(CROP_SIZE**2, -1) * self._channel_weights).sum(1)

    def _build_luminance_bounds(self, accumulates: Array) -> Bounds:
        """Return bounds on the summed luminance change of the axes at sampled skin pixels."""
        sample_mask = np.zeros((CROP_SIZE, CROP_SIZE), bool)
        sample_mask[::4, ::4] = self._anatomy.skin_region[::4, ::4] > 0.8
        rows = (
            self._patterns[:, sample_mask.ravel()].T
            * (self._channel_weights @ _LUMINANCE)
            * accumulates
        )
        return Bounds.from_symmetric_limit(rows, _MAX_LUMINANCE_CHANGE)

    def _build_tone_bounds(self) -> Bounds:
        """Return bounds that keep the mean luminance of the skin and of the midface constant."""
        anatomy = self._anatomy
        zones = anatomy.skin, anatomy.midface * anatomy.skin
        means = np.array([self._patterns @ zone.ravel() / (zone.sum() + 1e-6) for zone in zones])
        return Bounds.from_symmetric_limit(
            means * (self._channel_weights @ _LUMINANCE), _MAX_TONE_DRIFT
        )


def apply_high_pass(field: Array, skin: Array, sigma: float = _HIGH_PASS_SIGMA) -> Array:
    """Return `field` minus its local mean under the mask `skin`."""
    return field - masks.compute_local_mean(field, skin, sigma)


def _centre_on_skin(pattern: Array, skin: Array) -> Array:
    """Return `pattern` masked by `skin` and with zero mean, so that it preserves skin tone."""
    return (pattern - masks.compute_mean(pattern, skin)) * skin


def _build_shading_axes(anatomy: Anatomy) -> Iterator[_Axis]:
    model, skin = load_face_model(), anatomy.skin
    positions = (anatomy.average_face_coordinates + 0.5) / spline.SPACING - 0.5
    luminance = apply_high_pass(anatomy.tones[..., 0], skin) - masks.sample_field(
        model.shading, positions
    )
    for axis in model.shading_axes.transpose(2, 0, 1):
        pattern = masks.sample_field(axis, positions)
        z_score = masks.compute_mean(luminance * pattern, skin) / (
            masks.compute_mean(pattern**2, skin) + 1e-12
        )
        low, high = _SHADING_LIMITS.compute_range(z_score)
        yield _Axis(_centre_on_skin(pattern, skin), _SHADING_STRENGTH * _LUMINANCE, low, high)


def _compute_lower_face_mask(anatomy: Anatomy) -> Array:
    return masks.apply_smoothstep(
        (masks.GRID[..., 1] - anatomy.points[landmark_groups.NOSE_BASE, 1] + 6) / 14
    )


def _build_texture_axes(anatomy: Anatomy, skin: Array) -> Iterator[_Axis]:
    y = masks.GRID[..., 1]
    forehead = masks.apply_smoothstep((anatomy.points[landmark_groups.PUPILS, 1].mean() - y) / 16)
    beard = _compute_lower_face_mask(anatomy)
    with_neck = np.maximum(skin, anatomy.neck)
    # The nose's contours have the same scale as blemishes, so it gets half the weight.
    unassigned = with_neck * (1 - 0.5 * anatomy.nose)
    remainder = np.ones_like(skin)
    for zone in (anatomy.under_eyes, anatomy.smile_lines, forehead, beard, remainder):
        mask = unassigned * zone
        unassigned = unassigned - mask
        blemish_level = masks.compute_mean(anatomy.blemishes, mask) + 1e-6
        low = np.clip(_MIN_BLEMISH_LEVEL / blemish_level - 1, -_MAX_SMOOTHING, -_MIN_RETOUCHING)
        high = np.clip(_MAX_BLEMISH_LEVEL / blemish_level - 1, _MIN_RETOUCHING, _MAX_ROUGHENING)
        slider_low = min(low, -_SLIDER_SMOOTHING)
        low, high, beautify_high, slider_low = (
            limit / _BLEMISH_STEP for limit in (low, high, _BEAUTIFY_MAX_ROUGHENING, slider_low)
        )
        yield _Axis(mask, _BLEMISH_STEP * _BLEMISHES, low, high, beautify_high, (high, slider_low))
    for zone in (beard, 1 - beard):
        yield _Axis(
            with_neck * zone, 0.5 * _GRAIN, low=-0.15, beautify_high=0.6, slider_values=(1, -0.3)
        )


def _build_complexion_axes(anatomy: Anatomy, skin: Array) -> Iterator[_Axis]:
    luminance, red, yellow = masks.blur_field(anatomy.tones, 1).transpose(2, 0, 1)
    shadows = np.clip(
        masks.compute_local_mean(luminance, skin, 9) - masks.blur_field(luminance, 1.5), 0, 0.3
    )
    for zone in (anatomy.under_eyes, anatomy.smile_lines):
        yield _Axis(shadows * zone * skin, 0.25 * _LUMINANCE, low=-1, slider_values=(-0.8, 1))
    yield _Axis(anatomy.under_eyes * skin, 0.035 * _LUMINANCE, low=-0.7)
    # Deep lines count as contours, which smoothing preserves. This axis only attenuates them.
    fine = masks.blur_field(anatomy.tones[..., 0], 0.6)
    lines = (masks.compute_local_mean(fine, skin, 3.5) - fine).clip(-0.25, 0.5)
    deep = lines * masks.apply_smoothstep(masks.blur_field(np.abs(lines), 2) / _DEEP_LINE_CONTRAST)
    line_pattern = _centre_on_skin(deep, skin * (1 - anatomy.nose)) * (
        1 - _compute_lower_face_mask(anatomy) / 2
    )
    yield _Axis(
        line_pattern, 0.16 * _LUMINANCE, low=-1.2, slider_values=(-1, 1.5), accumulates=False
    )
    relief = apply_high_pass(masks.compute_local_mean(luminance, skin, 4), skin, sigma=30)
    yield _Axis(_centre_on_skin(relief, skin), 0.14 * _LUMINANCE, low=-1.1, high=1.7)
    # Colour blotches may be reduced, but never amplified.
    for tone, channel_weights in ((red, _RED), (yellow, _YELLOW)):
        blotches = np.clip(masks.compute_local_mean(tone, skin, 7) - tone, -0.08, 0.08)
        yield _Axis(blotches * skin, 0.3 * channel_weights, low=0, slider_values=(0, 2))
    blush = _centre_on_skin(masks.blur_field(anatomy.cheeks, 4), skin)
    yield _Axis(blush, 0.016 * _RED, low=-1)


def _build_eye_axes(anatomy: Anatomy, visible: Array) -> Iterator[_Axis]:
    luminance, opening = masks.blur_field(anatomy.tones[..., 0], 0.7), anatomy.eye_openings
    bloodshot = opening * np.clip(anatomy.tones[..., 1], 0, 0.2)
    sharpness = (luminance - masks.blur_field(luminance, 2)) * anatomy.eyes
    yield _Axis(anatomy.lashes * visible, -0.2 * _LUMINANCE, low=-1.2)
    # Dark lids look heavy.
    yield _Axis(
        anatomy.lids * (1 - opening) * visible, -0.07 * _LUMINANCE, -1.5, 1.5, beautify_high=0.7
    )
    yield _Axis(opening * visible, -0.05 * _LUMINANCE, beautify_high=0.3)
    yield _Axis(bloodshot * visible, 0.25 * _RED, high=1)
    yield _Axis(sharpness * visible, 0.2 * _LUMINANCE, low=-1)
    yield _Axis(anatomy.eyes * visible, 0.25 * (_BLEMISHES + _GRAIN), low=-0.8)


def _build_brow_axes(anatomy: Anatomy, visible: Array) -> Iterator[_Axis]:
    darkness = masks.compute_mean(anatomy.brow_hair, anatomy.brows) + 1e-3
    high = np.clip((_MAX_BROW_DARKNESS / darkness - 1) / _BROW_STEP, 0.2, 1.3)
    yield _Axis(anatomy.brow_hair * visible, -_BROW_STEP * _LUMINANCE, -1.7, high)
    yield _Axis(anatomy.brows * visible, 0.2 * _BLEMISHES, -1, high / 2)
    yield _Axis(anatomy.brows * visible, 0.2 * _GRAIN, low=-1)


def _build_lip_axes(anatomy: Anatomy) -> Iterator[_Axis]:
    lips, redness = anatomy.lip_colour, anatomy.lip_redness
    low = np.clip((_MIN_LIP_REDNESS - redness) / _LIP_STEP, -1.5, 0)
    high = np.clip((_MAX_LIP_REDNESS - redness) / _LIP_STEP, 0, 2)
    yield _Axis(lips, _LIP_STEP * _RED, low, high)
    yield _Axis(lips, 0.04 * _LUMINANCE, high=1.2)
    yield _Axis(lips, 0.2 * (_BLEMISHES + _GRAIN), low=-1)
