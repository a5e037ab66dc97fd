import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from beautydesk.util.errors import UserError
from beautydesk.video.clip import Clip
from tests.helpers import load_sample
from tests.video.clips import (
    decode_first_frame,
    encode_hlg,
    encode_images,
    make_portrait,
    write_clip,
)


@pytest.mark.parametrize("codec", ["libx264", "libx265"])
@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_phone_clip_decodes_upright_with_correct_colours(photo_directory, codec, rotation):
    path = write_clip(photo_directory / "a.mov", [make_portrait()] * 2, codec, rotation)
    assert np.abs(decode_first_frame(path) - make_portrait()).mean() < 3


def test_hdr_clip_matches_srgb_source(photo_directory):
    scene = (make_portrait() * 0.8).astype(np.uint8)
    path = write_clip(photo_directory / "a.mov", [encode_hlg(scene)] * 2, "libx265", hdr=True)
    assert np.abs(decode_first_frame(path) - scene).mean() < 3


@pytest.fixture(scope="module")
def variable_rate_clip(tmp_path_factory):
    times = np.cumsum([0, *np.random.default_rng(0).choice([1 / 60, 1 / 30, 0.3], 39)]).tolist()
    grey_frames = [np.full((64, 64, 3), 6 * number, np.uint8) for number in range(40)]
    return write_clip(tmp_path_factory.mktemp("clip") / "a.mp4", grey_frames, times=times), times


@settings(max_examples=40)
@given(number=st.integers(0, 39), direction=st.sampled_from([-1, 1]))
def test_stepping_skips_no_frame_at_variable_rate(variable_rate_clip, number, direction):
    path, times = variable_rate_clip
    with Clip(path) as clip:
        frame = clip.get_adjacent_frame(times[number], direction)
        actual_index = frame and round(frame.decode_pixels().mean() / 6)
    assert actual_index == (number + direction if 0 <= number + direction < 40 else None)


def test_iter_key_frames_yields_only_key_frames(variable_rate_clip):
    path, times = variable_rate_clip
    with Clip(path) as clip:
        frames = clip.iter_key_frames([times[1], times[2], times[25], times[39]])
        assert [round(frame.decode_pixels().mean() / 6) for frame in frames] == [0, 20, 30]


def test_key_frame_interval_is_compared_with_a_duration(tmp_path):
    with Clip(write_clip(tmp_path / "a.mp4", [np.zeros((32, 32, 3), np.uint8)] * 120)) as clip:
        assert [clip.has_key_frames_every(count / 30) for count in (8, 10)] == [False, True]


def test_live_and_motion_photo_clips_are_found(photo_directory):
    clip = write_clip(photo_directory / "live.mov", [make_portrait(5)] * 2)
    for name in ("live.jpg", "motion.jpg", "plain.jpg"):
        load_sample().save(photo_directory / name)
    with (photo_directory / "motion.jpg").open("ab") as file:
        file.write(clip.read_bytes())
    for name in ("live.jpg", "motion.jpg"):
        assert np.array_equal(decode_first_frame(photo_directory / name), decode_first_frame(clip))
    with pytest.raises(UserError, match=r"plain\.jpg: the photo has no embedded clip"):
        Clip(photo_directory / "plain.jpg")


def test_playlist_is_rejected(photo_directory):
    write_clip(photo_directory / "other.mp4", [make_portrait()] * 2)
    (photo_directory / "a.mp4").write_text("ffconcat version 1.0\nfile other.mp4\n")
    with pytest.raises(UserError, match=r"a\.mp4: .* unsupported container"):
        Clip(photo_directory / "a.mp4")


def test_missing_duration_is_computed(photo_directory):
    with av.open(photo_directory / "a.mkv", "w", container_options={"live": "1"}) as container:
        stream = container.add_stream("libx264", rate=30, width=320, height=400)
        for _ in range(31):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(make_portrait())))
        container.mux(stream.encode())
    with Clip(photo_directory / "a.mkv") as clip:
        assert clip.duration == pytest.approx(1, abs=0.05)
        assert clip.get_frame(0.5).timestamp == pytest.approx(0.5, abs=0.02)


def test_duration_excludes_start_offset(tmp_path):
    options = {"output_ts_offset": "50"}
    with Clip(
        encode_images(tmp_path / "a.mkv", [make_portrait()] * 5, "mpeg4", {}, options)
    ) as clip:
        assert clip.duration == pytest.approx(5 / 25)


def test_empty_file_is_an_error(tmp_path):
    (tmp_path / "a.mp4").touch()
    with pytest.raises(UserError, match=r"a\.mp4: the file is empty"):
        Clip(tmp_path / "a.mp4")
