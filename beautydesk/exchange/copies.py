"""Copy ranked photos to a directory: atomically, once each, and without overwriting."""

import itertools
import os
import shutil
import stat
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from beautydesk.exchange.picks import apply_flag, has_app_flag
from beautydesk.exchange.results import RankedFace, XmpRating, get_photo_ratings
from beautydesk.exchange.sidecars import MalformedSidecarError, choose_app_rating, write_rating
from beautydesk.exchange.stars import apply_stars, find_user_stars, read_metadata_sources
from beautydesk.photos.embed import embed_xmp
from beautydesk.photos.file_sets import FileSet, FileSetIndex, split_name
from beautydesk.photos.find import SkippedFile
from beautydesk.photos.identity import compute_identity
from beautydesk.photos.suffixes import CAMERA_SUFFIXES, get_suffix
from beautydesk.util.errors import UserError
from beautydesk.util.file_identity import is_same_file
from beautydesk.util.formatting import format_count
from beautydesk.util.numbered_names import iter_numbered_names, strip_number
from beautydesk.util.progress import Progress, no_progress, track_progress
from beautydesk.util.skip_reasons import format_os_error
from beautydesk.util.storage import (
    TEMPORARY_FILE_PATTERN,
    TargetExistsError,
    is_name_taken,
    remove_stale_temporary_files,
    translate_write_errors,
    write_atomically,
)


@dataclass
class CopyReport:
    count: int = 0
    """The number of photos that were written, which excludes those in `existing_count`."""
    existing_count: int = 0
    failed: list[SkippedFile] = field(default_factory=list)
    notes: list[SkippedFile] = field(default_factory=list)
    """Messages about stars that could not be embedded, and directories that kept their name."""
    renames: list[tuple[str, str]] = field(default_factory=list)
    """The former and the new name of each person's directory that was renamed."""

    def __add__(self, other: CopyReport) -> CopyReport:
        return CopyReport(
            self.count + other.count,
            self.existing_count + other.existing_count,
            self.failed + other.failed,
            self.notes + other.notes,
            self.renames + other.renames,
        )

    def __str__(self) -> str:
        sentences = [f"Copied {format_count(self.count, 'photo')}"]
        if self.existing_count:
            verb = "was" if self.existing_count == 1 else "were"
            sentences.append(f"{self.existing_count:,} {verb} there already")
        if len(self.renames) == 1:
            sentences.append("Renamed “{}” to “{}”".format(*self.renames[0]))
        elif self.renames:
            sentences.append(f"Renamed {len(self.renames):,} folders after their people")
        return ". ".join(sentences)


def copy_photos(
    results: Sequence[RankedFace],
    directory: Path,
    progress: Progress = no_progress,
    write_stars: bool = False,
) -> CopyReport:
    """Copy each photo in `results` to `directory`, with its RAW, clip and sidecars.

    With `write_stars`, the copies carry stars and flags: embedded if the format allows, else in a
    sidecar.
    """
    with translate_write_errors(directory):
        directory.mkdir(parents=True, exist_ok=True)
        remove_stale_temporary_files(directory, pattern=TEMPORARY_FILE_PATTERN)
        destination = _Destination(os.path.abspath(directory))
    report = CopyReport()
    for path, rating in track_progress(
        get_photo_ratings(results).items(), "Copying photos", progress
    ):
        try:
            copy_path, is_new = destination.copy_photo(path, rating if write_stars else None)
            report.count += is_new
            report.existing_count += not is_new
            is_rated_copy = write_stars and rating.stars and not is_same_file(path, copy_path)
            if is_rated_copy and _lacks_embedded_stars(copy_path):
                report.notes.append(
                    SkippedFile(copy_path, "its stars are in a sidecar, and not inside it")
                )
        except (OSError, UserError) as error:
            cause = error.__cause__ or error
            reason = format_os_error(cause) if isinstance(cause, OSError) else cause
            report.failed.append(SkippedFile(path, f"not copied: {reason}"))
    return report


class _Destination:
    """The target directory, to which another process may be copying concurrently."""

    def __init__(self, directory: str) -> None:
        self._directory = directory
        self._index_directory()

    def copy_photo(self, photo: str, rating: XmpRating | None) -> tuple[str, bool]:
        """Copy `photo`, and return the copy's path and whether it is new.

        An existing copy gains its missing files.
        """
        file_set = self._file_sets.find_file_set(photo)
        rated = _embed_ratings(file_set, rating) if rating else {}
        copy, is_new = self._find_or_create_copy(file_set, rated.get(photo))
        if is_same_file(photo, copy):
            return copy, False
        for source, target in _map_target_paths(file_set, copy).items():
            if not is_name_taken(target):
                with suppress(TargetExistsError):
                    self._add_file(source, target, rated.get(source))
        if rating:
            stale = _embed_ratings(self._file_sets.find_file_set(copy), rating, only_ours=True)
            for image, data in stale.items():
                _copy_file(image, image, data)
            with suppress(MalformedSidecarError):  # The corrupt sidecar is copied unchanged.
                write_rating(self._file_sets, copy, rating)
        return copy, is_new

    def _index_directory(self) -> None:
        self._file_sets = FileSetIndex()
        self._paths_by_name: dict[str, list[str]] = defaultdict(list)
        for name in itertools.chain(*self._file_sets.get_names_by_stem(self._directory).values()):
            self._paths_by_name[normalise_name(name)].append(os.path.join(self._directory, name))

    def _add_file(self, source: str, target: str, data: bytes | None) -> None:
        _copy_file(source, target, data)
        self._file_sets.add_file(target)
        self._paths_by_name[normalise_name(os.path.basename(target))].append(target)

    def _find_or_create_copy(self, file_set: FileSet, data: bytes | None) -> tuple[str, bool]:
        """Return the path of a copy of the set's photo, and whether this call created it."""
        photo, photo_name = file_set.photo, os.path.basename(file_set.photo)
        candidates = self._paths_by_name[normalise_name(photo_name)]
        if existing_copy := _find_same_image(photo, candidates):
            # Release 1.3.0 numbered the copy if its interrupted write had left an empty file.
            unnumbered = os.path.join(self._directory, photo_name)
            if unnumbered in candidates and not is_name_taken(unnumbered):
                with suppress(OSError):
                    os.unlink(unnumbered)
            return existing_copy, False
        names = iter_numbered_names(*split_name(photo_name))
        while True:
            copy = os.path.join(self._directory, next(names))
            if self._is_name_free(file_set, copy):
                with suppress(TargetExistsError):
                    self._add_file(photo, copy, data)
                    return copy, True
            if _find_same_image(photo, [copy]):  # Another process has just copied it.
                self._index_directory()
                return copy, False

    def _is_name_free(self, file_set: FileSet, copy: str) -> bool:
        """Return whether `copy` would overwrite no file and share its stem with no other.

        An unrelated file with the same stem would be treated as part of the set.
        """
        targets = _map_target_paths(file_set, copy).values()
        return not any(map(is_name_taken, [*targets, *self._file_sets.find_same_stem_files(copy)]))


def _find_same_image(photo: str, candidates: Sequence[str]) -> str | None:
    """Return the first of `candidates` that has the image data of `photo`."""
    digest = compute_identity(photo).digest if candidates else None
    for other in candidates:
        with suppress(OSError):
            if os.path.isfile(other) and compute_identity(other).digest == digest:
                return other
    return None


def normalise_name(name: str) -> str:
    """Return a key that is equal for `name` and its numbered variants, such as "a (2).jpg"."""
    stem, suffix = split_name(name)
    return (strip_number(stem) + suffix).casefold()


def _map_target_paths(file_set: FileSet, copy: str) -> dict[str, str]:
    """Return the target path of each file in `file_set`, given its photo's target `copy`."""
    directory, name = os.path.split(copy)
    names = {path: os.path.basename(path) for path in file_set.files}
    if name != names[file_set.photo]:
        stem = split_name(name)[0]
        names = {path: stem + split_name(old)[1] for path, old in names.items()}
    return {path: os.path.join(directory, new) for path, new in names.items()} | {
        file_set.photo: copy
    }


def _lacks_embedded_stars(copy: str) -> bool:
    """Return whether `copy` is in a camera format and has no embedded stars.

    Some programs ignore sidecars for these formats.
    """
    (source,) = read_metadata_sources(FileSet(copy, [], []))
    return get_suffix(copy) in CAMERA_SUFFIXES and source.stars is None


def _embed_ratings(
    file_set: FileSet, rating: XmpRating, only_ours: bool = False
) -> dict[str, bytes]:
    """Return, by path, the bytes of each image in `file_set` that `rating` changes.

    With `only_ours`, an image must already have a BeautyDesk rating or flag, which proves that it
    is a copy.
    """
    sources = read_metadata_sources(file_set)
    app_stars, flag = choose_app_rating(sources, rating)
    stars, rated = find_user_stars(sources) or app_stars, {}
    for source in sources:
        if source.path not in file_set.images or not (xmp := source.xmp):
            continue
        if only_ours and not (source.has_app_stars or has_app_flag(xmp)):
            continue
        if stars and source.stars != stars and (source.stars is None or source.has_app_stars):
            xmp = apply_stars(xmp, stars, is_embedded=True)
        xmp = apply_flag(xmp, flag, is_embedded=True)
        if xmp is not source.xmp and (data := embed_xmp(source.path, xmp.document)):
            rated[source.path] = data
    return rated


def _copy_file(source: str, target: str, data: bytes | None) -> None:
    """Copy `source` to `target` atomically, writing `data` instead if it is given.

    Overwrites `target` only if it equals `source`.
    """
    status = os.stat(source)
    with write_atomically(Path(target), exclusive=source != target) as temporary_path:
        if data is None:
            shutil.copyfile(source, temporary_path)
        else:
            temporary_path.write_bytes(data)
        # `copystat` would copy the macOS lock flag, which prevents renaming the temporary file.
        with suppress(OSError):  # Shares and memory cards may lack permissions or timestamps.
            os.chmod(temporary_path, stat.S_IMODE(status.st_mode) | stat.S_IWUSR)
    # With an old mtime, the temporary file would be removed as stale by a concurrent export.
    with suppress(OSError):
        os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))
