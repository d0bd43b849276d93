"""What is timed: a case of the suite in one type, layout and direction."""

import itertools
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import prod
from pathlib import Path
from typing import Any

Shape = tuple[int, ...]

TYPE_BYTES = {"f32": 4, "f64": 8, "f16": 2, "bf16": 2}
LAYOUTS = "NCHW", "NHWC"
# "indices" is max pooling's forward pass, saving what its backward pass needs.
DIRECTIONS = "weights", "forward", "data", "indices", "backward"
SECTIONS = "gemm_large", "gemm_thin", "conv", "pool"


@dataclass(frozen=True)
class Operand:
    """A dense tensor. Strides count elements."""

    shape: Shape
    strides: Shape

    @staticmethod
    def of(shape: Shape, layout: str) -> "Operand":
        axes = list(range(len(shape)))
        order = [0, *axes[2:], 1] if layout == "NHWC" else axes
        return Operand(shape, tuple(prod(shape[inner] for inner in order[order.index(axis) + 1 :]) for axis in axes))

    @property
    def size(self) -> int:
        return prod(self.shape)


@dataclass(frozen=True)
class Gemm:
    """Column-major C = op(A) op(B)."""

    name: str
    m: int
    n: int
    k: int
    trans: str

    def variants(self) -> Iterator[tuple[str, str, str]]:
        return ((kind, "", "") for kind in TYPE_BYTES)

    def operands(self, layout: str, direction: str) -> list[Operand]:
        shapes = (self.m, self.k), (self.k, self.n), (self.m, self.n)
        return [
            Operand((rows, columns), (columns, 1) if trans == "T" else (1, rows))
            for (rows, columns), trans in zip(shapes, self.trans + "N", strict=True)
        ]

    @property
    def leading_dimensions(self) -> Shape:
        return self.k if self.trans[0] == "T" else self.m, self.n if self.trans[1] == "T" else self.k, self.m

    @property
    def flops(self) -> int:
        return 2 * self.m * self.n * self.k

    def for_cpu(self) -> "Gemm":
        sizes = [self.m, self.n, self.k]
        while prod(sizes) > 1 << 32 or prod(sizes) // min(sizes) > 1 << 25:
            sizes[sizes.index(max(sizes))] = (max(sizes) + 1) // 2
        return sized_gemm(sizes, self.trans)


def sized_gemm(sizes: Sequence[int], trans: str) -> Gemm:
    m, n, k = sizes
    return Gemm(f"{m}x{n}x{k}-{trans}", m, n, k, trans)


def _output_size(size: Shape, window: Shape, stride: Shape, pad: Shape, dilation: Shape) -> Shape:
    axes = zip(size, window, stride, pad, dilation, strict=True)
    return tuple((length + 2 * p - d * (taps - 1) - 1) // s + 1 for length, taps, s, p, d in axes)


@dataclass(frozen=True)
class Conv:
    name: str
    n: int
    c: int
    size: Shape
    k: int
    filter: Shape
    stride: Shape
    pad: Shape
    dilation: Shape
    groups: int

    def variants(self) -> Iterator[tuple[str, str, str]]:
        return itertools.product(("f32", "f16", "bf16"), LAYOUTS, ("weights", "forward", "data"))

    @property
    def shapes(self) -> list[Shape]:
        """x, w and y."""
        output = _output_size(self.size, self.filter, self.stride, self.pad, self.dilation)
        return [(self.n, self.c, *self.size), (self.k, self.c // self.groups, *self.filter), (self.n, self.k, *output)]

    def operands(self, layout: str, direction: str) -> list[Operand]:
        x, w, y = (Operand.of(shape, layout) for shape in self.shapes)
        return {"forward": [x, w, y], "data": [y, w, x], "weights": [y, x, w]}[direction]

    @property
    def flops(self) -> int:
        _, w, y = self.shapes
        return 2 * prod(y) * prod(w[1:])

    def for_cpu(self) -> "Conv":
        shrink = max(1, self.flops / 4e9, max(map(prod, self.shapes)) / 2**23)
        return replace(self, n=max(1, int(self.n / shrink)))


@dataclass(frozen=True)
class Pool:
    name: str
    mode: str
    n: int
    c: int
    size: Shape
    window: Shape
    stride: Shape
    pad: Shape
    flops = 0

    def variants(self) -> Iterator[tuple[str, str, str]]:
        directions = ("forward", "indices", "backward") if self.mode == "max" else ("forward", "backward")
        return itertools.product(("f32", "f16", "bf16"), LAYOUTS, directions)

    @property
    def shapes(self) -> list[Shape]:
        """x and y."""
        output = _output_size(self.size, self.window, self.stride, self.pad, (1,) * len(self.size))
        return [(self.n, self.c, *self.size), (self.n, self.c, *output)]

    def operands(self, layout: str, direction: str) -> list[Operand]:
        x, y = (Operand.of(shape, layout) for shape in self.shapes)
        return [y, x, x] if direction == "backward" else [x, y]

    def for_cpu(self) -> "Pool":
        shrink = max(1, prod(self.shapes[0]) / 2**23)
        if shrink <= self.n:
            return replace(self, n=int(self.n / shrink))
        return replace(self, n=1, c=max(1, int(self.c * self.n / shrink)))


Case = Gemm | Conv | Pool


@dataclass(frozen=True)
class Job:
    section: str
    case: Case
    kind: str
    layout: str
    direction: str

    @property
    def inputs(self) -> list[Operand]:
        """In the order in which the C function takes them."""
        return self.case.operands(self.layout, self.direction)[:-1]

    @property
    def output(self) -> Operand:
        return self.case.operands(self.layout, self.direction)[-1]

    @property
    def bytes(self) -> int:
        """The least that must pass through memory."""
        if not isinstance(self.case, Pool):
            return TYPE_BYTES[self.kind] * sum(operand.size for operand in (*self.inputs, self.output))
        x, y = map(prod, self.case.shapes)
        has_indices = self.case.mode == "max" and self.direction != "forward"
        return TYPE_BYTES[self.kind] * (x + y) + has_indices * y


def suite() -> dict[str, list[Case]]:
    def case(section: str, fields: dict[str, Any]) -> Case:
        kind: Any = {"conv": Conv, "pool": Pool}.get(section, Gemm)
        made: Case = kind(**{key: tuple(value) if isinstance(value, list) else value for key, value in fields.items()})
        return made

    listed = json.loads(Path(__file__).with_name("suite.json").read_text())
    return {section: [case(section, fields) for fields in cases] for section, cases in listed.items()}


def jobs_of(cases: dict[str, list[Case]]) -> list[Job]:
    return [Job(section, case, *variant) for section in cases for case in cases[section] for variant in case.variants()]
