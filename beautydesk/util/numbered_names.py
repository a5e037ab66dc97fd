"""Numbered variants of a name that is in use: "a", "a (2)", "a (3)" and so on."""

import itertools
import re
from collections.abc import Iterator

_NUMBER_SUFFIX = re.compile(r"( \(\d+\))+$")


def iter_numbered_names(stem: str, suffix: str = "") -> Iterator[str]:
    """Yield `stem + suffix`, and then endlessly its variants with a number between the two."""
    yield stem + suffix
    for number in itertools.count(2):
        yield f"{stem} ({number}){suffix}"


def strip_number(stem: str) -> str:
    """Return `stem` without the number that `iter_numbered_names` adds."""
    return _NUMBER_SUFFIX.sub("", stem)
