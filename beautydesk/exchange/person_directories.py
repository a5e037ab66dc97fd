"""Assign each person a subdirectory of an export that holds nobody else's photos."""

import itertools
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence, Set
from pathlib import Path
from typing import NamedTuple

import numpy as np

from beautydesk.photos.file_sets import get_stem
from beautydesk.photos.suffixes import PHOTO_SUFFIXES, get_suffix
from beautydesk.util.numbered_names import iter_numbered_names, strip_number
from beautydesk.util.storage import is_name_taken

OTHER_PHOTOS_DIRECTORY = "Other photos"
"""The subdirectory for photos that have no scored face."""
_FORBIDDEN_CHARACTERS = re.compile(r'[\0-\x1f/\\:*?"<>|]')
_WINDOWS_DEVICE_NAME = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)
_NUMBERED_NAME = re.compile(r"person (\d+)", re.IGNORECASE)
_MAX_NAME_LENGTH = 60

PersonFinder = Callable[[Sequence[str]], Mapping[str, Set[int]]]
"""Maps paths to the ids of the persons that each file was exported for, omitting unknown files."""


class Assignment(NamedTuple):
    name: str
    former_name: str = ""
    """The current name of the person's directory, if it is to be renamed to `name`."""


class _Contents(NamedTuple):
    photo_count: int
    owner_ids: Set[int]
    """The persons whose export could have written every photo in the directory."""


def assign_directories(
    names: Mapping[int, str],
    destination: Path | None,
    find_persons: PersonFinder,
    source_directories: Set[str],
) -> dict[int, Assignment]:
    """Return a subdirectory for each person id in `names`, which is "" for the unnamed.

    A person keeps their subdirectory of `destination`, which takes any name they have been given
    since. The others get names that are not in use, numbered in the order of `names`.
    `source_directories` are the real paths of the directories that hold the ranked photos.
    """
    names = {person_id: _sanitise_name(name) for person_id, name in names.items()}
    name_keys = {_to_name_key(name) for name in names.values()}
    paths = sorted(destination.iterdir()) if destination and destination.is_dir() else []
    contents = {
        path.name: _read_contents(path, find_persons)
        for path in paths
        if _NUMBERED_NAME.fullmatch(path.name) or _to_name_key(path.name) in name_keys
    }
    owned = _match_owners(names, contents, must_match_name=True)
    assigned = {person_id: Assignment(name) for person_id, name in owned.items()}
    remaining = {person_id: name for person_id, name in names.items() if person_id not in owned}
    unclaimed = {name: item for name, item in contents.items() if name not in owned.values()}
    # Directories with other names are the user's own, unless `destination` holds an export.
    if remaining and any(item.owner_ids for item in contents.values()):
        unclaimed |= {
            path.name: copies
            for path in paths
            if path.name not in contents
            and os.path.realpath(path) not in source_directories
            and (copies := _read_exclusive_copies(path, find_persons))
        }
    former_names = _match_owners(remaining, unclaimed, must_match_name=False)

    occupied = [name for name in contents if contents[name].photo_count]
    used_keys = set(map(_fold_case, [*occupied, OTHER_PHOTOS_DIRECTORY]))
    existing_keys = set(map(_fold_case, contents))
    numbered_names = (f"Person {number}" for number in itertools.count(1))
    for person_id, name in sorted(remaining.items(), key=lambda item: not item[1]):
        former_name = former_names.get(person_id, "")
        if not name and former_name and former_name not in contents:  # The user renamed it.
            assigned[person_id] = Assignment(former_name)
            continue
        candidates = iter_numbered_names(name) if name else numbered_names
        new_name = next(item for item in candidates if _fold_case(item) not in used_keys)
        used_keys.add(_fold_case(new_name))
        can_rename = _fold_case(new_name) not in existing_keys
        assigned[person_id] = Assignment(new_name, former_name if can_rename else "")
    return assigned


def parse_person_number(directory_name: str) -> int | None:
    """Return N if `directory_name` is "Person N"."""
    match = _NUMBERED_NAME.fullmatch(directory_name)
    return int(match[1]) if match else None


def _read_contents(directory: Path, find_persons: PersonFinder) -> _Contents:
    if not _is_readable_directory(directory):
        return _Contents(1, set())
    photos = _group_photos_by_stem(directory)
    persons_by_path = find_persons(list(itertools.chain(*photos)))
    owner_ids = set.intersection(*map(set, persons_by_path.values())) if persons_by_path else set()
    # Beside group photos, an unknown photo may be a portrait of anyone in the group.
    is_undecidable = len(owner_ids) > 1 and any(map(persons_by_path.keys().isdisjoint, photos))
    return _Contents(len(photos), set() if is_undecidable else owner_ids)


def _read_exclusive_copies(directory: Path, find_persons: PersonFinder) -> _Contents | None:
    """Return the contents of `directory` if it holds one person's copies and no other photo.

    It may be any directory of the user's, so reading stops at the first unknown photo.
    """
    if (
        directory.name.startswith(".")
        or not _is_readable_directory(directory)
        or any(path.is_dir() for path in directory.glob("[!.]*"))
        or not all(map(find_persons, _group_photos_by_stem(directory)))
    ):
        return None
    contents = _read_contents(directory, find_persons)
    return contents if len(contents.owner_ids) == 1 else None


def _is_readable_directory(path: Path) -> bool:
    return path.is_dir() and os.access(path, os.R_OK)


def _group_photos_by_stem(directory: Path) -> list[list[str]]:
    """Return the photos under `directory`. A RAW file is grouped with the JPEG that is ranked."""
    paths_by_stem = defaultdict(list)
    for path in directory.rglob("[!.]*"):
        if get_suffix(path.name) in PHOTO_SUFFIXES and is_name_taken(path):
            paths_by_stem[path.parent / get_stem(path.name)].append(os.fspath(path))
    return list(paths_by_stem.values())


def _match_owners(
    names: Mapping[int, str], contents: Mapping[str, _Contents], must_match_name: bool
) -> dict[int, str]:
    """Return an existing directory for as many persons as possible.

    One that holds only group photos has several possible owners, and a merged person has several
    directories. In descending priority, a person gets a directory that can only be theirs, the
    fullest one, and the one numbered closest to their position in `names`.
    """
    person_ids, directory_names = list(names), list(contents)
    rows = {person_id: row for row, person_id in enumerate(person_ids)}
    weights = np.zeros((len(names), len(contents)))
    for column, (directory_name, (photo_count, owner_ids)) in enumerate(contents.items()):
        number = parse_person_number(directory_name)
        for person_id in rows.keys() & owner_ids:
            name = names[person_id]
            matches_name = _to_name_key(name) == _to_name_key(directory_name) if name else number
            if matches_name or not must_match_name:
                distance = min(abs(rows[person_id] - (number or column + 1) + 1), 1000)
                weights[rows[person_id], column] = (
                    3 + (len(owner_ids) == 1) - 1 / photo_count - 1e-9 * distance**2
                )
    if not weights.any():
        return {}
    from scipy.optimize import linear_sum_assignment

    return {
        person_ids[row]: directory_names[column]
        for row, column in zip(*linear_sum_assignment(weights, maximize=True), strict=True)
        if weights[row, column]
    }


def _sanitise_name(name: str) -> str:
    """Return `name` as a directory name that every system accepts, or "" if there is none."""
    name = _FORBIDDEN_CHARACTERS.sub(" ", name)[:_MAX_NAME_LENGTH].strip(" .")
    return "" if _WINDOWS_DEVICE_NAME.fullmatch(name) else name


def _to_name_key(name: str) -> str:
    """Return a key that is equal for all of `iter_numbered_names(name)`."""
    return _fold_case(strip_number(name))


def _fold_case(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
