import os
import shutil
from dataclasses import replace

import click
import cv2
import numpy as np
import pytest
from PIL import Image

from beautydesk.actions.best_take import Compositor
from beautydesk.actions.load_shot import load_shot
from beautydesk.actions.profiles import load_snapshot
from beautydesk.analysis.extraction import SIGLIP, load_features
from beautydesk.cli import arguments, cli
from beautydesk.culling import exclusion_rules
from beautydesk.photos.decode import Photo
from beautydesk.photos.encode import Credits
from beautydesk.transfer.fit import Rejection
from beautydesk.util.errors import UserError
from tests.helpers import create_sorted_profile, read_pixels, run_command, scan_paths
from tests.photos.files import encode_test_jpeg, write_dng
from tests.transfer.takes import CAPTURE_DATE, TakeFactory, measure_eye_error, write_take
from tests.video.clips import write_clip

LEFT, RIGHT, THIRD = 2, 41, 20


@pytest.fixture
def take_factory(workspace):
    return TakeFactory(workspace)


@pytest.fixture
def run_best_take(workspace, monkeypatch, capsys, tmp_path):
    """Return a function that runs the command in this process, and returns its stdout lines."""
    monkeypatch.setattr(arguments, "Workspace", lambda: workspace)

    def run_in_process(*options, output=tmp_path / "best.png"):
        cli(["best-take", *map(str, options), "--output", str(output)], standalone_mode=False)
        return capsys.readouterr().out.splitlines()

    return run_in_process


def test_group_gets_each_persons_open_eyes(take_factory, photo_directory, tmp_path):
    takes = take_factory.write_takes(
        photo_directory, [LEFT, RIGHT], [[LEFT], [RIGHT], [LEFT, RIGHT]]
    )
    output = tmp_path / "best.png"
    result = run_command("best-take", *takes, "--base", takes[0], "--output", output)
    assert result.stdout.splitlines() == [f"Face 1: {takes[1]}", f"Face 2: {takes[0]}"]
    expected, all_points = take_factory.render_take([LEFT, RIGHT])
    pixels, base = read_pixels(output), read_pixels(takes[0])
    assert measure_eye_error(pixels, expected, all_points[0]) < 4
    assert (pixels == base)[:, base.shape[1] // 2 :].all()
    with Photo(output) as photo:
        assert Credits.from_photo(photo).capture_date == CAPTURE_DATE


def test_base_is_the_take_that_needs_the_least_change(take_factory, run_best_take, photo_directory):
    samples = [LEFT, RIGHT, THIRD]
    takes = take_factory.write_takes(photo_directory, samples, [[LEFT, RIGHT], [THIRD]])
    sources = takes[1], takes[1], takes[0]
    assert run_best_take(*takes) == [f"Face {i + 1}: {path}" for i, path in enumerate(sources)]
    result = read_pixels(photo_directory.parent / "best.png")
    assert (result == read_pixels(takes[1]))[:, :600].all()


@pytest.mark.parametrize("difference", ["scene", "person", "time", "no face"])
def test_other_shots_write_nothing(take_factory, run_best_take, tmp_path, difference):
    first = write_take(tmp_path / "a.png", take_factory.render_take([LEFT], [LEFT])[0])
    pixels, _ = take_factory.render_take(
        [RIGHT if difference == "person" else LEFT], seed=int(difference == "scene")
    )
    if difference == "no face":
        pixels[100:-100, 100:-100] = 200
    date = "2024:06:02 11:00:00" if difference == "time" else CAPTURE_DATE
    with pytest.raises(UserError, match=r"b\.png and .*a\.png are not takes of one shot"):
        run_best_take(first, write_take(tmp_path / "b.png", pixels, date))
    assert not (tmp_path / "best.png").exists()


def test_people_who_swapped_positions_keep_their_own_faces(take_factory, workspace, tmp_path):
    paths = [tmp_path / "a.png", tmp_path / "b.png"]
    for path, samples in zip(paths, ([LEFT, RIGHT], [RIGHT, LEFT]), strict=True):
        write_take(
            path, np.pad(take_factory.render_take(samples)[0], ((0, 300), (0, 0), (0, 0)), "edge")
        )
    shot = load_shot(workspace, load_snapshot(workspace), paths).shot
    is_left = [[face.head.points[0, 0] < 380 for face in p.values()] for p in shot.persons]
    assert is_left == [[True, False], [False, True]]


def test_excluded_faces_are_neither_changed_nor_used(
    take_factory, workspace, run_best_take, photo_directory, monkeypatch
):
    takes = take_factory.write_takes(photo_directory, [LEFT, RIGHT], [[LEFT, RIGHT], []])
    snapshot = load_snapshot(workspace)
    faces = scan_paths(workspace, *takes, all_faces=True).faces
    monkeypatch.setattr(exclusion_rules, "CHILD_MARGIN", -1)  # Excludes every adult.
    with pytest.raises(UserError, match="No adult’s face was found"):
        run_best_take(*takes)

    adults = frozenset(face.key for face in faces if face.centre[0] > 0.5)
    snapshot = replace(snapshot, decisions=replace(snapshot.decisions, adults=adults))
    loaded = load_shot(workspace, snapshot, takes)
    assert loaded.shot.find_transfer(0, 0, 1) is Rejection.EXCLUDED
    selection = loaded.shot.select_donors(0)
    assert selection.donors == {1: 1}
    pixels = Compositor(loaded, 0).render_photo(selection)
    assert (pixels == read_pixels(takes[0]))[:, :380].all()


def test_frames_are_excluded_with_the_photo(take_factory, workspace, tmp_path, monkeypatch):
    pixels, _ = take_factory.render_take([LEFT])
    photo = write_take(tmp_path / "photo.jpg", pixels)
    clip = write_clip(tmp_path / "clip.mp4", [pixels] * 2)
    (embedding,) = load_features(workspace, scan_paths(workspace, photo).faces, SIGLIP)

    def classify_photo_as_child(embeddings):
        return exclusion_rules.ExclusionReason.CHILD * (embeddings == embedding).all(1)

    monkeypatch.setattr(exclusion_rules, "classify_exclusions", classify_photo_as_child)
    with pytest.raises(UserError, match="No adult’s face was found"):
        load_shot(workspace, load_snapshot(workspace), [photo], [clip])


def test_raw_file_and_its_jpeg_are_one_take(take_factory, run_best_take, tmp_path):
    paths = []
    for stem, blinking in (("a", [LEFT]), ("b", [])):
        image = Image.fromarray(take_factory.render_take([LEFT], blinking)[0])
        (tmp_path / f"{stem}.jpg").write_bytes(jpeg := encode_test_jpeg(image))
        paths += [write_dng(tmp_path / f"{stem}.dng", image, jpeg), tmp_path / f"{stem}.jpg"]
    assert run_best_take(*paths, "--base", paths[0]) == [f"Face 1: {tmp_path / 'b.jpg'}"]


def test_live_photo_donates_a_frame_of_lower_resolution(take_factory, run_best_take, tmp_path):
    still, (points,) = take_factory.render_take([LEFT], [LEFT])
    expected, _ = take_factory.render_take([LEFT])
    frame = cv2.resize(expected[20:-20, 20:-20], (320, 320), interpolation=cv2.INTER_AREA)
    clip = write_clip(tmp_path / "clip.mp4", [frame] * 2)
    photo = write_take(tmp_path / "motion.jpg", still)
    photo.write_bytes(photo.read_bytes() + clip.read_bytes())
    (line,) = run_best_take(photo)
    assert line.startswith(f"Face 1: {photo} at 0.0")
    assert measure_eye_error(read_pixels(tmp_path / "best.png"), expected, points) < 7


def test_transparency_and_file_date_are_kept(take_factory, run_best_take, tmp_path):
    paths = [tmp_path / "base.png", tmp_path / "donor.png"]
    for path, blinking in zip(paths, ([LEFT], []), strict=True):
        image = Image.fromarray(take_factory.render_take([LEFT], blinking)[0]).convert("RGBA")
        image.paste((10, 20, 30, 100), (0, 0, 40, 40))
        image.save(path)
    os.utime(paths[0], (1e9, 1e9))
    assert run_best_take(*paths, "--base", paths[0]) == [f"Face 1: {paths[1]}"]
    assert (read_pixels(tmp_path / "best.png") == read_pixels(paths[0]))[:60].all()
    assert (tmp_path / "best.png").stat().st_mtime == 1e9


def test_bad_arguments_change_no_file(take_factory, run_best_take, photo_directory, tmp_path):
    takes = take_factory.write_takes(photo_directory, [LEFT], [[LEFT], []])
    existing = shutil.copy(takes[0], tmp_path / "best.png")
    with pytest.raises(UserError, match="add --force"):
        run_best_take(*takes)
    with pytest.raises(UserError, match="is the original"):
        run_best_take(*takes, "--force", output=takes[1])
    with pytest.raises(click.UsageError, match="only one take"):
        run_best_take(takes[0], takes[0], "--force")
    (damaged := tmp_path / "damaged.jpg").write_bytes(b"text")
    with pytest.raises(UserError, match=r"Cannot read .*damaged\.jpg"):
        run_best_take(takes[0], damaged, "--force")
    assert np.array_equal(read_pixels(existing), read_pixels(takes[0]))
    run_best_take(*takes, "--force")
    assert np.array_equal(read_pixels(existing), read_pixels(takes[1]))


def test_base_that_changed_after_loading_is_reported(take_factory, workspace, photo_directory):
    takes = take_factory.write_takes(photo_directory, [LEFT], [[LEFT], []])
    loaded = load_shot(workspace, load_snapshot(workspace), takes)
    shutil.copy(takes[1], takes[0])
    with pytest.raises(UserError, match="changed after it was analysed"):
        Compositor(loaded, 0)


def test_video_alone_gives_a_frame_with_its_date(take_factory, run_best_take, tmp_path):
    frames = [take_factory.render_take([LEFT], blinking)[0] for blinking in ([LEFT], [], [LEFT])]
    tags = {"com.apple.quicktime.creationdate": "2024-06-01T11:00:00+0900"}
    clip = write_clip(tmp_path / "clip.mov", frames, tags=tags)
    assert run_best_take(clip) == [f"Face 1: {clip} at 0.03 s"]
    with Photo(tmp_path / "best.png") as photo:
        assert Credits.from_photo(photo).capture_date == CAPTURE_DATE


def test_choice_follows_the_users_own_moment(
    take_factory, workspace, run_best_take, photo_directory
):
    takes = take_factory.write_takes(photo_directory, [LEFT], [[LEFT], []] * 3)
    assert run_best_take(*takes[:2]) == [f"Face 1: {takes[1]}"]
    faces = sorted(scan_paths(workspace, *takes).faces, key=lambda face: face.path)
    create_sorted_profile(workspace, faces, [9, 2] * 3)
    assert run_best_take(*takes[:2], "--force") == [f"Face 1: {takes[0]}"]
