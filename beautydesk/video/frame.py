"""A decoded video frame, with the same interface as a photo."""

import struct
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from av import VideoFrame
from av.filter import Graph
from av.sidedata.sidedata import Type
from av.video.stream import VideoStream

from beautydesk.photos.containers.contents import ColourEncoding
from beautydesk.photos.decode import DecodedImage
from beautydesk.photos.readers.reader import Reader
from beautydesk.util.arrays import Array

# Maps the signs of a display matrix's 2x2 linear part to an EXIF orientation.
_ORIENTATIONS = {
    (-1, 0, 0, 1): 2,
    (-1, 0, 0, -1): 3,
    (1, 0, 0, -1): 4,
    (0, 1, 1, 0): 5,
    (0, 1, -1, 0): 6,
    (0, -1, -1, 0): 7,
    (0, -1, 1, 0): 8,
}
_UNSPECIFIED, _BT_709 = 2, 1
_MAX_SD_HEIGHT = 576
_NO_MARGINS = (0, 0, 0, 0)


class DisplayGeometry(NamedTuple):
    """The transform from a stream's coded frames to displayed ones, in order of application."""

    margins: tuple[int, int, int, int]
    """Coded pixels outside the clean aperture: top, bottom, left and right."""
    pixel_aspect: float
    orientation: int
    """In EXIF's numbering."""

    @classmethod
    def from_stream(cls, stream: VideoStream, first_frame: VideoFrame) -> Self:
        margins, orientation = _NO_MARGINS, 1
        if cropping := stream.cctx.coded_side_data.get("frame_cropping"):
            margins = struct.unpack_from("<4I", cropping)
        if matrix := first_frame.side_data.get(Type.DISPLAYMATRIX):
            a, b, _, c, d = np.sign(np.frombuffer(bytes(matrix), np.int32)[:5]).tolist()
            orientation = _ORIENTATIONS.get((a, b, c, d), 1)
        return cls(margins, float(stream.sample_aspect_ratio or 1), orientation)


class FrameWindow(NamedTuple):
    """A frame and its neighbours in presentation order, which deinterlacing needs."""

    previous: VideoFrame | None
    current: VideoFrame
    following: VideoFrame | None


class Frame(DecodedImage):
    """A frame as a player displays it: deinterlaced, cropped, with square pixels and upright."""

    def __init__(self, window: FrameWindow, timestamp: float, geometry: DisplayGeometry) -> None:
        super().__init__(_FrameReader(window, geometry))
        self.timestamp = timestamp
        """Seconds from the start of the clip."""


class _FrameReader(Reader):
    supports_scaled_decoding = True

    def __init__(self, window: FrameWindow, geometry: DisplayGeometry) -> None:
        video_frame = window.current
        # Releases the neighbours of a progressive frame.
        self._window = (
            window if video_frame.interlaced_frame else FrameWindow(None, video_frame, None)
        )
        top, bottom, left, right = self._margins = geometry.margins
        if top + bottom >= video_frame.height or left + right >= video_frame.width:
            top, bottom, left, right = self._margins = _NO_MARGINS
        width, height = video_frame.width - left - right, video_frame.height - top - bottom
        self._aperture_size = width, height
        self.size = round(width * geometry.pixel_aspect), height
        self.orientation = geometry.orientation
        self.colour_space = ColourEncoding(
            int(video_frame.color_primaries), int(video_frame.color_trc)
        )

    def decode_pixels(self, downscale: int) -> Array:
        video_frame = self._progressive_frame
        width, height = (max(1, side // downscale) for side in self.size)
        x_scale, y_scale = width / self._aperture_size[0], height / self._aperture_size[1]
        top, bottom = (round(margin * y_scale) for margin in self._margins[:2])
        left, right = (round(margin * x_scale) for margin in self._margins[2:])
        is_high_bit_depth = video_frame.format.components[0].bits > 8
        pixels = video_frame.to_ndarray(
            width=left + width + right,
            height=top + height + bottom,
            format="rgb48le" if is_high_bit_depth else "rgb24",
            interpolation="AREA" if downscale > 1 else "BICUBIC",
        )
        return np.ascontiguousarray(pixels[top : top + height, left : left + width])

    @cached_property
    def _progressive_frame(self) -> VideoFrame:
        video_frame = self._window.current
        if video_frame.interlaced_frame:
            video_frame = _deinterlace_frame(self._window)
        # Players assume BT.709 for untagged video above standard definition.
        if video_frame.colorspace == _UNSPECIFIED and min(self.size) > _MAX_SD_HEIGHT:
            video_frame.colorspace = _BT_709
        return video_frame


def _deinterlace_frame(window: FrameWindow) -> VideoFrame:
    """Return `window.current` at the time of its first field, by FFmpeg's bwdif filter."""
    current, graph = window.current, Graph()
    graph.threads = 1  # Frames are already processed in parallel.
    graph.link_nodes(
        graph.add_buffer(current, time_base=Fraction(1)),
        graph.add("bwdif", mode="send_frame"),
        graph.add("buffersink"),
    ).configure()
    # A broadcast stream can change its resolution or pixel format between frames.
    inputs = [
        item
        for item in window
        if item is not None
        and (item.width, item.height, item.format.name)
        == (current.width, current.height, current.format.name)
    ]
    for video_frame in (*inputs, None):
        graph.vpush(video_frame)
    if inputs[0] is not current:
        graph.vpull()
    return graph.vpull()
