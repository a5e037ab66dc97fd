"""Describe the visible effects of an edit in text."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from beautydesk.morph import masks
from beautydesk.morph.anatomy import Anatomy
from beautydesk.morph.face_model import estimate_pose, load_face_model
from beautydesk.morph.fields import DETAIL, LUMINANCE, REDNESS, SHIFT
from beautydesk.morph.parts import ENDPOINT_LABELS, Part
from beautydesk.morph.proportions import PROPORTIONS, measure_proportions
from beautydesk.morph.settings import Edit
from beautydesk.util.arrays import Array

_MIN_PROPORTION_CHANGE, _MIN_DISPLACEMENT = 0.45, 0.8  # Standard deviations; pixels.
_MIN_TEXTURE_CHANGE = 0.004
_MIN_SLIDER_VALUES = {Part.SMILE: 0.2, Part.TEETH: 0.45, Part.FACIAL_HAIR: 0.35, Part.MAKE_UP: 0.3}


class VisibleChange(NamedTuple):
    magnitude: float
    """Signed, in multiples of the visibility threshold."""
    increase_text: str
    decrease_text: str

    @property
    def text(self) -> str:
        return self.increase_text if self.magnitude > 0 else self.decrease_text


def describe_changes(
    anatomy: Anatomy, edit: Edit, unsmiling_edit: Edit, sliders: Mapping[Part, float]
) -> str:
    """Return a list in prose of every visible change, largest first, or "" if there is none.

    `unsmiling_edit` is `edit` with the smile slider at 0.
    """
    changes = [
        *_measure_shape_changes(anatomy, edit.fields, unsmiling_edit.fields),
        *_measure_appearance_changes(anatomy, unsmiling_edit.fields),
        *_measure_repairs(edit),
        *_measure_slider_changes(sliders),
    ]
    texts_by_noun = defaultdict(list)
    for change in sorted(changes, key=lambda change: -abs(change.magnitude)):
        if abs(change.magnitude) >= 1:
            texts_by_noun[change.text.split()[-1]].append(change.text)
    return ", ".join(map(_merge_phrases, texts_by_noun.values())).capitalize()


def _merge_phrases(phrases: Sequence[str]) -> str:
    """Merge `phrases` that end in one noun, as in "a slimmer and shorter nose"."""
    *leading, last = (phrases[0], *(phrase.removeprefix("a ") for phrase in phrases[1:]))
    modifiers = ", ".join(phrase.rpartition(" ")[0] for phrase in leading)
    return f"{modifiers} and {last}" if leading else last


def _measure_shape_changes(
    anatomy: Anatomy, fields: Array, unsmiling_fields: Array
) -> Iterator[VisibleChange]:
    model = load_face_model()
    to_model = np.linalg.inv(estimate_pose(anatomy.points, model.shape))
    total, unsmiling = (
        measure_proportions(-masks.sample_field(shift.copy(), anatomy.points) @ to_model)
        for shift in (fields[..., SHIFT], unsmiling_fields[..., SHIFT])
    )
    # A smile's own effects are reported as the smile, and a change that it cancels is invisible.
    lengths = total.clip(np.minimum(unsmiling, 0), np.maximum(unsmiling, 0))
    magnitudes = lengths / np.maximum(_MIN_PROPORTION_CHANGE * model.spreads, _MIN_DISPLACEMENT)
    for magnitude, proportion in zip(magnitudes, PROPORTIONS, strict=True):
        yield VisibleChange(magnitude, *proportion.phrases)


def _measure_appearance_changes(anatomy: Anatomy, fields: Array) -> Iterator[VisibleChange]:
    luminance, red, detail = (
        fields[..., channels][..., 0] for channels in (LUMINANCE, REDNESS, DETAIL)
    )
    skin, lips = anatomy.skin, anatomy.lips
    # Weighted by the blemishes, because smoothing is invisible on smooth skin.
    texture = masks.compute_mean(detail * anatomy.blemishes, skin) / _MIN_TEXTURE_CHANGE
    yield VisibleChange(texture, *ENDPOINT_LABELS[Part.SKIN])
    yield VisibleChange(masks.compute_mean(red, lips) / 0.035, "redder lips", "paler lips")
    yield VisibleChange(
        masks.compute_mean(luminance, anatomy.brow_hair) / 0.08, "lighter brows", "darker brows"
    )
    lashes = masks.compute_mean(luminance, anatomy.lashes) / 0.12
    yield VisibleChange(lashes, "lighter lashes", "darker lashes")
    eyes = masks.compute_mean(luminance, anatomy.eyes) / 0.1
    yield VisibleChange(eyes, "brighter eyes", "more defined eyes")
    shadows = masks.compute_mean(luminance, anatomy.under_eyes * skin) / 0.07
    yield VisibleChange(shadows, "softer shadows", "deeper shadows")
    yield VisibleChange(
        masks.compute_mean(red, anatomy.cheeks) / 0.025, "rosier cheeks", "paler cheeks"
    )


def _measure_repairs(edit: Edit) -> Iterator[VisibleChange]:
    healed_count = sum(spot.strength > 0.8 for spot in edit.spots)
    yield VisibleChange(min(healed_count, 1.5), "fewer spots", "")
    if light := edit.light:
        yield VisibleChange(light.stops / 0.25, "more light", "")
        yield VisibleChange(np.ptp(light.balance) / 0.15, "truer colour", "")
        yield VisibleChange(2 * sum(eye.strength for eye in light.red_eyes), "no red-eye", "")


def _measure_slider_changes(sliders: Mapping[Part, float]) -> Iterator[VisibleChange]:
    for part, threshold in _MIN_SLIDER_VALUES.items():
        decrease_text, increase_text = ENDPOINT_LABELS[part]
        yield VisibleChange(sliders.get(part, 0) / threshold, increase_text, decrease_text)
    yield VisibleChange(sliders.get(Part.LIGHT, 0) / 0.5, "softer lighting", "harder lighting")
