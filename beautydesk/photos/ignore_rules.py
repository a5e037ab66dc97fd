"""Ignore rules for photo searches: hidden files, caches and cloud placeholders."""

import os
import stat

CLOUD_STUB_SUFFIX = ".icloud"
"""Before macOS 14, iCloud replaces an evicted `photo.jpg` with `.photo.jpg.icloud`."""
_SYSTEM_DIRECTORY_NAMES = frozenset(
    {
        "#recycle",
        "#snapshot",
        "$recycle.bin",
        "@eadir",
        "@recently-snapshot",
        "@recycle",
        "__macosx",
        "ipod photo cache",
        "recycler",
        "system volume information",
    }
)
_PREVIEW_STORE_SUFFIXES = (".lrdata", ".lrcat-data")
_LIBRARY_SUFFIXES = (
    ".photoslibrary",
    ".photolibrary",
    ".migratedphotolibrary",
    ".aplibrary",
    ".cocatalog",
)
"""Apple Photos, iPhoto, Aperture and Capture One."""
_ORIGINALS_DIRECTORY_NAMES = ("originals", "masters")
_CACHE_DIRECTORY_NAMES = ("cache", "previews", "proxies", "thumbnails")
# Recall on open or access.
_WINDOWS_OFFLINE_FLAGS = stat.FILE_ATTRIBUTE_OFFLINE | 0x40000 | 0x400000
_MAC_DATALESS = 0x40000000


def list_candidate_entries(directory: str) -> list[os.DirEntry[str]]:
    """Return the entries of `directory`, except those ignored by name."""
    with os.scandir(directory) as listing:
        entries = {entry: entry.name.lower() for entry in listing}
    lowercase_path = directory.lower()
    if lowercase_path.endswith(_LIBRARY_SUFFIXES):
        return [entry for entry, name in entries.items() if name in _ORIGINALS_DIRECTORY_NAMES]
    # Lightroom's cloud edition and Capture One keep their caches among real photos.
    has_caches = ".lrlibrary" in lowercase_path or os.path.basename(lowercase_path) == "captureone"
    return [
        entry
        for entry, name in entries.items()
        if (not name.startswith(".") or name.endswith(CLOUD_STUB_SUFFIX))
        and not (name in _SYSTEM_DIRECTORY_NAMES or name.endswith(_PREVIEW_STORE_SUFFIXES))
        and not (has_caches and name in _CACHE_DIRECTORY_NAMES)
    ]


def is_hidden(file_stat: os.stat_result) -> bool:
    windows_flags = getattr(file_stat, "st_file_attributes", 0) & stat.FILE_ATTRIBUTE_HIDDEN
    return bool(windows_flags or getattr(file_stat, "st_flags", 0) & stat.UF_HIDDEN)


def is_cloud_placeholder(file_stat: os.stat_result) -> bool:
    """Whether opening the file would make OneDrive, iCloud or the like download it."""
    windows_flags = getattr(file_stat, "st_file_attributes", 0) & _WINDOWS_OFFLINE_FLAGS
    return bool(windows_flags or getattr(file_stat, "st_flags", 0) & _MAC_DATALESS)
