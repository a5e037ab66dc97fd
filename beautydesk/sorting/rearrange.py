"""Convert a move of faces within the preference list into decisions."""

import itertools
from collections.abc import Iterator, Mapping, Sequence, Set

import numpy as np

from beautydesk.sorting.decisions import (
    BINS,
    Change,
    Comparison,
    Decisions,
    Outcome,
    Placement,
    make_pair,
)
from beautydesk.sorting.order import BinOrder, get_bin_order

_LABEL = "rearrange"

_Answer = tuple[str, str, Outcome]


def rearrange_faces(
    decisions: Decisions, moved: Sequence[str], bin: int, before: str | None
) -> Change:
    """Return the change that inserts `moved` into `bin` ahead of `before`, or last if None.

    The moved faces beat their new lower neighbour and lose to the upper one, and contradicting
    comparisons are reversed. No new order is asserted between unmoved faces.
    """
    moved_keys, old_order = set(moved), get_bin_order(decisions, bin).ranked_faces
    insert_index = old_order.index(before) if before in old_order else len(old_order)
    upper, lower = (
        [face for face in part if face not in moved_keys]
        for part in (old_order[:insert_index], old_order[insert_index:])
    )
    new_order = [*upper, *moved, *lower]
    if new_order == old_order:
        return Change(_LABEL)

    new_orders, answers = {}, list[_Answer]()
    for source_bin in sorted({decisions.placements[face].bin for face in moved}):
        order = get_bin_order(decisions, source_bin)
        new_orders[source_bin] = [face for face in order.ranked_faces if face not in moved_keys]
        answers += _iter_transitive_answers(order, moved_keys)
    new_orders[bin] = new_order
    answers += _iter_corrected_answers(decisions, new_order, moved_keys)
    neighbours = itertools.pairwise([*upper[-1:], *moved, *lower[:1]])
    answers += ((better, worse, Outcome.WIN) for better, worse in neighbours)
    comparisons = {
        make_pair(first, second): Comparison(first, second, outcome, number)
        for number, (first, second, outcome) in enumerate(answers, decisions.next_sequence_number)
    }
    return Change(_LABEL, _create_placements(decisions, new_orders, moved_keys), comparisons)


def shift_faces(decisions: Decisions, moved: Sequence[str], step: int) -> Change:
    """Return the change that shifts `moved`, given best first, up (`step` -1) or down (1) by one.

    From either end of a bin, the faces move to the nearer end of the adjacent bin.
    """
    leading_face = moved[0 if step < 0 else -1]
    bin = decisions.placements[leading_face].bin
    faces = get_bin_order(decisions, bin).ranked_faces
    index = faces.index(leading_face) + step
    if 0 <= index < len(faces):
        following_faces = faces[index + (step > 0) :]
    elif (bin := bin - step) in BINS:
        following_faces = get_bin_order(decisions, bin).ranked_faces if step > 0 else []
    else:
        return Change(_LABEL)
    return rearrange_faces(decisions, moved, bin, next(iter(following_faces), None))


def _iter_transitive_answers(order: BinOrder, moved_keys: Set[str]) -> Iterator[_Answer]:
    """Yield the known order of each two faces that become neighbours without `moved_keys`.

    It may have been known only through a moved face, and would otherwise be lost.
    """
    if not order.comparisons:
        return
    unmoved = [
        (rank, i) for rank, i in enumerate(order.ranking) if order.faces[i] not in moved_keys
    ]
    for (rank, i), (next_rank, j) in itertools.pairwise(unmoved):
        if next_rank > rank + 1 and order.partial_order.is_at_least(i, j):
            outcome = Outcome.WIN if order.partial_order.is_above(i, j) else Outcome.TIE
            yield order.faces[i], order.faces[j], outcome


def _iter_corrected_answers(
    decisions: Decisions, new_order: Sequence[str], moved_keys: Set[str]
) -> Iterator[_Answer]:
    """Yield a replacement for each comparison of a moved face that contradicts `new_order`."""
    indices = {face: index for index, face in enumerate(new_order)}
    for first, second, outcome, _ in decisions.comparisons.values():
        is_affected = first in indices and second in indices and moved_keys & {first, second}
        if not is_affected or outcome == Outcome.SKIP:
            continue
        if indices[first] > indices[second]:
            yield second, first, Outcome.WIN
        elif outcome == Outcome.TIE:
            yield first, second, Outcome.WIN


def _create_placements(
    decisions: Decisions, orders_by_bin: Mapping[int, Sequence[str]], moved_keys: Set[str]
) -> dict[str, Placement]:
    """Return placements whose tie-break positions fix `orders_by_bin`, so no other face shifts."""
    placements = {}
    for bin, faces in orders_by_bin.items():
        for face, position in zip(faces, np.linspace(1, -1, len(faces)).tolist(), strict=True):
            old = decisions.placements[face]
            rating = None if face in moved_keys else old.rating
            placements[face] = Placement(bin, old.sequence_number, rating, position)
    return placements
