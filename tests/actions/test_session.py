import shutil

import pytest

from beautydesk.actions.choose_next import SELECTION_BATCH_SIZE, choose_next_faces
from beautydesk.actions.session import Session
from beautydesk.actions.train import load_or_train_taste
from beautydesk.sorting.decisions import DISMISSED, SKIPPED, Decisions, Flag, Outcome
from beautydesk.sorting.rearrange import rearrange_faces
from beautydesk.util.errors import UserError
from tests.helpers import SAMPLES, create_sorted_profile, load_sample, scan_paths


@pytest.fixture
def session(workspace, faces):
    opened = Session(workspace, workspace.library.create_profile("Default"))
    opened.add_to_pool(faces)
    return opened


def load_stored_decisions(session):
    return session.workspace.library.load_snapshot(session.snapshot.profile).decisions


def test_undo_and_redo_cover_all_decision_types_across_restarts(session, faces):
    a, b, c, d = (face.key for face in faces[:4])
    history = [Decisions()]
    for make_change in (
        lambda decisions: decisions.assign_bin([a, b, c], 5),
        lambda decisions: decisions.assign_bin([d], SKIPPED),
        lambda decisions: decisions.compare_faces(a, b, Outcome.WIN),
        lambda decisions: decisions.compare_faces(b, c, Outcome.TIE),
        lambda decisions: rearrange_faces(decisions, [b], 5, a),
        lambda decisions: decisions.assign_bin([a], DISMISSED),
        lambda decisions: decisions.clear_placements([a]),
        lambda decisions: decisions.set_flag([faces[5].digest], Flag.PICK),
        lambda decisions: decisions.set_flag([faces[5].digest], Flag.REJECT),
        lambda decisions: decisions.mark_adult(faces[6].key),
    ):
        session.apply_change(make_change(history[-1]))
        history.append(session.snapshot.decisions)
        assert load_stored_decisions(session) == history[-1] != history[-2]
    session.workspace.cache.clear()  # The undo history stores the crops that it needs.
    for expected in history[-2::-1]:
        session = Session(session.workspace, session.profile)  # Simulates a restart.
        session.undo_change()
        assert load_stored_decisions(session) == session.snapshot.decisions == expected
    for expected in history[1:]:
        session.redo_change()
        assert load_stored_decisions(session) == expected


def test_queue_puts_skipped_faces_last_and_undone_first(session, faces):
    first, second = session.get_next_keys(2)
    session.apply_change(session.snapshot.decisions.assign_bin([first], SKIPPED))
    assert session.get_next_keys(100)[-1] == first
    session.queue = [face.key for face in faces[10:]]
    session.apply_change(session.snapshot.decisions.assign_bin([second], 3))
    session.undo_change()
    assert session.get_next_keys(1) == [second]


def test_concurrent_sessions_lose_no_writes(session, workspace, faces):
    other = Session(workspace, session.snapshot.profile)
    other.add_to_pool(faces)
    session.apply_change(session.snapshot.decisions.assign_bin([faces[0].key], 2))
    other.apply_change(other.snapshot.decisions.assign_bin([faces[1].key], 9))
    assert len(other.snapshot.decisions.binned_keys) == 2
    assert session.undo_change().label == "move to bin 9"
    assert (
        load_stored_decisions(session).binned_keys
        == session.snapshot.decisions.binned_keys
        == [faces[0].key]
    )
    other.redo_change()
    assert session.reload_if_stale()
    assert len(session.snapshot.decisions.binned_keys) == 2


def test_change_to_deleted_profile_is_rejected(session, workspace, faces):
    workspace.library.delete_profile(session.snapshot.profile)
    with pytest.raises(UserError, match="has been deleted"):
        session.apply_change(session.snapshot.decisions.assign_bin([faces[0].key], 2))
    assert session.snapshot.decisions == Decisions()


def test_near_duplicate_is_chosen_last(session, workspace, faces, photo_directory):
    load_sample(0).rotate(2).crop((10, 10, 630, 630)).save(
        photo_directory / "burst.jpg", quality=85
    )
    (duplicate,) = scan_paths(workspace, photo_directory).faces
    pool = [duplicate, *faces[: SELECTION_BATCH_SIZE - 1]]
    order = choose_next_faces(workspace, session.snapshot, pool, [])
    assert sorted(order) == sorted(face.key for face in pool)
    assert order[-1] in (duplicate.key, next(f.key for f in faces if f.path == str(SAMPLES[0])))


def test_taste_is_unchanged_after_deleting_photos_and_cache(workspace, photo_directory):
    for source in SAMPLES[:6]:
        shutil.copy(source, photo_directory)
    faces = scan_paths(workspace, photo_directory).faces
    snapshot = create_sorted_profile(workspace, faces, [1, 3, 5, 6, 8, 10]).snapshot
    before = load_or_train_taste(workspace, snapshot)
    shutil.rmtree(photo_directory)
    shutil.rmtree(workspace.cache.path.parent)
    assert load_or_train_taste(workspace, snapshot).to_bytes() == before.to_bytes()
