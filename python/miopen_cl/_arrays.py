"""Brings NumPy and PyOpenCL arrays to the same terms: a handle, and a buffer and a layout for each."""

import functools
import sys
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ._objects import Handle, Shape, Tensor
from ._opencl import Buffer

if TYPE_CHECKING:
    import pyopencl.array

Array = TypeVar("Array", bound="NDArray[Any] | pyopencl.array.Array")

#: The dtype, the shape and the strides in bytes: what descriptors are cached by.
Layout = tuple[np.dtype[Any], Shape, Shape]


def layout(array: Any) -> Layout:
    return array.dtype, array.shape, array.strides


def type_name(dtype: np.dtype[Any]) -> str:
    return dtype.name if dtype.isnative else dtype.str


def in_elements(dtype: np.dtype[Any], size: int) -> int:
    if size % dtype.itemsize:
        raise ValueError(f"a stride or offset of {size} bytes is no whole number of {dtype} elements")
    return size // dtype.itemsize


@functools.lru_cache(1024)
def describe(dtype: np.dtype[Any], shape: Shape, strides: Shape) -> Tensor:
    # An axis of length 1 may have any stride, 0 included.
    steps = (in_elements(dtype, stride) if length > 1 else 1 for length, stride in zip(shape, strides, strict=True))
    return Tensor(type_name(dtype), shape, tuple(steps))


def dense_strides(shape: Shape, model: Any) -> Shape:
    """Strides in bytes that leave no gaps, with the axes in the order in which `model` has them."""
    # Row-major wins where axes of length 1 leave the order open.
    follows = len(shape) == model.ndim and not model.flags.c_contiguous
    return _dense_strides(shape, model.dtype.itemsize, model.strides if follows else None)


@functools.lru_cache(1024)
def _dense_strides(shape: Shape, step: int, model: Shape | None) -> Shape:
    order = sorted(range(len(shape)), key=lambda axis: -abs(model[axis]) if model else axis)
    strides = [0] * len(shape)
    for axis in reversed(order):
        strides[axis] = step
        step *= shape[axis]
    return tuple(strides)


_default_handle = functools.cache(Handle)
# A handle retains its queue, so a cached address is never another queue's.
_handle_on = functools.lru_cache(16)(Handle)


@functools.lru_cache(256)
def _pattern(kind: Any, queue: Any, wanted: Layout) -> Any:
    """An array with no memory, for `empty_like`, which takes an eighth of the time of PyOpenCL's constructor."""
    dtype, shape, strides = wanted
    return kind(queue, shape, dtype, strides=strides, data=object())


class HostCall:
    """A call on NumPy arrays, which are copied to the default device and back."""

    def __init__(self, inputs: tuple[Any, ...], out: Any) -> None:
        self.handle = _default_handle()
        self.inputs: tuple[Any, ...] = tuple(map(self._dense, inputs))
        self._out = out

    @staticmethod
    def _dense(array: NDArray[Any]) -> NDArray[Any]:
        return array if array.strides == dense_strides(array.shape, array) else array.copy(order="K")

    def output(self, shape: Shape, model: Any) -> Any:
        self._result = np.ndarray(shape, model.dtype, strides=dense_strides(shape, model))
        return self._result

    def offset(self, array: Any) -> int:
        return 0

    def start(self, whole_buffers: bool = False) -> list[Any]:
        """The buffers of the inputs, then that of the output."""
        self._buffers = [Buffer(self.handle.queue, array.nbytes) for array in (*self.inputs, self._result)]
        for buffer, array in zip(self._buffers, self.inputs, strict=False):
            buffer.write(array)
        return self._buffers

    def finish(self) -> Any:
        self._buffers[-1].read(self._result)
        if self._out is None:
            return self._result
        np.copyto(self._out, self._result)
        return self._out


class DeviceCall:
    """A call on PyOpenCL arrays, in place on the first one's queue, and in order with the events of all."""

    def __init__(self, inputs: tuple[Any, ...], out: Any) -> None:
        self._pyopencl, self._queue = sys.modules["pyopencl"], inputs[0].queue
        if self._queue is None:
            raise ValueError("the first array has no queue")
        self.handle = _handle_on(self._queue.int_ptr)
        self.inputs = inputs
        self._out = out

    def output(self, shape: Shape, model: Any) -> Any:
        if self._out is None:
            pattern = _pattern(model.__class__, self._queue, (model.dtype, shape, dense_strides(shape, model)))
            self._out = self._pyopencl.array.empty_like(pattern, allocator=model.allocator)
        return self._out

    def offset(self, array: Any) -> int:
        return array.offset and in_elements(array.dtype, array.offset)

    def start(self, whole_buffers: bool = False) -> list[Any]:
        """With `whole_buffers`, the caller adds each `offset` itself."""
        self._regions, addresses, pending = [], [], []
        for array in (*self.inputs, self._out):
            data = array.base_data
            if array.offset and not whole_buffers:
                # A memory pool's blocks have no `get_sub_region` of their own.
                data = self._pyopencl.Buffer.from_int_ptr(data.int_ptr)[array.offset :]
                self._regions.append(data)
            addresses.append(None if data is None else data.int_ptr)
            pending += array.events
        if pending:
            self._pyopencl.enqueue_barrier(self._queue, wait_for=pending)
        return addresses

    def finish(self) -> Any:
        # The marker follows every event that it replaces.
        self._out.events[:] = [self._pyopencl.enqueue_marker(self._queue)]
        return self._out


Call = HostCall | DeviceCall


def begin(*inputs: Any, out: Any) -> Call:
    on_host = isinstance(inputs[0], np.ndarray)
    kind = np.ndarray if on_host else getattr(sys.modules.get("pyopencl.array"), "Array", ())
    for array in inputs if out is None else (*inputs, out):
        if not isinstance(array, kind):
            raise TypeError(f"the arrays must be all NumPy's or all PyOpenCL's, but one is a {type(array).__name__}")
    return HostCall(inputs, out) if on_host else DeviceCall(inputs, out)


def output(call: Call, shape: Shape, model: Any, out: Any) -> Any:
    """The array that the library writes: `out` where it can be, else a new one laid out as `model` is."""
    if out is not None and (out.shape != shape or out.dtype != model.dtype):
        raise ValueError(f"out is {out.dtype} {out.shape}, but the result is {model.dtype} {shape}")
    return call.output(shape, model)
