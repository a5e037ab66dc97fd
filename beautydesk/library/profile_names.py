"""Validate and compare profile names."""

import reprlib
import unicodedata

from beautydesk.util.errors import UserError

MAX_LENGTH = 80


def validate_name(name: str) -> str:
    """Return `name` with whitespace collapsed. Raise `UserError` if it is invalid.

    Any script is allowed, as are emoji and their zero-width joiners.
    """
    name = " ".join(name.split())
    categories = {unicodedata.category(character) for character in name}
    if len(name) > MAX_LENGTH or categories & {"Cc", "Cs"} or categories <= {"Cf", "Zs"}:
        raise UserError(
            f"Invalid profile name {reprlib.repr(name)}:"
            f" use 1 to {MAX_LENGTH} printable characters."
        )
    return name


def to_comparison_key(name: str) -> str:
    """Return `name` normalised for whitespace, letter case and Unicode composition."""
    return unicodedata.normalize("NFC", " ".join(name.split())).casefold()
