"""The table of persons and takes, and the automatic choice from it."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from beautydesk.faces import align
from beautydesk.transfer.fit import Rejection, Transfer, fit_transfer
from beautydesk.transfer.head import get_face_centre
from beautydesk.transfer.takes import Matching, Take, TakeFace
from beautydesk.util.parallel import map_parallel
from beautydesk.util.progress import Progress, no_progress

_MIN_LANDMARK_CONFIDENCE = 0.35
_MAX_BASE_ATTEMPTS = 3
# In raw moment units, where a smile adds about 1.
_TRANSFER_COST = 0.2  # Above the noise in the moment of an unchanged face.
_UPSCALE_COST = 0.3  # Per doubling of the donor's size.
_ABSENCE_COST = 5.0


class Selection(NamedTuple):
    base: int
    """The index of the take that supplies everything but the transferred faces."""
    donors: Mapping[int, int]
    """The take index by person index, for each face that is not the base's own."""

    @classmethod
    def from_sources(cls, base: int, sources: Mapping[int, int]) -> Selection:
        """Return the selection of the take indices `sources`, which may include `base`."""
        return cls(base, {person: take for person, take in sources.items() if take != base})


class Shot:
    """The matched takes of one shot. Any thread may use it."""

    def __init__(
        self, takes: Sequence[Take], matching: Matching, excluded: Collection[TakeFace]
    ) -> None:
        def get_position(person: dict[int, TakeFace]) -> float:
            index, face = next(iter(person.items()))
            centre = get_face_centre(face.head.points)
            return align.transform_points(matching.transforms[index], centre)[0]

        self._takes, self._transforms, self.excluded = takes, matching.transforms, excluded
        self.take_indices = list(matching.transforms)
        self.persons = sorted(matching.persons, key=get_position)
        """Each person's face by take index, from left to right."""
        self._transfers: dict[tuple[int, int, int], Transfer | Rejection] = {}

    def find_transfer(self, person: int, base: int, donor: int) -> Transfer | Rejection:
        """Return the transfer of `person` from the take `donor` to `base`, or why there is none."""
        if (key := (person, base, donor)) not in self._transfers:
            self._transfers[key] = self._fit_transfer(self.persons[person], base, donor)
        return self._transfers[key]

    def list_better_takes(self, person: int, base: int) -> list[int]:
        """Return the takes whose face of `person` is worth transferring to `base`, best first."""
        gains = self._compute_gains(person, base)
        return sorted((take for take in gains if gains[take] > 0), key=lambda take: -gains[take])

    def select_donors(self, base: int, progress: Progress = no_progress) -> Selection:
        """Return the selection with each person's best face that fits into `base`."""

        def select_donor(person: int) -> int:
            for donor in self.list_better_takes(person, base):
                if isinstance(self.find_transfer(person, base, donor), Transfer):
                    return donor
            return base

        takes = map_parallel(select_donor, range(len(self.persons)), "Fitting faces", progress)
        return Selection.from_sources(base, dict(enumerate(takes)))

    def select_base(self, candidates: Sequence[int], progress: Progress = no_progress) -> Selection:
        """Return the selection for the one of `candidates` that needs the least change.

        If some faces do not fit into it, the next candidates are tried for a better result.
        """
        ideals = []
        for base in candidates:
            better = (self.list_better_takes(person, base) for person in range(len(self.persons)))
            donors = {person: takes[0] for person, takes in enumerate(better) if takes}
            ideals.append(Selection(base, donors))
        first, *others = sorted(ideals, key=self._compute_cost)[:_MAX_BASE_ATTEMPTS]
        best = self.select_donors(first.base, progress)
        for ideal in others:
            if self._compute_cost(ideal) < self._compute_cost(best):
                best = min(best, self.select_donors(ideal.base, progress), key=self._compute_cost)
        return best

    def get_allowed_faces(self, person: int) -> dict[int, TakeFace]:
        """Return the faces of `person` that are not excluded, by take index."""
        faces = self.persons[person]
        return {take: face for take, face in faces.items() if face not in self.excluded}

    def _compute_gains(self, person: int, base: int) -> dict[int, float]:
        """Return what each take's face would add to the moment of `person`, net of its costs."""
        faces = self.get_allowed_faces(person)
        if (own := faces.pop(base, None)) is None:
            return {}
        return {
            take: face.moment
            - own.moment
            - _TRANSFER_COST
            - _UPSCALE_COST * max(0, math.log2(own.head.size / face.head.size))
            for take, face in faces.items()
        }

    def _compute_cost(self, selection: Selection) -> float:
        """Return how far `selection` falls short of a flawless take with everyone at their best."""
        base, donors = selection
        cost = self._takes[base].flaw_cost
        for person, all_faces in enumerate(self.persons):
            faces = self.get_allowed_faces(person)
            if base in faces:
                cost += max(face.moment for face in faces.values()) - faces[base].moment
                cost -= self._compute_gains(person, base)[donors[person]] if person in donors else 0
            elif base not in all_faces and 2 * len(all_faces) >= len(self.take_indices):
                cost += _ABSENCE_COST
        return cost

    def _fit_transfer(
        self, faces: Mapping[int, TakeFace], base: int, donor: int
    ) -> Transfer | Rejection:
        if base not in faces or donor not in faces:
            return Rejection.ABSENT
        pair = faces[base], faces[donor]
        if any(face in self.excluded for face in pair):
            return Rejection.EXCLUDED
        is_reliable = min(face.landmark_confidence for face in pair) >= _MIN_LANDMARK_CONFIDENCE
        to_donor = align.invert_transform(self._transforms[donor])
        scene_transform = align.compose_transforms(to_donor, self._transforms[base])
        return fit_transfer(faces[base].head, faces[donor].head, scene_transform, is_reliable)
