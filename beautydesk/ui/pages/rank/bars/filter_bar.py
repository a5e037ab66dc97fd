"""The collapsible row of filters above the grid."""

import functools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QLayout, QLineEdit, QPushButton, QToolButton, QWidget

from beautydesk.culling.flaws import Flaw
from beautydesk.ranking.filters import AnyFlaw, Filters
from beautydesk.ranking.listing import Listing
from beautydesk.ranking.state import FlagState
from beautydesk.ui.pages.rank.badges import FLAW_TEXTS
from beautydesk.ui.widgets import theme
from beautydesk.ui.widgets.controls import create_button, set_button_text
from beautydesk.ui.widgets.keyboard import ENTER_KEYS
from beautydesk.ui.widgets.layout import STRETCH, create_column, create_row
from beautydesk.ui.widgets.menus import (
    SEPARATOR,
    Command,
    MenuEntry,
    PanelButton,
    Submenu,
    create_menu_button,
)
from beautydesk.ui.widgets.text import escape_menu_text

_FLAG_STATE_LABELS = {
    None: "All",
    FlagState.PICKED: "Picks",
    FlagState.UNFLAGGED: "Unflagged",
    FlagState.REJECTED: "Rejects",
}
_FLAW_LABELS: dict[Flaw | AnyFlaw | None, str] = {
    AnyFlaw.NO: "No flaws",
    AnyFlaw.YES: "Any flaw",
    **{flaw: text.name for flaw, text in FLAW_TEXTS.items()},
}
_MAX_CHIP_TEXT_WIDTH = 84
_MIN_FILTERABLE_COUNT = 12  # Fewer photos fit on one screen.
_EXIT_KEYS = (*ENTER_KEYS, Qt.Key.Key_Down, Qt.Key.Key_Escape)


class SearchBox(QLineEdit):
    exit_requested = Signal()

    def __init__(self) -> None:
        super().__init__(placeholderText="Search names", clearButtonEnabled=True)
        self.setAccessibleName("Search names")
        self.addAction(theme.get_icon("magnify"), QLineEdit.ActionPosition.LeadingPosition)
        for button, name in zip(self.findChildren(QToolButton), ("Clear", "Search"), strict=True):
            button.setAccessibleName(name)
        self.setMinimumWidth(90)
        self.setMaximumWidth(240)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.clear()
        if event.key() in _EXIT_KEYS:
            self.exit_requested.emit()
        else:
            super().keyPressEvent(event)


class FilterBar(QWidget):
    """Shows only the filters that can apply to the directory.

    The parent positions `toggle_button` and `new_chip`, and shows the bar while it `is_expanded`.
    """

    changed = Signal(Filters)

    def __init__(self, listing: Listing) -> None:
        super().__init__()
        self._listing = listing
        self.search_box = SearchBox()
        self.search_box.textChanged.connect(lambda text: self.update_filters(name=text))
        self.search_box.exit_requested.connect(self._collapse_unused_bar)
        self.toggle_button = create_button(
            "Filter", None, "filter-variant", tooltip="By name, flag, flaw, subfolder or score"
        )
        self.toggle_button.setCheckable(True)
        self.toggle_button.toggled.connect(self._on_toggled)
        self.flag_state_chips = {
            flag_state: create_button(
                text, functools.partial(self.update_filters, flag_state=flag_state), role="chip"
            )
            for flag_state, text in _FLAG_STATE_LABELS.items()
        }
        self.flaw_chip = create_menu_button("Flaws", self._build_flaw_menu, role="chip")
        self.subdirectory_chip = create_menu_button(
            "Subfolder", self._build_subdirectory_menu, role="chip"
        )
        self.score_chip = PanelButton("Score", self._build_score_panel, role="chip")
        self.new_chip = create_button(
            "New", lambda: self.update_filters(only_new=not listing.filters.only_new), role="chip"
        )
        self.new_chip.setToolTip("The photos that have come since your last visit")
        other_chips = self.flaw_chip, self.subdirectory_chip, self.score_chip
        for chip in (*self.flag_state_chips.values(), self.new_chip, *other_chips):
            chip.setCheckable(True)
            # The checked state follows the filter, not the click.
            chip.clicked.connect(self.show_filters)
        self.setLayout(
            create_row(
                (self.search_box, 9),
                create_row(*self.flag_state_chips.values(), spacing=4),
                STRETCH,
                create_row(*other_chips, spacing=4),
            )
        )

    @property
    def is_expanded(self) -> bool:
        return self.toggle_button.isChecked()

    def focus_search_box(self) -> None:
        self.toggle_button.setChecked(True)
        self.search_box.setFocus()
        self.search_box.selectAll()

    def update_filters(self, **changes: Any) -> None:
        """Replace the fields of the current filters that `changes` names."""
        self.set_filters(replace(self._listing.filters, **changes))

    def clear_filters(self) -> None:
        self.set_filters(Filters())
        self.toggle_button.setChecked(False)

    def set_filters(self, filters: Filters) -> None:
        if filters != self._listing.filters:
            self.changed.emit(filters)
        self.show_filters()

    def cycle_flag_state(self) -> None:
        flag_states = [*_FLAG_STATE_LABELS, None]
        self.update_filters(
            flag_state=flag_states[flag_states.index(self._listing.filters.flag_state) + 1]
        )

    def show_filters(self) -> None:
        """Update the buttons from the listing's filters, and expand the bar if one is active."""
        listing, filters = self._listing, self._listing.filters
        if self.search_box.text() != filters.name:
            self.search_box.setText(filters.name)
        if filters != self._get_external_filters():
            self.toggle_button.setChecked(True)
        self.toggle_button.setVisible(
            self.is_expanded or int(listing.listed_mask.sum()) >= _MIN_FILTERABLE_COUNT
        )
        new_count = int((listing.is_new & listing.listed_mask).sum())
        set_button_text(self.new_chip, f"{new_count:,} new")
        self.new_chip.setChecked(filters.only_new)
        self.new_chip.setVisible(bool(new_count) or filters.only_new)
        if self.is_expanded:
            self._update_chips()

    def _get_external_filters(self) -> Filters:
        """Return only those of the current filters whose controls are outside the bar."""
        filters = self._listing.filters
        return Filters(only_new=filters.only_new, person_record_ids=filters.person_record_ids)

    def _on_toggled(self, is_expanded: bool) -> None:
        self.set_filters(self._listing.filters if is_expanded else self._get_external_filters())

    def _collapse_unused_bar(self) -> None:
        self.toggle_button.setChecked(self._listing.filters != self._get_external_filters())

    def _update_chips(self) -> None:
        listing, filters, table = self._listing, self._listing.filters, self._listing.table
        flag_states = {*np.unique(listing.sort_keys.flag_states).tolist(), filters.flag_state}
        has_flags = bool(flag_states - {None, FlagState.UNFLAGGED} or filters.flag_state)
        for flag_state, chip in self.flag_state_chips.items():
            chip.setChecked(flag_state is filters.flag_state)
            chip.setVisible(has_flags and flag_state in {None, *flag_states})
        min_score, max_score = filters.score_range
        score_text = (
            ""
            if filters.score_range == Filters().score_range
            else f"{min_score:.1f}–{max_score:.1f}"
        )
        self._update_chip(self.flaw_chip, _FLAW_LABELS.get(filters.flaw, ""), any(table.flaws))
        self._update_chip(
            self.subdirectory_chip,
            filters.subdirectory.rpartition("/")[2],
            is_applicable=bool((table.subdirectories != table.subdirectories[:1]).any()),
        )
        scored_count = int((listing.listed_mask & table.is_scored).sum())
        self._update_chip(self.score_chip, score_text, scored_count >= _MIN_FILTERABLE_COUNT)

    def _update_chip(self, chip: QPushButton, value_text: str, is_applicable: bool) -> None:
        """Show `value_text` on `chip`, which is hidden if it is neither active nor applicable."""
        text = self.fontMetrics().elidedText(
            value_text, Qt.TextElideMode.ElideRight, _MAX_CHIP_TEXT_WIDTH
        )
        chip.setText(escape_menu_text(text) or chip.accessibleName())
        chip.setChecked(bool(value_text))
        chip.setVisible(is_applicable or bool(value_text))

    def _create_filter_command(self, text: str, **changes: Any) -> Command:
        filters = self._listing.filters
        is_active = replace(filters, **changes) == filters
        return Command(
            text,
            functools.partial(self.update_filters, **changes),
            checked=is_active,
            exclusive=True,
        )

    def _build_flaw_menu(self) -> Iterator[MenuEntry]:
        yield self._create_filter_command("With or without flaws", flaw=None)
        present_flaws = {flaw for flaws in set(self._listing.table.flaws) for flaw in flaws}
        for flaw, text in _FLAW_LABELS.items():
            if isinstance(flaw, AnyFlaw) or flaw in present_flaws:
                yield self._create_filter_command(text, flaw=flaw)
            if flaw is AnyFlaw.YES:
                yield SEPARATOR

    def _build_subdirectory_menu(self) -> Iterator[MenuEntry]:
        yield self._create_filter_command("The whole folder", subdirectory="")
        yield SEPARATOR
        children = defaultdict(list)
        for subdirectory in self._listing.table.list_subdirectories():
            children[subdirectory.rpartition("/")[0]].append(subdirectory)

        def iter_child_entries(parent: str) -> Iterator[MenuEntry]:
            for subdirectory in children[parent]:
                name = subdirectory.rpartition("/")[2]
                if subdirectory in children:
                    all_command = self._create_filter_command(
                        "All of it", subdirectory=subdirectory
                    )
                    yield Submenu(name, [all_command, SEPARATOR, *iter_child_entries(subdirectory)])
                else:
                    yield self._create_filter_command(name, subdirectory=subdirectory)

        yield from iter_child_entries("")

    def _build_score_panel(self) -> QLayout:
        from beautydesk.ui.pages.rank.bars.histogram import Histogram  # Slow: imports pyqtgraph.

        listing = self._listing
        scores = listing.sort_keys.scores[listing.listed_mask & listing.table.is_scored]
        histogram = Histogram(scores, listing.filters.score_range)
        histogram.range_changed.connect(
            lambda: self.update_filters(score_range=histogram.score_range)
        )
        return create_column(histogram, margin=12)
