"""Rebuild the trait model from text prompts and the London Set.

python -m tools.make_traits DATA/london
"""

from pathlib import Path

import click
import numpy as np

from beautydesk.analysis.extraction import load_landmarks
from beautydesk.taste.traits.catalogue import EMBEDDING_TRAITS, HEAD_TURN_INDEX, SMILE_INDEX, Trait
from beautydesk.taste.traits.measurement import MODEL_PATH, TraitModel
from beautydesk.taste.traits.proportions import compute_proportions
from beautydesk.util.arrays import Array
from beautydesk.workspace import Workspace
from tools.beards import get_facial_hair_label
from tools.directions import constrain_weights, embed_people
from tools.london import LondonSet, read_london
from tools.trait_prompts import CONFOUNDERS, CONTRASTS

EMBEDDING_TRAIT_UNIT = 0.066
"""A face's projection on a unit prompt direction when the trait is clearly visible."""
PROPORTION_UNIT = 1.7
"""The same in standard deviations of London's faces."""
YAW_UNIT = 0.15
"""The same for yaw, in face widths. The studio photos are all frontal."""
INVARIANCE_STRENGTH = 1.0
CONFOUNDER_WEIGHT = 10
ZERO_POINT_FRACTION = 0.42
"""The position of 0, from the prompts' midpoint (0) to the London Set's mean face (1)."""


def fit_embedding_trait(trait: Trait, london: LondonSet) -> tuple[Array, float]:
    """Return the weights and bias for `trait`: its prompt direction, invariant to nuisances."""
    contrast = CONTRASTS[trait.name]
    direction = embed_people(contrast.positive) - embed_people(contrast.negative)
    direction /= np.linalg.norm(direction) * EMBEDDING_TRAIT_UNIT
    embeddings = np.concatenate([london.studio, london.augmented])
    smiling = np.tile(london.smiling, 2)
    nuisance = london.skin_changes
    if not contrast.depends_on_scene:
        nuisance = np.concatenate([nuisance, london.augmented - london.studio])
    if trait == EMBEDDING_TRAITS[SMILE_INDEX]:
        # Smiles have true labels: -1 for a neutral photo, and 1 for a smiling one.
        rows = np.concatenate([nuisance, embeddings - embeddings.mean(0)])
        targets = np.concatenate([np.zeros(len(nuisance)), np.where(smiling, 1, -1)])
        weights = constrain_weights(direction, rows, INVARIANCE_STRENGTH, targets)
        return weights, -float((embeddings @ weights).mean())
    nuisance = np.concatenate([nuisance, embeddings[smiling] - embeddings[~smiling]])
    if trait.name in CONFOUNDERS:
        pairs = CONFOUNDERS[trait.name]
        changes = np.array(
            [embed_people([first]) - embed_people([second]) for first, second in pairs]
        )
        nuisance = np.concatenate([nuisance, CONFOUNDER_WEIGHT * changes])
    if trait.name == "facial-hair":
        # With prompts alone, every man is classified as having stubble.
        labels = np.tile([get_facial_hair_label(Path(face.path).name) for face in london.faces], 2)
        rows = np.concatenate([nuisance, embeddings - embeddings.mean(0)])
        targets = np.concatenate([np.zeros(len(nuisance)), labels - labels.mean()])
        weights = constrain_weights(direction, rows, INVARIANCE_STRENGTH, targets)
        target_mean = labels.mean()
    else:
        weights = constrain_weights(direction, nuisance, INVARIANCE_STRENGTH)
        target_mean = (1 - ZERO_POINT_FRACTION) * (embeddings @ direction).mean()
    bias = float(target_mean - (embeddings @ weights).mean()) - contrast.zero_point
    span = contrast.unit_point - contrast.zero_point
    return weights / span, bias / span


def fit_trait_model(london: LondonSet, points: Array) -> TraitModel:
    weights, biases = zip(
        *(fit_embedding_trait(trait, london) for trait in EMBEDDING_TRAITS), strict=True
    )
    smiles = london.studio @ weights[SMILE_INDEX] + biases[SMILE_INDEX]
    ratios = compute_proportions(points)
    smile_slopes, intercepts = np.polyfit(smiles, ratios, deg=1)
    units = PROPORTION_UNIT * (ratios - np.outer(smiles, smile_slopes)).std(0)
    units[HEAD_TURN_INDEX] = YAW_UNIT
    return TraitModel(np.column_stack(weights), np.array(biases), intercepts, smile_slopes, units)


@click.command()
@click.argument("london_directory", type=click.Path(exists=True, path_type=Path))
def main(london_directory: Path) -> None:
    workspace = Workspace()
    london = read_london(london_directory, workspace)
    points = np.stack([prediction.points for prediction in load_landmarks(workspace, london.faces)])
    fitted = fit_trait_model(london, points)
    np.savez(MODEL_PATH, **fitted._replace(weights=fitted.weights.astype(np.float16))._asdict())


if __name__ == "__main__":
    main()
