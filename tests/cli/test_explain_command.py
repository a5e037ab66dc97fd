import json

import numpy as np

from beautydesk.analysis.extraction import SIGLIP, load_features
from beautydesk.taste.traits.catalogue import SMILE_INDEX
from beautydesk.taste.traits.measurement import load_trait_model
from tests.helpers import create_sorted_profile, run_command


def test_explain_prints_traits_as_text_and_json(workspace, faces):
    smiles = load_trait_model().predict_embedding_traits(load_features(workspace, faces, SIGLIP))[
        :, SMILE_INDEX
    ]
    create_sorted_profile(workspace, faces, np.where(smiles > 0, 3, 8), "Stern")
    create_sorted_profile(workspace, faces[:3], [1, 5, 9], "New")

    def run_explain(profile, *options):
        return run_command("explain", "--profile", profile, *options).stdout

    strongest = json.loads(run_explain("Stern", "--format", "json"))["traits"][0]
    assert strongest.keys() == {"name", "effect"}
    assert strongest["name"] == "smile"
    assert strongest["effect"] < -0.7
    assert run_explain("Stern").startswith("You favour a serious look")
    assert json.loads(run_explain("New", "--format", "json")) == {"traits": []}
    assert "too little to tell" in run_explain("New")
