"""Apply the user's stated preferences: as priors before a fit, and as constraints after it."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from beautydesk.sorting.decisions import StatedPreference
from beautydesk.taste.taste import Taste
from beautydesk.taste.traits.basis import TraitBasis
from beautydesk.taste.traits.catalogue import EMBEDDING_TRAITS, GROUP_NAMES, TRAITS
from beautydesk.taste.traits.posterior import TraitPriors
from beautydesk.util.arrays import Array
from beautydesk.util.errors import UserError

Statements = Mapping[str, StatedPreference]

AUTO = "auto"
SIGNS = {StatedPreference.MORE: 1, StatedPreference.LESS: -1}

_UNCERTAINTY_VARIANCE = 5  # Relative to the embedding's total variance.
_COMMON_TRAIT_ODDS, _EMBEDDING_TRAIT_ODDS, _PROPORTION_ODDS = 0.03, 0.007, 0.004
_ODDS = {
    **{trait.name: _PROPORTION_ODDS for trait in TRAITS},
    **{trait.name: _EMBEDDING_TRAIT_ODDS for trait in EMBEDDING_TRAITS},
    **{trait.name: _COMMON_TRAIT_ODDS for trait in TRAITS if trait.no_effect_text},
}


def parse_statement(text: str) -> tuple[str, StatedPreference | None]:
    """Return the name and the preference in `text`, such as "smile=more". "auto" gives None."""
    name, _, value = (part.strip() for part in text.lower().partition("="))
    names = [*(trait.name for trait in TRAITS), *GROUP_NAMES]
    if name not in names:
        raise UserError(f"“{text}” names no trait. The traits are: {', '.join(names)}.")
    allowed = [StatedPreference.IGNORE] if name in GROUP_NAMES else list(StatedPreference)
    if value not in (*allowed, AUTO):
        raise UserError(f"“{text}” is not valid. Write {name}={'|'.join([*allowed, AUTO])}.")
    return name, None if value == AUTO else StatedPreference(value)


def build_priors(basis: TraitBasis, stated: Statements) -> TraitPriors:
    """Return the prior of each row of `basis`. Only unstated traits are inferred."""
    return TraitPriors(
        odds=np.array([0 if name in stated else _ODDS.get(name, 0) for name in basis.names]),
        stated_signs=np.array(
            [SIGNS.get(stated[name], 0) if name in stated else 0 for name in basis.names]
        ),
        is_ignored=np.array([stated.get(name) is StatedPreference.IGNORE for name in basis.names]),
    )


def compute_uncertain_directions(basis: TraitBasis, taste: Taste, stated: Statements) -> Array:
    """Return the direction of each trait, scaled by the uncertainty about whether it matters."""
    probabilities = taste.trait_probabilities
    if not len(probabilities):
        probabilities = build_priors(basis, stated).odds[: len(TRAITS)]
    deviations = np.sqrt(_UNCERTAINTY_VARIANCE * (probabilities * (1 - probabilities)).clip(0))
    return deviations[:, None].astype(np.float32) * basis.directions[: len(TRAITS)]


def remove_ignored(taste: Taste, basis: TraitBasis, priors: TraitPriors) -> Taste:
    """Return `taste` with weights that are uncorrelated with each ignored row of `basis`."""
    if not len(rows := np.flatnonzero(priors.is_ignored)):
        return taste
    taste = replace(
        taste,
        ignored_directions=basis.directions[rows],
        ignored_regression=basis.build_regression(rows),
    )
    return replace(taste, weights=taste.project_ignored(taste.weights))


def apply_min_slope(
    taste: Taste, basis: TraitBasis, priors: TraitPriors, min_slope: float
) -> Taste:
    """Return `taste` with a slope of at least `min_slope` in each stated direction.

    So a statement also holds against decisions that contradict it.
    """
    rows = np.flatnonzero(priors.stated_signs)
    signs = priors.stated_signs[rows]
    regression = basis.build_regression(np.append(rows, np.flatnonzero(priors.is_ignored)))
    slopes = regression[: len(rows)] @ taste.weights
    increments = np.zeros(len(TRAITS), np.float32)
    increments[rows] = signs * np.maximum(0, min_slope - signs * slopes)
    added = taste.project_ignored(increments @ basis.directions[: len(TRAITS)])
    return replace(
        taste, weights=taste.weights + added, trait_weights=taste.trait_weights + increments
    )
