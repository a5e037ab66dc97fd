"""A photo is identified by its image data, so decisions survive metadata changes."""

import os
import shutil
import sqlite3
import sys
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageOps

from beautydesk.actions.profiles import load_profile, load_snapshot, save_profile
from beautydesk.analysis import analyse
from beautydesk.analysis.exclusions import filter_snapshot
from beautydesk.analysis.recognise import is_source_photo_unchanged
from beautydesk.faces import locate
from beautydesk.faces.face import create_face, is_same_position
from beautydesk.photos import find
from beautydesk.sorting.decisions import DISMISSED, Change, Flag
from beautydesk.workspace import Workspace
from tests.helpers import (
    SAMPLES,
    create_sorted_profile,
    load_sample,
    rank_with_starter,
    scan_paths,
    write_exif_tags,
)


@pytest.fixture
def two_face_photo(photo_directory):
    group = Image.new("RGB", (1100, 700), "white")
    group.paste(load_sample(0), (0, 0))
    group.paste(load_sample(1).resize((420, 420)), (660, 250))
    group.save(photo_directory / "pair.jpg", quality=90)
    return photo_directory / "pair.jpg"


def detect_all_faces(workspace, photo):
    return scan_paths(workspace, photo, all_faces=True, extract_features=False).faces


@pytest.mark.parametrize("tags", [{"rating": 4}, {"orientation": 6}, {"orientation": 2}])
def test_decisions_survive_tagging(empty_workspace, two_face_photo, tags):
    faces = detect_all_faces(empty_workspace, two_face_photo)
    session = create_sorted_profile(empty_workspace, faces, [8, DISMISSED])
    session.apply_change(session.snapshot.decisions.set_flag([faces[0].digest], Flag.PICK))
    write_exif_tags(two_face_photo, **tags)
    rescanned = detect_all_faces(empty_workspace, two_face_photo)
    snapshot = load_snapshot(empty_workspace)
    assert [snapshot.decisions.get_bin(face.key) for face in rescanned] == [8, DISMISSED]
    assert snapshot.decisions.flags[rescanned[0].digest] == Flag.PICK
    assert filter_snapshot(empty_workspace, snapshot).faces == rescanned[:1]
    assert is_source_photo_unchanged(rescanned[0])


def write_tags_preserving_mtime(photo, keeps_inode, **tags):
    """Write `tags` as `exiftool -P` does, and assert that the size and mtime are unchanged."""
    before = photo.stat()
    target = photo if keeps_inode else shutil.copy(photo, photo.with_suffix(".tmp"))
    write_exif_tags(target, **tags)
    os.replace(target, photo)
    os.utime(photo, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (photo.stat().st_size, photo.stat().st_mtime_ns) == (before.st_size, before.st_mtime_ns)


@pytest.mark.parametrize("keeps_inode", [False, True])
def test_change_with_same_size_and_mtime_is_detected(empty_workspace, two_face_photo, keeps_inode):
    if keeps_inode and sys.platform == "win32":
        pytest.skip("os.stat reports no change time on Windows")
    write_exif_tags(two_face_photo, orientation=1)
    before = detect_all_faces(empty_workspace, two_face_photo)[0]
    write_tags_preserving_mtime(two_face_photo, keeps_inode, orientation=6)
    after = detect_all_faces(empty_workspace, two_face_photo)[0]
    assert (before.orientation, after.orientation) == (1, 6)
    assert is_same_position(before, after, 1100 / 700)


@pytest.mark.parametrize(("platform", "expected_count"), [("win32", 2), ("linux", 1)])
def test_change_stamp_includes_file_id_only_on_windows(monkeypatch, platform, expected_count):
    stats = [SimpleNamespace(st_ctime_ns=10**18, st_ino=2**100 + index) for index in range(2)]
    monkeypatch.setattr(find, "sys", SimpleNamespace(platform=platform))
    stamps = set(map(find.compute_change_stamp, stats))
    assert len(stamps) == expected_count
    assert max(stamps) < 2**63


def test_moved_copied_or_touched_photo_is_not_analysed_again(
    empty_workspace, two_face_photo, tmp_path, monkeypatch
):
    def get_keys(directory):
        return [face.key for face in detect_all_faces(empty_workspace, directory)]

    expected = get_keys(two_face_photo.parent)
    monkeypatch.delattr(locate, "detect_coarse")
    moved = two_face_photo.parent.rename(tmp_path / "moved")
    assert get_keys(moved) == expected
    (moved / two_face_photo.name).chmod(0o600)
    assert get_keys(moved) == get_keys(shutil.copytree(moved, tmp_path / "copy")) == expected
    monkeypatch.delattr(analyse, "compute_identity")
    assert get_keys(moved) == get_keys(tmp_path / "copy") == expected


def test_version_4_cache_keeps_its_analyses(empty_workspace, two_face_photo, monkeypatch):
    expected = detect_all_faces(empty_workspace, two_face_photo)
    with closing(sqlite3.connect(empty_workspace.cache.path, isolation_level=None)) as connection:
        for column in ("change_stamp", "capture_time", "bracket"):
            connection.execute(f"alter table files drop column {column}")
        connection.execute("pragma user_version = 4")
    monkeypatch.delattr(locate, "detect_coarse")
    assert detect_all_faces(empty_workspace, two_face_photo) == expected


def insert_stray_bytes(jpeg):
    data = jpeg.read_bytes()
    jpeg.write_bytes(data.replace(b"\xff\xdb", b"stray\xff\xdb", 1))


@pytest.mark.parametrize(
    ("tags", "clears_cache"),
    [({"rating": 4}, True), ({"orientation": 6}, False), ({"orientation": 2}, False)],
)
def test_decisions_survive_tagging_jpeg_with_stray_bytes(
    empty_workspace, two_face_photo, tags, clears_cache
):
    insert_stray_bytes(two_face_photo)
    faces = detect_all_faces(empty_workspace, two_face_photo)
    session = create_sorted_profile(empty_workspace, faces, [8, 3])
    session.apply_change(session.snapshot.decisions.set_flag([faces[0].digest], Flag.PICK))
    write_exif_tags(two_face_photo, **tags)
    if clears_cache:
        empty_workspace.cache.clear()
    rescanned = detect_all_faces(empty_workspace, two_face_photo)
    snapshot = load_snapshot(empty_workspace)
    assert rescanned[0].digest != faces[0].digest
    assert [snapshot.decisions.get_bin(face.key) for face in rescanned] == [8, 3]
    assert snapshot.decisions.flags[rescanned[0].digest] == Flag.PICK
    assert list(map(snapshot.faces_by_key.get, (face.key for face in faces))) == rescanned


def test_chosen_subject_applies_in_first_ranking_after_tagging(empty_workspace, two_face_photo):
    insert_stray_bytes(two_face_photo)
    faces = detect_all_faces(empty_workspace, two_face_photo)
    session = create_sorted_profile(empty_workspace, faces, [8, 3])
    session.apply_change(Change("choose the subject", subjects={faces[1].key: 1}))
    write_exif_tags(two_face_photo, rating=4)
    (result,) = rank_with_starter(empty_workspace, two_face_photo).results
    assert result.face.key == faces[1].key


@pytest.mark.parametrize(
    ("edit", "expected_bin"), [("rotate", 8), ("retouch", None), ("replace", None)]
)
def test_rating_follows_overwritten_photo_only_if_face_is_unchanged(
    empty_workspace, photo_directory, edit, expected_bin
):
    image, photo, exif = load_sample(0), photo_directory / "a.png", Image.Exif()
    image.save(photo, compress_level=1)
    (face,) = detect_all_faces(empty_workspace, photo)
    create_sorted_profile(empty_workspace, [face], [8])
    if edit == "rotate":
        image, exif[ExifTags.Base.Orientation] = image.transpose(Image.Transpose.ROTATE_90), 6
    elif edit == "retouch":
        x, y = (face.centre * max(image.size)).astype(int).tolist()
        image.paste("white", (x, y, x + 12, y + 12))
    else:
        image = load_sample(1)
    image.save(photo, compress_level=1, exif=exif)
    (face,) = detect_all_faces(empty_workspace, photo)
    assert load_snapshot(empty_workspace).decisions.get_bin(face.key) == expected_bin


def test_rotated_photo_is_not_used_as_face_source(empty_workspace, two_face_photo):
    face = detect_all_faces(empty_workspace, two_face_photo)[0]
    write_exif_tags(two_face_photo, orientation=8)
    assert not is_source_photo_unchanged(face)


def test_profiles_with_different_keys_for_one_face_keep_decisions(
    empty_workspace, tmp_path, photo_directory, monkeypatch
):
    photo = shutil.copy(SAMPLES[0], photo_directory)
    create_sorted_profile(empty_workspace, detect_all_faces(empty_workspace, photo), [3], "Here")
    with monkeypatch.context() as patch:
        patch.setenv("BEAUTYDESK_HOME", str(tmp_path / "elsewhere"))
        original_locate = locate.locate_faces
        patch.setattr(
            locate,
            "locate_faces",
            lambda *args: [
                face._replace(centre=face.centre + 0.01) for face in original_locate(*args)
            ],
        )
        other_workspace = Workspace(empty_workspace.models)
        profile = create_sorted_profile(
            other_workspace, detect_all_faces(other_workspace, photo), [DISMISSED], "There"
        ).profile
        save_profile(other_workspace, profile, tmp_path / "there.beautydesk")
    load_profile(empty_workspace, tmp_path / "there.beautydesk")
    assert len(empty_workspace.library.load_faces()) == 2
    (face,) = detect_all_faces(empty_workspace, photo)
    assert [
        load_snapshot(empty_workspace, name).decisions.get_bin(face.key)
        for name in ("Here", "There")
    ] == [
        3,
        DISMISSED,
    ]


@given(st.integers(1, 8), st.integers(1, 8), st.integers(0, 39), st.integers(0, 24))
def test_position_matches_under_any_two_orientations(first_orientation, second_orientation, x, y):
    def create_oriented_face(orientation, position):
        image = Image.new("L", (40, 25))
        image.putpixel(position, 255)
        image.getexif()[ExifTags.Base.Orientation] = orientation
        upright = ImageOps.exif_transpose(image)
        centre = (np.argwhere(upright)[0, ::-1] + 0.5) / 40
        face = create_face("", 1, centre, 0.02, np.zeros((5, 2)), "", orientation)
        return face, upright.width / upright.height

    face, aspect = create_oriented_face(first_orientation, (x, y))
    assert is_same_position(face, create_oriented_face(second_orientation, (x, y))[0], aspect)
    assert not is_same_position(
        face, create_oriented_face(second_orientation, ((x + 1) % 40, y))[0], aspect
    )
