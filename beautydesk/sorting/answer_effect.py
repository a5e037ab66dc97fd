"""The effect of one comparison on the order of its bin."""

from dataclasses import dataclass

from beautydesk.sorting.decisions import Change, Comparison, Decisions, Outcome, make_pair
from beautydesk.sorting.order import get_bin_order


@dataclass(frozen=True)
class AnswerEffect:
    answer: Comparison
    bin: int
    old_order: list[str]
    """The bin's face keys without the answer, best first."""
    new_order: list[str]
    overrules_earlier_answer: bool
    is_bin_ordered: bool
    """Whether the order of every pair in the bin is now known."""

    def get_ranks(self, key: str) -> tuple[int, int]:
        """Return the old and the new 1-based rank of the face `key` in the bin."""
        return self.old_order.index(key) + 1, self.new_order.index(key) + 1


def compute_answer_effect(decisions: Decisions, answer: Comparison) -> AnswerEffect | None:
    """Return what `answer` changes in `decisions`.

    Return None if `decisions` does not contain `answer`, or its faces are not listed in one bin.
    """
    bin = decisions.get_bin(answer.first)
    if bin is None or answer not in decisions.get_comparisons_in_bin(bin):
        return None
    removal = Change("", comparisons={make_pair(answer.first, answer.second): None})
    old, new = get_bin_order(decisions.apply_change(removal), bin), get_bin_order(decisions, bin)
    first, second = old.faces.index(answer.first), old.faces.index(answer.second)
    is_contradicted = {
        Outcome.WIN: old.partial_order.is_at_least(second, first),
        Outcome.TIE: old.partial_order.is_above(first, second)
        or old.partial_order.is_above(second, first),
        Outcome.SKIP: False,
    }
    return AnswerEffect(
        answer,
        bin,
        old.ranked_faces,
        new.ranked_faces,
        is_contradicted[answer.outcome],
        not new.partial_order.incomparable_pair_count,
    )
