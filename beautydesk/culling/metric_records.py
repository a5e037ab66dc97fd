"""The two culling records stored per face: pixel metrics and embedding metrics."""

import math

import numpy as np

from beautydesk.culling import exclusion_rules
from beautydesk.culling.heads import apply_affine, load_heads, to_unit_rows
from beautydesk.util.arrays import Array

SCENE_SIDE, DESCRIPTOR_AXES, EMBEDDING_AXES, IDENTITY_AXES = 12, 96, 96, 96
BACKDROP_SIZE = 36

PIXEL_METRICS = np.dtype(
    [
        ("blur", "<f4"),  # The point spread, in crop pixels.
        ("stops", "<f4"),  # Relative to a correct exposure. Negative is darker.
        ("lightness", "<f4"),  # The cheeks' L*.
        ("cast", "<f4"),  # The distance of their a*b* from that of skin in white light.
        ("capture_time", "<f8"),  # Seconds, or NaN.
        ("backdrop", "<f2", BACKDROP_SIZE),  # Patches beside the head, or NaN beyond the edge.
        ("scene", "i1", SCENE_SIDE**2),
        ("descriptor", "i1", DESCRIPTOR_AXES),
    ]
)
EMBEDDING_METRICS = np.dtype(
    [
        ("exclusion_reason", "u1"),
        ("stops_residual", "<f4"),
        ("blink", "<f4"),
        ("wink", "<f4"),
        ("grimace", "<f4"),
        ("expression", "<f4"),
        ("descriptor", "i1", EMBEDDING_AXES),
        ("identity", "i1", IDENTITY_AXES),
    ]
)


def compute_embedding_metrics(embeddings: Array, eye_closures: Array) -> Array:
    """Return `EMBEDDING_METRICS` records from SigLIP `embeddings` and per-eye closures.

    Only the exclusion reason is stored, so no field reveals an age.
    """
    records, fitted_heads = np.zeros(len(embeddings), EMBEDDING_METRICS), load_heads()
    records["exclusion_reason"] = exclusion_rules.classify_exclusions(embeddings)
    records["stops_residual"] = apply_affine(embeddings, fitted_heads.stops_residual)[:, 0]
    blink_scores = apply_affine(embeddings, fitted_heads.blink)[:, 0]
    records["blink"] = 0.7 * blink_scores + 0.3 * eye_closures.max(1)
    records["wink"] = eye_closures.max(1) + np.ptp(eye_closures, axis=1)
    records["grimace"] = apply_affine(embeddings, fitted_heads.grimace)[:, 0]
    records["expression"] = apply_affine(embeddings, fitted_heads.expression)[:, 0]
    records["descriptor"] = quantise_direction(
        apply_affine(embeddings, fitted_heads.embedding_axes)
    )
    records["identity"] = quantise_direction(apply_affine(embeddings, fitted_heads.identity_axes))
    return records


def quantise_direction(rows: Array) -> Array:
    """Scale each of `rows` to the int8 range and round it, preserving only its direction."""
    return np.round(127 * rows / np.maximum(abs(rows).max(-1, keepdims=True), 1e-6))


def build_near_duplicate_embeddings(
    descriptors: Array, embedding_descriptors: Array | None
) -> Array:
    """Return one embedding per face, which is similar for takes of the same shot.

    The inputs are the `descriptor` fields of both records. The second needs the vision model.
    """
    embeddings = np.zeros((len(descriptors), DESCRIPTOR_AXES + EMBEDDING_AXES), np.float32)
    embeddings[:, :DESCRIPTOR_AXES] = to_unit_rows(descriptors)
    if embedding_descriptors is None:  # Descriptors alone are less selective, so double distances.
        embeddings *= math.sqrt(2)
    else:
        embeddings[:, DESCRIPTOR_AXES:] = to_unit_rows(embedding_descriptors)
        embeddings /= math.sqrt(2)
    return embeddings


def get_descriptor_part(embeddings: Array) -> Array:
    """Return the pixel descriptor part of near-duplicate `embeddings`, rescaled to full norm."""
    return math.sqrt(2) * embeddings[..., :DESCRIPTOR_AXES]
