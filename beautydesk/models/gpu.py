"""Detect a GPU and run SigLIP on it for morphs, falling back to the CPU on failure."""

import ctypes
import importlib.util
import os
import runpy
import sys
import threading
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from beautydesk.features.siglip import Encoder, load_calibration_inputs
from beautydesk.models.files import fetch_vision_weights
from beautydesk.util.arrays import Array
from beautydesk.util.progress import Progress

if TYPE_CHECKING:
    from beautydesk.models.network import Siglip


# Missing memory, kernels or operations raise RuntimeError. MPS's lack of float64 raises TypeError.
# A bug that raises either is not hidden, because the CPU fallback raises it too.
_GPU_ERRORS = (RuntimeError, TypeError)
_TOLERANCE = 0.4  # int8 quantisation error accounts for about half of it.
_NVIDIA_DRIVER = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"


class GpuUnavailable(Exception):
    """No GPU exists or it has failed, so the caller must use the CPU."""


class GpuRunner:
    """Runs SigLIP on the GPU: loaded once, one thread at a time, and disabled on failure."""

    def __init__(self, load_encoder: Callable[[Progress], Encoder]) -> None:
        self._load_encoder = load_encoder
        self._lock = threading.Lock()
        self._load_attempted = False
        self._network: Siglip | None = None

    def load_network(self, progress: Progress) -> Siglip | None:
        """Return the network on the GPU, or None. Only the first call attempts to load it."""
        with self._lock:
            if not self._load_attempted:
                if device := find_device():
                    self._load_and_verify(device, progress)
                self._load_attempted = True
            return self._network

    def run_with_network[Result](
        self, function: Callable[[Siglip], Result], progress: Progress
    ) -> Result:
        """Call `function` with the network under the lock, or raise `GpuUnavailable`."""
        self.load_network(progress)
        with self._lock:
            if self._network is not None:
                with suppress(*_GPU_ERRORS):
                    return function(self._network)
                self._unload_network()
        raise GpuUnavailable

    def _load_and_verify(self, device: str, progress: Progress) -> None:
        """Load the network on `device` and compare its output with the int8 network's.

        An outdated, full or faulty GPU fails only when something runs on it.
        """
        import torch

        from beautydesk.models import network

        weights, crops = fetch_vision_weights(progress), load_calibration_inputs()[:2]
        expected = [self._load_encoder(progress)(crop[None]).embedding for crop in crops]
        progress("Loading the vision model", 0, 0)
        with suppress(*_GPU_ERRORS), warnings.catch_warnings(action="ignore"):
            self._network = network.load_network(weights, torch.float32, device)
            actual = self._network(torch.from_numpy(crops).to(device))
            if _is_within_tolerance(actual.cpu().numpy(), np.array(expected)):
                return
        self._unload_network()

    def _unload_network(self) -> None:
        import torch

        self._network = None
        with suppress(*_GPU_ERRORS):
            torch.accelerator.empty_cache()


def _is_within_tolerance(actual: Array, expected: Array) -> bool:
    """Compare the difference between two embeddings, since all face embeddings are similar."""
    actual_difference, expected_difference = actual[0] - actual[1], expected[0] - expected[1]
    return bool(
        np.linalg.norm(actual_difference - expected_difference)
        < _TOLERANCE * np.linalg.norm(expected_difference)
    )


def find_device() -> str | None:
    """Return the name of the available torch GPU device, or None."""
    if not _may_have_gpu():
        return None
    load_torch_libraries()
    import torch

    with warnings.catch_warnings(action="ignore"):  # For example, about an outdated driver.
        return "cuda" if torch.cuda.is_available() else "mps" if torch.mps.is_available() else None


def _may_have_gpu() -> bool:
    """Return False if a GPU can be ruled out without importing torch, which takes seconds."""
    if sys.platform == "darwin":
        return True
    build = runpy.run_path(str(_get_torch_directory() / "version.py"))
    if build["cuda"]:
        with suppress(OSError):
            return bool(ctypes.CDLL(_NVIDIA_DRIVER))
    return bool(build["hip"])


def load_torch_libraries() -> None:
    """Preload torch's shared libraries.

    An import loads them while holding the GIL, which briefly freezes the window.
    """
    if sys.platform == "linux":
        for name, scope in (("global_deps", os.RTLD_GLOBAL), ("cpu", os.RTLD_LOCAL)):
            library = _get_torch_directory() / "lib" / f"libtorch_{name}.so"
            ctypes.CDLL(None).dlopen(bytes(library), os.RTLD_NOW | scope)


def _get_torch_directory() -> Path:
    torch = importlib.util.find_spec("torch")
    assert torch is not None
    assert torch.origin is not None
    return Path(torch.origin).parent
