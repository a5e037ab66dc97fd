import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import fcluster, linkage

from beautydesk.culling import exclusion_rules, people
from beautydesk.culling.exclusion_rules import ExclusionReason
from beautydesk.culling.heads import normalise_rows
from beautydesk.sorting.decisions import Label
from beautydesk.sorting.labels import apply_labels


def build_same_cluster_matrix(labels):
    return np.equal.outer(labels, labels)


def generate_embeddings(person_ids, noise, seed=0):
    rng = np.random.default_rng(seed)
    centres = normalise_rows(rng.standard_normal((max(person_ids) + 1, 96)))
    return centres[person_ids] + noise * rng.standard_normal((len(person_ids), 96))


@given(st.integers(0, 999), st.integers(2, 10))
def test_small_input_matches_average_linkage(seed, count):
    rows = np.random.default_rng(seed).standard_normal((count, 3))
    expected = fcluster(linkage(rows, "average", "cosine"), 1 - people.BASE_THRESHOLD, "distance")
    assert (
        build_same_cluster_matrix(people.cluster_identities(rows, np.arange(count)))
        == build_same_cluster_matrix(expected)
    ).all()


def test_two_faces_in_one_photo_are_two_people():
    groups = people.cluster_identities(
        generate_embeddings([0] * 6, 0.01), np.array([0, 0, 1, 2, 3, 4])
    )
    assert groups[0] != groups[1]
    assert len(set(groups)) == 2


def test_large_shuffled_input_is_clustered_by_person():
    person_ids = np.random.default_rng(0).permutation(np.arange(6000) // 60)
    groups = people.cluster_identities(generate_embeddings(person_ids, 0.02), np.arange(6000))
    assert (build_same_cluster_matrix(groups) == build_same_cluster_matrix(person_ids)).all()


def test_bisection_separates_two_people():
    person_ids = np.array([0, 1, 0, 0, 1, 0, 0])
    assert (
        people.bisect_cluster(generate_embeddings(person_ids, 0.03)).tolist()
        == (person_ids == 1).tolist()
    )


def test_user_labels_override_clusters_and_extend_to_new_photos():
    ann, bob = Label("a"), Label("b")
    person_ids = apply_labels(np.array([0, 0, 0, 0, 1, 1, 2]), {0: ann, 1: ann, 2: bob, 4: ann})
    assert (
        build_same_cluster_matrix(person_ids) == build_same_cluster_matrix([0, 0, 1, 0, 0, 0, 2])
    ).all()


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 2)), min_size=1))
def test_propagation_never_clears_child_reason(faces):
    reasons, person_ids = np.array(faces).T
    propagated = exclusion_rules.propagate_by_person(reasons, person_ids)
    assert (propagated[reasons & ExclusionReason.CHILD > 0] & ExclusionReason.CHILD).all()
    for person in set(person_ids):
        if (reasons[person_ids == person] > 0).mean() > 0.5:
            assert propagated[person_ids == person].all()


def test_propagation_clears_minority_not_a_person_reason():
    assert (
        exclusion_rules.propagate_by_person(
            np.array([0, 0, ExclusionReason.NOT_A_PERSON]), np.zeros(3, int)
        ).tolist()
        == [0] * 3
    )
