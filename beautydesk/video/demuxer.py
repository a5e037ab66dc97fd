"""Read the packets of a container's main video stream."""

import itertools
import os
from collections import Counter
from collections.abc import Iterator
from typing import BinaryIO

import av
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from beautydesk.video.packets import VideoPacket, iter_packets
from beautydesk.video.transport_index import FORMAT_NAME, load_transport_index

# A playlist could reference other files or URLs, so only plain containers are allowed.
_CONTAINER_OPTIONS = {
    "format_whitelist": "mov,matroska,avi,mpegts,gif",
    "protocol_whitelist": "file",
}
_THUMBNAIL_DISPOSITIONS = Disposition.attached_pic | Disposition.timed_thumbnails
_PROBE_PACKET_COUNT = 120
_MIN_PACKET_FRACTION = 0.25  # Of the highest packet count. A stream below it holds still images.
_MAX_THREADS = 4  # Each thread buffers its own frames.


class StreamError(Exception):
    """The container has no usable video stream. The message is the cause, without a path."""


class Demuxer:
    """The main video stream of `file`. Timestamps are in ticks of `stream.time_base`.

    Each `read_*` call invalidates the iterator from the previous one, and may replace `container`
    and `stream`.
    """

    def __init__(self, file: BinaryIO) -> None:
        if not file.seek(0, os.SEEK_END):
            raise StreamError("the file is empty")
        self._file = file
        self._open_container()
        try:
            self._select_stream(self._find_main_stream().index)
            self.transport_index = (
                load_transport_index(file.name, self.stream.index)
                if self.container.format.name == FORMAT_NAME
                else None
            )
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self.container.close()

    def read_from_start(self) -> Iterator[VideoPacket]:
        """Return the packets from the first key frame on.

        Reopens the container, since no seek reaches the first packet in every format.
        """
        if not self._is_at_start:
            stream_index = self.stream.index
            self.close()
            self._open_container()
            self._select_stream(stream_index)
        return itertools.dropwhile(lambda packet: not packet.is_keyframe, self._iter_packets())

    def read_from_key_frame(self, seek_ticks: int, max_ticks: int) -> Iterator[VideoPacket] | None:
        """Seek to `seek_ticks`, and return the packets from the next key frame on.

        Returns None if the seek fails, or if no key frame follows with a DTS up to `max_ticks`.
        """
        self._is_at_start = False
        try:
            if self.transport_index:
                byte_offset = self.transport_index.find_key_frame_offset(seek_ticks)
                self.container.seek(byte_offset, unsupported_byte_offset=True)
            else:
                self.container.seek(seek_ticks, stream=self.stream)
        except av.FFmpegError:
            return None
        packets = self._iter_packets()
        for packet in packets:
            if packet.dts is not None and packet.dts > max_ticks:
                break
            if packet.is_keyframe:
                return itertools.chain([packet], packets)
        return None

    def _open_container(self) -> None:
        self._file.seek(0)
        self.container: InputContainer = av.open(
            self._file, "r", container_options=_CONTAINER_OPTIONS
        )
        self._is_at_start = True

    def _select_stream(self, index: int) -> None:
        self.stream = next(item for item in self.container.streams.video if item.index == index)
        self.stream.cctx.thread_type = "AUTO"
        self.stream.cctx.thread_count = min(_MAX_THREADS, os.process_cpu_count() or 1)

    def _iter_packets(self) -> Iterator[VideoPacket]:
        self._is_at_start = False
        packets = iter_packets(self.container, self.stream)
        return self.transport_index.shift_timestamps(packets) if self.transport_index else packets

    def _find_main_stream(self) -> VideoStream:
        """Return the video stream with the highest resolution, ignoring still images."""
        streams = [
            stream
            for stream in self.container.streams.video
            if not stream.disposition & _THUMBNAIL_DISPOSITIONS
        ]
        if not streams:
            raise StreamError("the container has no video stream")
        if not (streams := [stream for stream in streams if stream.cctx is not None]):
            raise StreamError("there is no decoder for its video codec")
        if len(streams) == 1:
            return streams[0]
        # Only MOV and AVI record frame counts, so count the first packets instead.
        self._is_at_start = False
        packets = itertools.islice(self.container.demux(tuple(streams)), _PROBE_PACKET_COUNT)
        packet_counts = Counter(packet.stream_index for packet in packets if packet.size)
        min_count = _MIN_PACKET_FRACTION * max(packet_counts.values(), default=0)
        return max(
            (stream for stream in streams if packet_counts[stream.index] >= min_count),
            key=lambda stream: (
                stream.cctx.width * stream.cctx.height,
                stream.disposition & Disposition.default,
            ),
        )
