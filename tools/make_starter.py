"""Rebuild the starter taste from the London Set's mean ratings and from text prompts.

python -m tools.make_starter DATA/london

Raters and prompts are both biased towards some groups of people. That bias is removed here, as far
as the London Set reveals it. The groups are used for nothing else, and only the one score is
shipped.
"""

from pathlib import Path

import click
import numpy as np
from sklearn.linear_model import Ridge

from beautydesk.taste.personal import STARTER_SCALE
from beautydesk.taste.taste import Taste
from beautydesk.util import resources
from beautydesk.util.arrays import Array
from beautydesk.workspace import Workspace
from tools.directions import constrain_weights, embed_direction, embed_people
from tools.head_prompts import ORIGINS
from tools.london import LondonSet, read_london

OPPOSITES = {
    "attractive": "unattractive",
    "very attractive": "very unattractive",
    "beautiful": "ugly",
    "good-looking": "plain-looking",
    "gorgeous": "homely",
    "stunning": "ordinary",
}
TEMPLATES = [
    "a photo of a {} person.",
    "a portrait of a {} face.",
    "a {} face",
    "a close-up photo of someone {}.",
]
POSITIVE_SUBJECTS = [
    "a handsome man",
    "a beautiful woman",
    "a very attractive man",
    "a very attractive woman",
]
NEGATIVE_SUBJECTS = ["an ugly man", "an ugly woman", "an unattractive man", "an unattractive woman"]
NEGATIVE_ADJECTIVES = ["ugly", "unattractive", "very unattractive", "homely", "plain-looking"]
SEXES = ["man", "woman"]
LIGHT_SKIN = ["pale skin", "very pale skin", "light skin"]
DARK_SKIN = ["dark skin", "tanned skin", "brown skin", "very dark skin", "deep brown skin"]

OPPOSITES_WEIGHT, NEGATIVES_WEIGHT = 0.25, 0.4
"""Relative to the ratings' weight of 1."""
SKIN_INVARIANCE = 0.1
ORIGIN_RIDGE_ALPHA = 10.0
"""The London Set has few people of most origins, so their estimated effects are shrunk."""
SEX_GAP_FACTOR = 1.1
"""Multiple of the London Set's gap.

Hair and make-up, which the studio excluded, widen it in everyday photos.
"""
# Passport-style studio photos vary less than everyday ones, and score lower.
STUDIO_SPREAD, STUDIO_MEAN = 0.75, -0.65


def fit_raw_weights(london: LondonSet) -> Array:
    """Return the weights that combine the ratings and the prompts, before debiasing."""
    neutral = ~london.smiling

    def standardise_direction(direction: Array) -> Array:
        return direction / (london.studio[neutral] @ direction).std()

    embeddings = np.concatenate([london.studio[neutral], london.augmented[neutral]])
    rating_weights = Ridge(alpha=4).fit(embeddings, np.tile(london.ratings[neutral], 2)).coef_
    generic = _contrast_prompts(TEMPLATES, list(OPPOSITES), list(OPPOSITES.values()))
    gendered = _contrast_prompts(["a photo of {}."], POSITIVE_SUBJECTS, NEGATIVE_SUBJECTS)
    opposites = standardise_direction(
        standardise_direction(generic) + standardise_direction(gendered)
    )
    # Positive adjectives are far more biased by origin than the absence of negative ones.
    non_negative = embed_people(SEXES) - embed_people(
        [f"{adjective} {sex}" for adjective in NEGATIVE_ADJECTIVES for sex in SEXES]
    )
    return (
        standardise_direction(rating_weights)
        + OPPOSITES_WEIGHT * opposites
        + NEGATIVES_WEIGHT * standardise_direction(non_negative)
    )


def compute_skin_directions(london: LondonSet) -> Array:
    """Return three rows: the mean effects of lightening and of darkening, and that of prompts."""
    light, dark = (
        embed_people([f"{sex} with {skin}" for sex in SEXES for skin in skins])
        for skins in (LIGHT_SKIN, DARK_SKIN)
    )
    retouched = [changes.mean(0) for changes in np.split(london.skin_changes, 2)]
    return np.array([*retouched, light - dark])


def embed_origins() -> Array:
    """Return one direction per `ORIGINS` entry, relative to their mean."""
    origins = np.array([embed_people([f"{origin} {sex}" for sex in SEXES]) for origin in ORIGINS])
    return origins - origins.mean(0)


def fit_sex_axis(london: LondonSet) -> Array:
    """Return the direction that separates the London Set's sexes, invariant to skin lightness."""
    embeddings = np.concatenate([london.studio, london.augmented]).astype(float)
    female = np.tile(london.sexes == "female", 2)
    return remove_skin_bias(Ridge(alpha=3).fit(embeddings, female).coef_, london)


def remove_skin_bias(weights: Array, london: LondonSet) -> Array:
    """Make `weights` invariant to skin lightness: exactly on average, and partly per face."""
    weights = constrain_weights(weights, london.skin_changes, SKIN_INVARIANCE)
    return constrain_weights(weights, compute_skin_directions(london), strength=np.inf)


def remove_group_bias(weights: Array, london: LondonSet) -> Array:
    """Return `weights` without the effects of origin, skin lightness and sex."""
    embeddings = np.concatenate([london.studio, london.augmented]).astype(float)
    female = np.tile(london.sexes == "female", 2)
    sex_gap = embeddings[female].mean(0) - embeddings[~female].mean(0)

    origins = embed_origins()
    origins /= (origins @ embeddings.T).std(1, keepdims=True)
    within_sex = embeddings - np.outer(female, sex_gap)
    explained = Ridge(ORIGIN_RIDGE_ALPHA * len(embeddings)).fit(
        within_sex @ origins.T, within_sex @ weights
    )
    weights = remove_skin_bias(weights - explained.coef_ @ origins, london)

    sex_axis = fit_sex_axis(london)
    return weights - SEX_GAP_FACTOR * (sex_gap @ weights) / (sex_gap @ sex_axis) * sex_axis


def fit_starter(london: LondonSet) -> Taste:
    weights = remove_group_bias(fit_raw_weights(london), london)
    studio = london.studio[~london.smiling]
    weights *= STARTER_SCALE * STUDIO_SPREAD / (studio @ weights).std()
    bias = STARTER_SCALE * STUDIO_MEAN - (studio @ weights).mean()
    return Taste(weights.astype(np.float32), bias)


def _contrast_prompts(templates: list[str], positive: list[str], negative: list[str]) -> Array:
    high, low = (
        [template.format(text) for text in side for template in templates]
        for side in (positive, negative)
    )
    return embed_direction(high) - embed_direction(low)


@click.command()
@click.argument("london", type=click.Path(exists=True, path_type=Path))
def main(london: Path) -> None:
    resources.STARTER_PATH.write_bytes(fit_starter(read_london(london, Workspace())).to_bytes())


if __name__ == "__main__":
    main()
