"""Two shipped scenarios as a user runs them, with plots and the page: their wall time and peak memory."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from statistics import median
from tempfile import TemporaryDirectory

import psutil

COMMANDS = {"run svd_quant": (10, 3), "run cast --data none": (1.5, 7)}  # the target in seconds, and the runs
TARGET_GIB = 2
POLL_SECONDS = 0.05


def seconds(command: list[str], environment: dict[str, str]) -> tuple[float, float]:
    """On the clock, and of CPU in all its processes."""
    start, before = time.perf_counter(), os.times()
    subprocess.run(command, stdout=subprocess.DEVNULL, env=environment, check=True)
    return time.perf_counter() - start, sum(os.times()[2:4]) - sum(before[2:4])


def peak_bytes(command: list[str], environment: dict[str, str]) -> int:
    """The most that its processes have resident together at any poll."""
    process, peak = psutil.Popen(command, stdout=subprocess.DEVNULL, env=environment), 0
    while process.poll() is None:
        with suppress(psutil.Error):  # it may have just ended
            peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children())))
        time.sleep(POLL_SECONDS)
    return peak


def main() -> None:
    with TemporaryDirectory() as out, TemporaryDirectory() as bytecode:
        # An installed package has its bytecode, even where this shell would write none.
        environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": bytecode}
        for arguments, (target, runs) in COMMANDS.items():
            command = [sys.executable, "-m", "perfmodel", *arguments.split(), "--out", out]
            seconds(command, environment)  # it fills the caches
            wall, cpu = map(median, zip(*(seconds(command, environment) for _ in range(runs)), strict=True))
            print(f"perfmodel {arguments}, on {psutil.cpu_count()} logical cores: the median of {runs} runs")
            print(f"  wall time    {wall:5.2f} s    target: under {target} s")
            print(f"  CPU time     {cpu:5.2f} s")
            print(f"  peak memory  {peak_bytes(command, environment) / 2**30:5.2f} GiB  target: under {TARGET_GIB} GiB")


if __name__ == "__main__":
    main()
