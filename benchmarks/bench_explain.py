"""The time of `explain` on the shipped SVDQuant layer, and what the page adds to a run."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from perfmodel.report import charts
from perfmodel.report.painter import paint_here
from perfmodel.report.plotting import rehearse
from perfmodel.report.run_page import run_page
from perfmodel.study.run import execute
from perfmodel.study.scenario import Scenario


def command(*arguments: str) -> tuple[float, float, int]:
    """The seconds that it takes on the clock and of CPU, start-up included, and the bytes of its page."""
    with TemporaryDirectory() as folder:
        start, before = time.perf_counter(), os.times()
        subprocess.run(
            [sys.executable, "-m", "perfmodel", *arguments, "--out", folder], check=True, capture_output=True
        )
        cpu = sum(os.times()[2:4]) - sum(before[2:4])
        return time.perf_counter() - start, cpu, Path(folder, "report.html").stat().st_size


def cpu_seconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(3):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def page_cost() -> float:
    """For the trace of the first run, the maps and the page."""
    scenario = Scenario.load("svd_quant")
    cases = [scenario.case(name, changes) for name, changes in {"first": {}, **scenario.settings().variants}.items()]
    launches = [(case, case.record()) for case in cases]

    drawn = paint_here(rehearse)

    def with_page() -> None:
        done = [
            execute(*pair, tracing=None if n else charts.page_tracing(pair[1].program))
            for n, pair in enumerate(launches)
        ]
        maps = [own for outcome in done if (own := charts.tile_map(outcome))]
        run_page(done[0], [outcome.run for outcome in done], drawn, maps)

    return cpu_seconds(with_page) - cpu_seconds(lambda: [execute(*pair) for pair in launches])


def main() -> None:
    seconds, cpu, _ = command("explain", "svd_quant")
    print(f"explain svd_quant: {seconds:.1f} s, {cpu:.1f} s of CPU (target: under 15 s)")
    print(f"the page adds {page_cost():.2f} s of CPU to `run svd_quant --data none` (target: about 1 s at most)")
    video = ("params.m=75600", "params.n=13824", "params.k=5120", "variants={}")
    *_, size = command("run", "svd_quant", "--data", "none", *(f"--set={change}" for change in video))
    print(f"report.html of 75600 x 13824 x 5120: {size / 1e6:.2f} MB (target: under 5 MB)")


if __name__ == "__main__":
    main()
