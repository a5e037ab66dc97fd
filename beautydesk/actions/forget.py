"""Permanently erase faces from the library, its backups and the cache.

A photo that is also recorded in another directory is retained, even while that directory is
unavailable.
"""

import os
from collections.abc import Set
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from beautydesk.analysis.moves import track_directory_moves
from beautydesk.analysis.upgrade import migrate_legacy_faces
from beautydesk.library.backups import back_up_library
from beautydesk.library.locations import DirectoryMatcher, PhotoLocations
from beautydesk.library.records import Profile
from beautydesk.library.store import Library
from beautydesk.photos.availability import is_on_disk
from beautydesk.photos.find import AnyPath, PhotoFile, find_photos
from beautydesk.photos.identity import compute_identity
from beautydesk.util.digests import compute_directory_fingerprints
from beautydesk.util.directories import get_data_directory
from beautydesk.util.errors import UserError
from beautydesk.util.formatting import format_count
from beautydesk.util.parallel import map_parallel
from beautydesk.util.progress import Progress, no_progress
from beautydesk.util.storage import translate_write_errors
from beautydesk.workspace import Workspace

# Limits for rebuilding the cache in memory.
_MAX_RETAINED_PHOTOS, _MAX_RETAINED_FRACTION = 5000, 0.25


@dataclass(frozen=True)
class ErasurePlan:
    """What an erasure would remove, to be confirmed by the user first."""

    photo_count: int
    decision_count: int

    def __str__(self) -> str:
        if not (self.photo_count or self.decision_count):
            return "No photos or decisions were found to erase."
        photos = format_count(self.photo_count, "photo")
        decisions = format_count(self.decision_count, "decision")
        return f"This erases what is stored of {photos}, and {decisions}."


@dataclass(frozen=True)
class DirectoryErasurePlan(ErasurePlan):
    directory: str
    retained_count: int
    """How many of its photos are also recorded in another directory, and are retained there."""
    unavailable_path: str | None
    """The other path of a retained photo, if that path is currently unavailable."""
    digests: Set[str]
    opened_directories: Set[str]
    """The source and bookmarked directories that are removed with it."""
    fingerprints: Set[str]
    """The directory fingerprints that exclude it from later searches."""
    found_digests: Set[str]
    """The digests of the photos found in the directory, if it had to be searched."""

    @property
    def has_changes(self) -> bool:
        return bool(
            self.digests or self.retained_count or self.opened_directories or self.fingerprints
        )

    def __str__(self) -> str:
        retained_text = (
            f" It keeps {format_count(self.retained_count, 'photo')} also known in another folder."
        )
        if self.unavailable_path:
            other_directory = os.path.dirname(self.unavailable_path)
            retained_text += (
                f" {other_directory} is unavailable: if it no longer exists, forget it too."
            )
        return super().__str__() + (retained_text if self.retained_count else "")


def plan_directory_erasure(
    workspace: Workspace, directory: AnyPath, progress: Progress = no_progress
) -> DirectoryErasurePlan:
    """Return what `forget_directory` would remove for `directory`, without erasing it."""
    if not os.fspath(directory).strip():
        raise UserError("The folder path is empty. Name the folder to forget.")
    directory = os.path.abspath(directory)
    listing = find_photos([directory], progress)
    track_directory_moves(workspace, listing.directories)
    locations = PhotoLocations(workspace.library, workspace.cache)
    # Only a photo that is missing from its recorded path can have moved here undetected.
    if not locations.has_missing_photos():
        return _build_plan(workspace, locations, directory, set())
    migrate_legacy_faces(workspace, progress, listing.photos)
    digests = _read_digests(workspace, listing.photos, progress)
    locations = PhotoLocations(workspace.library, workspace.cache)
    return _build_plan(workspace, locations, directory, digests)


def _read_digests(workspace: Workspace, files: list[PhotoFile], progress: Progress) -> set[str]:
    """Return the image digests of the readable `files`."""
    cached_files = workspace.cache.find_unchanged(files)
    digests = {cached.identity.digest for cached in cached_files.values()}

    def read_digest(file: PhotoFile) -> None:
        with suppress(OSError):
            digests.add(compute_identity(file.path).digest)

    unread_files = [file for file in files if file not in cached_files]
    map_parallel(read_digest, unread_files, "Looking through the folder", progress)
    return digests


def forget_directory(workspace: Workspace, plan: DirectoryErasurePlan) -> None:
    """Erase the photos in `plan`, and every profile's decisions on them."""
    library, cache = workspace.library, workspace.cache
    library.mark_forgotten(plan.fingerprints, plan.opened_directories)
    cache.invalidate_other_writers()
    # A scan may have added photos from the directory while confirmation was pending.
    locations, matcher = PhotoLocations(library, cache), DirectoryMatcher(plan.directory)
    digests = _build_plan(workspace, locations, plan.directory, plan.found_digests).digests
    retained = [face for face in locations.faces if face.digest not in digests]
    moved = [
        face._replace(path=locations.find_path_outside(face.digest, matcher) or "")
        for face in retained
        if matcher.contains_file(face.path)
    ]
    keys = locations.get_face_keys(digests)
    if digests or plan.has_changes:
        library.update_faces(moved)
        library.erase_photos(keys, digests)
    library.delete_paths(
        [path for _, path in library.get_alternate_paths() if matcher.contains_file(path)]
    )
    cache.erase_photos(
        digests,
        keys,
        [file.path for file, _, _ in locations.files if matcher.contains_file(file.path)],
        [
            occurrence
            for occurrence in locations.occurrences
            if matcher.contains_directory(occurrence.directory)
        ],
    )
    _finish_erasure(workspace)


def plan_profile_erasure(workspace: Workspace, profile: Profile) -> ErasurePlan:
    """Return what `delete_profile` would remove for `profile`, without erasing it."""
    locations = PhotoLocations(workspace.library, workspace.cache)
    others = [other for other in workspace.library.list_profiles() if other.id != profile.id]
    exclusive_digests = _get_photo_digests(workspace, locations, [profile]) - _get_photo_digests(
        workspace, locations, others
    )
    return ErasurePlan(
        len(exclusive_digests), workspace.library.load_snapshot(profile).decisions.count
    )


def delete_profile(workspace: Workspace, profile: Profile) -> None:
    """Delete `profile`, its decisions, and the cache entries that no other profile uses."""
    with translate_write_errors(marker := _get_deletion_marker()):
        marker.touch()
    workspace.library.delete_profile(profile)
    finish_profile_deletion(workspace)


def is_deletion_unfinished() -> bool:
    """Return whether a `delete_profile` was interrupted, and needs `finish_profile_deletion`."""
    return _get_deletion_marker().exists()


def finish_profile_deletion(workspace: Workspace) -> None:
    """Erase the cache entries, paths and backups that only deleted profiles used. Idempotent."""
    library, cache = workspace.library, workspace.cache
    cache.invalidate_other_writers()
    locations, others = PhotoLocations(library, cache), library.list_profiles()
    retained = _get_photo_digests(workspace, locations, others)
    if len(retained) < min(_MAX_RETAINED_PHOTOS, _MAX_RETAINED_FRACTION * len(locations.digests)):
        cache.retain_photos(retained)
        locations = PhotoLocations(library, cache)
    unused = locations.digests - retained
    remaining_ids = {other.id for other in others}
    other_directories = {
        occurrence.directory
        for occurrence in locations.occurrences
        if occurrence.profile in remaining_ids
    }
    occurrences = [
        occurrence
        for occurrence in locations.occurrences
        if occurrence.profile not in remaining_ids
    ]
    exclusive_directories = {occurrence.directory for occurrence in occurrences} - other_directories
    paths = [
        file.path
        for file, _, _ in locations.files
        if locations.resolve_directory(file.path) in exclusive_directories
    ]
    cache.erase_photos(unused, paths=paths, occurrences=occurrences)
    _finish_erasure(workspace)
    _get_deletion_marker().unlink(missing_ok=True)


def _get_deletion_marker() -> Path:
    """Return the path of the empty file that exists while a profile is being deleted."""
    return get_data_directory() / "deletion-unfinished"


def _finish_erasure(workspace: Workspace) -> None:
    library = workspace.library
    photo_paths = PhotoLocations(library, workspace.cache).get_digests_by_path()
    in_use = map(Path, {*map(os.path.dirname, photo_paths), *_get_opened_directories(library)})
    needed = {str(ancestor) for directory in in_use for ancestor in (directory, *directory.parents)}
    library.delete_paths(library.get_directory_identities().keys() - needed)
    workspace.cache.invalidate_other_writers()  # Signals an open window to reload.
    try:
        back_up_library(workspace.library)
    except UserError as error:
        raise UserError(
            "The data is erased, but the older backups keep it until a new backup can be written.",
            str(error),
        ) from error


def _get_photo_digests(
    workspace: Workspace, locations: PhotoLocations, profiles: list[Profile]
) -> set[str]:
    ids = {profile.id for profile in profiles}
    digests = {
        occurrence.digest for occurrence in locations.occurrences if occurrence.profile in ids
    }
    for snapshot in map(workspace.library.load_snapshot, profiles):
        digests |= {snapshot.faces_by_key[key].digest for key in snapshot.decisions.face_keys}
        digests |= snapshot.decisions.flags.keys()
    return digests


def _get_opened_directories(library: Library) -> set[str]:
    """Return the source and bookmarked directories of all profiles."""
    return {
        path
        for profile in library.list_profiles()
        for paths in (library.list_directories(profile), *library.load_bookmark(profile).values())
        for path in filter(os.path.isabs, paths)
    }


def _build_plan(
    workspace: Workspace, locations: PhotoLocations, directory: str, found_digests: Set[str]
) -> DirectoryErasurePlan:
    library, matcher = workspace.library, DirectoryMatcher(directory)
    candidates = (locations.find_digests_inside(matcher) | found_digests) & locations.digests
    retained = {
        digest: path
        for digest in candidates
        if (path := locations.find_path_outside(digest, matcher))
    }
    digests = candidates - retained.keys()
    directories = set(filter(matcher.contains_directory, _get_opened_directories(library)))
    names = [name for name in matcher.aliases if digests or Path(name).is_dir()]
    return DirectoryErasurePlan(
        photo_count=len(digests),
        decision_count=library.count_decisions(locations.get_face_keys(digests), digests),
        directory=directory,
        retained_count=len(retained),
        unavailable_path=next((path for path in retained.values() if not is_on_disk(path)), None),
        digests=digests,
        opened_directories=directories,
        fingerprints={
            fingerprint for name in names for fingerprint in compute_directory_fingerprints(name)
        },
        found_digests=found_digests,
    )
