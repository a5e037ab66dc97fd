"""The dialog's background tasks."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from PySide6.QtGui import QImage

from beautydesk.actions.best_take import Compositor
from beautydesk.actions.load_shot import LoadedShot, load_shot, split_paths
from beautydesk.library.records import Snapshot
from beautydesk.transfer.fit import Rejection
from beautydesk.transfer.shot import Selection, Shot
from beautydesk.ui.best_take.table import MAX_CELL_SIZE, Cell
from beautydesk.ui.state.thumbnails import to_qimage
from beautydesk.util.progress import Progress, check_cancelled
from beautydesk.workspace import Workspace

_THUMBNAIL_SIDE = 2 * MAX_CELL_SIZE  # Sharp on a high-density display.


class Preview(NamedTuple):
    compositor: Compositor
    selection: Selection
    before: QImage
    after: QImage


class LoadResult(NamedTuple):
    loaded: LoadedShot
    thumbnails: dict[Cell, QImage]
    """Of every face that the guard allows."""
    preview: Preview


def load_takes(
    workspace: Workspace,
    snapshot: Snapshot,
    paths: Sequence[Path],
    extra_clips: Sequence[Path],
    progress: Progress,
) -> LoadResult:
    photos, clips = split_paths(paths)
    clips = list(dict.fromkeys([*clips, *extra_clips]))
    loaded = load_shot(workspace, snapshot, photos, clips, progress)
    thumbnails = {
        (person, take): to_qimage(face.head.render_thumbnail(_THUMBNAIL_SIDE))
        for person in range(len(loaded.shot.persons))
        for take, face in loaded.shot.get_allowed_faces(person).items()
    }
    preview = render_automatic_choice(loaded, loaded.list_base_candidates(), progress)
    return LoadResult(loaded, thumbnails, preview)


def render_automatic_choice(
    loaded: LoadedShot, base_candidates: Sequence[int], progress: Progress
) -> Preview:
    selection = loaded.shot.select_base(base_candidates, progress)
    compositor = Compositor(loaded, selection.base)
    after = to_qimage(compositor.render_photo(selection))
    return Preview(compositor, selection, to_qimage(compositor.pixels), after)


def render_choice(
    shot: Shot, current: Preview, requested: Selection, progress: Progress
) -> Preview:
    """Return the preview of `requested`. A face that does not fit stays as in `current`."""
    donors = dict(requested.donors)
    for person, take in requested.donors.items():
        if isinstance(shot.find_transfer(person, requested.base, take), Rejection):
            donors[person] = current.selection.donors.get(person, requested.base)
    selection = Selection.from_sources(requested.base, donors)
    after = to_qimage(current.compositor.render_photo(selection))
    return current._replace(selection=selection, after=after)


def find_rejections(
    shot: Shot, base: int, cells: Sequence[Cell], progress: Progress
) -> Iterator[tuple[Cell, Rejection]]:
    """Fit each of `cells` to `base`, and yield those that fail."""
    for person, take in cells:
        check_cancelled(progress)
        if take != base or take not in shot.get_allowed_faces(person):
            result = shot.find_transfer(person, base, take)
            if isinstance(result, Rejection):
                yield (person, take), result
