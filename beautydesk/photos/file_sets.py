"""Group related files: a photo, its RAW file, its clip and their sidecars."""

import os
import re
from collections import defaultdict
from contextlib import suppress
from typing import NamedTuple

from beautydesk.photos.ignore_rules import is_cloud_placeholder
from beautydesk.photos.pairing import is_clip_time_compatible, is_raw_jpeg_pair
from beautydesk.photos.suffixes import CAMERA_SUFFIXES, PHOTO_SUFFIXES, get_suffix, is_raw
from beautydesk.util.errors import PhotoUnavailableError

_LIVE_CLIP_SUFFIXES = frozenset({".mov", ".mp4"})
_SIDECAR_SUFFIXES = frozenset(".xmp .aae .acr .arp .dop .json .on1 .pp3".split())
_PHONE_SIDECAR_SUFFIXES = frozenset({".aae", ".json"})
_ROLE_PATTERN = re.compile(
    r"""( \.RAW-\d\d(\.MP)?\.(COVER|ORIGINAL)  # A Pixel's JPEG and RAW.
        | _HEVC                               # iCloud's clip of a Live Photo.
        )$""",
    re.IGNORECASE | re.VERBOSE,
)
_APPLE_COMPANION_PATTERN = re.compile(
    r"^([0-9a-f]{8}-[0-9a-f-]{27}(?: \(\d+\))?)_\d$", re.IGNORECASE
)
"""In its library, Apple Photos names a photo's RAW file and clip `<photo's UUID>_<digit>`."""
_TAKEOUT_PATTERN = re.compile(
    r"(.+)(\.[a-z0-9]{3,4})(\.(?:s[a-z-]*)?)?(\(\d+\))?(\.json)", re.IGNORECASE
)
"""Google truncates "supplemental-metadata" anywhere, then appends the duplicate number."""


class FileSet(NamedTuple):
    """The paths of a photo and its related files, all in one directory."""

    photo: str
    paired_images: list[str]
    """The RAW file of a JPEG, or the JPEG of a RAW file."""
    companions: list[str]
    """Sidecars, and a Live Photo's clip."""

    @property
    def images(self) -> list[str]:
        return [self.photo, *self.paired_images]

    @property
    def files(self) -> list[str]:
        return [*self.images, *self.companions]

    @property
    def primary_path(self) -> str:
        """The path under which a directory search lists the set."""
        return next((path for path in self.images if not is_raw(path)), self.photo)

    def find_owner(self, path: str) -> str | None:
        """Return `path` if it is one of the set's images, else the image it belongs to."""
        if path in self.images:
            return path
        return next(iter(_find_owners(path, self.images)), None)


def split_name(name: str) -> tuple[str, str]:
    """Split `name` into the stem that a set's files share and the remainder."""
    name = _normalise_takeout_name(name)
    stem = os.path.splitext(name)[0]
    if get_suffix(name) in _SIDECAR_SUFFIXES and (image_name := _parse_image_name(name)):
        stem = os.path.splitext(image_name)[0]
    stem = _APPLE_COMPANION_PATTERN.sub(r"\1", _ROLE_PATTERN.sub("", stem))
    return stem, name[len(stem) :]


def get_stem(name: str) -> str:
    """Return the case-folded stem that `name` shares with the other files of its set."""
    return split_name(name)[0].casefold()


def has_raw_jpeg_suffixes(path: str, other_path: str) -> bool:
    """Return whether one path has a RAW suffix and the other is in `CAMERA_SUFFIXES`."""
    non_raw_path = other_path if is_raw(path) else path
    return is_raw(path) != is_raw(other_path) and get_suffix(non_raw_path) in CAMERA_SUFFIXES


class FileSetIndex:
    """Finds file sets, caching the listing of each directory."""

    def __init__(self) -> None:
        self._names_by_directory: dict[str, dict[str, list[str]]] = {}

    def find_file_set(self, photo: str) -> FileSet:
        """Return the file set of `photo`. Raises `OSError` if its directory cannot be listed."""
        same_stem_files = self.find_same_stem_files(photo)
        paired_images = [
            path
            for path in same_stem_files
            if has_raw_jpeg_suffixes(photo, path) and _is_same_capture(photo, path)
        ]
        images = [photo, *paired_images]
        unrelated_images = [
            p for p in same_stem_files if get_suffix(p) in PHOTO_SUFFIXES and p not in images
        ]
        companions = [
            path
            for path in same_stem_files
            if not set(_find_owners(path, images + unrelated_images)).isdisjoint(images)
            and (get_suffix(path) not in _LIVE_CLIP_SUFFIXES or _is_same_capture(photo, path))
        ]
        return FileSet(photo, paired_images, companions)

    def find_same_stem_files(self, path: str) -> list[str]:
        """Return the other files in the directory of `path` that have the same stem.

        `path` need not exist.
        """
        directory, name = os.path.split(path)
        same_stem_names = self.get_names_by_stem(directory)[get_stem(name)]
        return [os.path.join(directory, other) for other in same_stem_names if other != name]

    def add_file(self, path: str) -> None:
        """Add the newly written file `path` to the cached listing."""
        directory, name = os.path.split(path)
        if name not in (same_stem_names := self.get_names_by_stem(directory)[get_stem(name)]):
            same_stem_names.append(name)

    def get_names_by_stem(self, directory: str) -> dict[str, list[str]]:
        """Return all names in `directory`, grouped by `get_stem`."""
        if directory not in self._names_by_directory:
            by_stem = defaultdict(list)
            for name in sorted(os.listdir(directory or os.curdir)):
                by_stem[get_stem(name)].append(name)
            self._names_by_directory[directory] = by_stem
        return self._names_by_directory[directory]


def _is_same_capture(photo: str, other: str) -> bool:
    """Return whether `other` is the clip or the RAW/JPEG counterpart of `photo`.

    A cloud placeholder is never downloaded for this check.
    """
    with suppress(OSError, PhotoUnavailableError):
        if get_suffix(other) in _LIVE_CLIP_SUFFIXES:
            return is_cloud_placeholder(os.stat(other)) or is_clip_time_compatible(other, photo)
        return not is_cloud_placeholder(os.stat(other)) and is_raw_jpeg_pair(photo, other)
    return False


def _find_owners(path: str, images: list[str]) -> list[str]:
    """Return those of `images` that the sidecar or clip `path` may belong to.

    All of `images` have the same stem as `path`.
    """
    suffix = get_suffix(path)
    if suffix in _LIVE_CLIP_SUFFIXES:
        return [image for image in images if get_suffix(image) in CAMERA_SUFFIXES]
    if suffix not in _SIDECAR_SUFFIXES:
        return []
    if image_name := _parse_image_name(_normalise_takeout_name(os.path.basename(path))):
        return [p for p in images if os.path.basename(p).casefold() == image_name.casefold()]
    # Editors omit the image's suffix only for a RAW file, and phones only for other formats.
    preferred = [image for image in images if is_raw(image) != (suffix in _PHONE_SIDECAR_SUFFIXES)]
    return preferred or images


def _parse_image_name(sidecar_name: str) -> str | None:
    takeout = _TAKEOUT_PATTERN.fullmatch(sidecar_name)
    image_name = takeout[1] + takeout[2] if takeout else os.path.splitext(sidecar_name)[0]
    return image_name if get_suffix(image_name) in PHOTO_SUFFIXES else None


def _normalise_takeout_name(name: str) -> str:
    """Rewrite `a.jpg(1).json` as `a(1).jpg.json`, since it describes `a(1).jpg`."""
    return _TAKEOUT_PATTERN.sub(r"\1\4\2\3\5", name) if get_suffix(name) == ".json" else name
