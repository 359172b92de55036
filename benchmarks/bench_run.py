"""The shipped scenario as a user runs it, with data, checks and plots: its wall time and peak memory."""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress

import psutil

TARGET_SECONDS = 30
TARGET_GIB = 2
POLL_SECONDS = 0.02


def measure(command: list[str]) -> tuple[float, float, int]:
    """Wall seconds, CPU seconds, and the most resident bytes at any poll."""
    start, cpu, peak = time.perf_counter(), 0.0, 0
    process = psutil.Popen(command, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):  # it may have just ended
            peak, cpu = max(peak, process.memory_info().rss), sum(process.cpu_times()[:2])
        time.sleep(POLL_SECONDS)
    if process.returncode:
        sys.exit(f"{' '.join(command)} exited with {process.returncode}")
    return time.perf_counter() - start, cpu, peak


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        wall, cpu, peak = measure([sys.executable, "-m", "perfmodel", "run", "svd_quant", "--out", folder])
    print(f"perfmodel run svd_quant, on {psutil.cpu_count()} logical cores")
    print(f"  wall time    {wall:5.1f} s    target: under {TARGET_SECONDS} s")
    print(f"  CPU time     {cpu:5.1f} s")
    print(f"  peak memory  {peak / 2**30:5.2f} GiB  target: under {TARGET_GIB} GiB")


if __name__ == "__main__":
    main()
