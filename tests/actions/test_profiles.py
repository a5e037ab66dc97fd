import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from beautydesk.actions.profiles import (
    choose_features,
    find_profile,
    load_profile,
    load_snapshot,
    save_profile,
)
from beautydesk.actions.train import load_or_train_taste, load_training_features
from beautydesk.actions.train_moment import train_moment_preference
from beautydesk.analysis.exclusions import filter_snapshot
from beautydesk.analysis.feature_kinds import CLASSIC
from beautydesk.cli import maintenance
from beautydesk.sorting.decisions import DISMISSED, SKIPPED, Change, Flag, Outcome
from beautydesk.taste import personal
from beautydesk.util.errors import Cancelled, UserError
from beautydesk.workspace import Workspace
from tests.helpers import SAMPLES, create_sorted_profile, run_command, scan_paths


def test_profile_round_trips_to_another_workspace(workspace, faces, tmp_path, monkeypatch):
    create_sorted_profile(workspace, faces[10:12], [1, 2], "Someone else's")
    session = create_sorted_profile(workspace, faces[:5], [3, 3, 9, SKIPPED, DISMISSED], "Mine")
    session.apply_change(
        session.snapshot.decisions.compare_faces(faces[0].key, faces[1].key, Outcome.WIN)
    )
    session.apply_change(session.snapshot.decisions.set_flag([faces[7].digest], Flag.REJECT))
    session.apply_change(session.snapshot.decisions.mark_adult(faces[2].key))
    original, file = session.snapshot, tmp_path / "mine.beautydesk"
    save_profile(workspace, original.profile, file)
    assert b"Someone else" not in file.read_bytes()
    taste = load_or_train_taste(workspace, original).to_bytes()
    monkeypatch.setenv("BEAUTYDESK_HOME", str(tmp_path / "elsewhere"))
    other_workspace = Workspace(workspace.models)
    loaded = other_workspace.library.load_snapshot(load_profile(other_workspace, file))
    assert (loaded.decisions, load_or_train_taste(other_workspace, loaded).to_bytes()) == (
        original.decisions,
        taste,
    )
    assert load_profile(other_workspace, file).name == "Mine (2)"


def test_saved_profile_omits_directories_and_dismissed_crops(workspace, photo_directory, tmp_path):
    names = ["holiday/only.jpg", "2023/twin.jpg", "2024/twin.jpg", "family/private.jpg"]
    for name, source in zip(names, SAMPLES, strict=False):
        (photo_directory / name).parent.mkdir()
        shutil.copy(source, photo_directory / name)
    faces = [scan_paths(workspace, photo_directory / name).faces[0] for name in names]
    profile = create_sorted_profile(workspace, faces, [2, 5, 9, DISMISSED]).profile
    workspace.library.add_directory(profile, str(photo_directory))
    workspace.library.update_bookmark(profile, {"recent": [str(photo_directory)]})
    save_profile(workspace, profile, file := tmp_path / "mine.beautydesk")
    crop = workspace.get_crops([faces[3].key])[faces[3].key]
    for marker in (b"photos", b"holiday", b"family", b"private.jpg", crop[-200:-160]):
        assert marker not in file.read_bytes()
    for expected in (b"only.jpg", b"2023/twin.jpg", b"2024/twin.jpg"):
        assert expected in file.read_bytes()


def test_pick_saves_no_crop_or_name_of_other_photos(workspace, faces, tmp_path, monkeypatch):
    def list_saved_faces():
        save_profile(workspace, session.profile, file)
        crops, content = workspace.get_crops([face.key for face in faces[:4]]), file.read_bytes()
        markers = [
            (crops[face.key][-200:-160], Path(face.path).name.encode(), face.digest.encode())
            for face in faces[1:4]
        ]
        return [[marker in content for marker in face_markers] for face_markers in markers]

    session, file = create_sorted_profile(workspace, faces[:1], [5]), tmp_path / "a.beautydesk"
    session.register_faces(faces)
    pairs = session.snapshot.decisions.create_photo_comparisons(
        (faces[1].key, other.key) for other in faces[2:4]
    )
    session.apply_change(
        Change("pick", flags={faces[1].digest: Flag.PICK}, photo_comparisons=pairs)
    )
    assert list_saved_faces() == [[True] * 3, *[[False, False, True]] * 2]
    with monkeypatch.context() as patch:
        patch.setenv("BEAUTYDESK_HOME", str(tmp_path / "elsewhere"))
        other_workspace = Workspace(workspace.models)
        loaded = other_workspace.library.load_snapshot(load_profile(other_workspace, file))
        assert train_moment_preference(other_workspace, loaded) is None
        scan_paths(other_workspace, *(face.path for face in faces[2:4]))
        assert train_moment_preference(other_workspace, loaded) is not None
    session.apply_change(session.snapshot.decisions.set_flag([faces[1].digest], None))
    assert list_saved_faces() == [[False] * 3] * 3


def test_another_profile_is_replaced_only_with_force(workspace, faces, tmp_path):
    def save_as_command(*options):
        maintenance.save_profile.main(
            [str(file), "--profile", "Default", *options], standalone_mode=False
        )

    first, file = create_sorted_profile(workspace, faces[:2], [2, 9]), tmp_path / "a.beautydesk"
    save_as_command()
    first.apply_change(first.snapshot.decisions.assign_bin([faces[0].key], 10))
    save_profile(workspace, workspace.library.rename_profile(first.profile, "Ann"), file)
    create_sorted_profile(workspace, faces[:2], [10, 9])
    content = file.read_bytes()
    with pytest.raises(UserError, match="another profile, named “Ann”"):
        save_as_command()
    assert file.read_bytes() == content
    save_as_command("--force")
    workspace.library.delete_profile(find_profile(workspace, "Default"))
    same_name_profile = create_sorted_profile(workspace, faces[:2], [10, 9]).profile
    with pytest.raises(UserError, match="another profile, named “Default”"):
        save_as_command()
    workspace.library.delete_profile(same_name_profile)
    load_profile(workspace, file)
    save_as_command()


def test_file_without_token_is_replaced_unless_it_disagrees(workspace, faces, tmp_path):
    session, file = create_sorted_profile(workspace, faces[:2], [2, 9]), tmp_path / "a.beautydesk"
    for _ in range(2):
        save_profile(workspace, session.profile, file)
        with closing(sqlite3.connect(file, autocommit=True)) as connection:
            connection.execute("delete from tokens")
    session.apply_change(session.snapshot.decisions.assign_bin([faces[0].key], 10))
    with pytest.raises(UserError, match="--force"):
        save_profile(workspace, session.profile, file)


def test_file_with_another_suffix_is_replaced_only_if_it_is_a_profile(workspace, faces, tmp_path):
    session = create_sorted_profile(workspace, faces[:2], [2, 9])
    save_profile(workspace, session.profile, file := tmp_path / "mine")
    session.apply_change(session.snapshot.decisions.assign_bin([faces[0].key], 10))
    earlier_content = file.read_bytes()
    save_profile(workspace, session.profile, file)
    assert file.read_bytes() != earlier_content
    for other_file in (Path(shutil.copy(SAMPLES[0], tmp_path)), workspace.library.path):
        with pytest.raises(UserError, match="is not a saved profile"):
            save_profile(workspace, session.profile, other_file, force=True)


def test_cancelled_save_keeps_existing_file(workspace, faces, tmp_path):
    profile = create_sorted_profile(workspace, faces[:2], [2, 9]).profile
    (directory := tmp_path / "saved").mkdir()
    (file := directory / "mine.beautydesk").write_text("earlier")

    def raise_cancelled(*_):
        raise Cancelled

    with pytest.raises(Cancelled):
        save_profile(workspace, profile, file, raise_cancelled)
    assert [path.read_text() for path in directory.iterdir()] == ["earlier"]


def test_commands_default_to_only_profile_or_list_profiles(workspace, faces, tmp_path):
    (file := tmp_path / "mine.beautydesk").write_text("good")
    assert "nothing to save" in run_command("save-profile", file, expected_status=1).stderr
    assert (file.read_text(), workspace.library.list_profiles()) == ("good", [])
    create_sorted_profile(workspace, faces[:2], [2, 9], "Mine")
    assert "“Mine”" in run_command("save-profile", file).stderr
    other = workspace.library.create_profile("Other")
    with pytest.raises(UserError, match=r"--profile\. Known profiles: Mine, Other"):
        find_profile(workspace)
    workspace.library.mark_opened(other)
    assert find_profile(workspace) == other


@pytest.mark.parametrize("version", [0, 2, 99])
@pytest.mark.parametrize("table", ["profiles (x)", "_sqlite_migrations (x)", "notes (x)"])
def test_unrelated_database_is_rejected_as_profile(empty_workspace, tmp_path, table, version):
    with closing(sqlite3.connect(tmp_path / "other.db")) as db:
        db.executescript(f"create table {table}; pragma user_version = {version}")
    for file in (tmp_path / "other.db", SAMPLES[0]):
        with pytest.raises(UserError, match="not a BeautyDesk profile"):
            load_profile(empty_workspace, file)


@pytest.mark.parametrize(
    "name", ["x'); drop table profiles; -- <b>", "👩‍🎨", "🫨", "می\u200cپسندم", "Café"]
)
def test_profile_names_are_stored_literally_and_validated(empty_workspace, name):
    profile = empty_workspace.library.create_profile(name)
    assert find_profile(empty_workspace, name.upper().replace("É", "E\u0301")) == profile
    assert profile.name == name
    for invalid_name in (name.upper(), "  ", "\u200c", "a\x1b[2J"):
        with pytest.raises(UserError):
            empty_workspace.library.create_profile(invalid_name)


def test_all_tied_faces_fall_back_to_starter(workspace, faces):
    snapshot = create_sorted_profile(workspace, faces[:6], [5] * 6).snapshot
    assert load_or_train_taste(workspace, snapshot) is personal.load_starter()
    assert "are tied, so the starter taste answers" in run_command("rank", SAMPLES[0]).stderr
    choose_features(workspace, snapshot.profile, CLASSIC)
    assert "are tied" in run_command("rank", SAMPLES[0], expected_status=1).stderr


def test_taste_cache_is_keyed_by_feature_kind(workspace, faces):
    snapshot = create_sorted_profile(workspace, faces[:4], [1, 4, 6, 9]).snapshot
    load_or_train_taste(workspace, snapshot)
    choose_features(workspace, snapshot.profile, CLASSIC)
    classic = load_snapshot(workspace)
    assert classic.revision == snapshot.revision
    assert (
        len(load_or_train_taste(workspace, classic).weights)
        == load_training_features(workspace, filter_snapshot(workspace, classic))
        .load_all()
        .shape[1]
    )
