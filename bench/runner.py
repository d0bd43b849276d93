"""Runs jobs: compiles for all of them in parallel, then times and checks one at a time."""

import contextlib
import functools
import multiprocessing
import os
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass

from miopen_cl import MIOpenError

from . import data, ours
from .device import Device
from .jobs import Job
from .peers import Peer
from .results import Result

Prepare = Callable[[Device, Job], ours.Prepared]

# Each has a context and a job's buffers on the device.
_MOST_COMPILING_PROCESSES = 14


@contextlib.contextmanager
def fresh_tuning_store() -> Iterator[None]:
    """Keeps earlier Finds and tuning runs out of the figures, and these Finds out of the user's store."""
    with tempfile.TemporaryDirectory() as store:
        os.environ["MIOPEN_USER_DB_PATH"] = store
        yield


@functools.cache
def _worker_device() -> Device:
    # A default Find would leave some of its plans to a later process.
    os.environ["MIOPEN_FIND_MODE"] = "NORMAL"
    return Device()


def _compile(prepare: Prepare, exhaustive: bool, job: Job) -> None:
    # The timed run meets the same failure, and reports it.
    with contextlib.suppress(MIOpenError):
        prepared = prepare(_worker_device(), job)
        if isinstance(prepared, ours.PreparedConv):
            prepared.find(exhaustive)
        prepared.call()
        prepared.device.finish()


@contextlib.contextmanager
def compiling(jobs: list[Job], exhaustive: bool, prepare: Prepare = ours.prepare) -> Iterator[None]:
    """Fills the disk cache from other processes while the body runs. Their Finds race, so their store is dropped."""
    workers = min(_MOST_COMPILING_PROCESSES, os.cpu_count() or 1, len(jobs) or 1)
    with fresh_tuning_store(), ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool:
        pending = pool.map(functools.partial(_compile, prepare, exhaustive), jobs)
        yield
        list(pending)


@dataclass
class Runner:
    device: Device
    peers: list[Peer]
    exact_samples: Callable[[Job], data.Floats]
    #: Results whose peers' figures are taken over.
    earlier: dict[tuple[str, str, int], Result]
    exhaustive: bool
    other_ways: bool

    def run(self, job: Job) -> Result:
        result = Result(job.section, job.case.name, job.kind, job.layout, job.direction, job.case.flops, job.bytes)
        exact = self.exact_samples(job)
        try:
            result.error = data.relative_error(self._time_ours(job, result), exact)
            if not result.error <= data.TOLERANCE[job.kind]:
                result.failure = f"wrong result, with a relative error of {result.error:.1e}"
        except MIOpenError as error:
            result.failure = str(error)
        if earlier := self.earlier.get(result.key):
            result.peer_seconds, result.peer_errors = earlier.peer_seconds, earlier.peer_errors
        for peer in self.peers:
            if peer.takes(job) and peer.name not in result.peer_seconds:
                self._time_peer(peer, job, exact, result)
        return result

    def _time_ours(self, job: Job, result: Result) -> data.Floats:
        prepared = ours.prepare(self.device, job)
        if isinstance(prepared, ours.PreparedConv):
            if self.other_ways:
                result.other_seconds["no Find"] = self.device.seconds(prepared.call)
            prepared.find(self.exhaustive)
            if self.other_ways:
                result.other_seconds["no workspace"] = self.device.seconds(prepared.without_workspace())
        self.device.poison(job, prepared.output)
        result.seconds = self.device.seconds(prepared.call)
        return self.device.sample(job, prepared.output)

    @staticmethod
    def _time_peer(peer: Peer, job: Job, exact: data.Floats, result: Result) -> None:
        try:
            result.peer_seconds[peer.name], samples = peer.measure(job)
            result.peer_errors[peer.name] = data.relative_error(samples, exact)
        except RuntimeError as error:
            print(f"{peer.name} cannot run {result.group} {result.case}: {error}")
