"""Rebuild the trait basis from the trait model, text prompts and the London Set.

python -m tools.make_trait_basis DATA/london

Run it after `make_traits`.
"""

from pathlib import Path

import click
import numpy as np

from beautydesk.analysis.extraction import load_landmarks
from beautydesk.features import siglip
from beautydesk.taste.traits.basis import TraitBasis
from beautydesk.taste.traits.catalogue import (
    EMBEDDING_TRAITS,
    HEAD_TURN_INDEX,
    PROPORTION_TRAITS,
    SEX,
    SKIN_TONE,
    TRAITS,
)
from beautydesk.taste.traits.measurement import load_trait_model
from beautydesk.util import resources
from beautydesk.util.arrays import Array
from beautydesk.workspace import Workspace
from tools.directions import constrain_weights, embed_people
from tools.london import LondonSet, read_london
from tools.make_starter import compute_skin_directions, embed_origins, fit_sex_axis
from tools.make_traits import EMBEDDING_TRAIT_UNIT
from tools.trait_prompts import HEAD_TURN_CONTRAST

HEAD_TURN_PROMPT_WEIGHT = 0.5
PROPORTION_STRENGTH = 5
UNSEEN_VARIANCE = 1e-3
"""Per pooled dimension: the variation that the studio lacks, such as glasses, hats and scenery.

It gives such a trait a standard deviation of about half of its clearly visible value.
"""


def fit_proportion_directions(london: LondonSet, values: Array) -> Array:
    """Return one direction per `PROPORTION_TRAITS` entry that predicts its column of `values`."""
    embeddings = np.concatenate([london.studio, london.augmented])
    rows = np.concatenate([embeddings - embeddings.mean(0), london.skin_changes])
    targets = np.zeros((len(rows), len(PROPORTION_TRAITS)))
    targets[: len(embeddings)] = np.tile(values - values.mean(0), (2, 1))
    prompt = embed_people(HEAD_TURN_CONTRAST.positive) - embed_people(HEAD_TURN_CONTRAST.negative)
    prompt *= HEAD_TURN_PROMPT_WEIGHT / EMBEDDING_TRAIT_UNIT / np.linalg.norm(prompt)
    priors = np.outer(prompt, np.arange(len(PROPORTION_TRAITS)) == HEAD_TURN_INDEX)
    return constrain_weights(priors, rows, PROPORTION_STRENGTH, targets).T


def fit_basis(london: LondonSet, proportions: Array) -> TraitBasis:
    """Return the basis. `proportions` holds the measured values of `london.faces`."""
    groups = {
        SEX: fit_sex_axis(london)[None],
        # The origins' directions sum to zero, so the first is redundant.
        SKIN_TONE: np.concatenate([embed_origins()[1:], compute_skin_directions(london)]),
    }
    directions = np.concatenate(
        [
            load_trait_model().weights.T,
            fit_proportion_directions(london, proportions),
            *groups.values(),
        ]
    )
    names = [trait.name for trait in TRAITS]
    names += [name for name, rows in groups.items() for _ in rows]
    embeddings = np.concatenate([london.studio, london.augmented])
    centred = embeddings - embeddings.mean(0)
    covariances = directions @ centred.T @ centred / len(centred)
    covariances[:, siglip.POOLED_SLICE] += UNSEEN_VARIANCE * directions[:, siglip.POOLED_SLICE]
    deviations = np.sqrt(np.vecdot(covariances, directions))[:, None]
    # The studio's mean is not typical: it lacks make-up, for example. The trait model's zero is.
    trait_model = load_trait_model()
    typical = constrain_weights(
        embeddings.mean(0), trait_model.weights.T, np.inf, -trait_model.biases
    )
    return TraitBasis(
        np.array(names),
        (directions / deviations).astype(np.float16),
        (covariances / deviations).astype(np.float16),
        typical.astype(np.float16),
    )


@click.command()
@click.argument("directory", type=click.Path(exists=True, path_type=Path))
def main(directory: Path) -> None:
    workspace = Workspace()
    london = read_london(directory, workspace)
    values = load_trait_model().measure_traits(
        london.studio, load_landmarks(workspace, london.faces)
    )
    basis = fit_basis(london, values[:, len(EMBEDDING_TRAITS) :])
    np.savez_compressed(resources.TRAIT_BASIS_PATH, **basis._asdict())


if __name__ == "__main__":
    main()
