"""Migrate faces from library formats 1 and 2, which identified a photo by its file digest.

Tagging changes that digest. A face is migrated to its image digest when its unchanged file is next
listed, before any scan reads it.
"""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

from beautydesk.faces.face import LEGACY_ORIENTATION, Face
from beautydesk.photos.availability import is_on_disk
from beautydesk.photos.find import PhotoFile, find_photos
from beautydesk.photos.identity import compute_identity
from beautydesk.util.digests import hash_file
from beautydesk.util.parallel import map_parallel
from beautydesk.util.progress import Progress, no_progress
from beautydesk.workspace import Workspace


def compute_file_digest(path: str) -> str:
    return hash_file(path)[:32]


def migrate_legacy_faces(
    workspace: Workspace, progress: Progress = no_progress, files: Sequence[PhotoFile] | None = None
) -> None:
    """Migrate the legacy faces in `files`, which default to those at the faces' stored paths."""
    if not workspace.library.has_file_keyed_faces():
        return
    faces_by_digest: dict[str, list[Face]] = defaultdict(list)
    for face in workspace.library.load_faces().values():
        if face.orientation == LEGACY_ORIENTATION:
            faces_by_digest[face.digest].append(face)
    if files is None:
        paths = {face.path for faces in faces_by_digest.values() for face in faces}
        files = find_photos([path for path in paths if is_on_disk(path)]).photos
    cached_files = workspace.cache.find_unchanged(files)
    new_digests: dict[PhotoFile, str] = {}
    migrated_faces: list[Face] = []

    def migrate_file(file: PhotoFile) -> None:
        with suppress(OSError):
            if not (file_digest := file in cached_files and cached_files[file].file_digest):
                file_digest = new_digests[file] = compute_file_digest(file.path)
            if faces := faces_by_digest.get(file_digest):
                digest, orientation = compute_identity(file.path)
                migrated_faces.extend(
                    face._replace(digest=digest, orientation=orientation) for face in faces
                )

    try:
        map_parallel(migrate_file, files, "Preparing your library for this version", progress)
    finally:  # Keeps the results obtained before a cancellation.
        if migrated_faces:
            workspace.library.upgrade_faces(migrated_faces)
        # A face whose photo is lost stays legacy, and must not cost a full read at every scan.
        workspace.cache.store_file_digests(new_digests)
