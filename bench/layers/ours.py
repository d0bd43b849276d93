"""A layer as a call of the library's C ABI."""

import ctypes as c
from typing import Any

import numpy as np

from miopen_cl import raw
from miopen_cl._objects import Tensor, _Object
from miopen_cl._opencl import Buffer

from .. import data, ours
from ..device import Device
from ..jobs import Job, Operand
from ..loop import Call
from ..ours import _TYPE_NAMES, Prepared
from .cases import EPSILON, LRN, LayerJob


class PreparedLayer(Prepared):
    """Null scalars mean 1 and 0. A backward pass first runs its forward pass, whose results it reads."""

    def __init__(self, device: Device, job: LayerJob, buffers: list[Buffer] | None = None) -> None:
        super().__init__(device, job, buffers)
        self._operation, self._channels = job.case.operation, job.case.shape[1]
        self._is_backward = job.direction == "backward"
        self._full, _, self._result = self._tensors()
        self._x, self._dy = ((self._full, buffer) for buffer in self.inputs)
        self._dx = self._result, self.output
        self._y = (self._full, Buffer(device.queue, self._full.size())) if self._is_backward else self._dx
        family = {"relu": "activation", "logistic": "activation", "norm_relu": "fused"}
        calls: list[Call] = getattr(self, "_" + family.get(self._operation, self._operation))()
        if self._is_backward:
            calls[0]()
        self.call = calls[self._is_backward]

    def _bind(self, name: str, *arguments: Any) -> Call:
        return Call("miopen" + name, self.device.handle, *arguments)

    def _per_channel(self, kind: str) -> Tensor:
        operand = Operand.of((1, self._channels, 1, 1), "NCHW")
        return Tensor(_TYPE_NAMES[kind], operand.shape, operand.strides)

    def _filled(self, values: Any) -> Buffer:
        buffer = Buffer(self.device.queue, values.nbytes)
        buffer.write(values)
        return buffer

    def _norm_parameters(self) -> list[Buffer]:
        """Scale, bias, running mean and variance, saved mean and inverse, and the gradients of scale and bias."""
        values = data.run_of("f32", 0)[: self._channels]
        return [
            self._filled(each) for each in (values, values, values, 1 + values**2, *np.zeros((4, len(values)), "f"))
        ]

    def _activation(self) -> list[Call]:
        function = _Object(raw.miopenCreateActivationDescriptor, raw.miopenDestroyActivationDescriptor)
        raw.miopenSetActivationDescriptor(function, getattr(raw, "miopenActivation" + self._operation.upper()), 0, 0, 0)
        return [
            self._bind("ActivationForward", function, None, *self._x, None, *self._y),
            self._bind("ActivationBackward", function, None, *self._y, *self._dy, *self._x, None, *self._dx),
        ]

    def _add(self) -> list[Call]:
        return [self._bind("OpTensor", raw.miopenTensorOpAdd, None, *self._x, None, *self._dy, None, *self._y)]

    def _transform(self) -> list[Call]:
        return [self._bind("TransformTensor", None, *self._x, None, *self._y)]

    def _bias(self) -> list[Call]:
        bias = self._per_channel(self.job.kind), self._filled(data.run_of(self.job.kind, 0)[: self._channels])
        # miopenConvolutionForwardBias is this in place, where repeated calls would pile up.
        return [
            self._bind("OpTensor", raw.miopenTensorOpAdd, None, *self._x, None, *bias, None, *self._y),
            self._bind("ConvolutionBackwardBias", None, *self._dy, None, *self._dx),
        ]

    def _norm_inference(self) -> list[Call]:
        tensors = *self._x, *self._y, self._per_channel("f32"), *self._norm_parameters()[:4]
        return [self._bind("BatchNormalizationForwardInference", raw.miopenBNSpatial, None, None, *tensors, EPSILON)]

    def _norm(self) -> list[Call]:
        scale, bias, mean, variance, *saved, dscale, dbias = self._norm_parameters()
        start, parameters = (raw.miopenBNSpatial, None, None), (self._per_channel("f32"), scale)
        forward = *self._x, *self._y, *parameters, bias, 0.1, mean, variance
        backward = None, None, *self._x, *self._dy, *self._dx, *parameters, dscale, dbias
        return [
            self._bind("BatchNormalizationForwardTraining", *start, *forward, EPSILON, *saved),
            self._bind("BatchNormalizationBackward", *start, *backward, EPSILON, *saved),
        ]

    def _fused(self) -> list[Call]:
        self._kept = scale, bias, mean, variance, *saved, dscale, dbias = self._norm_parameters()
        spatial, relu, x, y = raw.miopenBNSpatial, raw.miopenActivationRELU, self._x[1], self._y[1]
        forward = [
            (
                "BatchNormForward",
                (spatial, True),
                "BatchNormForward",
                (scale, bias, *saved, mean, variance, 0.1, EPSILON),
            ),
            ("ActivationForward", (relu,), "ActivForward", (0, 0, 0)),
        ]
        backward = [
            ("BatchNormBackward", (spatial,), "BatchNormBackward", (x, scale, bias, dscale, dbias, *saved)),
            ("ActivationBackward", (relu,), "ActivBackward", (y, None, 0, 0, 0)),
        ]
        return [self._plan(forward, *self._x, *self._y), self._plan(backward, *self._dy, *self._dx)]

    def _plan(self, operators: list[Any], *tensors: Any) -> Call:
        plan = _Object(raw.miopenCreateFusionPlan, raw.miopenDestroyFusionPlan, raw.miopenVerticalFusion, self._full)
        arguments = _Object(raw.miopenCreateOperatorArgs, raw.miopenDestroyOperatorArgs)
        for creator, settings, setter, values in operators:
            getattr(raw, "miopenCreateOp" + creator)(plan, c.byref(operator := c.c_void_p()), *settings)
            getattr(raw, "miopenSetOpArgs" + setter)(arguments, operator, None, None, *values)
        return self._bind("ExecuteFusionPlan", plan, *tensors, arguments)

    def _softmax(self) -> list[Call]:
        return [
            self._bind("SoftmaxForward", None, *self._x, None, *self._y),
            self._bind("SoftmaxBackward", None, *self._y, *self._dy, None, *self._dx),
        ]

    def _lrn(self) -> list[Call]:
        window = _Object(raw.miopenCreateLRNDescriptor, raw.miopenDestroyLRNDescriptor)
        raw.miopenSetLRNDescriptor(window, raw.miopenLRNCrossChannel, *LRN)
        raw.miopenLRNGetWorkSpaceSize(self._full, c.byref(size := c.c_size_t()))
        kept = Buffer(self.device.queue, size.value * self._is_backward)
        return [
            self._bind("LRNForward", window, None, *self._x, None, *self._y, self._is_backward, kept),
            self._bind("LRNBackward", window, None, *self._y, *self._dy, *self._x, None, *self._dx, kept),
        ]


def prepare(device: Device, job: Job) -> Prepared:
    return PreparedLayer(device, job) if isinstance(job, LayerJob) else ours.prepare(device, job)
