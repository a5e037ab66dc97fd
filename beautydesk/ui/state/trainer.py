"""Background training and evaluation of the open profile's preference models."""

import functools
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QObject, QTimer, Signal

from beautydesk.actions import train
from beautydesk.actions.train_moment import train_moment_preference, validate_moment_preference
from beautydesk.analysis.exclusions import filter_snapshot
from beautydesk.analysis.extraction import FeatureExtractor
from beautydesk.analysis.feature_kinds import get_feature_kind
from beautydesk.culling.exclusion_rules import Exclusion
from beautydesk.library.records import Snapshot
from beautydesk.ranking.scores import PreferenceModels
from beautydesk.taste.agreement import Agreement
from beautydesk.taste.taste import Taste
from beautydesk.taste.validation import MIN_FACES, ValidationResult
from beautydesk.ui.state.jobs import JobRunner
from beautydesk.util.progress import Progress
from beautydesk.workspace import Workspace

_EVALUATION_DELAY_MS = 700  # Evaluation needs many fits, so it waits for a pause in the sorting.
_SIMILARITY_SUMMARY = "Faces that resemble your favourites rank highest."
_NO_TRAIT_SUMMARY = f"No single trait stands out yet. {_SIMILARITY_SUMMARY}"
_ALL_TIED_SUMMARY = "They are all tied, which teaches nothing. Use more of the bins."
_GROUP_HINT = "The scores go strongly by sex or skin tone: Insights has a switch for that."


class _TasteEvaluation(NamedTuple):
    agreement: Agreement | None = None
    summary: str = ""
    correlates_with_groups: bool = False


_Evaluation = tuple[_TasteEvaluation, ValidationResult | None]


class _TrainingResult(NamedTuple):
    exclusions: list[Exclusion]
    training_digest: str
    taste: Taste | None
    moment: Taste | None
    extractor: FeatureExtractor


class Trainer(QObject):
    """Retrains and evaluates the models as decisions change. Use it on the GUI thread only."""

    exclusions_found = Signal(list)
    """Carries the exclusions among the binned faces."""
    taste_changed = Signal()
    """Emitted when `taste` changes, so not for a decision that does not train it, like a flag.
    """
    preference_models_changed = Signal()
    """Emitted when `preference_models` changes, whether or not `taste` has changed too."""
    evaluated = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.taste: Taste | None = None
        self.preference_models: PreferenceModels | None = None
        self.moment_agreement: ValidationResult | None = None
        self.agreement: Agreement | None = None
        """None until the taste has been evaluated on enough faces."""
        self.summary = ""
        """A description of the taste in one or two sentences, updated together with `agreement`."""
        self.correlates_with_groups = False
        """Whether the taste depends strongly on sex or skin tone. Updated with `agreement`."""
        self.runner, self._evaluation_runner = JobRunner(self), JobRunner(self)
        self._latest_inputs: tuple[Workspace, Snapshot] | None = None
        self._trained_digest, self._is_evaluated = "", False
        self._evaluation_timer = QTimer(self, singleShot=True, interval=_EVALUATION_DELAY_MS)
        self._evaluation_timer.timeout.connect(self._start_evaluation)

    def reset_training(self) -> None:
        """Cancel the running jobs and discard the trained models and their evaluation."""
        self._cancel_evaluation()
        self.runner.cancel_job()
        self.taste = self.preference_models = self.agreement = self.moment_agreement = None
        self.summary = self._trained_digest = ""
        self.correlates_with_groups = False

    def start_training(self, workspace: Workspace, snapshot: Snapshot) -> None:
        """Train the taste and moment models on `snapshot` in the background."""

        def train_models(progress: Progress) -> _TrainingResult:
            filtered = filter_snapshot(workspace, snapshot, progress)
            taste = None
            if train.has_taste(filtered):
                taste = train.load_or_train_taste(workspace, filtered, progress)
            moment = train_moment_preference(workspace, filtered, progress)
            extractor = get_feature_kind(filtered.profile).extractor
            return _TrainingResult(
                list(filtered.exclusions), filtered.training_digest, taste, moment, extractor
            )

        self._cancel_evaluation()
        self._latest_inputs = workspace, snapshot
        self.runner.start_job(train_models, self._on_trained)

    def _cancel_evaluation(self) -> None:
        self._evaluation_timer.stop()
        self._evaluation_runner.cancel_job()

    def _on_trained(self, result: _TrainingResult) -> None:
        self.exclusions_found.emit(result.exclusions)
        if result.training_digest != self._trained_digest:
            self.taste, self._trained_digest = result.taste, result.training_digest
            self.taste_changed.emit()
        previous = self.preference_models
        if not (
            previous
            and previous.taste is self.taste
            and _have_equal_weights(previous.moment, result.moment)
        ):
            self.preference_models = (
                PreferenceModels(self.taste, result.moment, result.extractor)
                if self.taste
                else None
            )
            self._is_evaluated = False
            self.preference_models_changed.emit()
        if not self._is_evaluated:
            self._evaluation_timer.start()

    def _start_evaluation(self) -> None:
        def evaluate_models(
            workspace: Workspace, snapshot: Snapshot, progress: Progress
        ) -> _Evaluation:
            snapshot = filter_snapshot(workspace, snapshot, progress)
            moment_validation = validate_moment_preference(workspace, snapshot, progress)
            if len(snapshot.faces) < MIN_FACES:
                return _TasteEvaluation(), moment_validation
            return _evaluate_taste(workspace, snapshot, progress), moment_validation

        def on_result(evaluation: _Evaluation) -> None:
            (self.agreement, self.summary, self.correlates_with_groups), self.moment_agreement = (
                evaluation
            )
            self._is_evaluated = True
            self.evaluated.emit()

        if self._latest_inputs:
            self._evaluation_runner.start_job(
                functools.partial(evaluate_models, *self._latest_inputs), on_result
            )


def _have_equal_weights(first: Taste | None, second: Taste | None) -> bool:
    return np.array_equal(first.weights, second.weights) if first and second else first is second


def _evaluate_taste(
    workspace: Workspace, snapshot: Snapshot, progress: Progress
) -> _TasteEvaluation:
    """Return the taste's cross-validated agreement and a summary for display."""
    from beautydesk.actions.explain import can_explain, explain_taste

    agreement = train.measure_profile_agreement(workspace, snapshot, progress)
    if not train.has_ordered_faces(snapshot):
        return _TasteEvaluation(agreement, _ALL_TIED_SUMMARY)
    if not can_explain(snapshot):
        return _TasteEvaluation(agreement, _SIMILARITY_SUMMARY)
    explanation = explain_taste(workspace, snapshot, progress)
    summary = explanation.sentence if explanation.effects else _NO_TRAIT_SUMMARY
    if explanation.correlates_with_groups:
        summary = f"{summary} {_GROUP_HINT}"
    return _TasteEvaluation(agreement, summary, explanation.correlates_with_groups)
