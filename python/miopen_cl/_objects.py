"""Handles and descriptors that destroy themselves, and that ctypes accepts as arguments."""

import array
import ctypes as c
from collections.abc import Sequence
from typing import Any

from . import raw

_DATA_TYPES = {
    "float32": "miopenFloat",
    "float64": "miopenDouble",
    "float16": "miopenHalf",
    "bfloat16": "miopenBFloat16",
}
_POOLING_MODES = {
    "max": "miopenPoolingMax",
    "average": "miopenPoolingAverage",
    "average_inclusive": "miopenPoolingAverageInclusive",
}

Shape = tuple[int, ...]
#: One value for each spatial axis, or one for all.
PerAxis = int | Sequence[int]


def _enumerator(table: dict[str, str], key: str, what: str) -> int:
    if key not in table:
        raise ValueError(f"{what} must be one of {', '.join(table)}, not {key}")
    return raw.declarations.constants[table[key]]


def data_type(type_name: str) -> int:
    return _enumerator(_DATA_TYPES, type_name, "the dtype")


def hashable(*settings: Any) -> tuple[Any, ...]:
    return tuple([tuple(setting) if isinstance(setting, list) else setting for setting in settings])


def _ints(values: Sequence[int]) -> Any:
    # `array` refuses what does not fit, where ctypes would wrap it.
    return (c.c_int * len(values)).from_buffer_copy(array.array("i", values))


def _per_axis(axes: int, *settings: PerAxis) -> list[Any]:
    spread = [values if isinstance(values, Sequence) else (values,) * axes for values in settings]
    # C cannot see an array's length.
    if any(len(values) != axes for values in spread):
        raise ValueError(f"each of {settings} needs one value, or one for each of the {axes} spatial axes")
    return [_ints(values) for values in spread]


class _Object:
    def __init__(self, create: Any, destroy: Any, *arguments: Any) -> None:
        self._destroy = destroy
        self._as_parameter_ = c.c_void_p()
        create(c.byref(self._as_parameter_), *arguments)

    def __del__(self) -> None:
        self._destroy(self._as_parameter_)


class Handle(_Object):
    """On the `cl_command_queue` at that address, or else on a queue of its own on the default device."""

    def __init__(self, queue: int | None = None) -> None:
        if queue is None:
            super().__init__(raw.miopenCreate, raw.miopenDestroy)
        else:
            super().__init__(raw.miopenCreateWithStream, raw.miopenDestroy, queue)
        self.queue = c.c_void_p()
        raw.miopenGetStream(self, c.byref(self.queue))


class Tensor(_Object):
    def __init__(self, type_name: str, shape: Shape, strides: Shape) -> None:
        super().__init__(raw.miopenCreateTensorDescriptor, raw.miopenDestroyTensorDescriptor)
        self.shape = shape
        raw.miopenSetTensorDescriptor(self, data_type(type_name), len(shape), _ints(shape), _ints(strides))

    def size(self) -> int:
        """The bytes that it spans."""
        size = c.c_size_t()
        raw.miopenGetTensorNumBytes(self, c.byref(size))
        return size.value


class Convolution(_Object):
    def __init__(self, axes: int, padding: PerAxis, stride: PerAxis, dilation: PerAxis, groups: int) -> None:
        super().__init__(raw.miopenCreateConvolutionDescriptor, raw.miopenDestroyConvolutionDescriptor)
        per_axis = _per_axis(axes, padding, stride, dilation)
        raw.miopenInitConvolutionNdDescriptor(self, axes, *per_axis, raw.miopenConvolution)
        raw.miopenSetConvolutionGroupCount(self, *_ints([groups]))

    def output_shape(self, x: Tensor, w: Tensor) -> Shape:
        lengths = _ints(x.shape)
        raw.miopenGetConvolutionNdForwardOutputDim(self, x, w, c.byref(c.c_int()), lengths)
        return tuple(lengths)


class Pooling(_Object):
    def __init__(self, axes: int, mode: str, window: PerAxis, padding: PerAxis, stride: PerAxis) -> None:
        super().__init__(raw.miopenCreatePoolingDescriptor, raw.miopenDestroyPoolingDescriptor)
        per_axis = _per_axis(axes, window, padding, stride)
        raw.miopenSetNdPoolingDescriptor(self, _enumerator(_POOLING_MODES, mode, "the mode"), axes, *per_axis)

    def output_shape(self, x: Tensor) -> Shape:
        lengths = _ints(x.shape)
        raw.miopenGetPoolingNdForwardOutputDim(self, x, len(lengths), lengths)
        return tuple(lengths)

    def index_bytes(self, y: Tensor) -> int:
        size = c.c_size_t()
        raw.miopenPoolingGetWorkSpaceSizeV2(self, y, c.byref(size))
        return size.value
