"""Find the previous or next photo that has a face to morph."""

import os
from collections.abc import Sequence

from beautydesk.analysis.exclusions import find_exclusions
from beautydesk.analysis.scan import scan_to_completion
from beautydesk.faces.face import Face
from beautydesk.library.records import Snapshot
from beautydesk.photos.file_sets import get_stem
from beautydesk.photos.ignore_rules import is_cloud_placeholder, is_hidden, list_candidate_entries
from beautydesk.photos.suffixes import CAMERA_SUFFIXES, PHOTO_SUFFIXES, get_suffix, is_raw
from beautydesk.ranking.face_table import to_natural_sort_key
from beautydesk.util.progress import Progress, mute_progress, no_progress
from beautydesk.workspace import Workspace


def find_adjacent_faces(
    workspace: Workspace,
    snapshot: Snapshot,
    face: Face,
    offset: int,
    order: Sequence[Face] = (),
    progress: Progress = no_progress,
) -> list[Face]:
    """Return the faces of the photo `offset` positions after that of `face`, or before if negative.

    Positions count the photos with an adult's face in `order` or, if that lacks the photo of
    `face`, in its directory. An `offset` beyond the end stops there, and the result is empty if
    there is no photo in that direction. The faces that are in `order` come first.
    """
    paths = list(dict.fromkeys(listed.path for listed in order))
    if face.path in paths:
        start = paths.index(face.path)
        preceding, following = paths[:start], paths[start + 1 :]
    else:
        preceding, following = _split_directory(face.path)
    adjacent_faces: list[Face] = []
    remaining_count = abs(offset)
    for candidate in following if offset > 0 else reversed(preceding):
        if not remaining_count:
            break
        progress("Looking for a face", 0, 0)
        if faces := _find_faces_with_adult(workspace, snapshot, candidate, mute_progress(progress)):
            adjacent_faces, remaining_count = faces, remaining_count - 1
    listed_keys = {listed.key for listed in order}
    return sorted(adjacent_faces, key=lambda adjacent: adjacent.key not in listed_keys)


def _find_faces_with_adult(
    workspace: Workspace, snapshot: Snapshot, photo: str, progress: Progress
) -> list[Face]:
    """Return all faces in `photo`, or [] if it is unreadable or every face is excluded."""
    profile, adult_keys = snapshot.profile, snapshot.decisions.adults
    faces = scan_to_completion(workspace, profile, [photo], True, progress, False).faces
    if faces and len(find_exclusions(workspace, profile, faces, progress, adult_keys)) < len(faces):
        return faces
    return []


def _split_directory(photo: str) -> tuple[list[str], list[str]]:
    """Return the photos in the directory of `photo` whose names precede and follow its own."""
    try:
        # The faces of a loaded profile have no directory until their photos are found.
        paths = _list_photos(os.path.dirname(photo)) if os.path.isabs(photo) else []
    except OSError:
        paths = []
    paths = sorted({*paths, photo}, key=lambda path: (to_natural_sort_key(path.casefold()), path))
    index = paths.index(photo)
    return paths[:index], paths[index + 1 :]


def _list_photos(directory: str) -> list[str]:
    """Return the local photos directly in `directory`, omitting a RAW file beside its JPEG."""
    entries = [
        entry
        for entry in list_candidate_entries(directory)
        if get_suffix(entry.name) in PHOTO_SUFFIXES
        and entry.is_file()
        and not (is_hidden(entry.stat()) or is_cloud_placeholder(entry.stat()))
    ]
    jpeg_stems = {
        get_stem(entry.name) for entry in entries if get_suffix(entry.name) in CAMERA_SUFFIXES
    }
    return [
        entry.path
        for entry in entries
        if not (is_raw(entry.name) and get_stem(entry.name) in jpeg_stems)
    ]
