"""The Help menu: the shortcut sheet and the About box."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QFormLayout, QWidget

from beautydesk import __version__
from beautydesk.sorting.decisions import BINS
from beautydesk.ui.pages.page import Page
from beautydesk.ui.widgets import dialogs
from beautydesk.ui.widgets.controls import create_label
from beautydesk.ui.widgets.layout import (
    STRETCH,
    create_card,
    create_column,
    create_row,
    create_scroll_area,
)
from beautydesk.util.directories import get_data_directory

_COLUMNS = (("Everywhere", "Insights"), ("Sort", "Pairs", "Morph"), ("Rank",))


def show_shortcuts(
    parent: QWidget, global_actions: list[QAction], pages: Mapping[str, Page]
) -> None:
    """Show the shortcut sheet, generated from the actions so that it is always current."""
    cards = {
        title: _create_shortcut_card(title, page.actions(), page.OTHER_SHORTCUTS)
        for title, page in pages.items()
        if any(title in titles for titles in _COLUMNS)
    }
    cards["Everywhere"] = _create_shortcut_card("Everywhere", global_actions, {})
    columns = (create_column(*(cards[title] for title in titles), STRETCH) for titles in _COLUMNS)
    dialogs.show_panel(
        parent,
        "Keyboard shortcuts",
        create_scroll_area(create_row(*columns), "Shortcuts"),
        size=(940, 560),
    )


def _create_shortcut_card(
    title: str, actions: Iterable[QAction], other_shortcuts: Mapping[str, str]
) -> QWidget:
    keys = defaultdict(list, {description: [key] for description, key in other_shortcuts.items()})
    for action in actions:
        if key := action.shortcut().toString(QKeySequence.SequenceFormat.NativeText):
            keys[action.text().replace("&", "").rstrip("…")].append(key)
    form = QFormLayout(horizontalSpacing=16)
    for description, shortcuts in keys.items():
        shortcut_text = (
            f"{shortcuts[0]} … {shortcuts[-1]}"
            if len(shortcuts) == len(BINS)
            else ", ".join(shortcuts)
        )
        form.addRow(create_label(shortcut_text, "heading"), create_label(description, wrap=True))
    return create_card(create_label(title, "muted"), form)


def show_about(parent: QWidget) -> None:
    dialogs.show_information(
        parent,
        f"BeautyDesk {__version__}",
        "A score is one person's taste, never a fact about a face.\n\n"
        "After Gray, Yu, Xu and Gong (2010), and Altwaijry and Belongie (2013). It sees with SigLIP"
        " and YuNet. The sample faces and the starter taste derive from the Face Research Lab"
        " London Set (DeBruine and Jones 2017, CC BY 4.0).\n\n"
        f"MIT licence. Your data is in {get_data_directory()}.",
    )
