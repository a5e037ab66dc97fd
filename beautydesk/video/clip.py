"""Decode selected frames of a clip, with as few other frames as possible."""

import itertools
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Self

import av

from beautydesk.util.errors import UserError
from beautydesk.util.skip_reasons import format_os_error
from beautydesk.video.capture_time import read_capture_time
from beautydesk.video.decoder import Decoder
from beautydesk.video.demuxer import Demuxer, StreamError
from beautydesk.video.frame import Frame
from beautydesk.video.source import open_clip

_MIN_SEEK_SECONDS = 2.0  # Phones write a key frame about once a second.
_TIME_EPSILON = 1e-4
_PROBE_INTERVAL_COUNT = 8


class Clip:
    """An open video clip. Use it in a `with` block, on one thread, with one iterator at a time.

    Times are in seconds from the first frame. A frame's timestamp identifies it in every `Clip`
    of the same file.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        with ExitStack() as stack, self._translate_errors():
            file = stack.enter_context(open_clip(path))
            demuxer = stack.enter_context(closing(Demuxer(file)))
            self._decoder = Decoder(demuxer)
            self.duration = self._decoder.measure_duration()
            self.frame_rate = self._decoder.frame_rate
            """Average frames per second."""
            self.capture_time = read_capture_time(
                path, file, demuxer.container.metadata, self._decoder.first_packet
            )
            """Local time at the place of capture. Naive if the UTC offset is unknown."""
            self._close = stack.pop_all().close

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._close()

    def iter_frames_at(self, times: Iterable[float]) -> Iterator[Frame]:
        """Yield the first frame at or after each of the ascending `times`, without repeats."""
        frames, position = None, 0.0
        for time in times:
            if frames and time <= position + _TIME_EPSILON:
                continue
            with self._translate_errors(time):
                if not frames or time - position > _MIN_SEEK_SECONDS:
                    frames = self._decoder.decode_from(time + _TIME_EPSILON)
                next_frame = next(
                    (frame for frame in frames if frame.timestamp >= time - _TIME_EPSILON), None
                )
            if next_frame is None:
                return
            position = next_frame.timestamp
            yield next_frame

    def iter_key_frames(self, times: Iterable[float]) -> Iterator[Frame]:
        """Yield a key frame at or shortly before each of `times`, without repeats.

        Much faster than `iter_frames_at` in a long clip. Of an interlaced key frame, yields the
        successor, which can be deinterlaced without the previous GOP.
        """
        yielded_times = set()
        for time in times:
            with self._translate_errors(time):
                frame = next(self._decoder.decode_from(time + _TIME_EPSILON, first_only=True))
            if frame.timestamp not in yielded_times:
                yielded_times.add(frame.timestamp)
                yield frame

    def has_key_frames_every(self, seconds: float) -> bool:
        """Return whether the clip starts with at least one key frame per `seconds`, on average."""
        with self._translate_errors(0):
            key_frame_count = self._decoder.count_key_frames(_PROBE_INTERVAL_COUNT * seconds)
        return key_frame_count >= _PROBE_INTERVAL_COUNT

    def get_frame(self, timestamp: float) -> Frame:
        """Return the frame at exactly `timestamp`, or raise `UserError`."""
        frame = next(self.iter_frames_at([timestamp]), None)
        if frame is None or frame.timestamp > timestamp + _TIME_EPSILON:
            raise self.create_decode_error("no frame has this timestamp", timestamp)
        return frame

    def get_adjacent_frame(self, timestamp: float, direction: int) -> Frame | None:
        """Return the frame after (`direction` 1) or before (-1) `timestamp`, if any."""
        time = timestamp + 2 * _TIME_EPSILON * direction
        if direction > 0:
            return next(self.iter_frames_at([time]), None)
        with self._translate_errors(timestamp):
            earlier_frames = itertools.takewhile(
                lambda frame: frame.timestamp <= time, self._decoder.decode_from(time)
            )
            return next(iter(deque(earlier_frames, maxlen=1)), None)

    def create_decode_error(self, cause: str, time: float | None = None) -> UserError:
        position = "" if time is None else f" at {max(time, 0):.2f} s"
        return UserError(f"Cannot decode {self.path.name}{position}: {cause}.")

    @contextmanager
    def _translate_errors(self, time: float | None = None) -> Iterator[None]:
        try:
            yield
        except StreamError as error:
            raise self.create_decode_error(str(error), time) from error
        except av.FFmpegError as error:
            kind = "corrupt, truncated or unsupported " + ("container" if time is None else "frame")
            raise self.create_decode_error(f"{kind} (FFmpeg: {error.strerror})", time) from error
        except OSError as error:
            raise UserError(f"Cannot read {self.path.name}: {format_os_error(error)}.") from error
