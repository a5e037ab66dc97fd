"""The user's decisions, as immutable records. Faces are identified by their keys."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

BINS = range(1, 11)
SKIPPED = 0
DISMISSED = -1

Pair = tuple[str, str]


class Placement(NamedTuple):
    bin: int
    """1 to 10, `SKIPPED` or `DISMISSED`."""
    sequence_number: int
    """Larger for later decisions."""
    rating: float | None = None
    """From an import: orders the face among the other rated faces of its bin."""
    tie_break_position: float = 0.0
    """Orders the face among those it was never compared with; higher comes first."""


class Outcome(StrEnum):
    WIN = "win"
    TIE = "tie"
    SKIP = "skip"


class Comparison(NamedTuple):
    first: str
    """The preferred face, if the outcome is a win."""
    second: str
    outcome: Outcome
    sequence_number: int


class Flag(StrEnum):
    """A pick or reject mark on a photo. It does not affect the taste."""

    PICK = "pick"
    REJECT = "reject"


class Label(NamedTuple):
    """The user's assignment of a face to a person."""

    person: str
    """A random token shared by all faces of that person."""
    name: str = ""


class StatedPreference(StrEnum):
    """The user's setting for a trait. A trait without one is learnt from the decisions."""

    MORE = "more"
    LESS = "less"
    IGNORE = "ignore"


def make_pair(first: str, second: str) -> Pair:
    """Return the two keys in sorted order, which is the canonical key of their pair."""
    return (first, second) if first < second else (second, first)


@dataclass(frozen=True)
class Change:
    """One user action: one transaction and one undo step. A None value deletes a decision."""

    label: str
    placements: Mapping[str, Placement | None] = field(default_factory=dict)
    comparisons: Mapping[Pair, Comparison | None] = field(default_factory=dict)
    flags: Mapping[str, Flag | None] = field(default_factory=dict)
    adults: Mapping[str, bool | None] = field(default_factory=dict)
    photo_comparisons: Mapping[Pair, Comparison | None] = field(default_factory=dict)
    labels: Mapping[str, Label | None] = field(default_factory=dict)
    subjects: Mapping[str, int | None] = field(default_factory=dict)
    trait_preferences: Mapping[str, StatedPreference | None] = field(default_factory=dict)
    distinct_pairs: Mapping[Pair, bool | None] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.flags or self.trait_preferences or self.face_keys)

    @property
    def face_keys(self) -> set[str]:
        pairs = (*self.comparisons, *self.photo_comparisons, *self.distinct_pairs)
        paired = (key for pair in pairs for key in pair)
        return {*self.placements, *self.adults, *self.labels, *self.subjects, *paired}


@dataclass(frozen=True)
class Decisions:
    """All decisions of a profile. Immutable, and so thread-safe."""

    placements: Mapping[str, Placement] = field(default_factory=dict)
    comparisons: Mapping[Pair, Comparison] = field(default_factory=dict)
    flags: Mapping[str, Flag] = field(default_factory=dict)
    """Keyed by photo digest."""
    adults: Mapping[str, bool] = field(default_factory=dict)
    """The faces that the user marked as adults, which overrides their exclusion."""
    photo_comparisons: Mapping[Pair, Comparison] = field(default_factory=dict)
    """Comparisons of two photos of one person. For `Outcome.SKIP`, their flags decide."""
    labels: Mapping[str, Label] = field(default_factory=dict)
    subjects: Mapping[str, int] = field(default_factory=dict)
    """Sequence numbers of the faces chosen as subjects. A photo's highest is its subject."""
    trait_preferences: Mapping[str, StatedPreference] = field(default_factory=dict)
    """Keyed by trait name."""
    distinct_pairs: Mapping[Pair, bool] = field(default_factory=dict)
    """The pairs of faces that the user marked as different people. Every value is True."""
    excluded_keys: frozenset[str] = field(default=frozenset(), compare=False)
    """Excluded faces. Their decisions are kept, but no bin lists them."""

    @property
    def count(self) -> int:
        face_decisions = len(self.placements) + len(self.comparisons) + len(self.adults)
        photo_decisions = len(self.flags) + len(self.photo_comparisons) + len(self.subjects)
        person_decisions = len(self.labels) + len(self.distinct_pairs)
        return face_decisions + photo_decisions + person_decisions + len(self.trait_preferences)

    @property
    def face_keys(self) -> set[str]:
        """The keys of the faces in any decision other than `comparisons`."""
        return {
            *self.placements,
            *self.adults,
            *self.labels,
            *self.subjects,
            *self.photo_comparison_keys,
            *(face for pair in self.distinct_pairs for face in pair),
        }

    @cached_property
    def photo_comparison_keys(self) -> set[str]:
        return {face for pair in self.photo_comparisons for face in pair}

    @cached_property
    def active_photo_comparison_keys(self) -> list[str]:
        """The `photo_comparison_keys` that are neither dismissed nor excluded, sorted."""
        return sorted(
            face
            for face in self.photo_comparison_keys - self.excluded_keys
            if self.get_bin(face) != DISMISSED
        )

    @cached_property
    def binned_keys(self) -> list[str]:
        """The keys of the faces in bins 1 to 10, in order of placement."""
        return [face for face in self._keys_in_sequence if self.placements[face].bin in BINS]

    @cached_property
    def next_sequence_number(self) -> int:
        decisions: list[Placement | Comparison] = [
            *self.placements.values(),
            *self.comparisons.values(),
        ]
        return 1 + max((decision.sequence_number for decision in decisions), default=0)

    def get_keys_in_bin(self, bin: int) -> Sequence[str]:
        """Return the keys in `bin` in order of placement, without the excluded ones."""
        return self._keys_by_bin.get(bin, [])

    def get_comparisons_in_bin(self, bin: int) -> Sequence[Comparison]:
        """Return the comparisons whose two faces are both listed in `bin`."""
        return self._comparisons_by_bin.get(bin, [])

    @cached_property
    def _comparisons_by_bin(self) -> dict[int, list[Comparison]]:
        bins_by_key = {key: self.placements[key].bin for key in self.binned_keys}
        bins: dict[int, list[Comparison]] = {}
        for comparison in self.comparisons.values():
            if (bin := bins_by_key.get(comparison.first, 0)) == bins_by_key.get(comparison.second):
                bins.setdefault(bin, []).append(comparison)
        return bins

    @cached_property
    def _keys_in_sequence(self) -> list[str]:
        ordered = sorted(
            (placement.sequence_number, face) for face, placement in self.placements.items()
        )
        return [
            face
            for _, face in ordered
            if face not in self.excluded_keys or self.get_bin(face) == DISMISSED
        ]

    @cached_property
    def _keys_by_bin(self) -> dict[int, list[str]]:
        bins: dict[int, list[str]] = {}
        for face in self._keys_in_sequence:
            bins.setdefault(self.placements[face].bin, []).append(face)
        return bins

    def get_bin(self, face: str) -> int | None:
        placement = self.placements.get(face)
        return placement.bin if placement else None

    def assign_bin(self, faces: Iterable[str], bin: int) -> Change:
        """Return the change that moves `faces` to `bin`.

        A moved face keeps its comparisons. Each applies whenever both faces are in the same bin.
        """
        label = {SKIPPED: "skip", DISMISSED: "set aside"}.get(bin, f"move to bin {bin}")
        moving = [face for face in faces if bin == SKIPPED or self.get_bin(face) != bin]
        numbered = enumerate(moving, start=self.next_sequence_number)
        return Change(label, {face: Placement(bin, number) for number, face in numbered})

    def clear_placements(self, faces: Iterable[str]) -> Change:
        """Return the change that deletes the placements of `faces`."""
        return Change("restore", dict.fromkeys(faces))

    def compare_faces(self, first: str, second: str, outcome: Outcome) -> Change:
        """Return the change that records `outcome` for the faces `first` and `second`."""
        comparison = Comparison(first, second, outcome, self.next_sequence_number)
        return Change("comparison", comparisons={make_pair(first, second): comparison})

    def set_flag(self, digests: Iterable[str], flag: Flag | None) -> Change:
        """Return the change that sets `flag` on the photos `digests`, or clears it if None."""
        changed = [digest for digest in digests if self.flags.get(digest) != flag]
        return Change(flag.value if flag else "remove the flag", flags=dict.fromkeys(changed, flag))

    def mark_adult(self, *faces: str) -> Change:
        """Return the change that marks `faces` as adults."""
        return Change("mark as an adult", adults=dict.fromkeys(faces, True))

    def choose_subject(self, face: str) -> Change:
        """Return the change that makes `face` the subject of its photo."""
        sequence_number = 1 + max(self.subjects.values(), default=0)
        return Change("choice of a subject", subjects={face: sequence_number})

    def choose_photo(self, first: str, second: str, outcome: Outcome) -> Change:
        """Return the change that records `outcome` for two photos of one person."""
        comparison = Comparison(first, second, outcome, 0)
        return Change("choice of a photo", photo_comparisons={make_pair(first, second): comparison})

    def state_preferences(self, settings: Mapping[str, StatedPreference | None]) -> Change:
        """Return the change that stores `settings` by trait name. None deletes a setting."""
        changed = {
            name: setting
            for name, setting in settings.items()
            if self.trait_preferences.get(name) != setting
        }
        return Change("stated preference", trait_preferences=changed)

    def mark_distinct(self, first: str, second: str) -> Change:
        """Return the change that marks the faces `first` and `second` as different people."""
        return Change("mark as different people", distinct_pairs={make_pair(first, second): True})

    def create_photo_comparisons(self, pairs: Iterable[Pair]) -> dict[Pair, Comparison]:
        """Return a skipped comparison for each of `pairs` that has none, so that flags decide."""
        canonical_pairs = {make_pair(*pair) for pair in pairs if pair[0] != pair[1]}
        new_pairs = canonical_pairs - self.photo_comparisons.keys()
        return {pair: Comparison(*pair, Outcome.SKIP, 0) for pair in sorted(new_pairs)}

    def exclude_faces(self, excluded_keys: Iterable[str]) -> Decisions:
        """Return these decisions with `excluded_keys` excluded, except faces marked as adults."""
        decided = {
            face
            for face in excluded_keys
            if face in self.placements or face in self.photo_comparison_keys
        }
        excluded = frozenset(decided.difference(self.adults))
        return self if excluded == self.excluded_keys else replace(self, excluded_keys=excluded)

    def remove_faces(self, faces: Set[str]) -> Decisions:
        """Return a copy without the decisions on `faces`, except for their adult marks."""

        def delete_pairs(pairs: Iterable[Pair]) -> dict[Pair, None]:
            return dict.fromkeys(pair for pair in pairs if not faces.isdisjoint(pair))

        deleted = dict.fromkeys(faces)
        comparisons = delete_pairs(self.comparisons)
        photo_comparisons = delete_pairs(self.photo_comparisons)
        return self.apply_change(
            Change(
                "",
                deleted,
                comparisons,
                photo_comparisons=photo_comparisons,
                labels=deleted,
                subjects=deleted,
                distinct_pairs=delete_pairs(self.distinct_pairs),
            )
        )

    def apply_change(self, change: Change) -> Decisions:
        """Return a copy with `change` applied."""
        return Decisions(
            _apply_updates(self.placements, change.placements),
            _apply_updates(self.comparisons, change.comparisons),
            _apply_updates(self.flags, change.flags),
            _apply_updates(self.adults, change.adults),
            _apply_updates(self.photo_comparisons, change.photo_comparisons),
            _apply_updates(self.labels, change.labels),
            _apply_updates(self.subjects, change.subjects),
            _apply_updates(self.trait_preferences, change.trait_preferences),
            _apply_updates(self.distinct_pairs, change.distinct_pairs),
            self.excluded_keys,
        )


def _apply_updates[K, V](old: Mapping[K, V], changes: Mapping[K, V | None]) -> Mapping[K, V]:
    """Return `old` updated with `changes`, in which a None value deletes its key."""
    if not changes:
        return old
    new = dict(old)
    for key, value in changes.items():
        if value is None:
            new.pop(key, None)
        else:
            new[key] = value
    return new
