"""Rebuild the face detector's graph, which holds no weights, from YuNet's published file.

python -m tools.make_detector face_detection_yunet_2023mar.onnx

The published graph accepts only 640 x 640 pixels, and has twelve narrow outputs that are slow to
compute separately. This one accepts any multiple of 32, and references each weight by its offset in
that file.
"""

import itertools
from pathlib import Path

import click
import numpy as np
import onnx
from onnx import GraphProto, NodeProto, TensorProto, helper, numpy_helper
from onnx.external_data_helper import set_external_data

from beautydesk.faces import yuface_weights, yunet

# Of the published graph's convolutions, the last 24 are heads: four kinds at three strides.
TRUNK_CONVOLUTION_COUNT = 29
# `yuface` lists the pyramid's three pairs from the finest down, and the file from the coarsest up.
YUFACE_ORDER = [
    *range(23),
    27,
    28,
    25,
    26,
    23,
    24,
    *range(TRUNK_CONVOLUTION_COUNT, yuface_weights.CONVOLUTION_COUNT),
]


def create_weight_references(published: GraphProto, file: Path) -> list[TensorProto]:
    """Return external-data references to the convolutions' tensors in `file`.

    Also renames those tensors in `published`, following `yuface_weights.get_tensor_names`.
    """
    content, tensors = file.read_bytes(), {tensor.name: tensor for tensor in published.initializer}
    references = []
    for index, node in zip(YUFACE_ORDER, list_convolutions(published), strict=True):
        for slot, name in enumerate(yuface_weights.get_tensor_names(index), start=1):
            tensor = numpy_helper.from_array(numpy_helper.to_array(tensors[node.input[slot]]), name)
            set_external_data(
                tensor,
                yunet.WEIGHTS_FILE_NAME,
                content.index(tensor.raw_data),
                len(tensor.raw_data),
            )
            tensor.ClearField("raw_data")
            references.append(tensor)
            node.input[slot] = name
    return references


def list_convolutions(graph: GraphProto) -> list[NodeProto]:
    return [node for node in graph.node if node.op_type == "Conv"]


def merge_convolutions(nodes: list[NodeProto], source: str, target: str) -> list[NodeProto]:
    """Return the graph nodes of one convolution that computes the outputs of all `nodes`."""
    tensors = [f"{target}.weight", f"{target}.bias"]
    size = helper.get_node_attr_value(nodes[0], "kernel_shape")[0]
    groups = yunet.CHANNEL_COUNT if size > 1 else 1
    return [
        helper.make_node("Concat", [node.input[1] for node in nodes], [tensors[0]], axis=0),
        helper.make_node("Concat", [node.input[2] for node in nodes], [tensors[1]], axis=0),
        helper.make_node("Conv", [source, *tensors], [target], pads=[size // 2] * 4, group=groups),
    ]


def rebuild_graph(published: GraphProto, file: Path) -> GraphProto:
    """Return `published` with a variable input size and a single merged output."""
    weights = create_weight_references(published, file)
    heads = list_convolutions(published)[TRUNK_CONVOLUTION_COUNT:]
    trunk = list(itertools.takewhile(lambda node: node != heads[0], published.node))
    nodes = [helper.make_node("Cast", ["planes"], ["input"], to=TensorProto.FLOAT), *trunk]
    for level, stride in enumerate(yunet.STRIDES):
        pointwise, depthwise = heads[2 * level :: 6], heads[2 * level + 1 :: 6]
        nodes += merge_convolutions(pointwise, pointwise[0].input[0], f"mixed{stride}")
        nodes += merge_convolutions(depthwise, f"mixed{stride}", f"grid{stride}")
        nodes.append(helper.make_node("Reshape", [f"grid{stride}", "flat"], [f"cells{stride}"]))
    levels = [f"cells{stride}" for stride in yunet.STRIDES]
    nodes.append(helper.make_node("Concat", levels, ["cells"], axis=1))
    used = {name for node in nodes for name in node.input}
    return helper.make_graph(
        nodes,
        "yunet",
        [helper.make_tensor_value_info("planes", TensorProto.UINT8, [1, 3, "height", "width"])],
        [helper.make_tensor_value_info("cells", TensorProto.FLOAT, [yunet.CHANNEL_COUNT, "count"])],
        [
            *weights,
            *(tensor for tensor in published.initializer if tensor.name in used),
            numpy_helper.from_array(np.array([yunet.CHANNEL_COUNT, -1]), "flat"),
        ],
    )


@click.command()
@click.argument("file", type=click.Path(exists=True, path_type=Path))
def main(file: Path) -> None:
    published = onnx.load(file)
    model = helper.make_model(
        rebuild_graph(published.graph, file),
        opset_imports=published.opset_import,
        ir_version=published.ir_version,
    )
    yunet.GRAPH_PATH.write_bytes(model.SerializeToString())


if __name__ == "__main__":
    main()
