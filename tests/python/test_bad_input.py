"""Calls every export with valid arguments, then spoils one at a time. New exports are found in the headers."""

import ctypes as c
import functools
import re

import numpy as np
import pytest

from bench import ROOT
from miopen_cl import MIOpenError, raw
from miopen_cl._objects import Convolution, Handle, Pooling, Tensor, _Object
from miopen_cl._opencl import Buffer

HEADERS = re.sub(r"(?s)/\*.*?\*/", "", "".join(path.read_text() for path in sorted(ROOT.glob("include/*/*.h"))))
CHECKED = [name for name, signature in raw.declarations.functions.items() if "tatus_t" in signature.result_name]
SHAPE = 1, 1, 1, 1
ROOM = 1 << 16

# What is no fault, as patterns over "function parameter spoiler".
ALLOWED = [
    # Optional arguments.
    r" (alpha|beta)\w* null",
    r" work[sS]paceSize\w* zero|Convolution\w* work[sS]pace null|RunSolution workspace null",
    r"gemm\w+ w(_size)? (null|zero)",
    r"(GetVersion|GetTensorDescriptor|GetNdPoolingDescriptor|GetSolution) (?!\w*Desc|handle)\w+ null",
    r"NdDescriptor (spatialDim|c_mode) null|equested\w* zero|SetTensorDescriptor stridesA null",
    r"FindSolutions (options|numSolutions) null|BiasActivationForward (z|bias) null",
    r"BatchNormalization\w+ (result(Running|Save)|estimated|saved)\w+ null",
    # Numbers that may be anything here.
    r" (value|size|ID|maxSolutions|[abc]_stride) (negative|zero)|maxSolutionCount negative",
    r"gemm\w+ ([mnk]|batch_count) zero|gemm\w+ ld. negative|lrnN negative",
    # Buffers that are checked when the solution or the plan runs.
    r"(SetOpArgs|Preallocated)\w+ (?!args|options|\w+Op )",
    # Arguments that are not read.
    r"(Pooling|Activation)Backward [xy] |PoolingBackward [xy]Desc half|PoolingForward workSpaceSize",
    r"FusionPlanGetWorkSpaceSize algo",
    # Descriptors that are written, that broadcast, that need only as many elements, or that hold parameters.
    r"(Set\w+|GetTensor\w+) tensorDesc unset|derivedBnDesc unset",
    r"ForwardBias yDesc longer|OpTensor aDesc flat|miopenActivation\w+ \w+ flat|bnScaleBias\w+ (flat|half)",
]

# By the parameter's name. Other numbers are 1.
NUMBERS = {
    r"nbDims|num_lens|dims": 4,
    r"spatialDim|requestedSpatialDim|nbDimsRequested": 2,
    r"pad_.|adj_.|op_idx|._offset|wait_count": 0,
    r"work[sS]paceSize.*": ROOM,
    r"nInputs": 3,
}


def parameters(function):
    """The type and the name of each."""
    listed = re.search(rf"\b{function}\(([^)]*)\);", HEADERS)[1].replace("const ", "").replace("struct ", "")
    return [(kind.strip(), name) for kind, name in re.findall(r"([^,]*?)(\w+)\s*(?:,|$)", listed)]


def enumerators(kind):
    found = re.search(rf"typedef enum \w* ?\{{([^}}]*)\}} {kind};", HEADERS) if kind.isidentifier() else None
    return found and [int(value) for value in re.findall(r"= (-?\d+)", found[1])]


def is_buffer(kind, name):
    return kind == "cl_mem" or (kind == "void *" and not re.match("alpha|beta|allocatorContext", name))


@functools.cache
def other_context():
    return Handle()


def owned(kind, *arguments, create=None):
    return _Object(create or getattr(raw, "miopenCreate" + kind), getattr(raw, "miopenDestroy" + kind), *arguments)


def tensor(shape=SHAPE, dtype="float32"):
    return Tensor(dtype, shape, tuple(np.empty(shape, "b").strides))


class Arguments:
    """Valid arguments for one function, in which every tensor has one element."""

    def __init__(self, handle, function):
        self.handle, self.function, self.memories = handle, function, []
        self.values = {name: self.valid(kind, name) for kind, name in parameters(function)}

    def valid(self, kind, name):
        if is_buffer(kind, name):
            return self.buffer()
        if listed := enumerators(kind):
            return raw.miopenFloat if kind == "miopenDataType_t" else listed[kind == "miopenTensorArgumentId_t"]
        if kind in ("void *", "cl_event *") or kind.endswith("Function"):
            return c.byref(c.c_float(1)) if re.match("alpha|beta", name) else None
        if kind == "cl_command_queue *":
            return c.byref(self.handle.queue)
        if self.function == "miopenLoadSolution" and name != "solution":
            return self.saved if name == "data" else len(self.saved)
        if kind == "miopenTensorArgument_t *":
            return self.tensor_arguments()
        if kind.endswith("*"):
            self.memories.append((c.c_int * 1024)(*[name not in ("padA", "adjA")] * 1024))
            return self.memories[-1]
        if kind.startswith("miopen"):
            return getattr(self, "_" + kind.removeprefix("miopen").removesuffix("_t"))()
        if name == "nbDims" and "Pooling" in self.function:
            return 2
        return next((value for pattern, value in NUMBERS.items() if re.fullmatch(pattern, name)), 1)

    def buffer(self, handle=None, size=ROOM):
        self.memories.append(Buffer((handle or self.handle).queue, size))
        self.memories[-1].contents = np.empty(size, "b")
        self.memories[-1].write(np.ones(size, "b"))
        return self.memories[-1]

    def contents(self):
        for memory in self.memories:
            if isinstance(memory, Buffer):
                memory.read(memory.contents)
        return [bytes(getattr(memory, "contents", memory)) for memory in self.memories]

    def tensor_arguments(self):
        return (raw.miopenTensorArgument_t * 3)(*[(it, None, self.buffer()._as_parameter_) for it in (1, 2, 3)])

    @functools.cached_property
    def saved(self):
        raw.miopenGetSolutionSize(solution := self._Solution(), c.byref(size := c.c_size_t()))
        raw.miopenSaveSolution(solution, data := c.create_string_buffer(size.value))
        return data

    @functools.cached_property
    def fusion(self):
        """A plan of one operator, of the kind that the function is about, with arguments for it."""
        plan, operator, arguments = owned("FusionPlan", 0, tensor()), c.c_void_p(), owned("OperatorArgs")
        name = (re.findall(r"SetOpArgs(\w+)", self.function) or ["ConvForward"])[0]
        creator = "miopenCreateOp" + name.replace("Activ", "Activation")
        settings = [self.valid(*parameter) for parameter in parameters(creator)[2:]]
        if "CreateOp" not in self.function:
            getattr(raw, creator)(plan, c.byref(operator), *settings)
        if self.function == "miopenExecuteFusionPlan":
            raw.miopenSetOpArgsConvForward(arguments, operator, None, None, self.buffer())
        return plan, operator, arguments

    def _Handle(self):
        return Handle(self.handle.queue.value)

    def _AcceleratorQueue(self):
        return self.handle.queue

    def _TensorDescriptor(self):
        return tensor()

    def _ConvolutionDescriptor(self):
        return Convolution(2, 0, 1, 1, 1)

    def _PoolingDescriptor(self):
        raw.miopenSetPoolingIndexType(descriptor := Pooling(2, "max", 1, 0, 1), raw.miopenIndexUint32)
        return descriptor

    def _ActivationDescriptor(self):
        return owned("ActivationDescriptor")

    def _LRNDescriptor(self):
        raw.miopenSetLRNDescriptor(descriptor := owned("LRNDescriptor"), 0, 1, 1, 1, 1)
        return descriptor

    def _FindOptions(self):
        return owned("FindOptions")

    def _Problem(self):
        problem = owned("Problem", self._ConvolutionDescriptor(), 0, create=raw.miopenCreateConvProblem)
        for operand in 1, 2, 3:
            raw.miopenSetProblemTensorDescriptor(problem, operand, tensor())
        return problem

    def _Solution(self):
        find = functools.partial(raw.miopenFindSolutions, self.handle, self._Problem(), None)
        return owned("Solution", None, 1, create=find)

    def _FusionPlanDescriptor(self):
        return self.fusion[0]

    def _FusionOpDescriptor(self):
        return self.fusion[1]

    def _OperatorArgs(self):
        return self.fusion[2]

    def spoilers(self, kind, name):
        if is_buffer(kind, name):
            return {"null": None, "short": self.buffer(size=3), "foreign": self.buffer(other_context())}
        if enumerators(kind):
            return {"negative": -1, "unknown": 99}
        if kind in ("int", "size_t", "uint64_t", "unsigned int", "cl_uint"):
            return {"negative": -1, "zero": 0} if self.values[name] else {"negative": -1}
        if kind == "miopenTensorDescriptor_t":
            mismatched = {"longer": tensor((3, 3, 3, 3)), "flat": tensor((1,)), "half": tensor(dtype="float16")}
            has_partners = "handle" in self.values and sum(isinstance(it, Tensor) for it in self.values.values()) > 1
            return {"null": None, "unset": owned("TensorDescriptor"), **(mismatched if has_partners else {})}
        return {} if kind in ("bool", "double") or self.values[name] is None else {"null": None}


@pytest.fixture(scope="module")
def handle():
    return Handle()


@pytest.mark.parametrize("function", [name for name in CHECKED if "Destroy" in name])
def test_destroying_null_succeeds(function):
    assert getattr(raw, function)(None) == raw.miopenStatusSuccess


@pytest.mark.parametrize("function", [name for name in CHECKED if "Destroy" not in name])
def test_each_bad_argument_gets_one_line_and_changes_nothing(function, handle, capfd):
    call, arguments = getattr(raw, function), Arguments(handle, function)
    for kind, name in parameters(function):
        for how, value in arguments.spoilers(kind, name).items():
            case = f"{function} {name} {how}"
            if any(re.search(pattern, case) for pattern in ALLOWED):
                continue
            before, _ = arguments.contents(), capfd.readouterr()
            with pytest.raises(MIOpenError) as caught:
                call(*{**arguments.values, name: value}.values())
            assert caught.value.status in (raw.miopenStatusBadParm, raw.miopenStatusInvalidValue, None), case
            assert capfd.readouterr().err == f"MIOpen Error: {caught.value}\n", case
            assert arguments.contents() == before, case
    call(*arguments.values.values())
