import json

import numpy as np
import pytest

from tests.helpers import assign_lightness_bins, create_sorted_profile, run_command


def test_evaluate_distinguishes_real_from_shuffled_bins(workspace, faces):
    bins = assign_lightness_bins(faces)
    create_sorted_profile(workspace, faces, bins, "Real")
    create_sorted_profile(workspace, faces, np.random.default_rng(0).permutation(bins), "Shuffled")
    real, shuffled = (
        json.loads(run_command("evaluate", "--profile", name, "--format", "json").stdout)
        for name in ("Real", "Shuffled")
    )
    assert real["accuracy"] > 0.72
    # Evaluating on the training faces would also put this far above 0.5.
    assert shuffled["accuracy"] == pytest.approx(0.5, abs=0.12)
    assert real["gamma"] == pytest.approx(2 * real["accuracy"] - 1, abs=1e-3)
    assert real["faces"] == len(faces)
