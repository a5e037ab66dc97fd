"""CPU fallback. The "meta" device simulates a faulty GPU, and "cpu:0" a working one."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from beautydesk.models import gpu
from beautydesk.models.runtime import Models

CROP = np.random.default_rng(0).random((1, 3, 224, 224), np.float32)


def get_device(models):
    return models.run_with_network(lambda siglip: next(siglip.parameters()).device.type)


@pytest.fixture
def gpu_models(models, monkeypatch):
    monkeypatch.setattr(gpu, "find_device", lambda: "cpu:0")
    return Models()


def run_python(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.check_output(command, env=os.environ | environment, text=True).strip()


def test_unusable_gpu_is_tried_once(models, monkeypatch):
    attempts = []
    monkeypatch.setattr(gpu, "find_device", lambda: attempts.append("meta") or "meta")
    new_models = Models()
    assert [get_device(new_models), get_device(new_models)] == ["cpu", "cpu"]
    assert attempts == ["meta"]


def test_morph_falls_back_to_cpu_on_gpu_out_of_memory(gpu_models):
    import torch

    def raise_out_of_memory(*arguments):
        failures.append("full")
        raise torch.OutOfMemoryError("CUDA out of memory")

    def embed_crop(siglip):
        return siglip(torch.from_numpy(CROP))[0].numpy()

    failures, before = [], gpu_models.run_with_network(embed_crop)
    gpu_models.load_network().embeddings.register_forward_pre_hook(raise_out_of_memory)
    for _ in range(2):
        assert np.corrcoef(gpu_models.run_with_network(embed_crop), before)[0, 1] > 0.99
    assert failures == ["full"]


def test_ranking_embedding_is_identical_while_morph_holds_gpu(models, gpu_models):
    expected = models.load_encoder()(CROP).embedding
    with ThreadPoolExecutor() as pool:

        def simulate_morph(siglip):
            return pool.submit(gpu_models.load_encoder(), CROP).result(timeout=60).embedding

        assert np.array_equal(gpu_models.run_with_network(simulate_morph), expected)


def test_gpu_with_incorrect_output_is_not_used(gpu_models, monkeypatch):
    from beautydesk.models import network

    def load_faulty_network(*arguments, load=network.load_network):
        loaded = load(*arguments)
        if "cpu:0" in arguments:
            loaded.encoder["layers"][3].mlp.register_forward_hook(lambda _, __, result: -result)
            faulty_networks.append(loaded)
        return loaded

    faulty_networks = []
    monkeypatch.setattr(network, "load_network", load_faulty_network)
    used_network = gpu_models.load_network()
    assert len(faulty_networks) == 1
    assert used_network is not faulty_networks[0]


@pytest.mark.skipif(sys.platform == "darwin", reason="every Mac build of torch can use the GPU")
def test_cpu_build_of_torch_is_not_imported_regardless_of_version(tmp_path):
    (tmp_path / "torch").mkdir()
    (tmp_path / "torch/__init__.py").write_text("raise SystemExit('imported')")
    (tmp_path / "torch/version.py").write_text("__version__ = '2.13.0'\ncuda = hip = None")
    code = "from beautydesk.models import gpu; print(gpu.find_device())"
    assert run_python(code, PYTHONPATH=str(tmp_path)) == "None"
