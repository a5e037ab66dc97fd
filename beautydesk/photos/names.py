"""Resolve a user-supplied name to a photo in a directory."""

import os
import re
import unicodedata
from collections import defaultdict
from functools import cached_property
from pathlib import Path, PureWindowsPath

from beautydesk.photos.find import find_photos
from beautydesk.util.errors import UserError

# Delimited by ASCII whitespace and punctuation.
_WORD_PATTERN = re.compile(r"[^\0-/:-@\[-`{-\x7f]+")


class PhotoNameResolver:
    def __init__(self, directory: Path) -> None:
        self._directory = os.path.abspath(directory)
        self._root_parts = [_split_path(self._directory), _split_path(os.path.realpath(directory))]

    def resolve_path(self, name: str) -> str:
        """Return the file at the path `name`, or else the only photo whose path ends in `name`.

        Raises `UserError` if there is no match or more than one.
        """
        direct_path = os.path.abspath(os.path.join(self._directory, name))
        if os.path.isfile(direct_path):
            return direct_path
        same_name_paths = self._paths_by_name.get(_split_path(name)[-1], [])
        matches = [photo for photo in same_name_paths if self._matches_path(name, photo)]
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise UserError(f"“{name}” could be {matches[0]} or {matches[1]}; add its subfolder.")
        if same_name_paths:
            raise UserError(
                f"“{name}” is not in {self._directory}. {same_name_paths[0]} has the same file"
                " name but is in a different folder, so it may be another photo."
            )
        raise UserError(f"“{name}” is not in {self._directory}.")

    def count_matching_words(self, text: str) -> int:
        """Return how many distinct words of `text` occur in the photos' paths."""
        return len(self._path_words.intersection(_WORD_PATTERN.findall(_normalise_text(text))))

    def _matches_path(self, name: str, path: str) -> bool:
        """Return whether `name` refers to `path`.

        Every directory in `name` must match, unless it is an absolute path from another computer.
        """
        name_parts = _split_path(name)
        relative_parts = _split_path(os.path.relpath(path, self._directory))
        if PureWindowsPath(name).root and not os.path.isdir(os.path.dirname(name)):
            # From the root directory's name on.
            name_parts = name_parts[-len(relative_parts) - 1 :]
        return any(
            (root + relative_parts)[-len(name_parts) :] == name_parts for root in self._root_parts
        )

    @cached_property
    def _paths(self) -> list[str]:
        return [photo.path for photo in find_photos([self._directory]).photos]

    @cached_property
    def _paths_by_name(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for path in self._paths:
            index[_normalise_text(os.path.basename(path))].append(path)
        return index

    @cached_property
    def _path_words(self) -> set[str]:
        return {
            word for path in self._paths for word in _WORD_PATTERN.findall(_normalise_text(path))
        }


def _normalise_text(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _split_path(path: str) -> list[str]:
    return [
        part for part in re.split(r"[\\/]", _normalise_text(path)) if part not in ("", ".")
    ] or [""]
