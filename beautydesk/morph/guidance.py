"""Derive the direction of a natural morph from a taste.

A descent takes a full-length step along any gradient, however weak the evidence for it. So it
follows only the components of a taste that the decisions support, and the starter elsewhere.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from beautydesk.morph.parts import Part
from beautydesk.morph.proportions import PROPORTIONS
from beautydesk.taste.components import split_taste
from beautydesk.taste.personal import load_starter
from beautydesk.taste.taste import Taste
from beautydesk.taste.traits.basis import load_trait_basis
from beautydesk.taste.traits.catalogue import TRAITS
from beautydesk.util.arrays import Array

# A trait sets its slider or its proportions directly, because its gradient also contains its
# correlates, such as the wide jaw and low brows of a laugh.
_PART_BY_TRAIT = {"smile": Part.SMILE, "facial-hair": Part.FACIAL_HAIR, "make-up": Part.MAKE_UP}
_PHRASES_BY_TRAIT = {
    "heavy-brows": ("thicker brows",),
    "wide-jaw": ("a wider jaw",),
    "long-face": ("a longer chin", "slimmer cheeks"),
    "long-chin": ("a longer chin",),
    "large-eyes": ("more open eyes", "larger eyes"),
    "wide-set-eyes": ("wider-set eyes",),
    "high-brows": ("higher brows",),
    "wide-nose": ("a wider nose",),
    "full-lips": ("fuller lips",),
}
_MIN_GAIN = 0.2  # Of the traits and the residual, so that the taste's own score still rises.
_SATURATING_TRAIT_WEIGHT = 0.25  # Raw score per standard deviation.


class TraitTargets(NamedTuple):
    """The changes that a taste's traits request: a direction times its evidence, from -1 to 1."""

    sliders: Mapping[Part, float]
    proportions: Array
    """One value per entry of `PROPORTIONS`."""


NO_TARGETS = TraitTargets({}, np.zeros(len(PROPORTIONS)))


class Guidance(NamedTuple):
    taste: Taste
    """The score function that the descent maximises. It is never displayed."""
    targets: TraitTargets = NO_TARGETS


def derive_guidance(taste: Taste) -> Guidance:
    """Return the guidance for `taste`. A taste without inferred components is its own guidance."""
    if not len(taste.trait_weights):
        return Guidance(taste)
    starter, components = load_starter(), split_taste(taste)
    reliability = float(taste.residual_reliability)
    sign = -1 if taste.starter_opposition > 0.5 else 1
    # The starter substitutes for the share of the taste that has not been learnt.
    added_weight = sign * (1 - reliability) * max(0, 1 - sign * float(taste.starter_weight))
    residual_gain = max(_MIN_GAIN, reliability)
    weights = (
        components.starter
        + added_weight * taste.project_ignored(starter.weights)
        + _MIN_GAIN * components.traits.sum(0)
        + residual_gain * components.residual
    ).astype(np.float32)
    guide = replace(taste, weights=weights, kernel_weights=residual_gain * taste.kernel_weights)
    typical = load_trait_basis().typical_embedding[None]
    offset = (starter.compute_raw_scores(typical) - guide.compute_raw_scores(typical))[0]
    return Guidance(replace(guide, bias=float(guide.bias + offset)), _derive_targets(taste))


def _derive_targets(taste: Taste) -> TraitTargets:
    saturated_weights = np.clip(taste.trait_weights / _SATURATING_TRAIT_WEIGHT, -1, 1)
    values = (taste.trait_probabilities * saturated_weights).tolist()
    strengths = {trait.name: value for trait, value in zip(TRAITS, values, strict=True)}
    proportions = [
        sum(
            strengths[name] * ((increase in phrases) - (decrease in phrases))
            for name, phrases in _PHRASES_BY_TRAIT.items()
        )
        for increase, decrease in (proportion.phrases for proportion in PROPORTIONS)
    ]
    sliders = {part: strengths[name] for name, part in _PART_BY_TRAIT.items()}
    return TraitTargets(sliders, np.clip(proportions, -1, 1))
