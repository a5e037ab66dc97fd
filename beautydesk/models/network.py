"""SigLIP's vision tower in torch, from which the int8 file is also derived.

Attribute names follow the published checkpoint, whose tensors are stored in name order.

The backward pass, which only morphs use, holds attention fixed and damps the MLP branches. That
gradient is less specific to this model: an independent model measures a larger gain in the result.
"""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from beautydesk.models import merging
from beautydesk.util.arrays import Array

_MLP_GRADIENT_SCALE = 0.7
_WIDTH = 768
_HEAD_COUNT = 12
_DEPTH = 12
_TOKEN_LAYERS = (4, 7)
_POOLED_LAYERS = (10, 11)
# These give the embedding's two parts similar variance, with a total of about 1.
_TOKEN_SCALE = 0.0197
_HEAD_SCALE = 1.1


def _create_layer_norm() -> nn.LayerNorm:
    return nn.LayerNorm(_WIDTH, eps=1e-6)


class _Mlp(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.fc1, self.fc2 = nn.Linear(_WIDTH, 4 * _WIDTH), nn.Linear(4 * _WIDTH, _WIDTH)

    def forward(self, x: Tensor) -> Tensor:
        # The two forms differ by less than bf16's precision, and the exact one is faster in bf16.
        approximation = "none" if x.dtype == torch.bfloat16 else "tanh"
        return self.fc2(functional.gelu(self.fc1(x), approximate=approximation))


class _SelfAttention(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.q_proj, self.k_proj, self.v_proj, self.out_proj = (
            nn.Linear(_WIDTH, _WIDTH) for _ in range(4)
        )

    def forward(self, x: Tensor, log_sizes: Tensor | None) -> Tensor:
        query, key, value = (
            project(x).unflatten(2, (_HEAD_COUNT, _WIDTH // _HEAD_COUNT)).transpose(1, 2)
            for project in (self.q_proj, self.k_proj, self.v_proj)
        )
        attended = functional.scaled_dot_product_attention(
            query.detach(), key.detach(), value, log_sizes
        )
        return self.out_proj(attended.transpose(1, 2).flatten(2))


class Layer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layer_norm1, self.self_attn = _create_layer_norm(), _SelfAttention()
        self.layer_norm2, self.mlp = _create_layer_norm(), _Mlp()

    def forward(self, x: Tensor, log_sizes: Tensor | None) -> Tensor:
        x = x + self.self_attn(self.layer_norm1(x), log_sizes)
        residual = self.mlp(self.layer_norm2(x))
        if residual.requires_grad:
            residual.register_hook(lambda gradient: _MLP_GRADIENT_SCALE * gradient)
        return x + residual


class _Embeddings(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.patch_embedding = nn.Conv2d(3, _WIDTH, 16, 16)
        self.position_embedding = nn.Embedding(merging.GRID_SIDE**2, _WIDTH)

    def forward(self, images: Tensor) -> Tensor:
        return (
            self.patch_embedding(images).flatten(2).transpose(1, 2) + self.position_embedding.weight
        )


class _Head(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.probe = nn.Parameter(torch.empty(1, 1, _WIDTH))
        self.attention = nn.MultiheadAttention(_WIDTH, _HEAD_COUNT)
        self.layernorm, self.mlp = _create_layer_norm(), _Mlp()

    def forward(self, tokens: Tensor, log_sizes: Tensor) -> Tensor:
        probe = self.probe.repeat(1, len(tokens), 1)
        # Unless they are contiguous, bf16 copies the weights for every token.
        tokens = tokens.transpose(0, 1).contiguous()
        x = self.attention(probe, tokens, tokens, need_weights=False, attn_mask=log_sizes)[0][0]
        return x + self.mlp(self.layernorm(x))


class Siglip(nn.Module):
    """Maps crops (batch x 3 x 224 x 224, from 0 to 1) to embeddings."""

    averaging: Tensor
    log_sizes: Tensor
    regions: Tensor
    merged_regions: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.embeddings = _Embeddings()
        self.encoder = nn.ModuleDict({"layers": nn.ModuleList(Layer() for _ in range(_DEPTH))})
        self.post_layernorm, self.head = _create_layer_norm(), _Head()

    def set_merge_pattern(self, membership: Array) -> None:
        """Register the merge buffers for `membership`, as from `build_membership_matrix`."""
        sizes = membership.sum(1)
        probe = self.head.probe
        for name, values, dtype in (
            ("averaging", membership / sizes[:, None], probe.dtype),
            # A merged token receives as much attention as its source tokens would in total.
            ("log_sizes", np.log(sizes)[None], probe.dtype),
            ("regions", merging.build_region_weights(), torch.float32),
            ("merged_regions", merging.build_region_weights() @ membership.T, torch.float32),
        ):
            tensor = torch.from_numpy(values).to(probe.device, dtype)
            self.register_buffer(name, tensor, persistent=False)

    def forward(self, crops: Tensor) -> Tensor:
        embeddings, _ = self.forward_with_tokens(crops)
        return embeddings

    def forward_with_tokens(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        """Return the embeddings, and each crop's tokens as described in `Encoding`."""
        x = self.embeddings((2 * crops - 1).to(self.head.probe.dtype))
        log_sizes = None
        tokens, pooled = [], []
        for depth, layer in enumerate(self.encoder["layers"], start=1):  # type: ignore[arg-type, var-annotated]
            x = layer(x, log_sizes)
            if depth in _TOKEN_LAYERS:
                tokens.append(functional.layer_norm(x.float(), (_WIDTH,)))
            if depth in _POOLED_LAYERS:
                pooled.append(functional.layer_norm(x.float(), (_WIDTH,)))
            if depth == merging.MERGE_AFTER_LAYER:
                x = self._merge_tokens(x)
                log_sizes = self.log_sizes
        # The last layer before the merge restores some of the detail that the merge loses.
        means = self.merged_regions @ (pooled[0] + pooled[1]) + 2 * (self.regions @ tokens[-1])
        head_output = self.head(self.post_layernorm(x), self.log_sizes)
        summary = functional.normalize(head_output.float()) * _HEAD_SCALE
        embeddings = torch.cat([means.flatten(1) * _TOKEN_SCALE, summary], dim=1)
        return embeddings, torch.stack(tokens, dim=1)

    def _merge_tokens(self, x: Tensor) -> Tensor:
        """Average the tokens, preserving their mean norm so that later layers' effect is equal."""
        means = self.averaging @ x
        norms = self.averaging @ x.norm(dim=2, keepdim=True)
        return means * (norms / means.norm(dim=2, keepdim=True))


class _SkipRandomInitialisation(TorchFunctionMode):
    """Skips random fills, which on the meta device import SymPy and so double the load time."""

    def __torch_function__(
        self, func: Any, types: Any, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        if func.__name__.endswith(("uniform_", "normal_")):
            return None
        return func(*args, **(kwargs or {}))


def load_network(weights: Path, dtype: torch.dtype = torch.float32, device: str = "cpu") -> Siglip:
    """Load the vision tower from the raw float32 file `weights`, in evaluation mode."""
    with torch.device("meta"), _SkipRandomInitialisation():
        network = Siglip()
    flat_weights = torch.from_numpy(np.memmap(weights, "<f4", mode="c"))
    meta_tensors = sorted(network.state_dict().items())
    chunks = flat_weights.split([meta_tensor.numel() for _, meta_tensor in meta_tensors])
    # The head works almost as well on layer 11 as on layer 12, with 8% less computation.
    del network.encoder["layers"][_POOLED_LAYERS[-1] :]  # type: ignore[operator]
    required_state = network.state_dict()
    state = {
        name: chunk.reshape(meta_tensor.shape).to(device, dtype, copy=True)
        for (name, meta_tensor), chunk in zip(meta_tensors, chunks, strict=True)
        if name in required_state
    }
    network.load_state_dict(state, assign=True)
    network.set_merge_pattern(merging.build_membership_matrix())
    return network.eval().requires_grad_(False)


def select_fastest_dtype(device: str) -> torch.dtype:
    """Return bf16 on a CPU with native support, and otherwise float32.

    bf16 is three times faster with native support, and far slower without.
    """
    capabilities = torch.cpu.get_capabilities()
    has_native_bf16 = capabilities.get("avx512_bf16") or capabilities.get("amx_bf16")
    return torch.bfloat16 if device == "cpu" and has_native_bf16 else torch.float32
