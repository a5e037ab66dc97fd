import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components

from beautydesk.culling.heads import normalise_rows
from beautydesk.culling.metric_records import SCENE_SIDE
from beautydesk.culling.stacks import PhotoFeatures, stack_photos


def build_unit_vectors(angles):
    """Return unit vectors whose similarity is the cosine of the difference of `angles`."""
    return np.column_stack([np.cos(angles), np.sin(angles)]).astype(np.float32)


def build_scenes(angles):
    return np.pad(build_unit_vectors(angles), ((0, 0), (0, SCENE_SIDE**2 - 2)))


def build_same_scene_photos(embeddings, capture_times=None, degradation=None):
    count = len(embeddings)
    capture_times = (
        np.full(count, np.nan) if capture_times is None else np.array(capture_times, float)
    )
    degradation = np.zeros(count) if degradation is None else np.array(degradation, float)
    face_counts, zeros = np.vecdot(embeddings, embeddings).round(), np.zeros((count, 3), np.float32)
    return PhotoFeatures(
        embeddings,
        face_counts,
        build_scenes(np.zeros(count)),
        capture_times,
        degradation,
        zeros,
        zeros,
    )


@given(st.lists(st.integers(0, 9), max_size=25))
def test_stacks_are_connected_components_of_similar_takes(poses):
    poses = np.array(poses, int)
    stack_ids = stack_photos(build_same_scene_photos(build_unit_vectors(0.5 * poses)))
    expected = connected_components(abs(poses[:, None] - poses) <= 1)[1]
    assert ((stack_ids[:, None] == stack_ids) == (expected[:, None] == expected)).all()


def test_degraded_take_cannot_merge_two_people():
    embeddings = build_unit_vectors([0, 0.6, 1.1])
    assert stack_photos(build_same_scene_photos(embeddings)).tolist() == [0, 0, 0]
    assert stack_photos(build_same_scene_photos(embeddings, degradation=[0, 2, 0])).tolist() == [
        0,
        1,
        1,
    ]


def test_only_an_edit_stacks_after_hours():
    embeddings = build_unit_vectors([0, -0.65, 0.2])
    assert stack_photos(
        build_same_scene_photos(embeddings, capture_times=[0, 20, 40])
    ).tolist() == [0, 0, 0]
    assert stack_photos(
        build_same_scene_photos(embeddings, capture_times=[0, 7200, 14400])
    ).tolist() == [0, 1, 0]


def test_groups_differing_by_one_person_do_not_stack():
    ann, bob, cy = np.eye(3, dtype=np.float32)
    groups = np.array([ann + bob, ann + cy, bob + ann])
    assert stack_photos(build_same_scene_photos(groups)).tolist() == [0, 1, 0]


def test_missed_detection_is_tolerated_only_in_same_framing():
    ann, bob, cy = np.eye(3, dtype=np.float32)
    photos = build_same_scene_photos(np.array([ann + bob, ann, cy]))
    assert stack_photos(photos).tolist() == [0, 0, 2]
    assert stack_photos(photos._replace(scenes=build_scenes([0, 0.5, 0]))).tolist() == [0, 1, 2]


def test_large_input_stacks_takes_and_distant_copies():
    rng, count = np.random.default_rng(0), 1000
    shots = np.concatenate([np.arange(count).repeat(3), rng.permutation(count)])
    noise = 0.1 * rng.standard_normal((len(shots), 64))
    embeddings = normalise_rows(rng.standard_normal((count, 64))[shots] + noise).astype(np.float32)
    assert (stack_photos(build_same_scene_photos(embeddings)) == 3 * shots).mean() > 0.995


def test_large_input_stacks_distant_mirror_images():
    rng, count = np.random.default_rng(0), 600
    scenes = rng.standard_normal((count, SCENE_SIDE, SCENE_SIDE), np.float32)
    identities = normalise_rows(rng.standard_normal((count, 64), np.float32))
    unrelated_faces = normalise_rows(rng.standard_normal((2 * count, 64), np.float32))
    photos = build_same_scene_photos(unrelated_faces)._replace(
        scenes=normalise_rows(np.vstack([scenes, scenes[..., ::-1]]).reshape(2 * count, -1)),
        identity_embeddings=np.vstack([identities, identities]),
    )
    assert stack_photos(photos).tolist() == 2 * list(range(count))


def test_different_backdrop_separates_stacks():
    photos = build_same_scene_photos(build_unit_vectors([0, 0.5, 0.5]))
    assert stack_photos(
        photos._replace(backdrops=np.float32([[0], [0.05], [np.nan]]))
    ).tolist() == [
        0,
        0,
        0,
    ]
    photos = build_same_scene_photos(build_unit_vectors([0, 0.5]))
    assert stack_photos(photos._replace(backdrops=np.float32([[0], [0.5]]))).tolist() == [0, 1]


def test_same_backdrop_stacks_pose_outlier_but_not_other_person():
    pose_outlier = build_same_scene_photos(build_unit_vectors([0, 1.2]), capture_times=[0, 10])
    assert stack_photos(
        pose_outlier._replace(identity_embeddings=build_unit_vectors([0, 0.3]))
    ).tolist() == [0, 0]
    other_person = build_same_scene_photos(build_unit_vectors([0, 0.6]), capture_times=[0, 10])
    assert stack_photos(
        other_person._replace(identity_embeddings=build_unit_vectors([0, 1]))
    ).tolist() == [0, 1]
