"""Builds the library with cargo and puts it into the wheel."""

import os
import subprocess
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CargoHook(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        subprocess.run(["cargo", "build", "--locked", "--release", "--lib"], cwd=self.root, check=True)
        library = Path(self.root, os.environ.get("CARGO_TARGET_DIR", "target"), "release/libMIOpen.so")
        build_data["force_include"][str(library)] = "miopen_cl/libMIOpen.so.1"
        build_data["pure_python"] = False
        # ctypes ties the wheel to a platform, but to no version of Python.
        build_data["tag"] = "py3-none-" + sysconfig.get_platform().replace("-", "_")
