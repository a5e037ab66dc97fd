from dataclasses import replace

import cv2
import numpy as np

from beautydesk.actions.averages import BinGroup, compute_averages
from beautydesk.actions.objectives import build_profile_objective
from beautydesk.faces import align, blend, landmarker
from tests.helpers import assign_lightness_bins, create_sorted_profile, load_sample


def measure_edge_energy(crop):
    """Return the mean squared gradient at the jaw and mouth, where alignment is worst."""
    grey = cv2.GaussianBlur(np.float32(crop).mean(2), (0, 0), 1.5)
    return (np.hypot(*np.gradient(grey))[140:215, 45:180] ** 2).mean()


def test_averages_rise_in_score_and_are_sharper_than_pixel_mean(workspace, faces):
    snapshot = create_sorted_profile(workspace, faces, assign_lightness_bins(faces)).snapshot
    blended = compute_averages(workspace, snapshot)
    assert [average.group for average in blended] == list(BinGroup)
    bottom, overall, top = blended
    assert bottom.crop.mean() < overall.crop.mean() < top.crop.mean()
    objective = build_profile_objective(workspace, snapshot)
    scores = [objective.analyse_face(average).score for average in blended]
    assert scores[0] < scores[1] < scores[2]
    for average in blended:
        assert len(average.members) >= 5
        pixel_mean = np.mean([member.crop for member in average.members], axis=0)
        assert measure_edge_energy(average.crop) > 1.25 * measure_edge_energy(pixel_mean)
    large, to_crop = top.render_portrait(448)
    assert abs(align.warp_square(large, to_crop).astype(int) - top.crop).mean() < 3


def test_average_ignores_fill_beyond_photo_edge():
    whole = np.asarray(load_sample().resize((224, 224)))
    with_fill = whole.copy()
    with_fill[:, :40] = align.BORDER_COLOUR
    shape = landmarker.get_mean_shape()
    single_average = blend.average_faces([(whole, shape)], shape, 224)
    pair_average = blend.average_faces([(whole, shape), (with_fill, shape)], shape, 224)
    assert abs(pair_average.astype(int) - single_average).max() <= 1


def test_classic_averages_equal_pixel_mean(workspace, faces, monkeypatch):
    session = create_sorted_profile(workspace, faces[:6], range(1, 7))
    snapshot = replace(session.snapshot, profile=session.profile._replace(features="classic"))
    monkeypatch.setattr(workspace.models, "load_encoder", None)
    _, overall, _ = compute_averages(workspace, snapshot)
    pixel_mean = np.mean([member.crop for member in overall.members], axis=0)
    assert len(overall.members) == 6
    assert abs(overall.crop - pixel_mean)[80:180, 80:144].mean() < 3
