"""Split a taste into the starter, the traits and the residual."""

from typing import NamedTuple

import numpy as np

from beautydesk.taste.personal import load_starter
from beautydesk.taste.taste import Taste
from beautydesk.taste.traits.basis import load_trait_basis
from beautydesk.taste.traits.catalogue import TRAITS
from beautydesk.util.arrays import Array


class TasteComponents(NamedTuple):
    """Weight vectors that sum to `Taste.weights`."""

    starter: Array
    traits: Array
    """One row per `TRAITS` entry."""
    residual: Array


def split_taste(taste: Taste) -> TasteComponents:
    """Return the components of `taste`, which must be a function of the SigLIP embedding."""
    trait_weights = taste.trait_weights if len(taste.trait_weights) else np.zeros(len(TRAITS), "f4")
    directions = load_trait_basis().directions[: len(TRAITS)]
    starter = taste.project_ignored(np.float32(taste.starter_weight) * load_starter().weights)
    traits = taste.project_ignored(trait_weights[:, None] * directions)
    return TasteComponents(starter, traits, taste.weights - starter - traits.sum(0))
