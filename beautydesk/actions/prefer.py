"""Store stated preferences outside a sorting session."""

from collections.abc import Mapping

from beautydesk.actions.profiles import ensure_stored
from beautydesk.analysis.feature_kinds import get_feature_kind
from beautydesk.library.records import Snapshot
from beautydesk.sorting.decisions import StatedPreference
from beautydesk.taste.traits.statements import Statements
from beautydesk.util.errors import UserError
from beautydesk.workspace import Workspace


def store_preferences(
    workspace: Workspace, snapshot: Snapshot, settings: Mapping[str, StatedPreference | None]
) -> Statements:
    """Store `settings` as one undo step, creating the profile if needed. Return all in force."""
    profile, decisions = snapshot.profile, snapshot.decisions
    if any(settings.values()) and not get_feature_kind(profile).uses_vision_model:
        raise UserError(
            f"Stated preferences need the vision model, and “{profile.name}” does without it."
            " Run `beautydesk use siglip` first."
        )
    if change := decisions.state_preferences(settings):
        workspace.library.write_change(ensure_stored(workspace, profile), change, [])
    return decisions.apply_change(change).trait_preferences
