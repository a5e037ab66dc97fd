"""Progress reporting and cancellation for long-running tasks."""

from collections.abc import Callable, Collection, Iterator

Progress = Callable[[str, int, int], None]
"""A callback of (stage, done, total or 0 if unknown). It may raise `Cancelled`."""


def no_progress(stage: str, done: int, total: int) -> None:
    """Report nothing and never cancel."""


def check_cancelled(progress: Progress) -> None:
    """Call `progress` with an empty stage, which reports nothing but may raise `Cancelled`."""
    progress("", 0, 0)


def mute_progress(progress: Progress) -> Progress:
    """Return a callback that only checks `progress` for cancellation.

    Use it for a step within a stage, which would otherwise reset the stage's time estimate.
    """
    return lambda stage, done, total: check_cancelled(progress)


def track_progress[T](items: Collection[T], stage: str, progress: Progress) -> Iterator[T]:
    """Yield each of `items`, first reporting to `progress` how many preceded it."""
    for done, item in enumerate(items):
        progress(stage, done, len(items))
        yield item
