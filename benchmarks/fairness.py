"""Measure the starter's score differences between groups, and its accuracy."""

from pathlib import Path

import click
import cv2
import numpy as np

from beautydesk.analysis.extraction import load_landmarks
from beautydesk.faces import landmarks as landmark_groups
from beautydesk.faces.align import unpack_crop
from beautydesk.faces.face import Face
from beautydesk.features import siglip
from beautydesk.taste import personal
from beautydesk.util.arrays import Array, Pixels
from benchmarks.common import (
    RatedDataset,
    data_argument,
    format_percent,
    load_mebeauty,
    print_result,
    read_csv,
)

SKIN_STEP = 12
"""In L*. The starter's training augments skin with different code and masks."""


def adjust_skin_lightness(crop: Pixels, points: Array, step: float) -> Pixels:
    """Change L* by about `step` inside the face outline, excluding the eyes and teeth."""
    corners = points.round().astype(np.int32)
    mask = cv2.fillPoly(np.zeros(crop.shape[:2], np.float32), [corners[landmark_groups.OUTLINE]], 1)
    for part in (landmark_groups.LEFT_EYE, landmark_groups.RIGHT_EYE, landmark_groups.INNER_LIPS):
        cv2.fillPoly(mask, [corners[part]], 0)
    lab = cv2.cvtColor(crop.astype(np.float32) / 255, cv2.COLOR_RGB2LAB)
    median_lightness = np.median(lab[..., 0][mask > 0])
    lab[..., 0] *= 1 + cv2.GaussianBlur(mask, (0, 0), 2) * step / max(
        median_lightness, 2 * SKIN_STEP
    )
    return (255 * cv2.cvtColor(lab, cv2.COLOR_LAB2RGB)).round().clip(0, 255).astype(np.uint8)


def embed_recoloured_faces(dataset: RatedDataset, rows: Array) -> Array:
    """Return the embeddings of the faces at `rows` with lighter and with darker skin."""
    faces = [dataset.faces[row] for row in rows]
    crops = dataset.workspace.get_crops([face.key for face in faces])
    encode = dataset.workspace.models.load_encoder()
    landmarks_by_face = dict(zip(faces, load_landmarks(dataset.workspace, faces), strict=True))

    def embed_face(face: Face, step: float) -> Array:
        crop, points = unpack_crop(crops[face.key]), landmarks_by_face[face].points
        return siglip.extract_features(adjust_skin_lightness(crop, points, step), encode)

    return np.array(
        [[embed_face(face, step) for face in faces] for step in (SKIN_STEP, -SKIN_STEP)]
    )


def report_group_means(dataset: RatedDataset, labels_path: Path, scores: Array) -> None:
    labels = {record["image"]: record for record in read_csv(labels_path)}
    for column in ("sex", "origin"):
        group = np.array([labels[Path(face.path).name][column] for face in dataset.faces])
        means = {
            name: (scores[group == name].mean() - scores.mean()) for name in sorted(set(group))
        }
        summary = ", ".join(f"{name} {mean / scores.std():+.2f}" for name, mean in means.items())
        span = np.ptp(list(means.values())) / scores.std()
        print_result(f"Span of the means by {column}", f"{span:.2f} SD: {summary}")


def report_skin_effect(dataset: RatedDataset, scores: Array, count: int) -> None:
    rows = np.random.default_rng(0).permutation(len(scores))[:count]
    recoloured_embeddings = embed_recoloured_faces(dataset, rows)
    for name, embeddings in zip(("lighter", "darker"), recoloured_embeddings, strict=True):
        changes = (personal.load_starter().compute_scores(embeddings) - scores[rows]) / scores.std()
        summary = f"{changes.mean():+.3f} SD on average, {np.abs(changes).mean():.3f} either way"
        print_result(f"The same face with {name} skin", summary)


@click.command()
@data_argument
@click.option("--shuffles", default=20, show_default=True)
@click.option("--recoloured", "count", default=80, show_default=True, help="How many faces.")
def main(data: Path, shuffles: int, count: int) -> None:
    dataset = load_mebeauty(data)
    scores = personal.load_starter().compute_scores(dataset.embeddings)
    report_group_means(dataset, data / "mebeauty" / "groups.csv", scores)
    report_skin_effect(dataset, scores, count)
    method, trials = personal.create_method(dataset.embeddings), list(dataset.iter_trials(shuffles))
    for binned_count in (0, 20):
        accuracies = (trial.measure_accuracy(method, slice(binned_count)) for trial in trials)
        print_result(f"Accuracy at {binned_count} faces", format_percent(accuracies))


if __name__ == "__main__":
    main()
