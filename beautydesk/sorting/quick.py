"""Quick mode: the most informative pair in any bin that is not yet in order."""

from collections.abc import Mapping

import numpy as np

from beautydesk.sorting.decisions import Decisions, Pair
from beautydesk.sorting.order import BinOrder, count_answered_pairs, get_bin_orders
from beautydesk.sorting.pair_scores import compute_prior, select_informative_pair
from beautydesk.util.arrays import Array

_IMPLIED_PAIR_WEIGHT = 0.2  # For a pair whose order follows from other, possibly wrong, answers.
_MAX_SUGGESTED_PAIRS = 50


def select_next_pair(decisions: Decisions, predicted: Mapping[str, float]) -> Pair | None:
    """Return the next pair to compare, or None if every bin is ordered.

    `predicted` contains the taste's scores by face key, and may be older than `decisions`.
    """
    orders = get_bin_orders(decisions).values()
    unfinished = [order for order in orders if order.order_with_skips.incomparable_pair_count]
    if not unfinished:
        return None
    order = min(reversed(unfinished), key=_count_relations_per_face)
    mean_score = np.mean([predicted[face] for face in order.faces if face in predicted] or [0])
    prior = compute_prior(np.array([predicted.get(face, mean_score) for face in order.faces]))

    ratings = _get_ratings(order)
    compared_pairs = np.array(
        [(first, second) for first, second, _ in order.indexed_comparisons], int
    ).reshape(-1, 2)
    compared_pairs = compared_pairs[~_is_rated_differently(*ratings[compared_pairs.T])]

    def get_weights(face: int) -> Array:
        unknown = order.order_with_skips.get_incomparable_mask(face)
        if not unknown.any():
            return np.zeros(len(unknown))
        weights = np.where(unknown, 1, _IMPLIED_PAIR_WEIGHT)
        weights[_is_rated_differently(ratings, ratings[face])] = 0
        weights[compared_pairs[(compared_pairs == face).any(1)]] = 0
        weights[face] = 0
        return weights

    comparison_counts = np.bincount(compared_pairs.ravel(), minlength=len(ratings))
    counts = comparison_counts + _count_differently_rated(ratings)
    pair = select_informative_pair(order.compute_scores(prior), counts, get_weights)
    return None if pair is None else (order.faces[pair[0]], order.faces[pair[1]])


def count_suggested_pairs(decisions: Decisions) -> int:
    """Return how many more pairs are worth comparing.

    After that many, each face that shares its bin has been displayed about twice.
    """
    orders = get_bin_orders(decisions).values()
    target_count = sum(len(order.faces) - 1 for order in orders if order.faces)
    remaining_count = min(_MAX_SUGGESTED_PAIRS, target_count) - count_answered_pairs(decisions)
    unknown_count = sum(order.order_with_skips.incomparable_pair_count for order in orders)
    return max(0, min(remaining_count, unknown_count))


def _count_relations_per_face(order: BinOrder) -> float:
    """Return the comparisons per face. A rating above the bin's lowest counts as one."""
    ratings = _get_ratings(order)
    above_lowest_count = np.count_nonzero(ratings > np.fmin.reduce(ratings))
    return float((len(order.comparisons) + above_lowest_count) / len(order.faces))


def _get_ratings(order: BinOrder) -> Array:
    """Return the imported rating of each face in `order`, or NaN if it has none."""
    return np.array(order.ratings, float)


def _is_rated_differently(ratings: Array, others: Array) -> Array:
    return np.abs(ratings - others) > 0


def _count_differently_rated(ratings: Array) -> Array:
    """Return, for each face, the number of faces with a different rating."""
    rated = ~np.isnan(ratings)
    _, group, sizes = np.unique(ratings, return_inverse=True, return_counts=True)
    return np.where(rated, rated.sum() - sizes[group], 0)
