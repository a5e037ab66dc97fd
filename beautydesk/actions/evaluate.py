"""Cross-validate a learning method on a profile's decisions."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from beautydesk.actions.train import build_method, has_ordered_faces
from beautydesk.analysis.exclusions import filter_snapshot
from beautydesk.analysis.extraction import create_paper_extractor, load_features
from beautydesk.library.records import FilteredSnapshot, Snapshot
from beautydesk.taste.validation import (
    MIN_FACES,
    Method,
    ValidationResult,
    cross_validate,
    get_repeat_count,
)
from beautydesk.util.arrays import Array
from beautydesk.util.batching import sample_indices
from beautydesk.util.errors import UserError
from beautydesk.util.formatting import format_count
from beautydesk.util.progress import Progress, no_progress
from beautydesk.workspace import Workspace

if TYPE_CHECKING:
    from beautydesk.taste.paper_2013 import FeatureCombinations

FEATURES = ("hog", "gist", "lab", "geometry", "eigenfaces", "sift-bow", "dense-sift")
REGRESSORS = ("eigenface-regression", "single-layer", "two-layer", "multiscale")
MAX_PAPER_METHOD_FACES = 2500
"""More faces than either paper used. Their methods need up to 300 kB of memory per face."""


def evaluate_method(
    workspace: Workspace,
    snapshot: Snapshot,
    name: str,
    aligned: bool = True,
    progress: Progress = no_progress,
) -> ValidationResult:
    """Cross-validate the method `name` on the binned faces of `snapshot`.

    `name` is "default", one of `REGRESSORS`, or any of `FEATURES` joined with "+". Only
    `REGRESSORS` accept `aligned=False`.
    """
    name = name.strip().casefold()
    feature_names = list(dict.fromkeys(part.strip() for part in name.split("+")))
    if name not in ("default", *REGRESSORS) and not set(feature_names) <= set(FEATURES):
        raise UserError(
            f"Unknown method “{name}”. Use default, {', '.join(REGRESSORS)},"
            f" or any of {', '.join(FEATURES)} joined with +."
        )
    if not aligned and name not in REGRESSORS:
        raise UserError(
            f"The method “{name}” requires aligned faces."
            f" Omit --unaligned, or use one of {', '.join(REGRESSORS)}."
        )
    snapshot = filter_snapshot(workspace, snapshot, progress)
    if name != "default":
        snapshot = subsample_snapshot(snapshot)
    require_enough_faces(snapshot)
    repeats = get_repeat_count(len(snapshot.faces))
    if name == "default":
        method = build_method(workspace, snapshot, progress)
    elif name in REGRESSORS:
        method = build_regressor(
            name, load_regressor_images(workspace, snapshot, aligned), progress
        )
        repeats = 1
    else:
        method = build_combinations(workspace, snapshot, feature_names, progress).create_method(
            feature_names
        )
    return cross_validate(method, snapshot.preferences, repeats, progress=progress)


def subsample_snapshot(snapshot: FilteredSnapshot) -> FilteredSnapshot:
    """Return `snapshot` evenly subsampled to at most `MAX_PAPER_METHOD_FACES` faces."""
    binned_keys = snapshot.decisions.binned_keys
    sampled_keys = [
        binned_keys[index] for index in sample_indices(len(binned_keys), MAX_PAPER_METHOD_FACES)
    ]
    placements = {key: snapshot.decisions.placements[key] for key in sampled_keys}
    return replace(snapshot, decisions=replace(snapshot.decisions, placements=placements))


def has_enough_faces(snapshot: Snapshot) -> bool:
    """Return whether `snapshot` has at least `MIN_FACES` binned faces that are not all tied."""
    return len(snapshot.decisions.binned_keys) >= MIN_FACES and has_ordered_faces(snapshot)


def require_enough_faces(snapshot: Snapshot) -> None:
    """Raise `UserError` if `snapshot` has too few binned faces, or all of them are tied."""
    name, decisions = snapshot.profile.name, snapshot.decisions
    face_count = len(decisions.binned_keys)
    if face_count < MIN_FACES:
        status = f"“{name}” has {format_count(face_count, 'sorted face')}"
        if decisions.excluded_keys:
            status += ", not counting those that the guard leaves out"
        elif not face_count:
            raise UserError(f"“{name}” has no sorted faces yet. Sort at least {MIN_FACES} first.")
        raise UserError(f"{status}. Sort {MIN_FACES - face_count} more, to reach {MIN_FACES}.")
    if not has_ordered_faces(snapshot):
        raise UserError(
            f"All {face_count} sorted faces in “{name}” are tied. Move some of them to another bin."
        )


def build_combinations(
    workspace: Workspace,
    snapshot: FilteredSnapshot,
    names: Iterable[str],
    progress: Progress = no_progress,
) -> FeatureCombinations:
    """Extract the 2013 paper's features in `names` for each of `snapshot.faces`."""
    from beautydesk.taste.paper_2013 import FeatureCombinations

    return FeatureCombinations(
        {
            name: load_features(workspace, snapshot.faces, create_paper_extractor(name), progress)
            for name in names
        }
    )


def build_regressor(name: str, images: Array, progress: Progress = no_progress) -> Method:
    """Return the 2010 paper's method `name` over `images`."""
    from beautydesk.taste import paper_2010

    if name == "eigenface-regression":
        return paper_2010.create_eigenface_method(images)
    return paper_2010.create_network_method(name, images, progress)


def load_regressor_images(
    workspace: Workspace, snapshot: FilteredSnapshot, aligned: bool = True
) -> Array:
    """Return the binned faces as one array in the input format of the 2010 paper."""
    from beautydesk.faces.align import unpack_crop
    from beautydesk.features import views

    packed_crops = workspace.require_crops([face.key for face in snapshot.faces])
    crops = ((unpack_crop(packed_crops[face.key]), face) for face in snapshot.faces)
    return np.stack(
        [
            views.crop_close_up(crop) if aligned else views.crop_unaligned(crop, face)
            for crop, face in crops
        ]
    )
