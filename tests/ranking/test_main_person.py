"""The listing of one person's photos."""

from dataclasses import replace

import numpy as np
import pytest

from beautydesk.culling.metric_records import EMBEDDING_METRICS
from beautydesk.faces.face import Face
from beautydesk.ranking.arrangement import SortOrder
from beautydesk.ranking.face_table import FaceTable
from beautydesk.ranking.filters import Filters
from beautydesk.ranking.listing import Listing
from beautydesk.ranking.persons import create_split_change
from beautydesk.ranking.state import RankingState
from beautydesk.ranking.view_settings import ViewSettings
from beautydesk.sorting.decisions import Decisions, Flag


def build_listing(photos, stacks=None, flags=None):
    """Return a listing of `photos`, each a string with a letter per person, the subject's first.

    A capital letter is another cluster of the same face. Moment scores rise with a photo's index,
    and taste scores fall.
    """
    records = [(index, *item) for index, photo in enumerate(photos) for item in enumerate(photo)]
    photo_indices, face_indices, letters = map(np.array, zip(*records, strict=True))
    metrics = np.zeros(len(records), EMBEDDING_METRICS)
    embeddings = np.random.default_rng(0).integers(-99, 99, (26, metrics["identity"].shape[1]))
    metrics["identity"] = embeddings[[ord(letter.lower()) - ord("a") for letter in letters]]
    table = FaceTable.from_faces(
        [Face(f"{photo}:{face}", str(photo), 1, b"", f"{photo}.jpg") for photo, face, _ in records],
        clusters=np.unique(letters, return_inverse=True)[1],
        stacks=np.array(stacks or range(len(photos)))[photo_indices],
        embedding_metrics=metrics,
        is_subject=face_indices == 0,
        moment_offsets=photo_indices / 10,
        taste_scores=9 - photo_indices / 10,
    )
    listing, decisions = Listing(ViewSettings()), Decisions(flags=flags or {})
    listing.update_state(RankingState.from_table(table, None, decisions), decisions)
    return listing


def get_photo_order(listing):
    return [int(face.digest) for face in listing.table.faces[listing.rows.record_indices]]


@pytest.mark.parametrize(
    ("photos", "expected_featured_count"),
    [
        ("a", 1),
        ("a a a a a a", 5),
        ("a a a ab c", 4),
        ("a a a A A", 5),
        ("a a a b b", 0),
        ("aA aA aA", 0),
        ("ab ab ab ab", 0),
        ("a b c d", 0),
    ],
)
def test_only_a_main_person_is_featured(photos, expected_featured_count):
    listing = build_listing(photos.split())
    assert listing.featured_count == expected_featured_count
    assert listing.sorts_by_moment == listing.shows_one_person == bool(expected_featured_count)


def test_main_person_sorts_by_moment_before_rejects_and_strangers():
    listing = build_listing("aaaaaab", flags={"5": Flag.REJECT})
    assert get_photo_order(listing) == [4, 3, 2, 1, 0, 5, 6]
    listing.set_view(replace(listing.view, order=SortOrder.NAME))
    assert (get_photo_order(listing), listing.featured_count) == (list(range(7)), 0)


def test_similar_cluster_is_not_featured_after_user_splits_it_off():
    listing = build_listing("aaaaA")
    state = listing.ranking_state
    labels = create_split_change(state, np.arange(5) == 4).labels
    assert get_photo_order(listing) == [4, 3, 2, 1, 0]
    listing.update_state(state, Decisions(labels=labels))
    assert (get_photo_order(listing), listing.featured_count) == ([3, 2, 1, 0, 4], 4)


def test_few_stacks_are_spread_until_restacked():
    listing = build_listing("aaaaaa", stacks=[0, 1, 0, 1, 0, 1])
    assert get_photo_order(listing) == [5, 4, 3, 2, 1, 0]
    assert listing.get_stack_rows(1) == [1, 3, 5]
    listing.toggle_spread()
    assert get_photo_order(listing) == [5, 4]
    listing.toggle_spread()
    assert get_photo_order(listing) == [5, 4, 3, 2, 1, 0]


def test_featured_photos_are_of_different_stacks_if_there_are_enough():
    assert get_photo_order(build_listing("aaaaaaa", [0, 1, 2, 3, 4, 4, 4])) == [6, 3, 2, 1, 0]


def test_one_selected_person_is_featured_and_two_are_not():
    listing = build_listing("aabbcc", stacks=[0, 0, 1, 1, 2, 2])
    listing.set_filters(Filters(person_record_ids=frozenset(listing.table.ids[[2]].tolist())))
    assert (get_photo_order(listing), listing.featured_count) == ([3, 2], 2)
    listing.set_filters(Filters(person_record_ids=frozenset(listing.table.ids[[0, 2]].tolist())))
    assert (get_photo_order(listing), listing.featured_count) == ([3, 1], 0)
