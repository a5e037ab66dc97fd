"""Choose the faces to sort next."""

from collections.abc import Sequence

import numpy as np

from beautydesk.actions.train import load_or_train_taste
from beautydesk.analysis.exclusions import filter_snapshot
from beautydesk.analysis.extraction import load_features
from beautydesk.analysis.feature_kinds import get_feature_kind
from beautydesk.faces.face import Face
from beautydesk.library.records import Snapshot
from beautydesk.sorting.active_learning import MAX_POOL_SIZE, select_most_informative
from beautydesk.taste.traits.basis import load_trait_basis
from beautydesk.taste.traits.statements import compute_uncertain_directions
from beautydesk.util.progress import Progress, no_progress
from beautydesk.workspace import Workspace

SELECTION_BATCH_SIZE = 12


def choose_next_faces(
    workspace: Workspace,
    snapshot: Snapshot,
    undecided: Sequence[Face],
    shown: Sequence[Face],
    progress: Progress = no_progress,
) -> list[str]:
    """Return the keys of the most informative `undecided` faces that are not in `shown`."""
    snapshot = filter_snapshot(workspace, snapshot, progress)
    rng, shown_keys = np.random.default_rng(len(snapshot.faces)), {face.key for face in shown}
    pool = [face for face in undecided if face.key not in shown_keys]
    pool = [pool[i] for i in np.sort(rng.permutation(len(pool))[:MAX_POOL_SIZE])]
    if not pool:
        return []
    reference_faces = [*snapshot.faces, *shown][-MAX_POOL_SIZE:]
    kind = get_feature_kind(snapshot.profile)
    features = load_features(workspace, pool + reference_faces, kind.extractor, progress)
    trait_directions = None
    if kind.uses_vision_model:
        trait_directions = compute_uncertain_directions(
            load_trait_basis(),
            load_or_train_taste(workspace, snapshot, progress),
            snapshot.decisions.trait_preferences,
        )
    else:
        features /= np.sqrt(features.var(0).sum()) or 1
    return [
        pool[i].key
        for i in select_most_informative(
            features[: len(pool)], features[len(pool) :], SELECTION_BATCH_SIZE, trait_directions
        )
    ]
