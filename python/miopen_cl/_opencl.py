"""The few OpenCL calls that moving data to and from a queue's device takes."""

import ctypes as c
import functools
from typing import Any

from numpy.typing import NDArray

_QUEUE_CONTEXT = 0x1090
_READ_WRITE = 1
_POINTER, _SIZE, _UINT = c.c_void_p, c.c_size_t, c.c_uint32
_EVENTS = _UINT, _POINTER, _POINTER
_PARAMETERS = {
    "clGetCommandQueueInfo": (_POINTER, _UINT, _SIZE, _POINTER, _POINTER),
    "clCreateBuffer": (_POINTER, c.c_uint64, _SIZE, _POINTER, _POINTER),
    "clEnqueueWriteBuffer": (_POINTER, _POINTER, _UINT, _SIZE, _SIZE, _POINTER, *_EVENTS),
    "clEnqueueReadBuffer": (_POINTER, _POINTER, _UINT, _SIZE, _SIZE, _POINTER, *_EVENTS),
}


@functools.cache
def _function(name: str) -> Any:
    # Loaded late, so that on a machine with no OpenCL it is the library that says what to install.
    function: Any = c.CDLL("libOpenCL.so.1")[name]
    function.argtypes = _PARAMETERS.get(name)
    function.restype = _POINTER if name.startswith("clCreate") else c.c_int
    return function


def _check(name: str, code: int) -> None:
    if code:
        raise RuntimeError(f"{name} failed with OpenCL error {code}")


def call(name: str, *arguments: Any) -> None:
    _check(name, _function(name)(*arguments))


def create(name: str, *arguments: Any) -> c.c_void_p:
    code = c.c_int()
    made = _function(name)(*arguments, c.byref(code))
    _check(name, code.value)
    return _POINTER(made)


def queue_info(queue: c.c_void_p, name: int = _QUEUE_CONTEXT) -> c.c_void_p:
    found = _POINTER()
    call("clGetCommandQueueInfo", queue, name, c.sizeof(found), c.byref(found), None)
    return found


class Buffer:
    """A `cl_mem` that ctypes accepts as an argument. Transfers block, and take a dense array's bytes as they lie."""

    _as_parameter_: c.c_void_p | None = None

    def __init__(self, queue: c.c_void_p, size: int) -> None:
        self.queue = queue
        self._release = _function("clReleaseMemObject")
        self._as_parameter_ = create("clCreateBuffer", queue_info(queue), _READ_WRITE, max(size, 1), None)

    def __del__(self) -> None:
        if self._as_parameter_:
            self._release(self._as_parameter_)

    def write(self, array: NDArray[Any]) -> None:
        self._transfer("clEnqueueWriteBuffer", array)

    def read(self, array: NDArray[Any]) -> None:
        self._transfer("clEnqueueReadBuffer", array)

    def _transfer(self, name: str, array: NDArray[Any]) -> None:
        if array.size:
            call(name, self.queue, self, True, 0, array.nbytes, array.ctypes.data, 0, None, None)
