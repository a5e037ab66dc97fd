"""The fields of the facial hair, make-up and teeth sliders at -1 and at 1."""

import numpy as np

from beautydesk.faces import landmarks as landmark_groups
from beautydesk.morph import masks
from beautydesk.morph.anatomy import Anatomy
from beautydesk.morph.face_model import load_face_model
from beautydesk.morph.fields import build_appearance_fields
from beautydesk.util.arrays import Array

_MIN_TEETH_AREA = 25  # Pixels.


def build_facial_hair_fields(anatomy: Anatomy, editable: Array) -> tuple[Array, Array]:
    """Return the facial hair slider's fields at -1 and at 1, within the mask `editable`.

    Facial hair is where the London Set's beards grow and this face is darker than its cheeks.
    """
    beard_prior = masks.sample_field(load_face_model().beard, anatomy.average_face_coordinates)
    lips = anatomy.fill_landmarks(landmark_groups.OUTER_LIPS, dilation=1, sigma=1.2)
    zone = (
        beard_prior
        * anatomy.fill_landmarks(landmark_groups.OUTLINE, dilation=1, sigma=2.5)
        * (1 - lips)
        * editable
    )
    cheeks = np.maximum(anatomy.cheeks, anatomy.nose * anatomy.skin_region) * anatomy.skin
    luminance, red, yellow = (
        masks.blur_field(tone, 1.5) - masks.compute_local_mean(tone, cheeks, 26)
        for tone in anatomy.tones.transpose(2, 0, 1)
    )
    hair_mask = zone * masks.apply_smoothstep(0.45 - masks.blur_field(luminance, 2) / 0.4)
    # A beard that is already black cannot be darkened.
    headroom = 1 - 0.6 * masks.apply_smoothstep(-luminance - 0.4)
    positive = build_appearance_fields(
        -0.3 * headroom * hair_mask,
        -0.035 * hair_mask,
        -0.02 * hair_mask,
        0.3 * hair_mask,
        1.5 * hair_mask,
    )
    negative = build_appearance_fields(
        0.55 * zone * (-luminance - 0.08).clip(0, 0.7),
        0.6 * zone * (-red).clip(0, 0.1),
        0.6 * zone * (-yellow).clip(0, 0.1),
        -0.45 * hair_mask,
        -0.45 * hair_mask,
    )
    return negative, positive


def build_make_up_fields(anatomy: Anatomy, editable: Array) -> tuple[Array, Array]:
    """Return the make-up slider's fields at -1 and at 1, within the mask `editable`.

    The changes to lashes, lids, lips and cheeks are derived from the photo's own pixels.
    """
    lashes, lips = anatomy.lashes * editable, anatomy.lip_colour
    opening = anatomy.fill_landmarks(landmark_groups.LEFT_EYE, landmark_groups.RIGHT_EYE, sigma=0.8)
    upper_lids = anatomy.stroke_landmarks(
        landmark_groups.LEFT_UPPER_LID, landmark_groups.RIGHT_UPPER_LID, width=6, sigma=2
    )
    lids = upper_lids * (1 - opening) * editable
    blush = masks.blur_field(anatomy.cheeks, 5) * anatomy.skin * editable
    lip_redness = anatomy.lip_redness
    lipstick = np.clip(0.3 - lip_redness, 0.03, 0.13)
    positive = build_appearance_fields(
        luminance=-0.6 * lashes - 0.17 * lids - 0.12 * lips,
        red=lipstick * lips + 0.04 * blush + 0.015 * lids,
        yellow=-0.02 * lips,
    )
    desaturation = 0.5 * max(0.02, lip_redness - 0.04)
    negative = build_appearance_fields(
        0.45 * lashes + 0.07 * lids + desaturation * lips, -desaturation * lips - 0.015 * blush
    )
    return negative, positive


def build_teeth_fields(anatomy: Anatomy) -> tuple[Array, Array] | None:
    """Return the teeth slider's fields at -1 and at 1, or None if no teeth are visible.

    Gums and the tongue are redder than teeth, and the gaps are darker.
    """
    mouth_interior = anatomy.mouth_openness * anatomy.fill_landmarks(
        landmark_groups.INNER_LIPS, sigma=0.7
    )
    luminance, red, yellow = masks.blur_field(anatomy.tones, 0.6).transpose(2, 0, 1)
    skin = anatomy.midface * anatomy.skin
    pale = masks.apply_smoothstep((masks.compute_mean(red, skin) + 0.05 - red) / 0.08)
    bright = masks.apply_smoothstep((luminance - masks.compute_mean(luminance, skin) + 0.55) / 0.35)
    enamel = mouth_interior * pale * bright
    if enamel.sum() < _MIN_TEETH_AREA:
        return None
    stain = enamel * (yellow - 0.02).clip(0, 0.25)
    positive = build_appearance_fields(
        0.17 * enamel, -0.35 * enamel * red.clip(0, 0.2), -0.7 * stain
    )
    return build_appearance_fields(-0.12 * enamel, yellow=0.08 * enamel), positive
