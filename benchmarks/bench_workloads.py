"""`model` from a cold cache, `profile` on a million rows, and the error of shortening a long operator."""

import csv
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from perfmodel.chip import load_chip
from perfmodel.workloads.calls import Call, Placed
from perfmodel.workloads.timing import Timer

PREFILL = Path(__file__).parents[1] / "configs" / "profiles" / "DeepSeek-V3_910b4_1.csv"
HEADS = {"head_dim": 128, "dtype": "bfloat16"}
PRODUCT = {"dtype": "bfloat16", "b_layout": "column"}
LONG = [
    ("matmul", {"m": 32760, "n": 13824, "k": 5120, "tiling": "auto", **PRODUCT}),
    ("matmul", {"m": 20000, "n": 5120, "k": 13824, "tiling": "auto", **PRODUCT}),
    ("svd_quant", {"m": 75600, "n": 5120, "k": 13824, "dtype": "bfloat16"}),
    ("grouped_matmul", {"group_sizes": [64] * 256, "n": 4096, "k": 7168, **PRODUCT}),
    ("grouped_matmul", {"group_sizes": [5000, 3000] * 4, "n": 4096, "k": 14336, **PRODUCT}),
    ("attention", {"batch": 2, "heads": 24, "kv_heads": 24, "q_len": 4608, "kv_len": 4608, **HEADS}),
    ("attention", {"batch": 1, "heads": 32, "kv_heads": 8, "q_len": 8192, "kv_len": 8192, "causal": True, **HEADS}),
    ("attention", {"batch": 1, "heads": 4, "kv_heads": 1, "q_len": 24576, "kv_len": 24576, "causal": True, **HEADS}),
    ("attention", {"batch": 1, "heads": 2, "kv_heads": 2, "q_len": 40000, "kv_len": 40000, **HEADS}),
    ("attention", {"batch": 128, "heads": 64, "kv_heads": 8, "q_len": 1, "kv_len": 16384, **HEADS}),
    ("swiglu", {"rows": 458880, "cols": 4096, "dtype": "bfloat16"}),
    ("gelu", {"rows": 1, "cols": 151200 * 13824, "approximate": "tanh", "dtype": "bfloat16"}),
]


def seconds(folder: str, *arguments: str) -> float:
    """Of a command with an empty cache."""
    with tempfile.TemporaryDirectory() as cache:
        start = time.perf_counter()
        command = [sys.executable, "-m", "perfmodel", *arguments]
        subprocess.run(
            command, cwd=folder, env=os.environ | {"PERFMODEL_CACHE": cache}, check=True, capture_output=True
        )
        return time.perf_counter() - start


def long_profile(path: Path, repeats: int) -> None:
    with PREFILL.open() as given, path.open("w", newline="") as file:
        rows = [row | {"Count": 1} for row in csv.DictReader(given)]
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(
            row | {"Duration(us)": f"{random.uniform(1, 999):.3f}"} for _ in range(repeats) for row in rows
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for step in (["FLUX.1-dev"], ["Qwen3-32B", "--phase", "decode"], ["Wan2.2-A14B"]):
            print(f"model {' '.join(step)}: {seconds(folder, 'model', *step):.1f} s")
        print("The first's target is 10 s.")
        print(f"model FLUX.1-dev --tune: {seconds(folder, 'model', 'FLUX.1-dev', '--tune'):.0f} s")
        for repeats in (2, 14_706):
            long_profile(Path(folder, "long.csv"), repeats)
            taken = seconds(folder, "profile", "long.csv", "--chip", "ascend910b4_1", "--json")
            print(f"profile of {68 * repeats:,} rows, with --json: {taken:.1f} s")
    for chip in map(load_chip, ("ascend950pr", "ascend910b2")):
        calls = [
            Placed(Call(*each, None), chip) for each in LONG if each[0] != "svd_quant" or chip.cube.rates.get("mxfp4")
        ]
        pairs = zip(Timer()(calls), Timer(whole=True)(calls), strict=True)
        errors = [f"{part.task_us / whole.task_us - 1:+.1%} (1/{1 / part.simulated:.0f})" for part, whole in pairs]
        print(f"Shortened over whole, on the {chip.name}:", *errors)
