import io

import numpy as np
import pytest
from PIL import ExifTags, Image

from beautydesk.actions.profiles import load_snapshot
from beautydesk.actions.stills import find_stills, save_stills
from beautydesk.analysis.frames import FrameAnalyser
from beautydesk.culling import exclusion_rules
from beautydesk.photos import encode
from beautydesk.util.errors import UserError
from tests.helpers import load_sample, parse_csv, run_command
from tests.video.clips import encode_images, make_portrait, write_clip


def write_clip_with_sharp_middle(path, **options):
    frames = [make_portrait(blur=0 if 24 <= number < 36 else 3) for number in range(60)]
    return write_clip(path, frames, **options)


def test_sharp_frame_is_saved_once_upright_with_clip_date(
    empty_workspace, photo_directory, tmp_path
):
    tags = {"com.apple.quicktime.creationdate": "2024-05-06T07:08:09+0900"}
    clip = write_clip_with_sharp_middle(photo_directory / "me.mov", rotation=90, tags=tags)
    for _ in range(2):
        stdout = run_command("stills", clip, "--to", tmp_path / "out", "--top", 1).stdout
    (still,) = (tmp_path / "out").iterdir()
    assert stdout.strip() == str(still)
    with Image.open(still) as image:
        assert np.abs(np.asarray(image).astype(int) - make_portrait()).mean() < 2.5
        exif = image.getexif().get_ifd(ExifTags.IFD.Exif)
    assert exif[ExifTags.Base.DateTimeOriginal] in ("2024:05:06 07:08:09", "2024:05:06 07:08:10")
    assert exif[ExifTags.Base.OffsetTimeOriginal] == "+09:00"


def test_saved_frames_are_the_scored_frames(empty_workspace, tmp_path, monkeypatch):
    images = [np.roll(make_portrait(), index, axis=0) for index in range(30)]
    clip = encode_images(tmp_path / "a.mts", images, options={"g": "8", "preset": "superfast"})
    scored_pixels, original_call = {}, FrameAnalyser.__call__

    def record_frame(analyser, frame):
        scored_pixels[frame.timestamp] = frame.decode_pixels()
        return original_call(analyser, frame)

    monkeypatch.setattr(FrameAnalyser, "__call__", record_frame)
    stills = find_stills(empty_workspace, load_snapshot(empty_workspace), clip, 3)
    paths = save_stills(clip, [still.seconds for still in stills], tmp_path / "out")
    assert len(paths) == 3
    for still, path in zip(stills, paths, strict=True):
        expected = encode.encode_jpeg(scored_pixels[still.seconds], encode.NO_CREDITS)
        assert np.array_equal(Image.open(path), Image.open(io.BytesIO(expected)))


def test_stills_of_clips_with_one_name_overwrite_nothing(tmp_path):
    clips = [
        write_clip(tmp_path / name, [make_portrait(index)])
        for index, name in enumerate(["a.mov", "a.mp4"])
    ]
    (existing := tmp_path / "a-00m00.000s.jpg").write_bytes(b"edited")
    names = [path.name for clip in clips * 2 for path in save_stills(clip, [0, 0], tmp_path)]
    assert names == ["a-00m00.000s (2).jpg", "a-00m00.000s (3).jpg"] * 2
    assert existing.read_bytes() == b"edited"


def test_clip_with_one_frame_gives_one_still(empty_workspace, tmp_path):
    clip = write_clip(tmp_path / "a.mp4", [make_portrait()])
    (still,) = find_stills(empty_workspace, load_snapshot(empty_workspace), clip, 3)
    assert still.seconds == 0


def test_corrupt_clip_is_reported_and_others_are_processed(
    empty_workspace, photo_directory, tmp_path
):
    valid_clip = write_clip_with_sharp_middle(photo_directory / "good.mp4")
    (photo_directory / "cut.mp4").write_bytes(valid_clip.read_bytes()[:2000])
    result = run_command(
        "stills",
        photo_directory / "cut.mp4",
        valid_clip,
        "--to",
        tmp_path / "out",
        expected_status=1,
    )
    assert "Cannot decode cut.mp4: corrupt, truncated" in result.stderr
    assert len(list((tmp_path / "out").iterdir())) == 3


def test_stills_interleave_adults_and_sample_under_quarter_of_frames(
    empty_workspace, photo_directory, monkeypatch
):
    clip = write_clip(photo_directory / "a.mp4", [make_portrait(0)] * 80 + [make_portrait(41)] * 40)
    calls, original_call = [], FrameAnalyser.__call__
    monkeypatch.setattr(FrameAnalyser, "__call__", lambda *a: calls.append(1) or original_call(*a))
    first, second, *_ = find_stills(empty_workspace, load_snapshot(empty_workspace), clip, 3)
    assert first.seconds < 80 / 30 <= second.seconds
    assert len(calls) < 120 / 4


def test_exclusions_apply_to_clips(empty_workspace, photo_directory, monkeypatch):
    monkeypatch.setattr(exclusion_rules, "CHILD_MARGIN", -1)  # Excludes every adult.
    with pytest.raises(UserError, match="No adult"):
        find_stills(
            empty_workspace,
            load_snapshot(empty_workspace),
            write_clip(photo_directory / "a.mp4", [make_portrait()] * 9),
            3,
        )


def test_rank_reports_clips_except_live_photos(empty_workspace, photo_directory):
    for name in ("party.MOV", "live.mov"):
        write_clip(photo_directory / name, [make_portrait()])
    load_sample().save(photo_directory / "live.jpg")
    result = run_command("rank", photo_directory, "--format", "csv")
    assert len(parse_csv(result.stdout)) == 1
    assert "party.MOV" in result.stderr
    assert "live.mov" not in result.stderr
