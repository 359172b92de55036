"""`matmul` against plain NumPy."""

import numpy as np
import pytest
from hypothesis import given

import perfmodel.lang as pl
from perfmodel.kernels.matmul import matmul
from perfmodel.program.work import Mmad
from perfmodel.sim.device import simulate
from tests.strategies import chips, matmuls, seeded
from tests.support import ideal_chip, record, run_one

THREE_CORES = {"base": "ascend950pr", "cube_cores": 3}
RAGGED = {"m": 100, "n": 90, "k": 331, "l1_tile": (32, 48, 128)}
ROUNDING = {"int32": 0, "float32": 2.0**-24, "float16": 2.0**-11, "bfloat16": 2.0**-8}


def assert_right(chip=THREE_CORES, **params):
    launch = record(matmul, chip, **params)
    inputs = launch.load_inputs(pl.Data())
    outputs = simulate(launch.program, launch.chip, inputs=inputs).outputs
    a, b = (launch.tensors[name].dtype.decode(inputs[name]).astype(np.float64) for name in "ab")
    if "a_scale" in inputs:
        a *= np.repeat(2.0 ** (inputs["a_scale"] - 127.0), 32, axis=1)[:, : len(b)]
        b *= np.repeat(2.0 ** (inputs["b_scale"] - 127.0), 32, axis=0)[: len(b)]
    exact, c = a @ b + inputs.get("bias", 0), outputs["c"]
    summation = 0 if inputs["a"].dtype == np.int8 else 1e-6 * (np.abs(a) @ np.abs(b) + np.abs(exact)).max()
    np.testing.assert_allclose(c.astype(np.float64), exact, rtol=ROUNDING[c.dtype.name], atol=summation)
    assert launch.judge(inputs, outputs)["passed"]


@pytest.mark.parametrize("layouts", [("row", "row"), ("row", "column"), ("column", "nz"), ("nz", "column")], ids=str)
@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16", "int8", "mxfp8", "mxfp4"])
def test_types_and_layouts(dtype, layouts):
    assert_right(**RAGGED, dtype=dtype, a_layout=layouts[0], b_layout=layouts[1], bias="nz" in layouts)


@pytest.mark.parametrize("shape", [(1, 1, 1), (17, 33, 65), (64, 128, 200)], ids=str)
@pytest.mark.parametrize(
    ("chip", "dtype"),
    [("ascend950pr", "fp16"), ("ascend950pr", "mxfp4"), ("ascend910b1", "fp32"), ("ascend910b4", "int8")],
)
def test_shapes_smaller_than_the_default_tile(chip, dtype, shape):
    assert_right(chip, dtype=dtype, bias=True, **dict(zip("mnk", shape, strict=True)))


@pytest.mark.parametrize("loop", ["pingpong", "plain", "refill"])
@pytest.mark.parametrize(
    "options",
    [
        {"stages": 1},
        {"stages": 4, "dtype": "mxfp4", "scale_factor_k": 1},
        {"stages": {"l1a": 1, "l1b": 3, "l0a": 3, "l0b": 1, "l0c": 2}, "bias": True},
        {"shuffle_k": True, "dtype": "mxfp8", "scale_factor_k": 2},
        {"a_resident": True, "schedule": "row"},
        {"keep_whole_strips": True, "k": 100, "schedule": "column"},
        {"l1_kb": 64, "l0_k": 32, "out_dtype": "float32"},
        {"l1_kb": 192, "dtype": "mxfp4", "b_dtype": "mxfp4_e1m2"},
        {"schedule": {"block": (64, 96)}, "l1_halves": True, "drain_each_tile": True},
        {"schedule": "aswt", "cores": 7},
    ],
    ids=str,
)
def test_loops_and_options(loop, options):
    assert_right(**RAGGED | options, loop=loop)


@pytest.mark.parametrize(
    "options", [{}, {"shuffle_k": True}, {"k": 100}, {"dtype": "mxfp4"}, {"loop": "plain"}], ids=str
)
def test_preloading_the_next_tile(options):
    assert_right(**RAGGED | options, preload_next_tile=True)


@seeded(60)
@given(chips, matmuls())
def test_any_mix_of_options(chip, params):
    assert_right(chip, **params)


def test_a_resident_panel_is_loaded_once():
    run = run_one("matmul", data="none", m=64, n=256, k=512, l1_tile=(64, 64, 64), cores=1, a_resident=True)
    assert run.traffic["gm_to_l1"] == 2 * (64 * 512 + 512 * 256)


@pytest.mark.parametrize(
    ("params", "launched", "cores"),
    [
        ({"dtype": "float16"}, 32, 30),  # example 46 launches every core
        ({"dtype": "mxfp8"}, 1, 1),  # examples 53 and 54 launch one for each tile
        ({"dtype": "mxfp8", "cores": 32}, 32, 30),
        ({"dtype": "mxfp8", "b_dtype": "mxfp8_e5m2", "cores": 32}, 32, 1),
        ({"dtype": "mxfp4", "cores": 32}, 32, 1),
    ],
)
def test_aswt_launches_and_splits_its_tail_as_upstream_does(params, launched, cores):
    program = record(matmul, m=256, n=256, k=64, schedule="aswt", **params).program
    assert program.blocks == launched
    assert sum(any(isinstance(instruction, Mmad) for instruction, _ in stream) for stream in program.streams) == cores


def test_beyond_l2_a_swizzle_reads_less_of_hbm_than_row_order():
    chip = ideal_chip({"cube_cores": 4, "l2.capacity": "1 MiB", "hbm.bandwidth": "20 GB/s"})
    problem = {"m": 512, "n": 2048, "k": 512, "l1_tile": (128, 128, 128)}
    rows, swizzled = (run_one("matmul", chip, "none", **problem, schedule=own) for own in ("row", {"offset": 4}))
    a, b = 2 * 512 * 512, 2 * 512 * 2048
    assert (rows.traffic["hbm_read"], swizzled.traffic["hbm_read"]) == (a + 4 * b, a + b)
    assert rows.task_us > 1.5 * swizzled.task_us


def test_a_fitted_tile_is_not_taken_for_a_given_one():
    assert not run_one("matmul", data="none", m=1, n=300, k=200, dtype="float32", bias=True, tiling="auto").warnings


def test_a_copy_that_catlass_splits_by_itself_breaks_no_rule():
    run = run_one("matmul", "910b1", "none", m=1, n=70_000, k=32)
    assert "srcDValue" in run.warnings[0] and not run.broken_rules
