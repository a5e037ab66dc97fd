"""Decide which faces are excluded from sorting, training, scoring, morphing and export."""

from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from beautydesk.analysis.cached_metrics import get_embedding_metrics_version, load_embedding_metrics
from beautydesk.culling.exclusion_rules import Exclusion, ExclusionReason, propagate_by_person
from beautydesk.culling.occlusion import discount_occluders
from beautydesk.culling.people import cluster_identities
from beautydesk.faces.face import Face
from beautydesk.library.cache_rows import PersonExclusion
from beautydesk.library.records import FilteredSnapshot, Profile, Snapshot
from beautydesk.sorting.decisions import DISMISSED, Decisions
from beautydesk.sorting.labels import apply_labels
from beautydesk.util.arrays import Array
from beautydesk.util.errors import UserError
from beautydesk.util.progress import Progress, no_progress
from beautydesk.workspace import Workspace


def decide_exclusions(
    workspace: Workspace,
    faces: Sequence[Face] | Array,
    face_reasons: Array,
    person_ids: Array | None = None,
    adult_keys: Container[str] = frozenset(),
    is_complete: bool = False,
) -> Array:
    """Return the final `ExclusionReason` of each of `faces`. Every caller's result comes from here.

    It starts from the per-face `face_reasons`, applies the per-person rule over `person_ids` (None
    treats each face as a different person), and last clears the faces in `adult_keys`.

    A caller may hold only some of a person's faces, so a stored result that is based on more faces
    takes precedence. Results are stored if `is_complete`: clusters of a partial scan are transient.
    """
    person_ids = np.arange(len(faces)) if person_ids is None else person_ids
    reasons = propagate_by_person(face_reasons, person_ids).astype(np.uint8)
    face_counts = np.bincount(person_ids)[person_ids]
    flagged_counts = np.bincount(person_ids, face_reasons > 0)[person_ids]
    is_contested = (flagged_counts > 0) & (flagged_counts < face_counts)
    version = get_embedding_metrics_version()
    stored = workspace.cache.load_person_exclusions(version)
    changed = {}
    for row, (face, must_store) in enumerate(zip(faces, is_contested.tolist(), strict=True)):
        if (previous := stored.get(face.key)) or must_store:
            current = PersonExclusion(int(reasons[row]), int(face_counts[row]))
            if previous and previous.face_count > current.face_count:
                reasons[row] = previous.reason | (face_reasons[row] & ExclusionReason.CHILD)
            elif current != previous:
                changed[face.key] = current
        if face.key in adult_keys:
            reasons[row] = ExclusionReason.NONE
    if changed and is_complete:
        with suppress(UserError):  # Browsing must still work on a read-only disk.
            workspace.cache.store_person_exclusions(version, changed)
    return reasons


def find_exclusions(
    workspace: Workspace,
    profile: Profile,
    faces: Sequence[Face],
    progress: Progress = no_progress,
    adult_keys: Container[str] = frozenset(),
    is_complete: bool = True,
) -> list[Exclusion]:
    """Cluster `faces`, and return those that `decide_exclusions` excludes."""
    face_reasons, person_ids = _classify_faces(workspace, profile, faces, progress)
    reasons = decide_exclusions(workspace, faces, face_reasons, person_ids, adult_keys, is_complete)
    return build_exclusions(faces, reasons)


def filter_snapshot(
    workspace: Workspace, snapshot: Snapshot, progress: Progress = no_progress
) -> FilteredSnapshot:
    """Return `snapshot` with the decisions on excluded faces hidden."""
    if isinstance(snapshot, FilteredSnapshot):
        return snapshot
    decisions = _drop_cropless_comparisons(workspace, snapshot.decisions)
    decided_keys = {*decisions.placements, *decisions.photo_comparison_keys}
    keys = sorted(key for key in decided_keys if decisions.get_bin(key) != DISMISSED)
    faces = [snapshot.faces_by_key[key] for key in keys]
    face_reasons, clusters = _classify_faces(workspace, snapshot.profile, faces, progress)
    reasons = decide_exclusions(workspace, faces, face_reasons, clusters, is_complete=True)
    exclusions = build_exclusions(faces, reasons)
    labels = {row: decisions.labels[key] for row, key in enumerate(keys) if key in decisions.labels}
    return FilteredSnapshot(
        snapshot.profile,
        decisions.exclude_faces(exclusion.face.key for exclusion in exclusions),
        snapshot.revision,
        snapshot.faces_by_key,
        exclusions,
        dict(zip(keys, apply_labels(clusters, labels).tolist(), strict=True)),
    )


def group_exclusions_by_person(
    workspace: Workspace,
    snapshot: Snapshot,
    exclusions: Sequence[Exclusion],
    progress: Progress = no_progress,
) -> list[list[Exclusion]]:
    """Return `exclusions` grouped by person for review, the largest group first."""
    faces = [exclusion.face for exclusion in exclusions]
    _, person_ids = _classify_faces(workspace, snapshot.profile, faces, progress)
    groups = defaultdict(list)
    for person_id, exclusion in zip(person_ids.tolist(), exclusions, strict=True):
        groups[person_id].append(exclusion)
    return sorted(groups.values(), key=len, reverse=True)


def build_exclusions(faces: Sequence[Face] | Array, reasons: Array) -> list[Exclusion]:
    """Return an `Exclusion` for each of `faces` whose entry in `reasons` is not `NONE`."""
    rows = np.flatnonzero(reasons).tolist()
    return [Exclusion(faces[row], ExclusionReason(int(reasons[row]))) for row in rows]


def filter_active_exclusions(
    exclusions: Iterable[Exclusion], decisions: Decisions
) -> list[Exclusion]:
    """Apply the adult marks in `decisions` to `exclusions` that were found without `adult_keys`.

    A view keeps such a list, so that it follows a mark or its undoing without another search.
    """
    return [exclusion for exclusion in exclusions if exclusion.face.key not in decisions.adults]


def _drop_cropless_comparisons(workspace: Workspace, decisions: Decisions) -> Decisions:
    """Omit the photo comparisons of faces that have no crop, and so cannot be checked.

    A loaded profile has such faces until their photos are scanned.
    """
    if not (keys := decisions.photo_comparison_keys - decisions.placements.keys()):
        return decisions
    cropless = keys & workspace.library.get_cropless_keys()
    if not (missing := cropless - workspace.get_crops(list(cropless)).keys()):
        return decisions
    comparisons = decisions.photo_comparisons
    return replace(
        decisions,
        photo_comparisons={
            pair: comparisons[pair] for pair in filter(missing.isdisjoint, comparisons)
        },
    )


def _classify_faces(
    workspace: Workspace, profile: Profile, faces: Sequence[Face], progress: Progress
) -> tuple[Array, Array]:
    """Return the per-face `ExclusionReason` and the person label of each of `faces`."""
    metrics = load_embedding_metrics(workspace, profile, faces, progress)
    photo_ids = np.unique([face.digest for face in faces], return_inverse=True)[1]
    person_ids = cluster_identities(
        discount_occluders(metrics["identity"]), photo_ids, progress=progress
    )
    return metrics["exclusion_reason"], person_ids
