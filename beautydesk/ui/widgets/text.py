"""Format paths, text and numbers for display in Qt widgets."""

import html
import os
from pathlib import Path

from beautydesk.util import resources


def sanitise_text(text: str) -> str:
    """Return `text` with surrogates, as in undecodable file names, replaced by "?"."""
    return text.encode(errors="replace").decode()


def format_path(path: str | Path) -> str:
    """Return `path` for display, relative to the home or samples directory if it is inside one.

    The result is never relative to the working directory.
    """
    location = Path(path)
    if location.is_relative_to(resources.SAMPLES_DIRECTORY):
        return str("Sample faces" / location.relative_to(resources.SAMPLES_DIRECTORY))
    if Path.home() in location.parents:
        return sanitise_text(str(location.relative_to(Path.home())))
    return sanitise_text(os.fspath(path))


def format_tooltip(text: str) -> str:
    """Return `text` as escaped HTML that keeps its line breaks."""
    return f"<p style='white-space: pre-wrap'>{html.escape(sanitise_text(text))}</p>"


def escape_menu_text(text: str) -> str:
    """Return `text` with ampersands escaped, so that they do not define a mnemonic."""
    return sanitise_text(text).replace("&", "&&")


def format_pair_accuracy(accuracy: float) -> str:
    return f"{accuracy:.0%} of pairs"
