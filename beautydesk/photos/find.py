"""Search directory trees for photo files."""

import os
import stat
import sys
from collections import defaultdict
from collections.abc import Iterable, Set
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from beautydesk.photos.file_sets import get_stem
from beautydesk.photos.ignore_rules import (
    CLOUD_STUB_SUFFIX,
    is_cloud_placeholder,
    is_hidden,
    list_candidate_entries,
)
from beautydesk.photos.suffixes import (
    CAMERA_SUFFIXES,
    CLIP_SUFFIXES,
    PHOTO_SUFFIXES,
    UNSUPPORTED_SUFFIXES,
    get_suffix,
    is_raw,
)
from beautydesk.util.digests import compute_directory_fingerprints
from beautydesk.util.file_identity import FileId, get_file_id
from beautydesk.util.progress import Progress, no_progress
from beautydesk.util.skip_reasons import SkipReason, format_os_error

AnyPath = str | os.PathLike[str]

_MAX_TIMESTAMP_NS = 2**63 - 1  # SQLite's largest integer: the year 2262.
_MEDIA_SUFFIXES = PHOTO_SUFFIXES | UNSUPPORTED_SUFFIXES | CLIP_SUFFIXES | {CLOUD_STUB_SUFFIX}


class PhotoFile(NamedTuple):
    """A file's path, with the size, modification time (ns) and stamp used to detect changes."""

    path: str
    size: int
    modified: int
    change_stamp: int
    """From `compute_change_stamp`."""


class SkippedFile(NamedTuple):
    path: str
    reason: str


@dataclass
class FileListing:
    photos: list[PhotoFile] = field(default_factory=list)
    skipped: list[SkippedFile] = field(default_factory=list)
    directories: list[str] = field(default_factory=list)
    """The directories that were traversed, each before its subdirectories."""

    @cached_property
    def pair_candidates(self) -> dict[PhotoFile, list[PhotoFile]]:
        """The same-stem JPEGs or HEIFs in the directory of each RAW file that has any."""
        raws = [photo for photo in self.photos if is_raw(photo.path)]
        jpegs_by_stem = defaultdict(list)
        for photo in self.photos if raws else []:
            if get_suffix(photo.path) in CAMERA_SUFFIXES:
                jpegs_by_stem[_get_directory_and_stem(photo.path)].append(photo)
        return {
            raw: candidates
            for raw in raws
            if (candidates := jpegs_by_stem.get(_get_directory_and_stem(raw.path)))
        }


def find_photos(
    roots: Iterable[AnyPath],
    progress: Progress = no_progress,
    forgotten_fingerprints: Set[str] = frozenset(),
) -> FileListing:
    """List the photos in and under `roots` by absolute path, deduplicating links.

    A root that is a file counts as a photo regardless of its name or attributes. A directory is
    skipped if any of its fingerprints is in `forgotten_fingerprints`.
    """
    listing = FileListing()
    visited: set[FileId] = set()
    root_paths = dict.fromkeys(os.path.abspath(root) for root in roots)
    pending = list(reversed(root_paths))
    symlinks: list[str] = []  # Processed last, so that a file is listed under its real name.
    while pending or symlinks:
        path = (pending or symlinks).pop()
        try:
            file_stat = os.stat(path)
            file_id = get_file_id(path, file_stat)
            if file_id in visited or (is_hidden(file_stat) and path not in root_paths):
                continue
            if stat.S_ISDIR(file_stat.st_mode):
                progress("Looking for photos", len(listing.photos), 0)
                visited.add(file_id)
                if forgotten_fingerprints and not forgotten_fingerprints.isdisjoint(
                    compute_directory_fingerprints(path)
                ):
                    listing.skipped.append(SkippedFile(path, SkipReason.FORGOTTEN))
                    continue
                listing.directories.append(path)
                for entry in _list_entries(path):
                    (symlinks if entry.is_symlink() else pending).append(entry.path)
            elif stat.S_ISREG(file_stat.st_mode) and _add_file(
                listing, path, file_stat, path in root_paths
            ):
                visited.add(file_id)
        except OSError as error:
            listing.skipped.append(SkippedFile(path, format_os_error(error)))
    return listing


def _list_entries(directory: str) -> list[os.DirEntry[str]]:
    """Return the entries of `directory` in descending name order.

    Sidecars and other non-media files are dropped here to save a `stat` call each.
    """
    entries = [
        entry
        for entry in list_candidate_entries(directory)
        if not entry.is_file(follow_symlinks=False) or get_suffix(entry.name) in _MEDIA_SUFFIXES
    ]
    return sorted(_remove_live_clips(entries), key=lambda entry: entry.name, reverse=True)


def _remove_live_clips(entries: list[os.DirEntry[str]]) -> list[os.DirEntry[str]]:
    """Return `entries` without Live Photo clips, which belong to their photos."""
    clips = {entry for entry in entries if get_suffix(entry.name) in CLIP_SUFFIXES}
    if not clips:
        return entries
    stems = {get_stem(entry.name) for entry in entries if get_suffix(entry.name) in CAMERA_SUFFIXES}
    return [e for e in entries if not (e in clips and e.is_file() and get_stem(e.name) in stems)]


def _add_file(listing: FileListing, path: str, file_stat: os.stat_result, is_root: bool) -> bool:
    """Add `path` to `listing` as a photo or as skipped. Return False if it is not media."""
    suffix = get_suffix(path)
    if suffix in UNSUPPORTED_SUFFIXES:
        listing.skipped.append(SkippedFile(path, f"{suffix[1:].upper()} files are not read"))
    elif suffix in CLIP_SUFFIXES:
        is_in_cloud = is_cloud_placeholder(file_stat)
        listing.skipped.append(
            SkippedFile(path, SkipReason.CLOUD_ONLY if is_in_cloud else SkipReason.CLIP)
        )
    elif (
        suffix == CLOUD_STUB_SUFFIX
        and get_suffix(path.removesuffix(CLOUD_STUB_SUFFIX)) in PHOTO_SUFFIXES
    ):
        listing.skipped.append(SkippedFile(path, SkipReason.CLOUD_ONLY))
    elif not is_root and suffix not in PHOTO_SUFFIXES:
        return False
    elif not is_root and is_cloud_placeholder(file_stat):
        listing.skipped.append(SkippedFile(path, SkipReason.CLOUD_ONLY))
    else:
        modified = file_stat.st_mtime_ns
        if abs(modified) > _MAX_TIMESTAMP_NS:
            modified %= _MAX_TIMESTAMP_NS
        listing.photos.append(
            PhotoFile(path, file_stat.st_size, modified, compute_change_stamp(file_stat))
        )
    return True


def compute_change_stamp(file_stat: os.stat_result) -> int:
    """Return a value that differs after a write, even if the writer restored the mtime.

    On Windows `st_ctime` is the creation time, so the file ID is included, which differs after a
    file is replaced. Elsewhere, removable drives renumber their inodes at each mount.
    """
    file_id = file_stat.st_ino if sys.platform == "win32" else 0
    return (file_stat.st_ctime_ns ^ file_id) % _MAX_TIMESTAMP_NS


def _get_directory_and_stem(path: str) -> tuple[str, str]:
    directory, name = os.path.split(path)
    return directory, get_stem(name)
