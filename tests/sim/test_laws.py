"""What holds for any shape, tiling and chip."""

import json
import os
import subprocess
import sys
from math import ceil

import numpy as np
import pytest
from hypothesis import given

import perfmodel
from perfmodel.chip import load_chip
from perfmodel.kernels.matmul import matmul
from perfmodel.kernels.svd_quant import svd_quant
from perfmodel.program.tensors import Region
from perfmodel.program.work import Copy
from tests.strategies import chips, cube_kernels, matmuls, one, schedules, seeded, svd_quant_problems, svd_quant_tilings
from tests.support import ROOT, record, run_one

KERNELS = {"matmul": matmul, "svd_quant": svd_quant}
GM_READS, GM_WRITES = ("gm_to_l1", "gm_to_ub"), ("l0c_to_gm", "ub_to_gm")


@seeded(40)
@given(chips, cube_kernels)
def test_every_output_is_written_once_and_every_input_is_read(chip, case):
    program = record(KERNELS[case[0]], chip, **case[1]).program
    reads, writes = ({name: np.zeros(t.matrix, int) for name, t in program.tensors.items()} for _ in range(2))
    for stream in program.streams:
        for copy, origin in stream:
            for view, counts in ((copy.src, reads), (copy.dst, writes)) if isinstance(copy, Copy) else ():
                if isinstance(view, Region):
                    counts[view.name][view.slices(origin)] += 1
    for name, tensor in program.tensors.items():
        assert (writes[name] == (tensor.role == "output")).all(), name
        assert tensor.role == "output" or reads[name].all(), name


@seeded(50)
@given(chips, cube_kernels)
def test_work_is_conserved_no_roof_is_broken_and_the_shares_add_up(chip, case):
    kernel, params = case
    run, chip = run_one(kernel, chip, data="none", **params), load_chip(chip)
    m, n, k = params["m"], params["n"], params["k"]
    macs = {params["dtype"]: m * n * k}
    if kernel == "svd_quant":
        macs = {"mxfp4": m * n * k, params["dtype"]: m * params["rank"] * (k + n)}
    assert run.macs == sum(macs.values())

    traffic, seconds = run.traffic, run.task_us / 1e6
    cores = min(run.cores, chip.cube_cores)
    assert run.cycles * cores >= sum(count / chip.cube.rates[name] for name, count in macs.items())
    for path in (*GM_READS, *GM_WRITES):
        ports = cores * (chip.vector_cores_per_cube if "ub" in path else 1)
        assert run.cycles * ports * getattr(chip.paths, path).rate >= traffic[path]
    assert seconds * chip.l2.bandwidth >= sum(traffic[path] for path in (*GM_READS, *GM_WRITES))
    assert seconds * chip.hbm.bandwidth >= traffic["hbm_read"] + traffic["hbm_write"]

    for name, states in run.pipes.items():
        own = [time for core, time in run.core_us.items() if core[:3] == name[:3]]
        assert min(states.values()) >= 0
        assert sum(states.values()) == pytest.approx(np.mean(own))
    assert max(run.core_us.values()) <= run.task_us
    assert all(0 <= share <= 1 for share in (run.l2_hit_rate, *run.loads.values(), *map(run.ratio, run.profile)))


@seeded(30)
@given(chips, one(64, 192), one(128, 320), one(64, 448), one(64, 128), one(64, 128), schedules)
def test_bytes_are_conserved_at_every_level(chip, m, n, k, tile_m, tile_n, schedule):
    whole_tiles = {key: schedule[key] for key in ("order", "offset", "direction") if key in schedule} | {"tail": "none"}
    params = {"m": m, "n": n, "k": k, "l1_tile": (tile_m, tile_n, 64), "schedule": whole_tiles, "l2_hint": False}
    traffic = run_one("matmul", chip, data="none", **params).traffic
    a, b, c, capacity = 2 * m * k, 2 * k * n, 2 * m * n, load_chip(chip).l2.capacity
    assert (traffic["l1_to_l0a"], traffic["l1_to_l0b"]) == (a * ceil(n / tile_n), b * ceil(m / tile_m))
    assert traffic["gm_to_l1"] == traffic["l1_to_l0a"] + traffic["l1_to_l0b"]
    assert traffic["l0c_to_gm"] == c
    assert a + b <= traffic["hbm_read"] <= traffic["gm_to_l1"]
    assert c - capacity <= traffic["hbm_write"] <= c
    if a + b + c <= capacity:
        assert (traffic["hbm_read"], traffic["hbm_write"]) == (a + b, 0)


def timing(run):
    return run.model_dump(include={"task_us", "cycles", "profile", "traffic", "pipes", "core_us", "instructions"})


@seeded(15)
@given(chips, cube_kernels)
def test_data_and_repetition_change_no_time(chip, case):
    runs = [run_one(case[0], chip, data=data, **case[1]) for data in ("none", "first", "none")]
    assert runs[1].check["passed"]
    assert timing(runs[0]) == timing(runs[1]) == timing(runs[2])


def test_the_hash_seed_changes_nothing():
    chip = {"base": "ascend950pr", "cube_cores": 3, "l2.capacity": "64 KiB"}
    scenario = {"kernel": "svd_quant", "chip": chip, "params": {"m": 300, "n": 520, "k": 330, "bias": True}}
    script = f"import perfmodel; print(perfmodel.run({scenario!r}).to_json())"
    here = json.loads(perfmodel.run(scenario).to_json())
    for seed in "12":
        env = os.environ | {"PYTHONHASHSEED": seed}
        there = subprocess.run([sys.executable, "-c", script], env=env, cwd=ROOT, capture_output=True, check=True)
        assert json.loads(there.stdout) == here


@seeded(15)
@given(svd_quant_problems, chips, svd_quant_tilings)
def test_tiling_and_chip_change_no_quantised_code(problem, chip, tiling):
    first, second = run_one("svd_quant", **problem), run_one("svd_quant", chip, **problem, **tiling)
    groups = ceil(problem["k"] / 32)
    assert first.check["passed"] and second.check["passed"]
    assert np.array_equal(first.outputs["quant_x"], second.outputs["quant_x"])
    assert np.array_equal(first.outputs["x_scale"][:, :groups], second.outputs["x_scale"][:, :groups])


@seeded(15)
@given(chips, matmuls())
def test_tiling_changes_no_sum_of_integers(chip, params):
    params = {key: value for key, value in params.items() if key != "scale_factor_k"} | {"dtype": "int8"}
    problem = {key: params[key] for key in ("m", "n", "k", "dtype", "bias")}
    assert np.array_equal(run_one("matmul", chip, **params).outputs["c"], run_one("matmul", **problem).outputs["c"])
