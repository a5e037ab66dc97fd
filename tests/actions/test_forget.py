import os
import shutil
import sys

import pytest

from beautydesk.actions import forget
from beautydesk.actions.forget import delete_profile
from beautydesk.actions.profiles import find_profile, load_snapshot
from beautydesk.actions.rank import rank_photos
from beautydesk.actions.session import Session
from beautydesk.actions.source_directories import add_directory, remove_directory, unmark_forgotten
from beautydesk.analysis.scan import scan_photos
from beautydesk.cli import maintenance
from beautydesk.library import backups
from beautydesk.library.cache import Cache
from beautydesk.library.store import Library
from beautydesk.sorting.decisions import Flag, Outcome
from beautydesk.util.errors import ConcurrentErasureError, UserError
from beautydesk.workspace import Workspace
from tests.helpers import (
    SAMPLES,
    UNSAVED_PROFILE,
    count_traces,
    create_sorted_profile,
    run_command,
    scan_paths,
)

requires_symlinks = pytest.mark.skipif(
    sys.platform == "win32", reason="links need a privilege there"
)


def erase_directory(workspace, directory):
    plan = forget.plan_directory_erasure(workspace, directory)
    forget.forget_directory(workspace, plan)
    return plan.photo_count, plan.decision_count


def populate_directory(directory, sources):
    directory.mkdir()
    for source in sources:
        shutil.copy(source, directory / f"{directory.name}+{source.name}")
    return directory


def bin_two_faces(workspace, directory, name):
    """Bin two faces, and return bytes that identify `directory`: a file name and crops."""
    faces = scan_paths(workspace, directory, extract_features=False).faces
    profile = create_sorted_profile(workspace, faces[:2], [2, 9], name).profile
    add_directory(workspace, profile, directory)
    scan_paths(workspace, directory, extract_features=False, profile=profile)
    backups.back_up_library(workspace.library)
    crops = workspace.get_crops([face.key for face in faces]).values()
    return [f"{name}+".encode(), *(crop[-200:-160] for crop in crops)]


@pytest.fixture
def private_markers(empty_workspace, photo_directory):
    return bin_two_faces(
        empty_workspace, populate_directory(photo_directory / "private", SAMPLES[:3]), "private"
    )


@pytest.fixture
def public_markers(empty_workspace, photo_directory):
    return bin_two_faces(
        empty_workspace,
        populate_directory(photo_directory / "private-not", SAMPLES[3:6]),
        "private-not",
    )


@pytest.mark.parametrize("operation", ["forget", "delete"])
def test_erasure_removes_all_stored_bytes(
    empty_workspace, photo_directory, home, private_markers, public_markers, operation
):
    assert count_traces(home, private_markers) == 4
    if operation == "forget":
        assert erase_directory(empty_workspace, photo_directory / "private") == (3, 2)
    else:
        profile = find_profile(empty_workspace, "private")
        assert forget.plan_profile_erasure(empty_workspace, profile) == forget.ErasurePlan(3, 2)
        forget.delete_profile(empty_workspace, profile)
    assert count_traces(home, private_markers) == 0
    assert count_traces(home, public_markers) == 4
    assert len(load_snapshot(empty_workspace, "private-not").decisions.binned_keys) == 2
    assert len(list((photo_directory / "private").iterdir())) == 3


@pytest.mark.parametrize("empty", ["", " "])
def test_empty_directory_name_is_rejected(
    empty_workspace, photo_directory, home, private_markers, empty
):
    assert (
        "path is empty"
        in run_command("forget", empty, "--yes", cwd=photo_directory, expected_status=1).stderr
    )
    assert count_traces(home, private_markers) == 4


def test_forget_prints_plan_before_confirmation(
    empty_workspace, photo_directory, home, private_markers
):
    stderr = run_command(
        "forget", photo_directory / "private", input="n\n", expected_status=130
    ).stderr
    assert (
        f"{photo_directory / 'private'}: This erases what is stored of 3 photos, and 2 decisions"
        in stderr
    )
    before = sorted((home / "data/backups").iterdir())
    assert (
        "No photos or decisions" in run_command("forget", photo_directory / "typo", "--yes").stderr
    )
    assert sorted((home / "data/backups").iterdir()) == before
    assert count_traces(home, private_markers) == 4


@pytest.mark.parametrize("directory_name", ["private", "renamed"])
@pytest.mark.parametrize("cache_cleared", [False, True])
def test_renamed_directory_is_erased_by_either_name(
    empty_workspace, photo_directory, home, private_markers, directory_name, cache_cleared
):
    (photo_directory / "private").rename(photo_directory / "renamed")
    if cache_cleared:
        empty_workspace.cache.clear()
    assert erase_directory(empty_workspace, photo_directory / directory_name) == (
        2 if cache_cleared else 3,
        2,
    )
    assert count_traces(home, [*private_markers, os.fsencode(photo_directory / "private")]) == 0


@requires_symlinks
@pytest.mark.parametrize("link_removed", [False, True])
def test_directory_opened_through_symlink_is_erased(
    empty_workspace, photo_directory, home, link_removed
):
    (link := photo_directory / "link").symlink_to(
        populate_directory(photo_directory / "private", SAMPLES[:3])
    )
    markers = bin_two_faces(empty_workspace, link, "private")
    if link_removed:
        link.unlink()
    assert erase_directory(empty_workspace, photo_directory / "private") == (3, 2)
    assert count_traces(home, [*markers, os.fsencode(link)]) == 0


def test_forget_ignores_case_if_file_system_does(
    empty_workspace, photo_directory, home, private_markers
):
    if not (photo_directory / "PRIVATE").exists():
        pytest.skip("this file system tells letter cases apart")
    assert erase_directory(empty_workspace, photo_directory / "PRIVATE") == (3, 2)
    assert count_traces(home, private_markers) == 0


def test_profile_deletion_after_forget_erases_ranked_photos(
    empty_workspace, photo_directory, home, public_markers
):
    profile = empty_workspace.library.create_profile("Ranker")
    ranked = populate_directory(photo_directory / "ranked", SAMPLES[6:8])
    faces = scan_paths(empty_workspace, ranked, extract_features=False, profile=profile).faces
    markers = [
        crop[-200:-160] for crop in empty_workspace.get_crops([face.key for face in faces]).values()
    ]
    empty_workspace.library.update_bookmark(
        profile, {"recent": [str(ranked), str(photo_directory / "private-not")]}
    )
    erase_directory(empty_workspace, photo_directory / "private-not")
    assert empty_workspace.library.load_bookmark(profile) == {"recent": [str(ranked)]}
    assert count_traces(home, markers) == 2
    forget.delete_profile(empty_workspace, profile)
    assert count_traces(home, markers) == 0


@pytest.mark.parametrize(
    ("owner", "step"),
    [(Library, "delete_profile"), (Cache, "retain_photos"), (forget, "back_up_library")],
)
def test_interrupted_profile_deletion_can_be_rerun(
    empty_workspace, photo_directory, home, owner, step
):
    def interrupt_step(*arguments):
        raise KeyboardInterrupt

    directory = populate_directory(photo_directory / "private", SAMPLES[:1])
    faces = scan_paths(empty_workspace, directory, extract_features=False).faces
    profile = create_sorted_profile(empty_workspace, faces, [5], "Ann").profile
    backups.back_up_library(empty_workspace.library)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(owner, step, interrupt_step)
        with pytest.raises(KeyboardInterrupt):
            delete_profile(empty_workspace, profile)
    assert count_traces(home, [os.fsencode(directory)]) == 1
    maintenance.delete_profile.main(["Ann", "--yes"], standalone_mode=False)
    assert count_traces(home, [os.fsencode(directory)]) == 0
    with pytest.raises(UserError, match="no profile named"):
        maintenance.delete_profile.main(["Ann", "--yes"], standalone_mode=False)


def test_concurrent_scan_does_not_restore_erased_data(empty_workspace, photo_directory, home):
    directory = populate_directory(photo_directory / "private", SAMPLES[:12])
    batches = scan_photos(
        Workspace(empty_workspace.models), UNSAVED_PROFILE, [directory], extract_features=False
    )
    next(batch for batch in batches if batch.faces)
    erase_directory(empty_workspace, directory)
    with pytest.raises(ConcurrentErasureError):
        list(batches)
    assert count_traces(home, [b"private+"]) == 0
    assert empty_workspace.cache.load_digests_by_key() == {}


def test_forget_erases_all_decision_types_and_undo_history(
    empty_workspace, photo_directory, home, private_markers
):
    session = Session(empty_workspace, find_profile(empty_workspace, "private"))
    faces = scan_paths(empty_workspace, photo_directory / "private", extract_features=False).faces
    session.register_faces(faces)
    pair = session.snapshot.decisions.binned_keys
    for make_change in (
        lambda decisions: decisions.compare_faces(*pair, Outcome.WIN),
        lambda decisions: decisions.clear_placements(pair),
        lambda decisions: decisions.set_flag([faces[2].digest], Flag.PICK),
        lambda decisions: decisions.mark_adult(faces[2].key),
    ):
        session.apply_change(make_change(session.snapshot.decisions))
    assert erase_directory(empty_workspace, photo_directory / "private") == (3, 3)
    assert session.undo_change() is None
    assert count_traces(home, [*private_markers, *(face.digest.encode() for face in faces)]) == 0


def test_forgotten_directory_is_skipped_until_unmarked(
    empty_workspace, photo_directory, home, private_markers, public_markers
):
    erase_directory(empty_workspace, photo_directory / "private")
    parent_scan = scan_paths(empty_workspace, photo_directory, extract_features=False)
    assert len(parent_scan.faces) == 3
    assert [path for path, reason in parent_scan.skipped if "forgotten" in reason] == [
        str(photo_directory / "private")
    ]
    assert (
        scan_paths(empty_workspace, photo_directory / "private", extract_features=False).faces == []
    )
    assert count_traces(home, private_markers) == 0
    unmark_forgotten(empty_workspace, [photo_directory / "private"])
    assert len(scan_paths(empty_workspace, photo_directory, extract_features=False).faces) == 6


def test_forgetting_copy_keeps_decisions_on_original(
    empty_workspace, photo_directory, home, private_markers
):
    shutil.copytree(photo_directory / "private", photo_directory / "duplicates")
    scan_paths(empty_workspace, photo_directory / "duplicates", extract_features=False)
    assert (
        forget.plan_directory_erasure(empty_workspace, photo_directory / "private").retained_count
        == 3
    )
    assert erase_directory(empty_workspace, photo_directory / "private") == (0, 0)
    assert len(load_snapshot(empty_workspace).decisions.binned_keys) == 2
    assert count_traces(home, [os.fsencode(photo_directory / "private")]) == 0


def test_forget_erases_earlier_versions_of_edited_photos(
    empty_workspace, photo_directory, home, private_markers
):
    for number, path in enumerate((photo_directory / "private").iterdir()):
        shutil.copy(SAMPLES[10 + number], path)
    scan_paths(empty_workspace, photo_directory, extract_features=False)
    erase_directory(empty_workspace, photo_directory / "private")
    assert count_traces(home, private_markers) == 0


def test_face_binned_by_another_profile_is_retained(workspace, faces):
    first, other = (
        create_sorted_profile(workspace, faces[:2], [2, 9], name).snapshot for name in "ab"
    )
    forget.delete_profile(workspace, first.profile)
    assert len(workspace.library.load_crops(other.decisions.binned_keys)) == 2


def test_removing_source_directory_erases_nothing(
    empty_workspace, photo_directory, home, private_markers
):
    profile = find_profile(empty_workspace, "private")
    remove_directory(empty_workspace, profile, str(photo_directory / "private"))
    assert empty_workspace.library.list_directories(profile) == []
    assert len(load_snapshot(empty_workspace).decisions.binned_keys) == 2
    assert count_traces(home, private_markers) == 4


def test_old_backups_are_deleted_only_after_new_backup(
    empty_workspace, photo_directory, home, private_markers, monkeypatch
):
    def raise_disk_full(*_):
        raise UserError("The disk is full.")

    with monkeypatch.context() as patch:
        patch.setattr(backups, "_copy_library", raise_disk_full)
        with pytest.raises(UserError, match="older backups keep it"):
            erase_directory(empty_workspace, photo_directory / "private")
    assert backups.find_latest_backup()
    backups.back_up_library(empty_workspace.library)
    assert count_traces(home, private_markers) == 0


def test_deleting_large_profile_keeps_cache_of_small_one(workspace, faces, home, monkeypatch):
    large = create_sorted_profile(workspace, faces[1:], [5] * 59, "large")
    create_sorted_profile(workspace, faces[:1], [5], "small")
    small = load_snapshot(workspace, "small")
    before = rank_photos(workspace, small, [faces[0].path]).results
    delete_profile(workspace, large.profile)
    assert count_traces(home, [face.digest.encode() for face in faces[1:]]) == 0
    monkeypatch.delattr(type(workspace.models), "load_detector")
    assert rank_photos(workspace, small, [faces[0].path]).results == before
