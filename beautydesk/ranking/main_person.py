"""Detect a ranking that is about one person, such as a directory of selfies."""

import numpy as np

from beautydesk.culling.occlusion import discount_occluders
from beautydesk.ranking.merge_suggestions import LIKELY_SIMILARITY
from beautydesk.ranking.state import RankingState
from beautydesk.util.arrays import Array

# Fractions of the scored photos.
_MIN_LARGEST_CLUSTER_FRACTION = 1 / 4
_MIN_SUBJECT_FRACTION = 2 / 3
_MAX_COMPANION_FRACTION = 1 / 2  # From this fraction on, the photos are of a couple.
_MAX_COMPARED_RECORDS = 2000  # More are subsampled, because this runs after every decision.


def compute_main_person_mask(state: RankingState) -> Array:
    """Return a mask of the records whose subject is the main person. All false if there is none.

    The main person is the subject of most scored photos, and nobody else is in many of them.
    """
    subject_mask = state.subject_mask & state.table.is_scored
    subject_counts = np.bincount(state.person_ids[subject_mask], minlength=1)
    photo_count, person_id = subject_counts.sum(), int(subject_counts.argmax())
    if subject_counts[person_id] <= _MIN_LARGEST_CLUSTER_FRACTION * photo_count:
        return np.zeros_like(subject_mask)
    is_person = state.person_ids == person_id
    similar_ids = _find_similar_persons(state, subject_mask, is_person)
    mask = subject_mask & (is_person | np.isin(state.person_ids, similar_ids))
    other_counts = np.bincount(
        state.person_ids[state.scored_mask & ~(is_person | mask)], minlength=1
    )
    has_main_person = (
        mask.sum() >= _MIN_SUBJECT_FRACTION * photo_count
        and other_counts.max() < _MAX_COMPANION_FRACTION * photo_count
    )
    return np.asarray(mask & has_main_person)


def _find_similar_persons(state: RankingState, subject_mask: Array, is_person: Array) -> Array:
    """Return the ids of the unlabelled persons who are likely to be the person of `is_person`.

    Clustering splits one person's photos when their lighting differs.
    """

    def sample_embeddings(mask: Array) -> tuple[Array, Array]:
        indices = np.flatnonzero(subject_mask & mask)
        indices = indices[:: 1 + len(indices) // _MAX_COMPARED_RECORDS]
        return state.person_ids[indices], discount_occluders(
            state.table.identity_embeddings[indices]
        )

    mean_embedding = sample_embeddings(is_person)[1].mean(axis=0)
    is_unlabelled = state.person_ids == state.table.clusters
    person_ids, embeddings = sample_embeddings(is_unlabelled & ~is_person)
    margins = embeddings @ mean_embedding - LIKELY_SIMILARITY
    return np.flatnonzero(np.bincount(person_ids, weights=margins) > 0)
