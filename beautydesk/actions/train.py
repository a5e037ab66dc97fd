"""Train a profile's taste from its decisions."""

import zlib
from contextlib import suppress
from zipfile import BadZipFile

from beautydesk.analysis.exclusions import filter_snapshot
from beautydesk.analysis.feature_kinds import get_feature_kind
from beautydesk.analysis.lazy_features import LazyFeatures
from beautydesk.library.records import FilteredSnapshot, Snapshot
from beautydesk.taste import personal
from beautydesk.taste.agreement import Agreement, measure_agreement
from beautydesk.taste.preferences import Preferences
from beautydesk.taste.taste import Taste
from beautydesk.taste.validation import Method
from beautydesk.util import cache_keys
from beautydesk.util.arrays import Array
from beautydesk.util.errors import UserError
from beautydesk.util.progress import Progress, no_progress
from beautydesk.workspace import Workspace


def is_trainable(snapshot: Snapshot) -> bool:
    """Return whether the decisions or stated preferences in `snapshot` define a taste."""
    has_statements = bool(snapshot.decisions.trait_preferences)
    supports_traits = get_feature_kind(snapshot.profile).uses_vision_model
    return (has_statements and supports_traits) or has_ordered_faces(snapshot)


def has_ordered_faces(snapshot: Snapshot) -> bool:
    """Return whether any face is preferred to another. Ties alone give no training signal."""
    decisions = snapshot.decisions
    bins = {decisions.get_bin(key) for key in decisions.binned_keys}
    return len(bins) > 1 or Preferences.from_decisions(decisions).has_order


def has_taste(snapshot: Snapshot) -> bool:
    """Return whether `load_or_train_taste` can return a taste for `snapshot`."""
    return bool(get_feature_kind(snapshot.profile).load_starter) or is_trainable(snapshot)


def format_untrainable_reason(snapshot: Snapshot) -> str:
    """Return the user-facing reason why `is_trainable` is false."""
    name = snapshot.profile.name
    if snapshot.decisions.binned_keys:
        return f"All the sorted faces in “{name}” are tied"
    return f"“{name}” has sorted no faces yet"


def load_or_train_taste(
    workspace: Workspace, snapshot: Snapshot, progress: Progress = no_progress
) -> Taste:
    """Return the profile's taste, from the cache if possible.

    Falls back to the starter taste if `snapshot` is not trainable, and raises `UserError` if there
    is none.
    """
    snapshot = filter_snapshot(workspace, snapshot, progress)
    kind = get_feature_kind(snapshot.profile)
    if not is_trainable(snapshot):
        if kind.load_starter:
            return kind.load_starter()
        raise UserError(
            f"{format_untrainable_reason(snapshot)}, and without the vision model there is no"
            " starter taste. Sort some faces into different bins first."
        )
    cache_key = f"{snapshot.training_digest} {kind.name} {cache_keys.TASTE}"
    cache_key += f" {zlib.crc32(snapshot.preferences.sample_weights.tobytes())}"
    if cached := workspace.cache.load_taste(snapshot.profile.id, cache_key):
        with suppress(BadZipFile):
            return Taste.from_bytes(cached)
    taste = kind.fit_taste(
        load_training_features(workspace, snapshot, progress), snapshot.preferences
    )
    workspace.cache.store_taste(snapshot.profile.id, cache_key, taste.to_bytes())
    return taste


def load_training_features(
    workspace: Workspace, snapshot: FilteredSnapshot, progress: Progress = no_progress
) -> LazyFeatures:
    """Return the features of `snapshot.faces`, one row per face."""
    return LazyFeatures(
        workspace, snapshot.faces, get_feature_kind(snapshot.profile).extractor, progress
    )


def build_method(
    workspace: Workspace, snapshot: FilteredSnapshot, progress: Progress = no_progress
) -> Method:
    """Return the profile's learning method, for cross-validation over `snapshot.faces`."""
    features = load_training_features(workspace, snapshot, progress)
    kind = get_feature_kind(snapshot.profile)
    if kind.uses_vision_model:  # Unlike the classic features, all embeddings fit in memory.
        return personal.create_method(features.load_all())

    def fit_and_predict(train: Array, preferences: Preferences, test: Array) -> Array:
        taste = kind.fit_taste(features.select_rows(train), preferences)
        return features.select_rows(test).compute_scores(taste)

    return fit_and_predict


def measure_profile_agreement(
    workspace: Workspace, snapshot: Snapshot, progress: Progress = no_progress
) -> Agreement:
    snapshot = filter_snapshot(workspace, snapshot, progress)
    return measure_agreement(
        build_method(workspace, snapshot, progress), snapshot.preferences, progress
    )
