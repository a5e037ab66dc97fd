"""Select the best frames of each adult in a clip, penalising similar frames."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from beautydesk.analysis.frames import FrameFace
from beautydesk.culling import exclusion_rules, flaws, people
from beautydesk.culling.heads import to_unit_rows
from beautydesk.culling.occlusion import discount_occluders
from beautydesk.ranking.scores import compute_face_moments, to_moment_score
from beautydesk.taste.taste import Taste
from beautydesk.util.arrays import Array

_BLUR_COST = 0.6  # Per pixel. Blur below the flaw threshold also distinguishes frames.
_REPETITION_SIMILARITY, _REPETITION_COST = 0.8, 0.35  # The cost is reached at a similarity of 1.
_MAX_TRACK_DISTANCE = 0.7  # As a fraction of the face size.
_MIN_TRACK_SIMILARITY = 0.5  # Position alone is insufficient, since clips have cuts.
_MIN_FRAME_FRACTION = 0.1  # Of the frame count of the most frequent person.


class SelectedFrame(NamedTuple):
    seconds: float
    moment: float
    person: int
    """Numbered from 1."""


def select_best_frames(
    frame_faces: Sequence[FrameFace],
    preference: Taste | None,
    count_per_person: int,
    min_gap_seconds: float,
) -> list[SelectedFrame]:
    """Return each person's best frame, then each person's second best, and so on.

    One person's frames are more than `min_gap_seconds` apart.
    """
    if not frame_faces:
        return []
    frame_faces = sorted(frame_faces, key=lambda frame_face: frame_face.seconds)
    times = np.array([frame_face.seconds for frame_face in frame_faces])
    embedding_metrics = np.array([frame_face.embedding_metrics for frame_face in frame_faces])
    pixel_metrics = np.array([frame_face.pixel_metrics for frame_face in frame_faces])
    frame_indices = np.unique(times, return_inverse=True)[1]
    person_ids = people.cluster_identities(
        discount_occluders(embedding_metrics["identity"]),
        frame_indices,
        _assign_track_ids(frame_faces, frame_indices, embedding_metrics["identity"]),
    )
    is_allowed = (
        exclusion_rules.propagate_by_person(embedding_metrics["exclusion_reason"], person_ids)
        == exclusion_rules.ExclusionReason.NONE
    )
    moments = _compute_raw_moments(
        frame_faces, embedding_metrics, frame_indices, is_allowed, preference
    )
    sort_scores = np.where(is_allowed, moments - _BLUR_COST * pixel_metrics["blur"], -np.inf)
    descriptors = to_unit_rows(pixel_metrics["descriptor"])

    frame_counts = np.bincount(person_ids, is_allowed)
    frames_per_person = []
    for number, person in enumerate(np.argsort(-frame_counts, kind="stable"), start=1):
        if frame_counts[person] > _MIN_FRAME_FRACTION * frame_counts.max():
            rows = _select_varied_rows(
                np.where(person_ids == person, sort_scores, -np.inf),
                times,
                descriptors,
                count_per_person,
                min_gap_seconds,
            )
            columns = times[rows].tolist(), to_moment_score(moments[rows]).tolist()
            frames_per_person.append(
                [SelectedFrame(*fields, number) for fields in zip(*columns, strict=True)]
            )
    frame_by_time: dict[float, SelectedFrame] = {}
    for frame in filter(None, itertools.chain(*itertools.zip_longest(*frames_per_person))):
        frame_by_time.setdefault(frame.seconds, frame)
    return list(frame_by_time.values())


def _compute_raw_moments(
    frame_faces: Sequence[FrameFace],
    embedding_metrics: Array,
    frame_indices: Array,
    is_allowed: Array,
    preference: Taste | None,
) -> Array:
    """Return each face's raw moment score.

    As in a group photo, the worst face flaw in a frame applies to all its faces.
    """
    severities = np.array([frame_face.severities for frame_face in frame_faces])
    max_severities = np.zeros((frame_indices.max() + 1, severities.shape[1]))
    np.maximum.at(max_severities, frame_indices[is_allowed], severities[is_allowed])
    severities[:, flaws.FACE_COLUMNS] = max_severities[frame_indices][:, flaws.FACE_COLUMNS]
    embeddings = np.array([frame_face.embedding for frame_face in frame_faces])
    return compute_face_moments(embedding_metrics["expression"], embeddings, severities, preference)


def _assign_track_ids(
    frame_faces: Sequence[FrameFace], frame_indices: Array, identity_embeddings: Array
) -> Array:
    """Return a track id per face, stable across frames despite changes of expression or pose."""
    unit_embeddings = to_unit_rows(identity_embeddings)
    track_ids = np.arange(len(frame_faces))
    for row, frame_face in enumerate(frame_faces):
        for previous_row in np.flatnonzero(frame_indices == frame_indices[row] - 1).tolist():
            is_near = (
                np.hypot(*(frame_face.face.centre - frame_faces[previous_row].face.centre))
                < _MAX_TRACK_DISTANCE * frame_face.face.size
            )
            if (
                is_near
                and unit_embeddings[row] @ unit_embeddings[previous_row] > _MIN_TRACK_SIMILARITY
            ):
                track_ids[row] = track_ids[previous_row]
    return track_ids


def _select_varied_rows(
    sort_scores: Array, times: Array, descriptors: Array, count: int, min_gap_seconds: float
) -> list[int]:
    selected_rows: list[int] = []
    costs = np.zeros(len(sort_scores))
    while len(selected_rows) < count and np.isfinite((sort_scores - costs).max()):
        selected_rows.append(best_row := int((sort_scores - costs).argmax()))
        repetition_costs = (
            _REPETITION_COST
            * (descriptors @ descriptors[best_row] - _REPETITION_SIMILARITY)
            / (1 - _REPETITION_SIMILARITY)
        )
        costs = np.where(
            abs(times - times[best_row]) <= min_gap_seconds,
            np.inf,
            np.maximum(costs, repetition_costs),
        )
    return selected_rows
