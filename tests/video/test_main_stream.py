"""The main stream is chosen over cover art, still-image tracks and previews."""

import av
import numpy as np
import pytest
from av.stream import Disposition

from beautydesk.util.errors import UserError
from beautydesk.video.clip import Clip
from tests.helpers import load_sample
from tests.video.clips import decode_first_frame, make_portrait, write_clip

MAIN = "libx264", 96, 30, Disposition(0)
COVER_ART = "mjpeg", 256, 1, Disposition.attached_pic
STILL_TRACK = "libx264", 256, 2, Disposition.default
PREVIEW = "libx264", 32, 30, Disposition.default


def write_streams(path, *specifications):
    """Write a stream for each (codec, side in pixels, frame count, disposition)."""
    with av.open(path, "w") as container:
        for codec, side, _, disposition in specifications:
            pixel_format = "yuvj420p" if codec == "mjpeg" else "yuv420p"
            stream = container.add_stream(codec, 25, width=side, height=side, pix_fmt=pixel_format)
            stream.disposition = disposition
        for stream, (_, side, count, _) in zip(container.streams, specifications, strict=True):
            for _ in range(count):
                frame = av.VideoFrame.from_ndarray(np.zeros((side, side, 3), np.uint8))
                container.mux(stream.encode(frame))
            container.mux(stream.encode())
    return path


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "mts"])
@pytest.mark.parametrize("streams", [(PREVIEW, MAIN), (STILL_TRACK, MAIN), (MAIN, STILL_TRACK)])
def test_main_stream_is_chosen(tmp_path, suffix, streams):
    assert decode_first_frame(write_streams(tmp_path / f"a.{suffix}", *streams)).shape[0] == 96


def test_cover_art_in_stream_0_is_ignored(tmp_path):
    path = write_streams(tmp_path / "a.mp4", MAIN, COVER_ART)
    data = path.read_bytes()
    track_offset, cover_offset = data.rindex(b"trak") - 4, data.rindex(b"udta") - 4
    path.write_bytes(data[:track_offset] + data[cover_offset:] + data[track_offset:cover_offset])
    with av.open(path) as container:
        assert container.streams[0].disposition & Disposition.attached_pic
    assert decode_first_frame(path).shape[0] == 96


def test_cover_art_alone_is_an_error(tmp_path):
    with pytest.raises(UserError, match=r"a\.mp4: the container has no video stream"):
        Clip(write_streams(tmp_path / "a.mp4", COVER_ART))


@pytest.mark.parametrize("order", [1, -1])
def test_motion_photo_preview_clip_is_ignored(tmp_path, order):
    preview = write_clip(tmp_path / "preview.mp4", [make_portrait()[::4, ::4]] * 2)
    main = write_clip(tmp_path / "main.mp4", [make_portrait()] * 2)
    load_sample().save(path := tmp_path / "a.MP.jpg")
    with path.open("ab") as file:
        file.writelines([preview.read_bytes(), main.read_bytes()][::order])
    assert np.array_equal(decode_first_frame(path), decode_first_frame(main))
