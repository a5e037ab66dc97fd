"""Iterate over the packets of one video stream."""

from collections.abc import Iterator
from contextlib import suppress

import av
from av.container import InputContainer
from av.video.stream import VideoStream

type VideoPacket = av.Packet[VideoStream]


def iter_packets(container: InputContainer, stream: VideoStream) -> Iterator[VideoPacket]:
    """Yield the non-empty packets of `stream`, from the current position of `container`."""
    while True:
        # The MPEG-TS demuxer returns EAGAIN after each 64 kB of damaged data that it skips.
        with suppress(av.error.BlockingIOError):
            yield from (packet for packet in container.demux(stream) if packet.size)
            return
