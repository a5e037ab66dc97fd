"""Train the landmarker in torch. `faces/landmarker.py` runs the result without torch."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from beautydesk.faces import landmarker, landmarks
from beautydesk.faces.landmarker import BLOCK_COUNT, GRID_SIZE, PATCH_CENTRES, PATCH_SIZE
from beautydesk.util.arrays import Array

_TOKEN_AXES, _WIDTH, _SHAPE_AXES = 384, 128, 100
_EPOCHS, _BATCH_SIZE = 18, 4
_LEARNING_RATE, _WEIGHT_DECAY, _DROPOUT = 4e-3, 0.1, 0.1
_SUPERVISION_SIGMA = 13.0  # Pixels. Each patch this near a landmark must predict it alone.
_NON_CONTOUR_WEIGHT = 0.3  # The loss weight of landmarks on no visible contour.


class _VotingNetwork(nn.Module):
    def __init__(self, mean_shape: Array) -> None:
        super().__init__()
        self.projection = nn.Linear(_TOKEN_AXES, _WIDTH, bias=False)
        self.position_bias = nn.Parameter(torch.zeros(GRID_SIZE**2, _WIDTH))
        self.depthwise = nn.ModuleList(
            nn.Conv2d(_WIDTH, _WIDTH, 3, padding=1, groups=_WIDTH) for _ in range(BLOCK_COUNT)
        )
        self.pointwise = nn.ModuleList(
            nn.Linear(_WIDTH, _WIDTH, bias=False) for _ in range(BLOCK_COUNT)
        )
        self.head = nn.Linear(_WIDTH, 3 * landmarks.LANDMARK_COUNT)
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)
        self.distance_prior = torch.tensor(
            landmarker.compute_log_proximity(mean_shape, landmarker.VOTE_SIGMA)
        )

    def forward(self, tokens: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return each patch's attention and its x and y votes, all batch x patches x landmarks."""
        hidden = self.projection(functional.dropout(tokens, _DROPOUT)) + self.position_bias
        for depthwise, pointwise in zip(self.depthwise, self.pointwise, strict=True):
            mixed = depthwise(hidden.unflatten(1, (GRID_SIZE, GRID_SIZE)).permute(0, 3, 1, 2))
            hidden = hidden + pointwise(mixed.permute(0, 2, 3, 1).flatten(1, 2).relu())
        logits, offset_x, offset_y = self.head(hidden).chunk(3, dim=2)
        x, y = torch.tensor(PATCH_CENTRES).T[..., None]
        return (
            (logits + self.distance_prior).softmax(1),
            offset_x * PATCH_SIZE + x,
            offset_y * PATCH_SIZE + y,
        )


def _compute_loss(
    attention: Tensor, x: Tensor, y: Tensor, targets: Tensor, landmark_weights: Tensor
) -> Tensor:
    true_x, true_y = targets[:, None].unbind(3)
    centre_x, centre_y = torch.tensor(PATCH_CENTRES).T[..., None]
    distance = (centre_x - true_x) ** 2 + (centre_y - true_y) ** 2
    proximity = (-distance / (2 * _SUPERVISION_SIGMA**2)).softmax(1)
    error_x, error_y = x - true_x, y - true_y
    pooled_error = (attention * error_x).sum(1).abs() + (attention * error_y).sum(1).abs()
    patch_error = ((proximity + attention) * (error_x.abs() + error_y.abs())).sum(1)
    return ((pooled_error + 0.25 * patch_error) * landmark_weights).mean()


def _load_tokens(example: Path) -> Tensor:
    return torch.tensor(np.hstack(np.load(example)["tokens"])).float()


def _fit_token_axes(examples: list[Path]) -> tuple[Tensor, Tensor]:
    """Return the tokens' mean and a projection onto their partly whitened principal axes."""
    sample = torch.cat([_load_tokens(example) for example in examples[:: len(examples) // 200]])
    variances, axes = torch.linalg.eigh(torch.cov(sample.T))
    top_variances = variances[-_TOKEN_AXES:]
    return sample.mean(0), axes[:, -_TOKEN_AXES:] / top_variances**0.35


def fit_weights(examples: list[Path], epochs: int = _EPOCHS) -> dict[str, Array]:
    """Train on the `.npz` files in `examples`, and return the landmarker's weights by name."""
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    mean, axes = _fit_token_axes(examples)
    tokens = torch.stack([(_load_tokens(example) - mean) @ axes for example in examples])
    shapes = np.array([np.load(example)["points"] for example in examples], np.float32)
    landmark_weights = torch.full([landmarks.LANDMARK_COUNT], _NON_CONTOUR_WEIGHT)
    landmark_weights[landmarks.CONTOURS] = 1
    network = _VotingNetwork(shapes.mean(0))
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=_WEIGHT_DECAY, fused=True)
    batches = [
        rows for _ in range(epochs) for rows in torch.randperm(len(tokens)).split(_BATCH_SIZE)
    ]
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, _LEARNING_RATE, len(batches), pct_start=0.05
    )
    for rows in batches:
        optimiser.zero_grad()
        _compute_loss(
            *network(tokens[rows]), torch.tensor(shapes)[rows], landmark_weights
        ).backward()
        optimiser.step()
        schedule.step()
    return _export_weights(network.requires_grad_(False), mean, axes, shapes)


def _export_weights(
    network: _VotingNetwork, mean: Tensor, axes: Tensor, shapes: Array
) -> dict[str, Array]:
    projection = axes @ network.projection.weight.T
    weights = {
        "read": projection.reshape(2, -1, _WIDTH),
        "read_bias": network.position_bias - mean @ projection,
        "mix": torch.stack(
            [depthwise.weight[:, 0].permute(1, 2, 0) for depthwise in network.depthwise]
        ),
        "mix_bias": torch.stack([depthwise.bias for depthwise in network.depthwise]),
        "blend": torch.stack([pointwise.weight.T for pointwise in network.pointwise]),
        "vote": network.head.weight.T,
        "vote_bias": network.head.bias,
    }
    flat = shapes.reshape(len(shapes), -1)
    shape_axes = np.linalg.svd(flat - flat.mean(0), full_matrices=False).Vh[:_SHAPE_AXES]
    return {
        **{name: values.half().contiguous().numpy() for name, values in weights.items()},
        "usual_shape": flat.mean(0),
        "shape_axes": shape_axes.astype(np.float16),
    }
