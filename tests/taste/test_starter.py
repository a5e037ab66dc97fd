import csv
from pathlib import Path

import numpy as np

from beautydesk.analysis.cached_metrics import load_embedding_metrics
from beautydesk.analysis.extraction import SIGLIP, load_features
from beautydesk.taste import personal
from beautydesk.taste.preferences import Preferences
from tests.helpers import ROOT, UNSAVED_PROFILE, scan_paths


def test_starter_has_no_sex_bias_but_user_ratings_can_add_one(workspace, datasets_directory):
    with (datasets_directory / "london" / "groups.csv").open(newline="") as file:
        sexes = {row["image"]: row["sex"] for row in csv.DictReader(file)}
    faces = scan_paths(
        workspace, *sorted((datasets_directory / "london" / "images").glob("*.jpg"))[::3]
    ).faces
    embeddings = load_features(workspace, faces, SIGLIP)
    male = np.array([sexes[Path(face.path).name] == "male" for face in faces])

    def compute_male_score_gap(taste, selection):
        scores = taste.compute_scores(embeddings[selection])
        return (scores[male[selection]].mean() - scores[~male[selection]].mean()) / scores.std()

    assert abs(compute_male_score_gap(personal.load_starter(), slice(None))) < 0.5
    fitted = personal.fit_taste(
        embeddings[:20], Preferences.from_ratings(np.where(male[:20], 8.0, 3.0))
    )
    assert compute_male_score_gap(fitted, slice(20, None)) > 1.5


def test_smile_preference_generalises_to_held_out_samples(workspace, faces):
    with (ROOT / "tools/sample_recipes.csv").open(newline="") as file:
        smiles = np.array([row["expression"] == "smiling" for row in csv.DictReader(file)])
    sorted_faces = sorted(faces, key=lambda face: face.path)
    embeddings = load_features(workspace, sorted_faces, SIGLIP)
    fitted = personal.fit_taste(
        embeddings[:30], Preferences.from_ratings(np.where(smiles[:30], 8.0, 3.0))
    )
    assert np.corrcoef(fitted.compute_scores(embeddings[30:]), smiles[30:])[0, 1] > 0.7
    moments = load_embedding_metrics(workspace, UNSAVED_PROFILE, sorted_faces)["expression"]
    assert np.corrcoef(moments, smiles)[0, 1] > 0.6
