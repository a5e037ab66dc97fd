"""Morph a face along a taste."""

import copy
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from beautydesk.actions.objectives import Objective
from beautydesk.analysis.face_source import FaceSource
from beautydesk.faces import align, cutout
from beautydesk.morph import masks, spots
from beautydesk.morph.anatomy import Anatomy
from beautydesk.morph.changes import describe_changes
from beautydesk.morph.curve import ScoreCurve
from beautydesk.morph.fields import MorphMode, create_zero_fields
from beautydesk.morph.parts import Part
from beautydesk.morph.path import Keyframe, MorphPath
from beautydesk.morph.regions import Region, compute_regions
from beautydesk.morph.render import Canvas
from beautydesk.morph.settings import Edit, MorphSettings
from beautydesk.morph.spaces import (
    NaturalSpace,
    PixelSpace,
    RetouchSpace,
    Space,
    compute_slider_values,
)
from beautydesk.util.arrays import Array, Pixels
from beautydesk.util.parallel import map_parallel
from beautydesk.util.progress import Progress, no_progress

if TYPE_CHECKING:
    from beautydesk.morph.descent import ScoreGradient, Step

_MEASURED_AMOUNTS = (-1, 0, 1)


def create_canvases(source: FaceSource, mode: MorphMode, *sides: int) -> list[Canvas]:
    """Return a portrait canvas for each of `sides`, decoding the photo once."""
    pixels, to_crop = source.render_portrait(max(sides))
    canvases = []
    for side in sides:
        scale = len(pixels) / side
        upscale = np.column_stack([scale * np.eye(2), [(scale - 1) / 2] * 2])
        canvases.append(
            Canvas(
                cutout.resize_long_side(pixels, side),
                align.compose_transforms(to_crop, upscale),
                mode,
            )
        )
    return canvases


class Morph:
    """The morph of one face under one objective.

    `path` grows during `run_descent`, and may be read from any thread.
    """

    path: MorphPath
    _gradient_sum: Array

    def __init__(
        self, source: FaceSource, objective: Objective, mode: MorphMode = MorphMode.NATURAL
    ) -> None:
        self.source, self.mode = source, mode
        start = objective.analyse_face(source)
        self._crop_canvas = Canvas(source.crop, np.eye(2, 3), mode)
        self._anatomy = Anatomy(
            self._crop_canvas.pixels, start.landmarks.points, start.is_mouth_covered
        )
        self._base_space = (
            NaturalSpace(self._anatomy, start.landmarks.confidence, start.obstacles)
            if mode == MorphMode.NATURAL
            else PixelSpace(self._anatomy, start.obstacles)
        )
        self.warnings = self._base_space.warnings
        self.may_be_transparent = source.may_be_transparent()
        self._initial_gradients: dict[ScoreGradient, Array] = {}
        """A cache that the variants of this morph share."""
        self._reset_path(objective, start.score)

    def create_variant(self, objective: Objective) -> Morph:
        """Return a new morph that shares this one's analysis of the face.

        `objective` must have the same score as this morph's, and may have another guide.
        """
        variant = copy.copy(self)
        variant._reset_path(objective, self.path.interpolate_score(0))
        return variant

    def run_descent(
        self, signs: Sequence[int] = (-1, 1), progress: Progress = no_progress
    ) -> Iterator[None]:
        """Extend `path` in each direction in `signs`, yielding after each step."""
        total = max(self.path.space.step_counts[sign] for sign in signs)
        progress("Morphing", 0, total)
        for done, steps in enumerate(self._iter_steps(signs), start=1):
            scores = self._map_crops(self._compute_both_scores, [step.edit for step in steps])
            for step, pair in zip(steps, scores, strict=True):
                self.path = self.path.add_keyframe(Keyframe(step.amount, step.parameters, *pair))
                self._gradient_sum = self._gradient_sum + step.gradient
            progress("Morphing", done, total)
            yield
        self.path = self.path.normalise_amounts()
        self.is_finished = True

    def render_preview(self) -> Pixels:
        """Return the crop at amount 1.

        Before `run_descent`, this takes the steps without scoring them, at half of the cost.
        """
        if self.is_finished:
            return self._crop_canvas.render_edit(self.path.build_edit(MorphSettings(1)))
        *_, (last_step,) = self._iter_steps([1])
        return self._crop_canvas.render_edit(last_step.edit)

    def compute_curve(self, settings: MorphSettings) -> ScoreCurve:
        """Return the score against the amount, rescored if `settings` has manual adjustments."""
        path = self.path
        if not settings.has_manual_adjustments:
            return ScoreCurve(np.array(path.amounts), np.array(path.scores))
        amounts = np.unique([*_MEASURED_AMOUNTS, settings.amount])
        edits = [path.build_edit(settings.replace_amount(amount)) for amount in amounts]
        return ScoreCurve(amounts, np.array(self._score_edits(edits)))

    def compute_score(self, settings: MorphSettings) -> float:
        """Return the score of the face under `settings`."""
        if not settings.has_manual_adjustments:
            return self.path.interpolate_score(settings.amount)
        return self._score_edits([self.path.build_edit(settings)])[0]

    def get_slider_values(self, settings: MorphSettings) -> dict[Part, float]:
        """Return the value of each slider that this face supports under `settings`."""
        return compute_slider_values(self.path.get_slider_positions(settings.amount), settings)

    def describe_changes(self, settings: MorphSettings) -> str:
        """Return a summary such as "Fuller lips, a narrower jaw, smoother skin"."""
        values = self.get_slider_values(settings)
        smile_offset = -self.path.get_slider_positions(settings.amount).get(Part.SMILE, 0)
        without_smile = settings._replace(offsets={**settings.offsets, Part.SMILE: smile_offset})
        edit = self.path.build_edit(settings)
        unsmiling_edit = self.path.build_edit(without_smile) if values.get(Part.SMILE) else edit
        return describe_changes(self._anatomy, edit, unsmiling_edit, values)

    def toggle_spot(self, settings: MorphSettings, position: Array) -> MorphSettings:
        """Return `settings` with the spot at `position` healed, or restored if it was healed.

        `position` is in pixels of the morphed crop.
        """
        edit = self.path.build_edit(settings)
        hit_spots = [
            spot._replace(strength=1)
            for spot in edit.spots
            if np.hypot(*(edit.warp_point(spot.centre) - position))
            <= spot.radius + spots.CLICK_TOLERANCE
        ]
        if hit_spots:
            healed = tuple(spot for spot in settings.healed_spots if spot not in hit_spots)
            return settings._replace(
                healed_spots=healed, preserved_spots=(*settings.preserved_spots, *hit_spots)
            )
        position = 2 * position - edit.warp_point(position)
        anatomy = self._anatomy
        healable = anatomy.head * (1 - anatomy.eyes) * (1 - anatomy.mouth)
        if masks.sample_field(healable, position[None])[0] < 0.5:
            return settings
        new_spot = spots.locate_spot_near(anatomy, position)
        return settings._replace(healed_spots=(*settings.healed_spots, new_spot))

    def compute_regions(self) -> list[Region]:
        """Return each region's contribution to the score change between amounts -1 and 1."""
        span = (
            self.path.build_edit(MorphSettings(1)).fields
            - self.path.build_edit(MorphSettings(-1)).fields
        )
        return compute_regions(self._anatomy, (self._gradient_sum * span).sum(2))

    def create_canvas(self, side: int) -> Canvas:
        return create_canvases(self.source, self.mode, side)[0]

    def _reset_path(self, objective: Objective, original_score: float) -> None:
        self._objective, self._guide = objective, objective.guides[self.mode]
        space: Space = self._base_space
        if isinstance(space, NaturalSpace):
            is_retouch, targets = self._guide.is_retouch, self._guide.targets
            space = RetouchSpace(space) if is_retouch else space.copy_with_targets(targets)
        guide_score = self._guide.score_crop(self.source.jpeg)
        self.path = MorphPath.from_origin(space, original_score, guide_score)
        self.is_finished, self._gradient_sum = False, create_zero_fields()

    def _iter_steps(self, signs: Sequence[int]) -> Iterator[list[Step]]:
        from beautydesk.morph.descent import DifferentiableRenderer, run_descent

        space, score_gradient = self.path.space, self._guide.compute_gradient
        renderer = DifferentiableRenderer(self._crop_canvas.pixels, self.mode)
        space.probe_sliders(lambda edits: self._map_crops(self._guide.score_crop, edits))
        if score_gradient not in self._initial_gradients:
            (gradient,) = renderer.compute_gradient(create_zero_fields()[None], score_gradient, 0)
            self._initial_gradients[score_gradient] = gradient
        initial_gradient = self._initial_gradients[score_gradient]
        return run_descent(renderer, space, score_gradient, initial_gradient, signs)

    def _score_edits(self, edits: Sequence[Edit]) -> list[float]:
        return self._map_crops(self._objective.score_crop, edits)

    def _compute_both_scores(self, jpeg: bytes) -> tuple[float, float]:
        return self._objective.score_crop(jpeg), self._guide.score_crop(jpeg)

    def _map_crops[T](self, function: Callable[[bytes], T], edits: Sequence[Edit]) -> list[T]:
        """Return `function` of the packed crop under each of `edits`, computed in parallel."""

        def process_edit(edit: Edit) -> T:
            if edit.is_identity:  # A second compression would change the score.
                return function(self.source.jpeg)
            return function(align.pack_crop(self._crop_canvas.render_edit(edit)))

        return map_parallel(process_edit, edits)
