from dataclasses import replace
from math import inf

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import perfmodel.lang as pl
from perfmodel.kernels.tiling import k_unit
from perfmodel.lang.launch import Setting
from perfmodel.search.bound import bounds, tiles_bound_us
from perfmodel.search.candidates import offer
from perfmodel.search.jobs import simulate
from tests.search.support import job_of
from tests.strategies import chips, cube_kernels, seeded
from tests.support import ROOT, cycles, ideal_chip, record


def bounded(job):
    return simulate(replace(job, rival_us=inf))


def bound_cycles(kernel, chip, **params):
    launch = record(kernel, chip, **params)
    return 1000 * bounds(launch.program, launch.chip, False).own


def test_one_tile_by_hand():
    """A and B take 64 cycles each to reach L1, and B 64 more to reach L0. Then the Mmad takes 64, and the store 64."""
    job = job_of("matmul", ideal_chip(), m=64, n=64, k=64, l1_tile=[64, 64, 64], stages=1, unit_flag=False)
    assert bounded(job).bound_us == pytest.approx((128 + 64 + 64 + 64) / 1000)


@pytest.mark.parametrize(
    ("changes", "l2_start", "ns"),
    [
        ({}, "cold", 32),  # 64^3 MACs at 4096 a cycle, on two cores
        ({"hbm.bandwidth": "16 GB/s"}, "cold", 1024),  # A and B are 16 KiB
        ({"hbm.bandwidth": "16 GB/s"}, "warm", 32),
        ({"hbm.bandwidth": "16 GB/s", "l2.capacity": "4 KiB"}, "warm", 768 + 256),  # 12 KiB in, and 4 KiB out
        ({"l2.bandwidth": "24 GB/s"}, "cold", 1024),  # with C, 24 KiB
    ],
)
def test_the_work_that_no_tiling_changes_by_hand(changes, l2_start, ns):
    job = job_of("matmul", ideal_chip({"cube_cores": 2} | changes), l2_start, m=64, n=64, k=64)
    assert bounded(job).work_bound_us == pytest.approx(ns / 1000)


@pl.kernel
def two_phases(launch):
    """The AIVs load for 100 cycles, and only then does the AIC load, for 3 x 50."""
    x = launch.input("x", (100, 64), pl.float16)
    launch.cores = 1

    @launch.on_cores
    def program(cube, vectors):
        for core in vectors:
            core.copy(core.buffer(pl.VECIN, (100, 64), pl.float16), x[:, :])
            core.cross_set(2, pl.Pipe.MTE2, 0)
        cube.cross_wait(2, pl.Pipe.MTE2, 0)
        tile = cube.buffer(pl.A1, (64, 64), pl.float16)
        for _ in range(3):
            cube.copy(tile, x[:50, :])


def test_phases_on_different_cores_add_up():
    assert bound_cycles(two_phases, ideal_chip()) == pytest.approx(100 + 3 * 50)


@pl.kernel
def overtaken(launch):
    """The wait takes the second set, which comes 100 cycles before the first."""
    x = launch.input("x", (100, 64), pl.float16)
    y = launch.output("y", (100, 64), pl.float16)
    launch.cores = 1

    @launch.on_vector_cores
    def program(core):
        a, b = (core.buffer(pl.VECIN, (100, 64), pl.float16) for _ in "ab")
        core.copy(a, x[:, :])
        core.cross_set(0, pl.Pipe.MTE2, 0)
        core.cross_wait(0, pl.Pipe.MTE3, 0)
        core.cross_set(0, pl.Pipe.V, 0)
        core.copy(y[:, :], b)


def test_sets_from_two_pipes_need_not_come_in_program_order():
    assert bound_cycles(overtaken, ideal_chip()) == pytest.approx(100) == cycles(overtaken, ideal_chip())


@st.composite
def tiled_jobs(draw):
    """Each roof in turn is made the lowest, on chips with and without latencies."""
    pick = lambda *values: draw(st.sampled_from(values))  # noqa: E731
    kernel = pick("matmul", "matmul", "svd_quant")
    base = pick("ideal", "ideal", "ascend950pr", "ascend910b1" if kernel == "matmul" else "ascend950dt")
    chip = (ideal_chip() if base == "ideal" else {"base": base}) | {"cube_cores": pick(1, 2, 3, 5)}
    chip |= pick(
        {},
        {"hbm.bandwidth": "10 GB/s"},
        {"hbm.bandwidth": "10 GB/s", "l2.capacity": "16 KiB"},
        {"l2.bandwidth": "20 GB/s"},
        {"paths.gm_to_l1.rate": "8 B/cycle"},
        {"paths.l0c_to_gm.rate": "8 B/cycle"},
        {"paths.l1_to_l0a.rate": "8 B/cycle"},
        {"cube.rates.float16": "64 MAC/cycle", "cube.rates.mxfp4": "256 MAC/cycle"},
    )
    params = {size: draw(st.integers(1, 200)) for size in "mnk"} | {"bias": pick(False, True)}
    params["schedule"] = pick({"offset": 1}, {"offset": 2, "direction": 1}, "aswt")
    params["stages"] = pick(2, 1, {"l1a": 3, "l1b": 3}, {"l0c": 2})
    params["unit_flag"], params["cores"] = pick(None, None, False), pick(None, None, 1, 7 if kernel == "matmul" else 1)
    if kernel == "matmul":
        params["dtype"] = pick("float16", "float32", "int8", *["mxfp4", "mxfp8"] * (base != "ascend910b1"))
        params["b_layout"], params["loop"] = (
            pick("row", "column", "nz"),
            pick("pingpong", "pingpong", "plain", "refill"),
        )
        options = "preload_next_tile", "shuffle_k", "a_resident", "keep_whole_strips", "drain_each_tile"
        params |= dict.fromkeys(draw(st.sets(st.sampled_from(options), max_size=2)), True)
    else:
        params |= {"rank": pick(1, 32, 100), "smooth": pick(True, False)}
    unit = k_unit(pl.mxfp4 if kernel == "svd_quant" else getattr(pl, params["dtype"]))
    params["l0_k"] = unit * pick(1, 2)
    params["l1_tile"] = [pick(16, 48, 128), pick(32, 64, 128), params["l0_k"] * pick(1, 2, 4)]
    return job_of(kernel, chip, pick("cold", "cold", "warm"), **params)


def glances_of(job):
    glances = []
    job.case().record(
        setting=Setting(glance=lambda tile, rounds: glances.append(tiles_bound_us(tile, rounds, job.chip)))
    )
    return glances


def check_bounds(job):
    answer = bounded(job)
    assume(answer.status != "illegal")
    glances = glances_of(job)
    assert max(answer.bound_us, answer.kin_bound_us, answer.work_bound_us, *glances) <= answer.run.task_us * (1 + 1e-9)
    return answer, glances


@seeded(25)
@given(tiled_jobs())
def test_nor_do_those_of_its_kin_exceed_the_time_of_another_swizzle(job):
    assume(
        not any(job.params.get(name) for name in ("preload_next_tile", "shuffle_k", "a_resident", "keep_whole_strips"))
    )
    answer, glances = check_bounds(job.changed({"schedule": {"offset": 1}}))
    for other in ({"offset": 1, "direction": 1}, {"offset": 3}):
        assert max(answer.kin_bound_us, *glances, 0) <= bounded(job.changed({"schedule": other})).run.task_us * (
            1 + 1e-9
        )


def test_kin_are_bounded_by_the_mean_core_by_hand():
    """Of three tiles, one core has two. A tile's Mmad takes 64 cycles, and its loads 128, one after the other."""
    sizes = {"m": 64, "n": 192, "k": 64, "l1_tile": [64, 64, 64], "stages": 1, "unit_flag": False}
    one = bounded(job_of("matmul", ideal_chip({"cube_cores": 2}), **sizes | {"n": 64})).bound_us
    job = job_of("matmul", ideal_chip({"cube_cores": 2}), **sizes)
    answer, glances = bounded(job), glances_of(job)
    assert one == pytest.approx(0.32) and answer.kin_bound_us == pytest.approx((one + answer.bound_us) / 2)
    assert glances == [pytest.approx(1.5 * 0.128)]
    dropped = simulate(replace(job, rival_us=0.19, search="its own"))
    assert (dropped.status, dropped.kin_bound_us, dropped.work_bound_us) == ("beaten", glances[0], 0)


@seeded(80)
@given(tiled_jobs())
def test_the_bounds_never_exceed_the_simulated_time(job):
    check_bounds(job)


@seeded(40)
@given(cube_kernels, chips)
def test_nor_with_any_costs_of_issue_and_of_flags(kernel, chip):
    check_bounds(job_of(kernel[0], chip, **kernel[1]))


@pytest.mark.parametrize(
    "job",
    [
        {"kernel": "cast", "count": 40_000},
        {"kernel": "dequant", "m": 24, "n": 512},
        {"kernel": "transpose"},
        {"kernel": "antiquant", "k": 64, "n": 256},
        {"kernel": f"{ROOT}/examples/softmax.py:softmax", "rows": 40, "columns": 100},
        {"kernel": f"{ROOT}/examples/matmul_gelu.py:matmul_gelu", "m": 200, "n": 300, "k": 100},
    ],
    ids=lambda job: job["kernel"].rpartition(":")[2],
)
def test_nor_on_the_candidates_of_the_other_kernels(job):
    job = job_of(**job, chip={"cube_cores": 2})
    answers = [bounded(job.changed(changes)) for changes in offer(job.case()).candidates[::5]]
    legal = [answer for answer in answers if answer.status != "illegal"]
    assert len({str(answer.run.params["tile"]) for answer in legal}) > 1
    assert all(0 < answer.bound_us <= answer.run.task_us * (1 + 1e-9) for answer in legal)
