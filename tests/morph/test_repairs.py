"""Light, spots and facial hair: changes that depend on what the photo shows."""

import math

import numpy as np
import pytest
from PIL import Image, ImageDraw

from beautydesk.actions.morph import Morph
from beautydesk.actions.morph_photo import MorphedFace, apply_edits
from beautydesk.analysis.extraction import SIGLIP, load_features
from beautydesk.analysis.face_source import FaceSource, find_faces_to_morph
from beautydesk.faces import align
from beautydesk.faces import landmarks as landmark_groups
from beautydesk.features.lab import to_lab
from beautydesk.morph import masks
from beautydesk.morph.anatomy import Anatomy
from beautydesk.morph.attributes import FaceAttributes
from beautydesk.morph.fields import SHIFT, MorphMode
from beautydesk.morph.obstacles import DetectedObstacles, MorphWarning
from beautydesk.morph.parts import Part
from beautydesk.morph.render import Canvas
from beautydesk.morph.spaces import NaturalSpace
from beautydesk.taste.traits.catalogue import EMBEDDING_TRAITS
from beautydesk.taste.traits.measurement import classify_value, load_trait_model
from tests.helpers import SAMPLES, SHARED, UNSAVED_PROFILE, load_sample
from tests.morph.conftest import NEUTRAL, SMILING, load_face_source, make_settings, run_morph

CHEEKS = np.s_[118:150, 78:146]
needs_shared = pytest.mark.skipif(not (SHARED / "data").is_dir(), reason="needs the shared photos")


@pytest.fixture(scope="module")
def anatomy(morph_inputs):
    source, analysis = morph_inputs[NEUTRAL]
    return Anatomy(source.crop, analysis.landmarks.points)


def render_settings(crop, points, settings, **attributes):
    space = NaturalSpace(
        Anatomy(crop, points), 1, DetectedObstacles(attributes=FaceAttributes(**attributes))
    )
    return Canvas(crop, np.eye(2, 3), MorphMode.NATURAL).render_edit(
        space.build_edit(space.origin, settings)
    )


def render_morph_crop(morph, settings):
    return Canvas(morph.source.crop, np.eye(2, 3), MorphMode.NATURAL).render_edit(
        morph.path.build_edit(settings)
    )


def measure_lightness_and_hue(crop):
    lightness, a, b = to_lab(crop[CHEEKS]).mean((0, 1))
    return lightness, math.degrees(math.atan2(b, a))


def paint_disc(crop, centre, radius, gains):
    disc = masks.apply_smoothstep(radius + 0.5 - np.linalg.norm(masks.GRID - centre, axis=2))[
        ..., None
    ]
    return (crop * (1 + disc * (np.array(gains) - 1))).clip(0, 255).astype(np.uint8)


def test_light_slider_preserves_well_lit_skin_of_any_tone(empty_workspace, objective):
    sources = [load_face_source(empty_workspace, photo) for photo in SAMPLES]
    sources.sort(key=lambda source: measure_lightness_and_hue(source.crop)[0])
    for source in (*sources[:3], sources[30], sources[-1]):
        morph = Morph(source, objective)
        for value in (-1, 1):
            after = measure_lightness_and_hue(render_morph_crop(morph, make_settings(light=value)))
            assert after == pytest.approx(measure_lightness_and_hue(source.crop), abs=3)


@pytest.mark.parametrize("gains", [(1, 0.85, 1.1), (0.85, 1, 0.85), (0.85, 0.92, 1.15)])
def test_light_slider_corrects_colour_cast(anatomy, gains):
    cast = (anatomy.crop * np.array(gains)).clip(0, 255).astype(np.uint8)
    before, after = map(
        measure_lightness_and_hue,
        (cast, render_settings(cast, anatomy.points, make_settings(light=1))),
    )
    assert not 25 < before[1] < 67
    assert 30 < after[1] < 63
    assert after[0] == pytest.approx(before[0], abs=3)


def test_correcting_cast_on_face_does_not_tint_background(anatomy):
    cast = (anatomy.crop * (1 - anatomy.face[..., None] * (0, 0.22, 0))).astype(np.uint8)
    corrected = render_settings(cast, anatomy.points, make_settings(light=1))
    assert measure_lightness_and_hue(corrected)[1] > measure_lightness_and_hue(cast)[1] + 15
    assert np.abs(corrected[:20, :8].astype(int) - cast[:20, :8]).max() <= 2


def test_cast_is_corrected_once_for_two_faces(empty_workspace, objective, photo_directory):
    image = np.hstack([load_sample(NEUTRAL)] * 2) * np.array([1, 0.85, 1.05])
    Image.fromarray(image := image.clip(0, 255).astype(np.uint8)).save(photo_directory / "two.png")
    faces = find_faces_to_morph(empty_workspace, UNSAVED_PROFILE, photo_directory / "two.png", True)
    edits = [
        MorphedFace(Morph(single, objective), make_settings(light=1))
        for single in FaceSource.from_faces(empty_workspace, faces)
    ]
    single, both = (apply_edits(image, edits[:count]).mean((0, 1)) for count in (1, 2))
    assert len(edits) == 2
    assert both == pytest.approx(single, abs=1)
    assert np.abs(both - image.mean((0, 1))).max() > 5


def test_beautifying_brightens_backlit_face(empty_workspace, objective, photo_directory):
    rows, columns = np.indices((640, 640))
    head = masks.apply_smoothstep(6 - 5 * np.hypot((columns - 320) / 190, (rows - 360) / 300))
    backlit = np.asarray(load_sample(NEUTRAL)) * (1 - 0.58 * head[..., None])
    Image.fromarray(backlit.astype(np.uint8)).save(photo_directory / "backlit.png")
    morph = run_morph(
        load_face_source(empty_workspace, photo_directory / "backlit.png"), objective, signs=[1]
    )
    before, after = map(
        measure_lightness_and_hue, (morph.source.crop, render_morph_crop(morph, make_settings(1)))
    )
    assert after[0] > before[0] + 10
    assert "more light" in morph.describe_changes(make_settings(1)).lower()


def test_light_slider_reduces_red_eye_and_shine(anatomy):
    flash, shine_centre = anatomy.crop.copy(), (112, 72)
    for pupil in anatomy.points[landmark_groups.PUPILS]:
        flash[np.linalg.norm(masks.GRID - pupil, axis=2) < 2.5] = (200, 40, 45)
    flash = paint_disc(flash, shine_centre, 6, (1.15, 1.25, 1.3))
    corrected = render_settings(flash, anatomy.points, make_settings(light=1)).astype(int)
    for x, y in anatomy.points[landmark_groups.PUPILS].round().astype(int):
        assert corrected[y, x, 0] < 70
    assert corrected[72, 112, 1] < flash[72, 112, 1] - 8


def test_spot_is_healed_but_mole_and_painted_dot_are_preserved(anatomy):
    spot, mole = (84, 132), (140, 132)
    dot = anatomy.points[[76, 77]].mean(0).round() - (0, 4)
    marked = paint_disc(anatomy.crop, spot, 2.2, (0.97, 0.8, 0.82))
    marked = paint_disc(marked, mole, 2.2, (0.62, 0.54, 0.48))
    marked = paint_disc(marked, dot, 2.2, (0.97, 0.8, 0.82))
    space = NaturalSpace(Anatomy(marked, anatomy.points), 1, DetectedObstacles())
    (detected_spot,) = space.get_spots()
    assert detected_spot.centre == pytest.approx(spot, abs=1)
    for settings, expect_healed in (
        (make_settings(skin=0.4), True),
        (make_settings(skin=0.4)._replace(preserved_spots=(detected_spot,)), False),
    ):
        after = render_settings(marked, anatomy.points, settings).astype(int)
        assert (np.abs(after - anatomy.crop)[132, 84].max() < 8) == expect_healed
        assert after[132, 140, 0] < 0.75 * anatomy.crop[132, 140, 0]


def test_facial_hair_and_teeth_change_only_where_present(anatomy, morph_inputs):
    chin = (
        anatomy.stroke_landmarks(landmark_groups.JAW[6:-6], width=10, sigma=0) * anatomy.face > 0.9
    )
    assert (
        render_settings(anatomy.crop, anatomy.points, make_settings(facial_hair=1, teeth=1))
        == anatomy.crop
    ).all()
    denser = render_settings(
        anatomy.crop, anatomy.points, make_settings(facial_hair=1), facial_hair=1
    )
    assert denser[chin].mean() < anatomy.crop[chin].mean() - 8
    assert (denser[:110] == anatomy.crop[:110]).all()
    source, analysis = morph_inputs[SMILING]
    teeth = Anatomy(source.crop, analysis.landmarks.points).teeth
    gain = (
        render_settings(source.crop, analysis.landmarks.points, make_settings(teeth=1))[..., 2]
        - 1.0 * source.crop[..., 2]
    )
    assert masks.compute_mean(gain, teeth) > 5 > 10 * np.abs(gain[teeth == 0]).mean()


@needs_shared
def test_background_strip_beside_cheek_stays_straight(empty_workspace, objective):
    morph = Morph(
        load_face_source(empty_workspace, SHARED / "data" / "event" / "0065.jpg"), objective
    )
    grey = morph.source.crop.mean(2)
    columns = 45 + grey[165:190, 45:52].mean(0).argmax()
    for value in (-1, 1):
        shift = morph.path.build_edit(make_settings(jaw=value)).fields[..., SHIFT]
        assert np.abs(shift[150:195, columns, 0]).max() < 0.5 < np.abs(shift).max()


@needs_shared
def test_thick_glasses_are_not_detected_as_facial_hair(empty_workspace, objective):
    source = load_face_source(
        empty_workspace, SHARED / "data" / "mebeauty" / "images" / "139b0febfb.jpg"
    )
    values = load_trait_model().predict_embedding_traits(
        load_features(empty_workspace, [source.face], SIGLIP)[0]
    )
    signs = {
        trait.name: classify_value(trait, value)
        for trait, value in zip(EMBEDDING_TRAITS, values, strict=True)
    }
    assert (signs["glasses"], signs["facial-hair"]) == (1, -1)
    assert Part.FACIAL_HAIR not in Morph(source, objective).path.get_slider_positions(0)


@needs_shared
@pytest.mark.parametrize(
    ("number", "min_lift"), [("0014", 10), ("0045", 10), ("0030", -3), ("0069", -3), ("0085", -3)]
)
def test_light_slider_corrects_dim_and_magenta_snapshots(
    empty_workspace, objective, number, min_lift
):
    source = load_face_source(empty_workspace, SHARED / "data" / "event" / f"{number}.jpg")
    corrected = render_morph_crop(Morph(source, objective), make_settings(light=1))
    lightness, hue = measure_lightness_and_hue(corrected)
    assert lightness > measure_lightness_and_hue(source.crop)[0] + min_lift
    assert 30 < hue < 60


@pytest.mark.parametrize("occluder", ["mask", "hand"])
def test_covered_mouth_and_skin_hue_are_unchanged(
    empty_workspace, objective, morph_inputs, photo_directory, occluder
):
    source, analysis = morph_inputs[NEUTRAL]
    assert not analysis.is_mouth_covered
    image = load_sample(NEUTRAL)
    to_photo = align.invert_transform(align.fit_crop_transform(source.face.points)) * image.width
    points = align.transform_points(to_photo, analysis.landmarks.points)
    draw, (x, y) = ImageDraw.Draw(image), points[landmark_groups.LIPS].mean(0)
    if occluder == "mask":
        draw.polygon(points[[*landmark_groups.JAW[2:-2], 52]].ravel().tolist(), "lightblue")
    else:
        for top in y + np.array([-30, 0, 30]):
            draw.rounded_rectangle((x - 90, top, x + 220, top + 29), 14, "#b4825f", "#6e4b37", 2)
    image.save(photo_directory / "covered.png")
    covered_source = load_face_source(empty_workspace, photo_directory / "covered.png")
    morph = run_morph(covered_source, objective, signs=[1])
    assert MorphWarning.COVERED_MOUTH in morph.warnings
    assert Part.SMILE not in morph.get_slider_values(make_settings(1))
    before, forehead = covered_source.crop, np.s_[62:82, 95:130]
    for after in (
        render_morph_crop(morph, make_settings(1)),
        render_morph_crop(morph, make_settings(1, smile=1, jaw=-1, make_up=1, light=1)),
        morph.create_variant(objective.restrict_to_retouching()).render_preview(),
    ):
        assert (after[125:] == before[125:]).all()
        assert (after[:110] != before[:110]).mean() > 0.1
        colour_change = (to_lab(after[forehead]) - to_lab(before[forehead])).mean((0, 1))[1:]
        assert np.abs(colour_change).max() < 1.5
