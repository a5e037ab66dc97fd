import numpy as np
import pytest
from PIL import ExifTags, Image
from PySide6.QtCore import QObject

from beautydesk.actions import view
from beautydesk.faces import align
from beautydesk.ui.state.thumbnails import ThumbnailCache, ThumbnailKind
from tests.helpers import load_sample, scan_paths


@pytest.fixture
def thumbnails(qapp, workspace):
    parent = QObject()
    loader = ThumbnailCache(workspace, parent)
    loader.clear_cache()
    yield loader
    loader.shut_down_loaders()


def get_grey_fraction(pixels):
    return (np.abs(pixels.astype(int) - align.BORDER_COLOUR).max(axis=2) <= 2).mean()


@pytest.mark.parametrize(("tilt", "photo_side"), [(0, 200), (18, 250), (-30, 190)])
def test_border_fill_is_removed_from_crop_at_photo_edge(tilt, photo_side):
    photo = np.full((photo_side, photo_side, 3), (200, 120, 90), np.uint8)
    rotation = np.exp(1j * np.radians(tilt))
    points = ((align.TEMPLATE - 112) @ [1, 1j]) * rotation + photo_side / 2 * (1 + 1j)
    crop = align.warp_square(
        photo, align.fit_crop_transform(np.column_stack([points.real, points.imag]))
    )
    crop = align.unpack_crop(align.pack_crop(crop))
    assert get_grey_fraction(crop) > 0.01
    max_difference = np.abs(view.remove_fill(crop).astype(int) - photo[0, 0]).max()
    assert max_difference < 16


def test_grey_background_is_not_treated_as_border_fill():
    wall = np.random.default_rng(0).integers(124, 133, (224, 224, 3)).astype(np.uint8)
    assert view.remove_fill(wall) is wall


def test_failed_thumbnail_is_retried_after_delay(
    qtbot, thumbnails, workspace, photo_directory, monkeypatch
):
    load_sample().resize((600, 600)).crop((0, 100, 600, 500)).save(
        path := photo_directory / "a.jpg"
    )
    (face,) = scan_paths(workspace, path, extract_features=False).faces
    path.rename(moved_path := photo_directory / "away.jpg")
    attempts, original_function = [], view.load_whole_photo
    monkeypatch.setattr(
        view, "load_whole_photo", lambda *args: attempts.append(1) or original_function(*args)
    )

    def get_thumbnail_size():
        thumbnail = thumbnails.get_pixmap(face, ThumbnailKind.WHOLE, 100)
        return thumbnail and thumbnail.size().toTuple()

    qtbot.waitUntil(
        lambda: get_thumbnail_size() == (align.CROP_SIZE, align.CROP_SIZE), timeout=60_000
    )
    assert len(attempts) < 8
    moved_path.rename(path)
    qtbot.waitUntil(lambda: get_thumbnail_size() == (128, 85), timeout=60_000)


def test_thumbnail_follows_exif_orientation(qtbot, thumbnails, workspace, photo_directory):
    photo, exif = load_sample().resize((600, 600)).crop((0, 50, 600, 550)), Image.Exif()
    for orientation, size in ((1, (128, 107)), (6, (107, 128))):
        exif[ExifTags.Base.Orientation] = orientation
        photo.save(photo_directory / "a.jpg", exif=exif)
        (face,) = scan_paths(workspace, photo_directory, extract_features=False).faces
        qtbot.waitUntil(
            lambda f=face: bool(thumbnails.get_pixmap(f, ThumbnailKind.WHOLE, 100)), timeout=60_000
        )
        assert thumbnails.get_pixmap(face, ThumbnailKind.WHOLE, 100).size().toTuple() == size


def test_face_without_photo_or_crop_has_no_thumbnail(qtbot, thumbnails, faces):
    face = faces[0]._replace(key="gone", digest="gone", path="")
    for kind in ThumbnailKind:
        with qtbot.waitSignal(thumbnails.updated, timeout=60_000):
            assert thumbnails.get_pixmap(face, kind, 100) is None
