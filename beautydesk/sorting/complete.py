"""Complete mode: a comparison sort inside each bin (Altwaijry and Belongie 2013, section 3.2).

Only the comparisons are stored. Two sorts are replayed on them, and the one with the lower bound on
remaining questions selects the next. Merge insertion is better on an unsorted bin; binary insertion
is better on a mostly sorted one.
"""

import bisect
import functools
import math
from collections.abc import Callable
from typing import NamedTuple

from beautydesk.sorting.decisions import Decisions, Pair
from beautydesk.sorting.order import BIN_CACHE_SIZE, BinOrder, get_bin_orders
from beautydesk.sorting.partial_order import PartialOrder


class _Plan(NamedTuple):
    max_questions: int
    first: int
    second: int


class _UnknownOrderError(Exception):
    """Ends the replay of a sort. Its arguments are the two faces whose order is unknown."""


def select_next_pair(decisions: Decisions) -> tuple[Pair | None, int]:
    """Return the next pair, highest bin first, and an upper bound on remaining questions."""
    orders = get_bin_orders(decisions).values()
    plans = [(order, plan) for order in orders if (plan := _plan_bin(order))]
    if not plans:
        return None, 0
    max_question_count = sum(plan.max_questions for _, plan in plans)
    order, plan = plans[-1]
    return (order.faces[plan.first], order.faces[plan.second]), max_question_count


@functools.lru_cache(maxsize=BIN_CACHE_SIZE)
def _plan_bin(order: BinOrder) -> _Plan | None:
    """Return the plan with the lower bound on questions, or None if `order` is complete."""
    known_order = order.order_with_skips
    if not (unknown_count := known_order.incomparable_pair_count):
        return None
    plan = min(_plan_merge_insertion(known_order), _plan_binary_insertion(known_order))
    return plan._replace(max_questions=min(plan.max_questions, unknown_count))


def _plan_merge_insertion(order: PartialOrder) -> _Plan:
    worst_case = sum(math.ceil(math.log2(0.75 * k)) for k in range(1, len(order) + 1))
    answered_count = 0

    def is_below(first: int, second: int) -> bool:
        nonlocal answered_count
        second_at_least = order.is_at_least(second, first)
        first_at_least = order.is_at_least(first, second)
        if not (second_at_least or first_at_least):
            raise _UnknownOrderError(first, second)
        answered_count += 1
        return first < second if second_at_least and first_at_least else second_at_least

    try:
        _sort_merge_insertion(list(range(len(order))), is_below)
    except _UnknownOrderError as question:
        return _Plan(worst_case - answered_count, *question.args)
    raise AssertionError("a completed sort must determine the order of every pair")


def _sort_merge_insertion(items: list[int], is_below: Callable[[int, int], bool]) -> list[int]:
    """Return `items` sorted worst first, by the Ford-Johnson algorithm."""
    if len(items) < 2:
        return items
    loser_by_winner = {}
    for first, second in zip(items[::2], items[1::2], strict=False):
        loser, winner = (first, second) if is_below(first, second) else (second, first)
        loser_by_winner[winner] = loser
    winners = _sort_merge_insertion(list(loser_by_winner), is_below)
    pending = [loser_by_winner[winner] for winner in winners] + items[2 * len(winners) :]
    chain = [pending[0], *winners]
    # Groups end at the Jacobsthal numbers, so each search is among 2^k - 1 items at most.
    start, end = 1, 3
    while start < len(pending):
        limit = len(chain)
        for i in reversed(range(start, min(end, len(pending)))):
            if i < len(winners):
                # The face need only be compared with those below its winner.
                limit = min(limit, len(chain) - 1)
                while chain[limit] != winners[i]:
                    limit -= 1
            is_pending_below = functools.partial(is_below, pending[i])
            chain.insert(
                bisect.bisect_left(chain, True, 0, limit, key=is_pending_below), pending[i]
            )
        start, end = end, end + 2 * start
    return chain


def _plan_binary_insertion(order: PartialOrder) -> _Plan:
    chain = order.find_longest_chain()

    def find_unordered_range(face: int) -> range:
        """Return the indices in `chain` whose order relative to `face` is unknown."""
        start = bisect.bisect_left(
            chain, True, key=lambda other: not order.is_at_least(other, face)
        )
        stop = bisect.bisect_left(
            chain, True, start, key=lambda other: order.is_at_least(face, other)
        )
        return range(start, stop)

    unchained = sorted(set(range(len(order))) - set(chain))
    nearest = min(unchained, key=lambda face: len(find_unordered_range(face)))
    candidates = find_unordered_range(nearest)
    later_questions = sum(length.bit_length() for length in range(len(chain) + 1, len(order)))
    return _Plan(
        len(candidates).bit_length() + later_questions,
        nearest,
        chain[candidates[len(candidates) // 2]],
    )
