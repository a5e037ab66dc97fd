"""Transfer the London Set's mean smile to a face: warp, creases and raised cheeks."""

import numpy as np

from beautydesk.faces import landmarks as landmark_groups
from beautydesk.morph import masks, spline
from beautydesk.morph.anatomy import Anatomy
from beautydesk.morph.face_model import load_face_model
from beautydesk.morph.fields import SHIFT, TONE, create_zero_fields
from beautydesk.morph.obstacles import Obstacles
from beautydesk.morph.shape import compute_foreshortening, preserve_teeth
from beautydesk.util.arrays import Array

_EYES = landmark_groups.LEFT_EYE + landmark_groups.RIGHT_EYE
_CHEEKS = [*landmark_groups.LEFT_CHEEKBONE, *landmark_groups.RIGHT_CHEEKBONE, 45, 48]
_CREASES = landmark_groups.LEFT_SMILE_LINE + landmark_groups.RIGHT_SMILE_LINE
_NOSE = [*landmark_groups.LEFT_WING, *landmark_groups.RIGHT_WING, landmark_groups.NOSE_BASE, 54, 60]
_KNOTS = [*_EYES, *_CHEEKS, *_CREASES, *_NOSE, *landmark_groups.LIPS]
_FIXED_KNOTS = [*landmark_groups.BROWS, *landmark_groups.JAW, 51, 57]

# A mean of a hundred smiles is weaker than any one, and the warp cannot part the lips.
_WARP_GAIN = 1.7
_CONTRAST_RANGE, _SHADING_GAIN_RANGE = (0.09, 0.22), (2.0, 3.2)
_EYE_GAIN = 0.5  # Eyes narrowed as far as in a grin look sleepy above closed lips.
_LIP_WIDTH_GAIN, _NOSE_GAIN = 0.85, 0.55
_DOWNTURN_GAIN = 0.3
_FROWN_GAIN = 0.45
_MAX_SHADING = 0.13


def build_smile_fields(
    anatomy: Anatomy, obstacles: Obstacles, smile_level: float
) -> tuple[Array, Array]:
    """Return the fields of the smile slider at -1 and at 1.

    `smile_level` is the face's existing smile, from 0 to 1.
    """
    model, points = load_face_model(), anatomy.points
    displacements = preserve_teeth(model.smile[None], anatomy.mouth_openness)[0]
    displacements[_EYES] *= _EYE_GAIN
    displacements[_NOSE] *= _NOSE_GAIN
    displacements[landmark_groups.LIPS, 0] *= _LIP_WIDTH_GAIN
    displacements *= masks.sample_field(obstacles.mobility, points)[:, None]
    knot_displacements = np.einsum(
        "kx,kxy->ky", displacements[_KNOTS], compute_foreshortening(points, _KNOTS)
    )
    weights = spline.compute_weights(points[_KNOTS + _FIXED_KNOTS])[:, : len(_KNOTS)]
    # The outline is fixed, so the background cannot be distorted.
    inside = (
        masks.apply_smoothstep(masks.compute_distance(1 - anatomy.face) / 9) * obstacles.warp_weight
    )
    fields = create_zero_fields()
    fields[..., SHIFT] = (
        -_WARP_GAIN
        * spline.upsample_field(weights @ knot_displacements.astype("f4"))
        * inside[..., None]
    )
    shading = masks.sample_field(model.smile_shading, anatomy.average_face_coordinates)
    skin = anatomy.skin_region * np.maximum(0.6, anatomy.skin) * (1 - obstacles.occlusion)
    shading = shading.clip(-_MAX_SHADING, _MAX_SHADING)
    shading -= masks.compute_mean(shading, anatomy.midface * skin)
    fields[..., TONE.start] = _compute_shading_gain(anatomy) * shading * skin

    negative = -(_FROWN_GAIN + 0.15 * smile_level) * fields
    negative[..., TONE] *= 0.25 + 0.6 * smile_level  # Only an existing crease can be removed.
    positive = (1 - (0.3 + 0.3 * anatomy.mouth_openness) * smile_level) * fields
    positive[..., SHIFT] *= 1 + _DOWNTURN_GAIN * _measure_downturn(points)
    return negative, positive


def _compute_shading_gain(anatomy: Anatomy) -> float:
    """Return the gain of the smile's shading, from the skin's local contrast.

    The London Set's light is soft. Harder light makes creases deeper.
    """
    luminance, skin = anatomy.tones[..., 0], anatomy.skin_region
    contrast = masks.compute_mean(
        np.abs(luminance - masks.compute_local_mean(luminance, skin, 12)), skin
    )
    return float(np.interp(contrast, _CONTRAST_RANGE, _SHADING_GAIN_RANGE))


def _measure_downturn(points: Array) -> float:
    """Return how far the mouth turns down, from 0 to 1. Such a mouth needs a larger warp."""
    below_middle = (
        points[landmark_groups.MOUTH_CORNERS, 1].mean()
        - points[landmark_groups.INNER_LIPS, 1].mean()
    )
    return float(masks.apply_smoothstep(below_middle / 2))
