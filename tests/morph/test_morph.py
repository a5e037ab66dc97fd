"""End-to-end morphs with the real models."""

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageDraw

from beautydesk.actions.morph import Morph
from beautydesk.actions.morph_photo import MorphedFace, create_photo_canvas
from beautydesk.actions.objectives import build_network_objective, build_taste_objective
from beautydesk.actions.save_morph import save_photo
from beautydesk.faces import align
from beautydesk.faces import landmarks as landmark_groups
from beautydesk.features.lab import to_lab
from beautydesk.morph import masks
from beautydesk.morph.fields import CHROMINANCE, LUMINANCE, SHIFT, MorphMode
from beautydesk.morph.obstacles import MorphWarning
from beautydesk.morph.parts import Part
from beautydesk.morph.settings import MorphSettings
from beautydesk.taste import personal
from beautydesk.taste.taste import Taste
from beautydesk.taste.traits.catalogue import SMILE_INDEX
from beautydesk.taste.traits.measurement import load_trait_model
from tests.helpers import (
    assign_lightness_bins,
    create_sorted_profile,
    load_sample,
    rank_with_starter,
    read_pixels,
)
from tests.morph.conftest import NEUTRAL, load_face_source, make_settings, run_morph


@pytest.fixture(scope="module")
def morph(morph_inputs, objective):
    source, _ = morph_inputs[NEUTRAL]
    return run_morph(source, objective)


def test_saved_images_rank_in_order_of_amount(empty_workspace, morph, photo_directory):
    """The path's scores are monotonic by construction, so this ranks the saved images.

    Detecting a face again moves its score by up to 0.25, so each step is a mean over framings.
    """
    amounts, margins = (-1, -0.6, -0.3, 0, 0.3, 0.6, 1), (0, 5, 11, 18)
    for index, amount in enumerate(amounts):
        path = photo_directory / f"{index}-00.png"
        save_photo([MorphedFace(morph, MorphSettings(amount))], path)
        with Image.open(path) as image:
            for margin in margins[1:]:
                framed = image.crop((margin, margin, *image.size))
                framed.save(path.with_stem(f"{index}-{margin:02}"), compress_level=1)
    results = sorted(
        rank_with_starter(empty_workspace, photo_directory).results,
        key=lambda result: result.face.path,
    )
    framed_scores = np.reshape([result.taste for result in results], (len(amounts), len(margins)))
    assert np.diff(framed_scores.mean(1)).min() > 0.1
    scores = framed_scores[:, 0].tolist()
    assert scores == pytest.approx(
        [morph.path.interpolate_score(amount) for amount in amounts], abs=0.5
    )
    assert morph.path.interpolate_score(0) == scores[amounts.index(0)]
    assert morph.path.amounts == [-1, -0.5, 0, 0.5, 1]  # No step was dropped.


def test_score_rises_evenly_with_amount_in_a_fixed_crop(objective, morph):
    """A fixed crop excludes the detector's jitter, which changes a score by about 0.15."""
    photo = np.asarray(load_sample(NEUTRAL))
    canvas = create_photo_canvas(morph.source.face, morph.mode, photo)
    images = (
        canvas.render_edit(morph.path.build_edit(MorphSettings(amount)))
        for amount in np.linspace(-1, 1, 5)
    )
    crops = (align.pack_crop(align.warp_square(image, canvas.to_crop)) for image in images)
    steps = np.diff([objective.score_crop(crop) for crop in crops])
    assert steps.min() > 0.4 * steps.mean() > 0.2


@pytest.mark.parametrize("amount", [-1, 1])
def test_morph_preserves_skin_tone(morph, amount):
    canvas = morph.create_canvas(400)
    left, top, right, bottom = canvas.map_from_crop(np.array([[72, 116], [152, 150]])).ravel()
    cheeks = np.s_[int(top) : int(bottom), int(left) : int(right)]
    images = canvas.pixels, canvas.render_edit(morph.path.build_edit(MorphSettings(amount)))
    before, after = (to_lab(image[cheeks]).mean((0, 1)) for image in images)
    assert after == pytest.approx(before, abs=1.2)


def test_score_responds_to_named_slider(morph):
    positions = morph.path.get_slider_positions(1)
    reverted = MorphSettings(1, {part: -position for part, position in positions.items()})
    assert morph.path.build_edit(reverted).is_identity
    assert morph.compute_score(reverted) == morph.path.interpolate_score(0)
    skin_only = MorphSettings(1, {**reverted.offsets, Part.SKIN: 0})
    amounts, scores = morph.compute_curve(skin_only)
    assert amounts[-1] == 1
    assert morph.path.interpolate_score(0) < scores[-1] < morph.path.interpolate_score(1)


def test_description_lists_only_visible_changes(morph):
    assert (
        morph.describe_changes(MorphSettings()) == morph.describe_changes(MorphSettings(0.1)) == ""
    )
    assert morph.describe_changes(MorphSettings(1))
    assert morph.describe_changes(make_settings(smile=1)) == "More of a smile"
    assert morph.describe_changes(make_settings(smile=0.1)) == ""
    assert "more textured skin" in morph.describe_changes(make_settings(skin=-1)).lower()


def test_beautify_smooths_skin_and_beastify_roughens_it(morph):
    assert "smoother skin" in morph.describe_changes(MorphSettings(1)).lower()
    assert "more textured skin" in morph.describe_changes(MorphSettings(-1)).lower()
    skin_position = morph.path.get_slider_positions(1)[Part.SKIN]
    assert "skin" not in morph.describe_changes(MorphSettings(1, {Part.SKIN: -skin_position}))


@pytest.mark.parametrize("sign", [-1, 1])
def test_smile_preference_moves_smile_slider(models, morph_inputs, sign):
    taste = Taste(sign * load_trait_model().weights[:, SMILE_INDEX])
    morph = run_morph(morph_inputs[NEUTRAL][0], build_taste_objective(taste, models), signs=[1])
    assert sign * morph.path.get_slider_positions(1)[Part.SMILE] > 0.25


def test_region_shares_sum_to_one_and_set_heatmap_tint(morph):
    regions = morph.compute_regions()
    shares = [region.share for region in regions]
    assert sum(shares) == pytest.approx(1)
    assert shares[0] > 1.5 * shares[-1]
    canvas = morph.create_canvas(300)
    warmth = canvas.render_heatmap(regions).astype(int) @ (1, 0, -1)
    assert warmth[0, 0] == 0
    for region in regions:
        inside = canvas.map_from_crop(masks.GRID[region.mask > 0.99]).round().astype(int)
        tints = warmth[inside[:, 1], inside[:, 0]]
        assert tints.mean() == pytest.approx(120 * region.share / shares[0], rel=0.3, abs=5)


def test_morph_is_repeatable_and_negated_taste_reverses_shift(models, objective, morph):
    fields = morph.path.build_edit(MorphSettings(1)).fields
    repeated_fields = (
        run_morph(morph.source, objective, signs=[1]).path.build_edit(MorphSettings(1)).fields
    )
    assert np.abs(repeated_fields - fields).max() < 0.1 * np.abs(fields).max()
    negated_objective = build_taste_objective(Taste(-personal.load_starter().weights), models)
    negated_fields = (
        run_morph(morph.source, negated_objective, signs=[1])
        .path.build_edit(MorphSettings(1))
        .fields
    )
    assert np.corrcoef(fields[..., SHIFT].ravel(), negated_fields[..., SHIFT].ravel())[0, 1] < -0.5


def test_neighbour_and_background_are_unchanged(empty_workspace, objective, photo_directory):
    scene = Image.new("RGB", (1300, 800), "olive")
    scene.paste(load_sample(NEUTRAL), (40, 100))
    scene.paste(load_sample(3).crop((150, 90, 490, 600)).resize((300, 450)), (545, 230))
    scene.save(photo_directory / "scene.png")
    morph = run_morph(
        load_face_source(empty_workspace, photo_directory / "scene.png"), objective, signs=[-1]
    )
    assert MorphWarning.NEIGHBOUR in morph.warnings
    save_photo([MorphedFace(morph, MorphSettings(-1))], photo_directory / "out.png")
    changed = (read_pixels(photo_directory / "out.png") != np.asarray(scene)).any(2)
    assert changed[400:600, 250:450].mean() > 0.9
    assert not changed[400:520, 570:].any()
    changed[100:740, 40:680] = False
    assert not changed.any()


def test_glasses_are_detected_and_not_warped(
    empty_workspace, objective, morph_inputs, morph, photo_directory
):
    source, analysis = morph_inputs[NEUTRAL]
    assert not {MorphWarning.GLASSES, MorphWarning.HAND, MorphWarning.NEIGHBOUR} & set(
        morph.warnings
    )
    image = load_sample(NEUTRAL)
    to_photo = align.invert_transform(align.fit_crop_transform(source.face.points)) * image.width
    left, right = align.transform_points(
        to_photo, analysis.landmarks.points[landmark_groups.PUPILS]
    )
    radii, draw = (right[0] - left[0]) * np.array([0.42, 0.32]), ImageDraw.Draw(image)
    draw.line([*(left + (radii[0], -10)), *(right - (radii[0], 10))], "black", 7)
    for pupil in (left, right):
        draw.rounded_rectangle([*(pupil - radii), *(pupil + radii)], 30, outline="black", width=7)
    image.save(photo_directory / "glasses.png")
    morph = run_morph(
        load_face_source(empty_workspace, photo_directory / "glasses.png"), objective, signs=[1]
    )
    assert MorphWarning.GLASSES in morph.warnings
    shift = np.linalg.norm(morph.path.build_edit(MorphSettings(1)).fields[..., SHIFT], axis=2)
    frames = (morph.source.crop.max(2) < 20) & (np.abs(masks.GRID - (112, 105)) < (52, 22)).all(2)
    frames &= (
        masks.fill_polygons(
            *analysis.landmarks.points[[landmark_groups.LEFT_EYE, landmark_groups.RIGHT_EYE]],
            dilation=2,
        )
        == 0
    )
    assert shift[frames].max() < 0.3 < 1 < shift.max()
    maximal_edit = morph.path.build_edit(MorphSettings(1, dict.fromkeys(Part, 1)))
    assert np.abs(maximal_edit.fields[frames][:, SHIFT]).max() < 0.3
    lid = analysis.landmarks.points[landmark_groups.LEFT_LOWER_LID[1]]
    assert morph.path.build_edit(make_settings(eyes=1)).warp_point(lid)[1] > lid[1] + 0.3


def test_saved_photo_is_upright_and_has_no_gps_tags(empty_workspace, objective, photo_directory):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSLatitude] = (51.0, 30.0, 0.0)
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = "2020:01:02 03:04:05"
    upright = load_sample().crop((60, 0, 580, 640))
    upright.transpose(Image.Transpose.ROTATE_90).save(
        photo_directory / "phone.jpg", exif=exif, quality=95
    )
    morph = Morph(load_face_source(empty_workspace, photo_directory / "phone.jpg"), objective)
    save_photo([MorphedFace(morph, MorphSettings(0))], photo_directory / "out.jpg")
    assert np.abs(read_pixels(photo_directory / "out.jpg") - upright).mean() < 2
    with Image.open(photo_directory / "out.jpg") as saved:
        assert not {ExifTags.IFD.GPSInfo, ExifTags.Base.Orientation} & set(saved.getexif())
        assert list(saved.getexif().get_ifd(ExifTags.IFD.Exif).values()) == ["2020:01:02 03:04:05"]


def test_pixel_descent_on_2010_network_changes_score_without_warp(workspace, faces, morph):
    snapshot = create_sorted_profile(workspace, faces, assign_lightness_bins(faces)).snapshot
    path = run_morph(
        morph.source, build_network_objective(workspace, snapshot), MorphMode.PIXELS
    ).path
    assert path.interpolate_score(1) - path.interpolate_score(-1) > 1
    assert not path.build_edit(MorphSettings(1)).fields[..., SHIFT].any()
    luminance_only = path.build_edit(MorphSettings(1, chrominance=0)).fields
    assert luminance_only[..., LUMINANCE].any()
    assert not luminance_only[..., CHROMINANCE].any()
