"""Manage the directories that a profile's faces come from."""

import os
from collections.abc import Iterable

from beautydesk.analysis.moves import track_directory_moves
from beautydesk.library.records import Profile
from beautydesk.photos.find import AnyPath
from beautydesk.util.digests import compute_directory_fingerprints
from beautydesk.workspace import Workspace


def add_directory(workspace: Workspace, profile: Profile, directory: AnyPath) -> None:
    unmark_forgotten(workspace, [directory])
    track_directory_moves(workspace, [os.path.abspath(directory)])
    workspace.library.add_directory(profile, os.path.abspath(directory))


def remove_directory(workspace: Workspace, profile: Profile, directory: str) -> None:
    """Stop offering the unsorted faces in `directory`, without erasing anything."""
    workspace.library.remove_directory(profile, directory)


def unmark_forgotten(workspace: Workspace, paths: Iterable[AnyPath]) -> None:
    """Allow forgotten `paths` to be scanned again, because the user has named them."""
    forgotten = workspace.library.get_forgotten_fingerprints()
    path_fingerprints = (item for path in paths for item in compute_directory_fingerprints(path))
    if forgotten and (fingerprints := forgotten.intersection(path_fingerprints)):
        workspace.library.unmark_forgotten(fingerprints)
