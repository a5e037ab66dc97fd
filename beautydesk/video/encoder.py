"""Encode frames as an MP4 file that phones, browsers and messengers play."""

from collections.abc import Iterable
from pathlib import Path

import av
from av.video.reformatter import ColorPrimaries, ColorRange, Colorspace, ColorTrc

from beautydesk.photos.encode import NO_CREDITS, Credits
from beautydesk.util.arrays import Pixels
from beautydesk.util.progress import Progress, no_progress
from beautydesk.util.storage import write_atomically

_X264_OPTIONS = {"crf": "17", "preset": "veryfast"}
_PIXEL_FORMAT = "yuv420p"


def save_mp4(
    frames: Iterable[Pixels],
    frame_rate: int,
    target: Path,
    credits: Credits = NO_CREDITS,
    progress: Progress = no_progress,
) -> None:
    """Save the sRGB `frames`, all of one size, to `target` as H.264.

    An odd last row or column is dropped, because 4:2:0 subsampling requires even dimensions.
    """
    with (
        write_atomically(target, progress) as temporary_path,
        av.open(temporary_path, "w", "mp4", options={"movflags": "+faststart"}) as container,
    ):
        container.metadata.update(_build_metadata(credits))
        stream = container.add_stream("libx264", frame_rate, _X264_OPTIONS)
        # Without these tags, players guess the matrix from the frame size, and skin changes hue.
        context = stream.codec_context
        context.pix_fmt, context.color_range = _PIXEL_FORMAT, ColorRange.MPEG
        context.colorspace, context.color_primaries = Colorspace.ITU709, ColorPrimaries.BT709
        context.color_trc = ColorTrc.IEC61966_2_1
        for pixels in frames:
            height, width = (side - side % 2 for side in pixels.shape[:2])
            if not context.is_open:
                context.height, context.width = height, width
            frame = av.VideoFrame.from_ndarray(pixels[:height, :width], "rgb24").reformat(
                format=_PIXEL_FORMAT,
                dst_colorspace=Colorspace.ITU709,
                dst_color_range=ColorRange.MPEG,
            )
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def _build_metadata(credits: Credits) -> dict[str, str]:
    return {
        "artist": "; ".join(credits.creators),
        "copyright": credits.rights,
        "date": credits.capture_date.replace(":", "-", 2),
    }
