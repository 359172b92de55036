"""Faults that users have reported in other simulators and toolchains, and what perfmodel does in their place.

Those of memory and synchronisation are in tests/check/test_reports.py. These are elsewhere too:
- hash seeds and numbers of workers: tests/search/test_commands.py;
- a sweep in which no tile fits: tests/search/test_sweep.py;
- every option has an effect: tests/sim/test_options.py;
- a timing-only run has the cycles of a run with data: tests/sim/test_laws.py;
- traces are opt-in, and can be cut to some cores, a window or a size: tests/report/test_trace.py;
- MXFP4 on an Atlas A2: tests/kernels/test_legality.py.
"""

import re
import tracemalloc
from itertools import product

import numpy as np
import pytest

import perfmodel
import perfmodel.lang as pl
from perfmodel.chip import load_chip
from tests.support import IDEAL_CHIP, ideal_chip, record, run_one

MIB = 2**20
THREE_BLOCKS = {"m": 64, "n": 192, "k": 64, "l1_tile": (64, 64, 64)}


def timed(kernel, chip="ascend950pr", **params):
    return run_one(kernel, chip, "none", **params)


def read(mib, chip, **params):
    """Streams this many MiB from a cold L2."""
    return timed("copy", chip, rows=512 * mib, cols=1024, **params)


@pytest.mark.parametrize(
    ("scenario", "message"),
    [
        ({"kernel": "matmul", "chip": {"hbm.bandwith": "1 TB/s"}}, r"bandwith.*bandwidth"),
        ({"kernel": "matmul", "params": {"schedule": {"direction": 2}}}, r"direction: expected 0 or 1, got 2"),
        ({"kernel": "cast", "params": {"schedule": {"offset": 3}}}, r"schedule.*count.*tile"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused_with_the_valid_choices(scenario, message):
    with pytest.raises(perfmodel.InputError, match=message):
        perfmodel.run(scenario)


@pytest.mark.parametrize(("offset", "direction"), list(product(range(1, 10), (0, 1))))
def test_no_swizzle_drops_or_repeats_a_block(offset, direction):
    assert sorted(perfmodel.swizzle_order(7, 5, offset, direction)) == list(product(range(7), range(5)))
    m, n, k, schedule = 7 * 16 - 3, 5 * 16 - 7, 20, {"offset": offset, "direction": direction}
    run = run_one("matmul", m=m, n=n, k=k, l1_tile=(16, 16, 32), schedule=schedule, cores=4)
    assert run.check["passed"] and run.macs == m * n * k


def test_half_the_hbm_bandwidth_doubles_the_time_of_a_stream():
    full, half = (read(64, {"hbm.bandwidth": f"{rate} TB/s"}) for rate in (1.6, 0.8))
    assert full.traffic["hbm_read"] == half.traffic["hbm_read"] == 64 * MIB
    assert full.task_us >= 64 * MIB / 1.6e6 and half.task_us >= 64 * MIB / 0.8e6
    assert 1.8 < half.task_us / full.task_us < 2.1


def test_the_hit_rate_falls_past_the_capacity_of_l2():
    chip = ideal_chip({"l2.capacity": "8 MiB", "hbm": IDEAL_CHIP["hbm"] | {"bandwidth": "1 TB/s"}})
    under, over = (read(mib, chip, repeats=4, tile_rows=8) for mib in (7, 24))
    assert under.l2_hit_rate == 3 / 4
    assert over.l2_hit_rate < 0.05
    assert over.task_us / 24 > 2 * under.task_us / 7


@pytest.mark.parametrize("l2_mode", ["default", "read_bypass"])
@pytest.mark.parametrize("cores", [1, 2, 64])
def test_no_copy_beats_its_port_or_the_shared_memory(cores, l2_mode):
    chip, run = load_chip("ascend950pr"), read(16, "ascend950pr", cores=cores, l2_mode=l2_mode)
    assert run.traffic["gm_to_ub"] == 16 * MIB
    assert 16 * MIB / (run.task_us / 1e6) <= min(chip.hbm.bandwidth, chip.l2.bandwidth)
    for us in run.core_us.values():
        assert 16 * MIB / cores / (us / run.task_us * run.cycles) <= chip.paths.gm_to_ub.rate


def test_rates_and_times_carry_their_units():
    run = read(1, "ascend950pr")
    assert all(key.endswith("_us") for key in (*run.profile, *run.pipes["AIV MTE2"]))
    for value in (run.chip["hbm"]["bandwidth"], run.chip["l2"]["bandwidth"], run.chip["paths"]["gm_to_ub"]["rate"]):
        assert re.fullmatch(r"[\d.]+ [GT]?B/(s|cycle)", value)


def test_overlapping_pipes_are_each_busy_for_no_more_than_the_whole():
    run = timed("cast", ideal_chip(), count=2**16, tile=2048, buffers=2, cores=2)
    (whole,) = set(run.core_us.values())
    assert sum(states["busy_us"] for states in run.pipes.values()) > whole
    for states in run.pipes.values():
        assert min(states.values()) >= 0 and sum(states.values()) == pytest.approx(whole)
    assert all(0 <= run.ratio(pipe) <= 1 for pipe in run.profile)


def test_a_busy_cube_is_not_a_useful_one():
    """One row fills a sixteenth of each fractal."""
    one, sixteen = (timed("matmul", ideal_chip(), m=m, n=256, k=1024) for m in (1, 16))
    assert one.profile["mac_us"] == sixteen.profile["mac_us"] > 0
    assert 16 * one.macs == sixteen.macs == 16 * 256 * 1024


def test_host_memory_does_not_follow_the_size_of_the_tensors():
    """The tokens of a video layer. Its input alone would take 77 MB."""
    timed("svd_quant")
    tracemalloc.start()
    try:
        run = timed("svd_quant", m=75_600, n=256, k=512)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert run.outputs == {} and run.check is None
    assert peak < 75_600 * 512 * 2 / 4


def test_no_l2_state_passes_from_one_point_to_the_next():
    def rows(offsets):
        params = {"m": 256, "n": 256, "k": 256, "l1_tile": (32, 32, 256), "cores": 4}
        scenario = {"kernel": "matmul", "params": params, "sweep": {"params.schedule.offset": offsets}}
        return perfmodel.sweep(scenario, jobs=1).set_index("params.schedule.offset").sort_index()

    forwards = rows([1, 2, 8])
    assert forwards.equals(rows([8, 2, 1]))
    assert list(forwards.hbm_read) == [2 * 256 * 256 * 2] * 3


@pytest.mark.parametrize(
    ("chip", "params", "field"),
    [
        ({"cube_cores": 0}, {}, "cube_cores"),
        ({"vector_cores_per_cube": 0}, {}, "vector_cores_per_cube"),
        ({"hbm.bandwidth": "0 TB/s"}, {}, r"hbm\.bandwidth"),
        ({"l2.bandwidth": "0 GB/s"}, {}, r"l2\.bandwidth"),
        ({"paths.gm_to_l1.rate": "0 B/cycle"}, {}, r"gm_to_l1\.rate"),
        ({}, {"cores": 0}, "cores"),
    ],
)
def test_a_zero_is_refused_by_its_name(chip, params, field):
    with pytest.raises(perfmodel.InputError, match=field):
        timed("matmul", chip, **THREE_BLOCKS, **params)


@pytest.mark.parametrize("cores", [1, 7, 64])
def test_cores_without_a_block_count_as_idle(cores):
    run = run_one("matmul", ideal_chip({"cube_cores": cores}), **THREE_BLOCKS, cores=cores)
    assert run.check["passed"] and len(run.core_us) == cores
    assert np.count_nonzero(list(run.core_us.values())) == min(cores, 3)
    assert run.profile["mac_us"] == pytest.approx(3 * 4**3 / 1000 / cores)  # a block is 4 x 4 x 4 fractals of 1 ns


def test_a_launch_has_at_most_the_blocks_that_the_runtime_takes():
    @pl.kernel
    def idle(launch, blocks: int):
        launch.cores = blocks
        launch.on_vector_cores(lambda core: None)

    assert record(idle, blocks=65_535).program.blocks == 65_535
    for blocks in (0, 65_536):
        with pytest.raises(perfmodel.InputError, match="1 to 65,535 blocks"):
            record(idle, blocks=blocks)


def test_a_scale_of_the_wrong_shape_is_named_with_both_shapes(tmp_path):
    np.save(tmp_path / "wrong.npy", np.ones(24, np.float32))
    data = {"inputs": {"scale": str(tmp_path / "wrong.npy")}}
    with pytest.raises(perfmodel.InputError) as refusal:
        perfmodel.run({"kernel": "dequant", "params": {"m": 4, "n": 16}, "data": data})
    message = str(refusal.value).replace(str(tmp_path), "")
    assert all(part in message for part in ("wrong.npy", "scale", "24", "16"))
