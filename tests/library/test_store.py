import hashlib
import os
import shutil
import sqlite3
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from beautydesk.actions.profiles import find_profile, load_profile, load_snapshot
from beautydesk.actions.train import load_or_train_taste, load_training_features
from beautydesk.analysis.exclusions import filter_snapshot
from beautydesk.analysis.extraction import SIGLIP
from beautydesk.library import backups, cache, history
from beautydesk.library.schema import SCHEMA_VERSION
from beautydesk.photos.find import find_photos
from beautydesk.sorting.decisions import DISMISSED, SKIPPED, Outcome, StatedPreference
from beautydesk.sorting.order import compute_preference_list
from beautydesk.util import cache_keys
from beautydesk.util.digests import compute_directory_fingerprints
from beautydesk.util.errors import CorruptLibraryError, UserError
from beautydesk.workspace import Workspace
from tests.helpers import (
    ROOT,
    SAMPLES,
    create_sorted_profile,
    parse_csv,
    rank_with_starter,
    run_command,
)


@pytest.mark.parametrize("version", range(1, SCHEMA_VERSION + 1))
def test_every_schema_version_opens_without_data_loss(models, version):
    shutil.copyfile(ROOT / f"tests/fixtures/format-{version}.db", backups.get_library_path())
    workspace = Workspace(models)
    snapshot = filter_snapshot(workspace, load_snapshot(workspace, "Fixture"))
    decisions, faces = snapshot.decisions, workspace.library.load_faces()
    ranking = [
        (faces[key].path[-6:-4], decisions.get_bin(key))
        for key in compute_preference_list(decisions)
    ]
    assert ranking == [("02", 8), ("01", 8), ("03", 8), ("04", 2)]
    assert len(decisions.get_keys_in_bin(SKIPPED)) == len(decisions.get_keys_in_bin(DISMISSED)) == 1
    assert {comparison.outcome for comparison in decisions.comparisons.values()} == set(Outcome)
    assert workspace.library.list_directories(snapshot.profile) == ["/photos"]
    assert (
        len(
            set(
                load_or_train_taste(workspace, snapshot).compute_scores(
                    load_training_features(workspace, snapshot).load_all()
                )
            )
        )
        == 4
    )
    assert (len(decisions.flags), len(decisions.adults)) == ((1, 1) if version > 2 else (0, 0))
    assert decisions.trait_preferences == (
        {"smile": StatedPreference.MORE, "sex": StatedPreference.IGNORE} if version > 4 else {}
    )
    assert len(decisions.distinct_pairs) == (version > 4)
    assert workspace.library.get_forgotten_fingerprints() == (
        {hashlib.sha256(b"/photos/private").hexdigest()} if version > 1 else set()
    )


def test_stored_directory_fingerprints_stay_valid(photo_directory):
    real_path = os.path.normcase(photo_directory.resolve())
    assert hashlib.sha256(real_path.encode()).hexdigest() in compute_directory_fingerprints(
        photo_directory
    )


def test_older_profile_file_and_backup_open(empty_workspace):
    old = ROOT / "tests/fixtures/format-1.db"
    before = old.read_bytes()
    assert (
        len(
            empty_workspace.library.load_snapshot(
                load_profile(empty_workspace, old)
            ).decisions.binned_keys
        )
        == 4
    )
    assert old.read_bytes() == before
    backups.find_latest_backup().write_bytes(before)
    backups.recover_library(backups.find_latest_backup())
    assert (
        len(
            empty_workspace.library.load_snapshot(
                find_profile(empty_workspace, "Fixture")
            ).decisions.binned_keys
        )
        == 4
    )


def test_newer_library_is_rejected_unmodified(empty_workspace):
    with closing(sqlite3.connect(empty_workspace.library.path)) as db:
        db.execute("pragma user_version = 99")
    before = empty_workspace.library.path.read_bytes()
    with pytest.raises(UserError, match="newer BeautyDesk"):
        Workspace()
    assert empty_workspace.library.path.read_bytes() == before


@pytest.mark.parametrize("corruption", ["header", "middle", "cut", "emptied"])
def test_recovery_keeps_corrupt_library_and_restores_backup(workspace, faces, corruption):
    snapshot = create_sorted_profile(workspace, faces[:9], range(1, 10)).snapshot
    backups.back_up_library(workspace.library)
    valid_bytes = workspace.library.path.read_bytes()
    corrupt_bytes = {
        "header": b"x" * 200 + valid_bytes[200:],
        "middle": valid_bytes[:8192] + b"x" * 40_000 + valid_bytes[48_192:],
        "cut": valid_bytes[:50_000],
        "emptied": b"",
    }[corruption]
    workspace.library.path.write_bytes(corrupt_bytes)
    with pytest.raises(CorruptLibraryError, match="beautydesk recover"):
        Workspace()
    assert backups.recover_library(backups.find_latest_backup()).read_bytes() == corrupt_bytes
    assert Workspace().library.load_snapshot(snapshot.profile).decisions == snapshot.decisions


def test_corrupt_library_is_not_backed_up(workspace, faces):
    create_sorted_profile(workspace, faces[:9], range(1, 10))
    backups.back_up_library(workspace.library)
    valid_backup = backups.find_latest_backup()
    with workspace.library.path.open("r+b") as file:
        file.seek(8192)
        file.write(b"x" * 40_000)
    with pytest.raises(CorruptLibraryError, match=r"library\.db is damaged"):
        backups.back_up_library(workspace.library)
    assert list(valid_backup.parent.iterdir()) == [valid_backup]


@pytest.mark.parametrize("start", [0, 20_000])
def test_corrupt_cache_is_rebuilt(workspace, start):
    before = rank_with_starter(workspace, *SAMPLES[:2])
    with workspace.cache.path.open("r+b") as file:
        file.seek(start)
        file.write(b"x" * 200_000)
    assert rank_with_starter(workspace, *SAMPLES[:2]) == before


def test_corrupt_cache_entry_is_recomputed(workspace, faces):
    create_sorted_profile(workspace, faces[:3], [2, 5, 9])
    before = rank_with_starter(workspace, *SAMPLES[:2])
    with closing(sqlite3.connect(workspace.cache.path)) as db, db:
        db.execute("update vectors set vector = randomblob(length(vector))")
        db.execute("update tastes set taste = cast(substr(taste, 1, 500) as blob)")
    assert rank_with_starter(workspace, *SAMPLES[:2]) == before


def test_concurrent_cache_creation_succeeds(empty_workspace):
    for _ in range(20):
        empty_workspace.cache.clear()
        with ThreadPoolExecutor(6) as pool:
            assert (
                list(pool.map(lambda _: empty_workspace.cache.load_all_files(), range(6)))
                == [[]] * 6
            )


def test_export_succeeds_when_cache_cannot_be_opened(workspace, faces):
    create_sorted_profile(workspace, faces[:2], [2, 9])
    workspace.cache.clear()
    workspace.cache.path.mkdir()
    assert len(parse_csv(run_command("export").stdout)) == 2


def test_invalid_query_does_not_clear_cache(workspace, faces, monkeypatch):
    monkeypatch.setattr(cache, "_FILES_QUERY", "select nonsense from files")
    with pytest.raises(sqlite3.OperationalError):
        workspace.cache.load_all_files()
    assert len(workspace.cache.load_crops([face.key for face in faces])) == len(SAMPLES)


def test_version_change_invalidates_only_its_entry_kind(workspace, faces, monkeypatch):
    keys, files = [face.key for face in faces], find_photos(SAMPLES).photos
    assert not any(workspace.cache.load_entries(keys, SIGLIP.name, SIGLIP.version + 1))
    assert len(workspace.cache.load_unchanged_photos(files)) == len(SAMPLES)
    monkeypatch.setattr(cache_keys, "DETECTION", cache_keys.DETECTION + 1)
    assert workspace.cache.load_unchanged_photos(files) == []
    entries = workspace.cache.load_entries(keys, SIGLIP.name, SIGLIP.version)
    assert sum(map(bool, entries)) == len(SAMPLES)


def test_daily_and_pre_import_backups_are_retained(empty_workspace, home):
    (directory := home / "data/backups").mkdir()
    day = 24 * 3600 * 10**9
    earlier = [directory / f"library-{time.time_ns() - days * day}.db" for days in range(1, 10)]
    for backup in earlier:
        shutil.copyfile(empty_workspace.library.path, backup)
    backups.back_up_library(empty_workspace.library, before_import=True)
    before_import = backups.find_latest_backup()
    for number in range(6):
        empty_workspace.library.create_profile(str(number))
        backups.back_up_library(empty_workspace.library)
    retained = set(directory.iterdir())
    assert retained >= {before_import, *earlier[:5]}
    assert len(retained) <= 10


def test_history_is_bounded_and_deletes_unreferenced_faces(workspace, faces, monkeypatch):
    monkeypatch.setattr(history, "MAX_STEPS", 2)
    session = create_sorted_profile(workspace, faces[:2], [2, 9])
    session.apply_change(session.snapshot.decisions.clear_placements([faces[0].key]))
    for bin in (3, 4):
        assert faces[0].key in workspace.library.load_faces()
        session.apply_change(session.snapshot.decisions.assign_bin([faces[1].key], bin))
    assert list(workspace.library.load_faces()) == [faces[1].key]
    assert [bool(session.undo_change()) for _ in range(3)] == [True, True, False]


@pytest.mark.skipif(sys.platform == "win32", reason="its folders have no such modes")
def test_directories_have_owner_only_permissions(empty_workspace, home):
    assert {path.stat().st_mode & 0o777 for path in home.iterdir()} == {0o700}
