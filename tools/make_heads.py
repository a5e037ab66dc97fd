"""Rebuild the heads for flaws, exclusions, stacks, people and the moment.

They are fitted to the London Set and to text prompts.

python -m tools.make_heads DATA/london
"""

import warnings
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge
from sklearn.neural_network import MLPRegressor

from beautydesk.culling import heads, measure, metric_records
from beautydesk.faces import align, cutout, landmarker, locate
from beautydesk.features import siglip
from beautydesk.photos.decode import Photo
from beautydesk.util.arrays import Array
from beautydesk.util.parallel import map_parallel
from beautydesk.workspace import Workspace
from tools import head_prompts
from tools.expression import fit_expression_heads
from tools.face_mesh import read_annotations
from tools.london import LondonSet, read_london
from tools.prompts import embed_prompts
from tools.synthetic_takes import Degradation, Portrait, generate_shot

SHOTS_PER_PERSON = 4  # The first keeps the original studio setting.
KEYPOINT_JITTER = 0.02  # The detector's error, as a fraction of the interocular distance.
PROMPT_WEIGHT = 0.4
PERSON_DAMPING, PERSON_EQUALISATION = 0.3, 0.15


class Example(NamedTuple):
    person: int
    shot: int
    degradation: Degradation
    crop: bytes
    sharpness: Array
    exposure: Array


def load_portrait(file: Path, landmark_points: Array | None, workspace: Workspace) -> Portrait:
    with Photo(file) as photo:
        face = locate.locate_faces(photo, workspace.models.load_detector(), all_faces=False)[0]
        return Portrait(
            photo.decode_pixels(),
            cutout.to_pixel_coordinates(face.points, photo.decode_pixels()),
            landmark_points,
        )


def generate_examples(london: Path) -> list[Example]:
    workspace, annotations, examples = Workspace(), read_annotations(london), []
    files = [
        sorted((london / subdirectory).glob("*.jpg")) for subdirectory in ("images", "smiling")
    ]
    for person, pair in enumerate(zip(*files, strict=True)):
        neutral, smiling = (
            load_portrait(file, annotations.get(file.name), workspace) for file in pair
        )
        for shot_index in range(SHOTS_PER_PERSON):
            rng = np.random.default_rng([person, shot_index])
            for take in generate_shot(neutral, smiling, rng, in_studio=shot_index == 0):
                jitter = KEYPOINT_JITTER * np.hypot(*(take.points[1] - take.points[0]))
                points = take.points + rng.normal(0, jitter, take.points.shape)
                crop = align.pack_crop(
                    align.warp_square(take.pixels, align.fit_crop_transform(points))
                )
                sharpness = measure.extract_sharpness_features(take.pixels, points)
                exposure = measure.extract_exposure_features(
                    measure.subsample_pixels(take.pixels), align.unpack_crop(crop)
                )
                examples.append(
                    Example(person, shot_index, take.degradation, crop, sharpness, exposure)
                )
    return examples


def encode_examples(examples: list[Example]) -> tuple[Array, Array]:
    """Return each example's embedding, and the network's token features at its two eyes."""
    encoder = Workspace().models.load_encoder()

    def encode_example(example: Example) -> tuple[Array, Array]:
        embedding, tokens = siglip.encode_crop(align.unpack_crop(example.crop), encoder)
        return embedding, landmarker.pool_eye_tokens(
            tokens, landmarker.predict_landmarks(tokens).points
        )

    embeddings, eyes = zip(*map_parallel(encode_example, examples), strict=True)
    return np.array(embeddings), np.array(eyes)


def fit_mlp(features: Array, targets: Array, decay: float) -> tuple[Array, Array]:
    """Fit a one-hidden-layer network, and return its two layers as affine matrices."""
    mean, std = features.mean(0), features.std(0)
    network = MLPRegressor(hidden_layer_sizes=[32], alpha=decay, solver="lbfgs", random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        network.fit((features - mean) / std, targets)
    (first, second), (first_bias, second_bias) = network.coefs_, network.intercepts_
    first = first / std[:, None]
    return np.vstack([first, first_bias - mean @ first]), np.vstack([second, second_bias])


def fit_invariant_axes(
    rows: Array, shots: Array, count: int, damping: float, equalisation: float
) -> Array:
    """Return an affine map to `count` axes that vary between `shots` but not within them.

    `equalisation`, up to 1, keeps the few highest-variance axes, such as the backdrop, from
    dominating the rest.
    """
    labels, shot_indices = np.unique(shots, return_inverse=True)
    centres = np.array([rows[shots == label].mean(0) for label in labels])
    variances, directions = np.linalg.eigh(np.cov((rows - centres[shot_indices]).T))
    whitening = directions / np.sqrt(variances + damping * variances.mean())
    mean = centres.mean(0)
    _, singular_values, components = np.linalg.svd(
        (centres - mean) @ whitening, full_matrices=False
    )
    axes = whitening @ components[:count].T / singular_values[:count] ** equalisation
    return np.vstack([axes, -mean @ axes])


def fit_closed_eyes_head(embeddings: Array, is_closed: Array) -> Array:
    """Return an affine head that outputs 0 for open eyes and 1 for closed ones.

    The synthetic eyelids supply the location, and the prompts the appearance of real ones.
    """
    closed, opened = (
        embed_prompts(prompts) for prompts in zip(*head_prompts.CLOSED_AND_OPEN, strict=True)
    )
    prompted = np.zeros(siglip.EMBEDDING_SIZE)
    prompted[siglip.POOLED_SLICE] = (closed - opened).mean(0)
    synthetic = Ridge(alpha=1).fit(embeddings, is_closed).coef_
    synthetic, prompted = (
        part / (embeddings[~is_closed] @ part).std() for part in (synthetic, prompted)
    )
    weights = (1 - PROMPT_WEIGHT) * synthetic + PROMPT_WEIGHT * prompted
    open_mean, closed_mean = (
        (embeddings[selection] @ weights).mean() for selection in (~is_closed, is_closed)
    )
    return np.append(weights, -open_mean)[:, None] / (closed_mean - open_mean)


def fit_person_axes(embeddings: Array, people: Array) -> Array:
    """Whiten the within-person variation, and return an affine map to the principal axes."""
    centres = np.array([embeddings[people == person].mean(0) for person in range(people.max() + 1)])
    variances, directions = np.linalg.eigh(np.cov((embeddings - centres[people]).T))
    whitening = directions / np.sqrt(variances + PERSON_DAMPING * variances.mean())
    eigenvalues, components = np.linalg.eigh(np.cov((embeddings @ whitening).T))
    top = np.s_[-metric_records.IDENTITY_AXES :]
    axes = whitening @ components[:, top] / eigenvalues[top] ** PERSON_EQUALISATION
    return np.vstack([axes, -centres.mean(0) @ axes])


def fit_ridge(rows: Array, targets: Array, alpha: float) -> Array:
    model = Ridge(alpha).fit(rows, targets)
    return np.append(model.coef_, model.intercept_)[:, None]


def fit_heads(
    examples: list[Example], embeddings: Array, eyes: Array, london: LondonSet
) -> heads.Heads:
    def get_column(name: str) -> Array:
        return np.array([getattr(example.degradation, name) for example in examples])

    blur, stops, is_closed = get_column("blur"), get_column("stops"), get_column("lid_closure") == 1
    is_eye_closed = is_closed[:, None] | (get_column("squints") == 1)
    people = np.array([example.person for example in examples])
    shots = people * SHOTS_PER_PERSON + np.array([example.shot for example in examples])
    sharpness = np.array([example.sharpness for example in examples])
    exposure = np.array([example.exposure for example in examples])
    descriptors = np.array(
        [measure.compute_face_descriptor(align.unpack_crop(example.crop)) for example in examples]
    )

    stops_hidden, stops_output = fit_mlp(exposure, stops, decay=100)
    predicted_stops = heads.apply_affine(
        np.maximum(0, heads.apply_affine(exposure, stops_hidden)), stops_output
    )[:, 0]
    is_clear = (blur < 2) & (abs(stops) < 2)  # Enough of the face is visible.
    has_same_light = ~get_column("backlit") & (get_column("side_light") == 0)
    is_eye_example = has_same_light & (blur == 0) & (stops == 0)
    no_wink = is_eye_closed[:, 0] == is_eye_closed[:, 1]
    severities = np.column_stack([blur / 0.85, -stops / 1.3, stops / 0.95, is_closed]).clip(0, 4)
    response = Ridge().fit(severities[no_wink], embeddings[no_wink])
    expression, grimace = fit_expression_heads(london)
    return heads.Heads(
        *fit_mlp(sharpness, np.log1p(blur), decay=10),
        stops_hidden,
        stops_output,
        stops_residual=fit_ridge(embeddings, stops - predicted_stops, alpha=4),
        descriptor_axes=fit_invariant_axes(
            descriptors[has_same_light],
            shots[has_same_light],
            metric_records.DESCRIPTOR_AXES,
            damping=0.5,
            equalisation=0.4,
        ),
        embedding_axes=fit_invariant_axes(
            embeddings[has_same_light],
            shots[has_same_light],
            metric_records.EMBEDDING_AXES,
            damping=0.3,
            equalisation=1,
        ),
        identity_axes=fit_person_axes(embeddings[is_clear], people[is_clear]),
        blink=fit_closed_eyes_head(embeddings[no_wink], is_closed[no_wink]),
        eye_closure=fit_ridge(
            np.vstack(eyes[is_eye_example]), is_eye_closed[is_eye_example].ravel(), alpha=3000
        ),
        expression=expression,
        grimace=grimace,
        adult_prompts=embed_prompts(head_prompts.ADULTS),
        child_prompts=embed_prompts(head_prompts.CHILDREN),
        non_person_prompts=embed_prompts(head_prompts.NOT_PEOPLE),
        mean_embedding=response.intercept_,
        degraded_embeddings=response.intercept_ + response.coef_.T,
    )


def save_heads(fitted: heads.Heads) -> None:
    float16_arrays = {name: values.astype(np.float16) for name, values in fitted._asdict().items()}
    np.savez_compressed(heads.HEADS_PATH, **float16_arrays)


@click.command()
@click.argument("london", type=click.Path(exists=True, resolve_path=True, path_type=Path))
def main(london: Path) -> None:
    examples = generate_examples(london)
    save_heads(fit_heads(examples, *encode_examples(examples), read_london(london, Workspace())))


if __name__ == "__main__":
    main()
