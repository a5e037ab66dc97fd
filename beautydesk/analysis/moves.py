"""Track renamed or moved directories, and distinguish them from copies of their photos."""

import os
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress

from beautydesk.analysis.upgrade import compute_file_digest
from beautydesk.library.locations import PhotoLocations
from beautydesk.library.path_rows import rebase_path
from beautydesk.photos.find import find_photos
from beautydesk.photos.identity import compute_identity
from beautydesk.util.digests import get_directory_identity
from beautydesk.workspace import Workspace

_MAX_SAMPLE_FILES = 20


def track_directory_moves(workspace: Workspace, directories: Iterable[str]) -> None:
    """Record the identities of `directories`, and update the paths stored for any that moved."""
    library, stored_identities = workspace.library, workspace.library.get_directory_identities()
    paths = dict.fromkeys(
        name for directory in directories for name in (directory, os.path.realpath(directory))
    )
    identities = {name: identity for name in paths if (identity := get_directory_identity(name))}
    by_identity = defaultdict(list)
    for path, identity in stored_identities.items():
        by_identity[identity].append(path)
    for new_path, identity in identities.items():
        # A directory has no identity if it was already missing at the migration to format 4.
        siblings = [
            old_path
            for old_path in by_identity[""]
            if os.path.dirname(old_path) == os.path.dirname(new_path)
        ]
        for old_path in by_identity[identity] + ([] if new_path in stored_identities else siblings):
            if not os.path.exists(old_path) and old_path in library.get_directory_identities():
                _apply_move_if_verified(
                    workspace, old_path, new_path, is_same_inode=bool(stored_identities[old_path])
                )
    if new_identities := dict(identities.items() - stored_identities.items()):
        library.store_directory_identities(new_identities)


def _apply_move_if_verified(
    workspace: Workspace, old_path: str, new_path: str, is_same_inode: bool
) -> None:
    """Move stored paths from `old_path` to `new_path` if the photos there confirm the move.

    The inode is not sufficient, since a new directory may reuse a deleted one's.
    """
    digest_by_path = PhotoLocations(workspace.library, workspace.cache).get_digests_by_path()
    expected = {
        rebase_path(path, old_path, new_path): digest
        for path, digest in digest_by_path.items()
        if _is_in_directory(path, old_path)
    }
    existing_paths = list(filter(os.path.exists, expected))
    sample_paths = existing_paths[:_MAX_SAMPLE_FILES]
    if is_same_inode:
        sample_paths += [photo.path for photo in find_photos([new_path]).photos[:_MAX_SAMPLE_FILES]]
    elif len(existing_paths) < len(expected):
        return
    digests = set(expected.values())
    if any(_has_digest_in(path, digests) for path in sample_paths):
        workspace.cache.move_directory(old_path, new_path)
        workspace.library.move_directory(old_path, new_path)
    elif is_same_inode:
        workspace.library.delete_paths([old_path])


def _is_in_directory(path: str, directory: str) -> bool:
    return path.startswith(os.path.join(directory, ""))


def _has_digest_in(path: str, digests: set[str]) -> bool:
    with suppress(OSError):
        return compute_identity(path).digest in digests or compute_file_digest(path) in digests
    return False
