import errno
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from beautydesk.exchange.copies import CopyReport, copy_photos
from beautydesk.exchange.sidecars import write_sidecars
from beautydesk.photos.decode import Photo
from beautydesk.photos.identity import compute_identity
from beautydesk.ranking.best import exclude_copies
from tests.exchange.rankings import make_result
from tests.helpers import ROOT, SAMPLES
from tests.photos.files import encode_test_jpeg, make_face_image, run_exiftool, write_dng
from tests.test_storage import hide_inodes, read_files


@pytest.fixture
def output_directory(tmp_path):
    (tmp_path / "best").mkdir()
    return tmp_path / "best"


def list_names(directory):
    return sorted(os.listdir(directory))


def test_copying_is_idempotent_and_never_overwrites(output_directory):
    (output_directory / SAMPLES[0].name).write_text("mine")
    for _ in range(2):
        failed = copy_photos(
            [make_result("gone.jpg"), *[make_result(SAMPLES[0])] * 2], output_directory
        ).failed
        assert [path for path, _ in failed] == ["gone.jpg"]
        assert list_names(output_directory) == ["sample-01 (2).jpg", "sample-01.jpg"]
    assert (output_directory / SAMPLES[0].name).read_text() == "mine"
    assert (output_directory / "sample-01 (2).jpg").read_bytes() == SAMPLES[0].read_bytes()
    (output_directory / SAMPLES[0].name).unlink()
    run_exiftool("-Keywords=edited", output_directory / "sample-01 (2).jpg")
    copy_photos([make_result(SAMPLES[0])], output_directory)
    assert list_names(output_directory) == ["sample-01 (2).jpg"]


def test_file_set_is_copied_completely_with_one_stem(photo_directory, output_directory):
    make_face_image().save(photo_directory / "IMG.JPG")
    raw = write_dng(photo_directory / "IMG.DNG", make_face_image()).read_bytes()
    suffixes = [
        ".JPG.supplemental-metadata.json",
        "_HEVC.MOV",
        ".DNG.xmp",
        ".JPG.xmp",
        ".MOV",
        ".aae",
        ".xmp",
    ]
    for suffix in [*suffixes, ".png", ".png.xmp", ".txt", "2.xmp"]:
        (photo_directory / f"IMG{suffix}").write_text(suffix)
    (output_directory / "img.nef").write_text("another camera's")
    for _ in range(2):
        report = copy_photos([make_result(photo_directory / "IMG.JPG")], output_directory)
        assert report.failed == []
        assert list_names(output_directory) == sorted(
            [f"IMG (2){e}" for e in [*suffixes, ".JPG", ".DNG"]] + ["img.nef"]
        )
        assert (output_directory / "IMG (2).DNG").read_bytes() == raw
        (output_directory / "IMG (2).DNG").unlink()  # Simulates an interrupted run.


def test_killed_copy_leaves_no_partial_photo(output_directory):
    script = """
import os, shutil, sys
from pathlib import Path
from beautydesk.exchange.copies import copy_photos
from tests.exchange.rankings import make_result

def exit_during_copy(source, target):
    Path(target).write_bytes(Path(source).read_bytes()[:999])
    os._exit(9)

shutil.copyfile = exit_during_copy
copy_photos([make_result(sys.argv[1])], Path(sys.argv[2]))
"""
    killed = subprocess.run(
        [sys.executable, "-c", script, SAMPLES[0], output_directory], cwd=ROOT, check=False
    )
    assert killed.returncode == 9
    (temporary_path,) = output_directory.iterdir()
    assert temporary_path.suffix == ".part"
    assert not temporary_path.name.startswith(".")  # Samba would keep the photo hidden.
    os.utime(temporary_path, (0, 0))
    (output_directory / ".mine.partial").touch()
    os.utime(output_directory / ".mine.partial", (0, 0))
    copy_photos([make_result(SAMPLES[0])], output_directory)
    assert list_names(output_directory) == [".mine.partial", SAMPLES[0].name]


def test_copying_continues_after_chmod_and_disk_full_errors(output_directory, monkeypatch):
    copyfile = shutil.copyfile

    def raise_permission_error(*arguments, **options):
        raise PermissionError(errno.EPERM, "Operation not permitted")

    def copy_until_disk_full(source, target):
        copyfile(source, target)
        if source == str(SAMPLES[1]):
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "chmod", raise_permission_error)
    monkeypatch.setattr(shutil, "copyfile", copy_until_disk_full)
    failed = copy_photos([make_result(path) for path in SAMPLES[:3]], output_directory).failed
    assert failed == [(str(SAMPLES[1]), "not copied: no space left on device")]
    assert list_names(output_directory) == [SAMPLES[0].name, SAMPLES[2].name]
    assert (output_directory / SAMPLES[0].name).stat().st_mtime == pytest.approx(
        SAMPLES[0].stat().st_mtime, abs=2
    )


def test_copies_are_not_ranked_with_originals(photo_directory):
    (output_directory := photo_directory / "best").mkdir()
    original = make_result(photo_directory / "a.jpg", digest="a")
    unique = make_result(output_directory / "b.jpg", digest="b")
    results = [original, make_result(output_directory / "a.jpg", digest="a"), unique]
    assert exclude_copies(results, output_directory) == [original, unique]


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".dng", ".heic"])
def test_copies_embed_stars(photo_directory, output_directory, suffix):
    photo = photo_directory / f"a{suffix}"
    if suffix == ".dng":
        write_dng(photo, make_face_image(), encode_test_jpeg(make_face_image()))
    else:
        make_face_image().save(photo)
    if suffix != ".png":
        run_exiftool("-XMP:Subject=été", photo)
    original = photo.read_bytes()
    for score in (3, 9):
        report = copy_photos([make_result(photo, score)], output_directory, write_stars=True)
        assert report.failed == []
    output = run_exiftool(
        "-a", "-s3", "-Rating", "-Subject", "-Warning", "-Error", output_directory / photo.name
    )
    assert output.split() == (["5"] if suffix == ".png" else ["5", "été"])
    assert list_names(output_directory) == [photo.name, *["a.xmp"][: suffix == ".dng"]]
    assert compute_identity(output_directory / photo.name) == compute_identity(photo)
    with Photo(photo) as before, Photo(output_directory / photo.name) as after:
        assert (before.decode_pixels() == after.decode_pixels()).all()
    assert photo.read_bytes() == original


def test_copy_prefers_user_stars_to_app_stars(photo_directory, output_directory):
    make_face_image().save(photo_directory / "a.jpg")
    run_exiftool("-XMP:Rating=5", photo_directory / "a.jpg.xmp")
    copy_photos([make_result(photo_directory / "a.jpg", 1)], output_directory, write_stars=True)
    assert run_exiftool("-s3", "-Rating", output_directory / "a.jpg") == "5\n"


def test_photo_without_app_stars_is_never_rewritten(photo_directory, output_directory):
    for directory in (photo_directory, output_directory):
        shutil.copyfile(SAMPLES[0], directory / "a.jpg")
    write_sidecars([make_result(photo_directory / "a.jpg")])
    for directory in (photo_directory, output_directory):
        report = copy_photos([make_result(photo_directory / "a.jpg")], directory, write_stars=True)
        assert report.failed == []
        assert list_names(directory) == ["a.jpg", "a.jpg.xmp"]
        assert (directory / "a.jpg").read_bytes() == SAMPLES[0].read_bytes()


def test_motion_photo_keeps_single_rdf_description(photo_directory, output_directory):
    make_face_image().save(photo_directory / "a.jpg")
    run_exiftool("-XMP-GCamera:MicroVideo=1", photo_directory / "a.jpg")
    copy_photos([make_result(photo_directory / "a.jpg")], output_directory, write_stars=True)
    assert (output_directory / "a.jpg").read_bytes().count(b"<rdf:Description") == 1
    assert run_exiftool("-s3", "-Rating", "-MicroVideo", output_directory / "a.jpg").split() == [
        "4",
        "1",
    ]


def test_samsung_heic_embeds_stars_and_keeps_clip(photo_directory, output_directory):
    make_face_image().save(photo := photo_directory / "a.heic")
    image = photo.read_bytes()
    pointer = b"mpv2" + (len(image) + 8).to_bytes(4)
    photo.write_bytes(image + b"\0\0\0\x0cmpvdclip" + b"\0\0\0\x14sefd" + pointer + b"SEFT")
    assert copy_photos([make_result(photo)], output_directory, write_stars=True).notes == []
    copy = (output_directory / "a.heic").read_bytes()
    assert run_exiftool("-s3", "-XMP:Rating", output_directory / "a.heic") == "4\n"
    assert compute_identity(output_directory / "a.heic") == compute_identity(photo)
    assert copy[int.from_bytes(copy[-8:-4]) :].startswith(b"clip")


def test_failure_to_embed_stars_is_reported(photo_directory, output_directory):
    data = encode_test_jpeg(make_face_image())
    (photo_directory / "a.jpg").write_bytes(data.replace(b"\xff\xdb", b"\0\0\xff\xdb", 1))
    results = [make_result(photo_directory / "a.jpg")]
    assert len(copy_photos(results, output_directory, write_stars=True).notes) == 1
    assert list_names(output_directory) == ["a.jpg", "a.jpg.xmp"]


def test_macos_lock_flag_is_not_copied(output_directory, monkeypatch):
    def fail_copystat(source, target, **options):
        raise AssertionError("copystat would copy the lock flag to the temporary file")

    monkeypatch.setattr(shutil, "copystat", fail_copystat)
    assert copy_photos([make_result(SAMPLES[0])], output_directory).count == 1


def test_concurrently_created_file_is_not_overwritten(output_directory, monkeypatch):
    copyfile, competing_path = shutil.copyfile, output_directory / SAMPLES[0].name

    def copy_with_race(source, target):
        copyfile(source, target)
        if not competing_path.exists():
            copyfile(SAMPLES[1], competing_path)

    monkeypatch.setattr(shutil, "copyfile", copy_with_race)
    copy_photos([make_result(SAMPLES[0])], output_directory)
    assert competing_path.read_bytes() == SAMPLES[1].read_bytes()
    assert (output_directory / "sample-01 (2).jpg").read_bytes() == SAMPLES[0].read_bytes()


@pytest.mark.parametrize("has_numbered_copy", [False, True])
def test_empty_files_of_an_interrupted_copy_are_repaired(
    photo_directory, output_directory, has_numbered_copy
):
    shutil.copyfile(SAMPLES[0], photo := photo_directory / "a.jpg")
    (photo_directory / "a.aae").write_text("edits")
    stem = "a (2)" if has_numbered_copy else "a"
    for name in ("a.jpg", f"{stem}.aae"):
        (output_directory / name).touch()
    if has_numbered_copy:
        shutil.copyfile(photo, output_directory / "a (2).jpg")
    report = copy_photos([make_result(photo)], output_directory)
    assert (report.count, report.existing_count) == (not has_numbered_copy, has_numbered_copy)
    assert read_files(output_directory) == {
        f"{stem}.jpg": photo.read_bytes(),
        f"{stem}.aae": b"edits",
    }


def test_simultaneous_copies_make_no_duplicates(output_directory):
    results = [make_result(path) for path in SAMPLES[:12]]
    with ThreadPoolExecutor(4) as executor:
        reports = list(executor.map(copy_photos, [results] * 4, [output_directory] * 4))
    assert list_names(output_directory) == [path.name for path in SAMPLES[:12]]
    assert sum(reports, CopyReport()) == CopyReport(count=12, existing_count=36)


def test_starting_a_copy_does_not_remove_another_copys_temporary_file(
    photo_directory, output_directory, monkeypatch
):
    os.utime(photo := shutil.copy(SAMPLES[0], photo_directory), (1e9, 1e9))
    monkeypatch.setattr(os, "fsync", lambda descriptor: copy_photos([], output_directory))
    assert copy_photos([make_result(photo)], output_directory) == CopyReport(count=1)
    assert (output_directory / SAMPLES[0].name).stat().st_mtime == 1e9


def test_file_set_is_copied_without_inodes(photo_directory, output_directory, monkeypatch):
    shutil.copyfile(SAMPLES[0], photo_directory / "a.jpg")
    (photo_directory / "a.aae").write_text("edits")
    hide_inodes(monkeypatch)
    copy_photos([make_result(photo_directory / "a.jpg")], output_directory)
    assert read_files(output_directory) == read_files(photo_directory)
