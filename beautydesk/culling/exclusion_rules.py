"""Classify faces to exclude from scoring, by SigLIP's similarity to text prompts."""

from enum import IntFlag
from typing import NamedTuple

import numpy as np

from beautydesk.culling.heads import load_heads, normalise_rows
from beautydesk.faces.face import Face
from beautydesk.features import siglip
from beautydesk.util.arrays import Array

CHILD_MARGIN = -0.0086
"""Negative, so that an ambiguous face is excluded."""
NOT_A_PERSON_MARGIN = 0.0


class ExclusionReason(IntFlag):
    NONE = 0
    CHILD = 1
    NOT_A_PERSON = 2


class Exclusion(NamedTuple):
    """A face that is excluded from scoring, and the reason."""

    face: Face
    reason: ExclusionReason

    @property
    def message(self) -> str:
        if ExclusionReason.NOT_A_PERSON in self.reason:
            return "it does not look like a person"
        return "it may be a child’s face"


def classify_exclusions(embeddings: Array) -> Array:
    """Return one `ExclusionReason` per row of `embeddings`."""
    summaries = normalise_rows(embeddings[:, siglip.POOLED_SLICE])[:, None]
    adult, child, other = (
        np.vecdot(summaries, prompts).max(1)
        for prompts in (
            load_heads().adult_prompts,
            load_heads().child_prompts,
            load_heads().non_person_prompts,
        )
    )
    is_child = child - adult > CHILD_MARGIN
    is_not_person = other - np.maximum(adult, child) > NOT_A_PERSON_MARGIN
    return ExclusionReason.CHILD * is_child + ExclusionReason.NOT_A_PERSON * is_not_person


def propagate_by_person(reasons: Array, person_ids: Array) -> Array:
    """Apply each person's majority result to all their faces, but never clear `CHILD`."""
    face_counts = np.bincount(person_ids)

    def is_majority(mask: Array) -> Array:
        return (2 * np.bincount(person_ids, mask) > face_counts)[person_ids]

    is_child = (reasons & ExclusionReason.CHILD) > 0
    is_mostly_excluded = is_majority(reasons != ExclusionReason.NONE)
    majority_reasons = np.where(
        is_majority(reasons >= ExclusionReason.NOT_A_PERSON),
        ExclusionReason.NOT_A_PERSON,
        ExclusionReason.CHILD,
    )
    remaining_reasons = np.where(
        is_majority(reasons == ExclusionReason.NONE), ExclusionReason.CHILD * is_child, reasons
    )
    return np.where(
        is_mostly_excluded & (reasons == ExclusionReason.NONE), majority_reasons, remaining_reasons
    )
