"""Run tasks on a thread pool. The numerical libraries release the GIL."""

import itertools
import os
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing

from beautydesk.util.progress import Progress, no_progress

_MEMORY_FRACTION = 0.5
_BYTES_PER_WORKER = 400_000_000  # A decoded 50 MP photo plus its face detection.
_PENDING_PER_WORKER = 4


def map_unordered[T, R](
    function: Callable[[T], R], items: Iterable[T], max_pending: int | None = None
) -> Generator[R]:
    """Yield `function(item)` for each of `items`, in order of completion.

    At most `max_pending` items are submitted at a time, so closing the generator stops quickly.
    """
    remaining = iter(items)
    max_workers = get_worker_count()
    pool = ThreadPoolExecutor(max_workers)

    def submit_items(count: int) -> set[Future[R]]:
        return {pool.submit(function, item) for item in itertools.islice(remaining, count)}

    try:
        pending = submit_items(max_pending or _PENDING_PER_WORKER * max_workers)
        while pending:
            finished, pending = wait(pending, return_when=FIRST_COMPLETED)
            pending |= submit_items(len(finished))
            yield from (future.result() for future in finished)
    finally:
        pool.shutdown(cancel_futures=True)


def map_parallel[T, R](
    function: Callable[[T], R],
    items: Sequence[T],
    stage: str = "",
    progress: Progress = no_progress,
) -> list[R]:
    """Return `function(item)` for each of `items`, in input order, reporting `progress`."""
    if len(items) == 1:  # Sizing a pool imports psutil, which slows the start of a small job.
        result = function(items[0])
        progress(stage, 1, 1)
        return [result]
    results: dict[int, R] = {}
    with closing(map_unordered(lambda i: (i, function(items[i])), range(len(items)))) as finished:
        for index, result in finished:
            results[index] = result
            progress(stage, len(results), len(items))
    return [results[index] for index in range(len(items))]


def get_worker_count() -> int:
    """Return the number of worker threads: one per core, limited by total memory."""
    import psutil

    max_by_memory = int(_MEMORY_FRACTION * psutil.virtual_memory().total / _BYTES_PER_WORKER)
    return max(1, min(os.process_cpu_count() or 1, max_by_memory))
