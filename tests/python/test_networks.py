import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from bench import ROOT, c_program


def test_the_digits_network_learns():
    digits = pytest.importorskip("sklearn.datasets").load_digits()
    lines = (" ".join(map(str, [label, *pixels])) for label, pixels in zip(digits.target, digits.data, strict=True))
    output = c_program.output_of((ROOT / "examples/digits.c").read_text(), "\n".join(lines))
    assert float(re.search(r"([\d.]+)%", output)[1]) > 97


def test_resnet18_agrees_with_pytorch():
    pytest.importorskip("timm")
    image = Path(pytest.importorskip("sklearn.datasets").__file__).with_name("images") / "flower.jpg"
    command = [sys.executable, ROOT / "examples/resnet18.py", image, "--compare"]
    output = subprocess.check_output(command, env={**os.environ, "PYTHONPATH": str(ROOT / "python")}, text=True)
    assert float(re.search(r"ours by (\S+)", output)[1]) <= 1e-4
