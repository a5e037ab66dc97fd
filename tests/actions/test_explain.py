from dataclasses import replace

import numpy as np
import pytest

from beautydesk.actions.explain import ScoreReason, explain_face, explain_taste
from beautydesk.actions.insights import compare_profiles
from beautydesk.actions.profiles import load_snapshot
from beautydesk.analysis.extraction import SIGLIP, load_features, load_landmarks
from beautydesk.sorting.decisions import Decisions
from beautydesk.taste.traits.catalogue import TRAITS
from beautydesk.taste.traits.measurement import load_trait_model
from beautydesk.util.errors import UserError
from tests.helpers import SAMPLES, create_sorted_profile, load_sample, scan_paths


@pytest.fixture
def greyscale_faces(workspace, faces, photo_directory):
    """Six samples converted to greyscale, so that their trait label is known."""
    for number in range(40, 46):
        load_sample(number).convert("L").save(photo_directory / f"{number}.png")
    return scan_paths(workspace, photo_directory).faces


def create_greyscale_profile(workspace, faces, greys, name="Default", reverse=False):
    bins = np.array([3, 4] * 7 + [9] * 5)
    sorted_faces = faces[:14] + greys[:5]
    return create_sorted_profile(
        workspace, sorted_faces, 11 - bins if reverse else bins, name
    ).snapshot


def test_trait_preference_appears_in_all_explanations(workspace, faces, greyscale_faces):
    favouring = create_greyscale_profile(workspace, faces, greyscale_faces)
    disfavouring = create_greyscale_profile(
        workspace, faces, greyscale_faces, "Averse", reverse=True
    )

    explanation = explain_taste(workspace, favouring)
    assert explanation.sentence == "You favour black and white."
    (finding,) = explanation.effects
    lowest, *_, highest = explanation.sample_by_trait(finding.trait, 8)
    assert explanation.faces[lowest] in faces
    assert explanation.faces[highest] in greyscale_faces

    assert compare_profiles(workspace, favouring, disfavouring).sentence == (
        "You favour black and white, but “Averse” marks down black and white."
    )

    assert (
        ScoreReason("Black and white", 1, finding.trait)
        in explain_face(workspace, favouring, greyscale_faces[5]).reasons
    )
    assert (
        ScoreReason("Black and white", -1, finding.trait)
        in explain_face(workspace, disfavouring, greyscale_faces[5]).reasons
    )
    assert (
        greyscale_faces[0]
        not in explain_face(workspace, favouring, greyscale_faces[0]).similar_faces
    )
    reasons, similar_faces = explain_face(
        workspace, replace(favouring, decisions=Decisions()), greyscale_faces[5]
    )
    assert ScoreReason("Black and white", 0, finding.trait) in reasons
    assert not any(reason.sign for reason in reasons)
    assert not similar_faces


def test_near_duplicate_is_most_similar_face(workspace, faces, photo_directory):
    load_sample(7).rotate(4).resize((500, 500)).save(photo_directory / "again.jpg")
    (duplicate,) = scan_paths(workspace, photo_directory).faces
    snapshot = create_sorted_profile(workspace, faces, np.resize([3, 8], len(faces))).snapshot
    similar_faces = explain_face(workspace, snapshot, duplicate).similar_faces
    assert similar_faces[0].path == str(SAMPLES[7])
    assert len(set(similar_faces)) == 4


@pytest.mark.parametrize("bins", [[], [2, 9] * 3, [5] * 30])
def test_too_few_or_tied_faces_give_no_effects(workspace, faces, bins):
    create_sorted_profile(workspace, faces[: len(bins)], bins)
    explanation = explain_taste(workspace, load_snapshot(workspace))
    assert "too little to tell" in explanation.sentence
    assert not explanation.effects


def test_classic_profile_gives_only_similar_faces(workspace, faces):
    profile = create_sorted_profile(workspace, faces[:3], [1, 5, 9]).snapshot.profile
    classic = workspace.library.load_snapshot(workspace.library.set_features(profile, "classic"))
    with pytest.raises(UserError, match="needs the vision model"):
        explain_taste(workspace, classic)
    reasons, similar_faces = explain_face(workspace, classic, faces[3])
    assert not reasons
    assert set(similar_faces) == set(faces[:3])


def test_smile_does_not_change_other_traits(workspace, datasets_directory):
    trait_values = []
    for subset in ("images", "smiling"):
        detected = scan_paths(
            workspace, *sorted((datasets_directory / "london" / subset).glob("*.jpg"))[:6]
        ).faces
        embeddings = load_features(workspace, detected, SIGLIP)
        trait_values.append(
            load_trait_model()
            .measure_traits(embeddings, load_landmarks(workspace, detected))
            .mean(0)
        )
    changes = {trait.name: abs(b - a) for trait, a, b in zip(TRAITS, *trait_values, strict=True)}
    assert changes.pop("smile") > 1.2
    assert max(changes.values()) < 0.5
