"""A library, a cache and a profile file that release 1.1.0 wrote, with their photos."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from beautydesk.actions.forget import forget_directory, plan_directory_erasure
from beautydesk.actions.profiles import load_profile, load_snapshot
from beautydesk.actions.train import load_or_train_taste, load_training_features
from beautydesk.analysis.exclusions import filter_snapshot
from beautydesk.analysis.upgrade import migrate_legacy_faces
from beautydesk.sorting.decisions import DISMISSED
from beautydesk.util import resources
from beautydesk.util.directories import get_cache_directory, get_data_directory
from beautydesk.workspace import Workspace
from tests.helpers import ROOT, count_traces, scan_paths, write_exif_tags

RELEASE_DIRECTORY = ROOT / "tests/fixtures/release-1.1.0"
EXPECTED_BINS = {
    "liked": 9,
    "disliked": 2,
    "aside": DISMISSED,
    "rival": 5,
    "restored": None,
    "unsorted": None,
}


def copy_with_relocated_paths(name, target, photos, *tables):
    shutil.copyfile(RELEASE_DIRECTORY / name, target)
    with closing(sqlite3.connect(target)) as db, db:
        for table in tables:
            for (path,) in db.execute(f"select path from {table}").fetchall():
                new_path = bytes(photos / path.decode().removeprefix("/photos").lstrip("/"))
                db.execute(f"update {table} set path = ? where path = ?", [new_path, path])


@pytest.fixture
def album(photo_directory):
    return shutil.copytree(RELEASE_DIRECTORY / "photos", photo_directory / "album")


def install_release_files(album):
    copy_with_relocated_paths(
        "library.db", get_data_directory() / "library.db", album, "faces", "folders"
    )
    shutil.copy(RELEASE_DIRECTORY / "faces-1.db", get_cache_directory())


@pytest.fixture
def upgraded_workspace(models, album):
    install_release_files(album)
    return Workspace(models)


def get_bins_by_name(workspace, directory):
    faces = scan_paths(workspace, directory, extract_features=False).faces
    decisions = load_snapshot(workspace, "Fixture").decisions
    return {Path(face.path).stem: decisions.get_bin(face.key) for face in faces}


def tag_all_photos(directory):
    for photo in directory.iterdir():
        write_exif_tags(photo, rating=5)


def test_release_library_opens_with_all_decisions(upgraded_workspace, album):
    snapshot = load_snapshot(upgraded_workspace)
    assert (len(snapshot.decisions.placements), len(snapshot.decisions.comparisons)) == (4, 1)
    assert upgraded_workspace.library.load_bookmark(snapshot.profile)["mode"] == ["complete"]
    assert not (get_cache_directory() / "faces-1.db").exists()
    assert get_bins_by_name(upgraded_workspace, album) == EXPECTED_BINS
    # No duplicates.
    assert (
        len(
            upgraded_workspace.cache.load_crops(
                list(upgraded_workspace.cache.load_digests_by_key())
            )
        )
        == 6
    )


def test_decisions_survive_tagging_after_upgrade(upgraded_workspace, album):
    migrate_legacy_faces(upgraded_workspace)
    tag_all_photos(album)
    assert get_bins_by_name(upgraded_workspace, album) == EXPECTED_BINS


def test_decisions_survive_move_before_upgrade(upgraded_workspace, album):
    moved = album.rename(album.with_name("moved"))
    migrate_legacy_faces(upgraded_workspace)
    assert get_bins_by_name(upgraded_workspace, moved) == EXPECTED_BINS
    tag_all_photos(moved)
    assert get_bins_by_name(upgraded_workspace, moved) == EXPECTED_BINS


def test_loaded_profile_matches_previously_scanned_photos(empty_workspace, album):
    scan_paths(empty_workspace, album, extract_features=False)
    load_profile(empty_workspace, RELEASE_DIRECTORY / "profile.beautydesk")
    assert get_bins_by_name(empty_workspace, album) == EXPECTED_BINS


def test_upgrade_relocates_sample_faces(models, photo_directory):
    installed = photo_directory / "beautydesk/resources/samples"
    copy_with_relocated_paths(
        "library.db", get_data_directory() / "library.db", installed, "faces", "folders"
    )
    workspace = Workspace(models)
    migrate_legacy_faces(workspace)
    snapshot = filter_snapshot(workspace, load_snapshot(workspace))
    assert workspace.library.list_directories(snapshot.profile) == [
        str(resources.SAMPLES_DIRECTORY)
    ]
    assert {Path(face.path).parent for face in snapshot.faces} == {resources.SAMPLES_DIRECTORY}
    assert (
        len(
            set(
                load_or_train_taste(workspace, snapshot).compute_scores(
                    load_training_features(workspace, snapshot).load_all()
                )
            )
        )
        == 3
    )


@pytest.mark.parametrize("renamed", ["never", "before the upgrade", "after it"])
def test_forget_erases_all_release_data(models, album, home, renamed):
    install_release_files(album)
    with closing(sqlite3.connect(get_cache_directory() / "faces-1.db")) as db:
        patterns = [
            b"liked.jpg",
            *(crop[-200:-160] for (crop,) in db.execute("select jpeg from crops")),
        ]
    assert count_traces(home, patterns) == 7
    if renamed == "before the upgrade":
        album = album.rename(album.with_name("new"))
    upgraded = Workspace(models)
    if renamed == "after it":
        album = album.rename(album.with_name("new"))
    plan = plan_directory_erasure(upgraded, album)
    assert (plan.photo_count, plan.decision_count) == (5, 5)
    forget_directory(upgraded, plan)
    assert count_traces(home, patterns) == 0
    assert load_snapshot(upgraded).decisions.count == 0
    assert upgraded.library.list_directories(load_snapshot(upgraded).profile) == []
