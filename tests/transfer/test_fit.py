import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from beautydesk.faces import align, landmarks
from beautydesk.transfer.fit import Rejection, fit_transfer
from beautydesk.transfer.head import GRID_POINTS, GRID_SIZE, Head
from beautydesk.transfer.render import apply_patches, render_patch
from beautydesk.transfer.seam import find_seam
from tests.transfer.takes import TakeFactory, measure_eye_error, move_camera

SAMPLE, OTHER_SAMPLE = 2, 41
IDENTITY = np.eye(2, 3)


@pytest.fixture
def take_factory(workspace):
    return TakeFactory(workspace)


def render_result(base, transfer):
    return apply_patches(base, [render_patch(transfer, base.shape)])


def fill_outline(pixels, points):
    mask = np.zeros(pixels.shape[:2], np.uint8)
    return cv2.fillPoly(mask, [points[landmarks.OUTLINE].astype(np.int32)], 1) > 0


@pytest.mark.parametrize(("degrees", "gain"), [(0, 1), (4, 0.7), (-3, 1.1)])
def test_eyes_open_despite_camera_motion_and_exposure(take_factory, degrees, gain):
    base, (points,) = take_factory.render_take([SAMPLE], blinking=[SAMPLE])
    expected, _ = take_factory.render_take([SAMPLE])
    donor, transform = move_camera(expected, degrees, gain)
    donor_head = Head.from_take(donor, align.transform_points(transform, points))
    transfer = fit_transfer(Head.from_take(base, points), donor_head, transform)
    result = render_result(base, transfer)
    assert not transfer.is_whole_head
    assert measure_eye_error(result, expected, points) < 3
    assert measure_eye_error(base, expected, points) > 10
    is_far = cv2.dilate(fill_outline(base, points).view(np.uint8), np.ones((121, 121))) == 0
    assert (result == base)[is_far].all()


def test_whole_head_is_transferred_without_reliable_landmarks(take_factory):
    base, (points,) = take_factory.render_take([SAMPLE], blinking=[SAMPLE])
    donor, _ = take_factory.render_take([SAMPLE])
    heads = Head.from_take(base, points), Head.from_take(donor, points + 6)
    transfer = fit_transfer(*heads, IDENTITY, has_reliable_landmarks=False)
    assert transfer.is_whole_head
    assert abs(render_result(base, transfer).astype(int) - donor).max() <= 3


def test_cheek_to_cheek_neighbour_is_neither_changed_nor_copied(take_factory):
    other, other_points = take_factory.load_portrait(OTHER_SAMPLE)
    base, (points,) = take_factory.render_take([SAMPLE], blinking=[SAMPLE])
    donor, _ = take_factory.render_take([SAMPLE])
    offset = points[landmarks.RIGHT_CHEEK] - other_points[landmarks.LEFT_CHEEK]
    other = cv2.warpAffine(other, np.column_stack([np.eye(2), offset]), base.shape[1::-1])
    neighbour = other_points + offset
    is_neighbour = fill_outline(base, neighbour)
    base[is_neighbour], donor[is_neighbour] = other[is_neighbour], other[is_neighbour] // 2
    heads = (Head.from_take(pixels, points, [neighbour]) for pixels in (base, donor))
    result = render_result(base, fit_transfer(*heads, IDENTITY))
    assert (result == base)[is_neighbour].all()
    assert measure_eye_error(result, donor, points) < 4


def test_unsuitable_donors_are_rejected_with_the_reason(take_factory):
    base, (points,) = take_factory.render_take([SAMPLE])
    side_light = np.interp(np.arange(base.shape[1]), (170, 270), (0.45, 1))[:, None]
    with_arm = cv2.line(base.copy(), (0, 440), points[landmarks.NOSE_BASE].astype(int), 0, 14)
    donors = [
        (Rejection.BLURRED, Head.from_take(cv2.GaussianBlur(base, (0, 0), 2.5), points)),
        (Rejection.LIGHT, Head.from_take(base // 3, points)),
        (Rejection.LIGHT, Head.from_take(cv2.convertScaleAbs(base, alpha=1.7), points)),
        (Rejection.LOW_RESOLUTION, Head.from_take(base[::4, ::4], points / 4)),
        (Rejection.OBSTRUCTED, Head.from_take(base, points, [points + (60, 0)])),
        (Rejection.OBSTRUCTED, Head.from_take(base[:, :230], points)),
        (Rejection.SEAM, Head.from_take((base * side_light).astype(np.uint8), points)),
        (Rejection.SEAM, Head.from_take(with_arm, points)),
    ]
    results = [fit_transfer(Head.from_take(base, points), donor, IDENTITY) for _, donor in donors]
    assert results == [expected for expected, _ in donors]


@given(st.integers(0, 2**32), st.integers(10, 60), st.floats(0, 2 * np.pi), st.integers(0, 30))
def test_seam_encloses_the_required_area_and_avoids_the_blocked_one(seed, radius, angle, gap):
    noise = np.random.default_rng(seed).uniform(0, 255, (2, 12, 12, 3)).astype(np.float32)
    base, donor = (cv2.resize(image, (GRID_SIZE, GRID_SIZE)) for image in noise)
    offsets = GRID_POINTS - GRID_SIZE / 2
    required = np.hypot(*offsets.T) < radius
    blocked = offsets @ (np.cos(angle), np.sin(angle)) > radius + gap
    seam = find_seam(base, donor, required, required, blocked, np.ones_like(required))
    if seam is None:
        assert gap < 8
    else:
        alpha = seam.compute_alpha()
        assert alpha[required].min() > 0.25
        assert not alpha[blocked].any()
