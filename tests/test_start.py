"""The platform checks and installation steps of start.py."""

import ast
import io
import os
import platform
import re
import subprocess
import sys
import tomllib
import venv
import zipfile
from pathlib import Path

import pytest
from uv import find_uv_bin

import start
from start import Platform
from tests.helpers import ROOT
from tests.models.hub import serve_package_index, serve_responses

WINDOWS = Platform("win32", "win-amd64", ())
MAC = Platform("darwin", "arm64", (14, 0))
LINUX = Platform("linux", "x86_64", (2, 34))
UV = Path(find_uv_bin())


@pytest.mark.parametrize("host", [WINDOWS, MAC, LINUX, start.detect_platform()])
def test_supported_platforms_pass(host):
    assert start.get_platform_error(host) is None


@pytest.mark.parametrize(
    ("host", "reason"),
    [
        (WINDOWS._replace(architecture="win-arm64"), "x64"),
        (WINDOWS._replace(architecture="win32"), "x64"),
        (MAC._replace(architecture="x86_64"), "Intel Macs"),
        (MAC._replace(release=(13, 7, 1)), "macOS 14"),
        (LINUX._replace(release=(2, 31)), "glibc 2.34"),
        (LINUX._replace(release=()), "glibc 2.34"),
        (LINUX._replace(architecture="aarch64", release=(2, 36)), "glibc 2.39"),
        (LINUX._replace(architecture="armv7l"), "not armv7l"),
        (LINUX._replace(system="freebsd14"), "Windows, macOS and Linux"),
    ],
)
def test_unsupported_platform_error_gives_the_reason(host, reason):
    assert reason in start.get_platform_error(host)


def test_only_standard_cpython_of_the_required_version_is_accepted(monkeypatch):
    assert start.get_interpreter_error() is None
    monkeypatch.setattr(start.sysconfig, "get_config_var", {"Py_GIL_DISABLED": 1}.get)
    assert "free-threaded" in start.get_interpreter_error()
    monkeypatch.setattr(start, "PYTHON_VERSION", "3.99")
    assert "needs Python 3.99" in start.get_interpreter_error()


def test_script_parses_on_the_oldest_supported_python():
    assert ast.parse((ROOT / "start.py").read_text("utf-8"), feature_version=(3, 9)).body


def test_package_requires_the_same_python_version():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    major, minor = map(int, start.PYTHON_VERSION.split("."))
    assert project["requires-python"] == f">={major}.{minor},<{major}.{minor + 1}"


@pytest.fixture
def venv_python(tmp_path, monkeypatch):
    """The interpreter of an empty environment. uv ignores this machine's settings and cache."""
    for name in [name for name in os.environ if name.startswith("UV_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("UV_NO_CONFIG", "1")
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "cache"))
    venv.create(tmp_path / "venv", symlinks=not start.IS_WINDOWS)
    return tmp_path / "venv" / start.SCRIPTS_DIRECTORY / start.PYTHON_NAME


@pytest.mark.parametrize(("version", "is_kept"), [(start.PYTHON_VERSION, True), ("3.11", False)])
def test_environment_of_another_python_is_replaced(venv_python, monkeypatch, version, is_kept):
    directory = venv_python.parents[1]
    config = (directory / "pyvenv.cfg").read_text("utf-8")
    config = config.replace(f"version = {start.PYTHON_VERSION}", f"version = {version}")
    (directory / "pyvenv.cfg").write_text(config, "utf-8")
    (marker_path := directory / "custom-torch").touch()
    wheel = build_wheel("pip", "26.0")
    with serve_package_index("pip-26.0-py3-none-any.whl", wheel, []) as url:
        monkeypatch.setenv("UV_DEFAULT_INDEX", url)
        start.ensure_venv(UV, directory)
    assert marker_path.exists() == is_kept
    assert start.PYTHON_VERSION in subprocess.check_output([venv_python, "-V"], text=True)


def build_wheel(project, version):
    directory = f"{project}-{version}.dist-info"
    with zipfile.ZipFile(wheel := io.BytesIO(), "w") as archive:
        for name, text in (
            ("METADATA", f"Metadata-Version: 2.1\nName: {project}\nVersion: {version}"),
            ("WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any"),
            ("RECORD", ""),
        ):
            archive.writestr(f"{directory}/{name}", text)
    return wheel.getvalue()


@pytest.mark.parametrize(("has_nvidia_driver", "backend"), [(False, "cpu"), (True, "auto")])
def test_torch_backend_depends_on_the_driver(monkeypatch, has_nvidia_driver, backend):
    commands = []
    monkeypatch.delenv("BEAUTYDESK_TORCH_INDEX", raising=False)
    monkeypatch.setattr(start.shutil, "which", {"nvidia-smi": has_nvidia_driver}.get)
    monkeypatch.setattr(start, "run_command", lambda *command, **_: commands.append(command))
    start.install_linux_torch(UV, Path(sys.executable))
    (command,) = commands
    assert command[command.index("--torch-backend") + 1] == backend


def test_torch_is_installed_from_the_mirror(venv_python, monkeypatch):
    version = re.search("^torch==(.+)", (ROOT / start.CONSTRAINTS).read_text(), re.M)[1] + "+cpu"
    wheel = build_wheel("torch", version)
    with serve_package_index(f"torch-{version}-py3-none-any.whl", wheel, []) as url:
        monkeypatch.setenv("BEAUTYDESK_TORCH_INDEX", url)
        start.install_linux_torch(UV, venv_python)
    assert list(venv_python.parents[1].rglob(f"torch-{version}.dist-info"))


def test_unavailable_torch_index_is_not_fatal(venv_python, monkeypatch, capfd):
    with serve_responses(lambda request: request.send_reply(403)) as url:
        monkeypatch.setenv("BEAUTYDESK_TORCH_INDEX", url)
        start.install_linux_torch(UV, venv_python)
    assert "using the default index" in capfd.readouterr().err


def test_executable_is_not_opened_on_windows(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.setattr(platform, "libc_ver", lambda: pytest.fail("it opens Python's own file"))
    assert start.detect_platform().system == "win32"


def test_modules_in_the_working_directory_are_not_imported(tmp_path, monkeypatch):
    (tmp_path / "click.py").write_text("raise SystemExit(3)")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(start, "VENV_PYTHON", sys.executable)
    assert start.run_application("--version") == 0


def test_dll_version_is_parsed():
    assert start.parse_dll_version(b"MZ\xbd\x04\xef\xfe\0\0\1\0\x1d\0\x0e\0") == (14, 29)
    assert start.parse_dll_version(b"MZ") < start.MIN_VISUAL_CPP
