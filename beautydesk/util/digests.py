"""Irreversible digests and identifiers of files and directories."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path


def hash_file(path: str | Path) -> str:
    """Return the hexadecimal SHA-256 digest of the file at `path`."""
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def compute_directory_fingerprints(directory: str | os.PathLike[str]) -> set[str]:
    """Return digests that identify `directory` across links and renames.

    They survive a rename of `directory` or of a parent. File systems reuse a deleted directory's
    inode, so the inode is always combined with a name.
    """
    real_path = os.path.normcase(os.path.realpath(directory))
    identifiers = [real_path]
    with suppress(OSError, ValueError), os.scandir(real_path) as entries:
        if inode := os.stat(real_path).st_ino:  # Some network shares report inode 0.
            identifiers.append(f"{inode}/{os.path.basename(real_path)}")
            first_entry = min(entries, key=lambda entry: (entry.name.startswith("."), entry.name))
            identifiers.append(f"{inode}/{first_entry.name}/{first_entry.stat().st_mtime_ns}")
    return {hashlib.sha256(os.fsencode(identifier)).hexdigest() for identifier in identifiers}


def get_directory_identity(directory: str | bytes) -> str:
    """Return "device:inode" for `directory`, or "" if it is unknown.

    The value survives a rename or a move within the same file system.
    """
    with suppress(OSError):
        stat_result = os.stat(directory)
        return f"{stat_result.st_dev}:{stat_result.st_ino}" if stat_result.st_ino else ""
    return ""
