"""What the library is compared with and checked against on a given device."""

import ctypes as c
import ctypes.util
import functools
import importlib.util
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from . import data, reference, timing
from .device import Device
from .jobs import Gemm, Job

#: Seconds for one call, and the samples of its output.
Measurement = tuple[float, data.Floats]

# CBLAS's numbers, which CLBlast shares.
_COLUMN_MAJOR, _TRANSPOSE = 102, {"N": 111, "T": 112}
_BLAS_TYPES = {"f32": ("s", c.c_float), "f64": ("d", c.c_double)}


@dataclass(frozen=True)
class Peer:
    name: str
    takes: Callable[[Job], bool]
    measure: Callable[[Job], Measurement]


def _is_gemm(job: Job) -> bool:
    return isinstance(job.case, Gemm)


def _is_layer(job: Job) -> bool:
    return not _is_gemm(job)


def _is_blas(job: Job) -> bool:
    return _is_gemm(job) and job.kind in _BLAS_TYPES


def _openblas(library: c.CDLL, job: Job) -> Measurement:
    case, (letter, scalar) = job.case, _BLAS_TYPES[job.kind]
    assert isinstance(case, Gemm)
    a, b = data.host_inputs(job)
    out = np.empty(job.output.shape, a.dtype, order="F")
    lda, ldb, ldc = case.leading_dimensions
    head = _COLUMN_MAJOR, *map(_TRANSPOSE.get, case.trans), case.m, case.n, case.k
    arguments = *head, scalar(1), a.ctypes, lda, b.ctypes, ldb, scalar(0), out.ctypes, ldc
    seconds = timing.host_seconds(functools.partial(library[f"cblas_{letter}gemm"], *arguments))
    return seconds, data.decoded(out[data.sample_coordinates(job)])


def _clblast(library: c.CDLL, device: Device, job: Job) -> Measurement:
    case, (letter, scalar) = job.case, _BLAS_TYPES[job.kind]
    assert isinstance(case, Gemm)
    buffers = *device.inputs(job), device.output(job)
    a, b, out = (
        (each, c.c_size_t(0), c.c_size_t(ld)) for each, ld in zip(buffers, case.leading_dimensions, strict=True)
    )
    head = _COLUMN_MAJOR, *map(_TRANSPOSE.get, case.trans), *map(c.c_size_t, (case.m, case.n, case.k))
    arguments = *head, scalar(1), *a, *b, scalar(0), *out, c.byref(device.queue), None

    def call() -> None:
        if status := library[f"CLBlast{letter.upper()}gemm"](*arguments):
            raise RuntimeError(f"CLBlast status {status}")

    return device.seconds(call), device.sample(job, buffers[2])


def _pytorch_cpu(job: Job) -> Measurement:
    from . import pytorch

    call = pytorch.call(job, pytorch.inputs(job, "cpu"))
    return timing.host_seconds(call), pytorch.samples(job, call())


def available(device: Device) -> tuple[list[Peer], Callable[[Job], data.Floats]]:
    """The peers that are installed, strongest first, and the fastest way to float64 samples of a job's output."""
    peers, exact = [], reference.exact_samples
    has_pytorch = importlib.util.find_spec("torch") is not None
    if device.is_cpu:
        if path := ctypes.util.find_library("openblas"):
            openblas = c.CDLL(path)
            openblas.openblas_get_corename.restype = c.c_char_p
            # It falls back to old kernels on a CPU that it does not know, which would flatter us unseen.
            name = f"OpenBLAS ({openblas.openblas_get_corename().decode()})"
            peers.append(Peer(name, _is_blas, functools.partial(_openblas, openblas)))
        if has_pytorch:
            peers.append(Peer("PyTorch", _is_layer, _pytorch_cpu))
    elif has_pytorch and "NVIDIA" in device.name:
        from . import pytorch, vendor

        peers += [Peer("cuBLAS", _is_gemm, vendor.measure), Peer("cuDNN", _is_layer, vendor.measure)]
        exact = functools.partial(pytorch.exact_samples, device="cuda")
    if path := ctypes.util.find_library("clblast"):
        peers.append(Peer("CLBlast", _is_blas, functools.partial(_clblast, c.CDLL(path), device)))
    return peers, exact
