"""The records that the library stores and returns. Immutable, and so thread-safe."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from beautydesk.culling.exclusion_rules import Exclusion
from beautydesk.faces.face import Face
from beautydesk.sorting.decisions import Decisions
from beautydesk.taste.preferences import Preferences

BookmarkValues = dict[str, list[str]]
"""The GUI state to restore for a profile, under keys that the GUI defines."""


class Profile(NamedTuple):
    id: int
    """0 for one that has not been stored."""
    name: str
    features: str = "siglip"
    """The name of its `analysis.feature_kinds.FeatureKind`."""


class DecidedFace(NamedTuple):
    """A face with its crop, which keep a decision usable after the photo is deleted."""

    face: Face
    jpeg: bytes | None
    """May be None for a face that is in no bin."""


@dataclass(frozen=True)
class Snapshot:
    """The state of a profile at one revision."""

    profile: Profile
    decisions: Decisions
    revision: str | None
    """Differs after every change to the decisions; None if the profile is not stored."""
    faces_by_key: Mapping[str, Face]
    """Contains at least the faces that `decisions` references."""

    @cached_property
    def training_digest(self) -> str:
        """A digest of all inputs to taste training. Flags and skipped faces do not affect it."""
        placements = [(key, *self.decisions.placements[key]) for key in self.decisions.binned_keys]
        labels = self.decisions.labels
        person_tokens = [labels[key].person for key in self.decisions.binned_keys if key in labels]
        training_data = (
            self.profile.features,
            placements,
            sorted(self.decisions.comparisons.values()),
            person_tokens,
            sorted(self.decisions.trait_preferences.items()),
        )
        return hashlib.sha256(repr(training_data).encode()).hexdigest()

    def get_subjects(self, face: Face) -> list[Face]:
        """Return the faces that the user chose as subjects in the photo of `face`, latest first."""
        return self._subjects_by_photo.get((face.digest, face.orientation), [])

    @cached_property
    def _subjects_by_photo(self) -> dict[tuple[str, int], list[Face]]:
        by_photo: dict[tuple[str, int], list[Face]] = {}
        sequence_numbers = self.decisions.subjects
        for key in sorted(sequence_numbers, key=sequence_numbers.__getitem__, reverse=True):
            face = self.faces_by_key[key]
            by_photo.setdefault((face.digest, face.orientation), []).append(face)
        return by_photo

    def exclude_faces(self, excluded_keys: Iterable[str]) -> Self:
        """Return this snapshot with `excluded_keys` excluded, or `self` if nothing changes."""
        decisions = self.decisions.exclude_faces(excluded_keys)
        return self if decisions is self.decisions else replace(self, decisions=decisions)


@dataclass(frozen=True)
class FilteredSnapshot(Snapshot):
    """A snapshot with exclusions applied, as training, saving and exporting require.

    Created by `filter_snapshot`.
    """

    exclusions: Sequence[Exclusion]
    """The exclusions among the faces that are binned, skipped or in a photo comparison."""
    person_ids: Mapping[str, int]
    """The person ID of each binned, skipped or compared face, by key."""

    @cached_property
    def faces(self) -> list[Face]:
        """The binned faces, in the row order of `preferences`."""
        return [self.faces_by_key[key] for key in self.decisions.binned_keys]

    @cached_property
    def preferences(self) -> Preferences:
        person_ids = np.array([self.person_ids[key] for key in self.decisions.binned_keys], int)
        return Preferences.from_decisions(self.decisions, person_ids)
