"""A natural morph follows the supported components of a taste, and the starter elsewhere."""

from dataclasses import replace

import numpy as np
import pytest

from beautydesk.actions.objectives import build_taste_objective
from beautydesk.morph import masks
from beautydesk.morph.anatomy import Anatomy
from beautydesk.morph.changes import describe_changes
from beautydesk.morph.fields import SHIFT, create_zero_fields
from beautydesk.morph.guidance import derive_guidance
from beautydesk.morph.obstacles import DetectedObstacles
from beautydesk.morph.parts import Part
from beautydesk.morph.proportions import PROPORTIONS, measure_proportions
from beautydesk.morph.spaces import NaturalSpace
from beautydesk.sorting.decisions import StatedPreference
from beautydesk.taste import personal
from beautydesk.taste.preferences import Preferences
from beautydesk.taste.traits.basis import load_trait_basis
from beautydesk.taste.traits.catalogue import SMILE_INDEX
from tests.morph.conftest import NEUTRAL, make_settings, run_morph


@pytest.fixture(scope="module")
def embeddings():
    """Thirty random embeddings that vary by about 1 SD in the starter's score and the smile."""
    basis, rng = load_trait_basis(), np.random.default_rng(0)
    directions = [personal.load_starter().weights, *basis.directions]
    structured = rng.normal(size=(30, len(directions))) @ np.linalg.pinv(directions).T
    noise = 0.015 * rng.normal(size=structured.shape)
    return (basis.typical_embedding + structured + noise).astype(np.float32)


def fit_utilities(embeddings, utilities):
    ratings = 5.5 + 2 * (utilities - utilities.mean()) / utilities.std()
    return personal.fit_taste(embeddings, Preferences.from_ratings(ratings.round().clip(1, 10)))


def fit_statement(name, preference):
    preferences = replace(Preferences.from_ratings(np.zeros(0)), stated={name: preference})
    return personal.fit_taste(np.zeros((0, len(personal.load_starter().weights))), preferences)


def compute_starter_similarity(taste):
    return np.corrcoef(taste.weights, personal.load_starter().weights)[0, 1]


@pytest.mark.parametrize("sign", [-1, 1])
def test_smile_taste_sets_slider_and_otherwise_follows_starter(embeddings, sign):
    smiles = load_trait_basis().compute_z_scores(embeddings)[:, SMILE_INDEX]
    taste = fit_utilities(embeddings, sign * smiles)
    guide, targets = derive_guidance(taste)
    assert compute_starter_similarity(taste) < 0.5 < 0.8 < compute_starter_similarity(guide)
    assert sign * targets.sliders[Part.SMILE] > 0.9
    assert np.abs(targets.proportions).max() < 0.1


def test_opposing_taste_is_guided_against_starter(embeddings):
    taste = fit_utilities(embeddings, -personal.load_starter().compute_raw_scores(embeddings))
    assert compute_starter_similarity(derive_guidance(taste).taste) < -0.8


def test_reliable_residual_replaces_starter():
    residual = np.random.default_rng(0).permutation(personal.load_starter().weights)
    stated = fit_statement("smile", StatedPreference.MORE)
    taste = replace(
        stated, weights=residual, starter_weight=0, trait_weights=0 * stated.trait_weights
    )
    unreliable, reliable = (
        derive_guidance(replace(taste, residual_reliability=value)).taste for value in (0, 0.9)
    )
    assert compute_starter_similarity(reliable) < 0.2 < 0.9 < compute_starter_similarity(unreliable)


@pytest.mark.parametrize(
    ("name", "phrase"),
    [
        ("heavy-brows", "thicker brows"),
        ("wide-jaw", "a wider jaw"),
        ("long-face", "a longer chin"),
        ("long-chin", "a longer chin"),
        ("large-eyes", "larger eyes"),
        ("wide-set-eyes", "wider-set eyes"),
        ("high-brows", "higher brows"),
        ("wide-nose", "a wider nose"),
        ("full-lips", "fuller lips"),
    ],
)
def test_stated_proportion_overrides_any_gradient(morph_inputs, name, phrase):
    source, analysis = morph_inputs[NEUTRAL]
    anatomy = Anatomy(source.crop, analysis.landmarks.points)
    index = [proportion.phrases.increase for proportion in PROPORTIONS].index(phrase)
    gradient = np.random.default_rng(index).normal(size=create_zero_fields().shape).astype("f4")
    changes = []
    for preference in (StatedPreference.LESS, StatedPreference.MORE):
        targets = derive_guidance(fit_statement(name, preference)).targets
        space = NaturalSpace(anatomy, 1, DetectedObstacles(), targets)
        parameters = space.compute_step(0, space.project_gradient(gradient), 1)
        smile = space.get_slider_positions(parameters, 1)[Part.SMILE]
        shift = space.build_edit(parameters, make_settings(1, smile=-smile)).fields[..., SHIFT]
        changes.append(
            measure_proportions(-masks.sample_field(shift.copy(), anatomy.points))[index]
        )
    assert changes[0] < 0.1
    assert changes[1] > max(-0.1, changes[0] + 0.6)


def test_stated_dislike_of_smiles_is_followed_and_scored_by_the_taste(models, morph_inputs):
    source, _ = morph_inputs[NEUTRAL]
    objective = build_taste_objective(fit_statement("smile", StatedPreference.LESS), models)
    morph = run_morph(source, objective, signs=[1])
    caption = morph.describe_changes(make_settings(1)).lower()
    assert "a more serious look" in caption
    assert "smoother skin" in caption
    assert morph.path.scores[0] == objective.score_crop(source.jpeg)
    # A manual adjustment makes the morph score the rendered crop afresh.
    assert morph.path.scores[-1] == morph.compute_score(make_settings(1, nose=0))


def test_caption_names_every_change_beside_a_smile(morph_inputs):
    source, analysis = morph_inputs[NEUTRAL]
    anatomy = Anatomy(source.crop, analysis.landmarks.points)
    space = NaturalSpace(anatomy, 1, DetectedObstacles())
    sliders = {"jaw": 1, "brows": -1, "nose": 1, "lips": 1, "skin": -1, "make_up": 1}
    settings = make_settings(smile=1, **sliders)
    edits = (space.build_edit(space.origin, each) for each in (settings, make_settings(**sliders)))
    caption = describe_changes(anatomy, *edits, settings.offsets).lower()
    for word in ("smile", "a wider jaw", "lower", "brows", "nose", "lips", "skin", "make-up"):
        assert word in caption
    assert caption.count("brows") == 1
