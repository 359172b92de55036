"""How fast `sweep` and `tune` are, and how near `tune` comes to `--exhaustive`.

    python benchmarks/bench_search.py [sweep] [tune] [exhaustive]

With no argument it runs all three parts. The last takes several minutes.
"""

import json
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from perfmodel.search.jobs import Job
from perfmodel.search.tune import search
from perfmodel.search.workers import workers
from perfmodel.study.scenario import Scenario

POINTS = {
    "params.l1_tile": [[256, 256, 512], [256, 256, 256], [192, 256, 512], [256, 192, 512], [128, 256, 512]],
    "params.schedule.offset": list(range(1, 11)),
    "params.schedule.direction": [0, 1],
    "chip.hbm.bandwidth": ["0.8 TB/s", "1.2 TB/s", "1.6 TB/s", "2.4 TB/s", "3.2 TB/s"],
}
SHAPES = [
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
    """Its seconds from start to exit, its JSON and its results.csv."""
    with TemporaryDirectory() as out:
        line = [sys.executable, "-m", "perfmodel", *arguments, "--json", "--out", out]
        start = time.perf_counter()
        printed = subprocess.run(line, capture_output=True, check=True).stdout
        seconds, table = time.perf_counter() - start, Path(out, "results.csv")
        return seconds, json.loads(printed), table.read_text() if table.exists() else ""


def sweep():
    axes = f"sweep={json.dumps(POINTS)}"
    (two, _, table), (one, _, same) = (command("sweep", "svd_quant", "--set", axes, "--jobs", n) for n in "21")
    assert table == same and table.count(",ok,") == 500
    print(f"sweep of 500 legal points, two workers: {two:.1f} s (target: under 60 s)")
    print(f"one worker: {one:.1f} s, so two are {one / two:.2f}x as fast (target: 1.7x)")


def tune():
    seconds, found, _ = command("tune", "tiles", "--jobs", "2")
    print(
        f"tune, SVDQuant 4608 x 12288 x 3072: {seconds:.1f} s (target: under 30 s); "
        f"{found['simulated']} of {found['candidates']} candidates simulated; "
        f"{found['best']['task_us']:.2f} us, and none is under {found['lower_bound_us']:.2f} us"
    )


def exhaustive():
    gaps = []
    with workers(None) as pool:
        for kernel, chip, params in SHAPES:
            job = Job.of(Scenario.load({"kernel": kernel, "chip": chip, "params": params}).case(kernel, {}))
            mapper = remembering(pool.map)
            every, found = search(job, True, mapper), search(job, False, mapper)
            gaps.append(found.best.task_us / every.best.task_us - 1)
            print(f"{kernel} {params}: {found.simulated} of {found.candidates} simulated, {gaps[-1]:+.2%}", flush=True)
    print(f"tune against --exhaustive, the worst of {len(gaps)}: {max(gaps):+.2%} (target: 0.5%)")


def remembering(mapper):
    """A simulation is deterministic, so the second search may look up the first one's answers."""
    answers = {}

    def remembered(task, jobs):
        new = [job for job in jobs if repr(job.params) not in answers]
        answers.update((repr(new[number].params), answer) for number, answer in mapper(task, new))
        return enumerate(judged(answers[repr(job.params)], job.rival_us) for job in jobs)

    def judged(answer, rival_us):
        beaten = answer.run and answer.bound_us >= rival_us
        return answer.model_copy(update={"status": "beaten", "run": None}) if beaten else answer

    return remembered


if __name__ == "__main__":
    parts = {part.__name__: part for part in (sweep, tune, exhaustive)}
    if set(sys.argv[1:]) - parts.keys():
        sys.exit(__doc__)
    for name in sys.argv[1:] or parts:
        parts[name]()
