"""The keyframes of a morph. The main slider only interpolates between them."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from beautydesk.morph.parts import Part
from beautydesk.morph.settings import Edit, MorphSettings
from beautydesk.morph.spaces import Space
from beautydesk.util.arrays import Array


class Keyframe(NamedTuple):
    amount: float
    parameters: Array
    score: float
    """The taste's score, which is displayed."""
    guide_score: float
    """The score that the descent maximises."""

    def has_higher_score(self, other: Keyframe) -> bool:
        return self.score > other.score or self.guide_score > other.guide_score


@dataclass(frozen=True)
class MorphPath:
    """Keyframes from beastified through the original to beautified."""

    space: Space
    keyframes: tuple[Keyframe, ...]

    @classmethod
    def from_origin(cls, space: Space, score: float, guide_score: float) -> MorphPath:
        """Return a path whose only keyframe is the original face, with its two scores."""
        return cls(space, (Keyframe(0, space.origin, score, guide_score),))

    @property
    def amounts(self) -> list[float]:
        return [keyframe.amount for keyframe in self.keyframes]

    @property
    def scores(self) -> list[float]:
        return [keyframe.score for keyframe in self.keyframes]

    def add_keyframe(self, keyframe: Keyframe) -> MorphPath:
        """Return the path with `keyframe` added at one end.

        If `space.follows_score` and neither score is more extreme than at that end, return the path
        unchanged: a later descent step may still improve on it.
        """
        first, last = self.keyframes[0], self.keyframes[-1]
        is_unconditional = not self.space.follows_score
        if keyframe.amount > 0 and (is_unconditional or keyframe.has_higher_score(last)):
            return replace(self, keyframes=(*self.keyframes, keyframe))
        if keyframe.amount < 0 and (is_unconditional or first.has_higher_score(keyframe)):
            return replace(self, keyframes=(keyframe, *self.keyframes))
        return self

    def normalise_amounts(self) -> MorphPath:
        """Return the path with its amounts rescaled so that its ends are at -1 and 1."""
        min_amount, max_amount = self.amounts[0], self.amounts[-1]
        amounts = np.interp(
            self.amounts, (min_amount, 0, max_amount), np.sign((min_amount, 0, max_amount))
        )
        keyframes = zip(self.keyframes, amounts.tolist(), strict=True)
        return replace(
            self,
            keyframes=tuple(keyframe._replace(amount=amount) for keyframe, amount in keyframes),
        )

    def interpolate_score(self, amount: float) -> float:
        return float(np.interp(amount, self.amounts, self.scores))

    def build_edit(self, settings: MorphSettings) -> Edit:
        """Return the edit for `settings`, interpolating the parameters at `settings.amount`."""
        return self.space.build_edit(self._interpolate_parameters(settings.amount), settings)

    def get_slider_positions(self, amount: float) -> dict[Part, float]:
        """Return the position that the taste gives each available slider at `amount`."""
        return self.space.get_slider_positions(self._interpolate_parameters(amount), amount)

    def _interpolate_parameters(self, amount: float) -> Array:
        position = float(np.interp(amount, self.amounts, range(len(self.keyframes))))
        lower, upper = (
            self.keyframes[i].parameters for i in (int(position), int(np.ceil(position)))
        )
        return lower + position % 1 * (upper - lower)
