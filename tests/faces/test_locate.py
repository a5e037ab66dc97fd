import numpy as np
import pytest
import skimage.data
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from beautydesk.faces import align, locate
from beautydesk.photos.decode import Photo
from tests.helpers import load_sample


@pytest.fixture(scope="module")
def detect(models):
    return models.load_detector()


@pytest.fixture
def find_faces(detect, photo_directory):
    def locate_in_image(image, all_faces=True):
        image.save(photo_directory / "photo.jpg", quality=92)
        with Photo(photo_directory / "photo.jpg") as photo:
            return locate.locate_faces(photo, detect, all_faces)

    return locate_in_image


def test_detects_face_that_fills_frame(find_faces):
    for index in range(6):
        assert len(find_faces(load_sample(index).crop((205, 230, 435, 500)))) == 1


def test_detects_adjacent_faces(find_faces):
    pair = Image.new("RGB", (540, 640))
    pair.paste(load_sample(0).crop((170, 0, 440, 640)), (0, 0))
    pair.paste(load_sample(1).crop((200, 0, 470, 640)), (270, 0))
    assert sorted(face.centre[0] * 640 < 270 for face in find_faces(pair)) == [False, True]


def test_detects_twenty_small_faces_in_24_megapixels(find_faces):
    crowd = Image.new("RGB", (6000, 4000), (96, 120, 90))
    for i in range(20):
        crowd.paste(load_sample(i).resize((156, 156)), (310 + 1130 * (i % 5), 330 + 950 * (i // 5)))
    faces = find_faces(crowd)
    assert len(faces) == 20
    assert 65 < np.median([face.size * 6000 for face in faces]) < 90


def test_largest_face_does_not_depend_on_all_faces(find_faces):
    group = Image.new("RGB", (3000, 2000), "grey")
    group.paste(load_sample(0).resize((1400, 1400)), (100, 300))
    group.paste(load_sample(1).resize((200, 200)), (2400, 300))
    (largest_only, *_), (first, _) = find_faces(group, False), find_faces(group)
    assert np.array_equal(largest_only.points, first.points)


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_detects_rotated_face_without_exif_orientation(find_faces, degrees):
    for index in range(8):
        (face,) = find_faces(load_sample(index).rotate(degrees))
        tilt = np.angle(align.fit_crop_transform(face.points)[:, 0] @ [1, 1j], deg=True)
        assert abs((tilt - degrees + 180) % 360 - 180) < 8


def measure_crop_distance(points, other_points):
    """Return the mean distance, in crop pixels, between a face's corners in the two crops."""
    corners = np.array([[50, 60], [174, 60], [50, 200], [174, 200]])
    in_photo = align.transform_points(
        align.invert_transform(align.fit_crop_transform(points)), corners
    )
    return np.hypot(
        *(align.transform_points(align.fit_crop_transform(other_points), in_photo) - corners).T
    ).mean()


def add_noise(image):
    noisy = image + np.random.default_rng(0).normal(0, 3, (*image.size, 3))
    return Image.fromarray(noisy.clip(0, 255).astype(np.uint8))


@pytest.mark.parametrize(
    ("change", "degrees"),
    [
        (add_noise, 0),
        (lambda image: image.point(lambda level: level // 4), 0),
        (lambda image: image.rotate(90), 90),
        (lambda image: image.rotate(180), 180),
        (lambda image: image.rotate(20, Image.Resampling.BICUBIC), 20),
    ],
    ids=["noisy", "dark", "sideways", "upside down", "tilted"],
)
def test_crop_is_stable_under_image_changes(find_faces, change, degrees):
    distances = []
    for index in range(6):
        (face,) = find_faces(load_sample(index), False)
        (changed,) = find_faces(change(load_sample(index)), False)
        unrotated = (changed.points - 0.5) @ [1, 1j] * np.exp(1j * np.radians(degrees))
        distances.append(
            measure_crop_distance(face.points, np.c_[unrotated.real, unrotated.imag] + 0.5)
        )
    assert np.mean(distances) < 1.5


def test_frame_filling_face_is_not_detected_upside_down(detect, datasets_directory):
    with Photo(datasets_directory / "mebeauty/images/3c88dd00f4.jpg") as photo:
        (face,) = locate.locate_faces(photo, detect, False)
    assert abs(np.degrees(align.get_tilt(face.points))) < 20


def test_detects_small_faces_in_rotated_group_photo(find_faces):
    group = Image.new("RGB", (3000, 2000), "grey")
    group.paste(load_sample(0).resize((1400, 1400)), (100, 300))
    group.paste(load_sample(1).resize((160, 160)), (2400, 300))
    assert len(find_faces(group.rotate(90, expand=True))) == 2


@pytest.mark.parametrize("size", [(1, 1), (3000, 2), (40, 40)])
def test_degenerate_image_sizes_yield_no_faces(find_faces, size):
    assert find_faces(Image.new("RGB", size, "tan")) == []


def test_no_false_positives_in_format_samples(detect, datasets_directory):
    for path in (datasets_directory / "formats").iterdir():
        with Photo(path) as photo:
            assert len(locate.locate_faces(photo, detect, True)) == path.name.startswith(
                "hopper"
            ), path


@given(st.floats(-3, 3), st.floats(0.01, 20), st.floats(-500, 500))
def test_alignment_inverts_any_similarity_transform(angle, scale, shift):
    transformed = (align.TEMPLATE @ [1, 1j]) * scale * np.exp(1j * angle) + shift
    points = np.column_stack([transformed.real, transformed.imag])
    assert align.transform_points(align.fit_crop_transform(points), points) == pytest.approx(
        align.TEMPLATE, abs=1e-5
    )
    assert align.get_tilt(points) == pytest.approx(angle, abs=1e-6)


@pytest.mark.parametrize("name", ["brick", "coffee", "coins", "grass", "moon", "page", "rocket"])
def test_no_false_positives_in_images_without_faces(find_faces, name):
    assert find_faces(Image.fromarray(getattr(skimage.data, name)()).convert("RGB")) == []


def test_tight_crop_is_detected_upright(find_faces):
    (face,) = find_faces(load_sample(3).crop((190, 190, 450, 500)))
    assert abs(np.degrees(align.get_tilt(face.points))) < 20
