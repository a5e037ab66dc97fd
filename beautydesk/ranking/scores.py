"""Compute the taste scores, moment scores and overall scores of a face table."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from beautydesk.analysis.extraction import SIGLIP, FeatureExtractor, load_features
from beautydesk.analysis.feature_kinds import get_feature_kind
from beautydesk.analysis.lazy_features import LazyFeatures
from beautydesk.culling import flaws
from beautydesk.culling.heads import load_heads
from beautydesk.faces.face import Face
from beautydesk.library.records import Snapshot
from beautydesk.ranking import score_cache
from beautydesk.ranking.face_table import FaceTable, match_hashes
from beautydesk.sorting.decisions import Decisions
from beautydesk.sorting.order import compute_preference_list
from beautydesk.taste.taste import MAX_SCORE, MIN_SCORE, Taste, to_score
from beautydesk.util.arrays import Array
from beautydesk.util.batching import split_batches
from beautydesk.util.parallel import map_parallel
from beautydesk.util.progress import Progress, mute_progress, no_progress
from beautydesk.workspace import Workspace

# Ratings in the end bins extend 0.5 beyond the scale. This maps them into it, preserving order.
_RATINGS = (
    MIN_SCORE - 0.5,
    MIN_SCORE,
    MIN_SCORE + 0.5,
    MAX_SCORE - 0.5,
    MAX_SCORE,
    MAX_SCORE + 0.5,
)
_RATING_SCORES = (
    MIN_SCORE,
    MIN_SCORE + 0.02,
    MIN_SCORE + 0.5,
    MAX_SCORE - 0.5,
    MAX_SCORE - 0.02,
    MAX_SCORE,
)
_BASELINE_RAW_MOMENT = 0.4  # That of an ordinary portrait without flaws.
_MOMENT_WEIGHT = 0.07  # Relative to raw taste scores, whose spread is about 0.6.
_PENALTY_THRESHOLD, _PENALTY_WEIGHT = -4, 0.4  # Below this raw moment, no taste score compensates.
_FLAW_PREFERENCE_MARGIN = 2.5  # The estimate is a mean, and must be cancelled for any face.
_EXPRESSION_WEIGHT = 0.01  # Replaces `_MOMENT_WEIGHT` for the expression that all profiles share.
_REPORTED_FLAW_PENALTY = 0.25  # Exceeds most differences between one person's raw taste scores.
_TRAIT_PENALTY_FACTOR = 0.8  # A taste that goes by traits varies more within one person.
_PENALTY_ONSET = 0.9 * flaws.REPORT_THRESHOLD


class PreferenceModels(NamedTuple):
    """The models trained from a profile."""

    taste: Taste
    moment: Taste | None = None
    """The user's learnt adjustment to the raw moment score."""
    extractor: FeatureExtractor = SIGLIP
    """Computes the features that both models read."""


def score_faces(
    workspace: Workspace,
    table: FaceTable,
    models: PreferenceModels,
    previous: FaceTable | None = None,
    progress: Progress = no_progress,
) -> FaceTable:
    """Return `table` with `taste_scores` and `moment_offsets` set by `models`.

    Unchanged rows are copied from the cache, or from `previous`, which `models` must have scored.
    """
    outputs, is_pending = np.zeros((len(table), 2)), table.is_scored.copy()
    taste_scores, moment_offsets = outputs.T
    cache_key = ""
    if len(table) >= score_cache.MIN_CACHED_ROWS:
        cache_key = score_cache.derive_score_key(models.extractor, [models.taste, models.moment])
        is_pending &= ~score_cache.load_scores(workspace.cache, cache_key).copy_outputs(
            table, outputs
        )
    uncached_count = is_pending.sum()
    if previous:
        is_pending &= ~score_cache.KnownScores.from_table(previous).copy_outputs(table, outputs)

    def score_rows(rows: Array) -> None:
        features = load_features(
            workspace, table.faces[rows].tolist(), models.extractor, mute_progress(progress)
        )
        taste_scores[rows] = models.taste.compute_scores(features)
        if models.moment:
            moment_features = build_moment_features(features, table.severities[rows])
            moment_offsets[rows] = models.moment.compute_raw_scores(moment_features)

    batches = [np.array(rows) for rows in split_batches(np.flatnonzero(is_pending).tolist())]
    map_parallel(score_rows, batches, "Ranking", progress)
    table = replace(table, taste_scores=taste_scores.copy(), moment_offsets=moment_offsets.copy())
    if uncached_count >= score_cache.MIN_CACHED_ROWS:
        score_cache.store_scores(workspace.cache, cache_key, table)
    return table


def compute_raw_moments(table: FaceTable, severities: Array) -> Array:
    """Return each row's raw moment score given `severities`. An ordinary portrait has 0."""
    expressions = table.embedding_metrics["expression"]
    return expressions + table.moment_offsets - flaws.compute_costs(severities).sum(1)


def compute_face_moments(
    expressions: Array, embeddings: Array, severities: Array, preference: Taste | None
) -> Array:
    """Like `compute_raw_moments`, for faces outside a table, under the user's `preference`."""
    moments = expressions - flaws.compute_costs(severities).sum(1)
    if preference:
        moments += preference.compute_raw_scores(build_moment_features(embeddings, severities))
    return moments


def compute_scores(
    table: FaceTable, raw_moments: Array, taste: Taste, decisions: Decisions
) -> Array:
    """Return the taste scores adjusted by `raw_moments`. A binned face gets the user's rating."""
    flaw_preference = _estimate_flaw_preference(taste)
    flaw_correction = _FLAW_PREFERENCE_MARGIN * np.vecdot(
        table.severities[:, : len(flaw_preference)], flaw_preference
    )
    penalty = _PENALTY_WEIGHT * np.minimum(0, raw_moments - _PENALTY_THRESHOLD)
    shift = _MOMENT_WEIGHT * raw_moments + penalty - flaw_correction
    shift += (_EXPRESSION_WEIGHT - _MOMENT_WEIGHT) * table.embedding_metrics["expression"]
    shift -= _compute_flaw_penalties(table.severities, taste)
    scores = _shift_raw_scores(table.taste_scores.clip(MIN_SCORE), shift) * table.is_scored
    ratings = compute_preference_list(decisions)
    rows = np.flatnonzero(match_hashes(table.key_hashes, ratings))
    binned_ratings = [ratings[face.key] for face in table.faces[rows]]
    scores[rows] = np.interp(binned_ratings, _RATINGS, _RATING_SCORES)
    return scores


def compute_taste_scores(
    workspace: Workspace,
    snapshot: Snapshot,
    taste: Taste,
    faces: Sequence[Face],
    progress: Progress = no_progress,
) -> Array:
    """Return each face's score under `taste`, without the moment adjustment."""
    features = LazyFeatures(
        workspace, faces, get_feature_kind(snapshot.profile).extractor, progress
    )
    return features.compute_scores(taste, "Ranking")


def to_moment_score(raw_moments: Array) -> Array:
    """Map `raw_moments` onto the score scale."""
    return to_score(_BASELINE_RAW_MOMENT + raw_moments)


def build_moment_features(features: Array, severities: Array) -> Array:
    """Return the moment model's input: `features` and the default costs of the face flaws."""
    return np.hstack(
        [features, flaws.compute_costs(severities)[:, flaws.FACE_COLUMNS]], dtype=np.float32
    )


def _estimate_flaw_preference(taste: Taste) -> Array:
    """Return the raw score that `taste` adds per unit severity of the first flaws, at least 0."""
    typical, degraded = load_heads().mean_embedding, load_heads().degraded_embeddings
    if len(taste.weights) != len(typical):  # Flaw responses are known only for SigLIP.
        return np.zeros(len(degraded))
    return np.maximum(
        0, taste.compute_raw_scores(degraded) - taste.compute_raw_scores(typical[None])
    )


def _compute_flaw_penalties(severities: Array, taste: Taste) -> Array:
    """Return the raw score that each row of `severities` loses for having a reported flaw."""
    penalty = _REPORTED_FLAW_PENALTY + _TRAIT_PENALTY_FACTOR * np.linalg.norm(taste.trait_weights)
    return np.interp(severities.max(1), (_PENALTY_ONSET, flaws.REPORT_THRESHOLD), (0, penalty))


def _shift_raw_scores(scores: Array, shift: Array) -> Array:
    """Return `scores` as if `shift` had been added before the sigmoid."""
    above, below = (scores - MIN_SCORE) * np.exp(shift), MAX_SCORE - scores
    return MIN_SCORE + (MAX_SCORE - MIN_SCORE) * above / (above + below)
