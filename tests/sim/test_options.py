"""Every accepted option changes something, on some input."""

from functools import cache

import pytest

import perfmodel
import perfmodel.lang as pl
from perfmodel.kernels.matmul import matmul
from perfmodel.kernels.svd_quant import svd_quant
from perfmodel.kernels.tiling import Stages

CHIP = {"base": "ascend950pr", "cube_cores": 3, "l2": {"capacity": "96 KiB"}}
PROBLEMS = {
    "matmul": {"m": 300, "n": 120, "k": 300, "l1_tile": [64, 64, 64], "l0_k": 32},
    "svd_quant": {"m": 260, "n": 100, "k": 600, "rank": 80},
}

# Each option's other value, and the settings under which it matters.
MX = {"dtype": "mxfp8", "l0_k": 64}
MATMUL = {
    "m": 301,
    "n": 121,
    "k": 301,
    "dtype": "float32",
    "b_dtype": ("mxfp8_e5m2", MX),
    "out_dtype": "float32",
    "a_layout": "column",
    "b_layout": "nz",
    "bias": True,
    "l1_tile": [32, 64, 64],
    "tiling": ("auto", {"l1_tile": None}),
    "batch": 2,
    "split_k": 2,
    "epilogue": "relu",
    "scales": "per_channel",
    "group_size": (64, {"b_dtype": "int8"}),
    "offset": (True, {"b_dtype": "int8"}),
    "l1_kb": 128,
    "l0_k": 16,
    "stages.l1a": 1,
    "stages.l1b": 1,
    "stages.l0a": 1,
    "stages.l0b": 1,
    "stages.l0c": (2, {"unit_flag": False}),
    "unit_flag": False,
    "scale_factor_k": (1, MX),
    "schedule.order": "column",
    "schedule.offset": 2,
    "schedule.direction": 1,
    "schedule.window": (2, {"schedule.order": "aswt"}),
    "schedule.tail": "even",
    "schedule.block": [128, 128],
    "schedule.inner_order": ("row", {"schedule.block": [128, 128]}),
    "schedule.halves": True,
    "cores": 2,
    "overheads": {"start": 100},
    "loop": "refill",
    "separate_signals": False,
    "preload_next_tile": (True, {"drain_each_tile": True}),
    "shuffle_k": True,
    "a_resident": True,
    "keep_whole_strips": (True, {"k": 64}),
    "drain_each_tile": True,
    "l1_halves": True,
    "l2_hint": (False, {"m": 64, "n": 400}),
    "library": "runtime_tiling",
    "mix_1_2": True,
}
SVD_QUANT = {
    "m": 261,
    "n": 101,
    "k": 601,
    "rank": 16,
    "dtype": "bfloat16",
    "qmax": 6,
    "smooth": False,
    "bias": True,
    "tiling": "common",
    "l1_tile": [64, 64, 256],
    "l0_k": 64,
    "schedule.direction": (1, {"l1_tile": [64, 64, 256], "schedule.offset": 2}),
    "stages": 1,
    "unit_flag": False,
    "scale_factor_k": 1,
    "mmad1_tile": [32, 128, 128],
    "mmad1_l0_k": 32,
    "mmad2_k": 32,
    "mmad2_l0_k": 16,
    "cores": 2,
}
SCENARIO = {
    "l2_start": ("warm", {"chip.l2.capacity": "128 MiB"}),
    "data.seed": 1,
    "chip.cube_cores": 2,
    "chip.vector_cores_per_cube": 1,
    "chip.clock": "1 GHz",
    "chip.hbm.bandwidth": "0.1 TB/s",
    "chip.l2.bandwidth": "0.1 TB/s",
    "chip.l2.capacity": "128 MiB",
}


def observed(kernel, changes):
    """What a user sees of a run, without the settings that it echoes."""
    scenario = {"kernel": kernel, "chip": CHIP, "params": PROBLEMS[kernel]}
    run = perfmodel.run(scenario, overrides=changes).runs[0]
    assert run.check["passed"]
    return run.task_us, run.profile, run.traffic, [array.tobytes() for array in run.outputs.values()]


@cache
def baseline(kernel):
    return observed(kernel, {})


def cases(kernel, prefix, options):
    for name, entry in options.items():
        value, setting = entry if isinstance(entry, tuple) else (entry, {})
        setting = {prefix + key: own for key, own in setting.items()}
        yield pytest.param(kernel, setting, {prefix + name: value}, id=f"{kernel} {name}")


@pytest.mark.parametrize(
    ("kernel", "setting", "change"),
    [*cases("matmul", "params.", MATMUL), *cases("svd_quant", "params.", SVD_QUANT), *cases("svd_quant", "", SCENARIO)],
)
def test_an_option_changes_something(kernel, setting, change):
    assert observed(kernel, setting | change) != (observed(kernel, setting) if setting else baseline(kernel))


def test_no_option_is_left_out():
    assert {name.split(".")[0] for name in MATMUL} == set(matmul.params.model_fields)
    assert {name.split(".")[0] for name in SVD_QUANT} == set(svd_quant.params.model_fields)
    for group, model in (("schedule", pl.Schedule), ("stages", Stages)):
        assert {f"{group}.{name}" for name in model.model_fields} <= set(MATMUL)
