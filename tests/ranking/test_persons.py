"""Clustering of collages and covered faces, and the merge suggestions."""

from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from PIL import ImageOps

from beautydesk.culling.metric_records import EMBEDDING_METRICS, IDENTITY_AXES, quantise_direction
from beautydesk.culling.occlusion import discount_occluders
from beautydesk.faces.face import create_face
from beautydesk.ranking import persons
from beautydesk.ranking.best import select_best_per_person
from beautydesk.ranking.face_table import FaceTable
from beautydesk.ranking.merge_suggestions import suggest_merge
from beautydesk.ranking.state import RankingState
from beautydesk.sorting.decisions import Decisions
from benchmarks.degradations import write_with_sunglasses
from tests.helpers import SAMPLES, load_sample, rank_with_starter, scan_paths
from tests.ranking.test_rank import compose_side_by_side

# Two orthogonal identities that `discount_occluders` leaves unchanged.
PLANE = np.linalg.qr(discount_occluders(np.eye(2, IDENTITY_AXES)).T)[0].T


def create_state(degrees, clusters=None, photos=None):
    """Return a ranking with a face at each angle in `PLANE`, by default in its own cluster."""
    angles, metrics = np.radians(degrees), np.zeros(len(degrees), EMBEDDING_METRICS)
    metrics["identity"] = quantise_direction(np.c_[np.cos(angles), np.sin(angles)] @ PLANE)
    faces = [
        create_face(str(photo), 1, np.full(2, index / 100), 0.1, np.zeros((5, 2)), f"{photo}.jpg")
        for index, photo in enumerate(photos or range(len(degrees)))
    ]
    clusters = np.array(clusters or range(len(degrees)), int)
    table = FaceTable.from_faces(faces, embedding_metrics=metrics, clusters=clusters)
    return RankingState.from_table(table, None, Decisions())


def apply_change(state, change):
    return state.apply_decisions(state.decisions.apply_change(change))


def get_suggested_rows(state, skipped_pairs=()):
    suggestion, faces = suggest_merge(state, skipped_pairs), state.table.faces.tolist()
    return suggestion and sorted(map(faces.index, suggestion.first.faces + suggestion.second.faces))


def test_most_similar_persons_are_suggested_first():
    state = create_state([0, 30, 40, 180])
    assert get_suggested_rows(state) == [1, 2]
    assert get_suggested_rows(state, [suggest_merge(state).key_pair]) == [0, 1]
    assert suggest_merge(create_state([0, 80, 180])) is None
    assert suggest_merge(RankingState.create_empty()) is None


def test_distinct_pair_outlasts_merges_and_reclustering():
    state = create_state([0, 10, 30])
    state = apply_change(state, persons.create_distinct_change(state, 0, 1))
    assert get_suggested_rows(state) == [1, 2]
    one_cluster = replace(state.table, clusters=np.zeros(3, int))
    person_ids = RankingState.from_table(one_cluster, None, state.decisions).person_ids
    assert person_ids[0] != person_ids[1]
    state = apply_change(state, persons.create_merge_change(state, state.person_ids[1:].tolist()))
    assert suggest_merge(state) is None
    state = apply_change(state, persons.create_merge_change(state, state.person_ids.tolist()))
    assert not state.decisions.distinct_pairs


def test_split_or_differently_named_persons_are_not_suggested():
    state = create_state([0, 5, 10], clusters=[0, 0, 0])
    state = apply_change(state, persons.create_split_change(state, np.arange(3) == 1))
    assert suggest_merge(state) is None
    for second_name, expected in (("Bea", None), ("ann", [0, 1])):
        state = create_state([0, 10])
        for row, name in enumerate(("Ann", second_name)):
            change = persons.create_name_change(state, state.person_ids[row], name)
            state = apply_change(state, change)
        assert get_suggested_rows(state) == expected


def test_persons_in_one_photo_are_suggested_only_if_very_similar():
    assert get_suggested_rows(create_state([0, 50])) == [0, 1]
    assert get_suggested_rows(create_state([0, 50], photos=[7, 7])) is None
    assert get_suggested_rows(create_state([0, 40], photos=[7, 7])) == [0, 1]


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 20)), min_size=1, max_size=7))
def test_truthful_answers_recover_the_persons(faces):
    true_ids = np.array(faces)[:, 0]
    state = create_state([10 * true_id + noise for true_id, noise in faces])
    for _ in range(len(faces) ** 2):
        if not (suggestion := suggest_merge(state)):
            break
        person_ids = [suggestion.first.person_id, suggestion.second.person_id]
        if len(set(true_ids[get_suggested_rows(state)])) == 1:
            state = apply_change(state, persons.create_merge_change(state, person_ids))
        else:
            state = apply_change(state, persons.create_distinct_change(state, *person_ids))
    assert suggest_merge(state) is None
    assert (np.equal.outer(*[state.person_ids] * 2) == np.equal.outer(true_ids, true_ids)).all()


def test_collage_is_one_photo_of_one_person(workspace, photo_directory):
    tiles = [load_sample(2), ImageOps.mirror(load_sample(2).rotate(8, fillcolor="grey"))]
    for index, tile in enumerate(tiles):
        tile.save(photo_directory / f"{index}.jpg")
    compose_side_by_side(*tiles).save(photo_directory / "collage.jpg")
    state = rank_with_starter(workspace, photo_directory).state
    assert len(state.table) == 4
    assert persons.PersonTable.from_state(state).photo_counts.tolist() == [3]
    best = select_best_per_person(state.build_results(state.active_mask), count=4)
    assert len(best) == len({result.face.path for result in best}) == 3


def test_strangers_in_like_sunglasses_stay_apart(workspace, photo_directory):
    for index, face in enumerate(scan_paths(workspace, *SAMPLES[8:56:8]).faces):
        write_with_sunglasses(face, photo_directory / f"{index}.jpg")
    results = rank_with_starter(workspace, photo_directory).results
    assert len({result.person for result in results}) == 6
    assert len({result.stack for result in results}) == 6
