"""Recognise the files of earlier exports by their contents, so that no record has to be kept."""

import functools
import io
import os
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image

from beautydesk.exchange.shared_copies import encode_shared_copies, parse_shared_name
from beautydesk.faces.face import Face
from beautydesk.photos.identity import compute_identity
from beautydesk.photos.sharing import Shape
from beautydesk.util.arrays import Array
from beautydesk.util.errors import UserError
from beautydesk.util.parallel import map_parallel
from beautydesk.util.progress import Progress

_THUMBNAIL_SIZE = 64, 64
_MAX_PIXEL_DIFFERENCE = 3  # Of 255. Allows for another version of a decoder or encoder.


class CopyRecogniser:
    """Finds which of `faces` a file was exported for. Reads each unchanged file once."""

    def __init__(self, faces: Sequence[Face]) -> None:
        self._faces_by_digest: dict[str, list[Face]] = defaultdict(list)
        self._faces_by_stem: dict[str, dict[str, list[Face]]] = defaultdict(dict)
        """By the stem of the photo's name, and then by its path."""
        for face in faces:
            self._faces_by_digest[face.digest].append(face)
            stem = os.path.splitext(os.path.basename(face.path))[0]
            self._faces_by_stem[stem].setdefault(face.path, []).append(face)
        self._match_file = functools.cache(self._match_contents)
        self._render_thumbnails = functools.cache(_render_thumbnails)

    def find_source_faces(self, paths: Sequence[str], progress: Progress) -> dict[str, list[Face]]:
        """Map each of `paths` to the faces whose original, small or square copy it is."""
        matches = map_parallel(self._match_path, paths, progress=progress)
        return dict(zip(paths, matches, strict=True))

    def _match_path(self, path: str) -> list[Face]:
        with suppress(OSError):
            status = os.stat(path)
            return self._match_file(path, status.st_size, status.st_mtime_ns)
        return []

    def _match_contents(self, path: str, *cache_key: int) -> list[Face]:
        matches: list[Face] = []
        if shared_name := parse_shared_name(path):
            stem, shape = shared_name
            for faces in self._faces_by_stem[stem].values():
                with suppress(UserError, OSError):
                    actual = _decode_thumbnail(Path(path).read_bytes())
                    thumbnails = self._render_thumbnails(tuple(faces), shape)
                    matches += [
                        face
                        for face, expected in zip(faces, thumbnails, strict=True)
                        if np.abs(actual - expected).max() <= _MAX_PIXEL_DIFFERENCE
                    ]
        return matches or self._faces_by_digest[compute_identity(path).digest]


def _render_thumbnails(faces: Sequence[Face], shape: Shape) -> list[Array]:
    return list(map(_decode_thumbnail, encode_shared_copies(faces, shape)))


def _decode_thumbnail(jpeg: bytes) -> Array:
    with Image.open(io.BytesIO(jpeg)) as image:
        return np.asarray(image.convert("L").resize(_THUMBNAIL_SIZE), np.int16)
