"""Describe a profile's taste in text, and explain the score of one face."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from beautydesk.actions.train import load_or_train_taste
from beautydesk.analysis.exclusions import filter_snapshot
from beautydesk.analysis.extraction import SIGLIP, load_features, load_landmarks
from beautydesk.analysis.feature_kinds import get_feature_kind
from beautydesk.analysis.lazy_features import LazyFeatures
from beautydesk.faces.face import Face
from beautydesk.features.siglip import EMBEDDING_SIZE
from beautydesk.library.records import FilteredSnapshot, Snapshot
from beautydesk.sorting.decisions import StatedPreference
from beautydesk.taste.description import describe_taste
from beautydesk.taste.personal import select_sample
from beautydesk.taste.traits import sentences, significance
from beautydesk.taste.traits.basis import load_trait_basis
from beautydesk.taste.traits.catalogue import TRAITS, Trait
from beautydesk.taste.traits.measurement import CLEARLY_VISIBLE, classify_value, load_trait_model
from beautydesk.taste.traits.sentences import TraitPreference
from beautydesk.util.arrays import Array
from beautydesk.util.errors import UserError
from beautydesk.util.progress import Progress, no_progress
from beautydesk.workspace import Workspace

_PHOTO_TRAITS = ("smile", "averted-gaze", "turned-head", "black-and-white")
_MAX_REASONS = 4
_MAX_SIMILAR_FACES = 4
_MIN_DEVIATION = 0.3  # In standard deviations from the typical face, for a trait to be a reason.


class TasteExplanation(NamedTuple):
    sentence: str
    effects: list[TraitPreference]
    """Strongest first."""
    faces: list[Face]
    """The binned faces that were analysed."""
    bins: list[int]
    trait_values: dict[Trait, Array]
    """One value per element of `faces`, for each trait that varies among them."""
    correlates_with_groups: bool = False
    """Whether the score correlates strongly with sex or skin tone, which the user can ignore."""

    @property
    def unreported_traits(self) -> list[Trait]:
        reported = {item.trait for item in self.effects}
        return [trait for trait in self.trait_values if trait not in reported]

    def sample_by_trait(self, trait: Trait, count: int) -> list[int]:
        """Return up to `count` indices of `faces`, in ascending order of `trait`.

        Samples are spaced by value as well as by rank, so that a rare trait is represented.
        """
        if trait not in self.trait_values:  # A stated trait may not vary among `faces`.
            return []
        order = self.trait_values[trait].argsort(kind="stable")
        values = self.trait_values[trait][order]
        positions = (values - values[0]) / np.ptp(values) + np.linspace(0, 1, len(order))
        chosen = []
        for target in np.linspace(0, positions[-1], min(count, len(order))):
            chosen.append(np.abs(positions - target).argmin())
            positions[chosen[-1]] = np.inf
        return order[sorted(chosen)].tolist()


class ScoreReason(NamedTuple):
    text: str
    sign: int
    """1 if the trait raises the face's score, -1 if it lowers it, 0 if neither is known."""
    trait: Trait


class FaceExplanation(NamedTuple):
    reasons: list[ScoreReason]
    similar_faces: list[Face]
    """Binned faces, most similar first."""


def can_explain(snapshot: Snapshot) -> bool:
    return get_feature_kind(snapshot.profile).uses_vision_model


def explain_taste(
    workspace: Workspace, snapshot: Snapshot, progress: Progress = no_progress
) -> TasteExplanation:
    """Return the traits that the taste of `snapshot` favours or disfavours.

    Raises `UserError` if the profile does not use the vision model.
    """
    if not can_explain(snapshot):
        raise UserError(
            f"Explaining a taste needs the vision model, and “{snapshot.profile.name}” does without"
            " it. Run `beautydesk use siglip` first."
        )
    return _build_explanation(workspace, filter_snapshot(workspace, snapshot, progress), progress)


def _build_explanation(
    workspace: Workspace, snapshot: FilteredSnapshot, progress: Progress
) -> TasteExplanation:
    rows = select_sample(snapshot.preferences)
    faces = [snapshot.faces[row] for row in rows]
    preferences = snapshot.preferences.select_rows(rows)
    embeddings, trait_values = _measure_traits(workspace, faces, progress)
    varying = significance.find_varying_traits(trait_values)
    stated = snapshot.decisions.trait_preferences
    effects, negligible, correlates_with_groups = describe_taste(
        load_or_train_taste(workspace, snapshot, progress), embeddings, trait_values, preferences
    )
    ignored = [name for name in stated if stated[name] is StatedPreference.IGNORE]
    summary = sentences.format_summary(
        effects, negligible, len(snapshot.faces), snapshot.preferences.person_count
    )
    return TasteExplanation(
        f"{summary} {sentences.format_ignored(ignored)}".rstrip(),
        effects,
        faces,
        [snapshot.decisions.placements[face.key].bin for face in faces],
        {TRAITS[column]: trait_values[:, column] for column in varying},
        correlates_with_groups,
    )


def explain_face(
    workspace: Workspace, snapshot: Snapshot, face: Face, progress: Progress = no_progress
) -> FaceExplanation:
    """Return the traits that affect the score of `face`, and the most similar binned faces."""
    snapshot = filter_snapshot(workspace, snapshot, progress)
    similar_faces = _find_similar_faces(workspace, snapshot, face, progress)
    if not can_explain(snapshot):
        return FaceExplanation([], similar_faces)
    embeddings, (values,) = _measure_traits(workspace, [face], progress)
    face_traits = dict(zip(TRAITS, values.tolist(), strict=True))
    explanation = _build_explanation(workspace, snapshot, progress)
    (z_scores,) = load_trait_basis().compute_z_scores(embeddings)
    deviations = dict(zip(TRAITS, z_scores.tolist(), strict=False))
    reasons = _select_reasons(explanation.effects, face_traits, deviations)
    reported = {item.trait for item in explanation.effects}
    photo_reasons = [
        ScoreReason(trait.format_label(face_traits[trait]), 0, trait)
        for trait in TRAITS
        if trait.name in _PHOTO_TRAITS
        and face_traits[trait] >= CLEARLY_VISIBLE
        and trait not in reported
    ]
    return FaceExplanation((reasons + photo_reasons)[:_MAX_REASONS], similar_faces)


def _measure_traits(
    workspace: Workspace, faces: Sequence[Face], progress: Progress
) -> tuple[Array, Array]:
    """Return the embeddings and the trait values of `faces`, one row per face."""
    if not faces:
        return np.empty((0, EMBEDDING_SIZE), np.float32), np.empty((0, len(TRAITS)))
    face_landmarks = load_landmarks(workspace, faces, progress)
    embeddings = load_features(workspace, faces, SIGLIP, progress)
    return embeddings, load_trait_model().measure_traits(embeddings, face_landmarks)


def _select_reasons(
    effects: Sequence[TraitPreference],
    face_traits: dict[Trait, float],
    deviations: dict[Trait, float],
) -> list[ScoreReason]:
    """Return the traits that are visible in a face and change its score, strongest first.

    `face_traits` holds the measured values, and `deviations` the z-scores that the taste reads.
    """
    contributions = {}
    for item in effects:
        trait, deviation = item.trait, deviations[item.trait]
        is_visible = np.sign(deviation) == classify_value(trait, face_traits[trait])
        if is_visible and abs(deviation) >= _MIN_DEVIATION:
            sign = int(np.sign(item.effect * deviation))
            reason = ScoreReason(trait.format_label(deviation), sign, trait)
            contributions[reason] = abs(item.effect * deviation)
    return sorted(contributions, key=contributions.__getitem__, reverse=True)


def _find_similar_faces(
    workspace: Workspace, snapshot: FilteredSnapshot, face: Face, progress: Progress
) -> list[Face]:
    others = [other for other in snapshot.faces if other.key != face.key]
    if not others:
        return []
    extractor = get_feature_kind(snapshot.profile).extractor
    (features,) = load_features(workspace, [face], extractor, progress)
    stored = LazyFeatures(workspace, others, extractor, progress)
    distances = [np.linalg.norm(batch - features, axis=1) for batch in stored.iterate_batches()]
    return [others[index] for index in np.concatenate(distances).argsort()[:_MAX_SIMILAR_FACES]]
