"""The data that every side computes on, and the elements of the result that are checked.

An input repeats a run of normal random numbers, so that it is made on the device at the speed of a copy.
The runs' lengths are prime, so that a wrong index cannot land on an equal value by stepping whole rows.
"""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .jobs import Job

Floats = NDArray[np.float64]

_PERIODS = 1_000_003, 999_983
_SAMPLES = 1 << 14
# NumPy has no bfloat16, so its bits are kept.
STORAGE = {"f32": np.float32, "f64": np.float64, "f16": np.float16, "bf16": np.uint16}
#: The largest relative error that passes.
TOLERANCE = {"f32": 1e-5, "f64": 1e-13, "f16": 5e-4, "bf16": 4e-3}


@functools.cache
def run_of(kind: str, index: int) -> NDArray[Any]:
    """What input `index` repeats, as it is stored."""
    values = np.random.default_rng(index).standard_normal(_PERIODS[index])
    if kind == "bf16":
        return (values.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16)
    return values.astype(STORAGE[kind])


def decoded(stored: NDArray[Any]) -> Floats:
    if stored.dtype == np.uint16:
        stored = (stored.astype(np.uint32) << 16).view(np.float32)
    return stored.astype(np.float64)


def host_inputs(job: Job) -> list[NDArray[Any]]:
    arrays = []
    for index, operand in enumerate(job.inputs):
        flat = np.resize(run_of(job.kind, index), operand.size)
        strides = [flat.itemsize * stride for stride in operand.strides]
        arrays.append(np.lib.stride_tricks.as_strided(flat, operand.shape, strides))
    return arrays


def sample_coordinates(job: Job) -> tuple[NDArray[np.intp], ...]:
    """The first and last elements of the output and a spread between, as one array for each axis."""
    size = job.output.size
    spread = np.random.default_rng(size).integers(size, size=_SAMPLES)
    return np.unravel_index(np.append(spread, [0, size - 1]), job.output.shape)


def relative_error(got: Floats, exact: Floats) -> float:
    return float(np.linalg.norm(got - exact) / np.linalg.norm(exact))
