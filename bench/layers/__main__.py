"""Times the memory-bound layers, or every call of a ResNet-50 training step, beside PyTorch with TF32 off.

PyTorch also gives the float64 results that ours are checked against. On a CPU, batches shrink to fit.
"""

import argparse
import contextlib
import itertools
import sys
from collections import Counter
from math import nan
from statistics import geometric_mean

from .. import data, pytorch, report, runner
from ..device import Device
from ..jobs import Job
from ..results import Result
from . import pytorch as layers
from .cases import SUITE, LayerJob, parse_selection
from .ours import PreparedLayer, prepare
from .resnet50 import training_step

_PEER = "PyTorch"
# A backward pass starts from forward results that have been rounded to the type.
_ROUNDINGS = 4


class Bench:
    def __init__(self) -> None:
        self.device = Device()
        self.where = "cpu" if self.device.is_cpu else "cuda"
        self.copy_bandwidth = self.device.copy_bandwidth()
        self.failed = False
        print(f"{self.device.name}, driver {self.device.driver}, copies at {self.copy_bandwidth / 1e9:.0f} GB/s.")

    def run(self, job: Job) -> Result:
        if isinstance(job, LayerJob):
            result = self._layer(job)
            # On a CPU, PyTorch lacks some 16-bit layers.
            with contextlib.suppress(NotImplementedError):
                result.peer_seconds[_PEER] = layers.layer_seconds(job, self.where)
        else:
            alone = runner.Runner(self.device, [], lambda it: pytorch.exact_samples(it, self.where), {}, False, False)
            result = alone.run(job)
            result.peer_seconds[_PEER] = layers.seconds(
                lambda: pytorch.call(job, pytorch.inputs(job, self.where)), self.where
            )
        self.failed |= bool(result.failure)
        print(report.line(result, self.copy_bandwidth), flush=True)
        return result

    def _layer(self, job: LayerJob) -> Result:
        result = Result(job.section, job.case.name, job.kind, job.layout, job.direction, 0, job.bytes)
        prepared = PreparedLayer(self.device, job)
        self.device.poison(job, prepared.output)
        # Just after PyTorch has freed much memory, a timing may read nearly twice as long. So the first only warms up.
        self.device.seconds(prepared.call)
        result.seconds = self.device.seconds(prepared.call)
        samples = self.device.sample(job, prepared.output)
        result.error = data.relative_error(samples, layers.exact_samples(job, self.where))
        if not result.error <= _ROUNDINGS * data.TOLERANCE[job.kind]:
            result.failure = f"wrong result, with a relative error of {result.error:.1e}"
        return result

    def layers(self, jobs: Counter[Job]) -> str:
        results = [self.run(job) for job in jobs]
        ratios = [result.peer_seconds[_PEER] / result.seconds for result in results if result.peer_seconds] or [nan]
        shares = [result.bytes / result.seconds / self.copy_bandwidth for result in results]
        return (
            f"{geometric_mean(ratios):.2f}x {_PEER}, worst {min(ratios):.2f}x; "
            f"{geometric_mean(shares):.0%} of copy, worst {min(shares):.0%}"
        )

    def resnet50(self, step: Counter[Job]) -> str:
        ours: Counter[str] = Counter()
        theirs: Counter[str] = Counter()
        for job, count in step.items():
            result = self.run(job)
            for part in "step", "convolutions" if result.case.startswith("conv") else "the rest":
                ours[part] += round(1e6 * count * result.seconds)
                theirs[part] += round(1e6 * count * result.peer_seconds[_PEER])
        parts = (f"{part} {time / 1e3:.1f} ms, {theirs[part] / time:.2f}x {_PEER}" for part, time in ours.items())
        return "; ".join(parts)


def main() -> bool:
    """Whether every result was right."""
    parser = argparse.ArgumentParser("python3 -m bench.layers", description=__doc__)
    parser.add_argument("--resnet50", action="store_true", help="time a training step at batch 64, in f32")
    options, cases = parse_selection(parser, SUITE)
    bench = Bench()
    on_cpu = bench.device.is_cpu
    if options.resnet50:
        groups = {f"resnet50 f32 {it}": training_step(2 if on_cpu else 64, it) for it in options.layouts}
    else:
        cases = [case.for_cpu() if on_cpu else case for case in cases]
        groups = {
            f"layers {kind} {layout}": Counter(
                LayerJob("layers", case, kind, layout, it) for case in cases for it in case.directions
            )
            for kind, layout in itertools.product(options.types, options.layouts)
        }
    if not on_cpu:
        with runner.compiling([job for jobs in groups.values() for job in jobs], exhaustive=False, prepare=prepare):
            pass
    measure = bench.resnet50 if options.resnet50 else bench.layers
    with runner.fresh_tuning_store():
        summary = [f"{name}: {measure(jobs)}" for name, jobs in groups.items()]
    print("", *summary, sep="\n")
    return not bench.failed


if __name__ == "__main__":
    sys.exit(not main())
