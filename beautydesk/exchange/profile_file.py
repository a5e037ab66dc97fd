"""Save and load a profile file, which is a library that contains only that profile."""

import secrets
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path, PurePath

from beautydesk.faces.face import Face
from beautydesk.library import profile_names
from beautydesk.library.backups import get_library_path
from beautydesk.library.database import DatabaseError, DatabaseUnavailableError
from beautydesk.library.records import DecidedFace, FilteredSnapshot, Profile, Snapshot
from beautydesk.library.store import Library
from beautydesk.sorting.decisions import SKIPPED, Change, Decisions, Flag, Label, Outcome
from beautydesk.util.directories import get_cache_directory
from beautydesk.util.errors import CorruptLibraryError, UserError
from beautydesk.util.progress import Progress, no_progress
from beautydesk.util.storage import write_atomically

PROFILE_SUFFIX = ".beautydesk"


def save_profile(
    library: Library,
    snapshot: FilteredSnapshot,
    target: Path,
    progress: Progress = no_progress,
    force: bool = False,
) -> None:
    """Write the profile in `snapshot` to `target`. Replacing another profile requires `force`.

    Users share these files, so it omits absolute paths, person names, the pairs marked as different
    people, and all data on excluded faces. Only `_select_visible_keys` have crops and file names.
    """
    if target.exists() and target.suffix != PROFILE_SUFFIX and not _is_profile_file(target):
        raise UserError(
            f"{target} exists and is not a saved profile."
            f" Choose a name that ends in {PROFILE_SUFFIX}."
        )
    profile = snapshot.profile
    snapshot = replace(snapshot, decisions=_select_saved_decisions(snapshot))
    if not snapshot.decisions.count:
        raise UserError(f"“{profile.name}” holds no decisions yet, so there is nothing to save.")
    if target.exists() and not force:
        _check_same_profile(library, profile, target)
    with suppress(DatabaseUnavailableError):  # A read-only library can still be saved.
        library.add_token(profile, secrets.token_hex(16))
    visible_keys = _select_visible_keys(snapshot)
    names = _shorten_paths(snapshot.faces_by_key[key].path for key in visible_keys)
    faces = {key: face._replace(path="") for key, face in snapshot.faces_by_key.items()}
    faces |= {
        key: faces[key]._replace(path=names[snapshot.faces_by_key[key].path])
        for key in visible_keys
    }
    crops = library.load_crops(visible_keys)
    with write_atomically(target, progress) as temporary_path:
        temporary_path.touch(mode=0o600)
        saved_library = Library(temporary_path)
        saved_profile = _add_profile(saved_library, profile.name, snapshot, faces, crops)
        if token := library.get_token(profile):
            saved_library.add_token(saved_profile, token)


def load_profile(library: Library, source: Path, name: str | None = None) -> Profile:
    """Add the profile in `source` to `library`, numbering its name if that is in use."""
    with _open_profile_file(source) as saved_library:
        (saved_profile,) = saved_library.list_profiles()
        snapshot = saved_library.load_snapshot(saved_profile)
        crops = saved_library.load_crops(list(snapshot.faces_by_key))
        directories = saved_library.list_directories(saved_profile)
        bookmark = saved_library.load_bookmark(saved_profile)
        token = saved_library.get_token(saved_profile)
    profile = _add_profile(
        library,
        name or _find_unused_name(library, saved_profile.name),
        snapshot,
        snapshot.faces_by_key,
        crops,
    )
    for path in directories:
        library.add_directory(profile, path)
    library.update_bookmark(profile, bookmark)
    if token and profile.name == saved_profile.name:  # Under another name, it is another profile.
        library.add_token(profile, token)
    return profile


class _NotAProfileError(UserError):
    """The file is not a profile file, or is damaged."""


@contextmanager
def _open_profile_file(source: Path) -> Iterator[Library]:
    """Yield a temporary copy of `source`, because opening a library may migrate it."""
    with tempfile.TemporaryDirectory(".part", ".", get_cache_directory()) as temporary_directory:
        try:
            yield Library(Path(shutil.copyfile(source, Path(temporary_directory, source.name))))
        except OSError as error:
            raise UserError(f"Cannot read {source}: {error.strerror}.") from error
        except (CorruptLibraryError, DatabaseError, ValueError) as error:
            raise _NotAProfileError(
                f"{source} is not a BeautyDesk profile, or it is damaged."
            ) from error


def _is_profile_file(path: Path) -> bool:
    """Return whether `path` is a saved profile. Libraries have the same format, and end in .db."""
    if path.suffix == get_library_path().suffix:
        return False
    with suppress(_NotAProfileError), _open_profile_file(path) as saved_library:
        return len(saved_library.list_profiles()) == 1
    return False


def _check_same_profile(library: Library, profile: Profile, target: Path) -> None:
    """Raise `UserError` if the file `target` holds any profile other than `profile`.

    Names prove nothing, since most profiles are called "Default". A file without a token counts as
    `profile` if it has its name, and no bin or flag that `profile` lacks.
    """
    with suppress(_NotAProfileError), _open_profile_file(target) as saved_library:
        for saved_profile in saved_library.list_profiles():
            if token := saved_library.get_token(saved_profile):
                is_same = token == library.get_token(profile)
            else:
                is_same = saved_profile.name == profile.name and _get_bins_and_flags(
                    saved_library, saved_profile
                ) <= _get_bins_and_flags(library, profile)
            if not is_same:
                raise UserError(
                    f"{target} holds another profile, named “{saved_profile.name}”."
                    " Choose another file, or add --force."
                )


def _get_bins_and_flags(library: Library, profile: Profile) -> set[tuple[str, object]]:
    decisions = library.load_snapshot(profile).decisions
    bins = ((key, decisions.get_bin(key)) for key in decisions.binned_keys)
    return {*bins, *decisions.flags.items()}


def _is_picked(snapshot: Snapshot, key: str) -> bool:
    return snapshot.decisions.flags.get(snapshot.faces_by_key[key].digest) is Flag.PICK


def _select_saved_decisions(snapshot: Snapshot) -> Decisions:
    """Omit the excluded faces, the distinct pairs, and the pairs of a pick that was removed."""
    decisions = snapshot.decisions.remove_faces(snapshot.decisions.excluded_keys)
    photo_comparisons = {
        pair: comparison
        for pair, comparison in decisions.photo_comparisons.items()
        if comparison.outcome is not Outcome.SKIP or any(_is_picked(snapshot, key) for key in pair)
    }
    return replace(decisions, photo_comparisons=photo_comparisons, distinct_pairs={})


def _select_visible_keys(snapshot: Snapshot) -> list[str]:
    """Return the faces that the user sorted, skipped, picked or chose between.

    The photos that a pick was merely preferred to are not among them.
    """
    decisions = snapshot.decisions
    chosen_keys = {
        key
        for pair, comparison in decisions.photo_comparisons.items()
        for key in pair
        if comparison.outcome is not Outcome.SKIP or _is_picked(snapshot, key)
    }
    return [
        *decisions.binned_keys,
        *decisions.get_keys_in_bin(SKIPPED),
        *chosen_keys.intersection(decisions.active_photo_comparison_keys),
    ]


def _add_profile(
    library: Library,
    name: str,
    snapshot: Snapshot,
    faces: Mapping[str, Face],
    crops: Mapping[str, bytes],
) -> Profile:
    decisions = snapshot.decisions
    unnamed = {face: Label(label.person) for face, label in decisions.labels.items()}
    # These keys passed the exclusion check. A face that was only marked as a subject may not.
    checked_keys = {
        *decisions.binned_keys,
        *decisions.active_photo_comparison_keys,
        *decisions.adults,
    }
    subjects = {
        face: sequence_number
        for face, sequence_number in decisions.subjects.items()
        if face in checked_keys
    }
    change = Change(
        "",
        placements=decisions.placements,
        comparisons=decisions.comparisons,
        flags=decisions.flags,
        adults=decisions.adults,
        photo_comparisons=decisions.photo_comparisons,
        labels=unnamed,
        subjects=subjects,
        trait_preferences=decisions.trait_preferences,
    )
    decided_faces = [
        DecidedFace(faces[key], crops.get(key)) for key in change.face_keys & faces.keys()
    ]
    profile = library.create_profile(name, change, decided_faces)
    return library.set_features(profile, snapshot.profile.features)


def _find_unused_name(library: Library, requested: str) -> str:
    used_names = {
        profile_names.to_comparison_key(profile.name) for profile in library.list_profiles()
    }
    numbered = (f"{requested[:70]} ({number})" for number in range(2, len(used_names) + 2))
    return next(
        name
        for name in (requested, *numbered)
        if profile_names.to_comparison_key(name) not in used_names
    )


def _shorten_paths(paths: Iterable[str]) -> dict[str, str]:
    """Map each of `paths` to its shortest unique trailing path."""
    parts = {path: PurePath(path).parts for path in paths}
    names: dict[str, str] = {}
    depth = 0
    while parts:
        depth += 1
        tail_counts = Counter(path_parts[-depth:] for path_parts in parts.values())
        for path, path_parts in list(parts.items()):
            if tail_counts[path_parts[-depth:]] == 1 or depth >= len(path_parts):
                names[path] = PurePath(*parts.pop(path)[-depth:]).as_posix()
    return names
