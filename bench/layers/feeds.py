"""Times forward layers beside PyTorch, with inputs that a GPU's cache has seen more or less of.

repeated: the same tensors in every call, as in the other benchmarks
chained:  each call reads what the one before it wrote, as in a network
cold:     no call has a tensor in common with the one before it
"""

import argparse
import itertools
from collections.abc import Callable
from typing import Any

from .. import pytorch
from ..device import Device
from . import pytorch as layers
from .cases import SUITE, LayerJob, parse_selection
from .ours import PreparedLayer

_CALLS = 4

# For each call, the numbers of its x, its other input and its output. Outputs are numbered along with the xs.
_FEEDS = {
    "repeated": [(0, 0, _CALLS)] * _CALLS,
    "chained": [(call, call, (call + 1) % _CALLS) for call in range(_CALLS)],
    "cold": [(call, call, _CALLS + call) for call in range(_CALLS)],
}


def our_seconds(device: Device, job: LayerJob, feed: str) -> float:
    xs, others = zip(*(device.inputs(job) for _ in range(2 * _CALLS)), strict=True)
    prepared = [PreparedLayer(device, job, [xs[x], others[other], xs[y]]) for x, other, y in _FEEDS[feed]]

    def calls() -> None:
        for each in prepared:
            each.call()

    return device.seconds(calls) / _CALLS


def their_seconds(where: str, job: LayerJob, feed: str) -> float:
    def make() -> Callable[[], None]:
        inputs = [pytorch.inputs(job, where) for _ in range(_CALLS)]
        layer = layers.Forward(job, inputs[0][0]).apply

        def calls() -> None:
            tensors: dict[int, Any] = {index: x for index, (x, _) in enumerate(inputs)}
            for x, other, y in _FEEDS[feed]:
                # PyTorch's allocator then reuses the memory that the output replaces.
                tensors.pop(y, None)
                tensors[y] = layer(tensors[x], inputs[other][1])

        return calls

    return layers.seconds(make, where) / _CALLS


def main() -> None:
    parser = argparse.ArgumentParser("python3 -m bench.layers.feeds", description=__doc__)
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    # A transform's output has the wrong layout for the next one.
    options, cases = parse_selection(parser, [case for case in SUITE if case.operation != "transform"])
    device = Device()
    where = "cpu" if device.is_cpu else "cuda"
    print(f"{device.name}, driver {device.driver}: our time, and our speed-up over PyTorch")
    for kind, layout, case in itertools.product(options.types, options.layouts, cases):
        job = LayerJob("feeds", case.for_cpu() if device.is_cpu else case, kind, layout, "forward")
        times = [(feed, our_seconds(device, job, feed), their_seconds(where, job, feed)) for feed in _FEEDS]
        cells = (f"{feed} {1e6 * ours:6.1f} us {theirs / ours:5.2f}x" for feed, ours, theirs in times)
        print(f"{kind:4} {layout} {job.case.name:30}", *cells, sep="  ", flush=True)


if __name__ == "__main__":
    main()
