"""A job as a call of the library's C ABI, with its descriptors, buffers and arguments made beforehand."""

import ctypes as c
from math import prod
from typing import Any

from miopen_cl import raw
from miopen_cl._objects import Convolution, Pooling, Tensor, data_type
from miopen_cl._opencl import Buffer

from .device import Device
from .jobs import Conv, Gemm, Job, Pool
from .loop import Call

_TYPE_NAMES = {"f32": "float32", "f64": "float64", "f16": "float16", "bf16": "bfloat16"}
_DIRECTION_NAMES = {"forward": "Forward", "data": "BackwardData", "weights": "BackwardWeights"}
_ONE, _ZERO = c.byref(c.c_float(1)), c.byref(c.c_float(0))


class Prepared:
    """`call` enqueues the job. Nothing has been compiled or searched for yet."""

    call: Call

    def __init__(self, device: Device, job: Job, buffers: list[Buffer] | None = None) -> None:
        self.device, self.job = device, job
        *self.inputs, self.output = buffers or [*device.inputs(job), device.output(job)]

    def _tensors(self) -> list[Tensor]:
        operands = *self.job.inputs, self.job.output
        return [Tensor(_TYPE_NAMES[self.job.kind], operand.shape, operand.strides) for operand in operands]


class PreparedGemm(Prepared):
    def __init__(self, device: Device, job: Job, case: Gemm) -> None:
        super().__init__(device, job)
        buffers = *self.inputs, self.output
        a, b, result = ((buffer, 0, ld) for buffer, ld in zip(buffers, case.leading_dimensions, strict=True))
        transposed = [trans == "T" for trans in case.trans]
        product = data_type(_TYPE_NAMES[job.kind]), True, *transposed, case.m, case.n, case.k, 1.0, *a, *b, 0.0, *result
        self.call = Call("miopengemmGemm0", *product, c.byref(device.queue), 0, None, None)


class PreparedConv(Prepared):
    def __init__(self, device: Device, job: Job, case: Conv) -> None:
        super().__init__(device, job)
        self._name = _DIRECTION_NAMES[job.direction]
        descriptor = Convolution(len(case.size), case.pad, case.stride, case.dilation, case.groups)
        first, second, third = self._tensors()
        self._sources = first, self.inputs[0], second, self.inputs[1], descriptor
        self._target = third, self.output
        size = c.c_size_t()
        query = getattr(raw, f"miopenConvolution{self._name}GetWorkSpaceSize")
        queried = (second, first) if job.direction == "forward" else (first, second)
        query(device.handle, *queried, descriptor, third, c.byref(size))
        self._workspace = Buffer(device.queue, size.value), size.value
        self._algorithm = 0
        self.call = self._bind(self._workspace)

    def _bind(self, workspace: tuple[Any, int]) -> Call:
        arguments = _ONE, *self._sources, self._algorithm, _ZERO, *self._target, *workspace
        return Call(f"miopenConvolution{self._name}", self.device.handle, *arguments)

    def find(self, exhaustive: bool) -> None:
        best = raw.miopenConvAlgoPerf_t()
        results = 1, c.byref(c.c_int()), c.byref(best)
        find = getattr(raw, f"miopenFindConvolution{self._name}Algorithm")
        find(self.device.handle, *self._sources, *self._target, *results, *self._workspace, exhaustive)
        self._algorithm = best.fwd_algo
        self.call = self._bind(self._workspace)

    def without_workspace(self) -> Call:
        return self._bind((None, 0))


class PreparedPool(Prepared):
    def __init__(self, device: Device, job: Job, case: Pool) -> None:
        super().__init__(device, job)
        descriptor = Pooling(len(case.size), case.mode, case.window, case.pad, case.stride)
        # The narrowest indices that hold a position in the window.
        raw.miopenSetPoolingWorkSpaceIndexMode(descriptor, raw.miopenPoolingWorkspaceIndexMask)
        raw.miopenSetPoolingIndexType(descriptor, sum(prod(case.window) > limit for limit in (0xFF, 0xFFFF)))
        is_backward = job.direction == "backward"
        x, y = self._tensors()[1::-1] if is_backward else self._tensors()
        size = 0 if job.direction == "forward" else descriptor.index_bytes(y)
        indices = Buffer(device.queue, size) if size else None
        x_data, y_data = self.inputs[-1], Buffer(device.queue, y.size()) if is_backward else self.output
        start = device.handle, descriptor, _ONE
        self.call = Call("miopenPoolingForward", *start, x, x_data, _ZERO, y, y_data, size > 0, indices, size)
        if is_backward:
            self.call()
            sources = y, y_data, y, self.inputs[0], x, x_data
            self.call = Call("miopenPoolingBackward", *start, *sources, _ZERO, x, self.output, indices)


def prepare(device: Device, job: Job) -> Prepared:
    match job.case:
        case Gemm():
            return PreparedGemm(device, job, job.case)
        case Conv():
            return PreparedConv(device, job, job.case)
        case Pool():
            return PreparedPool(device, job, job.case)
