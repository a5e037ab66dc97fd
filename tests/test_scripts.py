"""The tools and benchmarks are too slow to run here, so only their imports are checked."""

import importlib
import sys

import pytest

from tests.helpers import ROOT

MODULE_NAMES = sorted(
    f"{directory}.{path.stem}"
    for directory in ("benchmarks", "tools")
    for path in (ROOT / directory).glob("[!_]*.py")
    if path.stem != "plain"  # It is a script that runs on import.
)


@pytest.mark.skipif(sys.platform == "win32", reason="the benchmarks need the `resource` module")
@pytest.mark.parametrize("name", MODULE_NAMES)
def test_script_imports_current_api(name):
    assert importlib.import_module(name).__doc__
