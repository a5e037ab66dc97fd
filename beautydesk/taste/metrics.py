"""Metrics of agreement with the user's order (Altwaijry and Belongie 2013, section 4.2)."""

from typing import NamedTuple

import numpy as np

from beautydesk.taste.pair_sums import OrderedPairs
from beautydesk.taste.preferences import Preferences
from beautydesk.util.arrays import Array


class PairCounts(NamedTuple):
    """For each face, its ordered pairs that the scores agree with, tie and reverse."""

    concordant: Array
    tied: Array
    discordant: Array

    @property
    def total(self) -> Array:
        return self.concordant + self.tied + self.discordant

    @property
    def correct(self) -> Array:
        """The concordant pairs plus half of the tied pairs."""
        return self.concordant + self.tied / 2


def count_pairs(preferences: Preferences, scores: Array) -> PairCounts:
    """Compare `scores` with the ordered pairs of `preferences`, weighting each person once."""
    pairs = OrderedPairs(preferences)
    ranks = np.unique(scores, return_inverse=True)[1]
    selections = (pairs.select_within_margin(ranks, margin) for margin in (0, 1, np.inf))
    discordant, not_concordant, total = (
        selected.win_counts + selected.loss_counts for selected in selections
    )
    return PairCounts(
        concordant=total - not_concordant, tied=not_concordant - discordant, discordant=discordant
    )


def compute_accuracy(preferences: Preferences, scores: Array) -> float:
    """Return one minus the fraction of pairs that `scores` inverts (equation 10)."""
    counts = count_pairs(preferences, scores)
    return float(counts.correct.sum() / counts.total.sum())


def compute_gamma(preferences: Preferences, scores: Array) -> float | None:
    """Return gamma (equation 13): 1 for the same order, -1 for the reverse.

    Only pairs that both `preferences` and `scores` order count. Return None if there are none.
    """
    counts = count_pairs(preferences, scores)
    concordant, discordant = float(counts.concordant.sum()), float(counts.discordant.sum())
    return (
        (concordant - discordant) / (concordant + discordant) if concordant + discordant else None
    )
