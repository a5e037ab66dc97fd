"""SigLIP in int8, for ranking on a CPU: derived once, then run by ONNX Runtime.

The derived model is a directory with the graph and its weights. ONNX Runtime maps a separate
weights file into memory, which is three times as fast as parsing weights that the graph embeds.
"""

import hashlib
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from beautydesk.features.siglip import Encoder, Encoding
from beautydesk.models import files
from beautydesk.util import cache_keys
from beautydesk.util.errors import UserError
from beautydesk.util.progress import Progress
from beautydesk.util.storage import remove_stale_temporary_files, translate_write_errors

GRAPH_NAME = "graph.onnx"
_NAME_PREFIX = "siglip-int8"
_VERSION_PREFIX = f"{_NAME_PREFIX}-{cache_keys.INT8_NETWORK:08x}"
_DIGEST_LENGTH = 16


def load_int8_encoder(progress: Progress) -> Encoder:
    """Return the int8 encoder, deriving its model on first use.

    The session is created on another thread, so the caller can decode its first photo meanwhile.
    """
    from beautydesk.util import inference

    directory = _find_valid_model() or _derive_model_locked(progress)
    executor = ThreadPoolExecutor(1)
    session = executor.submit(inference.create_session, directory / GRAPH_NAME)
    executor.shutdown(wait=False)
    return lambda crop: Encoding(*session.result().run(None, {"crop": crop}))


def _find_valid_model() -> Path | None:
    """Return the model directory whose files match the digest in its name, or None.

    The digest is not a constant, since each machine derives its own model.
    """
    for graph_path in files.find_candidates(f"{_VERSION_PREFIX}-*/{GRAPH_NAME}"):
        if graph_path.parent.name == _compute_directory_name(graph_path.parent):
            return graph_path.parent
    return None


def _compute_directory_name(directory: Path) -> str:
    """Return the name that the model in `directory` has if it is intact."""
    file_digests = map(files.get_file_digest, sorted(directory.glob("graph.*")))
    digest = hashlib.sha256("".join(file_digests).encode()).hexdigest()
    return f"{_VERSION_PREFIX}-{digest[:_DIGEST_LENGTH]}"


def _derive_model_locked(progress: Progress) -> Path:
    with files.lock_model_file("int8", progress):
        return _find_valid_model() or _derive_model(progress)


def _derive_model(progress: Progress) -> Path:
    """Derive the model in a child process, replace earlier ones and return its directory."""
    import multiprocessing

    weights_path, directory = files.fetch_vision_weights(progress), files.get_model_directory()
    remove_stale_temporary_files(directory)
    with (
        translate_write_errors(directory),
        tempfile.TemporaryDirectory(".part", ".", directory) as temporary_directory,
    ):
        output_directory = Path(temporary_directory, "int8")
        output_directory.mkdir()
        worker = multiprocessing.get_context("spawn").Process(
            target=_run_quantisation, args=(weights_path, output_directory / GRAPH_NAME)
        )
        worker.start()
        try:
            while worker.is_alive():
                progress("Preparing the vision model for this computer (once)", 0, 0)
                worker.join(0.1)
        finally:
            worker.kill()
            worker.join()
        if worker.exitcode:
            raise UserError(
                "Could not prepare the vision model: quantisation exited with status"
                f" {worker.exitcode}. It needs 500 MB free in {directory} and 2 GB of memory."
            )
        for outdated in directory.glob(f"{_NAME_PREFIX}-*"):
            if outdated.is_dir(follow_symlinks=False):
                shutil.rmtree(outdated, ignore_errors=True)  # Windows keeps a mapped file.
            else:
                outdated.unlink()  # Releases up to 1.3.0 derived a single file.
        return output_directory.replace(directory / _compute_directory_name(output_directory))


def _run_quantisation(weights_path: Path, graph_path: Path) -> None:
    from beautydesk.models.quantise import quantise_network

    try:
        quantise_network(weights_path, graph_path, graph_path.parents[1])
    except OSError:
        raise SystemExit(1) from None
