"""Every test gets an empty home directory. Models are downloaded once, into .cache."""

import os
import shutil
import zlib
from pathlib import Path

import hypothesis
import pillow_heif
import pytest
from filelock import FileLock

from beautydesk.models import files
from beautydesk.models.runtime import Models
from beautydesk.util import resources
from beautydesk.util.progress import no_progress
from beautydesk.util.storage import write_atomically
from beautydesk.workspace import Workspace
from tests.helpers import ROOT, SHARED, scan_paths

_NON_ANALYSIS_DIRECTORIES = set(
    "__pycache__ actions cli exchange morph ranking sorting taste ui video".split()
)

os.environ["PYTHONPATH"] = str(ROOT)  # For the tests' subprocesses.

pillow_heif.register_heif_opener()  # Tests write HEIC files before the application registers it.
hypothesis.settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60)
hypothesis.settings.load_profile("quick")


@pytest.fixture(scope="session")
def models():
    os.environ.pop("BEAUTYDESK_MODELS", None)
    os.environ["BEAUTYDESK_HOME"] = str(ROOT / ".cache" / "tests")
    shared = Models()
    shared.load_encoder()
    shared.load_detector()
    os.environ["BEAUTYDESK_MODELS"] = str(files.get_model_directory())
    return shared


@pytest.fixture(scope="session")
def yuface_wheel(models):
    """The real wheel, also on a machine that can download YuNet's ONNX file."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BEAUTYDESK_HOME", str(ROOT / ".cache" / "tests"))
        return files.fetch_yuface_wheel(no_progress)


@pytest.fixture(scope="session")
def analysed_samples(models, tmp_path_factory):
    """The path of a cache of the sample faces, reused until any of its inputs changes."""
    inputs = [ROOT / "beautydesk", resources.DIRECTORY, Path(os.environ["BEAUTYDESK_MODELS"])]
    input_files = sorted(
        path for directory in inputs for path in directory.rglob("*") if path.is_file()
    )
    file_stats = [
        (str(path), path.stat().st_size, path.stat().st_mtime_ns)
        for path in input_files
        if not _NON_ANALYSIS_DIRECTORIES.intersection(path.relative_to(ROOT).parts)
    ]
    cache_path = ROOT / ".cache/tests" / f"samples-{zlib.crc32(repr(file_stats).encode())}.db"
    with FileLock(cache_path.with_name("samples.lock")):
        if not cache_path.exists():
            for outdated in cache_path.parent.glob("samples-*.db"):
                outdated.unlink()
            with (
                pytest.MonkeyPatch.context() as patch,
                write_atomically(cache_path) as temporary_path,
            ):
                patch.setenv("BEAUTYDESK_HOME", str(tmp_path_factory.mktemp("analysed")))
                workspace = Workspace(models)
                scan_paths(workspace, resources.SAMPLES_DIRECTORY, all_faces=True)
                shutil.copyfile(workspace.cache.path, temporary_path)
    return cache_path


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("BEAUTYDESK_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def empty_workspace(models):
    """A workspace with an empty cache."""
    return Workspace(models)


@pytest.fixture
def workspace(empty_workspace, analysed_samples):
    empty_workspace.cache.clear()
    shutil.copyfile(analysed_samples, empty_workspace.cache.path)
    return empty_workspace


@pytest.fixture
def faces(workspace):
    return scan_paths(workspace, resources.SAMPLES_DIRECTORY).faces


@pytest.fixture
def photo_directory(tmp_path):
    (tmp_path / "photos").mkdir()
    return tmp_path / "photos"


@pytest.fixture
def datasets_directory():
    if not (SHARED / "data").is_dir():
        pytest.skip("needs the public data sets in ../shared")
    return SHARED / "data"
