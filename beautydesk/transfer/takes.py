"""Find the takes that belong to one shot, and follow each person through them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from beautydesk.faces import align
from beautydesk.transfer.head import Head, fit_similarity, get_face_centre
from beautydesk.transfer.scene import Scene
from beautydesk.util.arrays import Array

_MAX_INTERVAL_SECONDS = 600
# A grimace or a turned head can split a person's cluster, so position counts as evidence too.
_MIN_TRACKED_SIMILARITY, _MAX_TRACKED_DISTANCE = 0.55, 1.0  # The distance is in face sizes.
_MIN_CLUSTERED_SIMILARITY = 0.4
_DISTANCE_COST, _MAX_COSTED_DISTANCE = 0.05, 3


@dataclass(frozen=True, eq=False)
class TakeFace:
    head: Head
    landmark_confidence: float
    identity: Array
    """The identity embedding, of unit length."""
    moment: float
    """The raw moment score, without the flaws of exposure and colour that a transfer corrects."""
    person_id: int | None = None
    """The ranking's person, if the face is in a ranking."""
    is_labelled: bool = False
    """Whether the user has confirmed `person_id`."""


class Take(NamedTuple):
    scene: Scene
    faces: list[TakeFace]
    capture_time: float | None
    flaw_cost: float
    """What the flaws of the whole picture cost as a base, in raw moment units."""


class Matching(NamedTuple):
    transforms: dict[int, Array]
    """For each take of the first take's shot: the transform from its pixels to the first's."""
    persons: list[dict[int, TakeFace]]
    """Each person's face, by take index."""


def match_takes(takes: Sequence[Take]) -> Matching:
    """Match each of `takes` to the first, by its scene and by its people."""
    matching = Matching({0: np.eye(2, 3)}, [{0: face} for face in takes[0].faces])
    for index, take in list(enumerate(takes))[1:]:
        transform = _register_take(take, takes, matching)
        if transform is None:
            continue
        assignments = _assign_faces(take.faces, transform, matching)
        matched_area, area, first_area = (
            sum(face.head.size**2 for face in faces)
            for faces in (assignments, take.faces, takes[0].faces)
        )
        if 2 * matched_area < min(area, first_area / align.get_scale(transform) ** 2):
            continue
        matching.transforms[index] = transform
        for face in take.faces:
            if face in assignments:
                assignments[face][index] = face
            else:
                matching.persons.append({index: face})
    return matching


def _register_take(take: Take, takes: Sequence[Take], matching: Matching) -> Array | None:
    """Return the transform to the first take, found directly or through the last matched one."""
    for index in sorted({0, max(matching.transforms)}):
        other = takes[index]
        if not (take.faces and other.faces):
            continue
        times = take.capture_time, other.capture_time
        if times[0] and times[1] and abs(times[0] - times[1]) > _MAX_INTERVAL_SECONDS:
            continue
        face, other_face = max(
            ((face, other_face) for face in take.faces for other_face in other.faces),
            key=lambda pair: pair[0].identity @ pair[1].identity,
        )
        hint = fit_similarity(face.head.points, other_face.head.points)
        if (transform := take.scene.find_transform(other.scene, hint)) is not None:
            return align.compose_transforms(matching.transforms[index], transform)
    return None


def _assign_faces(
    faces: Sequence[TakeFace], transform: Array, matching: Matching
) -> dict[TakeFace, dict[int, TakeFace]]:
    """Return the person in `matching` of each of `faces` that has one, best matches first."""

    def score_match(face: TakeFace, person: dict[int, TakeFace]) -> float:
        """Return a positive score, or 0 if `face` is not of `person`."""
        centre = align.transform_points(transform, get_face_centre(face.head.points))
        centres = [
            align.transform_points(matching.transforms[index], get_face_centre(other.head.points))
            for index, other in person.items()
        ]
        size = face.head.size * align.get_scale(transform)
        distance = np.hypot(*(centres - centre).T).min() / size
        similarity = max(face.identity @ other.identity for other in person.values())
        ranked = [other for other in person.values() if other.person_id is not None]
        if any(other.person_id == face.person_id for other in ranked):
            is_match = similarity >= _MIN_CLUSTERED_SIMILARITY
        elif face.is_labelled and any(other.is_labelled for other in ranked):
            is_match = False
        else:
            is_match = similarity >= _MIN_TRACKED_SIMILARITY and distance <= _MAX_TRACKED_DISTANCE
        return is_match * (similarity - _DISTANCE_COST * min(distance, _MAX_COSTED_DISTANCE))

    scores = np.array([[score_match(face, p) for p in matching.persons] for face in faces])
    assignments = {}
    while scores.max() > 0:
        row, column = divmod(int(scores.argmax()), scores.shape[1])
        assignments[faces[row]] = matching.persons[column]
        scores[row] = scores[:, column] = 0
    return assignments
