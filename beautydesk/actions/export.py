"""Export a profile's preference list as CSV that can be imported again."""

import os
from pathlib import Path
from typing import TextIO

from beautydesk.analysis.exclusions import filter_snapshot
from beautydesk.exchange.spreadsheet import write_table
from beautydesk.library.records import Snapshot
from beautydesk.sorting.order import compute_preference_list
from beautydesk.util.progress import Progress, no_progress
from beautydesk.workspace import Workspace


def export_preference_list(
    workspace: Workspace, snapshot: Snapshot, stream: TextIO, progress: Progress = no_progress
) -> None:
    """Write the preference list to `stream` as CSV.

    Image paths are relative to the common ancestor directory of the photos.
    """
    snapshot = filter_snapshot(workspace, snapshot, progress)
    faces = {face.key: face for face in snapshot.faces}
    directories = {Path(face.path).parent for face in faces.values()}
    opened_directories = map(Path, workspace.library.list_directories(snapshot.profile))
    directories |= {
        directory
        for directory in opened_directories
        if any(parent.is_relative_to(directory) for parent in directories)
    }
    root = (
        os.path.commonpath(directories)
        if len({parent.anchor for parent in directories}) == 1
        else None
    )
    rows = []
    ratings_by_key = compute_preference_list(snapshot.decisions)
    for rank, (key, rating) in enumerate(ratings_by_key.items(), start=1):
        path = Path(faces[key].path)
        image = (path.relative_to(root) if root else path).as_posix()
        bin = snapshot.decisions.get_bin(key)
        rows.append((image, round(rating, 5), rank, bin, faces[key].number, key))
    write_table(stream, ("image", "rating", "rank", "bin", "face", "id"), rows)
