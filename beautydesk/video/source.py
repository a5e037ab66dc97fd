"""Locate clip data: in a video file, beside a Live Photo or inside a Motion Photo."""

import io
import itertools
import re
from pathlib import Path
from typing import BinaryIO

from beautydesk.photos.file_sets import FileSetIndex
from beautydesk.photos.suffixes import CAMERA_SUFFIXES, CLIP_SUFFIXES, get_suffix
from beautydesk.util.errors import UserError

_CLIP_SIGNATURE = re.compile(rb"\0\0\0.ftyp(mp4[12]|iso[m2-9]|qt  |avc1)", re.DOTALL)


def is_photo(path: Path) -> bool:
    """Return whether `path` has the suffix of a Live Photo's or a Motion Photo's image."""
    return get_suffix(path.name) in CAMERA_SUFFIXES


def open_clip(path: Path) -> BinaryIO:
    """Open the video file `path`, or the clip that belongs to the photo `path`.

    Of several embedded clips, opens the largest: the others are previews.
    """
    if not is_photo(path):
        return path.open("rb")
    for companion in FileSetIndex().find_file_set(str(path.absolute())).companions:
        if get_suffix(companion) in CLIP_SUFFIXES:
            return open(companion, "rb")
    photo_bytes = path.read_bytes()
    offsets = [match.start() for match in _CLIP_SIGNATURE.finditer(photo_bytes, pos=1)]
    if not offsets:
        raise UserError(
            f"Cannot decode {path.name}: the photo has no embedded clip and no companion video."
        )
    clips = (photo_bytes[start:end] for start, end in itertools.pairwise([*offsets, None]))
    return io.BytesIO(max(clips, key=len))
