"""Import ratings into a profile, from a CSV table or from photos' star ratings."""

import itertools
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from beautydesk.actions.source_directories import add_directory
from beautydesk.analysis.exclusions import find_exclusions
from beautydesk.analysis.scan import scan_to_completion
from beautydesk.exchange.ratings_file import RatingRow, build_import_error, read_ratings
from beautydesk.exchange.scales import STAR_SCALE, TEN_POINT_SCALE, Scale, rating_to_bin
from beautydesk.exchange.stars import find_starred_photos
from beautydesk.faces.face import Face
from beautydesk.library.backups import back_up_library
from beautydesk.library.records import DecidedFace, Profile, Snapshot
from beautydesk.photos.file_sets import FileSetIndex
from beautydesk.photos.find import PhotoFile, find_photos
from beautydesk.photos.names import PhotoNameResolver
from beautydesk.sorting.decisions import BINS, DISMISSED, Change, Placement
from beautydesk.util.batching import sample_indices
from beautydesk.util.digests import compute_directory_fingerprints
from beautydesk.util.errors import UserError
from beautydesk.util.file_identity import get_file_id
from beautydesk.util.progress import Progress, no_progress
from beautydesk.workspace import Workspace

MAX_STAR_SAMPLE_SIZE = 2000  # Each costs a file read whenever the directory is opened.


class PendingImport(NamedTuple):
    """An import that has been read and validated, but not stored."""

    change: Change
    decided_faces: list[DecidedFace]
    scale: Scale
    notes: list[str]
    """Messages about skipped or merged ratings."""

    @property
    def scale_note(self) -> str:
        conversion = (
            "kept as they are" if self.scale == TEN_POINT_SCALE else "spread over the ten bins"
        )
        return f"The ratings were read on a scale of {self.scale}, and {conversion}."


def read_table_import(
    workspace: Workspace,
    snapshot: Snapshot,
    table_path: Path,
    photo_directory: Path,
    progress: Progress = no_progress,
    scale: Scale | None = None,
) -> PendingImport:
    """Read the ratings in `table_path`, and match them to faces in `photo_directory`.

    If `scale` is None, it is inferred from the ratings.
    """
    names = PhotoNameResolver(photo_directory)
    ratings = read_ratings(table_path, scale, names.count_matching_words)
    paths = _resolve_paths(snapshot, ratings.rows, table_path, names)
    faces, notes = _find_row_faces(workspace, snapshot.profile, paths, progress)
    notes = ratings.notes + notes
    rows_by_key: dict[str, list[RatingRow]] = defaultdict(list)
    rated_faces: dict[str, Face] = {}
    for row in ratings.rows:
        face = faces.get(row) if row in paths else snapshot.faces_by_key[row.key]
        if face and snapshot.decisions.get_bin(face.key) == DISMISSED:
            notes.append(f"Row {row.line}: {row.image} stays set aside.")
        elif face:
            rows_by_key[face.key].append(row)
            rated_faces.setdefault(face.key, face)
    if not rated_faces:
        raise build_import_error(table_path, notes)
    for face_rows in rows_by_key.values():
        if len({row.rating for row in face_rows}) > 1:
            lines = " and ".join(str(row.line) for row in face_rows)
            notes.append(f"Rows {lines} are copies of one photo, which gets their mean rating.")
    ratings_by_key = {
        key: {row.rating for row in face_rows} for key, face_rows in rows_by_key.items()
    }
    return PendingImport(
        *_build_change(workspace, snapshot, rated_faces, ratings_by_key), ratings.scale, notes
    )


class StarCount(NamedTuple):
    photo_count: int
    is_complete: bool
    """False if only a sample of the directory was read."""


def count_starred_photos(
    workspace: Workspace, directory: Path, progress: Progress = no_progress
) -> StarCount:
    """Count the photos under `directory` that have a star rating given by the user."""
    photos = _list_photos(workspace, directory, progress)
    sample = [photos[row] for row in sample_indices(len(photos), MAX_STAR_SAMPLE_SIZE)]
    return StarCount(len(find_starred_photos(sample, progress).starred), len(sample) == len(photos))


def read_star_import(
    workspace: Workspace, snapshot: Snapshot, directory: Path, progress: Progress = no_progress
) -> PendingImport:
    """Read the user's star ratings under `directory` as an import.

    A photo's rating applies to its largest face, unless the user has placed that face manually.
    """
    search_result = find_starred_photos(_list_photos(workspace, directory, progress), progress)
    starred, notes = search_result.starred, []
    if search_result.default_star_count:
        notes.append(
            "Photos treated as unrated, because darktable gives every photo one star on import:"
            f" {search_result.default_star_count:,}."
        )
    stars = {path: number for file_set, number in starred for path in file_set.images}
    if not stars:
        raise UserError(
            f"No photo in {directory} has stars, other than any that BeautyDesk wrote.",
            *notes,
            "Choose a folder whose photos you have rated in another program.",
        )
    faces = scan_to_completion(workspace, snapshot.profile, stars, progress=progress).faces
    adult_keys = snapshot.decisions.adults
    excluded = find_exclusions(workspace, snapshot.profile, faces, progress, adult_keys)
    notes += [f"Skipped {item.face.path}: {item.message}." for item in excluded]
    excluded_keys = {item.face.key for item in excluded}
    placed_keys = {
        face.key for face in faces if _is_placed_manually(snapshot.decisions.placements, face)
    }
    if len(faces) < len(starred):
        notes.append(f"Starred photos without a face to learn from: {len(starred) - len(faces):,}.")
    if placed_keys:
        notes.append(f"Faces that stay where you put them: {len(placed_keys):,}.")
    ratings_by_key: dict[str, set[float]] = defaultdict(set)
    rated_faces: dict[str, Face] = {}
    for face in faces:
        if face.key not in excluded_keys and face.key not in placed_keys:
            ratings_by_key[face.key].add(STAR_SCALE.to_ten_point(stars[face.path]))
            rated_faces.setdefault(face.key, face)
    if not rated_faces:
        raise build_import_error(directory, notes)
    return PendingImport(
        *_build_change(workspace, snapshot, rated_faces, ratings_by_key), STAR_SCALE, notes
    )


def store_import(
    workspace: Workspace, profile: Profile, pending: PendingImport, photo_directory: Path
) -> Profile:
    """Store `pending` atomically as one undo step, creating `profile` if it is new."""
    library = workspace.library
    if profile.id:
        back_up_library(library, before_import=True)
        library.write_change(profile, pending.change, pending.decided_faces)
    else:
        profile = library.write_by_name(profile.name, pending.change, pending.decided_faces)
    add_directory(workspace, profile, photo_directory)
    back_up_library(library)
    return profile


def _list_photos(workspace: Workspace, directory: Path, progress: Progress) -> list[PhotoFile]:
    forgotten = workspace.library.get_forgotten_fingerprints() - compute_directory_fingerprints(
        directory
    )
    return find_photos([directory], progress, forgotten).photos


def _is_placed_manually(placements: Mapping[str, Placement], face: Face) -> bool:
    """Return whether the user binned or dismissed `face`, which overrides star ratings."""
    placement = placements.get(face.key)
    return bool(placement and placement.rating is None and placement.bin in (DISMISSED, *BINS))


def _build_change(
    workspace: Workspace,
    snapshot: Snapshot,
    faces: Mapping[str, Face],
    ratings_by_key: Mapping[str, set[float]],
) -> tuple[Change, list[DecidedFace]]:
    placements = {}
    first_number = snapshot.decisions.next_sequence_number
    for sequence_number, (key, ratings) in enumerate(ratings_by_key.items(), first_number):
        rating = fmean(ratings)
        placements[key] = Placement(rating_to_bin(rating), sequence_number, rating)
    decided_faces = [
        DecidedFace(faces[key], crop) for key, crop in workspace.require_crops(list(faces)).items()
    ]
    return Change("import", placements), decided_faces


def _resolve_paths(
    snapshot: Snapshot, rows: Sequence[RatingRow], table_path: Path, names: PhotoNameResolver
) -> dict[RatingRow, str]:
    """Return the photo path of each row whose face is not already in the library."""
    paths: dict[RatingRow, str] = {}
    first_rows: dict[tuple[str, int], RatingRow] = {}
    errors = []
    for row in rows:
        # An exported row names a face that the library may hold, even if its photo is gone.
        stored_face = snapshot.faces_by_key.get(row.key)
        if stored_face and Path(stored_face.path).name == Path(row.image).name:
            continue
        try:
            paths[row] = names.resolve_path(row.image)
        except UserError as error:
            errors.append(f"Row {row.line}: {error}")
            continue
        first_row = first_rows.setdefault((paths[row], row.face_number), row)
        if first_row.rating != row.rating:
            errors.append(f"Rows {first_row.line} and {row.line} rate “{row.image}” differently.")
    if errors:
        raise build_import_error(table_path, errors)
    return paths


def _find_row_faces(
    workspace: Workspace, profile: Profile, paths: Mapping[RatingRow, str], progress: Progress
) -> tuple[dict[RatingRow, Face], list[str]]:
    """Return the face of each row, and a note for each row that has none."""
    file_sets = FileSetIndex()
    images = {name: file_sets.find_file_set(name).images for name in paths.values()}
    # A scan visits a linked file once, so all its paths map to the first.
    file_ids = {
        path: get_file_id(path, os.stat(path)) for path in itertools.chain(*images.values())
    }
    first_paths = {file_id: path for path, file_id in reversed(file_ids.items())}
    all_faces = any(row.face_number > 1 for row in paths)
    scan_result = scan_to_completion(
        workspace, profile, first_paths.values(), all_faces, progress, extract_features=False
    )
    by_location = {(face.path, face.number): face for face in scan_result.faces}
    reasons = dict(scan_result.skipped)
    faces = {}
    notes = []
    for row, name in paths.items():
        paired_paths = [first_paths[file_ids[image]] for image in images[name]]
        # The scan reads a RAW file's paired JPEG instead, unless the JPEG is corrupt.
        path = next(
            (paired for paired in paired_paths if (paired, 1) in by_location), paired_paths[0]
        )
        if face := by_location.get((path, row.face_number)):
            faces[row] = face
        else:
            reason = next(
                filter(None, map(reasons.get, paired_paths)), f"it has no face {row.face_number}"
            )
            notes.append(f"Row {row.line}: skipped {row.image}: {reason}.")
    return faces, notes
