"""A library that release 1.3.0 wrote, with an undo step for each kind of change.

Its faces are those of release 1.1.0's photos.
"""

import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from beautydesk.actions.profiles import find_profile
from beautydesk.actions.session import Session
from beautydesk.library.backups import get_library_path
from beautydesk.sorting.decisions import (
    DISMISSED,
    SKIPPED,
    Comparison,
    Decisions,
    Flag,
    Label,
    Outcome,
    Placement,
    make_pair,
)
from beautydesk.workspace import Workspace
from tests.helpers import ROOT

RELEASE_DIRECTORY = ROOT / "tests/fixtures/release-1.3.0"


def install_library(photo_directory):
    """Install the release's library, with its paths relocated to `photo_directory`."""
    shutil.copytree(ROOT / "tests/fixtures/release-1.1.0/photos", photo_directory / "recent")
    shutil.copyfile(RELEASE_DIRECTORY / "library.db", get_library_path())

    def relocate_path(path):
        return str(photo_directory / Path(path).relative_to("/photos"))

    def relocate_bookmark(text):
        return json.dumps(
            {
                key: [relocate_path(value) if value[0] == "/" else value for value in values]
                for key, values in json.loads(text).items()
            }
        )

    with closing(sqlite3.connect(get_library_path())) as db, db:
        db.create_function("relocate_path", 1, lambda path: relocate_path(path.decode()).encode())
        db.create_function("relocate_bookmark", 1, relocate_bookmark)
        db.execute("update faces set path = relocate_path(path)")
        db.execute("update folders set path = relocate_path(path)")
        db.execute("update profiles set bookmark = relocate_bookmark(bookmark)")


def build_expected_history(session):
    """Return the label of each step, and the decisions before the first step and after each."""
    faces = {Path(face.path).stem: face for face in session.faces.values()}
    liked, opponent, disliked = (faces[name].key for name in ("liked", "rival", "disliked"))
    pair, digest = make_pair(liked, opponent), faces["liked"].digest
    placements = {
        liked: Placement(9, 1, rating=8.5),
        opponent: Placement(9, 2, tie_break_position=0.5),
        faces["restored"].key: Placement(9, 3),
        disliked: Placement(SKIPPED, 4),
        faces["aside"].key: Placement(DISMISSED, 5),
    }
    updates = {
        "import": {"placements": placements},
        "comparison": {"comparisons": {pair: Comparison(liked, opponent, Outcome.WIN, 6)}},
        "pick": {"flags": {digest: Flag.PICK}},
        "mark as an adult": {"adults": {opponent: True}},
        "choice of a photo": {
            "photo_comparisons": {pair: Comparison(opponent, liked, Outcome.WIN, 0)}
        },
        "name": {"labels": {liked: Label("token", "Zoë")}},
        "choice of a subject": {"subjects": {liked: 1}},
        "applied": {
            "placements": placements | {disliked: Placement(2, 7, 2.25, -1.5)},
            "comparisons": {pair: Comparison(opponent, liked, Outcome.TIE, 7)},
            "flags": {digest: Flag.REJECT},
            "adults": {},
            "photo_comparisons": {pair: Comparison(liked, opponent, Outcome.TIE, 0)},
            "labels": {liked: Label("token", "Ana")},
            "subjects": {liked: 7},
        },
        "undone": {
            "placements": placements | {disliked: Placement(3, 8, 3.25, -1.5)},
            "comparisons": {pair: Comparison(opponent, liked, Outcome.SKIP, 8)},
            "flags": {},
            "adults": {opponent: True},
            "photo_comparisons": {pair: Comparison(liked, opponent, Outcome.SKIP, 0)},
            "labels": {liked: Label("token")},
            "subjects": {liked: 8},
        },
    }
    states = [Decisions()]
    for fields in updates.values():
        states.append(replace(states[-1], **fields))
    return list(updates), states


@pytest.fixture
def session(photo_directory):
    install_library(photo_directory)
    workspace = Workspace()
    return Session(workspace, find_profile(workspace, "Fixture"))


def load_stored_decisions(session):
    return session.workspace.library.load_snapshot(session.profile).decisions


def test_release_library_opens_with_every_kind_of_decision(session, photo_directory):
    _, states = build_expected_history(session)
    assert session.snapshot.decisions == states[-2]
    assert session.status.directories == [str(photo_directory)]


def test_release_history_replays_every_step_in_both_directions(session):
    labels, states = build_expected_history(session)
    assert session.redo_change().label == "undone"
    assert load_stored_decisions(session) == states[-1]
    assert session.redo_change() is None
    for label, expected in reversed(list(zip(labels, states[:-1], strict=True))):
        assert session.undo_change().label == label
        assert load_stored_decisions(session) == expected
    assert session.undo_change() is None
    for label, expected in zip(labels, states[1:], strict=True):
        assert session.redo_change().label == label
        assert load_stored_decisions(session) == expected
