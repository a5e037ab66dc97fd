"""The decisions that format 5 adds: stated preferences and pairs marked as different people."""

import shutil
import sqlite3
from contextlib import closing

from beautydesk.actions.profiles import load_profile
from beautydesk.actions.train import is_trainable, load_or_train_taste
from beautydesk.analysis.exclusions import filter_snapshot
from beautydesk.exchange.profile_file import save_profile
from beautydesk.library.records import DecidedFace
from beautydesk.library.store import Library
from beautydesk.sorting.decisions import Change, StatedPreference, make_pair
from beautydesk.taste.personal import load_starter
from tests.helpers import ROOT, create_sorted_profile

MORE, LESS, IGNORE = StatedPreference


def test_stated_preferences_are_stored_and_undoable(workspace):
    session = create_sorted_profile(workspace, [], [])
    states = [{}]
    for settings in ({"smile": MORE, "sex": IGNORE}, {"smile": LESS}, {"sex": None}):
        session.apply_change(session.snapshot.decisions.state_preferences(settings))
        states.append(workspace.library.load_snapshot(session.profile).decisions.trait_preferences)
    assert states[2:] == [{"smile": LESS, "sex": IGNORE}, {"smile": LESS}]
    assert not session.snapshot.decisions.state_preferences({"smile": LESS, "glasses": None})
    for expected in reversed(states[:-1]):
        session.undo_change()
        assert session.snapshot.decisions.trait_preferences == expected
    session.redo_change()
    session.reload_snapshot()
    assert session.snapshot.decisions.trait_preferences == states[1]


def test_statement_without_sorted_faces_changes_taste(workspace):
    session = create_sorted_profile(workspace, [], [])
    empty = session.snapshot
    session.apply_change(empty.decisions.state_preferences({"smile": MORE}))
    assert is_trainable(session.snapshot)
    assert not is_trainable(empty)
    assert session.snapshot.training_digest != empty.training_digest
    taste = load_or_train_taste(workspace, session.snapshot)
    assert (taste.weights != load_starter().weights).any()


def test_saved_profile_has_statements_and_no_distinct_pairs(workspace, faces, tmp_path):
    session = create_sorted_profile(workspace, [], [])
    session.register_faces(faces)
    session.apply_change(session.snapshot.decisions.state_preferences({"glasses": LESS}))
    session.apply_change(session.snapshot.decisions.mark_distinct(faces[0].key, faces[1].key))
    path = tmp_path / "saved.beautydesk"
    save_profile(workspace.library, filter_snapshot(workspace, session.snapshot), path)
    decisions = workspace.library.load_snapshot(load_profile(workspace, path)).decisions
    assert (decisions.trait_preferences, decisions.distinct_pairs) == ({"glasses": LESS}, {})
    assert faces[0].digest.encode() not in path.read_bytes()


def test_distinct_pair_is_undone_merged_and_erased(workspace, faces):
    library, session = workspace.library, create_sorted_profile(workspace, [], [])
    first, second, third = sorted(faces[:3])

    def load_pairs():
        return list(library.load_snapshot(session.profile).decisions.distinct_pairs)

    session.register_faces(faces)
    session.apply_change(session.snapshot.decisions.mark_distinct(second.key, first.key))
    session.undo_change()
    assert load_pairs() == []
    session.redo_change()
    assert load_pairs() == [(first.key, second.key)]

    library.create_profile(
        "Other", Change("", adults={third.key: True}), [DecidedFace(third, None)]
    )
    library.merge_faces(first.key, third.key)
    pair = make_pair(second.key, third.key)
    assert load_pairs() == [pair]
    library.write_change(session.profile, Change("", distinct_pairs={pair: None}), [])
    assert load_pairs() == []
    library.replay_step(session.profile, redo=False)

    assert library.count_decisions([second.key], []) == 1
    library.erase_photos({second.key}, {second.digest})
    assert load_pairs() == []
    assert second.key.encode() not in library.path.read_bytes()


def test_format_4_history_is_undone_after_migration(tmp_path):
    path = shutil.copyfile(ROOT / "tests/fixtures/format-4.db", tmp_path / "library.db")
    with closing(sqlite3.connect(path)) as db:
        (step_count,) = db.execute("select count(*) from history where not undone").fetchone()
    library = Library(path)
    (profile,) = library.list_profiles()
    before = library.load_snapshot(profile).decisions
    assert step_count
    assert all(library.replay_step(profile, redo=False) for _ in range(step_count))
    assert library.load_snapshot(profile).decisions != before
    assert all(library.replay_step(profile, redo=True) for _ in range(step_count))
    assert library.load_snapshot(profile).decisions == before
