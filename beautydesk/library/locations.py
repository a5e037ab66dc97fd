"""Look up every path at which the library or the cache has recorded a photo."""

import functools
import itertools
import os
from collections import defaultdict
from collections.abc import Set
from pathlib import Path

from beautydesk.library.cache import Cache
from beautydesk.library.store import Library
from beautydesk.photos.availability import is_on_disk, is_unavailable
from beautydesk.util.file_identity import is_same_file


class DirectoryMatcher:
    """Tests whether paths lie under a directory, regardless of links and letter case."""

    def __init__(self, directory: str) -> None:
        self._directory = directory
        self.aliases = {directory}
        """The paths found so far that refer to the directory."""
        self._known_paths = {Path(directory), Path(os.path.realpath(directory))}
        self.contains_directory = functools.cache(self._contains_directory)

    def contains_file(self, file: str) -> bool:
        return self.contains_directory(os.path.dirname(file))

    def _contains_directory(self, directory: str) -> bool:
        if not os.path.isabs(directory):
            return False
        variants = Path(directory), Path(os.path.realpath(directory))
        return any(
            self._is_same_directory(ancestor)
            for variant in variants
            for ancestor in (variant, *variant.parents)
        )

    def _is_same_directory(self, path: Path) -> bool:
        if path in self._known_paths:
            return True
        if is_same_file(path, self._directory):
            self.aliases.add(str(path))
            return True
        return False


class PhotoLocations:
    """A snapshot of the recorded paths of all photos, taken at construction."""

    def __init__(self, library: Library, cache: Cache) -> None:
        self.faces = list(library.load_faces().values())
        self.files, self.occurrences = cache.load_all_files(), cache.load_occurrences()
        self._digests_by_key = cache.load_digests_by_key() | {
            face.key: face.digest for face in self.faces
        }
        self._paths_by_digest: dict[str, set[str]] = defaultdict(set)
        for cached in self.files:
            self._paths_by_digest[cached.identity.digest].add(cached.file.path)
        for face in self.faces:
            self._paths_by_digest[face.digest].add(face.path)
        for digest, path in library.get_alternate_paths():
            self._paths_by_digest[digest].add(path)
        self.digests = {
            *self._digests_by_key.values(),
            *library.get_flagged_digests(),
            *self._paths_by_digest,
        }
        self.digests |= {occurrence.digest for occurrence in self.occurrences}
        self._resolve_path = functools.cache(os.path.realpath)

    def resolve_directory(self, file: str) -> str:
        """Return the real path of the directory that contains `file`."""
        return self._resolve_path(os.path.dirname(file))

    def get_digests_by_path(self) -> dict[str, str]:
        """Map each recorded path to the digest of a photo that was recorded there."""
        return {path: digest for digest, paths in self._paths_by_digest.items() for path in paths}

    def get_face_keys(self, digests: Set[str]) -> set[str]:
        return {key for key, digest in self._digests_by_key.items() if digest in digests}

    def find_digests_inside(self, matcher: DirectoryMatcher) -> set[str]:
        """Return the digests of the photos ever recorded under the directory of `matcher`."""
        by_path = {
            digest
            for digest, paths in self._paths_by_digest.items()
            if any(map(matcher.contains_file, paths))
        }
        return by_path | {
            digest
            for _, directory, digest in self.occurrences
            if matcher.contains_directory(directory)
        }

    def find_path_outside(self, digest: str, matcher: DirectoryMatcher) -> str | None:
        """Return a path of the photo `digest` outside the directory of `matcher`, or None.

        An existing path is preferred to one that is currently unavailable.
        """
        outside = [
            path
            for path in sorted(self._paths_by_digest.get(digest, ()))
            if os.path.isabs(path)
            and not (matcher.contains_file(path) or matcher.contains_file(self._resolve_path(path)))
        ]
        candidates = itertools.chain(filter(is_on_disk, outside), filter(is_unavailable, outside))
        return next(candidates, None)

    def has_missing_photos(self) -> bool:
        """Return whether any photo exists at none of its recorded paths."""
        return not all(
            any(map(is_on_disk, self._paths_by_digest.get(digest, ()))) for digest in self.digests
        )
