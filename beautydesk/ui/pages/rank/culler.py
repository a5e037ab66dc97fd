"""Apply flags and bins on the Rank page, keeping the row order and advancing the cursor."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from beautydesk.faces.face import Face
from beautydesk.ranking.face_table import match_hashes
from beautydesk.ranking.listing import Listing
from beautydesk.ranking.persons import derive_photo_comparisons
from beautydesk.sorting.decisions import Change, Flag
from beautydesk.ui.pages.rank.navigator import Navigator
from beautydesk.ui.state.app_state import AppState


class Culler:
    def __init__(self, state: AppState, listing: Listing, navigator: Navigator) -> None:
        self._state, self._listing, self._navigator = state, listing, navigator

    def set_flag(self, flag: Flag | None) -> None:
        """Set `flag` on the photos of the target rows, or clear their flags if it is None."""
        if rows := self._get_displayed_target_rows():
            digests = (face.digest for face in self._get_row_faces(rows))
            change = self._state.decisions.set_flag(digests, flag)
            self._apply_and_advance(self._add_photo_comparisons(change, rows, flag), rows)

    def pick_faces(self, faces: Sequence[Face]) -> None:
        """Flag the photos of `faces` as picks, without moving the cursor."""
        change = self._state.decisions.set_flag((face.digest for face in faces), Flag.PICK)
        self._listing.freeze_order()
        self._state.apply_change(change)

    def assign_bin(self, bin: int) -> None:
        """Assign the detected faces of the target rows to `bin`."""
        if rows := self._get_displayed_target_rows():
            row_faces = self._get_row_faces(rows)
            if keys := dict.fromkeys(face.key for face in row_faces if face.is_detected):
                self._apply_and_advance(self._state.decisions.assign_bin(keys, bin), rows)
            else:
                self._state.status_message.emit(
                    "This photo has no scored face to put in a bin. P picks it, X rejects it."
                )

    def pick_and_reject_others(self) -> None:
        """Pick the target takes and reject the other unflagged takes of their stacks.

        The unflagged frames of a target's exposure bracket are picked with it.
        """
        if rows := self._get_displayed_target_rows():
            flags = self._state.decisions.flags
            stack_digests = (face.digest for face in self._get_stack_faces(rows))
            new_flags = {digest: flags.get(digest, Flag.REJECT) for digest in stack_digests}
            for face in self._listing.table.faces[self._listing.get_bracket_mask(rows)]:
                new_flags[face.digest] = flags.get(face.digest, Flag.PICK)
            new_flags |= {face.digest: Flag.PICK for face in self._get_row_faces(rows)}
            changed_flags = {
                digest: flag for digest, flag in new_flags.items() if flags.get(digest) != flag
            }
            change = Change("pick one take", flags=changed_flags)
            self._apply_and_collapse(self._add_photo_comparisons(change, rows, Flag.PICK), rows)

    def reject_stacks(self) -> None:
        """Reject every take in the stacks of the target rows."""
        if rows := self._get_displayed_target_rows():
            digests = (face.digest for face in self._get_stack_faces(rows))
            change = self._state.decisions.set_flag(digests, Flag.REJECT)
            self._apply_and_collapse(self._add_photo_comparisons(change, rows, Flag.REJECT), rows)

    def go_to_change(self, change: Change) -> None:
        """Move the cursor to the first row affected by `change`, after an undo or a redo."""
        table = self._listing.table
        is_changed = match_hashes(table.digest_hashes, change.flags) | match_hashes(
            table.key_hashes, change.placements
        )
        if rows := self._listing.find_rows(table.ids[is_changed]):
            self._navigator.go_to_row(rows[0])

    def _add_photo_comparisons(self, change: Change, rows: list[int], flag: Flag | None) -> Change:
        """Return `change` with the photo comparisons that `flag` implies for `rows`.

        The moment model is trained on these comparisons.
        """
        record_indices = self._listing.rows.record_indices[rows]
        pairs = derive_photo_comparisons(self._listing.ranking_state, record_indices, flag)
        self._state.session.register_faces(face for pair in pairs for face in pair)
        comparisons = self._state.decisions.create_photo_comparisons(
            (winner.key, loser.key) for winner, loser in pairs
        )
        return replace(change, photo_comparisons=comparisons)

    def _get_displayed_target_rows(self) -> list[int]:
        """Return the target rows, or an empty list if none has been displayed yet."""
        rows = self._navigator.get_target_rows()
        return rows if self._navigator.has_displayed(self._get_row_faces(rows)) else []

    def _get_row_faces(self, rows: Sequence[int]) -> list[Face]:
        return list(self._listing.table.faces[self._listing.rows.record_indices[list(rows)]])

    def _get_stack_faces(self, rows: Sequence[int]) -> list[Face]:
        return list(self._listing.table.faces[self._listing.get_stack_mask(rows)])

    def _apply_and_collapse(self, change: Change, rows: list[int]) -> None:
        stack_ids = self._listing.table.ids[self._listing.get_stack_mask(rows)]
        self._apply_and_advance(change, rows, self._navigator.get_next_stack_row(rows[-1]))
        self._navigator.set_stacks_expanded(self._listing.find_rows(stack_ids), False)

    def _apply_and_advance(
        self, change: Change, rows: list[int], next_row: int | None = None
    ) -> None:
        listing = self._listing
        next_row = next_row or self._navigator.get_next_row(rows[-1])
        # Track the next row by id, because a filter may remove rows.
        next_ids = (
            listing.get_record_ids([next_row]) if next_row < len(listing.rows) else np.empty(0)
        )
        listing.freeze_order()
        self._state.apply_change(
            change, [face for face in self._get_row_faces(rows) if face.is_detected]
        )
        for row in listing.find_rows(next_ids):
            self._navigator.go_to_row(row)
        if not len(next_ids):
            self._state.status_message.emit("That was the last one.")
