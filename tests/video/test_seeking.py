"""Random access returns the frames of a sequential decode, in every supported container."""

import av
import numpy as np
import pytest

from beautydesk.photos.suffixes import CLIP_SUFFIXES
from beautydesk.util.errors import UserError
from beautydesk.video.clip import Clip
from tests.video.clips import copy_stream, encode_images, filter_frames, make_panning_images

FRAME_COUNT = 40
X264_GOP = "keyint=12:min-keyint=12:scenecut=0:bframes=3:b-adapt=0"
X265_GOP = "keyint=12:min-keyint=12:scenecut=0:bframes=4:b-adapt=0:open-gop=1:log-level=none"
H264 = "libx264", {"x264-params": X264_GOP}
OPEN_GOP_H264 = "libx264", {"x264-params": f"{X264_GOP}:open-gop=1"}
LONG_GOP_H264 = "libx264", {"x264-params": "keyint=33:scenecut=0"}
INTRA_REFRESH_H264 = "libx264", {"x264-params": "keyint=12:intra-refresh=1:bframes=0"}
INTERLACED_H264 = "libx264", {"x264-params": f"{X264_GOP}:open-gop=1", "flags": "+ildct"}
OPEN_GOP_HEVC = "libx265", {"x265-params": X265_GOP, "preset": "ultrafast"}
MPEG4 = "mpeg4", {"g": "12", "bf": "2"}
INTERLACED_MPEG2 = "mpeg2video", {"g": "12", "bf": "2", "flags": "+ildct+ilme"}
FRAGMENTED = {"movflags": "frag_keyframe+empty_moov"}
ENCODINGS = {
    "h264.mp4": H264,
    "h264.m4v": H264,
    "fragmented.mp4": (*H264, FRAGMENTED),
    "fragmented-open-gop.mp4": (*OPEN_GOP_HEVC, FRAGMENTED),
    "fragmented-with-index.mp4": (*H264, {"movflags": "dash+global_sidx"}),
    "intra-refresh.mp4": INTRA_REFRESH_H264,
    "open-gop-h264.mov": OPEN_GOP_H264,
    "open-gop-hevc.mov": OPEN_GOP_HEVC,
    "mpeg4.3gp": MPEG4,
    "open-gop-hevc.mkv": OPEN_GOP_HEVC,
    "no-index.mkv": (*H264, {"live": "1"}),
    "vp8.webm": ("libvpx", {"g": "12", "cpu-used": "8"}),
    "vp9.webm": ("libvpx-vp9", {"g": "12", "cpu-used": "8"}),
    "h264.avi": H264,
    "open-gop-h264.avi": OPEN_GOP_H264,
    "mpeg4.avi": MPEG4,
    "mjpeg.avi": ("mjpeg",),
    "h264.mts": H264,
    "long-gop.mts": LONG_GOP_H264,
    "interlaced.mts": (*INTERLACED_H264, None, "tff"),
    "open-gop-hevc.m2ts": OPEN_GOP_HEVC,
    "interlaced-mpeg2.m2ts": (*INTERLACED_MPEG2, None, "bff"),
    "animation.gif": ("gif",),
}
AVI_COPY_ENCODINGS = {
    "copied-h264.mp4": H264,
    "copied-open-gop.mov": OPEN_GOP_H264,
    "copied-mpeg4.mp4": MPEG4,
    "copied-h264.mkv": H264,
}
JOINED_ENCODINGS = {
    "joined-h264.mts": H264,
    "joined-open-gop-hevc.m2ts": OPEN_GOP_HEVC,
    "joined-interlaced.mts": ENCODINGS["interlaced.mts"],
}
RECORDINGS = [(slice(0, 14), 100), (slice(14, 20), 0), (slice(20, 26), 0), (slice(26, None), 500)]
"""The frames of each recording in a joined file, and its first timestamp in seconds."""


def write_joined_recordings(path, images, codec, options, _=None, field_order=None):
    contents = []
    for frames, start_seconds in RECORDINGS:
        container_options = {"output_ts_offset": str(start_seconds)}
        encode_images(path, images[frames], codec, options, container_options, field_order)
        contents.append(path.read_bytes())
    path.write_bytes(b"".join(contents))


def decode_sequentially(path):
    """Return the pixels of every frame of `path`, decoded without `Clip` and without a seek."""
    with av.open(path) as container:
        frames = list(container.decode(video=0))
    if frames[0].interlaced_frame:
        frames = filter_frames(frames, "bwdif", "send_frame")
    return [frame.to_ndarray(format="rgb24", interpolation="BICUBIC") for frame in frames]


@pytest.fixture(scope="module", params=[*ENCODINGS, *AVI_COPY_ENCODINGS, *JOINED_ENCODINGS])
def encoded_clip(request, tmp_path_factory):
    """A clip's path, and a function that returns the index of a frame with identical pixels."""
    name, images = request.param, make_panning_images(FRAME_COUNT)
    path = tmp_path_factory.mktemp("clip") / name
    if name in AVI_COPY_ENCODINGS:
        avi_path = encode_images(path.with_suffix(".avi"), images, *AVI_COPY_ENCODINGS[name])
        copy_stream(avi_path, path)
    elif name in JOINED_ENCODINGS:
        write_joined_recordings(path, images, *JOINED_ENCODINGS[name])
    else:
        encode_images(path, images, *ENCODINGS[name])
    indices = {pixels.tobytes(): index for index, pixels in enumerate(decode_sequentially(path))}
    assert len(indices) == FRAME_COUNT
    return path, lambda frame: frame and indices[frame.decode_pixels().tobytes()]


def test_encodings_cover_every_clip_suffix():
    assert {name[name.rindex(".") :] for name in ENCODINGS} >= CLIP_SUFFIXES


def test_every_timestamp_returns_its_frame(encoded_clip):
    path, get_index = encoded_clip
    with Clip(path) as clip:
        assert clip.duration == pytest.approx(FRAME_COUNT / 25, abs=0.1)
        for index in np.random.default_rng(0).permutation(FRAME_COUNT).tolist():
            frame = clip.get_frame(index / 25)
            assert (get_index(frame), frame.timestamp) == (index, pytest.approx(index / 25))


@pytest.mark.parametrize("direction", [-1, 1])
def test_stepping_returns_adjacent_frame(encoded_clip, direction):
    path, get_index = encoded_clip
    with Clip(path) as clip:
        frames = [clip.get_adjacent_frame(index / 25, direction) for index in range(FRAME_COUNT)]
    expected = [None, *range(FRAME_COUNT - 1)] if direction < 0 else [*range(1, FRAME_COUNT), None]
    assert list(map(get_index, frames)) == expected


@pytest.mark.parametrize("method", [Clip.iter_frames_at, Clip.iter_key_frames])
def test_sampled_frames_match_their_timestamps(encoded_clip, method):
    path, get_index = encoded_clip
    with Clip(path) as clip:
        frames = list(method(clip, np.linspace(0.1, 1.55, 12).tolist()))
    indices = list(map(get_index, frames))
    assert indices == [round(25 * frame.timestamp) for frame in frames]
    assert len(set(indices)) == len(indices) >= (1 if path.suffix == ".gif" else 2)


def test_transport_stream_that_starts_within_gop_decodes_from_next_key_frame(tmp_path):
    path = encode_images(tmp_path / "a.mts", make_panning_images(FRAME_COUNT), *H264)
    expected = decode_sequentially(path)[12:]
    with av.open(path) as container:
        offset = list(container.demux(video=0))[5].pos
    path.write_bytes(path.read_bytes()[offset:])
    with Clip(path) as clip:
        actual = [clip.get_frame(index / 25).decode_pixels() for index in range(len(expected))]
    assert np.array_equal(actual, expected)


def test_transport_stream_is_decoded_past_zeroed_ranges(tmp_path):
    path = encode_images(tmp_path / "a.mts", make_panning_images(FRAME_COUNT), *H264)
    expected = decode_sequentially(path)[-1]
    path.write_bytes((path.read_bytes() + bytes(200_000)) * 2)
    with Clip(path) as clip:
        assert np.array_equal(clip.get_frame((2 * FRAME_COUNT - 1) / 25).decode_pixels(), expected)


@pytest.mark.parametrize("timestamp", [0.02, 9])
def test_timestamp_without_frame_is_an_error(tmp_path, timestamp):
    message = f"Cannot decode a.mp4 at {timestamp:.2f} s: no frame has this timestamp"
    with (
        Clip(encode_images(tmp_path / "a.mp4", make_panning_images(3))) as clip,
        pytest.raises(UserError, match=message),
    ):
        clip.get_frame(timestamp)
