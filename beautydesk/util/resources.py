"""Paths of the bundled resource files. Scripts in `tools/` rebuild them."""

from pathlib import Path

_PACKAGE_DIRECTORY = Path(__file__).parents[1]
_IS_CHECKOUT = (_PACKAGE_DIRECTORY.parent / "pyproject.toml").exists()

DIRECTORY = (_PACKAGE_DIRECTORY.parent if _IS_CHECKOUT else _PACKAGE_DIRECTORY) / "resources"
"""In the repository root of a checkout; inside the package in the wheel and the bundle."""

ICON_PATH = DIRECTORY / "icon.png"
SAMPLES_DIRECTORY = DIRECTORY / "samples"
STARTER_PATH = DIRECTORY / "starter.npz"
STYLE_DIRECTORY = DIRECTORY / "style"
TRAIT_BASIS_PATH = DIRECTORY / "trait-basis.npz"


def get_sample_path(number: int) -> Path:
    """Return the path of the sample face with the 1-based `number`."""
    return SAMPLES_DIRECTORY / f"sample-{number:02}.jpg"
