"""Cached and partial rankings agree with a first, complete one."""

import os
from dataclasses import replace

import pytest
from PIL import Image

from beautydesk.actions.forget import forget_directory, plan_directory_erasure
from beautydesk.actions.profiles import load_snapshot
from beautydesk.actions.rank import rank_photos
from beautydesk.actions.session import Session
from beautydesk.analysis.cached_metrics import get_embedding_metrics_version
from beautydesk.analysis.scan import Scanner
from beautydesk.culling import exclusion_rules
from beautydesk.culling.exclusion_rules import ExclusionReason
from beautydesk.library.cache_rows import PersonExclusion
from beautydesk.library.database import open_database
from beautydesk.ranking import pipeline, score_cache, scores, table_cache
from beautydesk.ranking.scores import PreferenceModels
from beautydesk.sorting.decisions import Change
from beautydesk.taste.personal import load_starter
from beautydesk.util.cache_keys import derive_version
from beautydesk.util.errors import CacheMissError
from beautydesk.util.progress import no_progress
from tests.helpers import (
    count_traces,
    load_sample,
    rank_with_starter,
    scan_paths,
    write_unique_copy,
)


@pytest.fixture
def album(photo_directory):
    for number in range(3):
        write_unique_copy(number, photo_directory / f"Zoë-{number}.jpg")
    Image.new("RGB", (300, 200), "teal").save(photo_directory / "sky.jpg")
    (photo_directory / "empty.jpg").touch()
    (photo_directory / "a.psd").touch()
    return photo_directory


@pytest.fixture
def small_blocks(monkeypatch):
    """Cache the scores of any directory, and its face table in several blocks."""
    monkeypatch.setattr(table_cache, "_MIN_NEW_ROWS", 1)
    monkeypatch.setattr(score_cache, "MIN_CACHED_ROWS", 1)
    monkeypatch.setattr(table_cache, "_PHOTOS_PER_BLOCK", 2)


@pytest.fixture
def scanned_names(monkeypatch):
    """The names of the files that were passed to the scanner, and so not loaded from a block."""
    names, scan_files = set(), Scanner.scan_files

    def record_names(scanner, files, all_faces):
        names.update(os.path.basename(file.path) for file in files)
        return scan_files(scanner, files, all_faces)

    monkeypatch.setattr(Scanner, "scan_files", record_names)
    return names


def rank_without_blocks(workspace, directory, all_faces=False):
    with open_database(workspace.cache.path) as db:
        db.executescript("delete from face_tables; delete from scores")
    return rank_with_starter(workspace, directory, all_faces=all_faces)


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("all_faces", [False, True])
def test_cached_table_omits_only_changed_files(empty_workspace, album, scanned_names, all_faces):
    group = Image.new("RGB", (800, 400))
    for index in range(2):
        group.paste(load_sample(5 + index).resize((400, 400)), (400 * index, 0))
    group.save(album / "group.jpg")
    first = rank_with_starter(empty_workspace, album, all_faces=all_faces)
    scanned_names.clear()
    assert rank_with_starter(empty_workspace, album, all_faces=all_faces) == first
    assert scanned_names == {"empty.jpg"}

    (album / "Zoë-0.jpg").unlink()
    write_unique_copy(9, album / "Zoë-1.jpg")
    renamed = album.rename(album.with_name("renamed"))
    changed = rank_with_starter(empty_workspace, renamed, all_faces=all_faces)
    assert scanned_names == {"empty.jpg", "Zoë-1.jpg"}
    assert changed == rank_without_blocks(empty_workspace, renamed, all_faces)


@pytest.mark.usefixtures("small_blocks")
def test_cached_table_follows_exclusions_and_adult_marks(empty_workspace, album, monkeypatch):
    face = rank_with_starter(empty_workspace, album).results[0].face
    empty_workspace.cache.store_person_exclusions(
        get_embedding_metrics_version(), {face.key: PersonExclusion(ExclusionReason.CHILD, 9)}
    )
    assert [item.face for item in rank_with_starter(empty_workspace, album).exclusions] == [face]
    monkeypatch.setattr(exclusion_rules, "CHILD_MARGIN", -1)
    session = Session(empty_workspace, empty_workspace.library.create_profile("Ann"))
    assert not rank_photos(empty_workspace, session.snapshot, [album]).results
    session.register_faces([face])
    session.apply_change(Change("mark as adult", adults={face.key: True}))
    ranking = rank_photos(empty_workspace, session.snapshot, [album])
    assert [result.face for result in ranking.results] == [face]


@pytest.mark.usefixtures("small_blocks")
def test_cached_table_omits_reanalysed_photos(empty_workspace, album, scanned_names):
    rank_with_starter(empty_workspace, album)
    scan_paths(empty_workspace, album / "Zoë-2.jpg", all_faces=True)
    scanned_names.clear()
    rank_with_starter(empty_workspace, album)
    assert scanned_names == {"empty.jpg", "Zoë-2.jpg"}


@pytest.mark.usefixtures("small_blocks")
def test_corrupt_block_is_ignored(empty_workspace, album):
    first = rank_with_starter(empty_workspace, album)
    with (
        open_database(empty_workspace.cache.path) as db,
        db.conn.blobopen("face_tables", "block", 1) as block,
    ):
        block[100:200] = bytes(100)
    assert rank_with_starter(empty_workspace, album) == first


@pytest.mark.usefixtures("small_blocks")
def test_cached_table_with_missing_crops_is_dropped(empty_workspace, album):
    first = rank_with_starter(empty_workspace, album)
    with open_database(empty_workspace.cache.path) as db:
        db.executescript("delete from crops; delete from vectors; delete from scores")
    with pytest.raises(CacheMissError):
        rank_with_starter(empty_workspace, album)
    assert rank_with_starter(empty_workspace, album) == first


@pytest.mark.usefixtures("small_blocks")
def test_cached_scores_are_reused_only_with_same_models(empty_workspace, album, monkeypatch):
    table, starter = rank_with_starter(empty_workspace, album).state.table, load_starter()
    models = PreferenceModels(replace(starter, bias=starter.bias + 1))
    rescored = scores.score_faces(empty_workspace, table, models)
    assert (rescored.taste_scores > table.taste_scores).tolist() == table.is_scored.tolist()
    monkeypatch.delattr(scores, "load_features")
    cached = scores.score_faces(empty_workspace, table[::-1], models)
    assert cached.taste_scores.tolist() == rescored.taste_scores[::-1].tolist()


@pytest.mark.parametrize("margin", [exclusion_rules.CHILD_MARGIN, -1])
def test_unchanged_directory_is_ranked_without_models(empty_workspace, album, monkeypatch, margin):
    monkeypatch.setattr(exclusion_rules, "CHILD_MARGIN", margin)
    first = rank_with_starter(empty_workspace, album)
    monkeypatch.setattr(empty_workspace, "models", None)
    assert rank_with_starter(empty_workspace, album) == first


def test_changed_files_are_noticed(empty_workspace, album):
    assert len(rank_with_starter(empty_workspace, album).results) == 3
    (album / "Zoë-0.jpg").unlink()
    assert len(rank_with_starter(empty_workspace, album).results) == 2
    write_unique_copy(9, album / "sky.jpg")
    assert len(rank_with_starter(empty_workspace, album).results) == 3


def test_window_and_command_rankings_are_equal(empty_workspace, album):
    models, snapshot = PreferenceModels(load_starter()), load_snapshot(empty_workspace)
    *partial, last = pipeline.rank_directory(
        empty_workspace, snapshot, [album], lambda: models, False, no_progress
    )
    assert partial
    assert last.is_complete
    ranking = rank_with_starter(empty_workspace, album)
    assert last.state.build_results(last.state.subject_mask) == ranking.results + ranking.unscored


@pytest.mark.usefixtures("small_blocks")
def test_forget_erases_every_path(empty_workspace, album, home):
    digest = rank_with_starter(empty_workspace, album).results[0].face.digest
    forget_directory(empty_workspace, plan_directory_erasure(empty_workspace, album))
    assert count_traces(home, ["Zoë".encode(), digest.encode()]) == 0


def test_version_follows_revision_inputs_and_file_content(tmp_path):
    (path := tmp_path / "weights").write_bytes(b"old")
    versions = {
        derive_version(1, path),
        derive_version(2, path),
        derive_version(1, path, revision=2),
    }
    path.write_bytes(b"new")
    assert len({*versions, derive_version(1, path)}) == 4
