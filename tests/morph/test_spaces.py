"""Properties that hold for every taste, with random gradients in place of tastes."""

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import LinearConstraint, minimize

from beautydesk.faces import landmarks as landmark_groups
from beautydesk.morph import masks
from beautydesk.morph.anatomy import Anatomy
from beautydesk.morph.bounds import Bounds
from beautydesk.morph.changes import describe_changes
from beautydesk.morph.descent import DifferentiableRenderer
from beautydesk.morph.fields import (
    DETAIL,
    SHIFT,
    TONE,
    MorphMode,
    build_appearance_fields,
    create_zero_fields,
)
from beautydesk.morph.obstacles import DetectedObstacles, MorphWarning
from beautydesk.morph.parts import Part
from beautydesk.morph.render import Canvas
from beautydesk.morph.settings import Edit, MorphSettings
from beautydesk.morph.spaces import NaturalSpace, PixelSpace
from tests.morph.conftest import NEUTRAL, SMILING, make_settings

seeds = st.integers(0, 10**6)
BEAUTIFIED = MorphSettings(1)
PART_LANDMARKS = {
    Part.EYES: landmark_groups.LEFT_EYE + landmark_groups.RIGHT_EYE,
    Part.BROWS: landmark_groups.BROWS,
    Part.NOSE: landmark_groups.LEFT_WING + landmark_groups.RIGHT_WING,
    Part.LIPS: landmark_groups.OUTER_LIPS,
    Part.JAW: landmark_groups.JAW[4:-4],
}


def build_fields(space, parameters, settings=BEAUTIFIED):
    return space.build_edit(parameters, settings).fields


def build_part_fields(part, space, parameters):
    """Return the fields of `part` alone, with every other slider reset to 0."""
    offsets = {
        other: -position
        for other, position in space.get_slider_positions(parameters, 1).items()
        if other != part
    }
    return build_fields(space, parameters, MorphSettings(1, offsets))


def make_random_gradient(seed):
    return np.random.default_rng(seed).normal(size=create_zero_fields().shape).astype(np.float32)


def compute_end_parameters(space, gradient):
    return space.compute_step(0, space.project_gradient(gradient), 1)


def sample_displacements(fields, points):
    return -masks.sample_field(fields[..., SHIFT].copy(), points)


def make_narrowing_gradient():
    """Return the gradient of a taste for narrow faces."""
    gradient = create_zero_fields()
    gradient[..., 0] = masks.GRID[..., 0] - 112
    return gradient


def build_anatomy(examined, index):
    source, analysis = examined[index]
    return Anatomy(source.crop, analysis.landmarks.points)


@pytest.fixture(scope="module")
def anatomy(morph_inputs):
    return build_anatomy(morph_inputs, NEUTRAL)


@pytest.fixture(scope="module")
def space(anatomy):
    return NaturalSpace(anatomy, 1, DetectedObstacles())


@settings(max_examples=20)
@given(seeds)
def test_bounds_projection_matches_scipy(seed):
    rng = np.random.default_rng(seed)
    bounds = Bounds(rng.normal(size=(12, 5)), -rng.random(12), rng.random(12))
    target = 3 * rng.normal(size=5)
    expected = minimize(
        lambda x: ((x - target) ** 2).sum(), np.zeros(5), constraints=LinearConstraint(*bounds)
    )
    assert bounds.project_point(target) == pytest.approx(expected.x, abs=0.05)


def test_projected_gradient_matches_finite_differences(space):
    gradient = make_random_gradient(0)
    projected = space.project_gradient(gradient)
    projected /= np.linalg.norm(projected)
    differences = np.array(
        [(build_fields(space, unit) * gradient).sum() for unit in np.eye(len(projected)) / 10]
    )
    assert projected == pytest.approx(differences / np.linalg.norm(differences), abs=0.06)


def test_canvas_matches_differentiable_renderer(anatomy, space):
    fields = build_fields(space, compute_end_parameters(space, make_random_gradient(1)))
    exact = DifferentiableRenderer(anatomy.crop, MorphMode.NATURAL).render_fields(
        torch.tensor(fields[None])
    )[0]
    fast = Canvas(anatomy.crop, np.eye(2, 3), MorphMode.NATURAL).render_edit(Edit(fields))
    assert np.abs(fast.astype(int) - anatomy.crop).mean() > 2
    assert np.abs(255 * exact.permute(1, 2, 0).numpy() - fast).mean() < 0.5


@settings(max_examples=20)
@given(seeds, st.fixed_dictionaries(dict.fromkeys(Part, st.sampled_from([-2, -0.5, 0, 2]))))
def test_warp_never_folds_or_changes_crop_border(space, seed, offsets):
    fields = build_fields(
        space, compute_end_parameters(space, make_random_gradient(seed)), MorphSettings(1, offsets)
    )
    (xy, xx), (yy, yx) = (np.gradient(fields[..., axis]) for axis in (0, 1))
    assert ((1 + xx) * (1 + yy) - xy * yx).min() > 0.1
    assert not fields[[0, -1]].any()
    assert not fields[:, [0, -1]].any()


@pytest.mark.parametrize("part", PART_LANDMARKS)
def test_slider_moves_only_its_part_in_both_directions(anatomy, space, part):
    negative, positive = (
        build_fields(space, space.origin, MorphSettings(offsets={part: value})) for value in (-1, 1)
    )
    assert negative[..., SHIFT] == pytest.approx(-positive[..., SHIFT])
    for fields in (
        positive,
        build_part_fields(part, space, compute_end_parameters(space, make_random_gradient(2))),
    ):
        magnitudes = {
            key: np.abs(sample_displacements(fields, anatomy.points[indices])).mean()
            for key, indices in PART_LANDMARKS.items()
        }
        assert magnitudes.pop(part) > max(0.1, 5 * max(magnitudes.values()))


@settings(max_examples=10)
@given(seeds, st.sampled_from(list(Part)))
def test_slider_is_continuous_at_taste_position_and_zero(space, seed, part):
    parameters = compute_end_parameters(space, make_random_gradient(seed))
    for offset in (0, -space.get_slider_positions(parameters, 1).get(part, 0)):
        left, right = (
            build_fields(space, parameters, MorphSettings(1, {part: offset + epsilon}))
            for epsilon in (-1e-3, 1e-3)
        )
        assert np.abs(left - right).max() < 0.15


def test_smile_lifts_corners_keeps_lips_closed_and_adds_creases(anatomy, space):
    fields = build_fields(space, space.origin, make_settings(smile=1))
    corners, upper, lower = (
        sample_displacements(fields, anatomy.points[indices])
        for indices in (
            landmark_groups.MOUTH_CORNERS,
            landmark_groups.UPPER_LIP_BOTTOM,
            landmark_groups.LOWER_LIP_TOP,
        )
    )
    assert corners[:, 1].max() < upper[2, 1] - 2
    assert np.abs(upper - lower).max() < 0.5
    assert masks.compute_mean(fields[..., TONE.start], anatomy.smile_lines) < -0.01
    assert not fields[anatomy.face == 0][:, SHIFT].any()


@settings(max_examples=15)
@given(seeds)
def test_beautifying_limits_eye_narrowing_and_skin_roughening(anatomy, space, seed):
    gradient = make_random_gradient(seed)
    gradient[..., DETAIL] += 1
    gradient[..., 1] += (masks.GRID[..., 1] - anatomy.points[0, 1]) * anatomy.eyes
    parameters = compute_end_parameters(space, gradient)
    top, bottom = sample_displacements(
        build_part_fields(Part.EYES, space, parameters), anatomy.points[[20, 29]]
    )[:, 1]
    assert bottom - top > -0.35
    assert (
        masks.compute_mean(
            build_part_fields(Part.SKIN, space, parameters)[..., DETAIL.start], anatomy.skin
        )
        < 0.06
    )


def test_darkening_of_dark_brows_is_limited(anatomy):
    def measure_darkening(shade):
        crop = (anatomy.crop * (1 - shade * anatomy.brows[..., None])).astype(np.uint8)
        face = Anatomy(crop, anatomy.points)
        space = NaturalSpace(face, 1, DetectedObstacles())
        fields = build_part_fields(
            Part.BROWS,
            space,
            compute_end_parameters(space, build_appearance_fields(-anatomy.brows)),
        )
        return -(fields[..., TONE.start] * face.brows).sum() / (face.brow_hair * face.brows).sum()

    assert measure_darkening(0.6) < 0.08 < 0.2 < measure_darkening(-0.2)


def test_teeth_keep_shape_and_colour(morph_inputs):
    smiling = build_anatomy(morph_inputs, SMILING)
    space = NaturalSpace(smiling, 1, DetectedObstacles())
    teeth = (
        smiling.fill_landmarks(
            landmark_groups.UPPER_LIP_BOTTOM + landmark_groups.LOWER_LIP_TOP[::-1], dilation=-1
        )
        > 0.9
    )
    assert teeth.sum() > 80
    for seed in range(8):
        parameters = compute_end_parameters(space, make_random_gradient(seed))
        positions = space.get_slider_positions(parameters, 1)
        reset_settings = MorphSettings(
            1, {part: -positions[part] for part in (Part.SMILE, Part.TEETH, Part.LIGHT)}
        )
        fields = build_fields(space, parameters, reset_settings)[teeth]
        assert fields[:, SHIFT].std(0).max() < 0.2
        assert np.abs(fields[:, TONE]).max() < 0.01


def test_narrowing_of_narrow_jaw_is_limited(anatomy):
    def measure_narrowing(points):
        space = NaturalSpace(Anatomy(anatomy.crop, points), 1, DetectedObstacles())
        left, right = sample_displacements(
            build_fields(space, compute_end_parameters(space, make_narrowing_gradient())),
            points[[125, 133]],
        )[:, 0]
        return left - right

    wide, narrow = anatomy.points.copy(), anatomy.points.copy()
    wide[landmark_groups.JAW, 0] = 112 + 1.05 * (wide[landmark_groups.JAW, 0] - 112)
    narrow[landmark_groups.JAW, 0] = 112 + 0.8 * (narrow[landmark_groups.JAW, 0] - 112)
    assert measure_narrowing(wide) > 4
    assert measure_narrowing(narrow) < 1.5


def test_description_names_changed_proportions(anatomy, space):
    parameters = compute_end_parameters(space, make_narrowing_gradient())
    narrower, wider = (
        describe_changes(anatomy, edit, edit, {}).lower()
        for edit in (
            Edit(build_part_fields(Part.JAW, space, sign * parameters)) for sign in (1, -1)
        )
    )
    assert "a narrower jaw" in narrower
    assert "a wider jaw" in wider
    assert "nose" not in narrower


@pytest.mark.parametrize(
    "line", [[(172, 0), (172, 223)], [(150, 175), (223, 215)], [(172, 152), (172, 190)]]
)
def test_straight_background_edge_is_not_bent(anatomy, space, line):
    wall = (anatomy.crop.min(2) > 150) * (1 - anatomy.face)
    line_mask = masks.draw_polylines(np.array(line), width=2) * wall
    crop = (anatomy.crop * (1 - line_mask[..., None])).astype(np.uint8)
    constrained_space = NaturalSpace(Anatomy(crop, anatomy.points), 1, DetectedObstacles())
    direction = np.subtract(*line)
    normal = direction[::-1] * (1, -1) / np.hypot(*direction)

    def measure_bend(space):
        fields = build_fields(
            space,
            compute_end_parameters(space, make_narrowing_gradient()),
            make_settings(1, jaw=-1),
        )
        return np.abs(fields[line_mask > 0.9, SHIFT] @ normal).max()

    assert measure_bend(constrained_space) < 0.7 < 1 < measure_bend(space)


def test_hand_fixes_outline_and_low_confidence_reduces_gain(anatomy, space):
    def build_end_fields(space):
        return build_fields(
            space,
            compute_end_parameters(space, make_narrowing_gradient() + make_random_gradient(3)),
        )

    hand_fields = build_end_fields(NaturalSpace(anatomy, 1, DetectedObstacles(has_hand=True)))
    assert (
        np.abs(sample_displacements(hand_fields, anatomy.points[landmark_groups.JAW[4:-4]])).max()
        < 0.05
    )
    assert (
        np.abs(sample_displacements(hand_fields, anatomy.points[landmark_groups.NOSE])).max() > 0.3
    )
    low_confidence_space = NaturalSpace(anatomy, 0.1, DetectedObstacles())
    assert MorphWarning.LOW_CONFIDENCE in low_confidence_space.warnings
    assert (
        0
        < np.abs(build_end_fields(low_confidence_space)).sum()
        < 0.5 * np.abs(build_end_fields(space)).sum()
    )


@pytest.mark.parametrize("mode", MorphMode)
def test_greyscale_crop_stays_greyscale(anatomy, mode):
    crop = cv2.cvtColor(anatomy.crop, cv2.COLOR_RGB2GRAY)[..., None].repeat(3, axis=2)
    grey = Anatomy(crop, anatomy.points)
    is_natural = mode == MorphMode.NATURAL
    space = (
        NaturalSpace(grey, 1, DetectedObstacles())
        if is_natural
        else PixelSpace(grey, DetectedObstacles())
    )
    image = Canvas(crop, np.eye(2, 3), mode).render_edit(
        space.build_edit(
            compute_end_parameters(space, make_random_gradient(4)),
            MorphSettings(1, dict.fromkeys(Part, 1)),
        )
    )
    assert (image != crop).any()
    assert not np.ptp(image, axis=2).any()


@settings(max_examples=10)
@given(seeds, st.sampled_from([0, 128, 255]), st.floats(0, 30))
def test_uniform_images_and_wrong_landmarks_give_finite_fields(anatomy, seed, shade, error):
    rng = np.random.default_rng(seed)
    points = anatomy.points + rng.normal(0, error / 5, (landmark_groups.LANDMARK_COUNT, 2)) + error
    space = NaturalSpace(Anatomy(np.full_like(anatomy.crop, shade), points), 0, DetectedObstacles())
    for gradient in (create_zero_fields(), make_random_gradient(seed)):
        assert np.isfinite(
            build_fields(
                space,
                compute_end_parameters(space, gradient),
                MorphSettings(1, dict.fromkeys(Part, 1)),
            )
        ).all()
