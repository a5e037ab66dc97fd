"""The persons in a ranking, and the user's corrections to them."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from beautydesk.culling.occlusion import discount_occluders
from beautydesk.culling.people import bisect_cluster
from beautydesk.faces.face import Face
from beautydesk.ranking.face_table import match_hashes
from beautydesk.ranking.state import FlagState, RankingState
from beautydesk.sorting.decisions import Change, Flag, Label, Pair, make_pair
from beautydesk.sorting.labels import create_person_labels
from beautydesk.util.arrays import Array, sort_distinct

_MAX_COMPARISONS = 5  # Per flag: from its stack, and again from the person's other flags.
_MAX_COMPARED_RECORDS = 20  # Among the photos flagged in one action.


class PersonTable(NamedTuple):
    """One row per person, in descending order of photo count."""

    person_ids: Array
    photo_counts: Array
    cover_indices: Array
    """The index of each person's record with the best moment score."""

    @classmethod
    def from_state(cls, ranking_state: RankingState) -> PersonTable:
        table, best_first = ranking_state.table, ranking_state.sort_best_first(by_moment=True)
        rows = best_first[ranking_state.scored_mask[best_first]]
        row_person_ids = ranking_state.person_ids[rows]
        # A collage counts once for each of its persons.
        person_photos = sort_distinct(row_person_ids * len(table) + table.photo_ids[rows])
        person_ids, counts = np.unique(person_photos // len(table), return_counts=True)
        best_positions = np.full(person_ids.max(initial=0) + 1, len(rows))
        np.minimum.at(best_positions, row_person_ids, np.arange(len(rows)))
        cover_indices = rows[best_positions[person_ids]]
        order = np.lexsort((table.clusters[cover_indices], -counts))
        return cls(person_ids[order], counts[order], cover_indices[order])


class PersonSummary(NamedTuple):
    person_id: int
    name: str
    """Empty unless the user has named the person."""
    face: Face
    """The person's face with the best moment score."""
    photo_count: int
    """Exact copies count once."""
    is_bystander: bool
    """Whether the person is unnamed and is in just one photo, which is a group photo."""


def summarise_persons(ranking_state: RankingState) -> list[PersonSummary]:
    """Return the persons by descending photo count, with bystanders last.

    Neither scores nor exact copies of photos affect the order, so repeated exports share it.
    """
    table, names = ranking_state.table, get_person_names(ranking_state)
    persons, mask = PersonTable.from_state(ranking_state), ranking_state.scored_mask
    in_group = (np.bincount(table.photo_ids)[table.photo_ids] > 1).tolist()
    faces_by_person: dict[int, list[Face]] = defaultdict(list)
    for person_id, face in zip(
        ranking_state.person_ids[mask].tolist(), table.faces[mask], strict=True
    ):
        faces_by_person[person_id].append(face)
    summaries = {}
    for person_id, index in zip(persons.person_ids.tolist(), persons.cover_indices, strict=True):
        faces, name = faces_by_person[person_id], names.get(person_id, "")
        photo_count = len({face.digest for face in faces})
        is_bystander = in_group[index] and photo_count == 1 and not name
        first_occurrence = min((os.path.basename(face.path), face.key) for face in faces)
        summary = PersonSummary(person_id, name, table.faces[index], photo_count, is_bystander)
        summaries[summary] = is_bystander, -photo_count, first_occurrence
    return sorted(summaries, key=summaries.__getitem__)


def get_person_names(ranking_state: RankingState) -> dict[int, str]:
    """Return the names that the user has assigned, by person id."""
    table, labels = ranking_state.table, ranking_state.decisions.labels
    named_indices = np.flatnonzero(
        match_hashes(table.key_hashes, (key for key in labels if labels[key].name))
    )
    return {
        int(ranking_state.person_ids[record_index]): labels[table.faces[record_index].key].name
        for record_index in named_indices
    }


def get_person_mask(ranking_state: RankingState, person_ids: Sequence[int] | Array) -> Array:
    """Return a mask of the scored records of `person_ids`."""
    return ranking_state.scored_mask & np.isin(ranking_state.person_ids, person_ids)


def create_merge_change(ranking_state: RankingState, person_ids: Sequence[int]) -> Change:
    """Return a change that merges `person_ids`, keeping the first name among them."""
    name = next(filter(None, map(get_person_names(ranking_state).get, person_ids)), "")
    face_keys = _get_face_keys(ranking_state, get_person_mask(ranking_state, person_ids))
    labels = create_person_labels(face_keys, name)
    overruled_pairs = [
        pair for pair in ranking_state.decisions.distinct_pairs if labels.keys() >= set(pair)
    ]
    return Change("merge people", labels=labels, distinct_pairs=dict.fromkeys(overruled_pairs))


def create_distinct_change(ranking_state: RankingState, first_id: int, second_id: int) -> Change:
    """Return a change that records that two persons are different people.

    A person without a label gets one, so that the two stay apart if their clusters later merge.
    """
    decisions = ranking_state.decisions
    labels: dict[str, Label] = {}
    first_keys, second_keys = (
        _get_face_keys(ranking_state, get_person_mask(ranking_state, [person_id]))
        for person_id in (first_id, second_id)
    )
    for face_keys in (first_keys, second_keys):
        if decisions.labels.keys().isdisjoint(face_keys):
            labels |= create_person_labels(face_keys)
    return replace(decisions.mark_distinct(first_keys[0], second_keys[0]), labels=labels)


def create_name_change(ranking_state: RankingState, person_id: int, name: str) -> Change:
    """Return a change that assigns `name` to `person_id`."""
    face_keys = _get_face_keys(ranking_state, get_person_mask(ranking_state, [person_id]))
    return Change("name a person", labels=create_person_labels(face_keys, " ".join(name.split())))


def create_split_change(ranking_state: RankingState, split_mask: Array) -> Change:
    """Return a change that makes the records in `split_mask` a separate person."""
    names, split_keys = get_person_names(ranking_state), _get_face_keys(ranking_state, split_mask)
    labels: dict[str, Label] = {}
    distinct_pairs: dict[Pair, bool] = {}
    for person_id in sort_distinct(ranking_state.person_ids[split_mask]).tolist():
        face_keys = _get_face_keys(ranking_state, get_person_mask(ranking_state, [person_id]))
        labels |= create_person_labels(face_keys, names.get(person_id, ""))
        remaining_keys = set(face_keys).difference(split_keys)
        if remaining_keys:
            distinct_pairs[make_pair(min(remaining_keys), split_keys[0])] = True
    labels |= create_person_labels(split_keys)
    return Change("not this person", labels=labels, distinct_pairs=distinct_pairs)


def create_move_change(ranking_state: RankingState, move_mask: Array, person_id: int) -> Change:
    """Return a change that moves the records in `move_mask` to `person_id`."""
    face_keys = _get_face_keys(
        ranking_state, move_mask | get_person_mask(ranking_state, [person_id])
    )
    new_labels = create_person_labels(face_keys, get_person_names(ranking_state).get(person_id, ""))
    return Change(
        "move to a person",
        labels={**create_split_change(ranking_state, move_mask).labels, **new_labels},
    )


def get_split_mask(ranking_state: RankingState, person_id: int) -> Array:
    """Return a mask of the smaller cluster when `person_id` is split in two."""
    split_mask = get_person_mask(ranking_state, [person_id])
    split_mask[split_mask] = bisect_cluster(
        discount_occluders(ranking_state.table.identity_embeddings[split_mask])
    )
    return split_mask


def derive_photo_comparisons(
    ranking_state: RankingState, record_indices: Array, flag: Flag | None
) -> list[tuple[Face, Face]]:
    """Return the comparisons with the same person's other photos that `flag` implies.

    A pick is better than the rest of its stack and than the person's rejects. The closest pairs are
    the most informative.
    """
    table, flag_states = ranking_state.table, ranking_state.flag_states
    best_first = ranking_state.sort_best_first(by_moment=True)
    pairs = []
    for record_index in record_indices[:_MAX_COMPARED_RECORDS] if flag else ():
        person_mask = get_person_mask(ranking_state, [ranking_state.person_ids[record_index]])
        person_mask[record_indices] = False
        candidate_masks = [flag_states == FlagState.PICKED]
        if flag is Flag.PICK:
            in_stack = (table.stacks == table.stacks[record_index]) & (
                flag_states != FlagState.PICKED
            )
            candidate_masks = [in_stack, flag_states == FlagState.REJECTED]
        for candidate_mask in candidate_masks:
            other_indices = best_first[(person_mask & candidate_mask)[best_first]][
                :_MAX_COMPARISONS
            ]
            pairs += [
                (table.faces[record_index], other_face) for other_face in table.faces[other_indices]
            ]
    return pairs


def _get_face_keys(ranking_state: RankingState, mask: Array) -> list[str]:
    return [face.key for face in ranking_state.table.faces[mask]]
