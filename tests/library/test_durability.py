"""Durability tests with real processes that are killed at random or cannot write."""

import io
import itertools
import multiprocessing
import os
import random
import shutil
import signal
import threading
import time
from collections import Counter

import pytest
from PySide6.QtCore import Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from beautydesk.actions.profiles import find_profile
from beautydesk.actions.ratings import read_table_import, store_import
from beautydesk.actions.session import Session
from beautydesk.library.database import open_database
from beautydesk.sorting.decisions import Outcome
from beautydesk.ui.shell import app
from beautydesk.util import resources
from beautydesk.util.errors import UserError
from beautydesk.workspace import Workspace
from tests.helpers import (
    SAMPLES,
    create_sorted_profile,
    load_sample,
    run_command,
    scan_paths,
    write_ratings,
)

resource = pytest.importorskip("resource", reason="these tests fork, kill and set POSIX limits")

PROCESS_CONTEXT = multiprocessing.get_context("forkserver")
PROCESS_CONTEXT.set_forkserver_preload([__name__, "beautydesk.faces.locate"])


def create_unique_jpeg():
    image = load_sample().resize((300, 300))
    image.putpixel((random.randrange(300), random.randrange(40)), tuple(os.urandom(3)))
    image.save(file := io.BytesIO(), "JPEG", quality=95)
    return file.getvalue()


def open_session():
    workspace = Workspace()
    session = Session(workspace, find_profile(workspace, "Default"))
    session.add_to_pool(
        scan_paths(workspace, resources.SAMPLES_DIRECTORY, extract_features=False).faces
    )
    return session


def sort_forever(pipe, directory):
    session = open_session()
    pipe.send(None)
    while True:
        decisions, keys = session.snapshot.decisions, random.sample(list(session.pool), 2)
        change = random.choice(
            [
                decisions.assign_bin(keys, random.randint(1, 10)),
                decisions.compare_faces(*keys, Outcome.WIN),
            ]
        )
        pipe.send(("trying", change))
        session.apply_change(change)
        pipe.send(("acknowledged", change))


def drive_window_forever(pipe, directory):
    """Send key presses and imports to the real window while it scans a new photo."""
    (directory / "photos/new.jpg").write_bytes(create_unique_jpeg())
    application = QApplication(["beautydesk", "-platform", "offscreen"])
    window = app.open_window(directory / "photos", "Default")
    state, library = window.state, window.state.workspace.library
    parsed_import = read_table_import(
        state.workspace, state.snapshot, directory / "ratings.csv", resources.SAMPLES_DIRECTORY
    )
    write, write_lock = library.write_change, threading.Lock()

    def write_and_report(profile, change, decided_faces):
        with write_lock:
            pipe.send(("trying", change))
            result = write(profile, change, decided_faces)
            pipe.send(("acknowledged", change))
        return result

    def send_random_input():
        if random.random() < 0.5 and not state.write_queue.is_busy:
            window.import_commands.store_import(parsed_import, resources.SAMPLES_DIRECTORY)
        name = random.choice(["pairs", "list"])
        window.show_page(name)
        page = window.get_page(name)
        if name == "list":
            page.board.select_faces([random.choice(page.board.faces)])
        else:
            page.repaint()
        QTest.keyClick(window, Qt.Key.Key_Left if name == "pairs" else random.choice("0123456789"))

    library.write_change = write_and_report
    QTest.qWaitForWindowActive(window)
    pipe.send(None)
    QTimer(window, timeout=send_random_input).start()
    application.exec()


def import_forever(pipe, directory):
    workspace = Workspace()
    profile = find_profile(workspace, os.urandom(8).hex(), allow_new=True)
    parsed_import = read_table_import(
        workspace,
        workspace.library.load_snapshot(profile),
        directory / "ratings.csv",
        resources.SAMPLES_DIRECTORY,
    )
    for import_count in itertools.count():
        if import_count == 1:
            pipe.send(None)
        new_profile = profile._replace(name=os.urandom(8).hex())
        store_import(workspace, new_profile, parsed_import, resources.SAMPLES_DIRECTORY)


def scan_forever(pipe, directory):
    workspace = Workspace()
    pipe.send(None)
    while True:
        (directory / "photos/new.jpg").write_bytes(create_unique_jpeg())
        scan_paths(workspace, directory / "photos", extract_features=False)


def run_job(job, environment, *arguments):
    os.environ.update(environment)
    job(*arguments)


def start_process(job, *arguments):
    receiver, sender = PROCESS_CONTEXT.Pipe(duplex=False)
    process = PROCESS_CONTEXT.Process(
        target=run_job, args=(job, dict(os.environ), sender, *arguments)
    )
    process.start()
    sender.close()
    return process, receiver


def receive_messages(pipe):
    with pipe:
        while True:
            try:
                yield pipe.recv()
            except EOFError, OSError:
                return


def test_acknowledged_decisions_survive_200_kills(workspace, faces, tmp_path, photo_directory):
    profile = create_sorted_profile(workspace, faces, [5] * len(faces)).snapshot.profile
    write_ratings(tmp_path / "ratings.csv", {path.name: i for i, path in enumerate(SAMPLES)})
    rng, acknowledged, import_count = random.Random(0), Counter(), 0
    for iteration in range(200):
        before = workspace.library.load_snapshot(profile).decisions
        job = (drive_window_forever, sort_forever, import_forever, scan_forever)[iteration % 4]
        process, pipe = start_process(job, tmp_path)
        pipe.recv()
        messages = []
        # In the first rounds, wait for a write, which a slow machine may not reach before the kill.
        if iteration < 40 and job in (drive_window_forever, sort_forever):
            messages = [pipe.recv(), pipe.recv()]
        time.sleep(rng.uniform(0, 0.4 if job is drive_window_forever else 0.08))
        process.kill()
        process.join()
        assert process.exitcode == -signal.SIGKILL

        allowed = [before]
        for state, change in [*messages, *receive_messages(pipe)]:
            allowed = (
                [allowed[0], allowed[0].apply_change(change)] if state == "trying" else allowed[1:]
            )
            acknowledged[job, change.label] += state == "acknowledged"
        library = Workspace().library
        assert library.load_snapshot(profile).decisions in allowed
        for imported in set(library.list_profiles()) - {profile}:
            assert len(
                library.load_crops(library.load_snapshot(imported).decisions.binned_keys)
            ) == len(SAMPLES)
            library.delete_profile(imported)
            import_count += 1
    assert sum(n for (job, _), n in acknowledged.items() if job is drive_window_forever) > 0
    assert acknowledged[sort_forever, "comparison"] > 0
    assert import_count > 0
    with open_database(workspace.cache.path) as db:
        assert db.execute("pragma integrity_check").fetchone() == ("ok",)
    shutil.copy(SAMPLES[0], photo_directory / "new.jpg")
    assert len(scan_paths(workspace, photo_directory).faces) == 1


def sort_until_write_fails(pipe, failure):
    session = open_session()
    library_file = session.workspace.library.path
    if failure == "full":
        resource.setrlimit(resource.RLIMIT_FSIZE, (library_file.stat().st_size + 50_000,) * 2)
    else:
        library_file.chmod(0o444)
        if os.geteuid() == 0:
            os.seteuid(65534)  # Root bypasses file permissions.
    try:
        for key in session.pool:
            session.apply_change(session.snapshot.decisions.assign_bin([key], 5))
    except UserError as error:
        pipe.send((str(error), session.snapshot.decisions))


@pytest.mark.parametrize(
    ("failure", "expected_text"), [("full", "disk is full"), ("locked", "writing")]
)
def test_failed_write_is_not_acknowledged(workspace, failure, expected_text):
    profile = workspace.library.create_profile("Default")
    process, pipe = start_process(sort_until_write_fails, failure)
    ((message, acknowledged),) = receive_messages(pipe)
    process.join()
    assert expected_text in message
    assert Workspace().library.load_snapshot(profile).decisions == acknowledged


def test_commands_run_during_concurrent_sorting(workspace, tmp_path):
    workspace.library.create_profile("Default")
    ratings_path = write_ratings(
        tmp_path / "r.csv", {path.name: i for i, path in enumerate(SAMPLES)}
    )
    process, pipe = start_process(sort_forever, tmp_path)
    with pipe:
        pipe.recv()
        run_command(
            "import", ratings_path, "--photos", resources.SAMPLES_DIRECTORY, "--profile", "Other"
        )
        assert (
            len(
                run_command(
                    "rank", resources.SAMPLES_DIRECTORY, "--profile", "Other"
                ).stdout.splitlines()
            )
            == 61
        )
        assert process.is_alive()
        process.kill()
        process.join()
