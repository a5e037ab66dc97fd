"""Suggest which two persons of a ranking are most likely to be the same."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from beautydesk.culling import people
from beautydesk.culling.occlusion import discount_occluders
from beautydesk.faces.face import Face
from beautydesk.ranking.face_table import compute_hashes, find_indices
from beautydesk.ranking.persons import PersonTable, get_person_mask, get_person_names
from beautydesk.ranking.state import RankingState
from beautydesk.sorting.decisions import Pair
from beautydesk.util.arrays import Array

_MIN_SIMILARITY, LIKELY_SIMILARITY = 0.45, 0.6
_MAX_PERSONS = 2000  # Those with the most photos. Time and memory are quadratic in their count.


class MergeCandidate(NamedTuple):
    """One of the two persons in a suggestion."""

    person_id: int
    name: str
    photo_count: int
    faces: list[Face]
    """In descending order of moment score, but with one face of every stack before the others."""


class MergeSuggestion(NamedTuple):
    first: MergeCandidate
    """The person with more photos."""
    second: MergeCandidate
    similarity: float
    """The mean cosine between the two persons' identity embeddings."""

    @property
    def is_likely(self) -> bool:
        return self.similarity >= LIKELY_SIMILARITY

    @property
    def key_pair(self) -> Pair:
        """The keys of one face of each person."""
        return self.first.faces[0].key, self.second.faces[0].key


def suggest_merge(
    ranking_state: RankingState, skipped_pairs: Iterable[Pair] = ()
) -> MergeSuggestion | None:
    """Return the two most similar persons, or None if no two are similar enough.

    It omits persons with different names, and those whom a stored distinct pair or one of
    `skipped_pairs` connects. Persons who share a photo are omitted unless it may be a collage.
    """
    table, names = ranking_state.table, get_person_names(ranking_state)
    persons = PersonTable.from_state(ranking_state)
    person_ids = persons.person_ids[:_MAX_PERSONS]
    if len(person_ids) < 2:
        return None
    positions = find_indices(person_ids, ranking_state.person_ids)
    positions[~ranking_state.scored_mask] = -1
    rows = np.flatnonzero(positions >= 0)
    means = people.compute_group_means(
        discount_occluders(table.identity_embeddings[rows]), positions[rows]
    )
    similarities = means @ means.T

    def remove_pairs(pairs: Array) -> None:
        similarities[pairs[:, 0], pairs[:, 1]] = similarities[pairs[:, 1], pairs[:, 0]] = -np.inf

    photo_pairs = positions[rows][people.find_same_photo_pairs(table.photo_ids[rows])]
    remove_pairs(photo_pairs[similarities[*photo_pairs.T] < people.BASE_THRESHOLD])
    key_pairs = (*ranking_state.decisions.distinct_pairs, *skipped_pairs)
    key_hashes = compute_hashes(key for pair in key_pairs for key in pair)
    pair_rows = find_indices(table.key_hashes[rows], key_hashes).reshape(-1, 2)
    remove_pairs(positions[rows][pair_rows[(pair_rows >= 0).all(1)]])
    person_names = np.array([names.get(person_id, "").casefold() for person_id in person_ids])
    named = np.flatnonzero(person_names)
    remove_pairs(named[np.argwhere(person_names[named, None] != person_names[named])])
    np.fill_diagonal(similarities, -np.inf)

    pair = sorted(np.unravel_index(similarities.argmax(), similarities.shape))
    if (similarity := float(similarities[*pair])) < _MIN_SIMILARITY:
        return None
    first, second = (
        MergeCandidate(
            person_id,
            names.get(person_id, ""),
            photo_count,
            _list_varied_faces(ranking_state, person_id),
        )
        for person_id, photo_count in zip(
            person_ids[pair].tolist(), persons.photo_counts[pair].tolist(), strict=True
        )
    )
    return MergeSuggestion(first, second, similarity)


def _list_varied_faces(ranking_state: RankingState, person_id: int) -> list[Face]:
    table, best_first = ranking_state.table, ranking_state.sort_best_first(by_moment=True)
    rows = best_first[get_person_mask(ranking_state, [person_id])[best_first]]
    is_repeat = np.ones(len(rows), bool)
    is_repeat[np.unique(table.stacks[rows], return_index=True)[1]] = False
    return list(table.faces[rows[is_repeat.argsort(kind="stable")]])
