"""The three directions of a convolution. x is (N, C, *size), w is (K, C / groups, *filter) and y is (N, K, *size)."""

import functools
from typing import Any

from . import raw
from ._arrays import Array, Call, Layout, begin, describe, layout, output
from ._objects import Convolution, PerAxis, Shape, hashable

_descriptor = functools.lru_cache(256)(Convolution)


@functools.lru_cache(1024)
def _output_shape(descriptor: Convolution, x: Layout, w: Layout) -> Shape:
    return descriptor.output_shape(describe(*x), describe(*w))


def _run(function: Any, call: Call, descriptor: Convolution, result: Any) -> Any:
    first, second, third = [describe(*layout(array)) for array in (*call.inputs, result)]
    a, b, c = call.start()
    # Null scalars mean 1 and 0. Every algorithm value runs the best solver, which finds its own workspace.
    function(call.handle, None, first, a, second, b, descriptor, 0, None, third, c, None, 0)
    return call.finish()


def convolution(
    x: Array,
    w: Array,
    *,
    padding: PerAxis = 0,
    stride: PerAxis = 1,
    dilation: PerAxis = 1,
    groups: int = 1,
    out: Array | None = None,
) -> Array:
    """The 2-D or 3-D cross-correlation of x with the filters w."""
    call = begin(x, w, out=out)
    x, w = call.inputs
    descriptor = _descriptor(x.ndim - 2, *hashable(padding, stride, dilation, groups))
    y = output(call, _output_shape(descriptor, layout(x), layout(w)), x, out)
    result: Array = _run(raw.miopenConvolutionForward, call, descriptor, y)
    return result


def convolution_backward_data(
    dy: Array,
    w: Array,
    x_shape: Shape,
    *,
    padding: PerAxis = 0,
    stride: PerAxis = 1,
    dilation: PerAxis = 1,
    groups: int = 1,
    out: Array | None = None,
) -> Array:
    """The gradient with respect to x, which is also the transposed convolution of dy."""
    call = begin(dy, w, out=out)
    descriptor = _descriptor(dy.ndim - 2, *hashable(padding, stride, dilation, groups))
    dx = output(call, tuple(x_shape), call.inputs[0], out)
    result: Array = _run(raw.miopenConvolutionBackwardData, call, descriptor, dx)
    return result


def convolution_backward_weights(
    dy: Array,
    x: Array,
    w_shape: Shape,
    *,
    padding: PerAxis = 0,
    stride: PerAxis = 1,
    dilation: PerAxis = 1,
    groups: int = 1,
    out: Array | None = None,
) -> Array:
    """The gradient with respect to w."""
    call = begin(dy, x, out=out)
    descriptor = _descriptor(dy.ndim - 2, *hashable(padding, stride, dilation, groups))
    dw = output(call, tuple(w_shape), call.inputs[0], out)
    result: Array = _run(raw.miopenConvolutionBackwardWeights, call, descriptor, dw)
    return result
