"""The layers that are timed."""

import argparse
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from math import prod

from ..jobs import LAYOUTS, TYPE_BYTES, Job, Operand, Shape

_TYPES = "f32", "f16", "bf16"
EPSILON = 1e-5
# Size, alpha, beta and k, as in AlexNet but with an alpha large enough to show in the result.
LRN = 5, 0.5, 0.75, 2.0

# Passes over a tensor that each direction must make. Batch norm reads its inputs twice in training, because it
# cannot write before it has seen them all.
_PASSES = {
    "relu": {"forward": 2, "backward": 3},
    "logistic": {"forward": 2, "backward": 3},
    "add": {"forward": 3},
    "transform": {"forward": 2},
    "bias": {"forward": 2, "backward": 1},
    "norm_inference": {"forward": 2},
    "norm": {"forward": 3, "backward": 5},
    "norm_relu": {"forward": 3, "backward": 5},
    "softmax": {"forward": 2, "backward": 3},
    "lrn": {"forward": 2, "backward": 4},
}


@dataclass(frozen=True)
class Layer:
    """Its inputs are x, then dy or the other term of a sum."""

    operation: str
    shape: Shape
    flops = 0

    @property
    def name(self) -> str:
        return f"{self.operation}-{'x'.join(map(str, self.shape))}"

    @property
    def directions(self) -> list[str]:
        return list(_PASSES[self.operation])

    def operands(self, layout: str, direction: str) -> list[Operand]:
        full = output = Operand.of(self.shape, layout)
        if self.operation == "transform":
            output = Operand.of(self.shape, "NCHW" if layout == "NHWC" else "NHWC")
        elif (self.operation, direction) == ("bias", "backward"):
            output = Operand.of((1, self.shape[1], 1, 1), "NCHW")
        return [full, full, output]

    def for_cpu(self) -> "Layer":
        return replace(self, shape=(max(1, min(self.shape[0], 2**22 // prod(self.shape[1:]))), *self.shape[1:]))


@dataclass(frozen=True)
class LayerJob(Job):
    case: Layer  # type: ignore[assignment]

    @property
    def bytes(self) -> int:
        # LRN's backward pass also reads its f32 workspace.
        extra = 4 * ((self.case.operation, self.direction) == ("lrn", "backward"))
        return prod(self.case.shape) * (_PASSES[self.case.operation][self.direction] * TYPE_BYTES[self.kind] + extra)


_EARLY, _LATE = (64, 256, 56, 56), (256, 1024, 14, 14)
SUITE = [
    *(Layer(operation, _EARLY) for operation in _PASSES if operation not in ("softmax", "lrn")),
    *(Layer(operation, _LATE) for operation in ("transform", "bias", "norm_inference", "norm")),
    Layer("norm", (64, 64, 112, 112)),
    Layer("norm", (512, 2048, 7, 7)),
    Layer("transform", (256, 3, 224, 224)),
    Layer("softmax", (65536, 1000, 1, 1)),
    Layer("softmax", (1024, 50257, 1, 1)),
    Layer("softmax", (16, 21, 512, 512)),
    Layer("lrn", (128, 96, 55, 55)),
]


def parse_selection(parser: argparse.ArgumentParser, offered: list[Layer]) -> tuple[argparse.Namespace, list[Layer]]:
    """Parses the command line, with the options that narrow a run. Also gives the cases that those leave."""
    parser.add_argument("--types", nargs="+", choices=_TYPES, default=_TYPES)
    parser.add_argument("--layouts", nargs="+", choices=LAYOUTS, default=LAYOUTS)
    parser.add_argument("--cases", nargs="+", metavar="GLOB", default=["*"])
    options = parser.parse_args()
    cases = [case for case in offered if any(fnmatch(case.name, pattern) for pattern in options.cases)]
    if not cases:
        parser.error(f"no case matches; there are {', '.join(case.name for case in offered)}")
    return options, cases
