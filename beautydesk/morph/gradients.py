"""Gradients of a score with respect to a crop's pixels: via SigLIP or a 2010 network."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from beautydesk.features import views
from beautydesk.morph.descent import ScoreGradient
from beautydesk.taste.taste import Taste


def build_siglip_gradient(siglip: nn.Module, taste: Taste) -> ScoreGradient:
    """Return a function that differentiates the score of `taste` through `siglip`."""
    device = next(siglip.parameters()).device

    def sum_scores(crops: Tensor) -> Tensor:
        embeddings = siglip(crops.to(device)).cpu()
        gradients = np.stack(
            [taste.compute_gradient(embedding) for embedding in embeddings.detach().numpy()]
        )
        return (embeddings * torch.from_numpy(gradients)).sum()

    return _differentiate_score(sum_scores)


def build_regressor_gradient(regressor: nn.Module) -> ScoreGradient:
    """Return a function that differentiates the output of `regressor` on a zoomed crop."""

    def sum_scores(crops: Tensor) -> Tensor:
        view = torch.eye(2, 3).expand(len(crops), 2, 3) / views.ZOOM
        grid = functional.affine_grid(view, [len(crops), 3, *[2 * views.SIDE] * 2], False)
        close_ups = functional.grid_sample(crops, grid, align_corners=False)
        return regressor(functional.avg_pool2d(close_ups, 2)).sum()

    return _differentiate_score(sum_scores)


def _differentiate_score(sum_scores: Callable[[Tensor], Tensor]) -> ScoreGradient:
    return lambda crops: torch.autograd.grad(sum_scores(crops.requires_grad_()), crops)[0]
