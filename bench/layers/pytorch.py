"""A layer as PyTorch's users write it, with autograd for the backward pass."""

import contextlib
from collections.abc import Callable
from typing import Any

import torch
from torch.nn import functional

from .. import data, pytorch, timing, vendor
from .cases import EPSILON, LRN, LayerJob


class Forward:
    """A layer's forward pass with its parameters, for inputs of the type and on the device of `like`."""

    def __init__(self, job: LayerJob, like: Any) -> None:
        def per_channel(kind: str, dtype: Any) -> Any:
            return pytorch._run_of(kind, 0, like.device.type)[: job.case.shape[1]].to(dtype, copy=True)

        bias = per_channel(job.kind, like.dtype).view(1, -1, 1, 1)
        scale = per_channel("f32", torch.promote_types(like.dtype, torch.float32))
        shift, statistics = scale.clone(), (scale.clone(), 1 + scale**2)
        layout = torch.channels_last if job.layout == "NCHW" else torch.contiguous_format

        def norm(x: Any, training: bool = True) -> Any:
            return functional.batch_norm(x, *statistics, scale, shift, training, 0.1, EPSILON)

        layers: dict[str, Callable[[Any, Any], Any]] = {
            "relu": lambda x, _: x.relu(),
            "logistic": lambda x, _: x.sigmoid(),
            "add": lambda x, other: x + other,
            "transform": lambda x, _: x.contiguous(memory_format=layout),
            "bias": lambda x, _: x + bias,
            "norm_inference": lambda x, _: norm(x, training=False),
            "norm": lambda x, _: norm(x),
            "norm_relu": lambda x, _: norm(x).relu_(),
            "softmax": lambda x, _: x.softmax(1),
            "lrn": lambda x, _: functional.local_response_norm(x, *LRN),
        }
        self.apply = layers[job.case.operation]
        self.bias, self.scale, self.shift = bias, scale, shift


def _call(job: LayerJob, x: Any, other: Any) -> Callable[[], Any]:
    forward = Forward(job, x)
    if job.direction != "backward":
        return lambda: forward.apply(x, other)
    normed = [x, forward.scale, forward.shift]
    wanted = {"bias": [forward.bias], "norm": normed, "norm_relu": normed}.get(job.case.operation, [x])
    for tensor in wanted:
        tensor.requires_grad_()
    y = forward.apply(x, other)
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
