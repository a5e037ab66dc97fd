"""Derive the int8 network that ranks photos on a CPU from the torch definition."""

import logging
from pathlib import Path

import onnx
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from torch import Tensor, nn

from beautydesk.features.siglip import load_calibration_inputs
from beautydesk.models import network
from beautydesk.util import inference, resources

GRAPH_PATH = resources.DIRECTORY / "siglip-graph.onnx"
"""The float32 graph from tools/make_siglip_graph.py. Its initializers have shapes but no data."""


class _SmoothedLinear(nn.Module):
    """A linear layer whose input channels are first scaled to a similar range (SmoothQuant).

    int8 has one scale per input, so a few outlier channels would leave the rest no precision.
    """

    def __init__(self, linear: nn.Linear, peaks: Tensor) -> None:
        super().__init__()
        self.linear = linear
        self.scale = nn.Buffer(_compute_smoothing_scale(peaks, linear))
        linear.weight.div_(self.scale)

    def forward(self, x: Tensor) -> Tensor:
        return self.linear(x * self.scale)


def _compute_smoothing_scale(peaks: Tensor, *consumers: nn.Linear) -> Tensor:
    weight_peaks = torch.cat([consumer.weight for consumer in consumers]).abs().amax(0)
    scale = weight_peaks**0.4 / peaks.clamp(min=float(peaks.median())) ** 0.6
    return scale / scale.median()


def _smooth_activations(siglip: network.Siglip, crops: Tensor) -> None:
    layers = [module for module in siglip.modules() if isinstance(module, network.Layer)]
    activations: dict[nn.Module, Tensor] = {}
    hooks = [
        linear.register_forward_pre_hook(
            lambda module, x: activations.update({module: x[0].flatten(0, 1)})
        )
        for layer in layers
        for linear in (layer.self_attn.q_proj, layer.mlp.fc1, layer.mlp.fc2)
    ]
    siglip(crops)
    for hook in hooks:
        hook.remove()
    for layer in layers:
        attention, mlp = layer.self_attn, layer.mlp
        # After a normalisation, the shift and scale fold into the layers on either side for free.
        for norm, consumers in (
            (layer.layer_norm1, (attention.q_proj, attention.k_proj, attention.v_proj)),
            (layer.layer_norm2, (mlp.fc1,)),
        ):
            inputs = activations[consumers[0]]
            shift = inputs.mean(0)
            scale = _compute_smoothing_scale((inputs - shift).abs().amax(0), *consumers)
            norm.weight.mul_(scale)
            norm.bias.sub_(shift).mul_(scale)
            for consumer in consumers:
                consumer.bias.add_(consumer.weight @ shift)
                consumer.weight.div_(scale)
        mlp.fc2 = _SmoothedLinear(mlp.fc2, activations[mlp.fc2].abs().amax(0))  # type: ignore[assignment]


def load_calibrated_network(weights_path: Path) -> network.Siglip:
    """Load SigLIP and equalise its activation ranges on the first four sample faces."""
    siglip = network.load_network(weights_path)
    _smooth_activations(siglip, torch.from_numpy(load_calibration_inputs()))
    return siglip


def collect_initializers(siglip: network.Siglip) -> dict[str, Tensor]:
    """Return, by name, every view of the weights of `siglip` that the graph may refer to."""
    tensors = dict(siglip.state_dict())
    # The head's attention applies its packed input projection in two parts.
    for name in ("head.attention.in_proj_weight", "head.attention.in_proj_bias"):
        parts = tensors.pop(name).tensor_split([siglip.head.attention.embed_dim])
        tensors[f"{name}.query"], tensors[f"{name}.key_value"] = parts
    return tensors | {f"{name}.T": tensor.T for name, tensor in tensors.items() if tensor.ndim == 2}


def write_float_model(weights_path: Path, output_path: Path) -> None:
    """Fill the graph's initializers from `weights_path`, and save the model to `output_path`."""
    tensors = collect_initializers(load_calibrated_network(weights_path))
    model = onnx.load(GRAPH_PATH)
    for initializer in model.graph.initializer:
        initializer.raw_data = tensors[initializer.name].numpy().tobytes()
    onnx.save(model, output_path)


def quantise_network(weights_path: Path, graph_path: Path, work_directory: Path) -> None:
    """Write the int8 model of `weights_path` to `graph_path` and a weights file beside it.

    Intermediate files are left in `work_directory`. It takes several seconds and much memory, so
    run it in a separate process.
    """
    logging.disable()
    float_path, unfused_path = work_directory / "float.onnx", work_directory / "unfused.onnx"
    write_float_model(weights_path, float_path)
    quantize_dynamic(
        float_path,
        unfused_path,
        op_types_to_quantize=["MatMul"],
        weight_type=QuantType.QInt8,
        per_channel=True,
        reduce_range=True,  # Full-range weights overflow on x86 processors without VNNI.
    )
    inference.save_optimised_model(unfused_path, graph_path)
