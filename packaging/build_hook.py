"""Make `pip install` fail early on an unsupported platform, with start.py's error message."""

import runpy
import sys
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class PlatformCheckHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        start = runpy.run_path(str(Path(self.root, "start.py")))
        host = start["detect_platform"]()
        if error := start["get_platform_error"](host) or start["get_interpreter_error"]():
            sys.exit(error)
