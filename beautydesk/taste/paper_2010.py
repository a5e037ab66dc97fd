"""The regressors of Gray, Yu, Xu and Gong (2010), section 3, on 128 px YCbCr faces."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from beautydesk.features.reduction import SlicedPca
from beautydesk.taste.preferences import Preferences
from beautydesk.taste.validation import Method
from beautydesk.util.arrays import Array
from beautydesk.util.progress import Progress, no_progress

_LAMBDA = 0.01
_BATCH_SIZE = 16
_TO_YCBCR = torch.tensor(
    [[0.299, 0.587, 0.114], [-0.168736, -0.331264, 0.5], [0.5, -0.418688, -0.081312]]
)


def to_ycbcr(images: Tensor) -> Tensor:
    """Convert RGB `images` in [0, 1] to centred YCbCr with a standard deviation near 1.

    The shape is (batch, 3, height, width).
    """
    converted = torch.einsum("oc,bchw->bohw", _TO_YCBCR.to(images), images - 0.5)
    return (4 * converted).contiguous(memory_format=torch.channels_last)


def _apply_stage(convolution: nn.Module, x: Tensor, pool: int) -> Tensor:
    """Apply `convolution`, max pooling and tanh. Pooling before tanh is equivalent and faster."""
    # tanh is the logistic function shifted to zero mean, which trains in far fewer steps.
    return torch.tanh(functional.max_pool2d(convolution(x), pool))


class SingleLayer(nn.Module):
    """48 filters of 9 x 9, pooled to 15 x 15."""

    size, epochs = 48 * 15 * 15, 8

    def __init__(self) -> None:
        super().__init__()
        self.filters = nn.Conv2d(3, 48, 9)

    def forward(self, x: Tensor) -> Tensor:
        return _apply_stage(self.filters, x, 8)


class TwoLayer(nn.Module):
    """16 filters on luminance and 8 on half-size chrominance, then 24 on both."""

    size, epochs = 24 * 14 * 14, 12

    def __init__(self) -> None:
        super().__init__()
        self.luma, self.chroma = nn.Conv2d(1, 16, 9), nn.Conv2d(2, 8, 5)
        self.second = nn.Conv2d(24, 24, 5)

    def forward(self, x: Tensor) -> Tensor:
        colour = _apply_stage(self.chroma, functional.avg_pool2d(x[:, 1:], 2), 1)
        return _apply_stage(
            self.second, torch.cat([_apply_stage(self.luma, x[:, :1], 2), colour], 1), 4
        )


class Multiscale(nn.Module):
    """Four stages; the first sees luminance, the others a smaller copy of the face as well.

    The paper gives the sizes only in its figure 2, so these are our own, chosen to come near its
    2,974 parameters.
    """

    size, epochs = 12 * 6 * 6, 40

    def __init__(self) -> None:
        super().__init__()
        self.first = nn.Conv2d(1, 6, 5)
        self.later = nn.ModuleList([nn.Conv2d(9, 6, 3), nn.Conv2d(9, 8, 3), nn.Conv2d(11, 12, 3)])

    def forward(self, x: Tensor) -> Tensor:
        maps = _apply_stage(self.first, x[:, :1], 2)
        for convolution in self.later:
            smaller = functional.adaptive_avg_pool2d(x, maps.shape[-1])
            maps = _apply_stage(convolution, torch.cat([maps, smaller], 1), 2)
        return maps


NETWORKS: dict[str, Callable[[], SingleLayer | TwoLayer | Multiscale]] = {
    "single-layer": SingleLayer,
    "two-layer": TwoLayer,
    "multiscale": Multiscale,
}


class Regressor(nn.Module):
    """y = w . features(I) + b, from RGB faces in 0 to 1."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.features = NETWORKS[name]()
        self.output = nn.Linear(self.features.size, 1)

    def forward(self, images: Tensor) -> Tensor:
        maps = self.features(to_ycbcr(images)).flatten(1)
        return self.output(maps)[:, 0]


def train_network(
    name: str, images: Array, ratings: Array, progress: Progress = no_progress
) -> Regressor:
    """Train the network `name` by SGD on equation 4, with standardised `ratings`."""
    generator = torch.Generator().manual_seed(0)
    network = Regressor(name)
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d | nn.Linear) and layer.bias is not None:
            nn.init.kaiming_normal_(layer.weight, nonlinearity="linear", generator=generator)
            nn.init.zeros_(layer.bias)
    nn.init.zeros_(network.output.weight)
    targets = torch.tensor((ratings - ratings.mean()) / (ratings.std() or 1), dtype=torch.float32)
    batches = [
        rows
        for _ in range(network.features.epochs)
        for rows in torch.randperm(len(targets), generator=generator).split(_BATCH_SIZE)
    ]
    learning_rates = [3e-3, 1 / network.features.size]
    groups = [{"params": part.parameters()} for part in (network.features, network.output)]
    optimiser = torch.optim.Adam(groups)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, learning_rates, total_steps=len(batches)
    )
    for step, rows in enumerate(batches):
        progress(f"Training the {name} network", step, len(batches))
        faces = _to_tensor(images[rows.numpy()])
        errors = network(faces.flip(3) if step % 2 else faces) - targets[rows]
        penalty = _LAMBDA * network.output.weight.square().sum() / len(targets)
        optimiser.zero_grad()
        (errors.square().mean() + penalty).backward()
        optimiser.step()
        schedule.step()
    return network.eval().requires_grad_(False)


def predict_scores(network: Regressor, images: Array) -> Array:
    batches = np.array_split(images, -(-len(images) // _BATCH_SIZE))
    return np.concatenate([network(_to_tensor(batch)).numpy() for batch in batches])


def create_network_method(name: str, images: Array, progress: Progress = no_progress) -> Method:
    """Return a `Method` that trains the network `name` on rows of `images`."""

    def fit_and_predict(training: Array, preferences: Preferences, test: Array) -> Array:
        network = train_network(name, images[training], preferences.ratings, progress)
        return predict_scores(network, images[test])

    return fit_and_predict


def create_eigenface_method(images: Array) -> Method:
    """Return a `Method` that solves equation 4 exactly on up to 100 training eigenfaces."""
    from sklearn.linear_model import Ridge

    flat = to_ycbcr(_to_tensor(images)).flatten(1).numpy()

    def fit_and_predict(training: Array, preferences: Preferences, test: Array) -> Array:
        # A lambda of 0.01 barely regularises few faces.
        component_count = min(100, len(training) // 4)
        reduced = SlicedPca(flat[training], slice_count=1, axis_count=component_count)(flat).astype(
            float
        )
        model = Ridge(_LAMBDA).fit(reduced[training], preferences.ratings)
        return np.asarray(model.predict(reduced[test]))

    return fit_and_predict


def _to_tensor(images: Array) -> Tensor:
    return torch.from_numpy(images).permute(0, 3, 1, 2) / 255
