"""How far `tiling: auto` is from the best that `tune` finds, in simulated time.

It takes about a quarter of an hour a chip on two cores.

python benchmarks/bench_auto.py [CHIP ...]
"""

import sys
from statistics import fmean

from perfmodel.search.tune import tune
from perfmodel.study.scenario import Scenario

TOKENS = (1, 8, 32, 128, 512, 2048)
LAYERS = ((256, 7168), (1536, 5120), (4096, 4096), (10240, 2048), (2112, 11008))  # n and k
FORMS = ({}, {"dtype": "bfloat16", "b_layout": "column"}, {"dtype": "int8", "b_layout": "nz"})
PRODUCTS = [
    ("matmul", {"m": m, "n": n, "k": k} | FORMS[(down + across) % len(FORMS)])
    for down, m in enumerate(TOKENS)
    for across, (n, k) in enumerate(LAYERS)
]
MLA = {"heads": 128, "kv_heads": 1, "head_dim": 576, "v_head_dim": 512, "shared_kv": True}
OTHERS = [
    ("matmul", {"m": 4, "n": 6144, "k": 4096, "b_dtype": "int8"}),
    ("matmul", {"m": 64, "n": 4096, "k": 4096, "b_dtype": "int4", "group_size": 128, "b_layout": "column"}),
    ("matmul", {"m": 1024, "n": 4096, "k": 1024, "dtype": "int8", "epilogue": "dequant"}),
    ("matmul", {"m": 1024, "n": 3072, "k": 768, "epilogue": "gelu_tanh"}),
    ("matmul", {"batch": 128, "m": 16, "n": 512, "k": 128}),
    ("grouped_matmul", {"group_sizes": [2, 0, 1, 5, 0, 3, 1, 4], "n": 1536, "k": 2048}),
    ("grouped_matmul", {"group_sizes": [300, 20, 0, 700, 130, 90], "n": 2048, "k": 768}),
    ("attention", {"heads": 32, "kv_heads": 8, "q_len": 1, "kv_len": 8192}),
    ("attention", {"batch": 5, "heads": 64, "kv_heads": 8, "q_len": 1, "kv_len": 2000, "page_size": 128}),
    ("attention", {"batch": 4, "q_len": 1, "kv_len": 4096} | MLA),
    ("attention", {"heads": 8, "kv_heads": 2, "q_len": 200, "causal": True}),
    ("attention", {"heads": 16, "kv_heads": 8, "q_len": 2048, "causal": True}),
    ("attention", {"heads": 24, "q_len": 1178, "head_dim": 64}),
    ("attention", {"heads": 12, "q_len": 4000, "kv_len": 512}),
    ("rms_norm", {"rows": 8, "cols": 5120, "add": True}),
    ("rms_norm", {"rows": 4096, "cols": 5120}),
    ("rms_norm", {"rows": 32768, "cols": 128}),
    ("layer_norm", {"rows": 512, "cols": 3072}),
    ("softmax", {"rows": 16, "cols": 151936, "dtype": "float32"}),
    ("softmax", {"rows": 4096, "cols": 1000}),
    ("swiglu", {"rows": 4, "cols": 28672}),
    ("swiglu", {"rows": 2048, "cols": 6144}),
    ("gelu", {"rows": 1024, "cols": 12288, "approximate": "tanh"}),
    ("rope", {"rows": 32 * 1024, "heads": 32}),
    ("quantize", {"rows": 2048, "cols": 7168}),
]


def excess(chip, kernel, params):
    tuning = tune(Scenario.load({"kernel": kernel, "chip": chip, "params": params | {"tiling": "auto"}}))
    auto, best = tuning.own.run.task_us, tuning.best.task_us
    print(f"{chip} {kernel} {params}: {auto:.1f} us against {best:.1f}, {auto / best - 1:+.1%}", flush=True)
    return auto / best - 1


if __name__ == "__main__":
    for chip in sys.argv[1:] or ("ascend950pr", "ascend910b2"):
        for name, cases in (("plain products", PRODUCTS), ("other kernels", OTHERS)):
            found = [excess(chip, *case) for case in cases]
            print(f"{chip}, {len(found)} {name}: mean {fmean(found):+.1%}, worst {max(found):+.1%}\n")
