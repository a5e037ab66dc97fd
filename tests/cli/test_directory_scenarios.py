"""Command tests for duplicates, name collisions, unmounted drives and concurrency."""

import os
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from click.testing import CliRunner

from beautydesk.cli import cli
from beautydesk.culling import exclusion_rules
from beautydesk.sorting.decisions import Flag
from tests.helpers import (
    SAMPLES,
    count_traces,
    create_sorted_profile,
    load_sample,
    parse_csv,
    run_command,
    scan_paths,
    write_ratings,
)
from tests.photos.files import encode_test_jpeg, run_exiftool, write_dng


def invoke_cli(*arguments):
    """Run a command in this process, which is faster than a subprocess."""
    result = CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return result


def get_ranked_names(*arguments):
    rows = parse_csv(invoke_cli("rank", *arguments, "--format", "csv").stdout)
    return sorted(os.path.basename(row["path"]) for row in rows)


def populate_directory(directory, numbers):
    directory.mkdir(parents=True)
    for index, number in enumerate(numbers):
        load_sample(number).resize((400, 400)).save(directory / f"IMG_{index}.jpg")
    return directory


def import_test_ratings(directory, *options):
    ratings = {name: 2 + 3 * index for index, name in enumerate(sorted(os.listdir(directory)))}
    invoke_cli(
        "import",
        write_ratings(directory.parent / "r.csv", ratings),
        "--photos",
        directory,
        *options,
    )


def export_rows():
    return parse_csv(invoke_cli("export").stdout)


def test_missing_cached_crop_is_regenerated(empty_workspace, photo_directory):
    directory = populate_directory(photo_directory / "new", [0])
    shutil.copy(directory / "IMG_0.jpg", directory / "IMG_0 copy.jpg")
    before = get_ranked_names(directory)
    with closing(sqlite3.connect(empty_workspace.cache.path)) as db, db:
        db.executescript("delete from crops; delete from vectors")
    assert get_ranked_names(directory) == before == ["IMG_0 copy.jpg", "IMG_0.jpg"]


@pytest.mark.parametrize("unmounted", ["drive", "drive/Wedding"])
@pytest.mark.parametrize("cache_cleared", [False, True])
def test_forgetting_copies_keeps_unavailable_originals(
    empty_workspace, photo_directory, unmounted, cache_cleared
):
    originals = populate_directory(photo_directory / "drive/Wedding", range(3))
    import_test_ratings(originals)
    invoke_cli("rank", originals, "--copy-to", photo_directory / "drive-Best")
    (photo_directory / unmounted).rename(photo_directory / "elsewhere")
    if cache_cleared:
        invoke_cli("rank", photo_directory / "drive-Best")
        empty_workspace.cache.clear()
    assert (
        f"{originals} is unavailable"
        in invoke_cli("forget", photo_directory / "drive-Best", "--yes").stderr
    )
    assert len(export_rows()) == 3
    invoke_cli("forget", originals, "--yes")
    assert export_rows() == []


def test_forgetting_renamed_directory_erases_deleted_photos(empty_workspace, photo_directory, home):
    directory = populate_directory(photo_directory / "private", range(3))
    import_test_ratings(directory)
    (directory / "IMG_0.jpg").unlink()
    invoke_cli("forget", directory.rename(photo_directory / "renamed"), "--yes")
    assert export_rows() == []
    assert (
        count_traces(
            home, [b"IMG_0", os.fsencode(directory), os.fsencode(photo_directory / "renamed")]
        )
        == 0
    )


@pytest.mark.parametrize("renamed", ["2024", "2024/private"])
def test_forgotten_directory_is_skipped_after_rename(empty_workspace, photo_directory, renamed):
    directory = populate_directory(photo_directory / "2024/private", [0])
    invoke_cli("rank", photo_directory)
    invoke_cli("forget", directory, "--yes")
    (photo_directory / renamed).rename((photo_directory / renamed).with_name("other"))
    assert get_ranked_names(photo_directory) == []
    (moved_directory,) = photo_directory.glob("*/*")
    assert get_ranked_names(moved_directory) == get_ranked_names(photo_directory) == ["IMG_0.jpg"]


def test_moved_source_directory_path_is_updated(empty_workspace, photo_directory):
    import_test_ratings(populate_directory(photo_directory / "old", range(2)))
    (photo_directory / "archive").mkdir()
    invoke_cli("rank", moved := (photo_directory / "old").rename(photo_directory / "archive/new"))
    assert empty_workspace.library.list_directories(empty_workspace.library.list_profiles()[0]) == [
        str(moved)
    ]


def test_concurrent_copies_to_one_directory_lose_no_files(workspace, photo_directory):
    for name, sources in (("a", SAMPLES[:10]), ("b", SAMPLES[10:20])):
        (photo_directory / name).mkdir()
        for index, source in enumerate(sources):
            # The padding, which no decoder reads, makes the two commands overlap in time.
            (photo_directory / name / f"IMG_{index}.jpg").write_bytes(
                source.read_bytes() + bytes(1 << 24)
            )
        invoke_cli("rank", photo_directory / name)
    with ThreadPoolExecutor() as pool:
        list(
            pool.map(
                lambda name: run_command(
                    "rank", photo_directory / name, "--copy-to", photo_directory / "out"
                ),
                "ab",
            )
        )
    copied_contents = {
        path.read_bytes().rstrip(b"\0") for path in (photo_directory / "out").iterdir()
    }
    assert copied_contents == {source.read_bytes() for source in SAMPLES[:20]}


def test_existing_copies_do_not_count_towards_top(empty_workspace, photo_directory):
    source = populate_directory(photo_directory / "source", range(4))
    invoke_cli("rank", source, "--top", 2, "--copy-to", source / "first")
    invoke_cli("rank", source, "--top", 3, "--copy-to", photo_directory / "second")
    assert len(os.listdir(photo_directory / "second")) == 3


def test_top_includes_picks_and_excludes_rejects(empty_workspace, photo_directory):
    source = populate_directory(photo_directory / "source", range(4))
    order = [row["path"] for row in parse_csv(invoke_cli("rank", source, "--format", "csv").stdout)]
    digests = {face.path: face.digest for face in scan_paths(empty_workspace, source).faces}
    session = create_sorted_profile(empty_workspace, [], [])
    for path, flag in ((order[0], Flag.REJECT), (order[3], Flag.PICK)):
        session.apply_change(session.snapshot.decisions.set_flag([digests[path]], flag))
    invoke_cli("rank", source, "--top", 2, "--copy-to", photo_directory / "best")
    assert set(os.listdir(photo_directory / "best")) == {Path(order[1]).name, Path(order[3]).name}


def test_concurrent_first_imports_both_succeed(empty_workspace, photo_directory):
    directories = [
        populate_directory(photo_directory / name, [3 * n, 3 * n + 1])
        for n, name in enumerate("ab")
    ]
    ratings = write_ratings(photo_directory / "r.csv", {"IMG_0.jpg": 2, "IMG_1.jpg": 9})
    with ThreadPoolExecutor() as pool:
        list(
            pool.map(
                lambda directory: run_command("import", ratings, "--photos", directory), directories
            )
        )
    assert len(export_rows()) == 4


def test_unwritable_sidecar_fails_command(empty_workspace, photo_directory):
    directory = populate_directory(photo_directory / "locked", [0])
    (directory / "IMG_0.jpg.xmp").mkdir()  # Permissions do not stop root, who runs CI.
    assert (
        "Stars could not be written"
        in run_command("rank", directory, "--xmp", expected_status=1).stderr
    )


def test_excluded_faces_are_not_saved_or_exported(workspace, faces, photo_directory, monkeypatch):
    session = create_sorted_profile(workspace, faces[:3], [2, 5, 8])
    session.apply_change(session.snapshot.decisions.mark_adult(faces[0].key))
    monkeypatch.setattr(exclusion_rules, "CHILD_MARGIN", -1)  # Excludes every adult.
    invoke_cli("save-profile", photo_directory / "saved.beautydesk")
    crops = workspace.get_crops([face.key for face in faces[:3]])
    assert [count_traces(photo_directory, [crops[face.key][-200:-160]]) for face in faces[:3]] == [
        1,
        0,
        0,
    ]
    assert [row["id"] for row in export_rows()] == [faces[0].key]
    assert len(workspace.library.load_snapshot(session.profile).decisions.placements) == 3


def test_unrelated_raw_with_same_stem_is_not_paired(empty_workspace, photo_directory):
    load_sample(0).save(photo_directory / "IMG_1.JPG")
    write_dng(photo_directory / "IMG_1.dng", load_sample(1), encode_test_jpeg(load_sample(1)))
    run_exiftool("-XMP:Description=Another", photo_directory / "IMG_1.xmp")
    assert get_ranked_names(photo_directory) == ["IMG_1.JPG", "IMG_1.dng"]
    invoke_cli(
        "rank", photo_directory / "IMG_1.JPG", "--xmp", "--copy-to", photo_directory.parent / "best"
    )
    assert set(os.listdir(photo_directory.parent / "best")) == {"IMG_1.JPG", "IMG_1.JPG.xmp"}
    assert run_exiftool("-Description", photo_directory / "IMG_1.JPG.xmp") == ""
    assert run_exiftool("-Rating", photo_directory / "IMG_1.xmp") == ""
    invoke_cli(
        "import",
        write_ratings(photo_directory.parent / "r.csv", {"IMG_1.dng": 9}),
        "--photos",
        photo_directory,
    )
    assert [row["image"] for row in export_rows()] == ["IMG_1.dng"]


def test_google_pixel_raw_is_paired_with_its_jpeg(empty_workspace, photo_directory):
    jpeg = photo_directory / "PXL_1.RAW-01.COVER.jpg"
    raw = photo_directory / "PXL_1.RAW-02.ORIGINAL.dng"
    load_sample(0).save(jpeg)
    write_dng(raw, load_sample(0))
    assert get_ranked_names(photo_directory) == get_ranked_names(photo_directory) == [jpeg.name]
    invoke_cli(
        "import",
        write_ratings(photo_directory.parent / "r.csv", {raw.name: 9}),
        "--photos",
        photo_directory,
    )
    assert [row["image"] for row in export_rows()] == [jpeg.name]


def test_raw_is_ranked_when_paired_jpeg_is_corrupt(empty_workspace, photo_directory):
    load_sample(0).save(jpeg := photo_directory / "a.jpg")
    run_exiftool(
        "-DateTimeOriginal=2024:01:01 10:00:00",
        jpeg,
        write_dng(photo_directory / "a.dng", load_sample(0)),
    )
    jpeg.write_bytes(jpeg.read_bytes()[:5000])
    assert get_ranked_names(photo_directory) == ["a.dng"]
