"""Check that files with the same stem are one capture, since cameras reuse names."""

from contextlib import suppress
from datetime import datetime, timedelta

import numpy as np

from beautydesk.photos.containers import boxes, parse_contents
from beautydesk.photos.containers.contents import Span
from beautydesk.photos.metadata import read_capture_datetime
from beautydesk.util.arrays import Array
from beautydesk.util.errors import InvalidPhotoError

_MAX_PAIR_TIME_DIFFERENCE = timedelta(seconds=2)
_MAX_CLIP_TIME_DIFFERENCE = timedelta(days=1)  # A clip's time may be in any time zone.
_EDGE_MAP_SIDE, _PREVIEW_SIDE = 16, 256
_MIN_CORRELATION = 0.9  # Between two edge maps.


def is_raw_jpeg_pair(raw_path: str, jpeg_path: str) -> bool:
    """Return whether two files match by capture time or, failing that, by content.

    Raises `OSError` or `PhotoUnavailableError` if a file cannot be read.
    """
    raw_time, jpeg_time = _read_capture_datetime(raw_path), _read_capture_datetime(jpeg_path)
    if raw_time and jpeg_time and abs(raw_time - jpeg_time) <= _MAX_PAIR_TIME_DIFFERENCE:
        return True
    with suppress(InvalidPhotoError):
        raw_edges, jpeg_edges = _compute_edge_map(raw_path), _compute_edge_map(jpeg_path)
        rotations = (np.rot90(jpeg_edges, quarter_turns) for quarter_turns in range(4))
        return max(float(np.vdot(raw_edges, rotated)) for rotated in rotations) >= _MIN_CORRELATION
    return False


def is_clip_time_compatible(clip_path: str, photo_path: str) -> bool:
    """Return False only if both files have capture times and they are over a day apart."""
    with open(clip_path, "rb") as file:
        clip_time = boxes.read_clip_time(Span.from_file(file))
    photo_time = _read_capture_datetime(photo_path)
    return (
        not (clip_time and photo_time) or abs(clip_time - photo_time) <= _MAX_CLIP_TIME_DIFFERENCE
    )


def _read_capture_datetime(path: str) -> datetime | None:
    """Return the capture time without its time zone, which one file of a pair often lacks."""
    with open(path, "rb") as file:
        captured_at = read_capture_datetime(parse_contents(Span.from_file(file)))
    return captured_at and captured_at.replace(tzinfo=None)


def _compute_edge_map(path: str) -> Array:
    """Return a unit-norm edge map of the image's central square.

    The central square is common to all of a camera's aspect ratios.
    """
    import cv2

    from beautydesk.photos.decode import Photo

    with Photo(path) as photo:
        grey = cv2.cvtColor(photo.decode_preview(_PREVIEW_SIDE), cv2.COLOR_RGB2GRAY).astype(
            np.float32
        )
    side = min(grey.shape)
    top, left = (np.array(grey.shape) - side) // 2
    square = grey[top : top + side, left : left + side]
    small = cv2.resize(square, (_EDGE_MAP_SIDE,) * 2, interpolation=cv2.INTER_AREA)
    edges = small - cv2.GaussianBlur(small, (0, 0), 1.5)
    return edges / max(float(np.linalg.norm(edges)), 1e-6)
