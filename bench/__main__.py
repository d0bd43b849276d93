"""Times the library through its C ABI beside cuBLAS and cuDNN, or on a CPU beside OpenBLAS, CLBlast and PyTorch.

Every result is checked against float64. On a CPU, sizes are scaled to fit.
MIOPEN_CL_DEVICE picks the device and MIOPEN_CL_LIBRARY the library (default: the release build).
"""

import argparse
import contextlib
import os
import shlex
import sys
import time
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path

from . import jobs, latency, peers, report, runner
from .device import Device
from .random_cases import random_cases
from .results import Run


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python3 -m bench", description=__doc__)
    add = parser.add_argument
    add("--sections", nargs="+", choices=[*jobs.SECTIONS, *latency.SECTIONS])
    add("--types", nargs="+", choices=jobs.TYPE_BYTES, help="default: all on a GPU, f32 and f64 on a CPU")
    add("--layouts", nargs="+", choices=jobs.LAYOUTS, default=jobs.LAYOUTS)
    add("--directions", nargs="+", choices=jobs.DIRECTIONS, default=jobs.DIRECTIONS)
    add("--cases", nargs="+", metavar="GLOB", default=["*"])
    add(
        "--random", type=int, metavar="N", help="N random cases a section in place of the suite, the worst listed first"
    )
    add("--seed", type=int, default=0)
    add("--solver", metavar="NAMES", help="use only these solvers, separated by semicolons")
    add("--exhaustive", action="store_true", help="make each convolution's Find an exhaustive one")
    add("--other-ways", action="store_true", help="also time convolutions with no Find, and with no workspace")
    add("--json", type=Path, metavar="FILE", help="write the results, for --reuse and bench.publish")
    add("--reuse", type=Path, nargs="+", metavar="FILE", default=[], help="take peers' times from these earlier runs")
    add("--no-peers", action="store_true", help="time no peer")
    options = parser.parse_args()
    options.sections = options.sections or [*jobs.SECTIONS, *(() if options.random else latency.SECTIONS)]
    return options


def _selected(options: argparse.Namespace, is_cpu: bool) -> list[jobs.Job]:
    types = options.types or (("f32", "f64") if is_cpu else jobs.TYPE_BYTES)
    cases = random_cases(options.random, options.seed) if options.random else jobs.suite()
    return [
        replace(job, case=job.case.for_cpu()) if is_cpu else job
        for job in jobs.jobs_of(cases)
        if job.section in options.sections
        and job.kind in types
        and job.layout in ("", *options.layouts)
        and job.direction in ("", *options.directions)
        and any(fnmatch(job.case.name, pattern) for pattern in options.cases)
    ]


def main() -> bool:
    """Whether every result was right."""
    options, start = _options(), time.perf_counter()
    if options.solver:
        os.environ["MIOPEN_DEBUG_FIND_ONLY_SOLVER"] = options.solver
    device = Device()
    selected = _selected(options, device.is_cpu)
    earlier = [Run.load(path) for path in options.reuse]
    if others := {run.device for run in earlier} - {device.name}:
        sys.exit(f"cannot reuse times from {', '.join(others)} on {device.name}")
    with contextlib.nullcontext() if device.is_cpu else runner.compiling(selected, options.exhaustive):
        installed, exact_samples = peers.available(device)
    run = Run(
        device.name, device.driver, shlex.join(["python3", "-m", "bench", *sys.argv[1:]]), device.copy_bandwidth()
    )
    print(f"{run.device}, driver {run.driver}, copies at {run.copy_bandwidth / 1e9:.0f} GB/s.", end=" ")
    print(f"{len(selected)} jobs, ready after {time.perf_counter() - start:.0f} s.")
    reused = {result.key: result for each in earlier for result in each.results}
    timed_peers = [] if options.no_peers else installed
    bench = runner.Runner(device, timed_peers, exact_samples, reused, options.exhaustive, options.other_ways)
    try:
        with runner.fresh_tuning_store():
            for job in selected:
                run.results.append(bench.run(job))
                print(report.line(run.results[-1], run.copy_bandwidth), flush=True)
        for name, measure in latency.SECTIONS.items():
            if name in options.sections:
                run.latencies |= measure()
    finally:
        # An interrupted run keeps what it has measured.
        if options.json:
            run.save(options.json)
        if options.random:
            report.print_worst_first(run)
        report.print_summary(run)
        print(f"Took {time.perf_counter() - start:.0f} s.")
    return not any(result.failure for result in run.results)


if __name__ == "__main__":
    sys.exit(not main())
