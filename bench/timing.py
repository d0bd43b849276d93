"""Wall time of back-to-back calls."""

import statistics
import time
from collections.abc import Callable

GPU_BATCH_SECONDS = 0.003
CPU_BATCH_SECONDS = 0.04
BATCHES = 5

#: Makes a call so many times.
Repeat = Callable[[int], object]


def repeating(call: Callable[[], object]) -> Repeat:
    def repeat(count: int) -> None:
        for _ in range(count):
            call()

    return repeat


def seconds(repeat: Repeat, wait: Callable[[], object], batch_seconds: float) -> float:
    """The median over batches that each end with `wait`, after a warm-up."""

    def batch(count: int) -> float:
        start = time.perf_counter()
        repeat(count)
        wait()
        return (time.perf_counter() - start) / count

    batch(1)
    count = max(1, min(1000, round(batch_seconds / batch(2))))
    return statistics.median(batch(count) for _ in range(BATCHES))


def host_seconds(call: Callable[[], object]) -> float:
    """For a call that returns when its work is done."""
    return seconds(repeating(call), lambda: None, CPU_BATCH_SECONDS)
