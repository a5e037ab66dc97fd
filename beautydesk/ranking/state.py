"""The state of each face record after applying the user's decisions."""

from dataclasses import dataclass, field, replace
from enum import IntEnum, auto

import numpy as np

from beautydesk.exchange.results import RankedFace
from beautydesk.ranking.face_table import FaceTable, match_hashes
from beautydesk.ranking.scores import (
    PreferenceModels,
    compute_raw_moments,
    compute_scores,
    score_faces,
    to_moment_score,
)
from beautydesk.sorting.decisions import DISMISSED, Decisions, Flag
from beautydesk.sorting.labels import apply_labels
from beautydesk.util.arrays import Array
from beautydesk.util.progress import Progress
from beautydesk.workspace import Workspace


class FlagState(IntEnum):
    """A flag or its absence, in the sort order within a stack."""

    PICKED = auto()
    UNFLAGGED = auto()
    REJECTED = auto()


@dataclass(frozen=True, eq=False)
class RankingState:
    """Scores, persons and flags, with one row per record. Safe to read from any thread."""

    table: FaceTable
    models: PreferenceModels | None
    """The models that scored `table`, or None if it is unscored."""
    decisions: Decisions
    raw_moments: Array
    moments: Array
    scores: Array
    """Like `moments`, on the score scale, and 0 for a placeholder."""
    active_mask: Array
    """False for a dismissed face."""
    person_ids: Array
    flag_states: Array
    _cached_orders: dict[bool, Array] = field(default_factory=dict)

    @classmethod
    def from_table(
        cls, table: FaceTable, models: PreferenceModels | None, decisions: Decisions
    ) -> RankingState:
        labels, raw_moments = decisions.labels, compute_raw_moments(table, table.severities)
        labelled_rows = np.flatnonzero(match_hashes(table.key_hashes, labels)).tolist()
        row_labels = {row: labels[table.faces[row].key] for row in labelled_rows}
        scores = table.taste_scores
        if models:
            scores = compute_scores(table, raw_moments, models.taste, decisions)
        return cls(
            table,
            models,
            decisions,
            raw_moments,
            moments=to_moment_score(raw_moments) * table.is_scored,
            scores=scores,
            active_mask=~match_hashes(table.key_hashes, decisions.get_keys_in_bin(DISMISSED)),
            person_ids=apply_labels(table.clusters, row_labels),
            flag_states=_compute_flag_states(table, decisions),
        )

    @classmethod
    def create_empty(cls) -> RankingState:
        return cls.from_table(FaceTable.from_faces(), None, Decisions())

    def apply_decisions(self, decisions: Decisions) -> RankingState:
        """Return the state under `decisions`, without rescoring if only flags changed."""
        old = self.decisions
        if (
            decisions.placements is old.placements
            and decisions.comparisons is old.comparisons
            and decisions.labels is old.labels
        ):
            flag_states = _compute_flag_states(self.table, decisions)
            return replace(self, decisions=decisions, flag_states=flag_states)
        state = RankingState.from_table(self.table, self.models, decisions)
        # Moment scores depend on the table alone.
        return replace(state, _cached_orders={True: self.sort_best_first(by_moment=True)})

    @property
    def subject_mask(self) -> Array:
        """A mask of the records that an unfiltered ranking lists."""
        return self.active_mask & self.table.is_subject

    @property
    def scored_mask(self) -> Array:
        """A mask of the active records that have a scored face."""
        return self.active_mask & self.table.is_scored

    def compute_own_moments(self, record_indices: Array) -> Array:
        """Return these records' moment scores, ignoring the other faces in their photos."""
        table = self.table[record_indices]
        return to_moment_score(compute_raw_moments(table, table.own_severities))

    def get_sort_scores(self, by_moment: bool) -> Array:
        """Return the moment scores if `by_moment`, and otherwise the overall scores."""
        return self.moments if by_moment else self.scores

    def sort_best_first(self, by_moment: bool) -> Array:
        """Return the record indices in descending order of sort score."""
        if by_moment not in self._cached_orders:
            order = self.table.taste_order
            keys = -self.get_sort_scores(by_moment)[order]
            self._cached_orders[by_moment] = order[keys.argsort(kind="stable")]
        return self._cached_orders[by_moment]

    def build_results(self, mask: Array, by_moment: bool = False) -> list[RankedFace]:
        """Return the results for `mask`, best first.

        Stacks and persons are numbered in order of first occurrence.
        """
        table, order = self.table, self.sort_best_first(by_moment)
        order = order[mask[order]]
        columns = (
            table.faces[order],
            self.scores[order],
            self.table.taste_scores[order],
            table.flaws[order],
            _renumber_by_first_occurrence(table.stacks[order]),
            np.array([None, Flag.PICK, None, Flag.REJECT])[self.flag_states[order]],
            self.moments[order],
            _renumber_by_first_occurrence(self.person_ids[order]),
            self.get_sort_scores(by_moment)[order],
            table.brackets[order],
        )
        return list(map(RankedFace, *(column.tolist() for column in columns), strict=True))


def rank_table(
    workspace: Workspace,
    table: FaceTable,
    models: PreferenceModels | None,
    decisions: Decisions,
    previous: RankingState,
    progress: Progress,
) -> RankingState:
    """Score and sort `table`, reusing the scores in `previous` if `models` computed them."""
    if models:
        reusable = previous.table if previous.models is models else None
        table = score_faces(workspace, table, models, reusable, progress)
    state = RankingState.from_table(table, models, decisions)
    for by_moment in (False, True):  # Sort here, off the GUI thread.
        state.sort_best_first(by_moment)
    return state


def _renumber_by_first_occurrence(labels: Array) -> Array:
    _, first_indices, inverse = np.unique(labels, return_index=True, return_inverse=True)
    return 1 + first_indices.argsort().argsort()[inverse]


def _compute_flag_states(table: FaceTable, decisions: Decisions) -> Array:
    flag_states = np.full(len(table), FlagState.UNFLAGGED, np.int8)
    for flag, flag_state in ((Flag.PICK, FlagState.PICKED), (Flag.REJECT, FlagState.REJECTED)):
        digests = (digest for digest, photo_flag in decisions.flags.items() if photo_flag == flag)
        flag_states[match_hashes(table.digest_hashes, digests)] = flag_state
    return flag_states
