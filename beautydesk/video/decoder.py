"""Decode a video stream from any timestamp, with the results of a sequential decode."""

import itertools
from collections.abc import Iterable, Iterator

import av
from av import VideoFrame
from av.video.frame import PictureType

from beautydesk.video.demuxer import Demuxer, StreamError
from beautydesk.video.frame import DisplayGeometry, Frame, FrameWindow
from beautydesk.video.packets import VideoPacket

_DEFAULT_FRAME_RATE = 30
_INITIAL_BACKOFF_SECONDS = 1
_PROBE_PACKET_COUNT = 24


class Decoder:
    """Decodes the stream of `demuxer`. Times are in seconds from its first frame.

    A frame's timestamp and pixels do not depend on the key frame at which decoding started.
    """

    def __init__(self, demuxer: Demuxer) -> None:
        self._demuxer, stream = demuxer, demuxer.stream
        self._time_base = float(stream.time_base)
        self.frame_rate = float(stream.average_rate or stream.guessed_rate or _DEFAULT_FRAME_RATE)
        """Average frames per second."""
        self._frame_ticks = max(
            1, self._to_ticks(1 / float(stream.guessed_rate or self.frame_rate))
        )
        packets = demuxer.read_from_start()
        first_packets = list(itertools.islice(packets, _PROBE_PACKET_COUNT))
        self._has_pts = self._has_valid_pts(first_packets)
        decoded = self._decode_packets(itertools.chain(first_packets, packets), is_start=True)
        if (first_frame := next(decoded, None)) is None:
            raise StreamError("its video stream has no decodable frame")
        self.first_packet = bytes(first_packets[0])
        self._start_ticks = first_frame[0]
        self._geometry = DisplayGeometry.from_stream(demuxer.stream, first_frame[1])

    def measure_duration(self) -> float:
        """Return the stream's duration, from its last packets if the header omits it.

        The container's duration covers other streams and any start offset, and may be missing.
        """
        demuxer = self._demuxer
        if demuxer.transport_index:
            return (demuxer.transport_index.end_ticks - self._start_ticks) * self._time_base
        if demuxer.stream.duration:
            return demuxer.stream.duration * self._time_base
        end_ticks = self._to_ticks((demuxer.container.duration or 0) / av.time_base)
        packets = demuxer.read_from_key_frame(end_ticks, end_ticks) or demuxer.read_from_start()
        last_ticks = max(packet.pts or 0 for packet in packets)
        return (last_ticks + self._frame_ticks - self._start_ticks) * self._time_base

    def count_key_frames(self, seconds: float) -> int:
        """Return the number of key frames in about the first `seconds`, without decoding."""
        packet_count = round(seconds * self.frame_rate)
        packets = itertools.islice(self._demuxer.read_from_start(), packet_count)
        return sum(packet.is_keyframe for packet in packets)

    def decode_from(self, time: float, first_only: bool = False) -> Iterator[Frame]:
        """Return consecutive frames, starting near a key frame at or before `time`.

        A seek can land after its target: containers index by DTS or not at all, and the leading
        frames of an open GOP need the previous one. So it is retried with exponential backoff.
        If `first_only`, the iterator may end after one frame, which is faster.
        """
        target_ticks, backoff_ticks = self._start_ticks + self._to_ticks(time), 0
        while (seek_ticks := target_ticks - backoff_ticks) > self._start_ticks:
            if packets := self._demuxer.read_from_key_frame(seek_ticks, target_ticks):
                frames = self._decode_after_seek(packets, first_only)
                if (first_frame := next(frames, None)) and first_frame.timestamp <= time:
                    return itertools.chain([first_frame], frames)
            backoff_ticks = 2 * backoff_ticks or max(1, self._to_ticks(_INITIAL_BACKOFF_SECONDS))
        return self._iter_frames(self._demuxer.read_from_start(), is_start=True)

    def _has_valid_pts(self, first_packets: list[VideoPacket]) -> bool:
        """Return whether the PTS are in presentation order, judging by `first_packets`.

        AVI stores none. FFmpeg substitutes the decoding order, and a stream copy keeps that.
        """
        demuxer = self._demuxer
        if demuxer.container.format.name == "avi":
            return False
        if not (demuxer.stream.cctx.has_b_frames and _is_ordered_by_pts(first_packets)):
            return True
        return _is_ordered_by_pts(self._decode_frames(first_packets))

    def _decode_after_seek(
        self, packets: Iterator[VideoPacket], first_only: bool
    ) -> Iterator[Frame]:
        key_packet = next(packets)
        if first_only and (frames := list(self._iter_frames([key_packet], is_start=False))):
            return iter(frames)
        return self._iter_frames(itertools.chain([key_packet], packets), is_start=False)

    def _iter_frames(self, packets: Iterable[VideoPacket], is_start: bool) -> Iterator[Frame]:
        """Yield the frames of `packets`, which begin the stream if `is_start`.

        After a seek, omits a first frame that is interlaced: deinterlacing needs its predecessor.
        """
        previous = None
        decoded = itertools.chain(self._decode_packets(packets, is_start), [None])
        for current, following in itertools.pairwise(decoded):
            assert current is not None
            ticks, video_frame = current
            if is_start or previous is not None or not video_frame.interlaced_frame:
                window = FrameWindow(previous, video_frame, following[1] if following else None)
                yield Frame(window, (ticks - self._start_ticks) * self._time_base, self._geometry)
            previous = video_frame

    def _decode_packets(
        self, packets: Iterable[VideoPacket], is_start: bool
    ) -> Iterator[tuple[int, VideoFrame]]:
        """Yield each frame with its timestamp in ticks, which increases strictly."""
        video_frames = self._decode_frames(packets)
        if not is_start:  # Leading B-frames may reference the previous GOP.
            video_frames = itertools.dropwhile(
                lambda video_frame: video_frame.pict_type == PictureType.B, video_frames
            )
        previous_ticks = None
        for video_frame in video_frames:
            ticks = video_frame.pts if self._has_pts else video_frame.dts
            if ticks is None and previous_ticks is not None:
                ticks = previous_ticks + self._frame_ticks
            elif ticks is None and is_start:
                ticks = 0
            if ticks is not None and (previous_ticks is None or ticks > previous_ticks):
                yield ticks, video_frame
                previous_ticks = ticks

    def _decode_frames(self, packets: Iterable[VideoPacket]) -> Iterator[VideoFrame]:
        """Reset the codec, and yield all of its output for `packets`."""
        codec_context = self._demuxer.stream.cctx
        codec_context.flush_buffers()
        for packet in itertools.chain(packets, [None]):
            yield from codec_context.decode(packet)

    def _to_ticks(self, seconds: float) -> int:
        return round(seconds / self._time_base)


def _is_ordered_by_pts(items: Iterable[VideoPacket | VideoFrame]) -> bool:
    timestamps = (item.pts for item in items if item.pts is not None)
    return all(earlier <= later for earlier, later in itertools.pairwise(timestamps))
