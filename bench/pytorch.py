"""A job in PyTorch's terms, on either device. FP32 means FP32: TF32 is off."""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch

from . import data
from .jobs import Conv, Gemm, Job, Operand, Pool

torch.backends.cudnn.allow_tf32 = False
torch.backends.cuda.matmul.allow_tf32 = False
_TYPES = {"f64": torch.float64, "f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}
_aten = torch.ops.aten


@functools.cache
def _run_of(kind: str, index: int, device: str) -> Any:
    return torch.from_numpy(data.decoded(data.run_of(kind, index))).to(device, _TYPES[kind])


def inputs(job: Job, device: str) -> list[Any]:
    runs = [_run_of(job.kind, index, device) for index in range(len(job.inputs))]
    return [
        run.repeat(operand.size // len(run) + 1).as_strided(operand.shape, operand.strides)
        for run, operand in zip(runs, job.inputs, strict=True)
    ]


def empty(operand: Operand, model: Any) -> Any:
    return model.new_empty_strided(operand.shape, operand.strides)


def call(job: Job, tensors: list[Any]) -> Callable[[], Any]:
    """Computes the job's output from these inputs, and returns it."""
    match job.case:
        case Gemm():
            (a, b), out = tensors, empty(job.output, tensors[0])
            return lambda: torch.mm(b.T, a.T, out=out.T).T
        case Conv():
            return _convolution(job, job.case, *tensors)
        case Pool():
            return _pool(job, job.case, tensors)


def _convolution(job: Job, case: Conv, first: Any, second: Any) -> Callable[[], Any]:
    rest = case.stride, case.pad, case.dilation, False, [0] * len(case.size), case.groups
    if job.direction == "forward":
        return lambda: _aten.convolution(first, second, None, *rest)
    wanted = [job.direction == "data", job.direction == "weights", False]
    x, w = (empty(job.output, first), second) if job.direction == "data" else (second, empty(job.output, first))
    return lambda: _aten.convolution_backward(first, x, w, None, *rest, wanted)[wanted.index(True)]


def _pool(job: Job, case: Pool, tensors: list[Any]) -> Callable[[], Any]:
    x, axes, window = tensors[-1], len(case.size), (case.window, case.stride, case.pad)
    settings: tuple[Any, ...]
    if case.mode == "max":
        name, settings = f"max_pool{axes}d_with_indices", (*window, [1] * axes, False)
    else:
        name, settings = f"avg_pool{axes}d", (*window, False, case.mode == "average_inclusive", None)
    forward, backward = getattr(_aten, name), getattr(_aten, name + "_backward")
    if job.direction != "backward":
        return (lambda: forward(x, *settings)[0]) if case.mode == "max" else lambda: forward(x, *settings)
    indices = forward(x, *settings)[1:] if case.mode == "max" else ()
    return lambda: backward(tensors[0], x, *settings, *indices)


def samples(job: Job, output: Any) -> data.Floats:
    coordinates = tuple(torch.tensor(axis, device=output.device) for axis in data.sample_coordinates(job))
    picked: data.Floats = output[coordinates].double().cpu().numpy()
    return picked


def exact_samples(job: Job, device: str) -> data.Floats:
    """In one layout and with no search, so that cuDNN prepares little."""
    torch.backends.cudnn.benchmark = False
    wide = [tensor.to(torch.float64, memory_format=torch.contiguous_format) for tensor in inputs(job, device)]
    return samples(job, call(replace(job, layout="NCHW"), wide)())
