"""Times large layers of random shapes with `MIOpenDriver sweep`, and lists the slowest as shares of copy bandwidth."""

import argparse
import os
import re
import subprocess
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from math import prod
from random import Random
from statistics import mean

from .. import LIBRARY
from ..device import Device
from ..jobs import TYPE_BYTES, Shape
from ..random_cases import length

TARGET = 0.7

# Beside the library in cargo's output, and in an installed tree.
_DRIVER_PATH = "{0}:{0}/../bin:{1}".format(LIBRARY.resolve().parent, os.environ["PATH"])

_SUFFIXES = {"f32": "", "f16": "fp16", "bf16": "bfp16"}


def _images(random: Random) -> Shape:
    height = length(random, 7, 256)
    return length(random, 3, 2048), height, random.choice([height, height, length(random, 7, 256)])


def _logits(random: Random) -> Shape:
    """Those of a classifier or a language model, or those of each pixel."""
    if random.random() < 0.5:
        return length(random, 2, 160_000), 1, 1
    return length(random, 2, 256), *_images(random)[1:]


# Batch norm's inputs count twice where they must be read twice, as in the benchmark. The sweep counts them once.
_RECOUNTS = {"-m 1 -F 1 -r 1 -s 1": 3 / 2, "-m 1 -F 0 -b 1 -s 1": 5 / 3}

_OPERATIONS: list[tuple[str, Callable[[Random], Shape], list[str]]] = [
    ("activ", _images, [f"-m {mode} -F {direction}" for mode in range(1, 10) for direction in (1, 2)]),
    ("bnorm", _images, [*_RECOUNTS, "-m 1 -F 2 -r 1"]),
    ("softmax", _logits, [f"-a {form} -m 1 -F {direction}" for form in (1, 2) for direction in (1, 2)]),
    (
        "lrn",
        _images,
        [
            f"-m {mode} -N {size} {direction}"
            for mode in ("cross", "within")
            for size in (3, 5)
            for direction in ("-b 0 -F 1", "-b 1 -F 1", "-b 1 -F 2")
        ],
    ),
    ("tensorop", _images, ["--other {channels} -o add", "--output {channels} -o sum", "--output {other} -o transform"]),
]


def random_layer(random: Random, megabytes: float) -> str:
    """MIOpenDriver's arguments for a layer whose tensors each take from a quarter of `megabytes` to all of them."""
    name, draw, flags = random.choice(_OPERATIONS)
    kind, layouts = random.choice(["f32", "f32", "f16", "bf16"]), random.sample(["", ",NHWC"], 2)
    while True:
        image = draw(random)
        most = int(1e6 * megabytes / TYPE_BYTES[kind] / prod(image))
        if most >= 2:
            break
    lengths = "x".join(map(str, (length(random, most // 2, most), *image)))
    chosen = random.choice(flags).format(channels=f"1x{image[0]}x1x1", other=lengths + layouts[1])
    return f"{name}{_SUFFIXES[kind]} --input {lengths}{layouts[0]} {chosen}"


def _sweep(layers: list[str], *options: str) -> str:
    command = "MIOpenDriver", "sweep", "-", "--plans", "1", *options
    return subprocess.check_output(command, input="\n".join(layers), text=True, env=os.environ | {"PATH": _DRIVER_PATH})


def bandwidths(layers: list[str]) -> dict[str, float]:
    """In bytes per second, for the plan that a call takes."""
    workers = os.cpu_count() or 1
    with ThreadPoolExecutor(workers) as pool:
        list(pool.map(lambda first: _sweep(layers[first::workers], "--compile-only"), range(workers)))
    return {
        layer: 1e9 * float(rate) * prod(factor for flags, factor in _RECOUNTS.items() if layer.endswith(flags))
        for layer, rate in re.findall(r"^(\w.*)\n .* (\d+) GB/s", _sweep(layers), re.MULTILINE)
    }


def main() -> None:
    parser = argparse.ArgumentParser("python3 -m bench.layers.survey", description=__doc__)
    parser.add_argument("count", type=int, help="how many layers")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--megabytes", type=float, default=200, help="the largest tensor")
    options = parser.parse_args()
    random, device = Random(options.seed), Device()
    rates = bandwidths([random_layer(random, options.megabytes) for _ in range(options.count)])
    copy = device.copy_bandwidth()
    print(f"{device.name}, driver {device.driver}, copies at {copy / 1e9:.0f} GB/s.")
    groups = defaultdict(list)
    for layer in sorted(rates, key=rates.__getitem__):
        share = rates[layer] / copy
        print(f"{share:4.0%}  {layer}")
        groups[next(name for name, *_ in _OPERATIONS if layer.startswith(name))].append(share)
    for name, shares in [*sorted(groups.items()), ("all", [rate / copy for rate in rates.values()])]:
        slow = sum(share < TARGET for share in shares)
        print(
            f"{name}: {mean(shares):.0%} of copy, worst {min(shares):.0%}; {slow} of {len(shares)} under {TARGET:.0%}"
        )


if __name__ == "__main__":
    main()
