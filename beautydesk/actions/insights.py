"""Statistics on a user's taste, and on the methods that learn it."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from beautydesk.actions.evaluate import (
    FEATURES,
    build_combinations,
    require_enough_faces,
    subsample_snapshot,
)
from beautydesk.actions.explain import TasteExplanation, can_explain, explain_taste
from beautydesk.actions.train import build_method, load_or_train_taste
from beautydesk.actions.train_moment import validate_moment_preference
from beautydesk.analysis.exclusions import filter_active_exclusions, filter_snapshot
from beautydesk.analysis.feature_kinds import get_feature_kind
from beautydesk.faces.face import Face
from beautydesk.library.records import Snapshot
from beautydesk.ranking.scores import compute_taste_scores
from beautydesk.sorting.decisions import Decisions
from beautydesk.taste.metrics import compute_gamma
from beautydesk.taste.preferences import Preferences
from beautydesk.taste.traits import sentences
from beautydesk.taste.validation import (
    FOLD_COUNT,
    MIN_FACES,
    ValidationResult,
    cross_validate,
    get_repeat_count,
)
from beautydesk.util.arrays import Array, Pixels
from beautydesk.util.progress import Progress, mute_progress, no_progress, track_progress
from beautydesk.workspace import Workspace

MAX_DISAGREEMENTS = 8
RETEST_FACE_COUNT = 20
_MIN_DISAGREEMENT = 1.5  # In bins or ranks.
_MIN_OUTLIER_GAP = 0.55  # Difference between a face's two ranks, as a fraction of the list.


class PairedScores(NamedTuple):
    """Two score arrays over the same faces."""

    faces: list[Face]
    own: Array
    other: Array

    def compute_gamma(self) -> float | None:
        return compute_gamma(Preferences.from_ratings(self.own), self.other)

    def to_ranks(self) -> PairedScores:
        """Convert both arrays to ranks (1 is best), which do not depend on the bins used."""
        own, other = (
            1 + np.searchsorted(np.sort(-scores), -scores) for scores in (self.own, self.other)
        )
        return PairedScores(self.faces, own, other)

    def find_disagreements(self) -> list[int]:
        """Return the indices of the largest differences of at least `_MIN_DISAGREEMENT`."""
        differences = np.abs(self.own - self.other)
        largest = np.argsort(-differences, kind="stable")[:MAX_DISAGREEMENTS]
        return largest[differences[largest] >= _MIN_DISAGREEMENT].tolist()

    def find_rank_outliers(self) -> list[int]:
        """Return the indices of the faces that the two arrays put at opposite ends.

        Ranks are compared because predictions regress to the mean: by score, the faces that both
        arrays put first would differ most. A tie counts in favour of agreement.
        """
        (own_low, own_high), (other_low, other_high) = (
            [np.sort(scores).searchsorted(scores, side) for side in ("left", "right")]
            for scores in (self.own, self.other)
        )
        gaps = np.maximum(own_low - other_high, other_low - own_high) + 1
        largest = np.argsort(-gaps, kind="stable")[:MAX_DISAGREEMENTS]
        return largest[gaps[largest] >= _MIN_OUTLIER_GAP * len(gaps)].tolist()


class Overview(NamedTuple):
    learning_curve: dict[int, ValidationResult]
    """Validation results by training set size."""
    held_out: PairedScores
    """The user's ratings, and each face's score from a model that was not trained on it."""
    starter_gamma: float | None
    person_count: int
    moment_validation: ValidationResult | None
    """Validation on pairs of photos of the same person."""

    @property
    def final_validation(self) -> ValidationResult:
        return self.learning_curve[max(self.learning_curve)]

    @property
    def outlier_indices(self) -> list[int]:
        """The indices of the `held_out.faces` whose rank the model predicts worst."""
        return self.held_out.find_rank_outliers()


class ProfileComparison(NamedTuple):
    """The comparison of two profiles' tastes."""

    sentence: str
    """Empty if either profile does not use the vision model."""
    scores: PairedScores
    uses_decisions: bool
    """False if too few faces are binned in both profiles, so that `scores` are predictions."""


def try_explain_taste(
    workspace: Workspace, snapshot: Snapshot, progress: Progress = no_progress
) -> TasteExplanation | None:
    """Return `explain_taste`'s result, or None if the profile does not use the vision model."""
    return explain_taste(workspace, snapshot, progress) if can_explain(snapshot) else None


def render_extreme_averages(
    workspace: Workspace, snapshot: Snapshot, side: int, progress: Progress = no_progress
) -> Iterator[list[Pixels]]:
    """Yield the average faces of the lowest and the highest bins.

    Yields the crops first, then portraits of `side` pixels if the crops are smaller.
    """
    from beautydesk.actions.averages import BinGroup, compute_averages

    extremes = compute_averages(workspace, snapshot, (BinGroup.BOTTOM, BinGroup.TOP), progress)
    yield [average.crop for average in extremes]
    if any(len(average.crop) < side for average in extremes):
        yield [average.render_portrait(side)[0] for average in extremes]


def compute_overview(
    workspace: Workspace, snapshot: Snapshot, progress: Progress = no_progress
) -> Overview:
    """Cross-validate the profile's method at up to seven training set sizes."""
    snapshot = filter_snapshot(workspace, snapshot, progress)
    require_enough_faces(snapshot)
    method, preferences = build_method(workspace, snapshot, progress), snapshot.preferences
    face_count = len(preferences)
    max_size = face_count - face_count // FOLD_COUNT
    sizes = np.unique(np.geomspace(4, max_size, 7).round().astype(int)).tolist()
    curve = {
        size: cross_validate(method, preferences, get_repeat_count(face_count), size, progress)
        for size in sizes
    }
    held_out = PairedScores(snapshot.faces, preferences.ratings, curve[max_size].predicted)
    starter_gamma = None
    if load_starter := get_feature_kind(snapshot.profile).load_starter:
        starter_gamma = compute_gamma(
            preferences,
            compute_taste_scores(workspace, snapshot, load_starter(), snapshot.faces, progress),
        )
    moment_validation = validate_moment_preference(workspace, snapshot, progress)
    return Overview(curve, held_out, starter_gamma, preferences.person_count, moment_validation)


def run_lesion_test(
    workspace: Workspace, snapshot: Snapshot, progress: Progress = no_progress
) -> Iterator[tuple[str, ValidationResult]]:
    """Yield a label and a result for each row of the 2013 paper's table 1.

    The last is the control: the best combination on shuffled preferences.
    """
    from beautydesk.taste.paper_2013 import TABLE_1

    snapshot = subsample_snapshot(filter_snapshot(workspace, snapshot, progress))
    require_enough_faces(snapshot)
    preferences = snapshot.preferences
    methods = build_combinations(workspace, snapshot, FEATURES, progress)
    repeats = min(3, get_repeat_count(len(preferences)))
    shuffled = preferences.select_rows(np.random.default_rng(1).permutation(len(preferences)))
    trials = [(name, name, preferences) for name in TABLE_1.values()]
    trials.append(("shuffled", TABLE_1["m"], shuffled))
    for label, name, order in track_progress(trials, "Trying the 2013 paper's methods", progress):
        method = methods.create_method(name.split("+"))
        yield label, cross_validate(method, order, repeats, progress=mute_progress(progress))


def compare_profiles(
    workspace: Workspace, own: Snapshot, other: Snapshot, progress: Progress = no_progress
) -> ProfileComparison:
    """Compare two profiles by their common binned faces, or else by predicted scores."""
    own, other = snapshots = [
        filter_snapshot(workspace, snapshot, progress) for snapshot in (own, other)
    ]
    sentence = ""
    if all(map(can_explain, snapshots)):
        own_effects, other_effects = (
            explain_taste(workspace, snapshot, progress).effects for snapshot in snapshots
        )
        sentence = sentences.format_contrast(own_effects, other_effects, other.profile.name)
    ratings = [
        dict(zip(snapshot.decisions.binned_keys, snapshot.preferences.ratings, strict=True))
        for snapshot in snapshots
    ]
    common = [
        face for face in own.faces if all(face.key in rating_by_key for rating_by_key in ratings)
    ]
    if len(common) >= MIN_FACES:
        scores = [
            np.array([rating_by_key[face.key] for face in common]) for rating_by_key in ratings
        ]
        return ProfileComparison(sentence, PairedScores(common, *scores), uses_decisions=True)
    # An adult mark applies only to the profile that made it.
    excluded = {item.face for item in filter_active_exclusions(other.exclusions, own.decisions)}
    allowed = own.faces + [face for face in other.faces if face not in excluded]
    faces = list({face.key: face for face in allowed}.values())
    scores = [
        compute_taste_scores(
            workspace, snapshot, load_or_train_taste(workspace, snapshot, progress), faces, progress
        )
        for snapshot in snapshots
    ]
    return ProfileComparison(sentence, PairedScores(faces, *scores), uses_decisions=False)


def choose_retest_faces(decisions: Decisions) -> list[str]:
    """Return up to `RETEST_FACE_COUNT` face keys, stratified by bin, in random order."""
    by_bin = sorted(decisions.binned_keys, key=lambda key: decisions.placements[key].bin)
    rng = np.random.default_rng()
    groups = np.array_split(np.arange(len(by_bin)), min(RETEST_FACE_COUNT, len(by_bin)))
    return [by_bin[i] for i in rng.permutation([rng.choice(group) for group in groups])]


def compute_consistency(decisions: Decisions, retest_bins: Mapping[str, int]) -> float | None:
    """Return the Gamma between the bins in `decisions` and `retest_bins`.

    This is the 2013 paper's repeat-sort check (section 4.3).
    """
    original_bins = np.array([decisions.get_bin(key) or 0 for key in retest_bins])
    return PairedScores([], original_bins, np.array(list(retest_bins.values()))).compute_gamma()
