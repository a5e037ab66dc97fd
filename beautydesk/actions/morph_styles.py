"""The styles in which a face can be morphed, and the objective of each."""

from enum import Enum, auto
from typing import NamedTuple

from beautydesk.actions import objectives
from beautydesk.actions.objectives import Objective, TasteObjective
from beautydesk.actions.train import is_trainable, load_or_train_taste
from beautydesk.analysis.feature_kinds import get_feature_kind
from beautydesk.library.records import Profile, Snapshot
from beautydesk.morph.fields import MorphMode
from beautydesk.taste.personal import load_starter
from beautydesk.util.progress import Progress, no_progress
from beautydesk.workspace import Workspace


class StyleKind(Enum):
    OWN_TASTE = auto()
    STARTER = auto()
    RETOUCH = auto()
    """Skin and light, without any change of shape."""
    OTHER_PROFILE = auto()
    PIXELS = auto()
    """The 2010 paper's per-pixel descent, on the profile's taste."""
    PAPER_NETWORK = auto()
    """The same descent, on that paper's network."""


class MorphStyle(NamedTuple):
    """Selects the direction of a morph."""

    kind: StyleKind = StyleKind.OWN_TASTE
    profile: Profile | None = None
    """The profile whose taste `OTHER_PROFILE` follows."""

    @property
    def mode(self) -> MorphMode:
        is_per_pixel = self.kind in (StyleKind.PIXELS, StyleKind.PAPER_NETWORK)
        return MorphMode.PIXELS if is_per_pixel else MorphMode.NATURAL


def get_default_style(profile: Profile) -> MorphStyle:
    """Return the style that follows the taste of `profile`, given its feature kind."""
    uses_vision_model = get_feature_kind(profile).uses_vision_model
    return MorphStyle(StyleKind.OWN_TASTE if uses_vision_model else StyleKind.PAPER_NETWORK)


def list_natural_styles(workspace: Workspace, snapshot: Snapshot) -> list[MorphStyle]:
    """Return the natural styles that are available to `snapshot`, without duplicate tastes.

    An untrained profile has the starter taste, and a copy of a profile has that profile's.
    """
    if not get_feature_kind(snapshot.profile).uses_vision_model:
        return []
    kinds = [StyleKind.OWN_TASTE, StyleKind.STARTER, StyleKind.RETOUCH]
    if not is_trainable(snapshot):
        kinds.remove(StyleKind.STARTER)
    styles, listed_digests = [MorphStyle(kind) for kind in kinds], {snapshot.training_digest}
    for profile in workspace.library.list_profiles():
        if profile.id != snapshot.profile.id and get_feature_kind(profile).uses_vision_model:
            other = workspace.library.load_snapshot(profile)
            if is_trainable(other) and other.training_digest not in listed_digests:
                listed_digests.add(other.training_digest)
                styles.append(MorphStyle(StyleKind.OTHER_PROFILE, profile))
    return styles


class ObjectiveCache:
    """Builds the objective of each style for one snapshot, on first use. Thread-safe.

    All objectives but that of `PAPER_NETWORK` score with the snapshot's own taste, and share their
    analysis of a face.
    """

    def __init__(self, workspace: Workspace, snapshot: Snapshot) -> None:
        self._workspace, self._snapshot = workspace, snapshot
        self._objectives: dict[MorphStyle, Objective] = {}
        self._own_objective: TasteObjective | None = None

    def load_objective(self, style: MorphStyle, progress: Progress = no_progress) -> Objective:
        if style not in self._objectives:
            progress("Getting ready", 0, 0)
            self._objectives[style] = self._build_objective(style, progress)
        return self._objectives[style]

    def _build_objective(self, style: MorphStyle, progress: Progress) -> Objective:
        workspace, snapshot = self._workspace, self._snapshot
        if style.kind is StyleKind.PAPER_NETWORK:
            return objectives.build_network_objective(workspace, snapshot, progress)
        if not self._own_objective:
            self._own_objective = objectives.build_profile_objective(workspace, snapshot, progress)
        if style.profile:
            other = workspace.library.load_snapshot(style.profile)
            return self._own_objective.follow_taste(load_or_train_taste(workspace, other, progress))
        if style.kind is StyleKind.STARTER:
            return self._own_objective.follow_taste(load_starter())
        if style.kind is StyleKind.RETOUCH:
            return self._own_objective.restrict_to_retouching()
        return self._own_objective
