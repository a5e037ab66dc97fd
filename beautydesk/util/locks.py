"""Locks between the processes of one user. The system releases them when a process is killed."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from beautydesk.util.directories import get_cache_directory
from beautydesk.util.progress import Progress
from beautydesk.util.storage import translate_write_errors


@contextmanager
def hold_lock(name: str, waiting_stage: str, progress: Progress) -> Iterator[None]:
    """Hold the reentrant lock `name`. While waiting, report `waiting_stage` to `progress`."""
    from filelock import FileLock, Timeout

    lock = FileLock(get_cache_directory() / f".{name}.lock", is_singleton=True)
    while True:
        with translate_write_errors(get_cache_directory()), suppress(Timeout):
            lock.acquire(timeout=0.1)
            break
        progress(waiting_stage, 0, 0)
    try:
        yield
    finally:
        lock.release()
