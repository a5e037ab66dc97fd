"""Rebuild SigLIP's ONNX graph, which holds no weights, from the torch definition.

python -m tools.make_siglip_graph

This is the only use of torch's ONNX exporter. `models/quantise.py` fills in the weights on the
user's machine.
"""

import io

import onnx
import torch
from onnx import numpy_helper
from torch import Tensor, nn

from beautydesk.faces.align import CROP_SIZE
from beautydesk.models import files, network, quantise
from beautydesk.util.progress import no_progress


class SingleCropEncoder(nn.Module):
    """Maps a batch of one crop to its embedding and its tokens, without the batch axis."""

    def __init__(self, siglip: network.Siglip) -> None:
        super().__init__()
        self.siglip = siglip

    def forward(self, crop: Tensor) -> tuple[Tensor, Tensor]:
        embeddings, tokens = self.siglip.forward_with_tokens(crop)
        return embeddings[0], tokens[0]


def export_model(siglip: network.Siglip) -> onnx.ModelProto:
    torch.onnx.export(
        SingleCropEncoder(siglip),
        (torch.zeros(1, 3, CROP_SIZE, CROP_SIZE),),
        buffer := io.BytesIO(),
        input_names=["crop"],
        opset_version=20,
        dynamo=False,
    )
    return onnx.load_from_string(buffer.getvalue())


def strip_weights(graph: onnx.GraphProto, tensors: dict[str, Tensor]) -> None:
    """Rename each initializer of `graph` to the key of its value in `tensors`, and clear its data.

    The match is by value, because constant folding discards the names of transposed weights.
    """
    new_names = {}
    for initializer in graph.initializer:
        value = torch.tensor(numpy_helper.to_array(initializer))
        (name,) = (name for name, tensor in tensors.items() if torch.equal(tensor, value))
        new_names[initializer.name] = name
        initializer.name = name
        initializer.ClearField("raw_data")
    for node in graph.node:
        node.input[:] = [new_names.get(name, name) for name in node.input]


def main() -> None:
    siglip = quantise.load_calibrated_network(files.fetch_model(files.SIGLIP, no_progress))
    model = export_model(siglip)
    strip_weights(model.graph, quantise.collect_initializers(siglip))
    onnx.save(model, quantise.GRAPH_PATH)


if __name__ == "__main__":
    main()
