"""Fit the two expression heads: how appealing an expression is, and how much it grimaces."""

import numpy as np

from beautydesk.util.arrays import Array
from tools import head_prompts
from tools.directions import constrain_weights, embed_people
from tools.london import LondonSet
from tools.make_starter import SEXES, embed_origins, remove_group_bias

SCALE = 0.25  # From standard deviations of London's photos to the moment's raw score.
IDENTITY_INVARIANCE = 0.3
"""The strength of the constraint that different people's neutral faces score the same."""


def fit_expression_heads(london: LondonSet) -> tuple[Array, Array]:
    """Return the expression and grimace heads, each with zero mean on the London Set."""
    neutral = london.studio[~london.smiling]
    origins = embed_origins()

    def standardise_direction(direction: Array) -> Array:
        return direction / (london.studio @ direction).std()

    def contrast_prompts(positive: list[str], negative: list[str]) -> Array:
        high, low = (
            [template.format(sex) for template in side for sex in SEXES]
            for side in (positive, negative)
        )
        return standardise_direction(embed_people(high) - embed_people(low))

    def build_head(direction: Array) -> Array:
        weights = remove_group_bias(
            constrain_weights(direction, neutral - neutral.mean(0), IDENTITY_INVARIANCE), london
        )
        weights = constrain_weights(weights, origins[1:] - origins[0], strength=np.inf)
        return np.append(weights, -(london.studio @ weights).mean())[:, None]

    smile = standardise_direction(london.studio[london.smiling].mean(0) - neutral.mean(0))
    composure = contrast_prompts(*head_prompts.COMPOSURE)
    no_sneer = contrast_prompts(*head_prompts.NO_SNEER)
    warmth, gaze = contrast_prompts(*head_prompts.WARMTH), contrast_prompts(*head_prompts.GAZE)
    appeal = warmth + 0.8 * smile + 0.7 * composure + 0.4 * no_sneer + gaze
    return build_head(SCALE * appeal), build_head(-(composure + no_sneer) / 2)
