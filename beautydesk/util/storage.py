"""Atomic file writes, which never leave a partial file at the target path."""

import os
import secrets
import shutil
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from beautydesk.util.errors import UserError
from beautydesk.util.file_identity import is_same_file
from beautydesk.util.numbered_names import iter_numbered_names
from beautydesk.util.progress import Progress, check_cancelled, no_progress

TEMPORARY_FILE_PATTERN = "beautydesk-" + "[0-9a-f]" * 12 + ".part"
"""Glob of `write_atomically`'s temporary files: all that may be deleted in a user's directory.

It has no leading dot, because Samba would mark the file as hidden, even after the rename.
"""


class TargetExistsError(UserError):
    """An exclusive write found that the target already exists."""


@contextmanager
def translate_write_errors(target: Path) -> Iterator[None]:
    """Convert an `OSError` raised in the block into a `UserError` that names `target`."""
    try:
        yield
    except OSError as error:
        raise UserError(f"Could not write {target}: {error.strerror or error}.") from error


@contextmanager
def write_atomically(
    target: Path, progress: Progress = no_progress, exclusive: bool = False
) -> Iterator[Path]:
    """Yield a temporary path that replaces `target` if the block succeeds.

    `progress` is checked for cancellation just before the rename. If `exclusive`, an existing
    `target` raises `TargetExistsError`, unless it is an empty file.
    """
    temporary_path = target.with_name(f"beautydesk-{secrets.token_hex(6)}.part")
    with translate_write_errors(target):
        try:
            yield temporary_path
            _sync_file(temporary_path)
            check_cancelled(progress)
            if exclusive:
                _publish_new_file(temporary_path, target)
            else:
                temporary_path.replace(target)
        finally:
            temporary_path.unlink(missing_ok=True)


def write_unique_file(data: bytes, requested_path: Path) -> Path:
    """Write `data` to `requested_path`, or a numbered variant, and return the path used.

    An existing file is never replaced. One that already contains `data` is reused.
    """
    names = iter_numbered_names(requested_path.stem, requested_path.suffix)
    with translate_write_errors(requested_path):
        requested_path.parent.mkdir(parents=True, exist_ok=True)
        while True:
            target = requested_path.with_name(next(names))
            if not is_name_taken(target):
                with suppress(TargetExistsError):
                    with write_atomically(target, exclusive=True) as temporary_path:
                        temporary_path.write_bytes(data)
                    return target
            if target.is_file() and target.read_bytes() == data:
                return target


def is_name_taken(path: str | Path) -> bool:
    """Return whether anything but an empty file exists at `path`.

    An empty file holds no data, and is what an interrupted write by release 1.3.0 left behind.
    """
    try:
        status = os.lstat(path)
    except FileNotFoundError:
        return False
    return bool(status.st_size) or not stat.S_ISREG(status.st_mode)


def _publish_new_file(temporary_path: Path, target: Path) -> None:
    """Give the complete file `temporary_path` the name `target`, unless that is taken.

    A hard link claims the name and fills it in one step, so neither a kill nor another process
    can intervene. It fails if `target` exists, and on FAT and some shares, where a rename is used.
    """
    try:
        os.link(temporary_path, target)
    except OSError:
        if is_name_taken(target):
            raise TargetExistsError(f"{target} already exists") from None
        temporary_path.replace(target)


def _sync_file(path: Path) -> None:
    """Flush `path` to disk, so that a power failure cannot leave the renamed file empty."""
    with suppress(PermissionError), path.open("r+b") as file:  # A copy may be read-only.
        os.fsync(file.fileno())


def write_text(
    write: Callable[[TextIO], object], target: Path, progress: Progress = no_progress
) -> None:
    """Write `target` atomically by calling `write` with a UTF-8 text stream.

    A CSV file gets a byte-order mark, without which Excel misreads non-ASCII names.
    """
    encoding = "utf-8-sig" if target.suffix.lower() == ".csv" else "utf-8"
    with (
        write_atomically(target, progress) as temporary_path,
        temporary_path.open("w", encoding=encoding, errors="surrogateescape", newline="") as stream,
    ):
        write(stream)


def remove_stale_temporary_files(
    directory: Path, before: float = 0, pattern: str = "*.part*"
) -> None:
    """Remove the temporary files and directories that a killed process left behind.

    An entry matching `pattern` is stale if it was last modified over an hour ago, or not after the
    POSIX timestamp `before`.
    """
    for temporary_path in directory.glob(pattern):
        with suppress(OSError):
            if temporary_path.stat().st_mtime <= max(before, time.time() - 3600):
                if temporary_path.is_dir():
                    shutil.rmtree(temporary_path)
                else:
                    temporary_path.unlink()


def check_not_original(original: str | Path, target: Path) -> None:
    """Raise `UserError` if `target` is the same file as `original`, by any name or link."""
    if is_same_file(original, target):
        raise UserError(f"{target} is the original, which is never changed. Choose another name.")
