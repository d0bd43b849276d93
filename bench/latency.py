"""What a program pays besides kernel time: starting up, and the host's share of a small call."""

import multiprocessing
import os
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

from . import c_program, ours
from .device import Device
from .jobs import Conv, Job, Pool, sized_gemm

_LAYER = Conv("", 8, 128, (28, 28), 128, (3, 3), (1, 1), (1, 1), (1, 1), 1)
_FIRST_CALLS = {
    "GEMM": Job("", sized_gemm([1024] * 3, "NN"), "f32", "", ""),
    "WrW": Job("", _LAYER, "f32", "NCHW", "weights"),
    "pooling": Job("", Pool("", "max", 8, 64, (112, 112), (3, 3), (2, 2), (1, 1)), "f32", "NCHW", "forward"),
}
_NEARBY_SIZES = {
    "GEMM": [Job("", sized_gemm([256, n, 256], "NN"), "f32", "", "") for n in range(100, 200)],
    "convolution": [Job("", replace(_LAYER, n=1, size=(8, w)), "f32", "NCHW", "forward") for w in range(100, 200)],
}
# Ours, then those of NVIDIA's driver and PoCL.
_CACHES = "MIOPEN_CUSTOM_CACHE_DIR", "MIOPEN_USER_DB_PATH", "CUDA_CACHE_PATH", "POCL_CACHE_DIR"


def _use_caches(folder: str) -> None:
    os.environ.update({name: f"{folder}/{name}" for name in _CACHES})


def _in_new_process(folder: str, probe: Callable[..., float], *arguments: object) -> float:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _use_caches, (folder,)) as pool:
        return pool.submit(probe, *arguments).result()


def _first_call_ms(job: Job, find: bool) -> float:
    device = Device()
    prepared = ours.prepare(device, job)
    device.finish()
    start = time.perf_counter()
    if find and isinstance(prepared, ours.PreparedConv):
        prepared.find(exhaustive=False)
    else:
        prepared.call()
    device.finish()
    return 1e3 * (time.perf_counter() - start)


def _programs_compiled(jobs: list[Job]) -> float:
    device = Device()
    for job in jobs:
        ours.prepare(device, job).call()
    device.finish()
    return sum(path.is_file() for path in Path(os.environ["MIOPEN_CUSTOM_CACHE_DIR"]).rglob("*"))


def startup() -> dict[str, float]:
    """Cold means that the driver's cache is empty too. Creating the context is not counted."""
    found = {}
    for name, job in _FIRST_CALLS.items():
        with tempfile.TemporaryDirectory() as folder:
            for when in ("cold", "in a later process"):
                found[f"First {name} call, {when} (ms)"] = _in_new_process(folder, _first_call_ms, job, False)
    with tempfile.TemporaryDirectory() as folder:
        found["Default WrW Find, cold (ms)"] = _in_new_process(folder, _first_call_ms, _FIRST_CALLS["WrW"], True)
    for name, jobs in _NEARBY_SIZES.items():
        with tempfile.TemporaryDirectory() as folder:
            found[f"100 nearby {name} sizes (programs)"] = _in_new_process(folder, _programs_compiled, jobs)
    return found


def host_cost() -> dict[str, float]:
    rows = c_program.output_of(Path(__file__).with_name("host_cost.c").read_text()).splitlines()
    return {f"Host time of {name}, from C (us)": float(us) for name, us in (row.split("\t") for row in rows)}


SECTIONS = {"startup": startup, "host_cost": host_cost}
