import shutil
from pathlib import Path

import pytest
from PIL import Image

from beautydesk.actions import adjacent_photo
from beautydesk.actions.profiles import load_snapshot
from beautydesk.culling.exclusion_rules import Exclusion, ExclusionReason
from tests.helpers import SAMPLES, scan_paths

NAMES = ("img2.jpg", "IMG9.jpg", "img10.jpg", "img11.jpg")


@pytest.fixture
def directory_faces(workspace, photo_directory):
    """The faces of `NAMES`, among files that have none."""
    paths = [
        shutil.copy(SAMPLES[index], photo_directory / name) for index, name in enumerate(NAMES)
    ]
    Image.new("RGB", (64, 64), "grey").save(photo_directory / "img3.png")
    (photo_directory / "img4.jpg").write_text("not a photo")
    (photo_directory / "img5.jpg").mkdir()
    shutil.copy(SAMPLES[5], photo_directory / "img5.jpg")
    return [scan_paths(workspace, path).faces[0] for path in paths]


def find_name(workspace, face, offset, order=()):
    snapshot = load_snapshot(workspace)
    faces = adjacent_photo.find_adjacent_faces(workspace, snapshot, face, offset, order)
    return Path(faces[0].path).name if faces else None


def test_directory_is_browsed_in_natural_order(workspace, directory_faces):
    first, second, *_ = directory_faces
    names = [find_name(workspace, first, offset) for offset in (-1, 1, 2, 9)]
    assert names == [None, *NAMES[1:]]
    assert find_name(workspace, second, -1) == NAMES[0]
    Path(second.path).unlink()
    assert find_name(workspace, second, 1) == NAMES[2]
    assert find_name(workspace, second._replace(path=f"{second.path}/missing.jpg"), 1) is None


def test_given_order_is_followed_without_excluded_faces(workspace, directory_faces, monkeypatch):
    order = directory_faces[:0:-1]
    assert find_name(workspace, order[0], 1, order) == NAMES[2]
    assert find_name(workspace, directory_faces[0], 1, order) == NAMES[1]
    monkeypatch.setattr(
        adjacent_photo,
        "find_exclusions",
        lambda _, __, faces, *___: [
            Exclusion(face, ExclusionReason.NOT_A_PERSON) for face in faces if face == order[1]
        ],
    )
    assert find_name(workspace, order[0], 1, order) == NAMES[1]
