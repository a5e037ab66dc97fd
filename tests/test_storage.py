"""Exclusive writes and file identity, also without hard links and without inodes."""

import errno
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from beautydesk.photos.find import find_photos
from beautydesk.util import storage
from beautydesk.util.errors import UserError
from beautydesk.util.storage import check_not_original, write_unique_file


def hide_inodes(monkeypatch):
    """Make `os.stat` report inode 0, as some network shares do."""
    stat = os.stat

    def stat_without_inode(*arguments, **options):
        values, named_values = stat(*arguments, **options).__reduce__()[1]
        return os.stat_result((values[0], 0, *values[2:]), named_values)

    monkeypatch.setattr(os, "stat", stat_without_inode)


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


@pytest.mark.parametrize("has_links", [True, False])
def test_only_an_empty_file_is_replaced(photo_directory, monkeypatch, has_links):
    def refuse_link(source, target):
        raise PermissionError(errno.EPERM, "Operation not permitted")

    if not has_links:
        monkeypatch.setattr(os, "link", refuse_link)
    (target := photo_directory / "a.jpg").touch()
    for data in (b"first", b"second", b"first", b"second"):
        write_unique_file(data, target)
    assert read_files(photo_directory) == {"a.jpg": b"first", "a (2).jpg": b"second"}


def test_simultaneous_writes_keep_each_content_once(photo_directory, monkeypatch):
    barrier, contents = threading.Barrier(6), [b"a", b"b", b"c"] * 2
    first_attempts = set()

    def wait_before_first_claim(path):
        if threading.get_ident() not in first_attempts:
            first_attempts.add(threading.get_ident())
            barrier.wait(timeout=30)

    monkeypatch.setattr(storage, "_sync_file", wait_before_first_claim)
    with ThreadPoolExecutor(6) as executor:
        paths = list(executor.map(write_unique_file, contents, [photo_directory / "a.jpg"] * 6))
    assert [path.read_bytes() for path in paths] == contents
    assert sorted(read_files(photo_directory).values()) == [b"a", b"b", b"c"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs symbolic links")
def test_files_are_told_apart_without_inodes(photo_directory, monkeypatch):
    hide_inodes(monkeypatch)
    original, other = photo_directory / "a.jpg", photo_directory / "b.jpg"
    for path in (original, other):
        path.write_bytes(b"photo")
    (photo_directory / "loop").symlink_to(photo_directory)
    check_not_original(original, other)
    with pytest.raises(UserError, match="is the original"):
        check_not_original(original, photo_directory / "loop" / "a.jpg")
    found_paths = [photo.path for photo in find_photos([photo_directory]).photos]
    assert found_paths == [str(original), str(other)]
