"""Sums over the user's ordered pairs in O(n log n) time and memory.

A floor exceeds a ceiling if it has the 1 at the highest bit where they differ. So each bit position
and prefix defines a block, in which every face with a 1 in its floor is preferred to every face
with a 0 in its ceiling, and each pair is in exactly one block. Once a block is sorted by score, a
sum over the partners within a margin is a difference of prefix sums.
"""

from typing import NamedTuple

import numpy as np

from beautydesk.taste.preferences import Preferences
from beautydesk.util.arrays import Array


class _BlockMembers(NamedTuple):
    """The winners, or the losers, of every block."""

    faces: Array
    blocks: Array

    def sort_by_rank(self, ranks: Array, stride: int) -> tuple[Array, Array]:
        """Return the faces sorted by block and then by `ranks`, and their sort keys."""
        keys = self.blocks * stride + ranks[self.faces]
        order = keys.argsort()
        return self.faces[order], keys[order]


class _PartnerRanges(NamedTuple):
    """Pairs each of `faces` with `partners[start:stop]`."""

    faces: Array
    partners: Array
    starts: Array
    stops: Array

    def sum_values(self, values: Array) -> Array:
        cumulative = np.concatenate([[0], values[self.partners].cumsum(dtype=float)])
        return np.bincount(
            self.faces, cumulative[self.stops] - cumulative[self.starts], len(values)
        )


class MarginPairs:
    """The ordered pairs that `OrderedPairs.select_within_margin` selects."""

    def __init__(
        self,
        winner_ranges: _PartnerRanges,
        loser_ranges: _PartnerRanges,
        explicit_pairs: Array,
        sample_weights: Array,
    ) -> None:
        """Weight each pair by the product of its two faces' `sample_weights`."""
        self._winner_ranges = winner_ranges
        self._loser_ranges = loser_ranges
        self._winners, self._losers = np.ascontiguousarray(explicit_pairs.T)
        self._sample_weights = sample_weights
        self.win_counts = sample_weights * self._sum_over_losers(sample_weights)
        """For each face, the weighted count of the pairs in which it is preferred."""
        self.loss_counts = sample_weights * self._sum_over_winners(sample_weights)

    def sum_over_partners(self, values: Array) -> Array:
        """Return, for each face, the weighted sum of `values` over its partners."""
        values = self._sample_weights * values
        return self._sample_weights * (
            self._sum_over_losers(values) + self._sum_over_winners(values)
        )

    def _sum_over_losers(self, values: Array) -> Array:
        explicit_sums = np.bincount(self._winners, values[self._losers], len(values))
        return self._winner_ranges.sum_values(values) + explicit_sums

    def _sum_over_winners(self, values: Array) -> Array:
        explicit_sums = np.bincount(self._losers, values[self._winners], len(values))
        return self._loser_ranges.sum_values(values) + explicit_sums


class OrderedPairs:
    """Every pair in which one face is preferred to the other."""

    def __init__(self, preferences: Preferences) -> None:
        bounds = np.concatenate([preferences.floors, preferences.ceilings])
        grades, grade_indices = np.unique(bounds, return_inverse=True)
        floors, ceilings = np.split(grade_indices, 2)
        self._winners = _find_block_members(floors, len(grades), bit=1)
        self._losers = _find_block_members(ceilings, len(grades), bit=0)
        self._explicit_pairs = preferences.explicit_pairs
        self._sample_weights = preferences.sample_weights

    def select_within_margin(self, scores: Array, margin: float) -> MarginPairs:
        """Return the pairs whose winner's score exceeds the loser's by less than `margin`."""
        stride = 2 * len(scores)
        # A stable sort puts a loser before a winner who is exactly the margin ahead.
        order = np.concatenate([scores, scores - margin]).argsort(kind="stable")
        loser_ranks, winner_ranks = np.split(order.argsort(), 2)
        winners, winner_keys = self._winners.sort_by_rank(winner_ranks, stride)
        losers, loser_keys = self._losers.sort_by_rank(loser_ranks, stride)
        winner_ranges = _PartnerRanges(
            faces=winners,
            partners=losers,
            starts=loser_keys.searchsorted(winner_keys),
            stops=loser_keys.searchsorted((winner_keys // stride + 1) * stride),
        )
        loser_ranges = _PartnerRanges(
            faces=losers,
            partners=winners,
            starts=winner_keys.searchsorted(loser_keys // stride * stride),
            stops=winner_keys.searchsorted(loser_keys),
        )
        better, worse = self._explicit_pairs.T
        explicit_pairs = self._explicit_pairs[winner_ranks[better] < loser_ranks[worse]]
        return MarginPairs(winner_ranges, loser_ranges, explicit_pairs, self._sample_weights)


def _find_block_members(grades: Array, grade_count: int, bit: int) -> _BlockMembers:
    """Return each face and block for which the face's grade has `bit` at the block's position."""
    shifted = grades >> np.arange(grade_count.bit_length())[:, None]
    positions, faces = np.nonzero(shifted % 2 == bit)
    return _BlockMembers(faces, blocks=positions * grade_count + shifted[positions, faces] // 2)
