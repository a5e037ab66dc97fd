"""Prepare and load the models on first use."""

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

from beautydesk.features.siglip import Encoder
from beautydesk.models import files
from beautydesk.models.files import fetch_vision_weights
from beautydesk.models.gpu import GpuRunner, GpuUnavailable, load_torch_libraries
from beautydesk.models.int8 import load_int8_encoder
from beautydesk.util.progress import Progress, no_progress

if TYPE_CHECKING:
    from beautydesk.faces.yunet import Detector
    from beautydesk.models.network import Siglip


class Models:
    """The lazily loaded models. Thread-safe."""

    def __init__(self) -> None:
        self._gpu = GpuRunner(self.load_encoder)
        self._detector: Detector | None = None
        self._int8_encoder: Encoder | None = None
        self._cpu_network: Siglip | None = None
        self._detector_lock = threading.Lock()
        self._int8_lock = threading.Lock()
        self._cpu_network_lock = threading.Lock()

    def load_detector(self, progress: Progress = no_progress) -> Detector:
        """Return the face detector, loading it on first use."""
        from beautydesk.faces import yunet

        with self._detector_lock:
            if self._detector is None:
                path = files.fetch_detector(progress)
                load = (
                    yunet.load_wheel_detector if path.suffix == ".whl" else yunet.load_onnx_detector
                )
                self._detector = load(path)
            return self._detector

    def load_encoder(self, progress: Progress = no_progress) -> Encoder:
        """Return the int8 encoder. It runs on the CPU, so scores do not depend on a GPU."""
        with self._int8_lock:
            if self._int8_encoder is None:
                self._int8_encoder = load_int8_encoder(progress)
            return self._int8_encoder

    def load_network(self, progress: Progress = no_progress) -> Siglip:
        """Load SigLIP with gradients, for morphing. Run it through `run_with_network`."""
        return self._gpu.load_network(progress) or self._load_cpu_network(progress)

    def run_with_network[Result](
        self, function: Callable[[Siglip], Result], progress: Progress = no_progress
    ) -> Result:
        """Call `function` with the network and exclusive GPU access, or on the CPU if that fails.

        `function` must therefore take its device from the network, have no side effects, and return
        data on the CPU.
        """
        try:
            return self._gpu.run_with_network(function, progress)
        except GpuUnavailable:
            return function(self._load_cpu_network(progress))

    def _load_cpu_network(self, progress: Progress) -> Siglip:
        with self._cpu_network_lock:
            if self._cpu_network is None:
                weights = fetch_vision_weights(progress)
                progress("Loading the vision model", 0, 0)
                load_torch_libraries()
                from beautydesk.models import network

                self._cpu_network = network.load_network(
                    weights, network.select_fastest_dtype("cpu")
                )
            return self._cpu_network
