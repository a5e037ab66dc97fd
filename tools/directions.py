"""Directions in the face embedding space: built from prompts, and made invariant."""

from collections.abc import Sequence

import numpy as np

from beautydesk.features import siglip
from beautydesk.util.arrays import Array
from tools.prompts import embed_prompts

TEMPLATES = ("a photo of a {}.", "a close-up portrait of a {}.")


def embed_direction(prompts: Sequence[str]) -> Array:
    """Return the mean embedding of `prompts`, zero-padded to a face embedding's size."""
    direction = np.zeros(siglip.EMBEDDING_SIZE)
    direction[siglip.POOLED_SLICE] = embed_prompts(prompts).mean(0)
    return direction


def embed_people(people: Sequence[str]) -> Array:
    """Return the mean direction of `people`, which holds phrases such as "man with a beard"."""
    return embed_direction([template.format(person) for person in people for template in TEMPLATES])


def constrain_weights(
    prior: Array, changes: Array, strength: float, targets: Array | float = 0
) -> Array:
    """Return the w that minimises |w - prior|^2 + strength * |changes @ w - targets|^2."""
    changes = changes.astype(float)
    gram = changes @ changes.T + np.eye(len(changes)) / strength
    return prior + changes.T @ np.linalg.solve(gram, targets - changes @ prior)
