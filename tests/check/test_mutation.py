"""The built-in kernels are clean, and the loss of any wait that they need is reported."""

from itertools import product

import pytest

from perfmodel.base.errors import InputError
from perfmodel.check import find_faults
from perfmodel.check.findings import Kind, report
from perfmodel.kernels import NAMES, built_in
from tests.check.oracle import Oracle
from tests.support import record

# Small, but every slot is used again, and each core has more than one tile.
SVD = {"m": 34, "n": 32, "k": 192, "rank": 16, "cores": 2, "l1_tile": [32, 16, 64], "scale_factor_k": 1}
SVD |= {"mmad1_tile": [32, 16, 64], "mmad2_k": 16}
ONE_CORE = {"cores": 1, "n": 16}
MATMUL = {"m": 32, "n": 32, "k": 96, "l1_tile": [16, 16, 32], "l0_k": 16, "cores": 1}
LARGE_MMADS = {"m": 64, "n": 128, "l1_tile": [64, 64, 32]}
ELEMENTWISE = {"rows": 2, "cols": 384, "tile_elements": 64, "cores": 2, "ops": "add mul"}
A2 = {"chip": "ascend910b2"}
GROUPS = {"group_sizes": [3, 0, 20], "n": 16, "k": 64, "l1_tile": [16, 16, 32], "cores": 1}
ROWS = {"rows": 5, "cols": 128, "tile": [1, 128], "cores": 1}
LONG_ROWS = ROWS | {"rows": 2, "tile": [1, 64]}
ATTENTION = {"heads": 1, "q_len": 20, "kv_len": 40, "head_dim": 16, "block_q": 16, "block_kv": 16, "cores": 1}

MUTATED = {
    "svd_quant": ("svd_quant", SVD),
    "svd_quant, bias and ragged k": ("svd_quant", SVD | ONE_CORE | {"k": 136, "bias": True, "unit_flag": False}),
    "svd_quant, unsmoothed and ragged k": ("svd_quant", SVD | ONE_CORE | {"k": 136, "smooth": False}),
    "pingpong": ("matmul", MATMUL | {"bias": True}),
    "pingpong, MX": ("matmul", MATMUL | {"dtype": "mxfp8", "k": 192, "l1_tile": [16, 16, 64], "l0_k": 64}),
    "pingpong, preloading": ("matmul", MATMUL | LARGE_MMADS | {"preload_next_tile": True, "unit_flag": False}),
    "plain": ("matmul", MATMUL | {"loop": "plain", "stages": 1, "drain_each_tile": True}),
    "refill": ("matmul", MATMUL | LARGE_MMADS | {"loop": "refill", "stages": {"l0c": 2}, "m": 128}),
    "resident A": ("matmul", MATMUL | {"a_resident": True}),
    "W8A16, split": ("matmul", MATMUL | {"b_dtype": "int8", "split_k": 2, "m": 16}),
    "groups": ("grouped_matmul", GROUPS | {"epilogue": "add"}),
    "groups, through GM": ("grouped_matmul", GROUPS | A2 | {"epilogue": "relu", "b_dtype": "int4"}),
    "attention": ("attention", ATTENTION | {"causal": True}),
    "attention, split through GM": ("attention", ATTENTION | A2 | {"q_len": 2, "kv_len": 80, "kv_splits": 2}),
    "rms_norm": ("rms_norm", ROWS | {"add": True}),
    "layer_norm": ("layer_norm", LONG_ROWS),
    "softmax": ("softmax", LONG_ROWS | A2),
    "swiglu": ("swiglu", ROWS | {"cols": 100}),
    "gelu": ("gelu", ROWS),
    "rope": ("rope", ROWS),
    "quantize": ("quantize", ROWS),
    "rms_norm, quantised": ("rms_norm", ROWS | {"dst": "int8", "overheads": {"row": 10}}),
    "pointwise": ("pointwise", ROWS | {"op": "gate", "other": "column"}),
    "stream": ("stream", {"x": 600, "w": 100, "y": 300, "tile": 128, "cores": 1}),
    "cast": ("cast", {"count": 1500, "tile": 128, "buffers": 2, "cores": 2}),
    "dequant": ("dequant", {"m": 20, "n": 64, "tile": [2, 32], "buffers": 2, "cores": 2}),
    "transpose": ("transpose", {"b": 2, "n": 4, "s": 32, "d": 16, "tile": [16, 16], "buffers": 2, "cores": 2}),
    "antiquant": ("antiquant", {"k": 16, "n": 128, "tile": [4, 64], "buffers": 2, "cores": 1}),
    "copy, in waves": ("copy", {"rows": 130, "cols": 32, "tile_rows": 1, "tile_cols": 16, "cores": 65}),
    "elementwise": ("elementwise", ELEMENTWISE),
    "elementwise, by slot": ("elementwise", ELEMENTWISE | {"sync": "slot"}),
}


def kinds(program):
    return {finding.kind for finding in find_faults(program)}


def test_every_kernel_is_mutated():
    assert {kernel for kernel, _ in MUTATED.values()} == set(NAMES)


@pytest.mark.parametrize(("kernel", "params"), MUTATED.values(), ids=MUTATED)
def test_each_removed_wait_is_reported_or_proved_redundant(kernel, params):
    oracle = Oracle(record(built_in(kernel), **params).program)
    assert not kinds(oracle.program) and not oracle.races()
    needed = 0
    for site, waits in oracle.sites().items():
        removed = oracle.with_sets(waits)
        if Kind.RACE in kinds(oracle.without(removed)):  # with its sets gone too, no flag gives it away
            needed += 1
        else:  # the proof: the graph still has a path between any two accesses that conflict
            assert not oracle.races(removed), site
        if "a barrier" not in site:
            assert Kind.LEFT_SET in kinds(oracle.without(waits)), site
    assert needed or kernel == "copy"  # nobody reads what `copy` loads


def grid(base, **axes):
    return [base | dict(zip(axes, values, strict=True)) for values in product(*axes.values())]


CHIPS = ["ascend950pr", "ascend910b2"]
RAGGED = {"m": 70, "n": 50, "k": 330, "l1_tile": [32, 32, 128], "cores": 2}
MATMUL_OPTIONS = [
    {},
    {"stages": 1},
    {"stages": 4},
    {"stages": {"l1a": 1, "l1b": 3, "l0c": 2}, "bias": True},
    {"preload_next_tile": True, "shuffle_k": True},
    {"a_resident": True, "l1_kb": 64},
    {"keep_whole_strips": True, "k": 100, "preload_next_tile": True},
    {"l1_halves": True, "separate_signals": False, "b_layout": "nz"},
    {"cores": 40, "m": 700, "k": 64, "bias": True},
]
OPTIONS = {
    "matmul": [
        loop | option
        for loop in grid(RAGGED, loop=["pingpong", "plain", "refill"], dtype=["float16", "int8", "mxfp4"])
        for option in MATMUL_OPTIONS
        if not (loop["loop"] == "refill" and "preload_next_tile" in option)
    ],
    "svd_quant": grid({"l1_tile": [64, 64, 128]}, m=[1, 150], n=[70], k=[1, 544, 777], smooth=[True, False])
    + grid(SVD | {"bias": True, "k": 330}, stages=[1, 3], dtype=["bfloat16"], scale_factor_k=[1, 2], smooth=[False]),
    "grouped_matmul": [
        shape | form
        for shape in grid(
            {"group_sizes": [40, 0, 3], "n": 50, "k": 330, "l1_tile": [32, 32, 64], "cores": 4},
            chip=CHIPS,
            split_k=[1, "stream"],
        )
        for form in (
            {"dtype": "int8", "epilogue": "dequant"},
            {"b_dtype": "int4", "b_layout": "column", "epilogue": "add"},
        )
    ],
    "attention": grid(
        {"heads": 2, "kv_heads": 1, "q_len": 70, "kv_len": 300, "head_dim": 40, "causal": True, "cores": 2},
        chip=CHIPS,
        lookahead=[0, 3],
        kv_splits=[1, 2],
        block_kv=[80],
    ),
    **{
        name: grid({"rows": 7, "cols": 202, "cores": 2}, chip=CHIPS, tile=[None, [2, 64]], buffers=[1, 2])
        for name in ("rms_norm", "layer_norm", "softmax", "swiglu", "gelu", "rope", "quantize", "pointwise")
    },
    "stream": grid({"x": 9000, "rows": 7, "overheads": {"row": 9}}, chip=CHIPS, w=[0, 40], y=[0, 20_001], cores=[2]),
    "cast": [{}, *grid({"count": 10_002, "tile": 256}, buffers=[1, 3], cores=[3, 70], dst=["int32", "int4"])],
    "dequant": [{}, *grid({"m": 37, "n": 72}, buffers=[1, 2], granularity=["per_tensor", "per_channel", "per_token"])],
    "transpose": [{}, *grid({"b": 2, "n": 3, "s": 80}, d=[16, 24], dtype=["float16", "float32"], buffers=[1, 2])],
    "antiquant": [
        {},
        *grid({"k": 128, "n": 192}, src=["int8"], transposed=[False, True], granularity=["per_channel", "per_group"]),
    ],
    "copy": grid({"rows": 200, "cols": 96, "tile_rows": 16, "tile_cols": 64, "cores": 4}, dst=["ub", "l1"]),
    "elementwise": grid(
        ELEMENTWISE | {"rows": 7, "cols": 300, "cores": 4},
        sync=["split", "slot"],
        buffers=[1, 3],
        partition=["rows", "flat", "grid(2x2,col_major)"],
    ),
}


@pytest.mark.parametrize("kernel", NAMES)
def test_built_in_kernels_give_no_report(kernel):
    for params in OPTIONS[kernel]:
        found = find_faults(record(built_in(kernel), **params).program)
        assert not found, f"{params}: {report(found)}"


@pytest.mark.parametrize("vector_cores", [1, 3])
def test_svd_quant_is_clean_with_other_numbers_of_vector_cores(vector_cores):
    chip = {"base": "ascend950pr", "vector_cores_per_cube": vector_cores}
    assert not find_faults(record(built_in("svd_quant"), chip, m=130, k=600).program)


def test_matmul_may_use_every_event_id_beside_its_scales():
    params = {"dtype": "mxfp8", "l1_tile": [32, 32, 64], "m": 64, "n": 64, "k": 640}
    assert not find_faults(record(built_in("matmul"), stages=4, **params).program)
    stages = {"l1a": 4, "l1b": 3, "l0a": 3, "l0b": 4, "l0c": 8}
    assert not find_faults(record(built_in("matmul"), stages=stages, bias=True, **params).program)
    with pytest.raises(InputError, match="event id"):
        record(built_in("matmul"), stages=5, **params)
