"""Distinguish photos that exist, were deleted, or are on a disconnected drive."""

import os
from contextlib import suppress


def is_on_disk(path: str) -> bool:
    """Return whether `path` exists. A relative path, from a saved profile, never does."""
    return os.path.isabs(path) and os.path.exists(path)


def is_unavailable(path: str) -> bool:
    """Return whether `path` is missing and its directory is missing or empty.

    An empty directory may be the mount point of a disconnected drive.
    """
    if not os.path.isabs(path) or os.path.exists(path):
        return False
    with suppress(OSError), os.scandir(os.path.dirname(path)) as entries:
        return next(entries, None) is None
    return True
