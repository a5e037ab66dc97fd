import csv

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from beautydesk.analysis import extraction
from beautydesk.analysis.face_source import FaceSource
from beautydesk.faces import align, blend, cutout, landmarker, landmarks
from beautydesk.faces.landmarks import FEATURES
from beautydesk.features import siglip
from tests.helpers import SAMPLES, read_pixels, scan_paths


@pytest.fixture
def face(empty_workspace):
    return scan_paths(empty_workspace, SAMPLES[0], extract_features=False).faces[0]


@pytest.fixture
def crop(empty_workspace, face):
    return FaceSource.from_face(empty_workspace, face).crop


def compute_mean_error(points, expected, group=FEATURES):
    return np.linalg.norm(points - expected, axis=1)[group].mean()


def predict_crop_landmarks(workspace, crop):
    return landmarker.predict_landmarks(
        siglip.encode_crop(crop, workspace.models.load_encoder()).tokens
    )


def test_mirror_indices_are_symmetric():
    assert list(landmarks.MIRROR_INDICES[landmarks.MIRROR_INDICES]) == list(
        range(landmarks.LANDMARK_COUNT)
    )
    assert set(landmarks.MIRROR_INDICES[landmarks.LEFT_EYE]) == set(landmarks.RIGHT_EYE)


def test_landmarks_match_manual_annotations(empty_workspace, datasets_directory):
    with (datasets_directory / "london/landmarks.csv").open(newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["image"] == "001_03.jpg"]  # Held out.
    annotated = np.array([(row["x"], row["y"]) for row in rows], float)
    (face,) = scan_paths(empty_workspace, datasets_directory / "london/images/001_03.jpg").faces
    detector_points = cutout.to_pixel_coordinates(face.points, read_pixels(face.path))
    (predicted,) = extraction.load_landmarks(empty_workspace, [face])
    assert (
        compute_mean_error(
            predicted.points,
            align.transform_points(align.fit_crop_transform(detector_points), annotated),
        )
        < 1.8
    )
    assert predicted.confidence > 0.9


def test_landmarks_follow_transformed_and_flipped_face(empty_workspace, crop):
    points = predict_crop_landmarks(empty_workspace, crop).points
    transform = cv2.getRotationMatrix2D((100, 150), 7, 1.06)
    transformed = predict_crop_landmarks(empty_workspace, align.warp_square(crop, transform))
    assert compute_mean_error(points, align.transform_points(transform, points)) > 4
    assert compute_mean_error(transformed.points, align.transform_points(transform, points)) < 1.6
    flipped = predict_crop_landmarks(empty_workspace, crop[:, ::-1])
    assert (
        compute_mean_error(flipped.points, landmarks.mirror_points(points, align.CROP_SIZE)) < 1.6
    )


def test_upside_down_crop_has_low_confidence(empty_workspace, crop):
    assert predict_crop_landmarks(empty_workspace, crop).confidence > 0.9
    assert predict_crop_landmarks(empty_workspace, crop[::-1]).confidence < 0.2


def test_one_pass_caches_embedding_and_landmarks(empty_workspace, face, crop, monkeypatch):
    computed = predict_crop_landmarks(empty_workspace, crop)
    extraction.load_features(empty_workspace, [face], extraction.SIGLIP)
    monkeypatch.setattr(empty_workspace.models, "load_encoder", None)
    (cached,) = extraction.load_landmarks(empty_workspace, [face])
    assert abs(cached.points - computed.points).max() < 0.1
    assert cached.confidence == pytest.approx(computed.confidence, abs=0.01)


@settings(max_examples=20)
@given(st.floats(-30, 30), st.floats(0.5, 2), st.sampled_from([64, 224, 500]))
def test_spline_reproduces_similarity_transform_up_to_edges(angle, scale, side):
    target_shape = np.random.default_rng(0).uniform(0.2, 0.8, (30, 2)) * side
    transform = cv2.getRotationMatrix2D((20, 30), angle, scale)
    source_map = blend.FaceWarper(target_shape, side).compute_source_map(
        align.transform_points(transform, target_shape)
    )
    grid = np.dstack(np.meshgrid(range(side), range(side)))
    assert abs(source_map - align.transform_points(transform, grid)).max() < 0.4


def test_pupils_match_detector_eye_points(empty_workspace, face, crop):
    eyes = align.transform_points(align.fit_crop_transform(face.points), face.points[:2])
    assert np.abs(predict_crop_landmarks(empty_workspace, crop).points[:2] - eyes).max() < 5
