"""Texts that say which face of a group photo is meant."""

from collections.abc import Sequence

from beautydesk.culling.flaws import FLAW_COLUMNS, Flaw
from beautydesk.ranking.listing import GroupMember

_ORDINALS = {2: "2nd", 3: "3rd"}


def prefix_flawed_members(
    members: Sequence[GroupMember], flaw: Flaw, min_severity: float, text: str
) -> str:
    """Prefix `text` with the name or position of `members` whose `flaw` reaches `min_severity`."""
    indices = [
        index
        for index, member in enumerate(members)
        if member.severities[FLAW_COLUMNS[flaw]] >= min_severity
    ]
    if not indices:
        return text
    names = [members[index].name or _format_position(index, len(members)) for index in indices]
    prefix = "Everyone" if len(names) == len(members) else " and ".join(names)
    return f"{prefix[0].upper()}{prefix[1:]}: {text[0].lower()}{text[1:]}"


def _format_position(index: int, count: int) -> str:
    if index in (0, count - 1):
        return "on the right" if index else "on the left"
    if 2 * index == count - 1:
        return "in the middle"
    return f"{_ORDINALS.get(index + 1, f'{index + 1}th')} from the left"
