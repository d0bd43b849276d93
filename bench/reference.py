"""Convolution and pooling in plain NumPy, one filter tap at a time. The Python tests use these too."""

from collections.abc import Iterator
from math import prod
from typing import Any

import numpy as np

from .data import Floats, decoded, host_inputs, sample_coordinates
from .jobs import Conv, Gemm, Job, Pool, Shape


def _padded(x: Floats, pad: Shape, value: float = 0.0) -> Floats:
    return np.pad(x, [(0, 0), (0, 0), *((p, p) for p in pad)], constant_values=value)


def _cropped(x: Floats, pad: Shape) -> Floats:
    return x[tuple(slice(p, length - p) for p, length in zip((0, 0, *pad), x.shape, strict=True))]


def _taps(window: Shape, output: Shape, stride: Shape, dilation: Shape) -> Iterator[tuple[Any, Any]]:
    """Each tap's index into w, with the index of what it meets in the padded x."""
    for tap in np.ndindex(window):
        axes = zip(tap, output, stride, dilation, strict=True)
        yield (..., *tap), (..., *(slice(t * d, t * d + (length - 1) * s + 1, s) for t, length, s, d in axes))


def convolution(case: Conv, direction: str, first: Floats, second: Floats) -> Floats:
    """The inputs are x and w, dy and w, or dy and x."""
    x, w, y = map(np.zeros, case.shapes)
    x, w, y = {"forward": (first, second, y), "data": (x, second, first), "weights": (second, w, first)}[direction]
    x = _padded(x, case.pad)
    for tap, met in _taps(case.filter, y.shape[2:], case.stride, case.dilation):
        images = x[met].reshape(case.n, case.groups, case.c // case.groups, -1)
        filters = w[tap].reshape(case.groups, case.k // case.groups, -1)
        maps = y.reshape(case.n, case.groups, case.k // case.groups, -1)
        if direction == "forward":
            y += (filters @ images).reshape(y.shape)
        elif direction == "data":
            x[met] += (filters.swapaxes(1, 2) @ maps).reshape(x[met].shape)
        else:
            w[tap] = (maps @ images.swapaxes(2, 3)).sum(0).reshape(w[tap].shape)
    return {"forward": y, "data": _cropped(x, case.pad), "weights": w}[direction]


def _windows(case: Pool) -> list[Any]:
    return [met for _, met in _taps(case.window, case.shapes[1][2:], case.stride, (1,) * len(case.size))]


def _divisor(case: Pool) -> Any:
    inside = _padded(np.ones((1, 1, *case.size)), case.pad)
    return prod(case.window) if case.mode == "average_inclusive" else sum(inside[met] for met in _windows(case))


def pool(case: Pool, x: Floats) -> Floats:
    combine, neutral = (np.maximum, -np.inf) if case.mode == "max" else (np.add, 0.0)
    x, y = _padded(x, case.pad, neutral), np.full(case.shapes[1], neutral)
    for met in _windows(case):
        combine(y, x[met], out=y)
    return y if case.mode == "max" else y / _divisor(case)


def pool_backward(case: Pool, dy: Floats, x: Floats) -> Floats:
    dx = _padded(np.zeros(x.shape), case.pad)
    if case.mode == "max":
        unclaimed, x = pool(case, x), _padded(x, case.pad, -np.inf)
        for met in _windows(case):
            wins = x[met] == unclaimed
            dx[met] += wins * dy
            # The first maximum takes the whole gradient.
            unclaimed[wins] = np.nan
    else:
        share = dy / _divisor(case)
        for met in _windows(case):
            dx[met] += share
    return _cropped(dx, case.pad)


def exact_samples(job: Job) -> Floats:
    inputs = [decoded(array) for array in host_inputs(job)]
    match job.case:
        case Gemm():
            result = inputs[0] @ inputs[1]
        case Conv():
            result = convolution(job.case, job.direction, *inputs)
        case Pool():
            result = pool_backward(job.case, *inputs) if job.direction == "backward" else pool(job.case, *inputs)
    return result[sample_coordinates(job)]
