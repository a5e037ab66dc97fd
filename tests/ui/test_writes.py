"""The window's writes either complete or leave no file."""

import gc
import threading
import weakref

from PySide6.QtCore import QObject

from beautydesk.actions import forget
from beautydesk.ui.shell.garbage_collector import GarbageCollector
from beautydesk.ui.widgets import choosers
from beautydesk.ui.widgets.saving import save_file_as
from beautydesk.util.storage import write_text
from tests.helpers import create_sorted_profile


def start_blocking_save(user, target, monkeypatch):
    """Start a save that blocks halfway, and return the event that resumes it."""
    started, resume = threading.Event(), threading.Event()

    def write_halves(stream):
        stream.write("first half, ")
        started.set()
        resume.wait()
        stream.write("second half")

    monkeypatch.setattr(choosers, "choose_save_path", lambda *_: target)
    save_file_as(
        user.state, "", "", "", lambda path, progress: write_text(write_halves, path, progress)
    )
    user.wait_until(started.is_set)
    return resume


def test_quit_waits_for_all_queued_writes(launch, photo_directory, monkeypatch):
    user = launch()
    resume = start_blocking_save(user, photo_directory / "first.txt", monkeypatch)
    user.state.write_queue.add_job(
        lambda progress: (photo_directory / "second.txt").write_text("too")
    )
    user.press_keys("ctrl+q")
    was_open = user.window.isVisible()
    resume.set()
    user.wait_until(lambda: not user.window.isVisible())
    assert was_open
    assert sorted(p.read_text() for p in photo_directory.iterdir()) == [
        "first half, second half",
        "too",
    ]


def test_cancel_leaves_no_file_and_lets_the_next_write_run(launch, photo_directory, monkeypatch):
    user = launch()
    user.wait_until_idle()
    resume = start_blocking_save(user, photo_directory / "cancelled.txt", monkeypatch)
    user.state.write_queue.add_job(lambda progress: (photo_directory / "next.txt").touch())
    user.state.write_queue.cancel_job()
    resume.set()
    user.wait_until_idle()
    assert [path.name for path in photo_directory.iterdir()] == ["next.txt"]


def test_garbage_collector_frees_old_generation_cycles(qapp):
    class Cycle:
        pass

    collector = GarbageCollector(owner := QObject())
    try:
        cycle = Cycle()
        cycle.itself, reference = cycle, weakref.ref(cycle)
        collector.collect_garbage()  # Moves `cycle` to an older generation.
        del cycle
        for _ in range(200):
            collector.collect_garbage()
        assert reference() is None
    finally:
        owner.deleteLater()
        gc.enable()


def test_window_finishes_an_interrupted_profile_deletion(launch, workspace, faces, monkeypatch):
    profile = create_sorted_profile(workspace, faces[:2], [2, 9], "Ann").profile
    with monkeypatch.context() as patch:
        patch.setattr(forget, "finish_profile_deletion", lambda workspace: None)
        forget.delete_profile(workspace, profile)
    assert workspace.cache.load_crops([faces[0].key])
    user = launch()
    user.wait_until(lambda: not forget.is_deletion_unfinished() and user.window.isEnabled())
    assert not workspace.cache.load_crops([faces[0].key])
