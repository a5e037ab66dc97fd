import os
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest

from beautydesk.faces.align import unpack_crop
from beautydesk.features.siglip import POOLED_SLICE, Encoding, to_network_input
from beautydesk.models import files, merging, network, quantise
from beautydesk.models.runtime import Models
from beautydesk.util import inference
from beautydesk.util.progress import no_progress


def test_corrupt_int8_model_is_derived_again(models, monkeypatch):
    shared_directory = Path(os.environ["BEAUTYDESK_MODELS"])
    monkeypatch.delenv("BEAUTYDESK_MODELS")
    directory = files.get_model_directory()
    shutil.copy(shared_directory / files.SIGLIP.name, directory)
    (directory / "siglip-int8-3-e74d0d551afcb01b.onnx").write_bytes(b"from release 1.3.0")
    source = next(shared_directory.glob("siglip-int8-*/graph.onnx")).parent
    copy = shutil.copytree(source, directory / source.name)
    Models().load_encoder()(crop := np.random.default_rng(0).random((1, 3, 224, 224), np.float32))
    with (copy / "graph.weights").open("r+b") as file:  # After its digest has been cached.
        file.seek(50_000_000)
        file.write(bytes(1_000_000))
    embeddings = [each.load_encoder()(crop).embedding for each in (Models(), models)]
    assert np.corrcoef(embeddings)[0, 1] > 0.999
    assert [path.is_dir() for path in directory.glob("siglip-int8-*")] == [True]


@pytest.fixture
def crops(workspace, faces):
    packed = workspace.get_crops([face.key for face in faces[10:16]])
    return np.concatenate([to_network_input(unpack_crop(jpeg)) for jpeg in packed.values()])


def test_network_matches_reference_except_for_token_merging(crops):
    import torch
    from transformers import SiglipVisionConfig, SiglipVisionModel

    siglip = network.load_network(files.fetch_model(files.SIGLIP, no_progress))
    with torch.device("meta"):
        reference = SiglipVisionModel(SiglipVisionConfig(num_hidden_layers=11))
    reference.load_state_dict(siglip.state_dict(), assign=True)
    reference.embeddings.position_ids = torch.arange(merging.GRID_SIDE**2)[None]
    batch = torch.from_numpy(crops[:2])
    with torch.no_grad():
        reference_output = reference(2 * batch - 1, output_hidden_states=True)
    merged, tokens = siglip.forward_with_tokens(batch)
    assert (
        torch.cosine_similarity(merged[:, POOLED_SLICE], reference_output.pooler_output).min()
        > 0.96
    )
    for index, layer in enumerate((4, 7)):
        expected = torch.nn.functional.layer_norm(reference_output.hidden_states[layer], (768,))
        assert torch.allclose(tokens[:, index], expected, atol=0.01)
    siglip.set_merge_pattern(np.eye(merging.GRID_SIDE**2, dtype=np.float32))
    assert (
        torch.cosine_similarity(
            siglip(batch)[:, POOLED_SLICE], reference_output.pooler_output
        ).min()
        > 0.99999
    )


def encode_in_torch(siglip, crop):
    import torch

    embeddings, tokens = siglip.forward_with_tokens(torch.from_numpy(crop))
    return Encoding(embeddings[0].numpy(), tokens[0].numpy())


def test_int8_network_matches_float32(models, crops):
    float_network = network.load_network(files.fetch_model(files.SIGLIP, no_progress))
    pairs = [
        (encode_in_torch(float_network, crop[None]), models.load_encoder()(crop[None]))
        for crop in crops
    ]
    for field_name in Encoding._fields:
        values = np.array(
            [[getattr(encoding, field_name).ravel() for encoding in pair] for pair in pairs]
        )
        for first, second in values - values.mean(0):
            assert np.corrcoef(first, second)[0, 1] > 0.96


def test_filled_graph_matches_the_torch_definition(crops, tmp_path):
    weights_path = files.fetch_model(files.SIGLIP, no_progress)
    quantise.write_float_model(weights_path, tmp_path / "float.onnx")
    embedding, tokens = inference.create_session(tmp_path / "float.onnx").run(
        None, {"crop": crops[:1]}
    )
    expected = encode_in_torch(network.load_network(weights_path), crops[:1])
    np.testing.assert_allclose(embedding, expected.embedding, atol=1e-4)
    np.testing.assert_allclose(tokens, expected.tokens, atol=1e-2)


def test_shipped_graph_holds_no_weights():
    graph = onnx.load(quantise.GRAPH_PATH).graph
    assert {initializer.raw_data for initializer in graph.initializer} == {b""}
    constants = [node.attribute[0].t for node in graph.node if node.op_type == "Constant"]
    for values in map(onnx.numpy_helper.to_array, constants):
        assert len(np.unique(values)) < 10  # Shapes and merge patterns; weights are all distinct.


def test_every_token_is_merged_exactly_once():
    assert (merging.build_membership_matrix().sum(0) == 1).all()
    assert merging.build_region_weights().sum(1) == pytest.approx(1)
