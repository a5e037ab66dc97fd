"""Cluster a table's photos into stacks, and its faces into persons."""

from dataclasses import replace

import numpy as np

from beautydesk.culling import flaws, people, stacks
from beautydesk.culling.heads import to_unit_rows
from beautydesk.culling.metric_records import build_near_duplicate_embeddings
from beautydesk.culling.occlusion import compute_distance_scales, discount_occluders
from beautydesk.ranking.face_table import FaceTable
from beautydesk.util.arrays import Array
from beautydesk.util.progress import Progress, no_progress

_MIN_DEGRADED_SEVERITY = 1.5  # From here, blur or exposure makes identity unreliable.


def cluster_faces(table: FaceTable, progress: Progress = no_progress) -> FaceTable:
    """Return `table` in path order, with `stacks`, `clusters` and `name_ranks` set."""
    table = table[_sort_strings([face.path for face in table.faces])]
    identities = discount_occluders(table.identity_embeddings)
    stack_ids = _assign_stacks(table, identities, progress)[table.photo_ids]
    return replace(
        table,
        stacks=stack_ids,
        clusters=_assign_clusters(table, identities, stack_ids, progress),
        name_ranks=_sort_strings(table.name_keys.tolist()).argsort(),
    )


def _assign_stacks(table: FaceTable, identities: Array, progress: Progress) -> Array:
    """Return a stack label per photo. Photos without a listed face are stacked by their scenes."""
    pixel_metrics, photo_ids = table.pixel_metrics, table.photo_ids
    first_rows = table.find_first_rows()
    subject_rows = table.find_first_rows(table.is_subject & table.is_scored)
    has_subject = np.isin(photo_ids[first_rows], photo_ids[subject_rows])
    scene_rows = first_rows[~has_subject]
    labels = np.empty(len(first_rows), int)
    labels[~has_subject] = len(subject_rows) + stacks.stack_scenes(
        to_unit_rows(pixel_metrics["scene"][scene_rows]),
        pixel_metrics["capture_time"][scene_rows],
        progress,
    )

    embedding_sums, face_counts = _sum_near_duplicate_embeddings(table)
    largest_rows = table.find_first_rows((table.exclusion_reasons == 0) & table.is_scored)
    degradation = table.severities[subject_rows][:, flaws.CAMERA_COLUMNS].max(1)
    features = stacks.PhotoFeatures(
        embedding_sums=embedding_sums,
        face_counts=face_counts.astype(np.float32),
        scenes=to_unit_rows(pixel_metrics["scene"][largest_rows]),
        capture_times=pixel_metrics["capture_time"][subject_rows],
        degradation=np.where(degradation >= _MIN_DEGRADED_SEVERITY, degradation, 0),
        identity_embeddings=identities[subject_rows],
        backdrops=pixel_metrics["backdrop"][largest_rows].astype(np.float32),
    )
    labels[has_subject] = stacks.stack_photos(features, progress)
    return labels


def _sum_near_duplicate_embeddings(table: FaceTable) -> tuple[Array, Array]:
    """Return the embedding sum and the count of the prominent faces, per photo that has any."""
    has_model = table.identity_embeddings.any()

    def build_embeddings(rows: Array) -> Array:
        metrics = table.embedding_metrics.take(rows)
        embeddings = build_near_duplicate_embeddings(
            table.pixel_metrics["descriptor"][rows], metrics["descriptor"] if has_model else None
        )
        embeddings *= compute_distance_scales(metrics["identity"])[:, None]
        return embeddings

    prominent_rows = np.flatnonzero(table.is_prominent & table.is_scored)
    starts = np.flatnonzero(np.diff(table.photo_ids[prominent_rows], prepend=-1))
    face_counts = np.diff(starts, append=len(prominent_rows))
    sums = build_embeddings(prominent_rows[starts])
    for index in range(1, face_counts.max(initial=0)):  # `np.add.reduceat` would hold the GIL.
        has_more = face_counts > index
        sums[has_more] += build_embeddings(prominent_rows[starts[has_more] + index])
    return sums, face_counts


def _assign_clusters(
    table: FaceTable, identities: Array, stack_ids: Array, progress: Progress
) -> Array:
    """Return a person label per row. Excluded faces are clustered too, for the per-person rule.

    A stack of single portraits is of one person, however degraded some of them are.
    """
    listed_rows = np.flatnonzero(table.is_listed & table.is_scored)
    rows = np.append(listed_rows, np.flatnonzero(table.exclusion_reasons))
    photo_ids, known_groups = table.photo_ids[rows], np.arange(len(rows))
    photo_ids[len(listed_rows) :] = len(table) + known_groups[len(listed_rows) :]
    is_portrait = (np.bincount(photo_ids)[photo_ids] == 1) & table.is_listed[rows]
    known_groups[is_portrait] = len(rows) + stack_ids[rows][is_portrait]
    labels = len(rows) + np.arange(len(table))
    embeddings = identities[rows]
    collage_rows = np.flatnonzero(people.find_collage_faces(embeddings, photo_ids))
    photo_ids[collage_rows] = len(table) + collage_rows
    labels[rows] = people.cluster_identities(embeddings, photo_ids, known_groups, progress)
    return labels


def _sort_strings(strings: list[str]) -> Array:
    """Return the indices that sort `strings`. NumPy's string sort is slower and holds the GIL."""
    return np.array(sorted(range(len(strings)), key=strings.__getitem__), int)
