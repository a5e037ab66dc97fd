import numpy as np
import pytest

from beautydesk.actions import insights
from beautydesk.actions.evaluate import FEATURES, REGRESSORS, evaluate_method
from beautydesk.actions.rank import rank_photos
from beautydesk.culling import exclusion_rules
from beautydesk.taste.metrics import compute_accuracy
from beautydesk.taste.preferences import Preferences
from beautydesk.util import resources
from beautydesk.util.errors import UserError
from tests.helpers import assign_lightness_bins, create_sorted_profile


@pytest.fixture
def snapshot(workspace, faces):
    return create_sorted_profile(workspace, faces, assign_lightness_bins(faces)).snapshot


@pytest.mark.parametrize("name", ["default", "lab", "eigenfaces", "HOG + gist", *REGRESSORS])
def test_methods_learn_lightness_preference(workspace, snapshot, name):
    assert evaluate_method(workspace, snapshot, name).accuracy > 0.65


def test_regressor_learns_without_alignment(workspace, snapshot):
    assert (
        evaluate_method(workspace, snapshot, "eigenface-regression", aligned=False).accuracy > 0.65
    )


def test_lesion_test_covers_table_1_and_control(workspace, snapshot):
    results = dict(insights.run_lesion_test(workspace, snapshot))
    assert set(FEATURES) < set(results)
    assert len(results) == 13
    assert results["dense-sift+geometry+hog+gist+lab"].accuracy > 0.7
    control = results["shuffled"]
    assert control.accuracy == pytest.approx(0.5, abs=min(0.15, 3 * control.standard_error))


@pytest.mark.parametrize(
    ("bins", "expected"),
    [
        ([], "“Default” has no sorted faces yet. Sort at least 15 first."),
        ([1, 2, 3], "“Default” has 3 sorted faces. Sort 12 more, to reach 15."),
        ([5] * 15, "All 15 sorted faces in “Default” are tied. Move some of them to another bin."),
    ],
)
def test_insufficient_data_error_names_cause_and_next_step(workspace, faces, bins, expected):
    snapshot = create_sorted_profile(workspace, faces[: len(bins)], bins).snapshot
    with pytest.raises(UserError) as error:
        evaluate_method(workspace, snapshot, "hog")
    assert str(error.value) == expected


def test_insufficient_data_error_mentions_excluded_faces(workspace, faces, monkeypatch):
    snapshot = create_sorted_profile(workspace, faces[:20], [2, 9] * 10).snapshot
    monkeypatch.setattr(exclusion_rules, "CHILD_MARGIN", -1)  # Excludes every adult.
    with pytest.raises(UserError, match="0 sorted faces, not counting those that the guard"):
        evaluate_method(workspace, snapshot, "default")


def test_unknown_method_error_lists_valid_methods(workspace, snapshot):
    with pytest.raises(UserError, match="dense-sift"):
        evaluate_method(workspace, snapshot, "hog+magic")


def test_classic_features_rank_held_out_faces(workspace, faces):
    bins = assign_lightness_bins(faces)
    profile = create_sorted_profile(workspace, faces[:40], bins[:40]).snapshot.profile
    classic = workspace.library.load_snapshot(workspace.library.set_features(profile, "classic"))
    results = rank_photos(workspace, classic, [resources.SAMPLES_DIRECTORY]).results
    scores = {ranked.face.key: ranked.taste for ranked in results}
    held_out_scores = np.array([scores[face.key] for face in faces[40:]])
    assert compute_accuracy(Preferences.from_ratings(bins[40:]), held_out_scores) > 0.7


def test_paper_methods_subsample_large_profile(workspace, snapshot, monkeypatch):
    monkeypatch.setattr("beautydesk.actions.evaluate.MAX_PAPER_METHOD_FACES", 40)
    assert len(evaluate_method(workspace, snapshot, "lab").predicted) == 40
    assert len(evaluate_method(workspace, snapshot, "default").predicted) == len(
        snapshot.decisions.binned_keys
    )


def test_mislabelled_face_is_among_top_disagreements(workspace, faces):
    bins = assign_lightness_bins(faces)
    mislabelled = int(bins.argmax())
    bins[mislabelled] = 1
    overview = insights.compute_overview(
        workspace, create_sorted_profile(workspace, faces, bins).snapshot
    )
    assert mislabelled in overview.held_out.find_disagreements()[:3]
    first, *_, last = overview.learning_curve.values()
    assert last.accuracy > first.accuracy


def test_profile_comparison_detects_opposite_tastes(snapshot, workspace, faces):
    opposite = 11 - assign_lightness_bins(faces)
    _, paired_scores, uses_decisions = insights.compare_profiles(
        workspace, snapshot, create_sorted_profile(workspace, faces, opposite, "All").snapshot
    )
    assert (paired_scores.compute_gamma(), uses_decisions) == (-1, True)
    _, paired_scores, uses_decisions = insights.compare_profiles(
        workspace,
        snapshot,
        create_sorted_profile(workspace, faces[:12], opposite[:12], "Few").snapshot,
    )
    assert paired_scores.compute_gamma() < 0
    assert not uses_decisions


def test_profile_comparison_ignores_adult_marks_of_other_profile(workspace, faces, monkeypatch):
    monkeypatch.setattr(exclusion_rules, "CHILD_MARGIN", -1)  # Excludes every adult.
    snapshots = []
    for name, binned in (("Own", faces[:3]), ("Other", faces[2:5])):
        session = create_sorted_profile(workspace, binned, [1, 5, 9], name)
        session.apply_change(session.snapshot.decisions.mark_adult(*(f.key for f in binned)))
        snapshots.append(session.snapshot)
    assert insights.compare_profiles(workspace, *snapshots).scores.faces == faces[:3]


def test_consistency_is_one_for_same_bins_and_none_for_ties(snapshot):
    decisions = snapshot.decisions
    keys = insights.choose_retest_faces(decisions)
    assert len(set(keys)) == 20
    assert (
        insights.compute_consistency(decisions, {key: decisions.get_bin(key) for key in keys}) == 1
    )
    assert insights.compute_consistency(decisions, dict.fromkeys(keys, 5)) is None
