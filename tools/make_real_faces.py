"""Rebuild the morph's statistical face model from the London Set and from text prompts.

python -m tools.make_real_faces DATA/london
"""

import csv
from pathlib import Path

import click
import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter1d

from beautydesk.analysis.extraction import load_landmarks
from beautydesk.analysis.face_source import FaceSource
from beautydesk.faces import align
from beautydesk.faces import landmarks as landmark_groups
from beautydesk.morph import masks, proportions, spline
from beautydesk.morph.anatomy import Anatomy
from beautydesk.morph.appearance import apply_high_pass
from beautydesk.morph.face_model import (
    MODEL_PATH,
    FaceModel,
    align_landmarks,
    compute_correspondence,
    symmetrise_landmarks,
)
from beautydesk.morph.fields import to_log_tones
from beautydesk.util.arrays import Array
from beautydesk.workspace import Workspace
from tools.beards import get_facial_hair_label
from tools.face_mesh import read_annotations, to_five_points
from tools.london import scan_faces
from tools.prompts import embed_prompts

SHAPE_AXES, SHADING_AXES = 24, 14
EYE_WEIGHT = 2
"""Eyes vary little but matter much, so they have more weight in the PCA."""
SHADING_BLUR = 1.8
JAW_BLUR = 1.0
SMILE_HIGH_PASS_SIGMA = 18
"""Pixels. A smile's luminance changes at larger scales are discarded."""
SMILE_FIXED_LANDMARKS = [18, 22, 23, 27, 50, 51, 56, 57, 109, 112, *landmark_groups.BROWS]

BASELINE_PROMPTS = ["a photo of a person.", "a close-up of a face.", "a portrait of a person."]
GLASSES_PROMPTS = [
    "a photo of a person wearing glasses.",
    "a close-up of a face with eyeglasses.",
    "a photo of a person wearing sunglasses.",
]
HAND_PROMPTS = [
    "a photo of a person with a hand on their face.",
    "a portrait of a person resting their chin on their hand.",
    "a close-up of a face with fingers touching the cheek.",
]


def compute_pca_weights(rows: Array, count: int) -> Array:
    """Return axes x people weights that combine centred `rows` into principal axes.

    Each resulting axis is one standard deviation long.
    """
    return np.linalg.svd(rows.reshape(len(rows), -1), full_matrices=False)[0].T[:count] / np.sqrt(
        len(rows)
    )


def compute_average_shape(shapes: Array) -> Array:
    average = symmetrise_landmarks(shapes.mean(0))
    return symmetrise_landmarks(
        np.mean([align_landmarks(points, average) for points in shapes], axis=0)
    )


def smooth_jaw(displacements: Array) -> Array:
    """Smooth `displacements` along the jaw, whose noisy landmarks would make a warp uneven."""
    displacements = displacements.copy()
    displacements[..., landmark_groups.JAW, :] = gaussian_filter1d(
        displacements[..., landmark_groups.JAW, :], JAW_BLUR, axis=-2
    )
    return displacements


def fit_shape_axes(differences: Array) -> Array:
    weights = np.zeros((landmark_groups.LANDMARK_COUNT, 1))
    weights[landmark_groups.CONTOURS] = 1
    weights[landmark_groups.LEFT_EYE + landmark_groups.RIGHT_EYE] = EYE_WEIGHT
    return np.tensordot(compute_pca_weights(differences * weights, SHAPE_AXES), differences, 1)


def compute_smile_displacements(neutral: Array, smiling: Array) -> Array:
    """Return the mean displacement of each landmark from `neutral` to `smiling`.

    A wide mouth reduces its crop's scale, so the two mean shapes are aligned on the landmarks that
    a smile does not move. A warp cannot part the lips, so the jaw does not drop.
    """
    before, after = symmetrise_landmarks(neutral.mean(0)), symmetrise_landmarks(smiling.mean(0))
    source, target = (
        shape[SMILE_FIXED_LANDMARKS] - shape[SMILE_FIXED_LANDMARKS].mean(0)
        for shape in (after, before)
    )
    scale = np.vdot(source, target) / np.vdot(source, source)
    displacements = scale * (after - after[SMILE_FIXED_LANDMARKS].mean(0)) - (
        before - before[SMILE_FIXED_LANDMARKS].mean(0)
    )
    displacements[landmark_groups.JAW, 1] = 0
    return displacements


def compute_mean_luminance(crops: list[Array], shapes: Array, target: Array) -> Array:
    """Return the symmetrised mean log luminance of `crops` warped to the shape `target`."""
    aligned = [
        masks.sample_field(
            to_log_tones(crop)[..., 0].copy(), compute_correspondence(target, points)
        )
        for crop, points in zip(crops, shapes, strict=True)
    ]
    luminance = np.mean(aligned, axis=0)
    return (luminance + luminance[:, ::-1]) / 2


def compute_smile_shading(neutral: Array, smiling: Array, average: Array) -> Array:
    """Return the high-pass of `smiling - neutral` (log luminance), without lips, eyes or nose."""
    face = Anatomy(np.zeros((align.CROP_SIZE, align.CROP_SIZE, 3), np.uint8), average)
    skin = face.skin_region * (
        1 - face.fill_landmarks(landmark_groups.OUTER_LIPS, dilation=2, sigma=1)
    )
    nose = masks.compute_hull(
        np.vstack([average[landmark_groups.NOSE], average[landmark_groups.NOSTRILS] + (0, 4)])
    )
    skin *= 1 - masks.fill_polygons(nose, dilation=2, sigma=1.5)
    skin *= 1 - 0.7 * face.fill_landmarks(
        landmark_groups.LEFT_EYE, landmark_groups.RIGHT_EYE, dilation=5, sigma=2
    )
    below_brows = masks.apply_smoothstep(
        (masks.GRID[..., 1] - average[landmark_groups.PUPILS, 1].mean() + 6) / 10
    )
    return apply_high_pass(smiling - neutral, skin, SMILE_HIGH_PASS_SIGMA) * skin * below_brows


def compute_beard_map(bearded: Array, shaven: Array, average: Array) -> Array:
    """Return how much darker `bearded` is than `shaven` below the nose, from 0 to 1."""
    below_nose = masks.apply_smoothstep(
        (masks.GRID[..., 1] - average[landmark_groups.NOSE_BASE, 1] + 6) / 9
    )
    face = masks.fill_polygons(average[landmark_groups.OUTLINE])
    darkening = masks.compute_local_mean(shaven - bearded, face, 3)
    darkening -= masks.compute_mean(darkening, face * (1 - below_nose))
    darkening *= below_nose * masks.fill_polygons(average[landmark_groups.OUTLINE], dilation=4)
    return masks.blur_field(
        np.sqrt(darkening.clip(0) / np.percentile(darkening[darkening > 0], 80)).clip(max=1), 2
    )


def fit_shading(crops: list[Array], shapes: Array, average: Array) -> tuple[Array, Array]:
    """Return the mean shading and its principal axes."""
    aligned = []
    for crop, points in zip(crops, shapes, strict=True):
        anatomy = Anatomy(crop, points)
        relief = apply_high_pass(anatomy.tones[..., 0], anatomy.skin)
        # Near the outline and the hair, the variation comes from the surroundings.
        inner = masks.fill_polygons(
            masks.compute_hull(points[landmark_groups.BROWS + landmark_groups.JAW]),
            dilation=-3,
            sigma=5,
        )
        faded = masks.blur_field(relief * anatomy.skin, SHADING_BLUR) * inner**2
        on_average = masks.sample_field(faded, compute_correspondence(average, points))
        aligned.append(spline.downsample_field(on_average + on_average[:, ::-1])[:, 0] / 2)
    mean_shading = np.mean(aligned, axis=0)
    axes = compute_pca_weights(aligned - mean_shading, SHADING_AXES) @ (aligned - mean_shading)
    return mean_shading.reshape(spline.SIDE, -1), axes.T.reshape(spline.SIDE, spline.SIDE, -1)


def compute_prompt_direction(prompts: list[str]) -> Array:
    return embed_prompts(prompts).mean(0) - embed_prompts(BASELINE_PROMPTS).mean(0)


def load_crops_and_landmarks(directory: Path) -> tuple[list[Array], Array]:
    """Return the crops and predicted landmarks of the faces in `directory`.

    The smiling photos have no annotations, so the landmarker is run on both of a person's photos,
    and its bias cancels.
    """
    workspace = Workspace()
    faces = scan_faces(workspace, directory)
    crops = [source.crop for source in FaceSource.from_faces(workspace, faces)]
    return crops, np.array([prediction.points for prediction in load_landmarks(workspace, faces)])


def fit_face_model(directory: Path, crops: list[Array], neutral: Array, beards: Array) -> FaceModel:
    """Fit the face model. `beards` holds each man's facial hair label, and NaN for the others."""
    average = compute_average_shape(neutral)
    shapes = np.array(
        [symmetrise_landmarks(align_landmarks(points, average)) for points in neutral]
    )
    mean_shading, axes = fit_shading(crops, neutral, average)
    before = load_crops_and_landmarks(directory / "images")
    after = load_crops_and_landmarks(directory / "smiling")
    luminances = compute_mean_luminance(*before, average), compute_mean_luminance(*after, average)
    bearded, shaven = (
        compute_mean_luminance([crops[row] for row in np.flatnonzero(rows)], neutral[rows], average)
        for rows in (beards > 0.5, beards == 0)
    )
    return FaceModel(
        shape=average,
        shape_axes=fit_shape_axes(smooth_jaw(shapes - average)),
        smile=compute_smile_displacements(before[1], after[1]),
        smile_shading=compute_smile_shading(*luminances, average).astype(np.float16),
        beard=compute_beard_map(bearded, shaven, average).astype(np.float16),
        spreads=proportions.measure_proportions(shapes).std(0),
        shading=mean_shading.astype(np.float16),
        shading_axes=axes.astype(np.float16),
        glasses=compute_prompt_direction(GLASSES_PROMPTS),
        hand=compute_prompt_direction(HAND_PROMPTS),
    )


@click.command()
@click.argument("london", type=click.Path(exists=True, path_type=Path))
def main(london: Path) -> None:
    with (london / "groups.csv").open(newline="") as file:
        men = {row["image"] for row in csv.DictReader(file) if row["sex"] == "male"}
    crops, shapes, beards = [], [], []
    for name, points in read_annotations(london).items():
        to_crop = align.fit_crop_transform(to_five_points(points))
        crops.append(align.warp_square(np.asarray(Image.open(london / "images" / name)), to_crop))
        shapes.append(align.transform_points(to_crop, points))
        beards.append(get_facial_hair_label(name) if name in men else np.nan)
    np.savez_compressed(
        MODEL_PATH, **vars(fit_face_model(london, crops, np.array(shapes), np.array(beards)))
    )


if __name__ == "__main__":
    main()
