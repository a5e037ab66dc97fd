"""The preference list: the order implied by the user's bins, ratings and comparisons."""

import functools
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from beautydesk.sorting.decisions import BINS, Comparison, Decisions, Outcome, Placement
from beautydesk.sorting.pair_scores import fit_pair_scores
from beautydesk.sorting.partial_order import Answer, PartialOrder
from beautydesk.util.arrays import Array

BIN_CACHE_SIZE = 2 * len(BINS)
"""A decision changes one or two bins; the orders of the others stay cached."""


@dataclass(frozen=True)
class BinOrder:
    """The known order within one bin. Face indices refer to `faces`."""

    faces: tuple[str, ...]
    placements: tuple[Placement, ...]
    comparisons: tuple[Comparison, ...]

    @cached_property
    def ratings(self) -> list[float | None]:
        return [placement.rating for placement in self.placements]

    @cached_property
    def indexed_comparisons(self) -> list[tuple[int, int, Outcome]]:
        """(first index, second index, outcome) for each comparison, newest first."""
        index = {face: i for i, face in enumerate(self.faces)}
        newest = sorted(self.comparisons, key=lambda comparison: -comparison.sequence_number)
        return [
            (index[comparison.first], index[comparison.second], comparison.outcome)
            for comparison in newest
        ]

    @cached_property
    def partial_order(self) -> PartialOrder:
        """The order implied by ratings and answers. The newer of conflicting answers applies."""
        return PartialOrder(self.ratings, self._answers)

    @cached_property
    def order_with_skips(self) -> PartialOrder:
        """`partial_order` with skipped pairs as ties, so that they are not asked again."""
        skipped = [
            Answer(first, second, tied=True)
            for first, second, outcome in reversed(self.indexed_comparisons)
            if outcome == Outcome.SKIP
        ]
        if not skipped:
            return self.partial_order
        return PartialOrder(self.ratings, self._answers + skipped)

    @cached_property
    def overruled_wins(self) -> list[tuple[int, int]]:
        """Wins that the order contradicts. Either answer may be wrong, so training uses both."""
        return [
            (winner, loser)
            for winner, loser, tied in self._answers
            if not tied and not self.partial_order.is_above(winner, loser)
        ]

    @cached_property
    def _answers(self) -> list[Answer]:
        return [
            Answer(first, second, tied=outcome == Outcome.TIE)
            for first, second, outcome in self.indexed_comparisons
            if outcome != Outcome.SKIP
        ]

    def compute_scores(self, prior: Array) -> Array:
        """Return each face's score by equation 1 of the 2010 paper; a tie is a win each way."""
        wins = [(first, second) for first, second, _ in self._answers]
        wins += [(second, first) for first, second, tied in self._answers if tied]
        winners, losers = np.array(wins, int).reshape(-1, 2).T
        return fit_pair_scores(winners, losers, prior)

    @cached_property
    def ranking(self) -> list[int]:
        """Face indices, best first: by `partial_order`, then tie-break position, then score."""
        sequence_numbers = [placement.sequence_number for placement in self.placements]
        tie_breaks = np.array([placement.tie_break_position for placement in self.placements])
        scores = self.compute_scores(np.zeros(len(self.faces)))
        best_first = np.lexsort((sequence_numbers, -scores, -tie_breaks))
        return self.partial_order.compute_ranking(best_first.argsort().tolist())

    @cached_property
    def ranked_faces(self) -> list[str]:
        return [self.faces[i] for i in self.ranking]

    @cached_property
    def offsets(self) -> dict[str, float]:
        """Each face's distance from the middle of its bin, between -0.5 and 0.5.

        Neighbours in the ranking share a value until one is known to be below another.
        """
        levels = self.partial_order.split_levels(self.ranking)
        return {
            self.faces[face]: 0.5 - (depth + 0.5) / len(levels)
            for depth, level in enumerate(levels)
            for face in level
        }


_get_cached_order = functools.lru_cache(maxsize=BIN_CACHE_SIZE)(BinOrder)


def get_bin_order(decisions: Decisions, bin: int) -> BinOrder:
    """Return the `BinOrder` of `bin`, which is cached while that bin's decisions are unchanged."""
    keys = tuple(decisions.get_keys_in_bin(bin))
    placements = tuple(map(decisions.placements.__getitem__, keys))
    return _get_cached_order(keys, placements, tuple(decisions.get_comparisons_in_bin(bin)))


def get_bin_orders(decisions: Decisions) -> dict[int, BinOrder]:
    """Return the `BinOrder` of each bin from 1 to 10."""
    return {bin: get_bin_order(decisions, bin) for bin in BINS}


def count_answered_pairs(decisions: Decisions) -> int:
    """Return the number of comparisons whose two faces are in the same bin."""
    return sum(len(decisions.get_comparisons_in_bin(bin)) for bin in BINS)


def compute_preference_list(decisions: Decisions) -> dict[str, float]:
    """Return a rating for each binned face, best first. Each rating rounds to its bin."""
    return {
        face: bin + offset
        for bin, order in reversed(get_bin_orders(decisions).items())
        for face, offset in order.offsets.items()
    }
