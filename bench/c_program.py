"""Builds and runs a C program against the checkout's headers and the library under test."""

import subprocess
import tempfile
from pathlib import Path

from . import LIBRARY, ROOT


def output_of(source: str, given: str = "") -> str:
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "program")
        # Cargo's output does not bear its soname.
        Path(folder, "libMIOpen.so.1").symlink_to(LIBRARY.resolve())
        libraries = str(LIBRARY), "-lOpenCL", "-lm", f"-Wl,-rpath,{folder}"
        command = (
            "cc",
            "-O2",
            "-Wall",
            "-Werror",
            f"-I{ROOT}/include",
            "-o",
            str(program),
            "-xc",
            "-",
            "-xnone",
            *libraries,
        )
        subprocess.run(command, input=source, text=True, check=True)
        return subprocess.run([program], input=given, stdout=subprocess.PIPE, text=True, check=True).stdout
