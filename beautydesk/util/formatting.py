"""Text formatting shared by the GUI and the command line."""


def format_count(count: int, noun: str) -> str:
    """Return `count` followed by `noun`, pluralised unless `count` is 1: "1,200 faces"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
