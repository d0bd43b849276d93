"""Times cuBLAS and cuDNN, each at its best.

Calls are replayed from a CUDA graph, so that Python's overhead is not charged to the vendor,
and cuDNN searches its algorithms first.
"""

import contextlib
import ctypes as c
import functools
import statistics
from collections.abc import Callable
from typing import Any

import torch

from . import pytorch
from .data import Floats
from .jobs import Job, Operand, Pool
from .timing import BATCHES


@functools.cache
def _stream() -> Any:
    return torch.cuda.Stream()


def _seconds(call: Callable[[], object], repeats: int = 8) -> float:
    graph = torch.cuda.CUDAGraph()
    torch.cuda.synchronize()
    with torch.cuda.stream(_stream()):
        call()
        torch.cuda.synchronize()
        graph.capture_begin()
        for _ in range(repeats):
            call()
        graph.capture_end()
    graph.replay()
    times = []
    for _ in range(BATCHES):
        start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        start.record()
        graph.replay()
        end.record()
        end.synchronize()
        times.append(start.elapsed_time(end) / 1e3 / repeats)
    return float(statistics.median(times))


def _cudnn(name: str, *arguments: Any) -> None:
    if status := _cudnn_library()["cudnn" + name](*arguments):
        raise RuntimeError(f"cudnn{name}: status {status}")


@functools.cache
def _cudnn_library() -> c.CDLL:
    torch.backends.cudnn.version()  # Loads the copy that PyTorch ships.
    return c.CDLL("libcudnn.so.9")


def _pool(job: Job, case: Pool, tensors: list[Any], objects: contextlib.ExitStack) -> tuple[float, Any]:
    """cudnnPooling itself: PyTorch pools with kernels of its own. cuDNN saves no indices."""

    def create(name: str) -> c.c_void_p:
        _cudnn("Create" + name, c.byref(made := c.c_void_p()))
        objects.callback(_cudnn, "Destroy" + name, made)
        return made

    def ints(values: Any) -> Any:
        return (c.c_int * len(values))(*values)

    def describe(tensor: Any) -> tuple[c.c_void_p, c.c_void_p]:
        made, kind = create("TensorDescriptor"), {"f32": 0, "f16": 2, "bf16": 9}[job.kind]
        _cudnn("SetTensorNdDescriptor", made, kind, tensor.dim(), ints(tensor.shape), ints(tensor.stride()))
        return made, c.c_void_p(tensor.data_ptr())

    handle, pooling = create(""), create("PoolingDescriptor")
    _cudnn("SetStream", handle, c.c_void_p(_stream().cuda_stream))
    mode = {"max": 0, "average_inclusive": 1, "average": 2}[case.mode]
    _cudnn("SetPoolingNdDescriptor", pooling, mode, 0, len(case.size), *map(ints, (case.window, case.pad, case.stride)))
    x = tensors[-1]
    dx, y = (pytorch.empty(Operand.of(shape, job.layout), x) for shape in case.shapes)
    start, zero = (handle, pooling, c.byref(c.c_float(1))), c.byref(c.c_float(0))
    forward = functools.partial(_cudnn, "PoolingForward", *start, *describe(x), zero, *describe(y))
    if job.direction != "backward":
        return _seconds(forward), y
    torch.cuda.synchronize()
    forward()
    sources = *describe(y), *describe(tensors[0]), *describe(x)
    return _seconds(functools.partial(_cudnn, "PoolingBackward", *start, *sources, zero, *describe(dx))), dx


def measure(job: Job) -> tuple[float, Floats]:
    tensors = pytorch.inputs(job, "cuda")
    if isinstance(job.case, Pool):
        with contextlib.ExitStack() as objects:
            seconds, output = _pool(job, job.case, tensors, objects)
    else:
        torch.backends.cudnn.benchmark = True
        call = pytorch.call(job, tensors)
        seconds, output = _seconds(call, repeats=8 if job.case.flops < 2e11 else 1), call()
    # A dead graph's memory would otherwise pile up, out of OpenCL's reach.
    torch.cuda.empty_cache()
    return seconds, pytorch.samples(job, output)
