"""Automatic backups of the library, and recovery from a corrupt one."""

import shutil
import time
from contextlib import suppress
from datetime import date, datetime
from pathlib import Path

from beautydesk.library import schema
from beautydesk.library.database import CorruptDatabaseError, list_database_files, open_database
from beautydesk.library.store import Library
from beautydesk.util.directories import get_data_directory
from beautydesk.util.errors import CorruptLibraryError
from beautydesk.util.storage import (
    remove_stale_temporary_files,
    translate_write_errors,
    write_atomically,
)

_RECENT_BACKUP_COUNT, _DAILY_BACKUP_COUNT = 3, 7
_BEFORE_IMPORT_SUFFIX = "-before-import.db"
_MTIME_TOLERANCE_NS = 20_000_000  # Maximum lag of a file's mtime behind the clock.
_PAGES_PER_STEP = 1000  # A decision can be written between two steps of the copy.


def get_library_path() -> Path:
    return get_data_directory() / "library.db"


def open_library() -> Library:
    """Open the library. Raise `CorruptLibraryError` if it is missing but has backups."""
    path = get_library_path()
    # SQLite would treat a missing or empty file as a new library, and the backups would expire.
    if _list_backups() and not (path.exists() and path.stat().st_size):
        raise CorruptLibraryError(
            f"{path} is missing or empty. Run `beautydesk recover` to return to the latest backup."
        )
    return Library(path)


def back_up_library(library: Library, before_import: bool = False) -> None:
    """Back up `library` if it has changed or `before_import` is set, then prune backups.

    Older backups are deleted only after the new one is complete.
    """
    newest, now = max(map(_parse_timestamp, _list_backups()), default=0), time.time_ns()
    is_current = library.path.stat().st_mtime_ns + _MTIME_TOLERANCE_NS < newest <= now
    if before_import or not is_current:
        # File names stay in order even if the system clock was set back.
        timestamp = max(now, newest + 1, library.get_erasure_time() + 1)
        suffix = _BEFORE_IMPORT_SUFFIX if before_import else ".db"
        _copy_library(library, get_data_directory() / "backups" / f"library-{timestamp}{suffix}")
    erased_at = library.get_erasure_time()
    existing = _list_backups()
    retained = _select_retained(
        [backup for backup in existing if _parse_timestamp(backup) > erased_at]
    )
    for backup in set(existing) - retained:
        backup.unlink(missing_ok=True)
    remove_stale_temporary_files(get_data_directory() / "backups", before=erased_at / 1e9)


def _copy_library(library: Library, target: Path) -> None:
    with write_atomically(target) as temporary_path:
        target.parent.mkdir(exist_ok=True)
        try:
            with open_database(library.path) as db, open_database(temporary_path) as copy:
                db.conn.backup(copy.conn, pages=_PAGES_PER_STEP)
                # A corrupt copy must not evict a valid backup.
                schema.migrate_schema(copy, temporary_path)
        except CorruptDatabaseError as error:
            raise library.create_corruption_error() from error


def _select_retained(newest_first: list[Path]) -> set[Path]:
    """Return the most recent backups, the last of each recent day, and the last pre-import one."""
    last_of_day: dict[date, Path] = {}
    for backup in newest_first:
        last_of_day.setdefault(date.fromtimestamp(_parse_timestamp(backup) / 1e9), backup)
    before_imports = [
        backup for backup in newest_first if backup.name.endswith(_BEFORE_IMPORT_SUFFIX)
    ]
    return {
        *newest_first[:_RECENT_BACKUP_COUNT],
        *list(last_of_day.values())[:_DAILY_BACKUP_COUNT],
        *before_imports[:1],
    }


def find_latest_backup() -> Path | None:
    """Return the newest backup that passes the integrity check, or None."""
    for backup in _list_backups():
        with suppress(CorruptLibraryError):
            return Library(backup).path
    return None


def format_backup_time(backup: Path) -> str:
    return f"{datetime.fromtimestamp(_parse_timestamp(backup) / 1e9):%d %B %Y, %H:%M}"


def recover_library(backup: Path | None) -> Path:
    """Replace the library with `backup`, or with an empty one if `backup` is None.

    Return the path to which the corrupt library was renamed.
    """
    path = get_library_path()
    corrupt_path = path.with_name(f"damaged-{datetime.now():%Y%m%d-%H%M%S-%f}.db")
    with translate_write_errors(corrupt_path):
        old_paths, new_paths = list_database_files(path), list_database_files(corrupt_path)
        for old, new in zip(old_paths, new_paths, strict=True):
            if old.exists():
                old.rename(new)
    if backup:
        with write_atomically(path) as temporary_path:
            shutil.copyfile(backup, temporary_path)
    Library(path)
    return corrupt_path


def _list_backups() -> list[Path]:
    """Return the paths of all backups, newest first."""
    pattern = "library-" + "[0-9]" * 19 + "*.db"
    return sorted((get_data_directory() / "backups").glob(pattern), reverse=True)


def _parse_timestamp(backup: Path) -> int:
    """Return the start time of `backup` from its file name, in nanoseconds since the epoch."""
    return int(backup.stem.split("-")[1])
