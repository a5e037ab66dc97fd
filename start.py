"""Run BeautyDesk from this directory, installing it into .venv on the first run.

    python3 start.py                    opens the window (on Windows: py start.py)
    python3 start.py rank DIRECTORY     or any other command

Any Python from 3.9 can run this file. uv finds or downloads the one in .python-version.
"""

from __future__ import annotations

import ctypes
import hashlib
import os
import platform
import re
import shutil
import signal
import struct
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent
IS_WINDOWS = sys.platform == "win32"
MAX_WINDOWS_ROOT_LENGTH = 66  # Keeps torch's longest path within Windows's 260 characters.
IS_ROOT_TOO_LONG = IS_WINDOWS and len(str(ROOT)) > MAX_WINDOWS_ROOT_LENGTH
VENV = Path.home() / ".beautydesk-venv" if IS_ROOT_TOO_LONG else ROOT / ".venv"
SCRIPTS_DIRECTORY = "Scripts" if IS_WINDOWS else "bin"
PYTHON_NAME = "python.exe" if IS_WINDOWS else "python"
VENV_PYTHON = VENV / SCRIPTS_DIRECTORY / PYTHON_NAME
FINGERPRINT_PATH = VENV / "installed"
MENU_PROMPT_MARKER = VENV / "menu-prompted"
CONSTRAINTS = "packaging/constraints.txt"  # Relative to ROOT: uv splits this option at spaces.
PYTHON_VERSION = (ROOT / ".python-version").read_text("ascii").strip()

# The oldest systems for which the pinned torch and Qt have wheels.
MIN_MACOS = (14,)
MIN_GLIBC = {"x86_64": (2, 34), "aarch64": (2, 39)}
MIN_VISUAL_CPP = (14, 40)  # With an older runtime, ONNX Runtime crashes on import.


class Platform(NamedTuple):
    system: str
    architecture: str
    """Of this interpreter, which under emulation differs from the processor's."""
    release: tuple[int, ...]
    """The version of macOS, or on Linux of glibc."""


def detect_platform() -> Platform:
    # `libc_ver` may open `sys.executable`, which the Microsoft Store's Python does not allow.
    release = platform.libc_ver()[1] if sys.platform == "linux" else platform.mac_ver()[0]
    return Platform(
        system=sys.platform,
        architecture=sysconfig.get_platform() if IS_WINDOWS else platform.machine(),
        release=tuple(int(part) for part in release.split(".") if part.isdigit()),
    )


def get_platform_error(host: Platform) -> str | None:
    """Return why BeautyDesk cannot be installed on `host`, or None if it can."""
    if host.system == "win32":
        if host.architecture != "win-amd64":
            return (
                "BeautyDesk needs the 64-bit (x64) Python on Windows: PyTorch is not published for"
                " the Arm or 32-bit ones."
            )
    elif host.system == "darwin":
        if host.architecture != "arm64":
            return (
                "BeautyDesk needs a Mac with Apple silicon, and a Python built for it: PyTorch is"
                " not published for Intel Macs."
            )
        if host.release < MIN_MACOS:
            return f"BeautyDesk needs macOS {format_version(MIN_MACOS)} or later."
    elif host.system == "linux":
        glibc = MIN_GLIBC.get(host.architecture)
        if glibc is None:
            return f"BeautyDesk needs an x86-64 or Arm64 processor, not {host.architecture}."
        if host.release < glibc:
            return f"BeautyDesk needs a Linux with glibc {format_version(glibc)} or later."
    else:
        return "BeautyDesk runs on Windows, macOS and Linux only."
    return None


def get_interpreter_error() -> str | None:
    """Return why the running interpreter cannot load BeautyDesk's dependencies, or None."""
    version = format_version(sys.version_info[:2])
    if version != PYTHON_VERSION:
        return f"BeautyDesk needs Python {PYTHON_VERSION}, not {version}."
    if sys.implementation.name != "cpython" or sysconfig.get_config_var("Py_GIL_DISABLED"):
        return "BeautyDesk needs the standard CPython, not a free-threaded build or PyPy."
    return None


def get_visual_cpp_error() -> str | None:
    """Report a missing or outdated runtime before the download, not as a DLL error after it."""
    if not IS_WINDOWS or get_visual_cpp_version() >= MIN_VISUAL_CPP:
        return None
    return (
        f"BeautyDesk needs Microsoft's Visual C++ runtime, {format_version(MIN_VISUAL_CPP)} or"
        " later. Install it from https://aka.ms/vs/17/release/vc_redist.x64.exe and try again."
    )


def get_visual_cpp_version() -> tuple[int, ...]:
    try:
        handle = ctypes.c_void_p(ctypes.CDLL("msvcp140.dll")._handle)
    except OSError:
        return ()
    path = ctypes.create_unicode_buffer(32768)
    ctypes.CDLL("kernel32").GetModuleFileNameW(handle, path, len(path))
    return parse_dll_version(Path(path.value).read_bytes())


def parse_dll_version(content: bytes) -> tuple[int, ...]:
    """Return (major, minor) from the VS_FIXEDFILEINFO in `content`, or () if there is none."""
    offset = content.rfind(struct.pack("<I", 0xFEEF04BD))
    return struct.unpack_from("<HH", content, offset + 8)[::-1] if offset >= 0 else ()


def format_version(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))


def run_command(*command: str | Path, **variables: str) -> int:
    """Run `command` in ROOT with the additional environment `variables`; return its exit status."""
    # Like pip, uv is to trust the system's certificates, which include a corporate proxy's.
    environment = {"UV_SYSTEM_CERTS": "1", **variables, **os.environ}
    return subprocess.call(command, cwd=ROOT, env=environment, stdout=sys.stderr)


def run_or_exit(*command: str | Path) -> None:
    if run_command(*command):
        sys.exit("BeautyDesk could not be installed: see the error above. It is safe to retry.")


def install_uv(directory: Path) -> Path:
    """Install uv with pip into a new environment in `directory`, and return its executable."""
    run_or_exit(sys.executable, "-m", "venv", directory)
    python = directory / SCRIPTS_DIRECTORY / PYTHON_NAME
    options = ["--quiet", "--disable-pip-version-check", "--only-binary=:all:"]
    run_or_exit(python, "-m", "pip", "install", *options, "--constraint", CONSTRAINTS, "uv")
    return python.with_stem("uv")


def ensure_venv(uv: Path, venv: Path) -> None:
    """Create `venv`, or replace it if its Python is missing or is not PYTHON_VERSION.

    A matching environment is kept, because it may hold the user's own build of torch.
    """
    config_path = venv / "pyvenv.cfg"
    if config_path.exists() and (venv / SCRIPTS_DIRECTORY / PYTHON_NAME).exists():
        pattern = rf"^version(_info)? = {re.escape(PYTHON_VERSION)}\b"
        if re.search(pattern, config_path.read_text("utf-8", "replace"), re.MULTILINE):
            return
    python = f"cpython@{PYTHON_VERSION}+gil" if get_interpreter_error() else sys.executable
    run_or_exit(uv, "venv", "--quiet", "--clear", "--force", "--seed", "--python", python, venv)


def build_install_command(uv: Path, python: Path) -> list[str | Path]:
    # uv compiles nothing by default, which would leave that work to the first start and morph.
    options = ["--only-binary=:all:", "--compile-bytecode", "--constraints", CONSTRAINTS]
    return [uv, "pip", "install", "--python", python, *options]


def install_linux_torch(uv: Path, python: Path) -> None:
    """Install the build of torch for this hardware. The default one has gigabytes of CUDA."""
    # Without an NVIDIA driver, "auto" would choose the equally large XPU build for an Intel GPU.
    source = ["--torch-backend", "auto" if shutil.which("nvidia-smi") else "cpu"]
    mirror_url = os.environ.get("BEAUTYDESK_TORCH_INDEX")
    if mirror_url:
        source = ["--default-index", mirror_url]
    command = [*build_install_command(uv, python), *source, "--no-deps", "torch"]
    if run_command(*command, UV_HTTP_RETRIES="1"):
        print("PyTorch's index is unavailable: using the default index instead.", file=sys.stderr)


def compute_fingerprint() -> str:
    """Return a digest that changes with the requirements and with the location of ROOT."""
    requirements = (ROOT / "pyproject.toml").read_bytes() + (ROOT / CONSTRAINTS).read_bytes()
    return hashlib.sha256(bytes(ROOT) + requirements).hexdigest()


def is_installed() -> bool:
    return (
        VENV_PYTHON.exists()
        and FINGERPRINT_PATH.exists()
        and FINGERPRINT_PATH.read_text() == compute_fingerprint()
    )


def install_application() -> None:
    error = get_platform_error(detect_platform()) or get_visual_cpp_error()
    if error:
        sys.exit(error)
    print("Installing BeautyDesk. The first time, this takes a few minutes.", file=sys.stderr)
    # Beside VENV, because the system's temporary directory may be mounted noexec.
    with tempfile.TemporaryDirectory(prefix=".venv-", dir=VENV.parent) as temporary_directory:
        uv = install_uv(Path(temporary_directory))
        ensure_venv(uv, VENV)
        if sys.platform == "linux":
            install_linux_torch(uv, VENV_PYTHON)
        project = ["--no-binary=beautydesk", "--editable", "."]
        # The Makefile needs uv in VENV.
        run_or_exit(*build_install_command(uv, VENV_PYTHON), *project, "uv")
    FINGERPRINT_PATH.write_text(compute_fingerprint())


def run_application(*arguments: str) -> int:
    """Run BeautyDesk with `arguments` in the working directory, and return its exit status."""
    # Without -P, a file such as numpy.py in the working directory would be imported.
    return subprocess.call([VENV_PYTHON, "-P", "-m", "beautydesk", *arguments])


def prompt_for_menu_entry() -> None:
    """Offer the menu entry once per installation, if stdin is a terminal."""
    if MENU_PROMPT_MARKER.exists() or not (sys.stdin and sys.stdin.isatty()):
        return
    answer = input("Add BeautyDesk to your computer's menu, to start it without a terminal? [Y/n] ")
    MENU_PROMPT_MARKER.touch()
    if not answer.strip().lower().startswith("n"):
        run_application("add-to-menu")


def main() -> None:
    if not is_installed():
        install_application()
    if not sys.argv[1:]:
        prompt_for_menu_entry()
    signal.signal(signal.SIGINT, lambda *_: None)  # The child process handles Ctrl+C.
    sys.exit(run_application(*sys.argv[1:]))


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
