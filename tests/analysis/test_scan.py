import os
import shutil
import sys

import numpy as np
import pytest
from PIL import Image

from beautydesk.actions.session import Session
from beautydesk.analysis.analyse import PhotoAnalyser
from beautydesk.analysis.extraction import SIGLIP
from beautydesk.analysis.recognise import StoredFaces
from beautydesk.analysis.scan import scan_photos, scan_to_completion
from beautydesk.faces import locate
from beautydesk.photos.find import find_photos
from beautydesk.sorting.decisions import DISMISSED
from beautydesk.util.errors import Cancelled
from beautydesk.util.progress import no_progress
from tests.helpers import (
    SAMPLES,
    UNSAVED_PROFILE,
    create_sorted_profile,
    load_sample,
    rank_with_starter,
    scan_paths,
)
from tests.photos.files import write_dng


@pytest.fixture
def detection_calls(monkeypatch):
    """A list that gains one item per photo on which detection runs."""
    calls, original_locate = [], locate.locate_faces
    monkeypatch.setattr(
        locate, "locate_faces", lambda *args: calls.append(1) or original_locate(*args)
    )
    return calls


def test_bad_files_are_reported_and_scan_continues(empty_workspace, photo_directory):
    shutil.copy(SAMPLES[0], photo_directory / "good.jpg")
    (photo_directory / "empty.jpg").touch()
    (photo_directory / "corrupt.jpg").write_bytes(SAMPLES[1].read_bytes()[:5000])
    Image.new("RGB", (300, 200), "skyblue").save(photo_directory / "sky.png")
    for _ in ("new", "cached"):
        ranking = rank_with_starter(empty_workspace, photo_directory)
        results, skipped = ranking.results, ranking.skipped
        assert [os.path.basename(result.face.path) for result in results] == ["good.jpg"]
        reasons = [reason for _, reason in skipped]
        assert reasons == ["the file is damaged or cut off", "the file is empty", "no face found"]


def test_file_deleted_during_scan_is_skipped(empty_workspace, photo_directory):
    shutil.copy(SAMPLES[0], photo_directory / "a.jpg")
    batches = scan_photos(
        empty_workspace, UNSAVED_PROFILE, [photo_directory], extract_features=False
    )
    next(batches)
    (photo_directory / "a.jpg").unlink()
    assert [r for batch in batches for _, r in batch.skipped] == ["no such file or directory"]


def test_copies_and_moved_photos_are_analysed_once(
    empty_workspace, photo_directory, detection_calls
):
    for name in ("a.jpg", "b.jpg", "c.jpg"):
        shutil.copy(SAMPLES[0], photo_directory / name)
    before = rank_with_starter(empty_workspace, photo_directory).results
    after = rank_with_starter(
        empty_workspace, photo_directory.rename(photo_directory.with_name("moved"))
    ).results
    assert len(detection_calls) == 1
    assert [result.score for result in after] == [before[0].score] * 3


def test_edited_photo_is_reanalysed(empty_workspace, photo_directory):
    scores = []
    for source in SAMPLES[:2]:
        shutil.copy(source, photo_directory / "a.jpg")
        scores.append(rank_with_starter(empty_workspace, photo_directory).results[0].score)
    assert scores[0] != scores[1]


def test_cancelled_scan_resumes(empty_workspace, photo_directory, detection_calls):
    for source in SAMPLES[:12]:
        shutil.copy(source, photo_directory)

    def cancel_halfway(stage, done, total):
        if stage == "Finding faces" and done == 6:
            raise Cancelled

    with pytest.raises(Cancelled):
        scan_to_completion(
            empty_workspace,
            UNSAVED_PROFILE,
            [photo_directory],
            False,
            cancel_halfway,
            extract_features=False,
        )
    detection_calls.clear()
    assert len(scan_paths(empty_workspace, photo_directory, extract_features=False).faces) == 12
    assert len(detection_calls) == 6


def test_score_is_independent_of_other_photos(empty_workspace, photo_directory):
    single_score = rank_with_starter(empty_workspace, SAMPLES[3]).results[0].score
    empty_workspace.cache.clear()
    score_by_path = {
        row.face.path: row.score for row in rank_with_starter(empty_workspace, *SAMPLES[:7]).results
    }
    assert score_by_path[str(SAMPLES[3])] == single_score


def test_one_entry_per_photo_or_per_face(empty_workspace, photo_directory):
    group = Image.new("RGB", (1100, 640), "white")
    group.paste(load_sample(0), (0, 0))
    group.paste(load_sample(1).resize((400, 400)), (680, 100))
    group.save(photo_directory / "group.jpg")
    (largest,) = rank_with_starter(empty_workspace, photo_directory).results
    all_results = rank_with_starter(empty_workspace, photo_directory, all_faces=True).results
    assert sorted(result.face.number for result in all_results) == [1, 2]
    assert (largest.face, largest.taste) in [(result.face, result.taste) for result in all_results]
    assert largest.face.centre[0] < 0.5
    assert rank_with_starter(empty_workspace, photo_directory).results == [largest]


def test_dismissed_face_is_omitted_until_restored(workspace, faces):
    session = create_sorted_profile(workspace, faces[:1], [DISMISSED])
    assert rank_with_starter(workspace, faces[0].path).results == []
    session.apply_change(session.snapshot.decisions.clear_placements([faces[0].key]))
    assert len(rank_with_starter(workspace, faces[0].path).results) == 1


def test_decision_survives_shifted_detection(empty_workspace, monkeypatch):
    (face,) = scan_paths(empty_workspace, SAMPLES[0], extract_features=False).faces
    profile = create_sorted_profile(empty_workspace, [face], [7]).snapshot.profile
    empty_workspace.cache.clear()
    original_locate = locate.locate_faces
    monkeypatch.setattr(
        locate,
        "locate_faces",
        lambda *args: [f._replace(centre=f.centre + 0.01) for f in original_locate(*args)],
    )
    (rescanned,) = scan_paths(empty_workspace, SAMPLES[0], extract_features=False).faces
    assert Session(empty_workspace, profile).snapshot.decisions.get_bin(rescanned.key) == 7


def create_analyser(workspace, all_faces=False, extractor=None):
    return PhotoAnalyser(
        workspace, all_faces, extractor, StoredFaces(workspace.library), no_progress
    )


def test_duplicate_stored_before_original_includes_crop(empty_workspace, photo_directory):
    for name in ("a.jpg", "a copy.jpg"):
        shutil.copy(SAMPLES[0], photo_directory / name)
    analyser = create_analyser(empty_workspace)
    _, copy = map(analyser.analyse_file, find_photos([photo_directory]).photos)
    analyser.store_results([copy])
    assert len(empty_workspace.cache.load_crops([face.key for face in copy.photo.faces])) == 1


def test_coarse_scan_does_not_overwrite_full_scan(empty_workspace, photo_directory):
    Image.fromarray(np.hstack([load_sample(0), load_sample(1)])).save(photo_directory / "two.jpg")
    coarse_analyser = create_analyser(empty_workspace)
    coarse_result = coarse_analyser.analyse_file(find_photos([photo_directory]).photos[0])
    keys = [face.key for face in scan_paths(empty_workspace, photo_directory, all_faces=True).faces]
    coarse_analyser.store_results([coarse_result])
    (cached_photo,) = empty_workspace.cache.load_unchanged_photos([coarse_result.photo.file])
    assert cached_photo.all_faces
    entries = empty_workspace.cache.load_entries(keys, SIGLIP.name, SIGLIP.version)
    assert [bool(entry) for entry in entries] == [True, True]


def test_decoder_import_failure_is_retried(empty_workspace, photo_directory, monkeypatch):
    write_dng(photo_directory / "a.dng", load_sample(0))
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "beautydesk.photos.readers.raw", None)
        ((_, reason),) = scan_paths(
            empty_workspace, photo_directory, extract_features=False
        ).skipped
    assert "decoder could not be loaded" in reason
    assert len(scan_paths(empty_workspace, photo_directory, extract_features=False).faces) == 1
