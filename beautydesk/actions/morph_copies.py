"""Apply one morph's settings to several photos, and save the results as copies."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from beautydesk.actions.morph_photo import morph_face, select_adults
from beautydesk.actions.objectives import Objective
from beautydesk.actions.save_morph import choose_photo_suffix, read_credits, render_image
from beautydesk.analysis.face_source import FaceSource
from beautydesk.faces.face import Face
from beautydesk.library.records import Snapshot
from beautydesk.morph.fields import MorphMode
from beautydesk.morph.settings import MorphSettings
from beautydesk.photos.encode import encode_image
from beautydesk.util.errors import UserError
from beautydesk.util.progress import Progress, check_cancelled, no_progress, track_progress
from beautydesk.util.storage import write_unique_file
from beautydesk.workspace import Workspace


class MorphedCopies(NamedTuple):
    saved: list[Path]
    errors: list[str]
    """One message per skipped photo."""


def save_morphed_copies(
    workspace: Workspace,
    snapshot: Snapshot,
    objective: Objective,
    faces: Sequence[Face],
    settings: MorphSettings,
    directory: Path,
    mode: MorphMode = MorphMode.NATURAL,
    progress: Progress = no_progress,
) -> MorphedCopies:
    """Save one copy per photo in `directory`, with its members of `faces` morphed.

    Never overwrites a file, even one that another process creates meanwhile.
    """
    by_photo = defaultdict(list)
    for face in faces:
        by_photo[Path(face.path)].append(face)
    copies = MorphedCopies([], [])
    tracked_photos = track_progress(list(by_photo.items()), "Morphing the photos", progress)
    for photo, photo_faces in tracked_photos:
        try:
            sources = FaceSource.from_faces(
                workspace, select_adults(workspace, snapshot, photo_faces)
            )
            if not sources[0].has_photo():
                raise UserError(f"{photo} was moved or modified after it was scanned.")
            edits = [
                morph_face(source, objective, settings.clear_spots(), mode) for source in sources
            ]
            morph = edits[0].morph
            target = directory / f"{photo.stem}-morph{choose_photo_suffix(morph)}"
            data = encode_image(render_image(edits), target, read_credits(morph))
            check_cancelled(progress)
            copies.saved.append(write_unique_file(data, target))
        except UserError as error:
            copies.errors.append(str(error))
    return copies
