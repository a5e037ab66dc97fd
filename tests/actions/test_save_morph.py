import copy
import functools

import av
import numpy as np
import pytest
from PIL import Image

from beautydesk.actions import morph_copies, save_morph
from beautydesk.actions.morph import Morph
from beautydesk.actions.morph_animation import save_animation
from beautydesk.actions.morph_photo import MorphedFace
from beautydesk.actions.objectives import build_taste_objective
from beautydesk.actions.profiles import load_snapshot
from beautydesk.analysis.face_source import FaceSource
from beautydesk.morph.parts import Part
from beautydesk.morph.settings import MorphSettings
from beautydesk.photos import encode
from beautydesk.photos.sharing import Shape
from beautydesk.taste import personal
from beautydesk.util import storage
from beautydesk.util.errors import Cancelled, UserError
from tests.helpers import SAMPLES, load_sample, read_pixels, scan_paths


def beautify_face(morph):
    return MorphedFace(morph, MorphSettings(1))


SAVE_FUNCTIONS = {
    "photo.png": lambda morph, *rest: save_morph.save_photo([beautify_face(morph)], *rest),
    "pair.png": lambda morph, *rest: save_morph.save_comparison(beautify_face(morph), *rest),
    "strip.png": lambda morph, *rest: save_morph.save_filmstrip(beautify_face(morph), *rest),
    "cycle.gif": lambda morph, *rest: save_animation(beautify_face(morph), 128, *rest),
    "cycle.mp4": lambda morph, *rest: save_animation(beautify_face(morph), 128, *rest),
}


@pytest.fixture(scope="module")
def compute_morph(models):
    @functools.cache
    def run_descent(source):
        morph = Morph(source, build_taste_objective(personal.load_starter(), models))
        list(morph.run_descent([1]))
        return morph

    return run_descent


@pytest.fixture
def create_morph(empty_workspace, compute_morph):
    """Return a factory that reuses one descent for every copy of the first sample."""

    def load_source(photo):
        return FaceSource.from_face(
            empty_workspace, scan_paths(empty_workspace, photo, extract_features=False).faces[0]
        )

    def copy_morph(photo):
        morph = copy.copy(compute_morph(load_source(SAMPLES[0])))
        morph.source = load_source(photo)
        return morph

    return copy_morph


def test_alpha_is_warped_without_colour_bleed(create_morph, photo_directory):
    rgba = np.array(load_sample().convert("RGBA"))
    transparent_area = np.s_[440:, :250]  # Overlaps the jaw.
    rgba[transparent_area] = (0, 255, 0, 0)
    Image.fromarray(rgba).save(photo_directory / "in.png")
    SAVE_FUNCTIONS["photo.png"](
        create_morph(photo_directory / "in.png"), photo_directory / "out.png"
    )
    saved = read_pixels(photo_directory / "out.png")
    assert (saved[..., 3] != rgba[..., 3]).any()
    assert (saved[..., 3] == 0).mean() == pytest.approx((rgba[..., 3] == 0).mean(), rel=0.05)
    visible = saved[saved[..., 3] > 30]
    assert (visible[:, 1] - visible[:, 0]).max() < 40
    assert (saved[:20] == rgba[:20]).all()


def test_greyscale_photo_is_saved_as_greyscale(create_morph, compute_morph, photo_directory):
    load_sample().convert("L").save(photo_directory / "in.png")
    SAVE_FUNCTIONS["photo.png"](
        compute_morph(create_morph(photo_directory / "in.png").source), photo_directory / "out.png"
    )
    assert read_pixels(photo_directory / "out.png").shape == (640, 640)
    assert (
        read_pixels(photo_directory / "out.png") != read_pixels(photo_directory / "in.png")
    ).any()


@pytest.mark.parametrize("name", SAVE_FUNCTIONS)
def test_each_format_keeps_credits_protects_original_and_cancels(
    name, create_morph, photo_directory
):
    encode.save_image(
        np.asarray(load_sample()), photo_directory / "in.png", encode.Credits(rights="© José")
    )
    morph, target = create_morph(photo_directory / "in.png"), photo_directory / name
    with pytest.raises(UserError, match="original"):
        SAVE_FUNCTIONS[name](morph, photo_directory / "in.png")

    def cancel_once_written(*_):
        if list(photo_directory.glob("*.part")):
            raise Cancelled

    target.write_text("earlier")
    with pytest.raises(Cancelled):
        SAVE_FUNCTIONS[name](morph, target, cancel_once_written)
    assert target.read_text() == "earlier"
    assert {path.name for path in photo_directory.iterdir()} == {"in.png", name}
    SAVE_FUNCTIONS[name](morph, target)
    assert "© José".encode() in target.read_bytes()


def test_shared_square_is_cropped_around_face_and_requires_jpeg(create_morph, photo_directory):
    wide = Image.new("RGB", (1600, 640), "blue")
    wide.paste(load_sample(), (900, 0))
    wide.save(photo_directory / "in.png")
    faces = [beautify_face(create_morph(photo_directory / "in.png"))]
    save_morph.save_for_sharing(faces, Shape.SQUARE, photo_directory / "square.jpg")
    square = read_pixels(photo_directory / "square.jpg")
    assert square.shape[0] == square.shape[1]
    assert (square[..., 0] < square[..., 2] - 200).mean() < 0.05
    with pytest.raises(UserError, match="JPEG"):
        save_morph.save_for_sharing(faces, Shape.SMALL, photo_directory / "small.png")


def test_comparison_shows_labelled_before_and_after(create_morph, tmp_path):
    morph = create_morph(SAMPLES[0])
    SAVE_FUNCTIONS["pair.png"](morph, tmp_path / "pair.png")
    pair, canvas = read_pixels(tmp_path / "pair.png"), morph.create_canvas(800)
    assert (pair[70:870, 16:816] == canvas.pixels).all()
    assert (
        pair[70:870, 832:1632] == canvas.render_edit(morph.path.build_edit(MorphSettings(1)))
    ).all()
    assert min(pair[:70, :816].max(), pair[:70, 832:].max(), pair[870:].max()) > 150


def test_mp4_is_streamable_h264_with_even_size_and_true_colours(create_morph, tmp_path):
    morph = create_morph(SAMPLES[0])
    save_animation(beautify_face(morph), 201, target := tmp_path / "cycle.MP4")
    assert 0 < target.read_bytes().index(b"moov") < target.read_bytes().index(b"mdat")
    with av.open(target) as container:
        context = container.streams.video[0].codec_context
        assert (context.name, context.pix_fmt, context.colorspace) == ("h264", "yuv420p", 1)
        assert container.duration / av.time_base == pytest.approx(3.6)
        frames = [frame.to_ndarray(format="rgb24") for frame in container.decode()]
    assert np.shape(frames) == (108, 200, 200, 3)
    canvas = morph.create_canvas(201)
    for index, amount in ((0, 0), (27, 1)):
        expected = canvas.render_edit(morph.path.build_edit(MorphSettings(amount)))[:200, :200]
        errors = (frames[index] - expected.astype(int))[60:150, 70:130]
        assert np.abs(errors).mean() < 3
        assert np.ptp(errors.mean((0, 1))) < 1.5


def test_unknown_animation_suffix_is_named_in_error(create_morph, tmp_path):
    with pytest.raises(UserError, match=r"cycle\.avi.*\.mp4"):
        save_animation(beautify_face(create_morph(SAMPLES[0])), 64, tmp_path / "cycle.avi")


def test_copy_does_not_replace_file_created_during_write(
    workspace, faces, photo_directory, monkeypatch
):
    contested_path = photo_directory / f"{SAMPLES[0].stem}-morph.jpg"
    monkeypatch.setattr(storage, "_sync_file", lambda _: contested_path.write_text("theirs"))
    copies = morph_copies.save_morphed_copies(
        workspace,
        load_snapshot(workspace),
        build_taste_objective(personal.load_starter(), workspace.models),
        [face for face in faces if face.path == str(SAMPLES[0])],
        MorphSettings(offsets={Part.SMILE: 1}),
        photo_directory,
    )
    assert contested_path.read_text() == "theirs"
    assert copies == ([contested_path.with_stem(f"{contested_path.stem} (2)")], [])
    assert encode.is_morph_output(copies.saved[0])
