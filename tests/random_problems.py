#!/usr/bin/env python3
"""Prints 10,000 distinct problems as MIOpenDriver's arguments. Each hundred is a family that shares its programs."""

import random

RANDOM = random.Random(1)
pick, between = RANDOM.choice, RANDOM.randint
FLOATS = "", "", "fp16", "bfp16"
FAMILY_SIZE = 100


def lengths(most, aligned=False):
    """Draws lengths that all have one alignment."""
    rest = 0 if aligned else between(0, 7)
    return lambda: rest + 8 * between(rest == 0, most // 8)


def convolutions():
    groups = pick([1, 1, 1, 1, 2])
    channels, filters = pick([(between(2, 70), between(1, 70)), (8 * between(1, 9), 8 * between(1, 9))])
    if between(0, 5) == 0:
        groups, channels, filters = between(2, 40), 1, 1
    taps, stride, dilation = pick([1, 2, 3, 3, 5]), pick([1, 1, 2]), pick([1, 1, 1, 2])
    pad, height, width = between(0, taps), lengths(40), lengths(40)
    fixed = (
        f"conv{pick(FLOATS)} -c {channels * groups} -k {filters * groups} -g {groups} -y {taps} -x {taps} "
        f"-p {pad} -q {pad} -u {stride} -v {stride} -l {dilation} -j {dilation} -F {pick([1, 2, 4])}"
        + pick(["", " -I NHWC -f NHWC -O NHWC"])
    )
    return lambda: f"{fixed} -n {between(2, 12)} -H {height()} -W {width()}"


def products():
    most, aligned = pick([60, 300, 700]), pick([False, True])
    m, n, k = (lengths(most, aligned) for _ in range(3))
    fixed = f"gemm{pick([*FLOATS, 'fp64'])} -u {between(0, 1)} -v {between(0, 1)} -C {between(0, 1)}"
    return lambda: f"{fixed} -m {m()} -n {n()} -k {k()} -A {pick([1, -0.5])} -B {pick([0, 0, 1.5])}"


def on_images(operation, flags):
    channels, layout = pick([between(1, 40), 8 * between(1, 8)]), pick(["", ",NHWC"])
    fixed, height, width = f"{operation}{pick(FLOATS)} {flags}", lengths(40), lengths(40)
    return lambda: f"{fixed} --input {between(2, 12)}x{channels}x{height()}x{width()}{layout}"


def poolings():
    size, stride = pick([(2, 2), (3, 2), (3, 1), (between(16, 30), between(3, 9))])
    pad = between(0, size // 2)
    window = f"-y {size} -x {size} -u {stride} -v {stride} -p {pad} -q {pad}"
    return on_images("pool", f"{window} -m {pick(['max', 'avg', 'avg_in'])} -I miopenIndexUint16 -F {between(1, 2)}")


def layers():
    choices = [
        ("bnorm", "-m 1 -F 1 -s 1 -r 1"),
        ("bnorm", "-m 1 -F 0 -b 1 -s 1"),
        ("softmax", f"-m 1 -F {between(1, 2)}"),
        ("activ", f"-m {pick([1, 3])} -F {between(1, 2)}"),
        ("lrn", f"-m cross -F {between(1, 2)}"),
    ]
    return on_images(*pick(choices))


problems = {}
for family in ([convolutions, poolings] * 3 + [products, layers] * 2) * 10:
    draw, goal = family(), len(problems) + FAMILY_SIZE
    while len(problems) < goal:
        problems[draw()] = None
print(*problems, sep="\n")
