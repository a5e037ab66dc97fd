"""Evaluate a morph independently with DINOv2-small, which the product does not use."""

import functools
from typing import NamedTuple

import cv2
import numpy as np
import torch
from sklearn.linear_model import RidgeCV
from transformers import AutoModel

from beautydesk.faces import align
from beautydesk.features.lab import to_lab
from beautydesk.util.arrays import Array, Pixels
from benchmarks.common import WORK_DIRECTORY, RatedDataset

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
GRID = 16
INNER_PATCHES = np.s_[4:14, 4:12]
INNER_PIXELS = np.s_[56:196, 56:168]
CHEEKS_AND_NOSE = np.s_[118:152, 76:148]


class MorphMetrics(NamedTuple):
    score: float
    """Ridge prediction of the mean rating, in standard deviations of the predictions."""
    patch_distance: float
    """The mean cosine distance from the inner patches to the nearest patch of a real face."""
    chroma_noise: float
    """The mean magnitude of a*b* detail between blurs of 1.5 and 8 px."""
    lightness: float
    """L* of the cheeks and nose."""


class MorphEvaluator:
    def __init__(self, dataset: RatedDataset, rows: Array) -> None:
        cache_path = WORK_DIRECTORY / "judge.npz"
        if not cache_path.exists():
            keys = [dataset.faces[row].key for row in rows]
            crops = dataset.workspace.get_crops(keys)
            summaries, patches = zip(
                *(extract_dino_features(align.unpack_crop(crops[k])) for k in keys), strict=True
            )
            np.savez(cache_path, summaries=summaries, patches=np.float16(patches))
        with np.load(cache_path) as cached:
            self._ridge = RidgeCV(np.logspace(1, 4, 7)).fit(
                cached["summaries"], dataset.mean_ratings[rows]
            )
            self._score_std = self._ridge.predict(cached["summaries"]).std()
            self._real_patches = np.concatenate(cached["patches"], dtype=np.float32)

    def __call__(self, crop: Pixels) -> MorphMetrics:
        summary, patches = extract_dino_features(crop)
        lab = to_lab(crop)
        fine, coarse = (cv2.GaussianBlur(lab[..., 1:], (0, 0), sigma) for sigma in (1.5, 8))
        return MorphMetrics(
            score=self._ridge.predict([summary])[0] / self._score_std,
            patch_distance=1 - (patches @ self._real_patches.T).max(1).mean(),
            chroma_noise=np.linalg.norm(fine - coarse, axis=2)[INNER_PIXELS].mean() + 1e-3,
            lightness=lab[CHEEKS_AND_NOSE][..., 0].mean(),
        )


@functools.cache
def _load_model() -> torch.nn.Module:
    return AutoModel.from_pretrained("facebook/dinov2-small").eval()


def extract_dino_features(crop: Pixels) -> tuple[Array, Array]:
    """Return a global feature vector of `crop` and its normalised inner patch features."""
    normalised = torch.tensor((crop / 255 - MEAN) / STD).float().permute(2, 0, 1)
    with torch.no_grad():
        tokens = _load_model()(normalised[None]).last_hidden_state[0]
    class_token, patches = tokens[0], tokens[1:]
    inner = patches.reshape(GRID, GRID, -1)[INNER_PATCHES].flatten(0, 1)
    summary = torch.cat([class_token, patches.mean(0)])
    return summary.numpy(), torch.nn.functional.normalize(inner).numpy()
