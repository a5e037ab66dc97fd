"""Detect the photos added to a directory since it was last open in Rank."""

from collections.abc import Iterable
from contextlib import suppress

from beautydesk.library.records import Profile
from beautydesk.util.errors import UserError
from beautydesk.workspace import Workspace


def record_visit(
    workspace: Workspace, profile: Profile, directory: str, digests: Iterable[str]
) -> set[str]:
    """Record `digests` for `directory`, and return the new ones (none on a first visit)."""
    current = set(digests)
    with suppress(UserError):  # Viewing must still work on a read-only disk.
        previous = workspace.cache.load_visit(profile.id, directory)
        if not current <= previous:
            workspace.cache.store_visit(profile.id, directory, current | previous)
        return current - previous if previous else set()
    return set()
