"""Index an MPEG transport stream, and join its recordings into one timeline.

The container has no index. Concatenating files, as `cat` and camcorder tools do, makes its
timestamps jump, which defeats FFmpeg's binary search and gives several frames one timestamp.
"""

import bisect
import functools
import os
from collections.abc import Iterable, Iterator
from operator import attrgetter, itemgetter
from typing import NamedTuple

import av

from beautydesk.video.packets import VideoPacket, iter_packets

FORMAT_NAME = "mpegts"
_TICKS_PER_SECOND = 90_000
_MAX_GAP_TICKS = 10 * _TICKS_PER_SECOND  # FFmpeg's own threshold for a discontinuity.
_DEFAULT_FRAME_TICKS = _TICKS_PER_SECOND // 30


class _PacketHeader(NamedTuple):
    byte_offset: int
    pts: int
    duration: int
    is_keyframe: bool


class TransportIndex:
    """The key frames of `packets`, on a timeline where each recording follows the previous one."""

    def __init__(self, packets: Iterable[VideoPacket]) -> None:
        self._shifts: list[tuple[int, int]] = []
        """The byte offset of each recording, and the ticks to add to its timestamps."""
        self._key_frames: list[tuple[int, int]] = []
        """The shifted PTS and the byte offset of each key frame."""
        self.end_ticks = 0
        """The shifted time at which the last frame ends."""
        for headers in _split_recordings(packets):
            shift = self.end_ticks - min(map(attrgetter("pts"), headers)) if self._shifts else 0
            self._shifts.append((headers[0].byte_offset, shift))
            self._key_frames += [(h.pts + shift, h.byte_offset) for h in headers if h.is_keyframe]
            self.end_ticks = shift + max(header.pts + header.duration for header in headers)

    def find_key_frame_offset(self, ticks: int) -> int:
        """Return the byte offset of the last key frame at or before `ticks`, or else 0."""
        return _find_preceding_value(self._key_frames, ticks)

    def shift_timestamps(self, packets: Iterable[VideoPacket]) -> Iterator[VideoPacket]:
        """Yield each of `packets` with its PTS and DTS on the joined timeline."""
        shift = 0
        for packet in packets:
            if packet.pos is not None:  # A frame's second field may have no byte offset.
                shift = _find_preceding_value(self._shifts, packet.pos)
            if packet.pts is not None:
                packet.pts += shift
            if packet.dts is not None:
                packet.dts += shift
            yield packet


def load_transport_index(path: str, stream_index: int) -> TransportIndex:
    """Return the index of a video stream in `path`. Reads the whole file, once per version."""
    status = os.stat(path)
    return _read_index(os.path.abspath(path), stream_index, status.st_size, status.st_mtime_ns)


@functools.lru_cache(maxsize=16)
def _read_index(path: str, stream_index: int, *cache_key: int) -> TransportIndex:
    with open(path, "rb") as file, av.open(file, "r", FORMAT_NAME) as container:
        (stream,) = (item for item in container.streams.video if item.index == stream_index)
        return TransportIndex(iter_packets(container, stream))


def _split_recordings(packets: Iterable[VideoPacket]) -> list[list[_PacketHeader]]:
    """Return the headers of `packets`, split wherever the DTS decreases or leaps ahead."""
    recordings: list[list[_PacketHeader]] = []
    previous_dts = None
    for packet in packets:
        if packet.pos is None or packet.pts is None:
            continue
        dts = packet.pts if packet.dts is None else packet.dts
        if previous_dts is None or not 0 <= dts - previous_dts <= _MAX_GAP_TICKS:
            recordings.append([])
        duration = packet.duration or _DEFAULT_FRAME_TICKS
        recordings[-1].append(_PacketHeader(packet.pos, packet.pts, duration, packet.is_keyframe))
        previous_dts = dts
    return recordings


def _find_preceding_value(pairs: list[tuple[int, int]], key: int) -> int:
    """Return the value of the last of the sorted (key, value) `pairs` up to `key`, or else 0."""
    count = bisect.bisect_right(pairs, key, key=itemgetter(0))
    return pairs[count - 1][1] if count else 0
