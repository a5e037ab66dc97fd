"""Locate and create the application's data and cache directories."""

import os
from pathlib import Path

import platformdirs

from beautydesk.util.storage import translate_write_errors

_PLATFORM_DIRS = platformdirs.PlatformDirs("BeautyDesk", appauthor=False)


def get_data_directory() -> Path:
    """Return the directory of the library, its backups, the settings and the log."""
    return _ensure_private_directory("data", _PLATFORM_DIRS.user_data_path)


def get_cache_directory() -> Path:
    """Return the directory of files that can be rebuilt or downloaded again."""
    return _ensure_private_directory("cache", _PLATFORM_DIRS.user_cache_path)


def _ensure_private_directory(name: str, default: Path) -> Path:
    """Create and return `$BEAUTYDESK_HOME/name`, or `default` if the variable is unset."""
    home = os.environ.get("BEAUTYDESK_HOME")
    directory = Path(home).absolute() / name if home else default
    with translate_write_errors(directory):
        for path in (directory.parent, directory):
            path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return directory
