"""The sentences that describe what an answer settled."""

from beautydesk.sorting.answer_effect import AnswerEffect
from beautydesk.sorting.decisions import Outcome

_ORDINAL_SUFFIXES = {1: "st", 2: "nd", 3: "rd"}


def describe_effect(effect: AnswerEffect) -> str:
    """Return one to three sentences on how `effect` changed the order of its bin."""
    if effect.answer.outcome == Outcome.SKIP:
        return f"Skipped: the order of bin {effect.bin} stays as it was."
    is_tie = effect.answer.outcome == Outcome.TIE
    sentences = [
        f"A tie: the two rank equally in bin {effect.bin}." if is_tie else _describe_win(effect)
    ]
    if effect.overrules_earlier_answer:
        sentences.append("That overrules an earlier answer.")
    if effect.is_bin_ordered:
        sentences.append("The bin is now in order.")
    return " ".join(sentences)


def format_ordinal(number: int) -> str:
    """Return `number` with its English ordinal suffix: "1st", "12th", "23rd"."""
    suffix = "th" if number // 10 % 10 == 1 else _ORDINAL_SUFFIXES.get(number % 10, "th")
    return f"{number:,}{suffix}"


def _describe_win(effect: AnswerEffect) -> str:
    old_rank, new_rank = effect.get_ranks(effect.answer.first)
    old, new, location = format_ordinal(old_rank), format_ordinal(new_rank), f"in bin {effect.bin}"
    if new_rank < old_rank:
        return f"Your choice moved up from {old} to {new} {location}."
    other_old_rank, other_new_rank = effect.get_ranks(effect.answer.second)
    other = format_ordinal(other_new_rank)
    if other_new_rank > other_old_rank:
        return f"Your choice is {new} {location}, and the other face moved down to {other}."
    return f"Your choice is {new} {location}, ahead of the other face at {other}."
