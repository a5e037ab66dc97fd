"""Create ONNX Runtime sessions with common options. Sessions are thread-safe."""

import os
from pathlib import Path

from beautydesk.util.arrays import Array

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read when onnxruntime is imported.
import onnxruntime

type Session = onnxruntime.InferenceSession

_LOG_LEVEL_ERROR = 3

onnxruntime.disable_telemetry_events()


def create_session(model_path: Path) -> Session:
    return _create_cpu_session(model_path, _create_options())


def create_session_with_file(graph_path: Path, file_name: str, content: bytes) -> Session:
    """Create a session whose external weights file `file_name` has the bytes `content`."""
    options = _create_options()
    options.add_external_initializers_from_files_in_memory([file_name], [content], [len(content)])
    return _create_cpu_session(graph_path.read_bytes(), options)


def create_session_with_weights(graph_path: Path, weights: dict[str, Array]) -> Session:
    """Create a session whose external initialisers are `weights`, keyed by tensor name."""
    options = _create_options()
    values = [onnxruntime.OrtValue.ortvalue_from_numpy(tensor) for tensor in weights.values()]
    options.add_external_initializers(list(weights), values)
    return _create_cpu_session(graph_path.read_bytes(), options)


def save_optimised_model(model_path: Path, output_path: Path) -> None:
    """Write the model to `output_path` with CPU-independent operator fusions applied.

    These fusions otherwise take half of the time to create a session. The weights are written
    beside `output_path`, with the suffix `.weights`.
    """
    options = _create_options()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(output_path)
    options.add_session_config_entry(
        "session.optimized_model_external_initializers_file_name", f"{output_path.stem}.weights"
    )
    _create_cpu_session(model_path, options)


def _create_options() -> onnxruntime.SessionOptions:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # One photo per core is faster than all cores on one photo.
    # A memory pattern allocates all buffers again at the second run of each input size.
    options.enable_mem_pattern = False
    options.log_severity_level = _LOG_LEVEL_ERROR
    return options


def _create_cpu_session(model: Path | bytes, options: onnxruntime.SessionOptions) -> Session:
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
