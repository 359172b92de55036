"""The mechanisms of L2 and HBM, each worked by hand on a chip with round numbers."""

import pytest

import perfmodel.lang as pl
from perfmodel.lang import Pipe
from tests.sim.test_by_hand import SLOW_HBM, on_vector_cores, outcome, own_lines, span
from tests.support import cycles, ideal_chip


@pytest.mark.parametrize(("cores", "ends"), [(1, [100]), (2, [100, 160]), (3, [100, 160, 100])])
def test_the_aivs_of_one_ai_core_share_a_port(cores, ends):
    """12,800 B take 100 cycles at an AIV's own 128 B a cycle, and 80 at the pair's 160."""
    assert outcome(on_vector_cores(own_lines, cores), {"paths.gm_to_ub.shared_rate": "160 B/cycle"})[0] == ends


def rows_of(pitch, width):
    @pl.kernel
    def kernel(launch):
        x = launch.input("x", (10, pitch), pl.uint8)
        launch.cores = 1
        launch.on_vector_cores(lambda core: core.copy(core.buffer(pl.VECCALC, (10, width), pl.uint8), x[:, :width]))

    return kernel


@pytest.mark.parametrize(
    ("pitch", "width", "requests"),
    [(1024, 512, 10), (1024, 256, 10), (1280, 512, 20), (1024, 384, 30), (1024 + 64, 512, 45)],
)
@pytest.mark.parametrize("key", ["request_time", "miss_time"])
def test_short_and_unaligned_rows_make_more_requests(pitch, width, requests, key):
    """In the last case every second row straddles a fifth request of 128 B."""
    instant = {"paths.gm_to_ub.rate": "1e9 B/cycle", f"paths.gm_to_ub.{key}": "7 cycles"}
    assert cycles(rows_of(pitch, width), ideal_chip(instant)) == pytest.approx(7 * requests, abs=0.01)


def test_a_miss_takes_longer_on_a_loaded_hbm():
    """400 cycles of service fill half of the window, so the latency of 50 is half-way to three times that."""
    loaded = SLOW_HBM | {"hbm.loaded_latency": 3, "hbm.load_window": "800 ns"}
    assert outcome(on_vector_cores(own_lines), loaded)[0] == [400 + 100]


def test_a_copy_ends_with_its_slowest_line():
    """Load adds 50 cycles to the mean line. The slowest of 25 waits 1 + 1/2 + ... + 1/25 times that."""
    loaded = SLOW_HBM | {"hbm.loaded_latency": 3, "hbm.load_window": "800 ns", "hbm.latency_spread": 1}
    slowest = 50 * sum(1 / line for line in range(1, 26))
    assert outcome(on_vector_cores(own_lines), loaded)[0] == [pytest.approx(400 + 50 + slowest, abs=0.01)]


def test_lines_read_past_l2_by_two_cores_at_once_cost_more():
    kernel = on_vector_cores(lambda core, x, y, tile: core.copy(tile, x[span(100)], bypass_l2=True), 2)
    assert outcome(kernel, SLOW_HBM | {"paths.gm_to_ub.same_address_cost": 2})[0] == [450, 400 + 800 + 50]


@pytest.mark.parametrize(("piece", "ends"), [(12_800, [400, 800]), (3200, [700, 800]), (1280, [760, 800])])
def test_copies_in_flight_share_the_bandwidth_piece_by_piece(piece, ends):
    """Each has 400 cycles of HBM's time, so the first ends one piece before the second."""
    chip = {"hbm.bandwidth": "32 GB/s", "l2.piece": f"{piece} B"}
    assert outcome(on_vector_cores(own_lines, 2), chip)[0] == ends


@pytest.mark.parametrize(("outstanding", "end"), [(25, 200), (5, 1000), (1, 5000)])
def test_a_pipe_moves_one_window_of_requests_in_a_round_trip(outstanding, end):
    """12,800 B are 25 requests, and a trip takes 200 cycles."""
    path = {"rate": "1e9 B/cycle", "latency": "150 cycles", "outstanding": outstanding}
    chip = {f"paths.gm_to_ub.{key}": value for key, value in path.items()} | {"hbm.latency": "50 ns"}
    assert cycles(on_vector_cores(own_lines), ideal_chip(chip | {"l2.piece": "512 B"})) == pytest.approx(end, rel=1e-3)


def test_a_copy_waits_for_the_last_piece_of_lines_that_another_is_fetching():
    kernel = on_vector_cores(lambda core, x, y, tile: core.copy(tile, x[span(100)]), 3)
    assert outcome(kernel, SLOW_HBM | {"l2.piece": "1280 B"}) == ([450] * 3, 12_800, 0)


@pytest.mark.parametrize(("layout", "expected"), [(pl.ROW_MAJOR, 32 * (3 + 4)), (pl.nz(pl.float16), 32 * 4)])
def test_only_a_load_that_turns_nd_to_nz_pays_for_its_rows(layout, expected):
    @pl.kernel
    def kernel(launch):
        x = launch.input("x", (32, 256), pl.float16, layout)
        launch.cores = 1
        launch.on_cube_cores(lambda core: core.copy(core.buffer(pl.A1, (32, 256), pl.float16), x))

    assert cycles(kernel, ideal_chip({"paths.gm_to_l1.row_time": "3 cycles"})) == expected


@pytest.mark.parametrize(
    ("pitch", "width", "factor"),
    [(32_768, 512, 3), (65_536, 512, 3), (16_384, 512, 2), (3 * 8192, 512, 1.5), (32_768, 2048, 1.5)],
)
def test_rows_a_large_power_of_two_apart_crowd_into_some_slices(pitch, width, factor):
    chip = ideal_chip({"l2.bandwidth": "64 GB/s", "l2.aliasing_cost": 3, "l2.aliasing_pitch": "32 KiB"})
    assert cycles(rows_of(pitch, width), chip) == 10 * width / 64 * factor


@pytest.mark.parametrize(("reads", "end"), [(False, 400), (True, 400 + 50 + 2 * 400)])
def test_a_write_costs_more_only_while_reads_turn_the_bus_round(reads, end):
    def body(core, x, y, tile):
        if reads:
            core.copy(tile, x[span(100)])
            core.barrier()
        core.copy(y[span(100)], tile, bypass_l2=True)

    assert outcome(on_vector_cores(body), SLOW_HBM | {"hbm.write_cost": 2})[0] == [end]


def test_a_store_need_not_wait_for_hbm_but_the_task_does():
    def body(core, x, y, tile):
        core.copy(y[span(100)], tile, bypass_l2=True)
        core.barrier(Pipe.MTE3)

    buffered = SLOW_HBM | {"hbm.write_buffer": "6400 B"}
    assert outcome(on_vector_cores(body), buffered)[0] == [200]
    assert cycles(on_vector_cores(body), ideal_chip(buffered)) == 400
