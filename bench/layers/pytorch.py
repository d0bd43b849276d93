"""A layer as PyTorch's users write it, with autograd for the backward pass."""

import contextlib
from collections.abc import Callable
from typing import Any

import torch
from torch.nn import functional

from .. import data, pytorch, timing, vendor
from .cases import EPSILON, LRN, LayerJob


def _call(job: LayerJob, x: Any, other: Any) -> Callable[[], Any]:
    is_backward, channels = job.direction == "backward", job.case.shape[1]
    bias = pytorch._run_of(job.kind, 0, x.device.type)[:channels].to(x.dtype, copy=True).view(1, -1, 1, 1)
    scale = pytorch._run_of("f32", 0, x.device.type)[:channels].to(
        torch.promote_types(x.dtype, torch.float32), copy=True
    )
    shift, statistics = scale.clone(), (scale.clone(), 1 + scale**2)
    layout = torch.channels_last if job.layout == "NCHW" else torch.contiguous_format

    def norm(training: bool = True) -> Any:
        return functional.batch_norm(x, *statistics, scale, shift, training, 0.1, EPSILON)

    layers: dict[str, Callable[[], Any]] = {
        "relu": lambda: x.relu(),
        "logistic": lambda: x.sigmoid(),
        "add": lambda: x + other,
        "transform": lambda: x.contiguous(memory_format=layout),
        "bias": lambda: x + bias,
        "norm_inference": lambda: norm(training=False),
        "norm": norm,
        "norm_relu": lambda: norm().relu_(),
        "softmax": lambda: x.softmax(1),
        "lrn": lambda: functional.local_response_norm(x, *LRN),
    }
    forward = layers[job.case.operation]
    if not is_backward:
        return forward
    wanted = {"bias": [bias], "norm": [x, scale, shift], "norm_relu": [x, scale, shift]}.get(job.case.operation, [x])
    for tensor in wanted:
        tensor.requires_grad_()
    y = forward()
    return lambda: torch.autograd.grad(y, wanted, other, retain_graph=True)[0]


def exact_samples(job: LayerJob, device: str) -> data.Floats:
    with torch.backends.cudnn.flags(enabled=False):
        return pytorch.samples(job, _call(job, *(each.double() for each in pytorch.inputs(job, device)))().detach())


def seconds(make: Callable[[], Callable[[], Any]], device: str) -> float:
    """Autograd runs on the stream of the forward pass, so the call is made on the stream that times it."""
    torch.backends.cudnn.benchmark = True
    with torch.cuda.stream(vendor._stream()) if device == "cuda" else contextlib.nullcontext():
        call = make()
    if device == "cpu":
        return timing.host_seconds(call)
    measured = vendor._seconds(call, repeats=4)
    torch.cuda.empty_cache()
    return measured


def layer_seconds(job: LayerJob, device: str) -> float:
    return seconds(lambda: _call(job, *pytorch.inputs(job, device)), device)
