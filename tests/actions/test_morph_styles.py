import numpy as np
import pytest

from beautydesk.actions.morph_photo import morph_face
from beautydesk.actions.morph_styles import (
    MorphStyle,
    ObjectiveCache,
    StyleKind,
    list_natural_styles,
)
from beautydesk.actions.profiles import load_snapshot
from beautydesk.analysis import exclusions
from beautydesk.analysis.face_source import FaceSource
from beautydesk.culling.exclusion_rules import ExclusionReason
from beautydesk.morph.fields import SHIFT
from beautydesk.morph.parts import Part
from beautydesk.morph.settings import MorphSettings
from tests.helpers import assign_lightness_bins, create_sorted_profile

OWN, STARTER, RETOUCH = (
    MorphStyle(kind) for kind in (StyleKind.OWN_TASTE, StyleKind.STARTER, StyleKind.RETOUCH)
)


def test_styles_omit_duplicate_tastes(workspace, faces):
    workspace.library.create_profile("Untrained")
    assert list_natural_styles(workspace, load_snapshot(workspace)) == [OWN, RETOUCH]
    own, _, other, classic = (
        create_sorted_profile(workspace, faces[:2], bins, name).snapshot
        for name, bins in {"Own": (1, 9), "Copy": (1, 9), "Other": (9, 1), "Old": (2, 3)}.items()
    )
    workspace.library.set_features(classic.profile, "classic")
    other_style = MorphStyle(StyleKind.OTHER_PROFILE, other.profile)
    assert list_natural_styles(workspace, own) == [OWN, STARTER, RETOUCH, other_style]
    assert list_natural_styles(workspace, load_snapshot(workspace, "Old")) == []


def test_each_style_differs_and_scores_with_own_taste(workspace, faces):
    bins = assign_lightness_bins(faces[:30])
    own = create_sorted_profile(workspace, faces[:30], bins).snapshot
    other = create_sorted_profile(workspace, faces[:30], 11 - bins, "Other").snapshot
    profiles_before = workspace.library.list_profiles()
    objectives, source = ObjectiveCache(workspace, own), FaceSource.from_face(workspace, faces[2])
    edits = {
        style: morph_face(source, objectives.load_objective(style), MorphSettings(1))
        for style in list_natural_styles(workspace, own)
    }
    assert len({face.edit.fields.tobytes() for face in edits.values()}) == 4
    own_morph = edits[OWN].morph
    for face in edits.values():
        assert face.morph.path.interpolate_score(0) == own_morph.path.interpolate_score(0)
        (expected,) = own_morph._score_edits([face.edit])
        assert face.morph.compute_score(face.settings) == pytest.approx(expected)
    for style, face in edits.items():
        variant = own_morph.create_variant(objectives.load_objective(style))
        assert np.abs(variant.render_preview() - face.morph.render_preview().astype(int)).max() <= 1
    retouched = edits[RETOUCH]
    assert not retouched.edit.fields[..., SHIFT].any()
    values = retouched.morph.get_slider_values(retouched.settings)
    assert {part for part, value in values.items() if value} == {Part.SKIN, Part.LIGHT}
    assert "smoother skin" in retouched.morph.describe_changes(retouched.settings).lower()
    assert workspace.library.list_profiles() == profiles_before
    assert load_snapshot(workspace, "Other").revision == other.revision


def test_other_profile_does_not_learn_from_excluded_faces(workspace, faces, monkeypatch):
    other = create_sorted_profile(workspace, faces[:10], range(1, 11), "Other").snapshot
    own = create_sorted_profile(workspace, faces[10:12], (1, 9)).snapshot
    monkeypatch.setattr(
        exclusions,
        "decide_exclusions",
        lambda _, faces, *__, **___: np.full(len(faces), ExclusionReason.NOT_A_PERSON),
    )
    objectives = ObjectiveCache(workspace, own)
    jpeg = FaceSource.from_face(workspace, faces[0]).jpeg
    scores = {
        objectives.load_objective(style).guides[style.mode].score_crop(jpeg)
        for style in (STARTER, MorphStyle(StyleKind.OTHER_PROFILE, other.profile))
    }
    assert len(scores) == 1
