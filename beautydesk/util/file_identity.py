"""Compare files by identity, also on network shares that report inode 0 for every file."""

import os

FileId = tuple[int, int | str]


def get_file_id(path: str | os.PathLike[str], status: os.stat_result) -> FileId:
    """Return a key that all links to `path` share. `status` is the result of `os.stat(path)`."""
    return status.st_dev, status.st_ino or os.path.realpath(path)


def is_same_file(first: str | os.PathLike[str], second: str | os.PathLike[str]) -> bool:
    """Return whether both paths exist and refer to one file or directory."""
    try:
        statuses = os.stat(first), os.stat(second)
    except OSError:
        return False
    if all(status.st_ino for status in statuses):
        return os.path.samestat(*statuses)
    # A share may ignore letter case. If it does not, size and mtime tell such files apart.
    first_key, second_key = (
        (os.path.realpath(path).casefold(), status.st_size, status.st_mtime)
        for path, status in zip((first, second), statuses, strict=True)
    )
    return first_key == second_key
