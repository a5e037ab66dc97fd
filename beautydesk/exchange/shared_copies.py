"""Save small or square copies of ranked photos, to be posted."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from beautydesk.exchange.copies import CopyReport
from beautydesk.exchange.results import RankedFace
from beautydesk.faces.face import Face
from beautydesk.photos.find import SkippedFile
from beautydesk.photos.sharing import LONG_SIDE, Shape, encode_for_sharing
from beautydesk.util.errors import UserError
from beautydesk.util.parallel import map_parallel
from beautydesk.util.progress import Progress, no_progress
from beautydesk.util.storage import (
    TEMPORARY_FILE_PATTERN,
    remove_stale_temporary_files,
    write_unique_file,
)

_NAME_PATTERN = re.compile(rf"(.+)-({'|'.join(Shape)})(?: \(\d+\))?\.jpg", re.DOTALL)


def save_shared_copies(
    results: Sequence[RankedFace],
    directory: Path,
    progress: Progress = no_progress,
    *,
    shape: Shape,
) -> CopyReport:
    """Save a JPEG of the given `shape` in `directory` for each of `results`."""

    def save_copy(face: Face) -> CopyReport:
        try:
            (jpeg,) = encode_shared_copies([face], shape)
            write_unique_file(jpeg, directory / get_copy_name(face, shape))
        except UserError as error:
            return CopyReport(failed=[SkippedFile(face.path, f"not copied: {error}")])
        return CopyReport(count=1)

    remove_stale_temporary_files(directory, pattern=TEMPORARY_FILE_PATTERN)
    faces = [result.face for result in results]
    return sum(map_parallel(save_copy, faces, "Making the copies", progress), CopyReport())


def get_copy_name(face: Face, shape: Shape | None) -> str:
    """Return the unnumbered file name of a copy of `face`'s photo. None is the original's shape."""
    return f"{Path(face.path).stem}-{shape}.jpg" if shape else os.path.basename(face.path)


def parse_shared_name(path: str) -> tuple[str, Shape] | None:
    """Return the original's stem and the shape, if `path` is named like a shared copy."""
    match = _NAME_PATTERN.fullmatch(os.path.basename(path))
    return (match[1], Shape(match[2])) if match else None


def encode_shared_copies(faces: Sequence[Face], shape: Shape) -> list[bytes]:
    """Return a JPEG of the given `shape` for each of `faces`, which belong to one photo."""
    from beautydesk.photos.decode import Photo

    with Photo(faces[0].path) as photo:
        pixels = photo.decode_pixels(LONG_SIDE if shape is Shape.SMALL else None)
    if shape is Shape.SMALL:
        return [encode_for_sharing(pixels, shape)] * len(faces)
    return [encode_for_sharing(pixels, shape, face.get_bounding_box(pixels)) for face in faces]
