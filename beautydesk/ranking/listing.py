"""The grid's contents: the results, filtered, stacked and ordered."""

from collections.abc import Sequence, Set
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from beautydesk.culling.flaws import Flaw, list_flaws
from beautydesk.culling.subject import MAX_PROMINENT_FACES
from beautydesk.faces.face import Face
from beautydesk.ranking.arrangement import RowLayout, SortKeys, SortOrder, arrange_rows
from beautydesk.ranking.face_table import FaceTable, match_hashes
from beautydesk.ranking.filters import Filters
from beautydesk.ranking.main_person import compute_main_person_mask
from beautydesk.ranking.persons import get_person_names
from beautydesk.ranking.state import FlagState, RankingState
from beautydesk.ranking.view_settings import ViewSettings
from beautydesk.sorting.decisions import BINS, Decisions, Flag
from beautydesk.util.arrays import Array, sort_distinct

_FEATURED_COUNT = 5
_MAX_GROUP_MEMBERS = 2 * MAX_PROMINENT_FACES


class GroupMember(NamedTuple):
    """One of the prominent faces in a group photo."""

    face: Face
    name: str
    """Empty unless the user has named the person."""
    moment: float
    severities: Array

    @property
    def flaws(self) -> tuple[Flaw, ...]:
        return list_flaws(self.severities.tolist())


class ListingEntry(NamedTuple):
    """The display data of one row."""

    face: Face
    score: float
    taste: float
    moment: float
    sort_score: float
    """The score that determines the row's position. In an open stack, that is `moment`."""
    is_by_moment: bool
    """Whether `sort_score` is a moment score."""
    date: float
    """A Unix timestamp."""
    severities: Array
    flaws: tuple[Flaw, ...]
    flag: Flag | None
    bin: int | None
    """The bin that the user assigned, if any."""
    group_members: list[GroupMember]
    """Ordered left to right, including this face. Empty unless the photo has several."""
    represents_group: bool
    """Whether the row stands for all of `group_members`, rather than for one face or person."""
    is_new: bool
    stack_size: int
    depth: int
    is_open: bool
    is_bracketed: bool


class Listing:
    """The filtered and ordered rows of a ranking.

    Between `freeze_order` and `unfreeze_order`, changes of score or flag do not move photos. While
    `is_out_of_order`, entries keep the scores that they were sorted by.

    If the listing `shows_one_person`, that person's photos come first, by moment score, with their
    rejects last.
    """

    rows: RowLayout
    sort_keys: SortKeys
    """From the current scores and flags, even while the order is frozen."""
    visible_mask: Array
    """A mask of the records that are listed and pass the filters."""
    is_new: Array
    is_out_of_order: bool
    """Whether `unfreeze_order` would change the order."""
    can_spread: bool
    """Whether the one person has too few stacks to feature."""
    is_spread: bool
    """Whether each take has its own row, which is the default if `can_spread`."""
    _displayed_moments: Array

    def __init__(self, view: ViewSettings) -> None:
        self.view = view
        self.filters = Filters()
        self.ranking_state = RankingState.create_empty()
        self.person_names: dict[int, str] = {}
        self.new_digests: Set[str] = frozenset()
        """The digests of the photos added since the last visit."""
        self._frozen_keys: SortKeys | None = None
        self._open_record_ids: set[int] = set()
        """Record ids, since stack ids change as more photos are found."""
        self._restacked_record_ids: set[int] = set()
        self.person_mask = np.zeros(0, bool)
        """A mask of the records of the one selected person, or else of the main person, if any."""
        self._arrange_rows()

    @property
    def table(self) -> FaceTable:
        return self.ranking_state.table

    @property
    def listed_mask(self) -> Array:
        """A mask of the records listed without filters: each photo's subject, or all faces."""
        return self.ranking_state.subject_mask

    @property
    def shows_one_person(self) -> bool:
        return bool(self.person_mask.any())

    @property
    def sorts_by_moment(self) -> bool:
        """Whether rows sort by moment score, as they always do among a person's photos."""
        is_by_person = self.shows_one_person or bool(self.filters.person_record_ids)
        return is_by_person or self.view.order is SortOrder.MOMENT

    @property
    def featured_count(self) -> int:
        """The number of leading rows that are the one person's best photos."""
        if self.view.order not in (SortOrder.SCORE, SortOrder.MOMENT):
            return 0
        return int(self.person_mask[self.rows.record_indices[:_FEATURED_COUNT]].cumprod().sum())

    @property
    def selected_person_ids(self) -> Array:
        return sort_distinct(
            self.ranking_state.person_ids[
                np.isin(self.table.ids, list(self.filters.person_record_ids))
            ]
        )

    def get_rank_within_person(self, row: int) -> tuple[int, int]:
        """Return the moment rank of `row` among its person's photos, from 1, and their count."""
        ranking_state, record_index = self.ranking_state, self.rows.record_indices[row]
        person_mask = ranking_state.active_mask & (
            ranking_state.person_ids == ranking_state.person_ids[record_index]
        )
        moments = self._displayed_moments
        photo_ids = self.table.photo_ids
        is_better = (moments > moments[record_index]) & (photo_ids != photo_ids[record_index])
        better_count, count = (
            len(sort_distinct(photo_ids[mask])) for mask in (person_mask & is_better, person_mask)
        )
        return 1 + better_count, count

    def get_entry(self, row: int) -> ListingEntry:
        record_index = self.rows.record_indices[row]
        face = self.table.faces[record_index]
        bin = self.ranking_state.decisions.get_bin(face.key)
        group_members = self._get_group_members(record_index)
        lists_photos = not (self.view.all_faces or self.filters.person_record_ids)
        return ListingEntry(
            face=face,
            score=float(self.ranking_state.scores[record_index]),
            taste=float(self.ranking_state.table.taste_scores[record_index]),
            moment=float(self._displayed_moments[record_index]),
            sort_score=float(self.rows.sort_scores[row]),
            is_by_moment=self.sorts_by_moment or bool(self.rows.is_open[row]),
            date=float(self.table.dates[record_index]),
            severities=self.table.severities[record_index],
            flaws=self.table.flaws[record_index],
            flag=self.ranking_state.decisions.flags.get(face.digest),
            bin=bin if bin in BINS else None,
            group_members=group_members,
            represents_group=bool(group_members) and lists_photos,
            is_new=face.digest in self.new_digests,
            stack_size=int(self.rows.stack_sizes[row]),
            depth=int(self.rows.depths[row]),
            is_open=bool(self.rows.is_open[row]),
            is_bracketed=bool(self.table.brackets[record_index]),
        )

    def get_record_ids(self, rows: Sequence[int]) -> Array:
        return np.asarray(self.table.ids[self.rows.record_indices[list(rows)]])

    def find_rows(self, ids: Array) -> list[int]:
        """Return the sorted rows of the records with `ids`.

        A record in a closed stack maps to the stack's row. A hidden one is omitted.
        """
        rows = sort_distinct(self.rows.row_by_record[np.isin(self.table.ids, ids)])
        return list(rows[rows >= 0].tolist())

    def get_row_mask(self, rows: Sequence[int]) -> Array:
        """Return a mask of the records at `rows`, including all takes of a closed stack."""
        return np.isin(self.rows.row_by_record, rows)

    def get_stack_mask(self, rows: Sequence[int]) -> Array:
        """Return a mask of the visible records in the stacks at `rows`: closed, open or spread."""
        if not self.is_spread:
            return self.rows.get_stack_mask(rows)
        stacks = self.table.stacks
        return self.visible_mask & np.isin(stacks, stacks[self.rows.record_indices[list(rows)]])

    def get_stack_rows(self, row: int) -> list[int]:
        """Return the sorted rows of the stack at `row`. They are adjacent unless `is_spread`."""
        if not self.is_spread:
            return list(self.rows.get_stack_rows(row))
        return self.find_rows(self.table.ids[self.get_stack_mask([row])])

    def get_bracket_mask(self, rows: Sequence[int]) -> Array:
        """Return a mask of the visible records in the exposure brackets of `rows`."""
        brackets = self.table.brackets
        row_brackets = brackets[self.rows.record_indices[list(rows)]]
        return self.visible_mask & (brackets > 0) & np.isin(brackets, row_brackets)

    def get_best_in_stack(self, row: int, count: int) -> list[Face]:
        """Return the `count` faces with the best moment scores in the stack at `row`."""
        record_indices = np.flatnonzero(self.get_stack_mask([row]))
        return list(
            self.table.faces[
                record_indices[np.argsort(-self.sort_keys.moments[record_indices])[:count]]
            ]
        )

    def update_state(
        self, new_state: RankingState, decisions: Decisions, new_digests: Set[str] = frozenset()
    ) -> None:
        """Apply `decisions` to `new_state`, which may predate them, and rearrange the rows."""
        old_state, is_same_table = self.ranking_state, new_state.table is self.table
        if is_same_table and decisions is old_state.decisions and new_digests == self.new_digests:
            return
        self.new_digests = new_digests
        self.ranking_state = (old_state if is_same_table else new_state).apply_decisions(decisions)
        if self.ranking_state.person_ids is not old_state.person_ids:
            self.person_names = get_person_names(self.ranking_state)
        self._arrange_rows()

    def freeze_order(self) -> None:
        self._frozen_keys = self._frozen_keys or self.sort_keys

    def unfreeze_order(self) -> None:
        self._frozen_keys = None
        self._arrange_rows()

    def set_filters(self, filters: Filters) -> None:
        self.filters = filters
        self.unfreeze_order()

    def set_person_records(self, record_indices: Array) -> None:
        """Identify the filtered persons by other records of theirs, without rearranging."""
        self.filters = replace(
            self.filters, person_record_ids=frozenset(self.table.ids[record_indices].tolist())
        )

    def set_view(self, view: ViewSettings) -> None:
        old_view, self.view = self.view, view
        if (view.order, view.shows_stacks) != (old_view.order, old_view.shows_stacks):
            self.unfreeze_order()

    def toggle_spread(self) -> None:
        """Invert `is_spread` for the one person. Requires `can_spread`."""
        ids = set(self.table.ids[self.person_mask].tolist())
        restacked_ids = self._restacked_record_ids
        self._restacked_record_ids = restacked_ids | ids if self.is_spread else restacked_ids - ids
        self._arrange_rows()

    def set_stacks_open(self, rows: Sequence[int], is_open: bool) -> None:
        """Open or close the stacks at `rows`. Closing one moves its pick to the top."""
        if self.is_spread:
            return
        stack_mask = self.rows.get_stack_mask(rows)
        if self._frozen_keys and not is_open:
            frozen_keys = self._frozen_keys.align_with(self.sort_keys)
            depth_keys = np.where(stack_mask, self.sort_keys.flag_states, frozen_keys.depth_keys)
            self._frozen_keys = replace(frozen_keys, depth_keys=depth_keys)
        ids = self.table.ids[stack_mask].tolist()
        self._open_record_ids = (
            self._open_record_ids.union(ids) if is_open else self._open_record_ids.difference(ids)
        )
        self._arrange_rows()

    def _get_group_members(self, record_index: int) -> list[GroupMember]:
        """Return the faces in a record's photo from left to right, unless it has only one."""
        table, state = self.table, self.ranking_state
        rows = [row for row in table.find_photo_rows(record_index) if state.active_mask[row]]
        if len(rows) < 2:
            return []
        rows = sorted(rows, key=lambda row: abs(row - record_index))[:_MAX_GROUP_MEMBERS]
        moments = state.compute_own_moments(np.array(rows)).tolist()
        members = [
            GroupMember(
                table.faces[row],
                self.person_names.get(state.person_ids[row], ""),
                moment,
                table.own_severities[row],
            )
            for row, moment in zip(rows, moments, strict=True)
        ]
        return sorted(members, key=lambda member: member.face.centre[0])

    def _update_person_mask(self, listed_mask: Array) -> None:
        """Update `person_mask` and the spread state, and unfreeze if the kind of score changes."""
        table, sorted_by_moment = self.table, self.sorts_by_moment
        if self.filters.person_record_ids:
            self.person_mask = listed_mask & (len(self.selected_person_ids) == 1)
        else:
            self.person_mask = compute_main_person_mask(self.ranking_state)
        if self.sorts_by_moment != sorted_by_moment:
            self._frozen_keys = None
        stacks = table.stacks[self.person_mask]
        has_few_stacks = len(sort_distinct(stacks)) < min(_FEATURED_COUNT, len(stacks))
        self.can_spread = self.view.shows_stacks and has_few_stacks
        self.is_spread = self.can_spread and self._restacked_record_ids.isdisjoint(
            table.ids[self.person_mask].tolist()
        )

    def _arrange_rows(self) -> None:
        table, ranking_state = self.table, self.ranking_state
        listed_mask = self.listed_mask
        if self.filters.person_record_ids:
            listed_mask = ranking_state.active_mask & np.isin(
                ranking_state.person_ids, self.selected_person_ids
            )
        self._update_person_mask(listed_mask)
        sort_scores = ranking_state.get_sort_scores(self.sorts_by_moment)
        moments = ranking_state.moments
        best_first = ranking_state.sort_best_first(self.sorts_by_moment)
        flag_states = ranking_state.flag_states
        if self.shows_one_person:
            sections = np.where(self.person_mask, flag_states == FlagState.REJECTED, 2)
            best_first = best_first[sections[best_first].argsort(kind="stable")]
        current_keys = SortKeys(
            table.ids,
            table.path_hashes,
            best_first,
            sort_scores,
            moments,
            flag_states,
            flag_states,
            table.stacks,
        )
        self.sort_keys = current_keys
        sort_keys = (
            self._frozen_keys.align_with(current_keys) if self._frozen_keys else current_keys
        )
        self.is_new = match_hashes(table.digest_hashes, self.new_digests)
        filter_mask = self.filters.compute_mask(
            table, sort_keys.scores, current_keys.flag_states, self.is_new
        )
        self.visible_mask = listed_mask & filter_mask
        open_mask = np.isin(table.ids, np.fromiter(self._open_record_ids, np.int64))

        def build_rows(sort_keys: SortKeys) -> RowLayout:
            if self.is_spread or not self.view.shows_stacks:
                sort_keys = replace(sort_keys, stacks=np.arange(len(table)))
            return arrange_rows(table, sort_keys, self.visible_mask, self.view.order, open_mask)

        rows = build_rows(sort_keys)
        current_rows = rows if sort_keys is current_keys else build_rows(current_keys)
        self.is_out_of_order = not np.array_equal(rows.record_indices, current_rows.record_indices)
        self.rows = rows if self.is_out_of_order else current_rows
        self._displayed_moments = sort_keys.moments if self.is_out_of_order else moments
