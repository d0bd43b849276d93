import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from bench import ROOT


@pytest.mark.skipif(not shutil.which("mpirun"), reason="needs Open MPI")
def test_two_ranks_on_one_cold_cache_learn_what_one_rank_learns(tmp_path):
    environment = {"MIOPEN_CL_DEVICE": "0", **os.environ}
    environment |= {"MIOPEN_CUSTOM_CACHE_DIR": str(tmp_path / "cache"), "PYTHONPATH": str(ROOT / "python")}
    as_root = ["--allow-run-as-root"] * (os.geteuid() == 0)
    for ranks in "2", "1":
        example = [sys.executable, ROOT / "examples/data_parallel.py", tmp_path / ranks]
        command = ["mpirun", *as_root, "--oversubscribe", "-n", ranks, *example]
        losses = [float(line.split()[-1]) for line in subprocess.check_output(command, env=environment).splitlines()]
        assert losses[-1] < losses[0] / 100
    np.testing.assert_allclose(np.load(tmp_path / "2.npy"), np.load(tmp_path / "1.npy"), atol=1e-5)
