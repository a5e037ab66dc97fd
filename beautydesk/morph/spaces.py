"""The search spaces of a descent. A space maps a parameter vector to edit fields."""

import copy
from collections.abc import Callable, Mapping, Sequence
from typing import ClassVar, Protocol

import cv2
import numpy as np

from beautydesk.faces.landmarks import estimate_yaw
from beautydesk.morph import masks
from beautydesk.morph.anatomy import Anatomy
from beautydesk.morph.appearance import AppearanceModel
from beautydesk.morph.fields import (
    APPEARANCE,
    CHROMINANCE,
    LUMINANCE,
    SHIFT,
    TONE,
    create_zero_fields,
)
from beautydesk.morph.guidance import NO_TARGETS, TraitTargets
from beautydesk.morph.obstacles import (
    DetectedObstacles,
    MorphWarning,
    compute_neighbour_mask,
    locate_obstacles,
)
from beautydesk.morph.parts import Part
from beautydesk.morph.patches import Patch
from beautydesk.morph.settings import Edit, MorphSettings
from beautydesk.morph.shape import ShapeModel
from beautydesk.morph.sliders import Sliders
from beautydesk.util.arrays import Array

_MAX_COMPRESSION = 0.68

ScoreFunction = Callable[[Sequence[Edit]], list[float]]


class Space(Protocol):
    """A parametrisation of the edits that a descent may make to one face."""

    step_counts: Mapping[int, int]
    """The number of steps to beastify (-1) and to beautify (1)."""
    momentum: float
    reuses_gradient: bool
    """Whether the first gradient is reused for every step."""
    follows_score: bool
    """Whether a step that does not improve the score is dropped."""
    origin: Array
    """The parameters of the unedited face."""

    def build_edit(self, parameters: Array, settings: MorphSettings) -> Edit:
        """Return the edit for `settings`, given the taste's `parameters` at `settings.amount`."""

    def get_slider_positions(self, parameters: Array, amount: float) -> dict[Part, float]:
        """Return the position that `parameters` give each slider available for this face."""

    def probe_sliders(self, score_edits: ScoreFunction) -> None:
        """Before the descent, score the changes that are too large for a gradient to predict."""

    def project_gradient(self, gradient: Array) -> Array:
        """Map a `gradient` in the fields to a scale-free ascent direction in the parameters."""

    def compute_step(self, parameters: Array | float, velocity: Array, amount: float) -> Array:
        """Return the next parameters, at `amount`.

        `velocity` is the sum of the projected gradients so far, with momentum.
        """


class NaturalSpace:
    """A space of realistic edits.

    Its parameters are coefficients of real faces' shape and appearance axes, in standard
    deviations, followed by the values of the sliders that a taste sets directly.
    """

    # Norms of the unconstrained step. The bounds usually reduce it to about half.
    _SHAPE_RADIUS, _APPEARANCE_RADIUS = 5.0, 12.0
    _MIN_GAIN = 0.3  # The gain at zero landmark confidence.
    _CONFIDENCE_THRESHOLD = 0.7
    _MAX_YAW = np.radians(70)  # The gain starts to fall at half of this yaw.
    _SATURATION_RATIO = 0.05  # A slider saturates at this ratio of its score gain to the axes'.
    _SMILE_PROBE, _SMILE_SATURATION = 0.6, 0.08  # The second is a score difference.
    _SMILE_BIAS = 0.13  # A smile improves the moment, so it wins if the taste is near neutral.
    _BEAUTIFY_NEGATIVE_SCALE = 0.45  # Scales each slider's negative range when `amount > 0`.
    _MIN_POSITION, _MAX_POSITION = 0.15, 0.8
    _FULL_HEAL_POSITION = 0.35  # The skin slider's value at which spots are fully healed.

    # The gradient barely changes along the path: an independent scorer measures no gain from
    # recomputing it.
    reuses_gradient = True
    follows_score = True
    momentum = 1.0

    def __init__(
        self,
        anatomy: Anatomy,
        confidence: float,
        detected: DetectedObstacles,
        targets: TraitTargets = NO_TARGETS,
    ) -> None:
        self._targets = targets
        obstacles = locate_obstacles(anatomy, detected)
        self._shape = ShapeModel(anatomy, obstacles)
        self._appearance = AppearanceModel(anatomy, obstacles)
        self._sliders = Sliders(anatomy, detected, obstacles, self._shape, self._appearance)
        self.available_parts = self._sliders.available_parts
        self._shape_bounds = {
            sign: bounds.drop_unreachable(self._SHAPE_RADIUS)
            for sign, bounds in self._shape.bounds.items()
        }
        counts = self._shape.axis_count, self._appearance.axis_count, len(self._sliders.ranges)
        # Beautifying always corrects a colour cast or shade, whatever the taste's gradient.
        self._fixed_utilities = {Part.LIGHT: 1.0} if self._sliders.light_correction else {}
        self.origin, self._splits = np.zeros(sum(counts)), np.cumsum(counts[:2])
        frontality = float(
            masks.apply_smoothstep(2 - 2 * estimate_yaw(anatomy.points) / self._MAX_YAW)
        )
        reliability = min(1, confidence / self._CONFIDENCE_THRESHOLD) * frontality
        self._gain = self._MIN_GAIN + (1 - self._MIN_GAIN) * reliability
        self.step_counts: Mapping[int, int] = {-1: 2, 1: 2}
        self.warnings = obstacles.warnings
        if reliability < self._CONFIDENCE_THRESHOLD:
            self.warnings += (MorphWarning.LOW_CONFIDENCE,)

    def copy_with_targets(self, targets: TraitTargets) -> NaturalSpace:
        """Return a space for another taste, which shares this one's models of the face."""
        space = copy.copy(self)
        space._targets, space._fixed_utilities = targets, dict(self._fixed_utilities)
        return space

    def get_spots(self) -> tuple[Patch, ...]:
        """Return the spots that positive values of the skin slider heal."""
        return self._sliders.spots

    def get_slider_positions(self, parameters: Array, amount: float) -> dict[Part, float]:
        """Return the position that `parameters` give each slider available for this face.

        A taste changes a part along more axes than its slider does. So its position is never 0, and
        moving the slider from there to 0 reverts all of those changes.
        """
        shape, appearance, slider_part = np.split(parameters, self._splits)
        positions = self._shape.project_onto_sliders(shape) | {
            Part.SKIN: self._appearance.project_onto_skin_slider(appearance)
        }
        min_magnitude = self._MIN_POSITION * abs(amount) if parameters.any() else 0
        for part, position in positions.items():
            magnitude = min(max(abs(position), min_magnitude), self._MAX_POSITION)
            positions[part] = float(np.copysign(magnitude, position))
        positions.update(zip(self._sliders.ranges, slider_part.tolist(), strict=True))
        return {part: positions[part] for part in self.available_parts}

    def build_edit(self, parameters: Array, settings: MorphSettings) -> Edit:
        shape, appearance, _ = np.split(parameters, self._splits)
        positions = self.get_slider_positions(parameters, settings.amount)
        values = compute_slider_values(positions, settings)
        # The fraction of each part's axes that remains, with its slider moved towards 0.
        scales = {
            part: min(max(values[part] / position, 0), 1)
            for part, position in positions.items()
            if position and part not in self._sliders.ranges
        }
        fields = (
            self._appearance.compute_fields(appearance, scales)
            if appearance.any()
            else create_zero_fields()
        )
        if shape.any():
            fields[..., SHIFT] = self._shape.compute_shift(shape, scales)
        for part, value in values.items():
            if abs(remainder := value - scales.get(part, 0) * positions[part]) > 1e-6:
                cv2.scaleAdd(
                    self._sliders.get_endpoint(part, remainder), abs(remainder), fields, dst=fields
                )
        _limit_compression(fields)
        correction, light_value = self._sliders.light_correction, values[Part.LIGHT]
        light = correction.scale_strength(light_value) if correction and light_value > 0 else None
        return Edit(fields, self._select_healed_spots(values[Part.SKIN], settings), light)

    def probe_sliders(self, score_edits: ScoreFunction) -> None:
        probes = (MorphSettings(offsets={Part.SMILE: sign * self._SMILE_PROBE}) for sign in (-1, 1))
        negative_score, positive_score = score_edits(
            [self.build_edit(self.origin, settings) for settings in probes]
        )
        smile_gain = positive_score - negative_score + self._SMILE_BIAS
        self._fixed_utilities[Part.SMILE] = smile_gain / self._SMILE_SATURATION

    def project_gradient(self, gradient: Array) -> Array:
        shape = self._shape.project_gradient(gradient[..., SHIFT])
        appearance = self._appearance.project_gradient(gradient[..., APPEARANCE])
        slider_part = [
            np.vdot(gradient, self._sliders.get_endpoint(part, 1)) for part in self._sliders.ranges
        ]
        axes = np.append(shape, appearance)
        return np.append(axes, slider_part) / (np.linalg.norm(axes) + 1e-30)

    def compute_step(self, parameters: Array | float, velocity: Array, amount: float) -> Array:
        """Return a fraction `abs(amount)` of the bounded optimum, assuming a constant gradient."""
        shape, appearance, slider_part = np.split(velocity, self._splits)
        sign = 1 if amount > 0 else -1
        shape = self._shape.steer_proportions(
            self._SHAPE_RADIUS * _normalise_vector(shape), sign * self._targets.proportions
        )
        axes = np.append(
            self._shape_bounds[sign].project_point(shape),
            self._appearance.bounds[sign].project_point(
                self._APPEARANCE_RADIUS * _normalise_vector(appearance)
            ),
        )
        utilities = slider_part / (
            self._SATURATION_RATIO * abs(axes @ velocity[: len(axes)]) + 1e-30
        )
        for index, part in enumerate(self._sliders.ranges):
            if part in self._fixed_utilities:
                utilities[index] = sign * self._fixed_utilities[part]
        lower, upper = np.transpose(list(self._sliders.ranges.values()))
        if sign > 0:
            lower = lower * self._BEAUTIFY_NEGATIVE_SCALE
        sliders = np.where(utilities > 0, upper, lower) * np.minimum(np.abs(utilities), 1)
        for index, part in enumerate(self._sliders.ranges):
            if preference := sign * self._targets.sliders.get(part, 0):
                limit = self._sliders.preferred_ranges[part][preference > 0]
                sliders[index] += abs(preference) * (limit - sliders[index])
        return abs(amount) * self._gain * np.append(axes, sliders)

    def _select_healed_spots(self, skin_value: float, settings: MorphSettings) -> tuple[Patch, ...]:
        if skin_value <= 0:
            return settings.healed_spots
        strength = min(1, skin_value / self._FULL_HEAL_POSITION)
        detected_spots = (
            spot
            for spot in self.get_spots()
            if spot not in settings.preserved_spots + settings.healed_spots
        )
        return *settings.healed_spots, *(
            spot._replace(strength=strength) for spot in detected_spots
        )


class RetouchSpace:
    """Moves only the skin and light sliders of `natural_space`, in proportion to the amount.

    It has no parameters and ignores the gradient, so a descent only scores its path.
    """

    _POSITIONS: ClassVar = {Part.SKIN: (0.8, 0.85), Part.LIGHT: (0.6, 1.0)}
    """The magnitude of each slider's position at the amounts -1 and 1."""

    reuses_gradient = True
    follows_score = False
    momentum = 0.0

    def __init__(self, natural_space: NaturalSpace) -> None:
        self._natural_space, self.step_counts = natural_space, natural_space.step_counts
        self.origin = np.zeros(0)

    def get_slider_positions(self, parameters: Array, amount: float) -> dict[Part, float]:
        return {
            part: amount * self._POSITIONS.get(part, (0, 0))[bool(amount > 0)]
            for part in self._natural_space.available_parts
        }

    def build_edit(self, parameters: Array, settings: MorphSettings) -> Edit:
        positions = self.get_slider_positions(parameters, settings.amount)
        manual_settings = settings._replace(offsets=compute_slider_values(positions, settings))
        return self._natural_space.build_edit(self._natural_space.origin, manual_settings)

    def probe_sliders(self, score_edits: ScoreFunction) -> None:
        pass

    def project_gradient(self, gradient: Array) -> Array:
        return self.origin

    def compute_step(self, parameters: Array | float, velocity: Array, amount: float) -> Array:
        return self.origin


class PixelSpace:
    """Every pixel's Y, Cb and Cr moves freely, as in the 2010 paper."""

    _PATH_LENGTH = 0.047  # The root mean square of the summed steps, as a fraction of white.
    _LAMBDA = 0.18  # Equation 5's regularisation towards the original, summed over all steps.

    reuses_gradient = False
    follows_score = True
    momentum = 0.5

    def __init__(self, anatomy: Anatomy, detected: DetectedObstacles) -> None:
        self._head = anatomy.head * (1 - compute_neighbour_mask(anatomy, detected))
        channels = np.array([1, anatomy.colourfulness, anatomy.colourfulness], np.float32)
        self._channel_mask = self._head[..., None] * channels
        self.step_counts: Mapping[int, int] = {-1: 6, 1: 12}  # Beastifying needs fewer steps.
        self.warnings: tuple[MorphWarning, ...] = ()
        self.origin = np.zeros(1, np.float32)

    def get_slider_positions(self, parameters: Array, amount: float) -> dict[Part, float]:
        return {}

    def probe_sliders(self, score_edits: ScoreFunction) -> None:
        pass

    def build_edit(self, parameters: Array, settings: MorphSettings) -> Edit:
        fields = create_zero_fields()
        fields[..., TONE] = parameters
        fields[..., LUMINANCE] *= settings.luminance
        fields[..., CHROMINANCE] *= settings.chrominance
        return Edit(fields, settings.healed_spots)

    def project_gradient(self, gradient: Array) -> Array:
        tone = gradient[..., TONE]
        return self._channel_mask * tone / (np.linalg.norm(tone, axis=(0, 1)) + 1e-30)

    def compute_step(self, parameters: Array | float, velocity: Array, amount: float) -> Array:
        ascent = self._PATH_LENGTH * np.sqrt(self._head.sum()) * _normalise_vector(velocity)
        return (
            parameters
            + (ascent - self._LAMBDA * parameters) / self.step_counts[1 if amount > 0 else -1]
        )


def compute_slider_values(
    positions: Mapping[Part, float], settings: MorphSettings
) -> dict[Part, float]:
    """Return `positions` plus the user's offsets in `settings`, clipped to [-1, 1]."""
    return {
        part: min(max(position + settings.offsets.get(part, 0), -1), 1)
        for part, position in positions.items()
    }


def _limit_compression(fields: Array) -> None:
    """Scale all shifts in place so that local compression is at most `_MAX_COMPRESSION`.

    Sliders that are each within bounds can together compress one area too far.
    """
    x, y = fields[::2, ::2, 0], fields[::2, ::2, 1]
    xx, xy = (x[1:, 1:] - x[1:, :-1]) / 2, (x[1:, 1:] - x[:-1, 1:]) / 2
    yx, yy = (y[1:, 1:] - y[1:, :-1]) / 2, (y[1:, 1:] - y[:-1, 1:]) / 2
    # The smallest eigenvalue of the strain tensor.
    compression = -((xx + yy) / 2 - np.hypot(xx - yy, xy + yx) / 2).min()
    if compression > _MAX_COMPRESSION:
        fields[..., SHIFT] *= _MAX_COMPRESSION / compression


def _normalise_vector(vector: Array) -> Array:
    return vector / (np.linalg.norm(vector) + 1e-30)
