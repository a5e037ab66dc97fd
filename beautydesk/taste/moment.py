"""Learn which of one person's photos the user prefers: from their taste, and by a RankSVM."""

from collections.abc import Sequence

import numpy as np

from beautydesk.features import siglip
from beautydesk.sorting.decisions import StatedPreference
from beautydesk.taste import ranksvm
from beautydesk.taste.preferences import Preferences
from beautydesk.taste.taste import Taste
from beautydesk.taste.traits.basis import load_trait_basis
from beautydesk.taste.traits.sentences import TraitPreference
from beautydesk.taste.traits.statements import Statements
from beautydesk.util.arrays import Array
from beautydesk.util.batching import sample_indices

_STRENGTH = 1.0
_DEFAULT_DIRECTION_SCALE = 0.7
"""How freely the fit may weaken or reverse the default model, relative to other changes."""
_MAX_FACES_PER_PERSON = 150
_EXPRESSION_TRAITS = ("smile", "averted-gaze", "turned-head")
_MAX_TRAIT_SLOPE = 0.6  # In raw moment per standard deviation of the trait.
_WITHIN_PERSON_FACTOR = 1.3  # Between people, noise in a trait's z-score attenuates a slope on it.
_REVERSAL = 1.7  # Above 1, since the rest of the default also correlates with the opposed trait.
_SATURATION_EFFECT = 0.6  # The effect on the score from which the slope is at its maximum.


def derive_trait_adjustment(
    preferences: Sequence[TraitPreference], stated: Statements, default: Taste
) -> Taste | None:
    """Return the term to add to `default` for the expressions in `preferences`, or None.

    The slope of `default` is cancelled on an ignored trait, and reversed on an opposed one.
    """
    effects = {name: 0.0 for name in stated if stated[name] is StatedPreference.IGNORE}
    for trait, effect, _, is_stated in preferences:
        effects[trait.name] = np.sign(effect) if is_stated else effect / _SATURATION_EFFECT
    basis = load_trait_basis()
    if not len(rows := basis.find_rows(effects.keys() & _EXPRESSION_TRAITS)):
        return None
    strengths = np.clip([effects[name] for name in basis.names[rows]], -1, 1)
    default_slopes = basis.build_regression(rows) @ default.weights[: siglip.EMBEDDING_SIZE]
    multiples = np.where(
        strengths * default_slopes < 0, 1 + _REVERSAL * np.abs(strengths), strengths == 0
    )
    increments = _MAX_TRAIT_SLOPE * strengths - _WITHIN_PERSON_FACTOR * multiples * default_slopes
    weights = np.zeros_like(default.weights)
    weights[: siglip.EMBEDDING_SIZE] = increments @ basis.directions[rows]
    return Taste(weights, -float(weights[: siglip.EMBEDDING_SIZE] @ basis.typical_embedding))


def add_models(first: Taste, second: Taste | None) -> Taste:
    """Return the linear model whose raw score is the sum of those of `first` and `second`."""
    return Taste(first.weights + second.weights, first.bias + second.bias) if second else first


def fit_correction(features: Array, preferences: Preferences, default: Taste) -> Taste:
    """Return a correction to add to the raw score of `default`, with zero mean on `features`.

    Each row of `features` is a SigLIP embedding followed by any other features.
    """
    direction = np.where(np.arange(features.shape[1]) < siglip.EMBEDDING_SIZE, default.weights, 0)
    design = np.column_stack([features, _DEFAULT_DIRECTION_SCALE * features @ direction]).astype(
        np.float32
    )
    offset = default.compute_raw_scores(features)
    *feature_weights, direction_weight = ranksvm.fit_preferences(
        design, preferences, _STRENGTH, offset
    )
    weights = (
        np.array(feature_weights) + _DEFAULT_DIRECTION_SCALE * direction_weight * direction
    ).astype(np.float32)
    return Taste(weights, -float(features.mean(0) @ weights))


def find_same_person_pairs(preferences: Preferences) -> tuple[Array, Array]:
    """Return the ordered pairs and the ties whose two faces belong to the same person."""
    person_ids = preferences.person_ids
    if person_ids is None:
        return preferences.explicit_pairs[:0], preferences.ties[:0]
    explicit_pairs, ties = (
        pairs[person_ids[pairs[:, 0]] == person_ids[pairs[:, 1]]]
        for pairs in (preferences.explicit_pairs, preferences.ties)
    )
    ordered = [explicit_pairs]
    for person_id in np.flatnonzero(np.bincount(person_ids) > 1):
        rows = np.flatnonzero(person_ids == person_id)
        rows = rows[sample_indices(len(rows), _MAX_FACES_PER_PERSON)]
        ordered.append(
            rows[np.argwhere(preferences.floors[rows, None] > preferences.ceilings[rows])]
        )
    return np.concatenate(ordered), ties
