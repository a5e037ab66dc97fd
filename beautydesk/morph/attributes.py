"""The attributes of a face, predicted from its embedding, that decide which edits apply."""

from typing import NamedTuple

import numpy as np

from beautydesk.culling.heads import apply_affine, load_heads
from beautydesk.taste.traits.catalogue import EMBEDDING_TRAITS
from beautydesk.taste.traits.measurement import load_trait_model
from beautydesk.util.arrays import Array


class FaceAttributes(NamedTuple):
    """`smile`, `facial_hair` and `make_up` range from 0 (absent) to 1."""

    smile: float = 0
    facial_hair: float = 0
    make_up: float = 0
    residual_stops: float = 0
    """The exposure head's term from the embedding, which distinguishes dark skin from shade."""

    @classmethod
    def from_embedding(cls, embedding: Array) -> FaceAttributes:
        values = dict(
            zip(
                (trait.name for trait in EMBEDDING_TRAITS),
                load_trait_model().predict_embedding_traits(embedding),
                strict=True,
            )
        )
        return cls(
            smile=float(np.interp(values["smile"], (-0.4, 1), (0, 1))),
            facial_hair=float(np.interp(values["facial-hair"], (0.15, 0.6), (0, 1))),
            make_up=float(np.interp(values["make-up"], (-0.4, 0.4), (0, 1))),
            residual_stops=float(apply_affine(embedding, load_heads().stops_residual)[0]),
        )
