import itertools
from pathlib import Path

import pytest
from PIL import Image

from beautydesk.analysis.scan import scan_photos
from beautydesk.faces import locate
from beautydesk.photos.decode import Photo
from beautydesk.photos.readers.jpeg import JpegReader
from beautydesk.util import parallel
from tests.helpers import UNSAVED_PROFILE, load_sample
from tests.photos.files import build_exif_with_thumbnail, encode_thumbnail


@pytest.fixture(autouse=True)
def single_worker(monkeypatch):
    monkeypatch.setattr(parallel, "get_worker_count", lambda: 1)
    monkeypatch.setattr(parallel, "_PENDING_PER_WORKER", 1)


def render_scene(index, width):
    """Return an image that is quick to search but has more pixels than the coarse pass decodes."""
    scene = Image.new("RGB", (3600, 800), "grey")
    scene.paste(load_sample(index).resize((width, width)), (100, (800 - width) // 2))
    return scene


def write_scene(path, index, width):
    render_scene(index, width).save(path)


def iterate_scanned_faces(workspace, directory):
    for batch in scan_photos(workspace, UNSAVED_PROFILE, [directory], extract_features=False):
        yield from batch.faces


def test_small_faces_are_deferred_without_changing_landmarks(empty_workspace, photo_directory):
    for index, (name, width) in enumerate({"a": 200, "b": 800, "c": 800}.items()):
        write_scene(photo_directory / f"{name}.jpg", index, width)
    faces = list(iterate_scanned_faces(empty_workspace, photo_directory))
    assert [Path(face.path).stem for face in faces] == ["b", "c", "a"]
    with Photo(photo_directory / "a.jpg") as photo:
        (direct_detection,) = locate.locate_faces(
            photo, empty_workspace.models.load_detector(), False
        )
    assert faces[-1].points == pytest.approx(direct_detection.points, abs=1e-5)


def test_small_face_is_yielded_before_coarse_pass_ends(
    empty_workspace, photo_directory, monkeypatch
):
    for index in range(12):
        write_scene(photo_directory / f"{index:02}.jpg", index, 200)
    coarse_calls = itertools.count()
    original_detect = locate.detect_coarse
    monkeypatch.setattr(
        locate, "detect_coarse", lambda *args: (next(coarse_calls), original_detect(*args))[1]
    )
    faces = iterate_scanned_faces(empty_workspace, photo_directory)
    next(faces)
    assert next(coarse_calls) < 12
    assert len(list(faces)) == 11


@pytest.mark.parametrize(("width", "expected_downscale"), [(1500, 4), (800, 2), (1, 2)])
def test_photo_with_thumbnail_is_decoded_once(
    empty_workspace, photo_directory, monkeypatch, width, expected_downscale
):
    scene = render_scene(0, width)
    scene.save(photo_directory / "a.jpg", exif=build_exif_with_thumbnail(encode_thumbnail(scene)))
    downscales, decode_pixels = [], JpegReader.decode_pixels

    def record_decode(reader, downscale):
        if reader.size == scene.size:
            downscales.append(downscale)
        return decode_pixels(reader, downscale)

    monkeypatch.setattr(JpegReader, "decode_pixels", record_decode)
    assert len(list(iterate_scanned_faces(empty_workspace, photo_directory))) == (width > 1)
    assert downscales == [expected_downscale]


@pytest.mark.parametrize("width", [1500, 200])
def test_outdated_or_corrupt_thumbnail_does_not_affect_detection(
    empty_workspace, photo_directory, width
):
    scenes = render_scene(5, 1500), render_scene(5, 1)
    thumbnails = [*map(encode_thumbnail, scenes), encode_thumbnail(scenes[0])[:700], b"text"]
    for index, thumbnail in enumerate(thumbnails):
        exif = build_exif_with_thumbnail(thumbnail)
        render_scene(index, width).save(photo_directory / f"{index}.jpg", exif=exif)
    faces = list(iterate_scanned_faces(empty_workspace, photo_directory))
    expected_x = pytest.approx(100 + width / 2, abs=0.05 * width)
    assert [face.centre[0] * 3600 for face in faces] == [expected_x] * len(thumbnails)
