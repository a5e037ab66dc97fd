import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from beautydesk.culling.subject import compute_min_prominent_size, select_prominent_faces

PHOTO_FACES = st.lists(st.tuples(st.floats(0.01, 1), st.floats(-0.1, 5)), min_size=1)


def list_prominent_indices(sizes, blurs):
    mask = select_prominent_faces(np.array(sizes), np.array(blurs), np.zeros(len(sizes), int))
    return np.flatnonzero(mask).tolist()


@pytest.mark.parametrize(
    ("sizes", "blurs", "expected"),
    [
        ([10, 9, 3], [0, 0, 0], [0, 1]),
        ([10, 6, 5], [3, 0, 0.2], [1, 2]),
        ([10, 2], [3, 0], [0]),  # The focus missed the subject.
        ([10, 9], [3, 3.3], [0, 1]),  # The camera shook.
        ([10, 9], [0.9, 0.7], [0, 1]),
        ([10, 9], [0, 3], [0]),
        ([5] * 30, [0] * 30, list(range(8))),
    ],
)
def test_prominent_faces_depend_on_size_and_blur(sizes, blurs, expected):
    assert list_prominent_indices(sizes, blurs) == expected


@given(PHOTO_FACES)
def test_faces_below_min_size_never_change_prominent_faces(faces):
    sizes, blurs = zip(*sorted(faces, reverse=True), strict=True)
    candidate_count = sum(size >= compute_min_prominent_size(sizes[0], blurs[0]) for size in sizes)
    assert list_prominent_indices(
        sizes[:candidate_count], blurs[:candidate_count]
    ) == list_prominent_indices(sizes, blurs)


@given(st.lists(PHOTO_FACES, min_size=1, max_size=4))
def test_prominent_faces_do_not_depend_on_other_photos(photos):
    columns = [np.array(sorted(faces, reverse=True)).T for faces in photos]
    photo_ids = 3 * np.arange(len(photos)).repeat(list(map(len, photos)))
    mask = select_prominent_faces(*np.hstack(columns), photo_ids)
    actual = [np.flatnonzero(mask[photo_ids == 3 * index]).tolist() for index in range(len(photos))]
    assert actual == [list_prominent_indices(*column) for column in columns]
