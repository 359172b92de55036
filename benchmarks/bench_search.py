"""How fast `sweep` and `tune` are, how near `tune` comes to `--exhaustive`, and the error of its screening.

    python benchmarks/bench_search.py [sweep] [tune] [exhaustive] [screening] [largest]

With no argument it runs all the parts. `exhaustive` and `largest` take many minutes.
"""

import json
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import psutil

from perfmodel.search.jobs import SCREENING_MARGIN, Job
from perfmodel.search.tune import search
from perfmodel.search.workers import workers
from perfmodel.sim.device import Device, Watcher
from perfmodel.study.scenario import Scenario

POINTS = {
    "params.l1_tile": [[256, 256, 512], [256, 256, 256], [192, 256, 512], [256, 192, 512], [128, 256, 512]],
    "params.schedule.offset": list(range(1, 11)),
    "params.schedule.direction": [0, 1],
    "chip.hbm.bandwidth": ["0.8 TB/s", "1.2 TB/s", "1.6 TB/s", "2.4 TB/s", "3.2 TB/s"],
}
SCHEDULES = {key: values for key, values in POINTS.items() if "chip" not in key} | {
    "params.schedule.offset": list(range(1, 51))
}
LARGEST = {
    "chip.hbm.bandwidth": [f"{1 + step / 10} TB/s" for step in range(10)],
    "chip.l2.bandwidth": [f"{2 + step / 2} TB/s" for step in range(10)],
    "chip.clock": [f"{1 + step / 10} GHz" for step in range(10)],
    "chip.l2.capacity": [f"{16 * step} MiB" for step in range(1, 11)],
    "params.m": [64 * step for step in range(1, 11)],
}
LONG = [
    ("svd_quant", "ascend950pr", {"m": 75600, "n": 13824, "k": 5120}),
    ("svd_quant", "ascend950pr", {"m": 32760, "n": 5120, "k": 13824, "l1_tile": [128, 256, 512]}),
    ("svd_quant", "ascend950dt", {"m": 50000, "n": 8960, "k": 1536}),
    ("matmul", "ascend950pr", {"m": 32760, "n": 13824, "k": 5120}),
    ("matmul", "ascend950pr", {"m": 40000, "n": 20000, "k": 1000, "dtype": "mxfp8", "b_layout": "column"}),
    ("matmul", "ascend910b1", {"m": 16384, "n": 16384, "k": 4096}),
    ("matmul", "ascend910b4", {"m": 30000, "n": 7168, "k": 2048, "dtype": "int8"}),
    ("cast", "ascend950pr", {"count": 2**29, "tile": 4096}),
    ("rms_norm", "ascend910b1", {"rows": 75600, "cols": 5120}),
]
SWIZZLES = [{"offset": offset, "direction": direction} for offset in (1, 2, 3, 5, 8, 16) for direction in (0, 1)]
SHAPES = [
    ("svd_quant", "ascend950pr", {"m": 4608, "n": 12288, "k": 3072}),
    ("svd_quant", "ascend950pr", {"m": 189, "n": 3072, "k": 3072}),
    ("svd_quant", "ascend950pr", {"m": 512, "n": 3072, "k": 3072, "rank": 128}),
    ("svd_quant", "ascend950pr_28", {"m": 1500, "n": 2000, "k": 1024, "bias": True}),
    ("matmul", "ascend950pr", {"m": 1024, "n": 1024, "k": 1024}),
    ("matmul", "ascend950pr", {"m": 3000, "n": 2500, "k": 512, "dtype": "mxfp8", "b_layout": "column"}),
    ("matmul", {"l2": {"capacity": "4 MiB"}}, {"m": 2048, "n": 3072, "k": 1024, "dtype": "bfloat16"}),
    ("matmul", "ascend910b4_1", {"m": 8, "n": 2112, "k": 7168, "dtype": "int8"}),
    ("matmul", "ascend910b1", {"m": 1, "n": 768, "k": 5120, "dtype": "float32"}),
    ("matmul", "ascend910b3", {"m": 1111, "n": 2222, "k": 333}),
    ("dequant", "ascend950pr", {"m": 1024, "n": 7168}),
]


def command(*arguments):
    """Its seconds from start to exit, its JSON, its results.csv, and the most GiB of its own process."""
    with TemporaryDirectory() as out, open(Path(out, "printed"), "w+") as printed:
        line = [sys.executable, "-m", "perfmodel", *arguments, "--json", "--out", out]
        start, peak = time.perf_counter(), 0
        process = psutil.Popen(line, stdout=printed, stderr=subprocess.DEVNULL)
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.02)
        assert process.returncode == 0
        seconds, table = time.perf_counter() - start, Path(out, "results.csv")
        document = json.loads(Path(printed.name).read_text())
        return seconds, document, table.read_text() if table.exists() else "", peak / 2**30


def sweep():
    for name, axes in (("100 tilings on 5 chips", POINTS), ("500 tilings on one chip", SCHEDULES)):
        runs = [command("sweep", "svd_quant", "--set", f"sweep={json.dumps(axes)}", "--jobs", n) for n in "212121"]
        assert len({table for _, _, table, _ in runs}) == 1 and runs[0][2].count(",ok,") == 500
        two, one = (median(seconds for seconds, *_ in runs[first::2]) for first in (0, 1))
        print(f"sweep of {name}, two workers: {two:.1f} s (target: under 12 s)")
        print(f"  one worker: {one:.1f} s, so two are {one / two:.2f}x as fast (target: 1.7x)", flush=True)


def largest():
    seconds, found, table, peak = command("sweep", "matmul", "--set", f"sweep={json.dumps(LARGEST)}")
    assert table.count(",ok,") == found["points"]
    print(f"sweep of {found['points']:,} points, on 10,000 chips: {seconds:.0f} s and {peak:.1f} GiB")


def tune():
    seconds, found, *_ = sorted((command("tune", "tiles", "--jobs", "2") for _ in range(5)), key=lambda r: r[0])[2]
    print(
        f"tune, SVDQuant 4608 x 12288 x 3072: {seconds:.1f} s (target: under 6 s); "
        f"{found['simulated']} of {found['candidates']} candidates simulated; "
        f"{found['best']['task_us']:.2f} us, and none is under {found['lower_bound_us']:.2f} us"
    )


def job_of(kernel, chip, params):
    return Job.of(Scenario.load({"kernel": kernel, "chip": chip, "params": params}).case(kernel, {}))


def exhaustive():
    gaps = []
    with workers(None) as pool:
        for kernel, chip, params in SHAPES:
            job = replace(job_of(kernel, chip, params), search=repr(params))
            found, every = search(job, False, pool.map), search(job, True, pool.map)
            assert found.floor_us <= every.best.task_us
            gaps.append(found.best.task_us / every.best.task_us - 1)
            print(f"{kernel} {params}: {found.simulated} of {found.candidates} simulated, {gaps[-1]:+.2%}", flush=True)
    print(f"tune against --exhaustive, the worst of {len(gaps)}: {max(gaps):+.2%} (target: 0.5%)")


def screening():
    """A candidate is dropped at the first look that puts it past the margin, so each launch's highest look counts."""
    highest, firsts, shares, launches = [], [], [], 0
    for kernel, chip, params in LONG:
        for changes in [{"schedule": each} for each in SWIZZLES] if "k" in params else [{}]:
            case = job_of(kernel, chip, params | changes).case()
            program, device, seen = case.record().program, Device(case.chip), []
            duration, launches = Device(case.chip).launch(program).duration, launches + 1
            device.watcher = Watcher(duration, seen.append)
            device.launch(program)
            if errors := {at: each.steady / duration - 1 for at, each in enumerate(seen, 1) if each.steady}:
                highest.append(max(errors.values()))
                firsts.append(abs(errors[min(errors)]))
                shares.append(min(errors) / len(seen))
    print(
        f"screening: {len(firsts)} of {launches} long launches reach a steady state, after {median(shares):.0%} of "
        f"their time (median). The first estimate errs by {median(firsts):.2%} (median) and {max(firsts):.2%} (worst). "
        f"The highest of any is {max(highest):+.2%}, and the margin is {SCREENING_MARGIN:.0%}"
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (sweep, tune, exhaustive, screening, largest)}
    if set(sys.argv[1:]) - parts.keys():
        sys.exit(__doc__)
    for name in sys.argv[1:] or parts:
        parts[name]()
