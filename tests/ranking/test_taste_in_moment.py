"""The agreement of the two orders: a taste counts in the moment, and a flaw in the score."""

import numpy as np
import pytest

from beautydesk.actions.rank import rank_photos
from beautydesk.analysis.extraction import SIGLIP, load_features
from beautydesk.culling.flaws import Flaw
from beautydesk.sorting.decisions import StatedPreference
from beautydesk.taste.traits.catalogue import SMILE_INDEX
from beautydesk.taste.traits.measurement import load_trait_model
from beautydesk.util.resources import SAMPLES_DIRECTORY
from tests.helpers import create_sorted_profile, load_sample, parse_csv, rank_with_starter
from tests.ranking.test_moment import tint_image


def measure_smiles(workspace, faces):
    embeddings = load_features(workspace, faces, SIGLIP)
    return load_trait_model().predict_embedding_traits(embeddings)[:, SMILE_INDEX]


def regress_moments_on_smiles(workspace, snapshot):
    results = rank_photos(workspace, snapshot, [SAMPLES_DIRECTORY]).results
    smiles = measure_smiles(workspace, [result.face for result in results])
    return np.polyfit(smiles, [result.moment for result in results], deg=1)[0]


def test_stated_expression_counts_in_moment(workspace):
    session = create_sorted_profile(workspace, [], [])
    slopes = {}
    for setting in (None, *StatedPreference):
        session.apply_change(session.snapshot.decisions.state_preferences({"smile": setting}))
        slopes[setting] = regress_moments_on_smiles(workspace, session.snapshot)
    assert slopes["more"] > 1.3 * slopes[None] > 1
    assert abs(slopes["ignore"]) < 0.3 * slopes[None]
    assert slopes["less"] < -slopes[None]


def test_dislike_of_smiles_learnt_from_different_people_counts_in_moment(workspace, faces):
    bins = np.where(measure_smiles(workspace, faces[:30]) > 0, 3, 8)
    snapshot = create_sorted_profile(workspace, faces[:30], bins).snapshot
    assert regress_moments_on_smiles(workspace, snapshot) < -1


@pytest.mark.parametrize("setting", [None, StatedPreference.MORE])
def test_reported_flaw_costs_more_under_taste_for_trait(workspace, photo_directory, setting):
    load_sample(2).save(photo_directory / "clean.jpg")
    tint_image(load_sample(2), (1, 0.88, 1.35)).save(photo_directory / "purple.jpg")
    session = create_sorted_profile(workspace, [], [])
    session.apply_change(session.snapshot.decisions.state_preferences({"smile": setting}))
    clean, purple = rank_photos(workspace, session.snapshot, [photo_directory]).results
    assert (clean.flaws, purple.flaws) == ((), (Flaw.COLOUR_CAST,))
    assert (clean.score - clean.taste) - (purple.score - purple.taste) > (1 if setting else 0.5)


def test_clean_snapshot_outscores_flawed_one_of_same_person(empty_workspace, datasets_directory):
    rows = parse_csv(next(datasets_directory.rglob("event.csv")).read_text())
    paths = [datasets_directory / "event" / row["image"] for row in rows if row["person"] == "5"]
    results = rank_with_starter(empty_workspace, *paths).results
    clean, flawed = ([r.score for r in results if bool(r.flaws) == flag] for flag in (False, True))
    assert len(flawed) >= 3
    assert np.greater.outer(clean, flawed).mean() > 0.85
