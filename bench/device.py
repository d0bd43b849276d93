"""The benchmark's own work on the OpenCL device: making inputs, sampling outputs, waiting."""

import ctypes as c
import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from miopen_cl import _opencl as cl
from miopen_cl._objects import Handle
from miopen_cl._opencl import Buffer

from . import data, timing
from .jobs import TYPE_BYTES, Job
from .loop import Call

_QUEUE_DEVICE, _DEVICE_TYPE, _DEVICE_NAME, _DRIVER_VERSION, _TYPE_GPU = 0x1091, 0x1000, 0x102B, 0x102D, 4
_NO_EVENTS = 0, None, None


class Device:
    """The library's default device, with a handle on it."""

    def __init__(self) -> None:
        self.handle = Handle()
        self.queue = self.handle.queue
        self.name = self._info(_DEVICE_NAME).value.decode()
        self.driver = self._info(_DRIVER_VERSION).value.decode()
        self.is_cpu = not c.c_uint64.from_buffer(self._info(_DEVICE_TYPE)).value & _TYPE_GPU

    def _info(self, name: int) -> Any:
        found = c.create_string_buffer(1024)
        cl.call("clGetDeviceInfo", cl.queue_info(self.queue, _QUEUE_DEVICE), name, c.c_size_t(len(found)), found, None)
        return found

    def finish(self) -> None:
        cl.call("clFinish", self.queue)

    def seconds(self, call: Callable[[], object]) -> float:
        # A CPU's peers are called from Python too, but a GPU's are replayed from a graph.
        repeat = call.repeating() if isinstance(call, Call) and not self.is_cpu else timing.repeating(call)
        return timing.seconds(
            repeat, self.finish, timing.CPU_BATCH_SECONDS if self.is_cpu else timing.GPU_BATCH_SECONDS
        )

    def inputs(self, job: Job) -> list[Buffer]:
        return [self._repeating(data.run_of(job.kind, index), each.size) for index, each in enumerate(job.inputs)]

    def _repeating(self, run: Any, count: int) -> Buffer:
        size, filled = count * run.itemsize, run[:count].nbytes
        buffer = Buffer(self.queue, size)
        buffer.write(run[:count])
        while filled < size:
            ranges = map(c.c_size_t, (0, filled, min(filled, size - filled)))
            cl.call("clEnqueueCopyBuffer", self.queue, buffer, buffer, *ranges, *_NO_EVENTS)
            filled *= 2
        return buffer

    def output(self, job: Job) -> Buffer:
        return Buffer(self.queue, job.output.size * TYPE_BYTES[job.kind])

    def poison(self, job: Job, output: Buffer) -> None:
        """Sets every bit, which is NaN in each type."""
        width = TYPE_BYTES[job.kind]
        ranges = map(c.c_size_t, (width, 0, job.output.size * width))
        cl.call("clEnqueueFillBuffer", self.queue, output, b"\xff" * width, *ranges, *_NO_EVENTS)

    def sample(self, job: Job, output: Buffer) -> data.Floats:
        offsets = np.dot(job.output.strides, data.sample_coordinates(job)).astype(np.uint64)
        stored = np.empty(len(offsets), data.STORAGE[job.kind])
        offset_buffer, stored_buffer = Buffer(self.queue, offsets.nbytes), Buffer(self.queue, stored.nbytes)
        offset_buffer.write(offsets)
        self._launcher("gather", len(offsets), output, offset_buffer, c.c_uint32(stored.itemsize), stored_buffer)()
        stored_buffer.read(stored)
        return data.decoded(stored)

    def copy_bandwidth(self) -> float:
        """Bytes read plus bytes written per second: the ceiling for pooling."""
        count = 1 << (25 if self.is_cpu else 27)
        source, target = self._repeating(data.run_of("f32", 0), count), Buffer(self.queue, 4 * count)
        return 8 * count / self.seconds(self._launcher("copy", count // 4, source, target))

    @functools.cached_property
    def _kernels(self) -> dict[str, c.c_void_p]:
        source = c.c_char_p(Path(__file__).with_name("device.cl").read_bytes())
        program = cl.create("clCreateProgramWithSource", cl.queue_info(self.queue), 1, c.byref(source), None)
        cl.call("clBuildProgram", program, 0, None, b"", None, None)
        return {name: cl.create("clCreateKernel", program, name.encode()) for name in ("gather", "copy")}

    def _launcher(self, name: str, items: int, *arguments: Any) -> Callable[[], None]:
        kernel = self._kernels[name]
        for index, argument in enumerate(arguments):
            value = getattr(argument, "_as_parameter_", argument)
            cl.call("clSetKernelArg", kernel, index, c.c_size_t(c.sizeof(value)), c.byref(value))
        size = c.byref(c.c_size_t(items))
        return lambda: cl.call("clEnqueueNDRangeKernel", self.queue, kernel, 1, None, size, None, *_NO_EVENTS)
