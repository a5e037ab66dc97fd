"""Messages and progress, on stderr."""

import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import click

from beautydesk.photos.find import SkippedFile
from beautydesk.util.progress import Progress

_UNSAFE_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")

profile_option = click.option(
    "--profile",
    metavar="NAME",
    help="Whose taste. [default: the last open in the window, or the only one]",
)


def escape_unprintable(text: str) -> str:
    """Escape line breaks, control codes and bidirectional overrides in `text`.

    File names can contain any of them.
    """
    return _UNSAFE_CHARACTERS.sub(lambda match: ascii(match[0])[1:-1], text)


def print_message(message: str) -> None:
    """Print `message` to stderr, with unprintable characters escaped."""
    click.echo(escape_unprintable(message), err=True)


def report_skipped(skipped: Iterable[SkippedFile]) -> None:
    for path, reason in skipped:
        print_message(f"Skipped {path}: {reason}")


@contextmanager
def show_progress() -> Iterator[Progress]:
    """Yield a progress callback that draws a live bar if stderr is a terminal.

    Otherwise it prints one line per download, preparation or wait.
    """
    if not sys.stderr.isatty():
        announced = set()

        def announce_stage(stage: str, done: int, total: int) -> None:
            if stage.startswith(("Downloading", "Preparing", "Waiting")) and stage not in announced:
                announced.add(stage)
                print_message(f"{stage}...")

        yield announce_stage
        return

    from rich import console, markup, progress

    with progress.Progress(console=console.Console(stderr=True), transient=True) as bar:
        tasks: dict[str, progress.TaskID] = {}

        def update_bar(stage: str, done: int, total: int) -> None:
            if not stage:
                return
            if stage not in tasks:
                if tasks:
                    bar.remove_task(tasks.popitem()[1])
                tasks[stage] = bar.add_task(markup.escape(escape_unprintable(stage)), total=None)
            bar.update(tasks[stage], completed=done, total=total or None)

        yield update_bar
