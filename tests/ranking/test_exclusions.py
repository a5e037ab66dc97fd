"""Every caller agrees on exclusions. The faces are adults', flagged by a lowered margin."""

import io
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from beautydesk.actions.export import export_preference_list
from beautydesk.actions.forget import forget_directory, plan_directory_erasure
from beautydesk.actions.morph_photo import select_adults
from beautydesk.actions.profiles import load_snapshot, save_profile
from beautydesk.actions.rank import rank_photos
from beautydesk.actions.ratings import read_star_import
from beautydesk.analysis.exclusions import decide_exclusions
from beautydesk.analysis.extraction import SIGLIP, load_features
from beautydesk.culling import exclusion_rules
from beautydesk.culling.exclusion_rules import ExclusionReason
from beautydesk.faces.face import Face
from beautydesk.ranking import pipeline
from beautydesk.util.errors import UserError
from beautydesk.util.progress import no_progress
from tests.helpers import (
    SAMPLES,
    count_traces,
    create_sorted_profile,
    load_sample,
    parse_csv,
    rank_with_starter,
    scan_paths,
    write_exif_tags,
)
from tests.ranking.test_moment import write_takes
from tests.ranking.test_rank import compose_side_by_side


def flag_faces(workspace, faces, flagged_count, monkeypatch):
    """Lower the margin until `flagged_count` of `faces` are flagged, and return the others."""
    embeddings = load_features(workspace, faces, SIGLIP)
    for margin in np.arange(0, -0.2, -1e-5):
        monkeypatch.setattr(exclusion_rules, "CHILD_MARGIN", float(margin))
        reasons = exclusion_rules.classify_exclusions(embeddings)
        if np.count_nonzero(reasons) == flagged_count:
            return [face for face, reason in zip(faces, reasons, strict=True) if not reason]
    raise AssertionError(f"No margin flags exactly {flagged_count} faces.")


@pytest.fixture
def unflagged(empty_workspace, photo_directory, monkeypatch):
    """The two of one person's five faces that pass on their own, after Rank has seen all five."""
    faces = scan_paths(empty_workspace, *write_takes(2, photo_directory, 5)).faces
    unflagged_faces = flag_faces(empty_workspace, faces, 3, monkeypatch)
    ranking = rank_with_starter(empty_workspace, photo_directory)
    assert (len(ranking.results), len(ranking.exclusions)) == (0, 5)
    return unflagged_faces


def test_excluded_person_is_not_morphed_or_ranked_alone(empty_workspace, unflagged):
    for face in unflagged:
        with pytest.raises(UserError, match="child"):
            select_adults(empty_workspace, load_snapshot(empty_workspace), [face])
        assert rank_with_starter(empty_workspace, face.path).results == []


def test_excluded_person_is_not_imported_from_stars(empty_workspace, photo_directory, unflagged):
    for face in unflagged:
        write_exif_tags(face.path, rating=5)
    with pytest.raises(UserError, match="child"):
        read_star_import(empty_workspace, load_snapshot(empty_workspace), photo_directory)


def test_excluded_person_is_not_exported_or_saved(empty_workspace, unflagged, tmp_path):
    (adult,) = scan_paths(empty_workspace, SAMPLES[40]).faces
    session = create_sorted_profile(empty_workspace, [adult, *unflagged], [2, 5, 8])
    export_preference_list(empty_workspace, session.snapshot, stream := io.StringIO())
    assert [row["id"] for row in parse_csv(stream.getvalue())] == [adult.key]

    save_profile(empty_workspace, session.profile, target := tmp_path / "saved.beautydesk")
    content = target.read_bytes()
    assert [face.key.encode() in content for face in (adult, *unflagged)] == [True, False, False]


def test_adult_marks_are_applied_last(empty_workspace, photo_directory, unflagged):
    session = create_sorted_profile(empty_workspace, [], [])
    session.register_faces(unflagged)
    session.apply_change(session.snapshot.decisions.mark_adult(*(face.key for face in unflagged)))
    ranking = rank_photos(empty_workspace, session.snapshot, [photo_directory])
    assert {result.face for result in ranking.results} == set(unflagged)
    assert len(ranking.exclusions) == 3
    assert select_adults(empty_workspace, session.snapshot, unflagged[:1]) == unflagged[:1]


def test_partial_ranking_applies_per_person_rule(empty_workspace, photo_directory, monkeypatch):
    faces = scan_paths(empty_workspace, *write_takes(2, photo_directory, 5), all_faces=True).faces
    flag_faces(empty_workspace, faces, 3, monkeypatch)
    load_sample(40).resize((400, 400)).save(photo_directory / "uncached.jpg")
    snapshot = load_snapshot(empty_workspace)
    updates = pipeline.rank_directory(
        empty_workspace, snapshot, [photo_directory], lambda: None, False, no_progress
    )
    partial = next(updates)
    updates.close()
    assert (partial.is_complete, len(partial.exclusions)) == (False, 5)
    assert partial.state.table.is_scored.tolist() == [False] * 5


def test_smaller_face_becomes_subject_when_person_is_excluded(
    empty_workspace, photo_directory, monkeypatch
):
    group = compose_side_by_side(load_sample(2), load_sample(40), side=200)
    group.save(photo_directory / "with-another.jpg")
    write_takes(2, photo_directory, 5)
    faces = scan_paths(empty_workspace, photo_directory).faces
    takes = load_features(
        empty_workspace, [face for face in faces if "with-another" not in face.path][:4], SIGLIP
    )

    def classify_takes_as_children(embeddings):
        return ExclusionReason.CHILD * (embeddings[:, None] == takes).all(2).any(1)

    monkeypatch.setattr(exclusion_rules, "classify_exclusions", classify_takes_as_children)
    ranking = rank_with_starter(empty_workspace, photo_directory)
    subjects = [(Path(result.face.path).stem, result.face.number) for result in ranking.results]
    assert (subjects, len(ranking.exclusions)) == ([("with-another", 2)], 6)
    assert rank_with_starter(empty_workspace, photo_directory) == ranking


def test_forget_erases_per_person_results(empty_workspace, photo_directory, unflagged, home):
    forget_directory(empty_workspace, plan_directory_erasure(empty_workspace, photo_directory))
    assert count_traces(home, [face.key.encode() for face in unflagged]) == 0


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=25)
@given(
    st.lists(st.tuples(st.integers(0, 3), st.integers(0, 2)), min_size=1, max_size=9), st.uuids()
)
def test_single_face_gets_result_of_complete_set(empty_workspace, rows, prefix):
    reasons, person_ids = np.array(rows).T
    faces = [Face(f"{prefix}:{row}", "", 1, b"", "") for row in range(len(rows))]
    expected = decide_exclusions(empty_workspace, faces, reasons, person_ids, is_complete=True)
    assert expected[(reasons & ExclusionReason.CHILD) > 0].all()
    for row, face in enumerate(faces):
        (reason,) = decide_exclusions(empty_workspace, [face], reasons[row : row + 1])
        assert bool(reason) == bool(expected[row])
