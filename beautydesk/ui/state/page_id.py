"""Page identifiers. Their values are stored in the bookmark."""

from enum import StrEnum


class PageId(StrEnum):
    WELCOME = "welcome"
    SORT = "sort"
    PAIRS = "pairs"
    BOARD = "list"
    """The Sort page with its board enlarged."""
    RANK = "rank"
    MORPH = "morph"
    INSIGHTS = "insights"
