"""Shapes that are in no suite, to find cliffs with."""

import math
from collections.abc import Callable
from random import Random

from .jobs import Case, Conv, Gemm, Pool, Shape, sized_gemm

# Keeps a case to milliseconds on a large GPU.
MOST_FLOPS = 3e11
MOST_ELEMENTS = 1 << 27


def length(random: Random, low: int, high: int) -> int:
    """Log-uniform, and as often as not a multiple of 8, as in real programs."""
    length = round(math.exp(random.uniform(math.log(low), math.log(high))))
    return length // 8 * 8 if length >= 8 and random.random() < 0.5 else length


def _gemm(random: Random, sizes: list[int]) -> Gemm:
    return sized_gemm(sizes, "".join(random.choices("NT", k=2)))


def _large_gemm(random: Random) -> Gemm:
    return _gemm(random, [length(random, 1000, 12000) for _ in range(3)])


def _thin_gemm(random: Random) -> Gemm:
    sizes = [length(random, 1, 256), length(random, 16, 8000), length(random, 200, 100000)]
    random.shuffle(sizes)
    return _gemm(random, sizes)


def _image(random: Random) -> tuple[int, Shape]:
    """A batch and a size."""
    height = length(random, 7, 256)
    size = height, random.choice([height, height, length(random, 7, 256)])
    depth = (random.randint(4, 32),) if random.random() < 0.12 else ()
    return random.choice([1, 1, 2, 4, 8, 16, 32, 64, 128]), depth + size


def _joined(values: Shape) -> str:
    return "x".join(map(str, values))


def _conv(random: Random) -> Conv:
    n, size = _image(random)
    axes = len(size)
    c, k, groups = length(random, 3, 1024), length(random, 16, 1024), 1
    style = random.random()
    if style < 0.12:
        k = groups = c
    elif style < 0.24:
        groups = random.choice([2, 4, 8, 32])
        c, k = (groups * max(1, count // groups) for count in (c, k))
    taps = random.choice([(1, 1, 1)] * 3 + [(3, 3, 3)] * 5 + [(3, 5, 5), (1, 7, 7), (1, 1, 7), (2, 4, 4)])[-axes:]
    stride = random.choice([1, 1, 1, 2])
    dilation = random.choice([1] * 6 + [2, 4]) if stride == 1 and max(taps) > 1 else 1
    pad = tuple(dilation * (count - 1) // 2 for count in taps)
    name = f"{_joined((n, c, *size))}-k{k}-f{_joined(taps)}-s{stride}-d{dilation}-g{groups}"
    return Conv(name, n, c, size, k, taps, (stride,) * axes, pad, (dilation,) * axes, groups)


def _pool(random: Random) -> Pool:
    n, size = _image(random)
    axes = len(size)
    c, mode = length(random, 3, 2048), random.choice(["max", "max", "average", "average_inclusive"])
    width, stride = random.choice([(2, 2), (2, 2), (3, 2), (3, 2), (3, 1), (3, 3), (4, 4), (5, 1), (5, 3)])
    window, pad = (width,) * axes, random.choice([0, (width - 1) // 2])
    if random.random() < 0.1:
        window, stride, pad = size, 1, 0
    name = f"{_joined((n, c, *size))}-{mode}-w{_joined(window)}-s{stride}-p{pad}"
    return Pool(name, mode, n, c, size, window, (stride,) * axes, (pad,) * axes)


def _fits(case: Case) -> bool:
    operands = case.operands("NCHW", "forward")
    is_valid = all(min(operand.shape) > 0 for operand in operands)
    return is_valid and case.flops <= MOST_FLOPS and max(operand.size for operand in operands) <= MOST_ELEMENTS


def random_cases(count: int, seed: int) -> dict[str, list[Case]]:
    """`count` cases for each section. A larger count extends the same list."""

    def draw(make: Callable[[Random], Case]) -> list[Case]:
        random, cases = Random(seed), list[Case]()
        while len(cases) < count:
            if _fits(case := make(random)):
                cases.append(case)
        return cases

    return {"gemm_large": draw(_large_gemm), "gemm_thin": draw(_thin_gemm), "conv": draw(_conv), "pool": draw(_pool)}
