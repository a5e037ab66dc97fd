"""Cross-validation shared by all methods."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from beautydesk.taste.metrics import count_pairs
from beautydesk.taste.preferences import Preferences
from beautydesk.util.arrays import Array
from beautydesk.util.progress import Progress, no_progress, track_progress

Method = Callable[[Array, Preferences, Array], Array]
"""Maps (training rows, their preferences, test rows) to the scores of the test rows."""

MIN_FACES = 15
FOLD_COUNT = 5


@dataclass(frozen=True)
class ValidationResult:
    accuracy: float
    standard_error: float
    """Computed with people, not pairs, as the independent samples."""
    pair_count: int
    """The number of pairs tested, summed over all repeats."""
    predicted: Array
    """Each face's mean score from the fits that held it out."""


def generate_folds(preferences: Preferences, repeats: int) -> Iterator[tuple[Array, Array]]:
    """Yield (training rows, test rows) for `repeats` shuffles of the rows of `preferences`.

    The groups in the training rows are in random order.
    """
    groups, rng = _assign_groups(preferences), np.random.default_rng(0)
    for _ in range(repeats):
        positions = rng.permutation(groups.max(initial=-1) + 1).argsort()[groups]
        shuffled = positions.argsort(kind="stable")
        fold = positions[shuffled] % FOLD_COUNT
        for held_out in range(FOLD_COUNT):
            yield shuffled[fold != held_out], shuffled[fold == held_out]


def _assign_groups(preferences: Preferences) -> Array:
    """Return a group index for each row. Rows of one group are held out together.

    A group is a person, since recognising a person must not count as agreement. With too few people
    for a pair in each fold, it is a face.
    """
    if preferences.person_ids is None or preferences.person_count < 2 * FOLD_COUNT:
        return np.arange(len(preferences))
    return np.unique(preferences.person_ids, return_inverse=True)[1]


def get_repeat_count(count: int) -> int:
    """Return how often to repeat cross-validation on `count` faces.

    A short list gets more repeats: it has few pairs per fold and is fast to fit.
    """
    return int(np.clip(240 // count, 1, 8))


def cross_validate(
    method: Method,
    preferences: Preferences,
    repeats: int = 1,
    max_training_size: int | None = None,
    progress: Progress = no_progress,
) -> ValidationResult:
    """Return the accuracy of `method` on pairs in which both faces are held out."""
    count = len(preferences)
    correct, total, predicted = np.zeros((3, count))
    pair_count = 0
    splits = list(generate_folds(preferences, repeats))
    for train, test in track_progress(splits, "Testing on held-out faces", progress):
        train = train[:max_training_size]
        scores = method(train, preferences.select_rows(train), test)
        held_out = preferences.select_rows(test)
        counts = count_pairs(held_out, scores)
        pair_count += held_out.ordered_pair_count
        correct[test] += counts.correct
        total[test] += counts.total
        predicted[test] += scores / repeats
    if not total.any():
        return ValidationResult(0.5, 0.5, 0, predicted)
    accuracy = correct.sum() / total.sum()
    # Every pair belongs to two faces, which doubles each face's influence.
    residuals = np.bincount(_assign_groups(preferences), correct - accuracy * total)
    standard_error = 2 * np.linalg.norm(residuals) / total.sum()
    return ValidationResult(float(accuracy), float(standard_error), pair_count, predicted)
