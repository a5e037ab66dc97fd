"""The user's decisions as arrays for training."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from beautydesk.sorting.decisions import Decisions, StatedPreference
from beautydesk.sorting.order import compute_preference_list, get_bin_orders
from beautydesk.util.arrays import Array


def _create_empty_pairs() -> Array:
    return np.empty((0, 2), int)


@dataclass(frozen=True)
class Preferences:
    """Face i is preferred to j if `floors[i] > ceilings[j]` or (i, j) is in `explicit_pairs`.

    So the 200 million pairs of 20,000 faces need two numbers per face. `pair_sums` sums over them.
    """

    ratings: Array
    """Each face's bin, 1 to 10, plus an offset between -0.5 and 0.5."""
    floors: Array
    ceilings: Array
    explicit_pairs: Array = field(default_factory=_create_empty_pairs)
    """(winner, loser) rows for the pairs that `floors` and `ceilings` do not imply."""
    ties: Array = field(default_factory=_create_empty_pairs)
    """Rows of two faces that the user rated equal."""
    person_ids: Array | None = None
    """The person ID of each face, or None if all faces are of different people."""
    stated: Mapping[str, StatedPreference] = field(default_factory=dict)
    """The user's stated preferences, by trait name."""

    def __len__(self) -> int:
        return len(self.ratings)

    @cached_property
    def sample_weights(self) -> Array:
        """The weight of each face, such that each person's weights sum to 1."""
        if self.person_ids is None:
            return np.ones(len(self))
        _, person_indices, sizes = np.unique(
            self.person_ids, return_inverse=True, return_counts=True
        )
        return 1 / sizes[person_indices]

    @property
    def person_count(self) -> int:
        return round(self.sample_weights.sum())

    @cached_property
    def ordered_pair_count(self) -> int:
        graded = np.searchsorted(np.sort(self.ceilings), self.floors).sum()
        return int(graded) + len(self.explicit_pairs)

    @property
    def has_order(self) -> bool:
        """Whether any face is preferred to another."""
        return self.ordered_pair_count > 0

    def select_rows(self, rows: Array) -> Preferences:
        """Return the preferences among `rows`, reindexed. `rows` must not contain duplicates."""
        new_indices = np.full(len(self), -1)
        new_indices[rows] = np.arange(len(rows))

        def reindex_pairs(pairs: Array) -> Array:
            renumbered = new_indices[pairs]
            return renumbered[(renumbered >= 0).all(1)]

        return Preferences(
            self.ratings[rows],
            self.floors[rows],
            self.ceilings[rows],
            reindex_pairs(self.explicit_pairs),
            reindex_pairs(self.ties),
            None if self.person_ids is None else self.person_ids[rows],
            self.stated,
        )

    @classmethod
    def from_ratings(cls, ratings: Array) -> Preferences:
        return cls(ratings, floors=ratings, ceilings=ratings)

    @classmethod
    def from_decisions(cls, decisions: Decisions, person_ids: Array | None = None) -> Preferences:
        """Build preferences with one row per `decisions.binned_keys` entry.

        Bins order faces by equation 8 of the 2013 paper.
        """
        rows_by_key = {face: row for row, face in enumerate(decisions.binned_keys)}
        floors, ceilings = np.zeros((2, len(rows_by_key)), int)
        explicit_pairs, ties = [], []
        lowest_grade = 0
        for order in get_bin_orders(decisions).values():
            rows = np.array([rows_by_key[face] for face in order.faces], int)
            floors[rows] = np.add(order.partial_order.floors, lowest_grade)
            ceilings[rows] = np.add(order.partial_order.ceilings, lowest_grade)
            lowest_grade += order.partial_order.top_grade + 1
            explicit_pairs.append(
                rows[_to_pair_array(order.partial_order.answered_wins + order.overruled_wins)]
            )
            ties.append(rows[_to_pair_array(order.partial_order.ties)])
        ratings_by_key = compute_preference_list(decisions)
        ratings = np.array([ratings_by_key[face] for face in decisions.binned_keys])
        return cls(
            ratings,
            floors,
            ceilings,
            np.concatenate(explicit_pairs),
            np.concatenate(ties),
            person_ids,
            decisions.trait_preferences,
        )


def _to_pair_array(pairs: list[tuple[int, int]]) -> Array:
    return np.array(pairs, int).reshape(-1, 2)
