"""Find, create, modify, save and load profiles."""

from pathlib import Path

from beautydesk.analysis.exclusions import filter_snapshot
from beautydesk.analysis.feature_kinds import FeatureKind
from beautydesk.analysis.upgrade import migrate_legacy_faces
from beautydesk.exchange import profile_file
from beautydesk.library import backups
from beautydesk.library.profile_names import to_comparison_key
from beautydesk.library.records import Profile, Snapshot
from beautydesk.util.errors import UserError
from beautydesk.util.progress import Progress, no_progress
from beautydesk.workspace import Workspace

DEFAULT_PROFILE_NAME = "Default"


def list_profiles(workspace: Workspace) -> list[Profile]:
    """Return all profiles, starting with the one last opened in the window."""
    return workspace.library.list_profiles()


def find_profile(workspace: Workspace, name: str | None = None, allow_new: bool = False) -> Profile:
    """Return the profile called `name`, or else the last opened, only or default one.

    A profile that is not stored yet has id 0. An unknown `name` raises `UserError` unless
    `allow_new` is set.
    """
    profiles = list_profiles(workspace)
    if name is None:
        if last_opened := workspace.library.get_last_opened():
            return last_opened
        if len(profiles) < 2:
            return profiles[0] if profiles else Profile(0, DEFAULT_PROFILE_NAME)
    name_key = to_comparison_key(DEFAULT_PROFILE_NAME if name is None else name)
    for profile in profiles:
        if to_comparison_key(profile.name) == name_key:
            return profile
    if name is not None and allow_new:
        return Profile(0, " ".join(name.split()))
    names = ", ".join(sorted(profile.name for profile in profiles)) or "none yet"
    if name is None:
        raise UserError(
            f"No profile is selected. Choose one with --profile. Known profiles: {names}."
        )
    raise UserError(f"There is no profile named “{name}”. Known profiles: {names}.")


def load_snapshot(
    workspace: Workspace, name: str | None = None, allow_new: bool = False
) -> Snapshot:
    """Return the snapshot of the profile that `find_profile` selects."""
    return workspace.library.load_snapshot(find_profile(workspace, name, allow_new))


def ensure_stored(workspace: Workspace, profile: Profile) -> Profile:
    """Return `profile`, first creating it in the library if its id is 0."""
    return profile if profile.id else workspace.library.write_by_name(profile.name)


def create_profile(workspace: Workspace, name: str) -> Profile:
    return workspace.library.create_profile(name)


def rename_profile(workspace: Workspace, profile: Profile, name: str) -> Profile:
    return workspace.library.rename_profile(profile, name)


def choose_features(workspace: Workspace, profile: Profile, kind: FeatureKind) -> Profile:
    return workspace.library.set_features(ensure_stored(workspace, profile), kind.name)


def save_profile(
    workspace: Workspace,
    profile: Profile,
    target: Path,
    progress: Progress = no_progress,
    force: bool = False,
) -> None:
    snapshot = filter_snapshot(workspace, workspace.library.load_snapshot(profile), progress)
    profile_file.save_profile(workspace.library, snapshot, target, progress, force)


def load_profile(
    workspace: Workspace, source: Path, name: str | None = None, progress: Progress = no_progress
) -> Profile:
    progress(f"Opening {source.name}", 0, 0)
    profile = profile_file.load_profile(workspace.library, source, name)
    migrate_legacy_faces(workspace)
    back_up_library(workspace)
    return profile


def back_up_library(workspace: Workspace) -> None:
    backups.back_up_library(workspace.library)


def get_latest_backup_time() -> str | None:
    """Return the creation time of the newest valid backup, or None if there is none."""
    backup = backups.find_latest_backup()
    return backups.format_backup_time(backup) if backup else None


def recover_library() -> Path:
    """Restore the latest backup, and return the path to which the damaged library was moved."""
    return backups.recover_library(backups.find_latest_backup())
