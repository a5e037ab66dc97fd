"""Train a profile's moment preference from its taste and its choices between photos."""

from typing import NamedTuple

import numpy as np

from beautydesk.actions.explain import can_explain, explain_taste
from beautydesk.analysis.cached_metrics import load_embedding_metrics
from beautydesk.analysis.exclusions import filter_snapshot
from beautydesk.analysis.extraction import SIGLIP, load_features
from beautydesk.analysis.feature_kinds import get_feature_kind
from beautydesk.culling import flaws
from beautydesk.culling.heads import load_heads
from beautydesk.culling.metric_records import PIXEL_METRICS
from beautydesk.faces.face import Face
from beautydesk.library.records import FilteredSnapshot, Snapshot
from beautydesk.ranking.scores import build_moment_features
from beautydesk.sorting.decisions import Flag, Outcome
from beautydesk.taste import moment
from beautydesk.taste.preferences import Preferences
from beautydesk.taste.taste import Taste
from beautydesk.taste.validation import ValidationResult, cross_validate, get_repeat_count
from beautydesk.util.arrays import Array
from beautydesk.util.progress import Progress, no_progress
from beautydesk.workspace import Workspace

_MIN_VALIDATION_SIZE = 10  # Applies to both photos and pairs.


class TrainingPairs(NamedTuple):
    faces: list[Face]
    preferences: Preferences
    """Contains only pairs of photos of the same person."""


def collect_training_pairs(snapshot: FilteredSnapshot) -> TrainingPairs:
    """Return the pairs implied by differing bins and ratings, comparisons and picks."""
    decisions = snapshot.decisions
    has_training_data = decisions.binned_keys or decisions.photo_comparisons
    if not (get_feature_kind(snapshot.profile).uses_vision_model and has_training_data):
        return TrainingPairs([], Preferences.from_ratings(np.empty(0)))
    keys = list(dict.fromkeys([*decisions.binned_keys, *decisions.active_photo_comparison_keys]))
    index_by_key = {key: index for index, key in enumerate(keys)}
    wins, ties = (pairs.tolist() for pairs in moment.find_same_person_pairs(snapshot.preferences))

    def is_picked(key: str) -> bool:
        return decisions.flags.get(snapshot.faces_by_key[key].digest) is Flag.PICK

    for first, second, outcome, _ in sorted(decisions.photo_comparisons.values()):
        if first not in index_by_key or second not in index_by_key:
            continue
        pair = [index_by_key[first], index_by_key[second]]
        if outcome is not Outcome.SKIP:
            (wins if outcome is Outcome.WIN else ties).append(pair)
        elif is_picked(first) != is_picked(second):
            wins.append(pair if is_picked(first) else pair[::-1])
    zeros = np.zeros(len(keys))
    win_pairs, tie_pairs = (np.array(pairs, int).reshape(-1, 2) for pairs in (wins, ties))
    used_indices = np.unique(np.concatenate([win_pairs, tie_pairs]))
    preferences = Preferences(zeros, zeros, zeros, win_pairs, tie_pairs).select_rows(used_indices)
    return TrainingPairs(
        [snapshot.faces_by_key[keys[index]] for index in used_indices], preferences
    )


def train_moment_preference(
    workspace: Workspace, snapshot: Snapshot, progress: Progress = no_progress
) -> Taste | None:
    """Return the user's additive term for the raw moment score, or None if there is none.

    The taste's preference for expressions is the prior, which pairs of one person's photos refine.
    """
    if not can_explain(snapshot):
        return None
    snapshot = filter_snapshot(workspace, snapshot, progress)
    faces, preferences = collect_training_pairs(snapshot)
    adjustment = _derive_trait_adjustment(workspace, snapshot, progress)
    if not preferences.has_order:
        return adjustment
    correction = moment.fit_correction(
        _extract_features(workspace, snapshot, faces, progress),
        preferences,
        moment.add_models(_build_default_preference(), adjustment),
    )
    return moment.add_models(correction, adjustment)


def validate_moment_preference(
    workspace: Workspace, snapshot: Snapshot, progress: Progress = no_progress
) -> ValidationResult | None:
    """Cross-validate on pairs of one person's photos. Return None if there are too few."""
    faces, preferences = collect_training_pairs(filter_snapshot(workspace, snapshot, progress))
    if len(faces) < _MIN_VALIDATION_SIZE:
        return None
    features = _extract_features(workspace, snapshot, faces, progress)
    adjustment = _derive_trait_adjustment(workspace, snapshot, progress)
    default = moment.add_models(_build_default_preference(), adjustment)

    def fit_and_predict(train: Array, train_preferences: Preferences, test: Array) -> Array:
        correction = moment.fit_correction(features[train], train_preferences, default)
        return moment.add_models(default, correction).compute_raw_scores(features[test])

    validation = cross_validate(
        fit_and_predict, preferences, get_repeat_count(len(faces)), progress=progress
    )
    return validation if validation.pair_count >= _MIN_VALIDATION_SIZE else None


def _derive_trait_adjustment(
    workspace: Workspace, snapshot: Snapshot, progress: Progress
) -> Taste | None:
    return moment.derive_trait_adjustment(
        explain_taste(workspace, snapshot, progress).effects,
        snapshot.decisions.trait_preferences,
        _build_default_preference(),
    )


def _extract_features(
    workspace: Workspace, snapshot: Snapshot, faces: list[Face], progress: Progress
) -> Array:
    """Return the moment features of `faces`.

    Uses only the stored crops, so that training still works after the photos are deleted.
    """
    metrics = load_embedding_metrics(workspace, snapshot.profile, faces, progress)
    severities = flaws.compute_severities(np.zeros(len(faces), PIXEL_METRICS), metrics)
    return build_moment_features(load_features(workspace, faces, SIGLIP, progress), severities)


def _build_default_preference() -> Taste:
    *weights, bias = load_heads().expression[:, 0]
    return Taste(np.array(weights + [-1] * len(flaws.FACE_COLUMNS), np.float32), float(bias))
