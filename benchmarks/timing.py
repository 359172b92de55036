"""The clocks that the benchmarks share."""

import time
from collections.abc import Callable
from statistics import median


def cpu_seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The least of several runs."""
    return min(_times(time.process_time, work, repeats))


def wall_seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The median of several runs."""
    return median(_times(time.perf_counter, work, repeats))


def _times(clock: Callable[[], float], work: Callable[[], object], repeats: int) -> list[float]:
    times = []
    for _ in range(repeats):
        start = clock()
        work()
        times.append(clock() - start)
    return times
