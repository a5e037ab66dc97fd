"""Find the face at a clicked point of a photo."""

from pathlib import Path

import numpy as np

from beautydesk.actions.view import open_photo
from beautydesk.analysis.scan import scan_to_completion
from beautydesk.faces import point_search
from beautydesk.faces.face import Face, create_face, is_same_position
from beautydesk.library.records import Snapshot
from beautydesk.util.arrays import Array
from beautydesk.util.errors import UserError
from beautydesk.util.progress import Progress, no_progress
from beautydesk.workspace import Workspace


def find_face_at(
    workspace: Workspace,
    snapshot: Snapshot,
    displayed_face: Face,
    point: Array,
    progress: Progress = no_progress,
) -> Face:
    """Return the face at `point` in the photo of `displayed_face`.

    A face that is already recorded there is returned with its key, so its exclusion still applies.
    Raises `UserError` if no face is detected.
    """
    existing_faces = scan_to_completion(
        workspace, snapshot.profile, [displayed_face.path], True, progress, False
    ).faces
    existing_faces += snapshot.get_subjects(displayed_face)
    for face in existing_faces:
        if np.abs(face.centre - point).max() < face.size / 2:
            return face._replace(path=displayed_face.path)
    with open_photo(displayed_face) as photo:
        detection = point_search.detect_face_at(
            photo, workspace.models.load_detector(progress), point
        )
    if detection is None:
        raise UserError(
            f"No face was detected at that point in {Path(displayed_face.path).name}.",
            "Click between the eyes.",
        )
    geometry = detection.centre, detection.size, detection.points
    candidate = create_face(
        displayed_face.digest,
        len(existing_faces) + 1,
        *geometry,
        displayed_face.path,
        displayed_face.orientation,
    )
    matches = (face for face in existing_faces if is_same_position(candidate, face, aspect_ratio=1))
    return next(matches, candidate)._replace(path=displayed_face.path)
