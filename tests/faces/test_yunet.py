"""Compare our graph, with each source of weights, against the reference implementations."""

import cv2
import numpy as np
import pytest

from beautydesk.faces import yunet
from beautydesk.faces.detection import merge_votes
from beautydesk.models import files
from tests.helpers import SHARED, load_sample

IDENTITY_TRANSFORM = np.eye(2, 3)


@pytest.fixture
def pixels():
    """Neither side is a multiple of the detector's strides."""
    return np.asarray(load_sample(0).resize((200, 200)))[:190]


def test_onnx_detector_matches_opencv(models, pixels):
    model_path = files.find_model(files.YUNET) or SHARED / "models" / files.YUNET.name
    if not model_path.exists():
        pytest.skip("needs YuNet's file")
    opencv = cv2.FaceDetectorYN.create(str(model_path), "", (200, 190))
    (row,) = opencv.detect(cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR))[1]
    votes = yunet.load_onnx_detector(model_path)(pixels)
    best_index = votes.confidences.argmax()
    assert votes.confidences[best_index] == pytest.approx(row[14], abs=1e-4)
    assert votes.centres[best_index] == pytest.approx(row[:2] + row[2:4] / 2, abs=0.01)
    assert votes.sizes[best_index] == pytest.approx(np.sqrt(row[2] * row[3]), abs=0.01)
    assert votes.points[best_index].ravel() == pytest.approx(row[4:14], abs=0.01)


def test_wheel_weights_reproduce_the_output_of_yuface(yuface_wheel, pixels):
    """The expected values are from `yuface.detect` 2023.5.1, which returns integers."""
    votes = yunet.load_wheel_detector(yuface_wheel)(pixels)
    best_index = votes.confidences.argmax()
    assert 100 * votes.confidences[best_index] == pytest.approx(94, abs=1)
    expected_points = [73, 104, 117, 103, 93, 128, 77, 148, 118, 147]
    assert votes.points[best_index].ravel() == pytest.approx(expected_points, abs=1)


def test_votes_are_averaged_per_face_and_low_confidence_dropped():
    centres = np.array([[50, 50], [52, 50], [150, 50], [250, 50]])
    points = centres[:, None] + np.array([[-9, -9], [9, -9], [0, 0], [-7, 9], [7, 9]])
    votes = yunet.Votes(np.array([0.9, 0.9, 0.95, 0.3]), centres, np.full(4, 40), points)
    faces = merge_votes(votes, IDENTITY_TRANSFORM)
    assert [face.centre[0] for face in faces] == pytest.approx([150, 51])
    assert faces[1].points == pytest.approx(points[:2].mean(0))
