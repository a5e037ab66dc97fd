"""Derive a description from the fitted taste itself, so that it matches the scores."""

from typing import NamedTuple

import numpy as np

from beautydesk.taste.personal import STARTER_SCALE
from beautydesk.taste.preferences import Preferences
from beautydesk.taste.taste import Taste
from beautydesk.taste.traits.basis import TraitBasis, load_trait_basis
from beautydesk.taste.traits.catalogue import GROUP_NAMES, TRAITS, Trait
from beautydesk.taste.traits.posterior import MIN_PROBABILITY
from beautydesk.taste.traits.sentences import TraitPreference
from beautydesk.taste.traits.significance import Correlations, find_varying_traits
from beautydesk.taste.traits.statements import SIGNS
from beautydesk.taste.validation import MIN_FACES
from beautydesk.util.arrays import Array

_MIN_EFFECT = 0.15  # With many faces, even a trivial effect is significant.
_MIN_CORRELATION = 0.1  # An effect must also appear without controlling for other traits.
_MIN_GROUP_CORRELATION = 0.5


class TasteDescription(NamedTuple):
    preferences: list[TraitPreference]
    """Strongest first."""
    negligible: list[Trait]
    """The traits that vary among the faces and have a significantly small effect on the score."""
    correlates_with_groups: bool
    """Whether the score correlates strongly with a `GROUP_NAMES` entry that is not ignored."""


def describe_taste(
    taste: Taste, embeddings: Array, trait_values: Array, preferences: Preferences
) -> TasteDescription:
    """Return the traits that `taste` depends on, with its own slopes as their effects.

    The other arguments describe the binned faces. A trait must be stated, or else vary visibly in
    the measured `trait_values` and be probable or significant.
    """
    basis, stated = load_trait_basis().update_covariances(embeddings), preferences.stated
    scores = taste.compute_raw_scores(embeddings)
    columns = basis.find_rows([name for name in stated if stated[name] in SIGNS]).tolist()
    candidates = [
        column for column in find_varying_traits(trait_values) if TRAITS[column].name not in stated
    ]
    if not (candidates and preferences.has_order):
        effects = _compute_effects(taste, basis, scores, columns)
        stated_only = [TraitPreference(TRAITS[c], effects[c], is_stated=True) for c in effects]
        return TasteDescription(stated_only, [], False)
    by_rating, by_score = (Correlations(trait_values, y) for y in (preferences.ratings, scores))
    columns += [c for c in candidates if taste.trait_probabilities[c] >= MIN_PROBABILITY]
    columns += by_rating.select_stepwise([c for c in candidates if c not in columns], columns)
    others = [column for column in candidates if column not in columns]
    reported = []
    for column, effect in _compute_effects(taste, basis, scores, columns).items():
        if column not in candidates:
            reported.append(TraitPreference(TRAITS[column], effect, is_stated=True))
        elif (
            abs(effect) >= _MIN_EFFECT
            and np.sign(effect) * by_rating.compute_partial(column, []) >= _MIN_CORRELATION
        ):
            other = by_rating.find_confounder(column, columns, others)
            confounder = None if other is None else TRAITS[other]
            reported.append(TraitPreference(TRAITS[column], effect, confounder))
    negligible = [TRAITS[column] for column in others if by_score.is_negligible(column, columns)]
    correlates_with_groups = len(scores) >= MIN_FACES and any(
        _compute_explained_sd(taste, basis, basis.find_rows([name]))
        > _MIN_GROUP_CORRELATION * scores.std()
        for name in GROUP_NAMES
        if name not in stated
    )
    return TasteDescription(reported, negligible, correlates_with_groups)


def _compute_effects(
    taste: Taste, basis: TraitBasis, scores: Array, columns: list[int]
) -> dict[int, float]:
    """Return the score's standardised partial slope on each of `columns`, largest first."""
    slopes = basis.build_regression(columns) @ taste.weights
    deviations = np.sqrt(np.vecdot(basis.covariances[columns], basis.directions[columns]))
    effects = slopes * deviations / _estimate_score_sd(taste, basis, scores, columns)
    return {columns[index]: float(effects[index]) for index in np.argsort(-np.abs(effects))}


def _compute_explained_sd(taste: Taste, basis: TraitBasis, rows: Array | list[int]) -> float:
    """Return the standard deviation of the part of the raw score that `rows` predict."""
    slopes = basis.build_regression(rows) @ taste.weights
    return float(np.sqrt(max(0, slopes @ (basis.covariances[rows] @ taste.weights))))


def _estimate_score_sd(taste: Taste, basis: TraitBasis, scores: Array, columns: list[int]) -> float:
    """Return the raw score's standard deviation, from `scores` or else from its components."""
    explained = _compute_explained_sd(taste, basis, columns)
    if len(scores) >= MIN_FACES:
        return max(explained, float(scores.std()), 1e-6)
    return max(float(np.hypot(explained, STARTER_SCALE * taste.starter_weight)), 1e-6)
