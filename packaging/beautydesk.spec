# The standalone bundle, for the system that builds it: pyinstaller packaging/beautydesk.spec
import re
import shutil
import sys
import sysconfig
from importlib import metadata
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_submodules

from beautydesk import __version__
from beautydesk.util import resources

SPEC_DIRECTORY = Path(SPECPATH)
ROOT = SPEC_DIRECTORY.parent
ICON = None if sys.platform == "linux" else str(resources.ICON_PATH)
# imagecodecs loads its codecs by name. These are the ones that we use, and what they share.
CODECS = ["_avif", "_brotli", "_jpegxl", "_imcd", "_shared", "_shared_cython"]

analysis = Analysis(
    [str(ROOT / "beautydesk/__main__.py")],
    pathex=[str(ROOT)],
    datas=[
        (str(resources.DIRECTORY), "beautydesk/resources"),
        # The quantiser adds these directories to sys.path and imports from them by bare names.
        *collect_data_files("onnxruntime", True, includes=["transformers/*.py", "tools/*.py"]),
    ],
    hiddenimports=[*collect_submodules("beautydesk"), "qtawesome", *(f"imagecodecs.{name}" for name in CODECS)],
    excludes=["cryptography", "hypothesis", "huggingface_hub", "mypy", "_pytest", "pytest", "tkinter", "transformers"],
)
modules = PYZ(analysis.pure)


def create_executable(name, console):
    return EXE(modules, analysis.scripts, exclude_binaries=True, name=name, console=console, icon=ICON)


# On Windows, a program either has a console or opens without one, so there is one of each.
executables = [create_executable("beautydesk", console=sys.platform == "linux")]
if sys.platform == "win32":
    executables.append(create_executable("beautydesk-console", console=True))


def list_bundled_packages():
    distributions = metadata.packages_distributions()
    top_level_names = {re.split(r"[./\\]", name)[0] for name, *_ in analysis.pure + analysis.binaries}
    packages = {package for name in top_level_names for package in distributions.get(name, [])}
    return packages - {"beautydesk"}


def read_licence_text(package):
    """Concatenate the licence files of `package`: torch's own paths are too long for Windows."""
    licence_pattern = re.compile(r"licen[cs]e|copying|notice|dist-info/METADATA", re.IGNORECASE)
    return b"".join(
        f"======== {file}\n\n".encode() + file.read_binary() + b"\n\n"
        for file in metadata.files(package)
        if licence_pattern.search(str(file)) and file.suffix not in (".py", ".pyc", ".pyi")
    )


def write_licences(output_directory):
    """PySide6 and pillow-heif name the GNU licences without including them, so we add those."""
    shutil.rmtree(output_directory, ignore_errors=True)
    shutil.copytree(SPEC_DIRECTORY / "licences", output_directory)
    python = Path(sys.base_prefix if sys.platform == "win32" else sysconfig.get_path("stdlib"))
    shutil.copy(next(python.glob("LICENSE*.txt")), output_directory / "Python.txt")
    shutil.copy(ROOT / "LICENSE", output_directory / "BeautyDesk.txt")
    shutil.copy(ROOT / "NOTICE.md", output_directory)
    for package in list_bundled_packages():
        (output_directory / f"{package}.txt").write_bytes(read_licence_text(package))


LICENCES = Path(workpath, "licences")
write_licences(LICENCES)
collection = COLLECT(*executables, analysis.binaries, analysis.datas, name="BeautyDesk")

if sys.platform == "darwin":
    BUNDLE(
        collection,
        [(f"licences/{file.name}", str(file), "DATA") for file in LICENCES.iterdir()],
        name="BeautyDesk.app",
        icon=ICON,
        bundle_identifier="app.beautydesk.BeautyDesk",
        version=__version__,
        info_plist={
            "LSMinimumSystemVersion": "14.0",
            "NSHighResolutionCapable": True,
            "NSRequiresAquaSystemAppearance": False,
        },
    )
else:
    shutil.copytree(LICENCES, Path(collection.name, "licences"))
    for file in (ROOT / "LICENSE", ROOT / "NOTICE.md"):
        shutil.copy(file, collection.name)
if sys.platform == "linux":
    shutil.copy(SPEC_DIRECTORY / "add-to-menu.sh", collection.name)
