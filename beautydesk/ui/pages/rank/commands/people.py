"""Commands that filter by person and correct the assignment of faces to persons."""

import functools
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from PySide6.QtWidgets import QInputDialog, QWidget

from beautydesk.ranking import persons
from beautydesk.ranking.face_table import match_hashes
from beautydesk.ranking.listing import Listing
from beautydesk.ranking.merge_suggestions import suggest_merge
from beautydesk.sorting.decisions import Change
from beautydesk.ui.pages.rank.bars.filter_bar import FilterBar
from beautydesk.ui.pages.rank.bars.people_row import PeopleRow
from beautydesk.ui.pages.rank.navigator import Navigator
from beautydesk.ui.pages.rank.people.overview import PeopleOverview
from beautydesk.ui.pages.rank.people.same_person import SamePersonDialog
from beautydesk.ui.state.app_state import AppState
from beautydesk.ui.widgets.menus import Command
from beautydesk.util.arrays import Array

_MAX_NAME_LENGTH = 80


class PeopleCommands:
    def __init__(
        self,
        state: AppState,
        listing: Listing,
        navigator: Navigator,
        people_row: PeopleRow,
        filter_bar: FilterBar,
    ) -> None:
        self._state, self._listing, self._navigator = state, listing, navigator
        self._people_row, self._filter_bar = people_row, filter_bar
        people_row.faces_dropped.connect(self._on_faces_dropped)

    def get_commands(self) -> Iterator[Command]:
        yield Command("Next person", functools.partial(self.cycle_person, 1), "N")
        yield Command("Previous person", functools.partial(self.cycle_person, -1), "Shift+N")
        selected_count = len(self._people_row.get_selected_persons())
        yield Command("All people…", self.open_overview, "G")
        yield Command("Same person?", lambda: self.review_merges(self._state.window), "Shift+J")
        yield Command("Name this person…", self._rename_cursor_person, "F2")
        yield Command("Not this person", self._detach_photos, "D")
        yield Command(
            "Merge the selected people",
            lambda: self.merge_persons(self._people_row.get_selected_persons()),
            "J",
            enabled=selected_count > 1,
        )
        yield Command("Split this person in two", self._split_person, "Shift+D")

    def open_overview(self) -> None:
        if not self._listing.ranking_state.scored_mask.any():
            self._state.status_message.emit("There are no people here yet.")
            return
        overview = PeopleOverview(self._state, self._listing, self)
        overview.grid.faces_dropped.connect(self._on_faces_dropped)
        self._navigator.moved.connect(overview.sync_with_listing)
        overview.open()

    def review_merges(self, parent: QWidget) -> None:
        SamePersonDialog(parent, self._state, self._listing, self._apply_change).open()

    def review_before_export(self, proceed: Callable[[], None]) -> None:
        """Ask about likely merges unless the user has chosen the persons, and call `proceed`."""
        state, listing = self._state, self._listing
        suggestion = suggest_merge(listing.ranking_state)
        if listing.filters.person_record_ids or not (suggestion and suggestion.is_likely):
            proceed()
            return
        dialog = SamePersonDialog(
            state.window, state, listing, self._apply_change, precedes_export=True
        )
        dialog.accepted.connect(proceed)
        dialog.open()

    def filter_by_persons(self, person_ids: Sequence[int]) -> None:
        table = self._people_row.persons
        self._navigator.show_grid()
        self._filter_by_records(table.cover_indices[np.isin(table.person_ids, person_ids)])

    def filter_by_selection(self) -> None:
        self._filter_by_records(
            self._people_row.persons.cover_indices[self._people_row.get_selected_rows()]
        )

    def cycle_person(self, direction: int) -> None:
        """Filter by the next (1) or previous (-1) person.

        The unfiltered view comes between the last person and the first.
        """
        count, rows = len(self._people_row.faces), self._people_row.get_selected_rows()
        index = ((rows[0] if rows else count) + direction) % (count + 1)
        self._filter_by_records(self._people_row.persons.cover_indices[:count][index : index + 1])

    def _filter_by_records(self, record_indices: Array) -> None:
        self._filter_bar.update_filters(
            person_record_ids=frozenset(self._listing.table.ids[record_indices].tolist())
        )

    def _get_cursor_person(self) -> int | None:
        record_indices = self._listing.rows.record_indices[self._navigator.get_target_rows()]
        record_indices = record_indices[self._listing.table.is_scored[record_indices]]
        return (
            int(self._listing.ranking_state.person_ids[record_indices[0]])
            if len(record_indices)
            else None
        )

    def _rename_cursor_person(self) -> None:
        if (person_id := self._get_cursor_person()) is not None:
            self.rename_person(person_id, self._state.window)

    def rename_person(self, person_id: int, parent: QWidget) -> None:
        ranking_state = self._listing.ranking_state
        old_name = self._listing.person_names.get(person_id, "")
        prompt = "It stays on this computer:"
        name, accepted = QInputDialog.getText(parent, "Name this person", prompt, text=old_name)
        if accepted:
            self._apply_change(
                persons.create_name_change(ranking_state, person_id, name[:_MAX_NAME_LENGTH])
            )

    def merge_persons(self, person_ids: Sequence[int]) -> None:
        if len(person_ids) > 1:
            self._apply_change(persons.create_merge_change(self._listing.ranking_state, person_ids))
        else:
            self._state.status_message.emit("Select two people, or drag one onto the other.")

    def _detach_photos(self) -> None:
        """Move the target rows to a new person, including all takes of a collapsed stack."""
        listing, rows = self._listing, self._navigator.get_target_rows()
        moved_mask = listing.get_row_mask(rows) & listing.table.is_scored
        if moved_mask.any():
            self._reanchor_filter(moved_mask)
            self._apply_change(persons.create_split_change(listing.ranking_state, moved_mask))
            self._state.status_message.emit("That is now another person. G shows everyone.")

    def _split_person(self) -> None:
        ranking_state, person_id = self._listing.ranking_state, self._get_cursor_person()
        if person_id is not None and persons.get_person_mask(ranking_state, [person_id]).sum() > 1:
            moved_mask = persons.get_split_mask(ranking_state, person_id)
            self._reanchor_filter(moved_mask)
            self._apply_change(persons.create_split_change(ranking_state, moved_mask))

    def _on_faces_dropped(
        self, keys: Sequence[str], person_id: int, are_whole_persons: bool
    ) -> None:
        ranking_state = self._listing.ranking_state
        mask = match_hashes(self._listing.table.key_hashes, keys) & ranking_state.scored_mask
        if set(ranking_state.person_ids[mask].tolist()) <= {person_id}:
            return
        if are_whole_persons:
            self._apply_change(
                persons.create_merge_change(
                    ranking_state, [person_id, *ranking_state.person_ids[mask].tolist()]
                )
            )
        else:
            self._reanchor_filter(mask)
            self._apply_change(persons.create_move_change(ranking_state, mask, person_id))

    def _reanchor_filter(self, moved_mask: Array) -> None:
        """Point the person filter at records that are not in `moved_mask`.

        The filter identifies a person by one of their records, which may be about to move.
        """
        listing = self._listing
        remaining = np.flatnonzero(
            persons.get_person_mask(listing.ranking_state, listing.selected_person_ids)
            & ~moved_mask
        )
        _, first_indices = np.unique(listing.ranking_state.person_ids[remaining], return_index=True)
        if len(first_indices):
            listing.set_person_records(remaining[first_indices])

    def _apply_change(self, change: Change) -> None:
        table = self._listing.table
        self._state.apply_change(
            change, table.faces[match_hashes(table.key_hashes, change.face_keys)].tolist()
        )
