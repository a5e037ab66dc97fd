"""An overview of a directory's persons, in which they are named and merged."""

from collections.abc import Sequence
from typing import Protocol

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from beautydesk.ranking.listing import Listing
from beautydesk.ranking.persons import PersonSummary, summarise_persons
from beautydesk.ranking.state import RankingState
from beautydesk.ui.pages.rank.dialog import RankDialog
from beautydesk.ui.pages.rank.people.person_grid import PersonGrid
from beautydesk.ui.state.app_state import AppState
from beautydesk.ui.state.thumbnails import ThumbnailCache, ThumbnailKind
from beautydesk.ui.widgets.controls import add_action, create_button, create_label
from beautydesk.ui.widgets.layout import STRETCH, create_column, create_row
from beautydesk.util.formatting import format_count

_CELL_SIZE = 150
_NAME_WIDTH_FRACTION = 0.7  # Of a cell. The photo count needs the rest.


class PersonActions(Protocol):
    def rename_person(self, person_id: int, parent: QWidget) -> None: ...

    def merge_persons(self, person_ids: Sequence[int]) -> None: ...

    def filter_by_persons(self, person_ids: Sequence[int]) -> None: ...

    def review_merges(self, parent: QWidget) -> None: ...


class OverviewGrid(PersonGrid):
    def __init__(self, thumbnails: ThumbnailCache) -> None:
        self.persons: list[PersonSummary] = []
        super().__init__(thumbnails, _CELL_SIZE, ThumbnailKind.PORTRAIT)

    def show_persons(self, persons: list[PersonSummary]) -> None:
        """Display `persons`, keeping the selected faces, or else the cursor's position."""
        row, self.persons = max(0, self.currentIndex().row()), persons
        self.set_faces([person.face for person in persons])
        if persons and not self.get_selected_rows():
            self.select_rows([min(row, len(persons) - 1)])

    def get_person_id(self, row: int) -> int:
        return self.persons[row].person_id

    def get_caption(self, row: int) -> tuple[str, str]:
        if row >= len(self.persons):
            return "", ""
        person = self.persons[row]
        if person.is_bystander:
            return "", "Once, in a group"
        if not person.name:
            return "", format_count(person.photo_count, "photo")
        width = int(_NAME_WIDTH_FRACTION * self.gridSize().width())
        name = self.fontMetrics().elidedText(person.name, Qt.TextElideMode.ElideRight, width)
        return name, f"{person.photo_count:,}"


class PeopleOverview(RankDialog):
    def __init__(self, state: AppState, listing: Listing, actions: PersonActions) -> None:
        super().__init__(state, "People")
        self._listing, self._actions = listing, actions
        self._ranking_state: RankingState | None = None
        self.grid = OverviewGrid(state.thumbnails)
        self.title_label = create_label(role="title")
        self._build_layout()
        self.grid.selection_changed.connect(self._update_buttons)
        self.grid.doubleClicked.connect(self._show_photos)
        self.sync_with_listing()
        self.grid.setFocus()

    def _build_layout(self) -> None:
        buttons = []
        for text, slot, icon, key in (
            ("Same person?", self._review_merges, "account-question-outline", "Shift+J"),
            ("Name…", self._rename_person, "pencil-outline", "F2"),
            ("Merge", self._merge_selected, "call-merge", "J"),
        ):
            add_action(self, text, slot, key)
            buttons.append(create_button(text, slot, icon, tooltip=key))
        add_action(self, "Undo", self._state.undo_change, "Ctrl+Z")
        add_action(self, "Redo", self._state.redo_change, "Ctrl+Shift+Z", "Ctrl+Y")
        review_button, self._name_button, self._merge_button = buttons
        show_button = create_button("Show their photos", self._show_photos, role="primary")
        hint_label = create_label(
            "Is someone here twice? Drag one face onto the other, or have BeautyDesk ask you.",
            "muted",
        )
        heading = create_row(
            (create_column(self.title_label, hint_label, spacing=2), 1), review_button
        )
        close_button = create_button("Close", self.reject)
        footer = create_row(
            self._name_button, self._merge_button, STRETCH, close_button, show_button
        )
        self.set_contents(heading, (self.grid, 1), footer)
        show_button.setDefault(True)

    def sync_with_listing(self) -> None:
        if self._listing.ranking_state is self._ranking_state:
            return
        self._ranking_state = self._listing.ranking_state
        persons = summarise_persons(self._ranking_state)
        self.title_label.setText("1 person" if len(persons) == 1 else f"{len(persons):,} people")
        self.grid.show_persons(persons)
        self._update_buttons()

    def _update_buttons(self) -> None:
        selected_count = len(self.grid.get_selected_rows())
        self._name_button.setEnabled(selected_count == 1)
        self._merge_button.setEnabled(selected_count > 1)

    def _review_merges(self) -> None:
        self._actions.review_merges(self)

    def _rename_person(self) -> None:
        if len(person_ids := self.grid.get_selected_persons()) == 1:
            self._actions.rename_person(person_ids[0], self)

    def _merge_selected(self) -> None:
        self._actions.merge_persons(self.grid.get_selected_persons())

    def _show_photos(self) -> None:
        self._actions.filter_by_persons(self.grid.get_selected_persons())
        self.accept()
