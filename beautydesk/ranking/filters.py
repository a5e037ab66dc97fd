"""Filter the photos of a ranking."""

import functools
import operator
import unicodedata
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from beautydesk.culling.flaws import Flaw
from beautydesk.ranking.face_table import FaceTable
from beautydesk.ranking.state import FlagState
from beautydesk.taste.taste import MAX_SCORE, MIN_SCORE
from beautydesk.util.arrays import Array


class AnyFlaw(Enum):
    """Matches photos that have any flaw, or none."""

    NO = auto()
    YES = auto()


@dataclass(frozen=True)
class Filters:
    name: str = ""
    flag_state: FlagState | None = None
    flaw: Flaw | AnyFlaw | None = None
    subdirectory: str = ""
    score_range: tuple[float, float] = (MIN_SCORE, MAX_SCORE)
    only_new: bool = False
    person_record_ids: frozenset[int] = frozenset()
    """One record id per person to show, since person ids change as more faces are found."""

    def compute_mask(
        self, table: FaceTable, scores: Array, flag_states: Array, is_new: Array
    ) -> Array:
        """Return a mask of the records that pass every filter except `person_record_ids`."""
        min_score, max_score = self.score_range
        mask = ((scores >= min_score) & (scores <= max_score)) | (
            self.score_range == Filters().score_range
        )
        if self.only_new:
            mask &= is_new
        if self.flag_state:
            mask &= flag_states == self.flag_state
        return mask & _match_attributes(table, self.name, self.flaw, self.subdirectory)

    @property
    def is_active(self) -> bool:
        return self != Filters()


def _match_attributes(
    table: FaceTable, name: str, flaw: Flaw | AnyFlaw | None, subdirectory: str
) -> Array:
    mask = np.ones(len(table), bool)
    for word in name.casefold().split():
        # Some file systems store accents as combining characters.
        forms = {unicodedata.normalize("NFC", word), unicodedata.normalize("NFD", word)}
        mask &= functools.reduce(
            operator.or_, (_match_containing(table.names, form) for form in forms)
        )
    if isinstance(flaw, Flaw):
        mask &= _match_containing(table.flaws, flaw)
    elif flaw:
        mask &= table.flaws.astype(bool) == (flaw is AnyFlaw.YES)
    if subdirectory:
        matching_directories = {
            path for path in set(table.subdirectories) if f"{path}/".startswith(f"{subdirectory}/")
        }
        mask &= np.fromiter(
            map(matching_directories.__contains__, table.subdirectories), bool, len(table)
        )
    return mask


def _match_containing(column: Array, item: str) -> Array:
    return np.array([item in container for container in column.tolist()], bool)
