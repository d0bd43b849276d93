"""Pooling over the 2 or 3 spatial axes of (N, C, *size)."""

import functools
from typing import Literal

from . import raw
from ._arrays import Array, Layout, begin, describe, layout, output
from ._objects import PerAxis, Pooling, Shape, hashable
from ._opencl import Buffer

Mode = Literal["max", "average", "average_inclusive"]


@functools.lru_cache(1024)
def _prepare(x: Layout, mode: Mode, window: PerAxis, padding: PerAxis, stride: PerAxis | None) -> tuple[Pooling, Shape]:
    tensor = describe(*x)
    descriptor = Pooling(len(tensor.shape) - 2, mode, window, padding, window if stride is None else stride)
    raw.miopenSetPoolingIndexType(descriptor, raw.miopenIndexUint32)
    return descriptor, descriptor.output_shape(tensor)


def pool(
    x: Array,
    window: PerAxis,
    *,
    mode: Mode = "max",
    padding: PerAxis = 0,
    stride: PerAxis | None = None,
    out: Array | None = None,
) -> Array:
    """The maximum or mean of each window. Only `average_inclusive` counts padding. The default stride is the window."""
    call = begin(x, out=out)
    source = layout(call.inputs[0])
    descriptor, shape = _prepare(source, mode, *hashable(window, padding, stride))
    target = layout(output(call, shape, call.inputs[0], out))
    x_data, y_data = call.start()
    raw.miopenPoolingForward(
        call.handle, descriptor, None, describe(*source), x_data, None, describe(*target), y_data, False, None, 0
    )
    result: Array = call.finish()
    return result


def pool_backward(
    dy: Array,
    x: Array,
    window: PerAxis,
    *,
    mode: Mode = "max",
    padding: PerAxis = 0,
    stride: PerAxis | None = None,
    out: Array | None = None,
) -> Array:
    """The gradient with respect to x. Max pooling first finds the maxima of x again."""
    call = begin(dy, x, out=out)
    dy, x = call.inputs
    descriptor, _ = _prepare(layout(x), mode, *hashable(window, padding, stride))
    dy_tensor, x_tensor, dx_tensor = [describe(*layout(array)) for array in (dy, x, output(call, x.shape, x, out))]
    dy_data, x_data, dx_data = call.start()
    indices = None
    if size := descriptor.index_bytes(dy_tensor):
        y_data, indices = Buffer(call.handle.queue, dy_tensor.size()), Buffer(call.handle.queue, size)
        raw.miopenPoolingForward(
            call.handle, descriptor, None, x_tensor, x_data, None, dy_tensor, y_data, True, indices, size
        )
    inputs = dy_tensor, None, dy_tensor, dy_data, x_tensor, None
    raw.miopenPoolingBackward(call.handle, descriptor, None, *inputs, None, dx_tensor, dx_data, indices)
    result: Array = call.finish()
    return result
