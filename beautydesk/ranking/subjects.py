"""Select the faces that each photo is ranked by."""

from dataclasses import replace

import numpy as np

from beautydesk.culling import flaws
from beautydesk.culling.subject import select_prominent_faces
from beautydesk.faces.face import create_placeholder_face
from beautydesk.library.records import Snapshot
from beautydesk.photos.identity import Identity
from beautydesk.ranking.face_table import FaceTable, concatenate_tables, match_hashes
from beautydesk.util.arrays import Array


def select_subjects(table: FaceTable, snapshot: Snapshot, all_faces: bool) -> FaceTable:
    """Return `table` with `is_listed`, `is_prominent`, `is_subject` and `severities` set.

    An excluded face is never listed. A face that the user chose in `snapshot` is the subject.
    """
    is_allowed, photo_ids = table.exclusion_reasons == 0, table.photo_ids
    is_group = is_allowed & (np.bincount(photo_ids, is_allowed)[photo_ids] > 1)
    is_prominent, severities = is_allowed.copy(), table.own_severities.copy()
    is_prominent[is_group] = select_prominent_faces(
        np.array([face.size for face in table.faces[is_group]]),
        table.pixel_metrics["blur"][is_group].astype(float),
        photo_ids[is_group],
    )
    is_listed = is_subject = is_allowed
    if not all_faces:
        sequence_numbers = np.zeros(len(table), int)  # Of the user's choices, which start at 1.
        choices = snapshot.decisions.subjects
        chosen_rows = np.flatnonzero(is_allowed & match_hashes(table.key_hashes, choices))
        sequence_numbers[chosen_rows] = [choices[face.key] for face in table.faces[chosen_rows]]
        is_listed = is_prominent | (sequence_numbers > 0)
        latest_numbers = _compute_photo_maxima(sequence_numbers, photo_ids)
        is_subject = np.zeros(len(table), bool)
        is_subject[table.find_first_rows(is_listed & (sequence_numbers == latest_numbers))] = True
        face_flaws = np.ix_(is_group & is_listed, flaws.FACE_COLUMNS)
        severities[face_flaws] = _compute_photo_maxima(
            severities[face_flaws], photo_ids[is_group & is_listed]
        )
    return replace(
        table,
        is_listed=is_listed,
        is_prominent=is_prominent,
        is_subject=is_subject,
        severities=severities,
    )


def _compute_photo_maxima(values: Array, photo_ids: Array) -> Array:
    """Return, for each row of the non-negative `values`, the maximum over its photo's rows."""
    maxima = np.zeros((photo_ids.max(initial=0) + 1, *values.shape[1:]), values.dtype)
    np.maximum.at(maxima, photo_ids, values)
    return maxima[photo_ids]


def filter_listed_rows(table: FaceTable, directory: str) -> FaceTable:
    """Return the listed rows of `table`, plus a placeholder for each photo that has none.

    No excluded face remains, so no later stage can score, show or export one.
    """
    unlisted = table[table.find_first_rows()[np.bincount(table.photo_ids, table.is_listed) == 0]]
    placeholders = [
        create_placeholder_face(Identity(face.digest, face.orientation), face.path, aspect_ratio)
        for face, aspect_ratio in zip(unlisted.faces, unlisted.aspect_ratios.tolist(), strict=True)
    ]
    placeholder_table = FaceTable.from_faces(
        placeholders,
        directory,
        dates=unlisted.dates,
        bracket_exposures=unlisted.bracket_exposures,
        name_ranks=unlisted.name_ranks,
        # The per-person rule may have excluded a photo that was stacked with scored ones.
        stacks=table.stacks.max(initial=0) + 1 + unlisted.stacks,
        clusters=table.clusters.max(initial=0) + 1 + np.arange(len(unlisted)),
    )
    return concatenate_tables([table[table.is_listed], placeholder_table])
