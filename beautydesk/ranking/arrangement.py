"""Arrange face records in rows: grouped by stack, best first in each, in the chosen order."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum, auto

import numpy as np

from beautydesk.ranking.face_table import FaceTable, find_indices
from beautydesk.util.arrays import Array

_KEY_RADIX = 16  # Exceeds every moment score and every flag state.


class SortOrder(StrEnum):
    SCORE = auto()
    MOMENT = auto()
    DATE = auto()
    NAME = auto()


@dataclass(frozen=True, eq=False)
class SortKeys:
    """The keys that determine each record's position. Reusing old keys freezes the grid."""

    ids: Array
    path_hashes: Array
    best_first: Array
    """Record indices, in descending order of score."""
    scores: Array
    moments: Array
    """The only key within an open stack."""
    flag_states: Array
    """Select the record whose score determines its stack's position."""
    depth_keys: Array
    """Select a closed stack's top record. Equal to `flag_states` unless the order is frozen."""
    stacks: Array

    def align_with(self, newer: SortKeys) -> SortKeys:
        """Return these keys for the records of `newer`, with new photos last, in separate stacks.

        A photo keeps its position even if another of its faces now represents it.
        """
        if self.ids is newer.ids:
            return self
        if not len(self.ids):
            return newer
        rows = find_indices(self.ids, newer.ids)
        rows = np.where(rows >= 0, rows, find_indices(self.path_hashes, newer.path_hashes))

        def merge_keys(old_keys: Array, new_keys: Array) -> Array:
            return np.where(rows >= 0, old_keys[rows], new_keys)

        positions = merge_keys(
            self.best_first.argsort(), len(self.ids) + newer.best_first.argsort()
        )
        return replace(
            newer,
            best_first=positions.argsort(kind="stable"),
            scores=merge_keys(self.scores, newer.scores),
            moments=merge_keys(self.moments, newer.moments),
            flag_states=merge_keys(self.flag_states, newer.flag_states),
            depth_keys=merge_keys(self.depth_keys, newer.depth_keys),
            stacks=merge_keys(self.stacks, self.stacks.max() + 1 + newer.stacks),
        )


@dataclass(frozen=True, eq=False)
class RowLayout:
    """The mapping between grid rows and face records."""

    record_indices: Array
    """For each row, an index into the face table."""
    stack_sizes: Array
    """For each row, the number of records in its stack that pass the filters."""
    depths: Array
    """For each row, its position within its stack, from 0."""
    is_open: Array
    sort_scores: Array
    """For each row, the score that places its stack, or its moment score if the stack is open."""
    row_by_record: Array
    """For each record: its row, or that of the closed stack that contains it, or -1."""

    def __len__(self) -> int:
        return len(self.record_indices)

    def get_stack_rows(self, row: int) -> range:
        """Return the rows occupied by the stack that contains `row`."""
        top_row = row - int(self.depths[row])
        return range(top_row, top_row + int(self.stack_sizes[row] if self.is_open[row] else 1))

    def get_stack_mask(self, rows: Sequence[int]) -> Array:
        """Return a mask of the records in the stacks at `rows`, open or closed."""
        top_rows = np.arange(len(self)) - self.depths
        return np.isin(np.append(top_rows, -1)[self.row_by_record], top_rows[list(rows)])


def arrange_rows(
    table: FaceTable, sort_keys: SortKeys, visible_mask: Array, order: SortOrder, open_mask: Array
) -> RowLayout:
    """Return the row layout of the records in `visible_mask`.

    A stack is open if any of its records is in `open_mask`, and is then sorted by moment alone.
    """
    best_first = sort_keys.best_first[visible_mask[sort_keys.best_first]]

    def sort_by_stack(flags: Array) -> Array:
        """Argsort by stack, flag and moment. One combined key is 3 times as fast as three."""
        keys = (sort_keys.stacks * _KEY_RADIX + flags) * _KEY_RADIX - sort_keys.moments
        return keys[best_first].argsort(kind="stable")

    in_open_stack = np.isin(sort_keys.stacks, sort_keys.stacks[open_mask & visible_mask])
    depth_keys = np.where(in_open_stack, 0, sort_keys.depth_keys)
    positions = sort_by_stack(depth_keys)
    members = best_first[positions]
    starts = np.flatnonzero(np.diff(sort_keys.stacks[members], prepend=-1))
    sizes = np.diff(starts, append=len(members))
    if not np.array_equal(depth_keys, sort_keys.flag_states):
        positions = sort_by_stack(sort_keys.flag_states)
    stack_positions = positions[starts]
    stack_scores = sort_keys.scores[best_first[stack_positions]]

    if order in (SortOrder.SCORE, SortOrder.MOMENT):
        stack_order = np.argsort(stack_positions)
    else:
        min_name_rank = np.minimum.reduceat(table.name_ranks[members], starts)
        min_date = np.minimum.reduceat(table.dates[members], starts)
        stack_order = np.lexsort(
            (min_name_rank, min_date) if order is SortOrder.DATE else (min_name_rank,)
        )

    stack_indices = np.repeat(stack_order, sizes[stack_order])
    top_positions = np.cumsum(sizes[stack_order]) - sizes[stack_order]
    depths = np.arange(len(members)) - np.repeat(top_positions, sizes[stack_order])
    record_indices = members[starts[stack_indices] + depths]
    is_open = in_open_stack[record_indices] & (sizes[stack_indices] > 1)
    sort_scores = np.where(is_open, sort_keys.moments[record_indices], stack_scores[stack_indices])
    has_row = is_open | (depths == 0)
    row_by_record = np.full(len(table), -1)
    row_by_record[record_indices] = np.cumsum(has_row) - 1
    return RowLayout(
        record_indices[has_row],
        sizes[stack_indices][has_row],
        depths[has_row],
        is_open[has_row],
        sort_scores[has_row],
        row_by_record,
    )
