"""Define which of SigLIP's 196 tokens are merged by averaging after the seventh layer.

The crop is aligned, so one pattern suits every face. A fixed pattern is differentiable, and noise
cannot change it.
"""

import numpy as np

from beautydesk.util.arrays import Array

GRID_SIDE = 14
MERGE_AFTER_LAYER = 7

_FACE_REGION = np.s_[4:12, 4:10]
_CENTRE_REGION = np.s_[4:10, 4:10]
# The network stores global information in a few background tokens, at similar positions in every
# portrait. These are the ones that its head attends to most in the London Set. Averaging them with
# their neighbours would degrade the summary embedding that is compared with text.
_REGISTERS = [
    *(2, 3, 10, 14, 16, 25, 28, 41, 42, 55, 56),
    *(139, 140, 153, 167, 169, 170, 179, 183, 184, 192, 193),
]


def build_membership_matrix() -> Array:
    """Return one row per merged token, with 1 at each of its source tokens.

    Tokens merge in pairs on the face and in 2 x 2 blocks around it. Registers are not merged.
    """
    rows, columns = np.indices((GRID_SIDE, GRID_SIDE))
    groups = rows // 2 * 2 * GRID_SIDE + columns // 2
    groups[_FACE_REGION] = (rows * GRID_SIDE + columns // 2)[_FACE_REGION]
    groups.flat[_REGISTERS] = GRID_SIDE**2 + np.arange(len(_REGISTERS))
    return np.equal.outer(np.unique(groups), groups.ravel()).astype(np.float32)


def build_region_weights() -> Array:
    """Return weights that average the tokens over the whole crop, and over its centre."""
    masks = np.zeros((2, GRID_SIDE, GRID_SIDE), np.float32)
    masks[0] = 1
    masks[1][_CENTRE_REGION] = 1
    return np.asarray(masks / masks.sum((1, 2), keepdims=True)).reshape(2, -1)
