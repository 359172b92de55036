"""Cycles worked by hand. On the ideal chip a copy moves 128 B a cycle, and the cube does 4096 MACs."""

import pytest

import perfmodel.lang as pl
from perfmodel.lang import Pipe
from perfmodel.sim.costs import TICKS_PER_CYCLE
from perfmodel.sim.device import simulate
from perfmodel.study.figures import figures
from tests.support import cycles, ideal_chip, record, run_one


def span(length, first=0):
    """The bytes that a port moves in `length` cycles."""
    return pl.Span(128 * first, 128 * length)


def compute(core, tile, length):
    core.vector("work", lambda: 0, [tile], [], [pl.Loop(length, loads=0, stores=1, ops=())])


def on_vector_cores(body, cores=1):
    """The kernel whose AIVs run body(core, x, y, tile)."""

    @pl.kernel
    def kernel(launch):
        x, y = launch.input("x", (2**17,), pl.uint8), launch.output("y", (2**17,), pl.uint8)
        launch.cores = cores
        launch.on_vector_cores(lambda core: body(core, x, y, core.buffer(pl.VECCALC, 2**16, pl.uint8)))

    return kernel


def outcome(kernel, changes=None, warm=False):
    """Each core's end in cycles, and the bytes read from and written to HBM."""
    launch = record(kernel, ideal_chip(changes))
    simulation = simulate(launch.program, launch.chip, warm=warm)
    accounts = simulation.traffic.accounts.values()
    ends = [core.end / TICKS_PER_CYCLE for core in simulation.cores.values()]
    return ends, sum(account.hbm_read for account in accounts), sum(account.hbm_write for account in accounts)


def three_tiles(buffers):
    def body(core, x, y, scratch):
        queue = core.queue(pl.VECIN, 1280, pl.uint8, buffers)
        for number in range(3):
            tile = queue.alloc()
            core.copy(tile, x[span(10, 10 * number)])
            queue.enque(tile)
            compute(core, queue.deque(), 20)
            queue.free(tile)

    return on_vector_cores(body)


@pytest.mark.parametrize(("buffers", "expected"), [(1, 3 * (10 + 20)), (2, 10 + 3 * 20), (3, 10 + 3 * 20)])
def test_a_second_buffer_hides_the_loads(buffers, expected):
    assert cycles(three_tiles(buffers), ideal_chip()) == expected


def test_one_buffer_pays_each_latency_and_two_pay_the_first():
    chip = ideal_chip({"paths.gm_to_ub.latency": "4 cycles", "sync.flag_latency": "1 cycles"})
    assert cycles(three_tiles(1), chip) == 3 * (10 + 4 + 1 + 20) + 2 * 1
    assert cycles(three_tiles(2), chip) == 10 + 4 + 1 + 3 * 20


def test_a_pipe_is_busy_or_waiting_or_idle():
    launch = record(three_tiles(1), ideal_chip())
    pipes = figures(simulate(launch.program, launch.chip))["pipes"]
    times = {name: [round(1000 * us) for us in own.values()] for name, own in pipes.items()}
    assert times == {"AIV MTE2": [30, 40, 20], "AIV vector": [60, 30, 0], "AIV MTE3": [0, 0, 90]}


@pytest.mark.parametrize(("depth", "load_issued"), [(1, 200), (2, 100), (3, 0)])
def test_a_full_issue_queue_holds_up_the_other_pipes(depth, load_issued):
    def body(core, x, y, tile):
        for _ in range(4):  # they start at 0, 100, 200 and 300, and each leaves the queue as it starts
            compute(core, tile, 100)
        core.copy(tile, x[span(500)])

    assert cycles(on_vector_cores(body), ideal_chip({"scalar.queue_depth": depth})) == load_issued + 500


@pytest.mark.parametrize(("repeats", "load_issued"), [(1, 0), (2, 100), (4, 200), (9, 200)])
def test_work_takes_a_place_for_each_of_its_instructions(repeats, load_issued):
    def body(core, x, y, tile):
        for _ in range(4):
            core.vector("work", lambda: 0, [tile], [], [pl.Loop(100, loads=0, stores=1, ops=())], repeats=repeats)
        core.copy(tile, x[span(500)])

    assert cycles(on_vector_cores(body), ideal_chip({"scalar.queue_depth": 4})) == load_issued + 500


def test_instructions_and_flags_take_time_to_issue():
    chip = ideal_chip({"scalar.instruction": "50 cycles", "scalar.flag": "2 cycles"})
    # Two instructions and four flags a tile. The last vector function is issued before the last flag.
    assert cycles(three_tiles(2), chip) == 3 * (2 * 50 + 4 * 2) - 2 + 20


@pytest.mark.parametrize(("barrier", "expected"), [(False, 10 + 10 + 30), (True, 2 * (10 + 30))])
def test_copies_overlap_their_latency_unless_a_barrier_parts_them(barrier, expected):
    def body(core, x, y, tile):
        core.copy(tile, x[span(10)])
        if barrier:
            core.barrier(Pipe.MTE2)
        core.copy(tile, x[span(10, 10)])

    assert cycles(on_vector_cores(body), ideal_chip({"paths.gm_to_ub.latency": "30 cycles"})) == expected


def test_launch_and_completion_surround_the_work():
    costs = {"dispatch": "200 ns", "per_core": "7 ns", "init": "30 ns", "completion": "500 ns"}
    chip = ideal_chip({f"launch.{key}": value for key, value in costs.items()})
    kernel = on_vector_cores(lambda core, x, y, tile: compute(core, tile, 100), cores=6)  # three AI cores
    assert cycles(kernel, chip) == 200 + 2 * 7 + 30 + 100 + 500


def test_more_blocks_than_cores_run_in_waves():
    kernel = on_vector_cores(lambda core, x, y, tile: compute(core, tile, 100), cores=5)
    assert outcome(kernel, {"cube_cores": 1})[0] == [300, 200]


def own_lines(core, x, y, tile):
    core.copy(tile, x[span(100, 100 * core.index)])


@pytest.mark.parametrize("memory", ["hbm", "l2"])
@pytest.mark.parametrize(("bandwidth", "ends"), [(64, [200, 400]), (128, [100, 200]), (256, [100, 100])])
def test_two_cores_share_one_memory(memory, bandwidth, ends):
    assert outcome(on_vector_cores(own_lines, 2), {f"{memory}.bandwidth": f"{bandwidth} GB/s"}) == (ends, 25_600, 0)


SLOW_HBM = {"hbm.bandwidth": "32 GB/s", "hbm.latency": "50 ns"}  # 400 cycles for what a port moves in 100


def test_lines_on_their_way_are_awaited_and_not_fetched_again():
    kernel = on_vector_cores(lambda core, x, y, tile: core.copy(tile, x[span(100)]), 2)
    assert outcome(kernel, SLOW_HBM) == ([450, 450], 12_800, 0)


@pytest.mark.parametrize(("bypass", "expected"), [(False, ([450 + 100], 12_800, 0)), (True, ([2 * 450], 25_600, 0))])
def test_another_tiling_hits_the_same_lines_unless_they_bypassed_l2(bypass, expected):
    def body(core, x, y, tile):
        core.copy(tile, x[span(100)], bypass_l2=bypass)
        core.barrier(Pipe.MTE2)
        for part in span(100).tiles(128 * 25):
            core.copy(tile, x[part])

    assert outcome(on_vector_cores(body), SLOW_HBM) == expected


def test_a_warm_l2_holds_what_the_launch_leaves():
    assert outcome(on_vector_cores(own_lines), SLOW_HBM, warm=True) == ([100], 0, 0)


@pytest.mark.parametrize(
    ("capacity", "bypass", "end", "written"),
    [
        (38_400, False, 3 * 100, 0),  # the dirty lines outlive the task
        (12_800, False, 100 + 2 * 400, 25_600),  # each later store pushes out the one before
        (38_400, True, 3 * 400, 38_400),
    ],
)
def test_l2_writes_back(capacity, bypass, end, written):
    def body(core, x, y, tile):
        for number in range(3):
            core.copy(y[span(100, 100 * number)], tile, bypass_l2=bypass)

    assert outcome(on_vector_cores(body), SLOW_HBM | {"l2.capacity": f"{capacity} B"}) == ([end], 0, written)


@pytest.mark.parametrize(
    ("k", "unit_flag", "expected"),
    [(128, False, 2 * (512 + 256)), (128, True, 2 * 512), (32, False, 2 * (128 + 256)), (32, True, 2 * 256)],
)
def test_under_the_unit_flag_only_the_slower_of_cube_and_fixpipe_counts(k, unit_flag, expected):
    @pl.kernel
    def two_tiles(launch):
        out = launch.output("c", (256, 128), pl.float16)
        launch.cores = 1

        @launch.on_cube_cores
        def program(core):
            a, b = core.buffer(pl.A2, (128, k), pl.float16), core.buffer(pl.B2, (k, 128), pl.float16)
            l0c = core.queue(pl.CO1, (128, 128), pl.float32)
            for rows in pl.Span(0, 256).tiles(128):
                c = l0c.slots[0] if unit_flag else l0c.alloc()
                core.mmad(c, a, b, unit_flag=unit_flag, last=True)
                if not unit_flag:
                    l0c.enque(c)
                    l0c.deque()
                core.copy(out[rows, :], c, unit_flag=unit_flag)
                if not unit_flag:
                    l0c.free(c)

    assert cycles(two_tiles, ideal_chip()) == expected


@pytest.mark.parametrize(("stages", "expected"), [(1, 640 + 2 * 128 + 256 + 256), (2, 384 + 2 * 256 + 256)])
def test_a_block_matmul_of_two_strips(stages, expected):
    """Each operand's strip takes 128 cycles into L1 and 128 into L0, an Mmad 256, and FixPipe 256.

    With two stages MTE1 follows 128 behind MTE2, so the first Mmad starts at 384 and the second at 640.
    With one, A's second load waits for MTE1 until 256 and its L0 slot for the cube until 640.
    """
    params = {"m": 128, "n": 128, "k": 128, "l1_tile": (128, 128, 64), "stages": stages, "unit_flag": False}
    chip = ideal_chip({"l1_banks.width": "1000000000 B/cycle"})
    assert run_one("matmul", chip, data="none", b_layout="column", **params).cycles == expected


SLOW_FLAGS = {"sync.cross_core_latency": "7 cycles", "sync.all_cores_latency": "40 cycles"}


@pytest.mark.parametrize(("mode", "id", "released"), [(2, 3, 300), (4, 3, 100), (4, 16 + 3, 300)])
def test_an_aic_waits_for_both_its_aivs_or_for_one(mode, id, released):
    @pl.kernel
    def hand_over(launch):
        x = launch.input("x", (128 * 500,), pl.uint8)
        launch.cores = 1

        @launch.on_cores
        def program(cube, vectors):
            for core, length in zip(vectors, (100, 300), strict=True):
                compute(core, core.buffer(pl.VECCALC, 32, pl.uint8), length)
                core.cross_set(mode, Pipe.V, 3)
            tile = cube.buffer(pl.A1, 128 * 500, pl.uint8)
            cube.cross_wait(mode, Pipe.MTE2, id)
            cube.copy(tile, x)

    assert cycles(hand_over, ideal_chip(SLOW_FLAGS)) == released + 7 + 500


@pytest.mark.parametrize(("mode", "ends"), [(0, [400 + 40 + 10] * 4), (1, [200 + 7 + 10] * 2 + [400 + 7 + 10] * 2)])
def test_a_barrier_waits_for_the_slowest_of_all_aivs_or_of_a_pair(mode, ends):
    def body(core, x, y, tile):
        compute(core, tile, 100 * (core.index + 1))
        core.cross_set(mode, Pipe.V, 0)
        core.cross_wait(mode, Pipe.V, 0)
        compute(core, tile, 10)

    assert outcome(on_vector_cores(body, 4), SLOW_FLAGS)[0] == ends


@pytest.mark.parametrize(("held", "expected"), [("pipe", 500), ("scalar", 100 + 40 + 500)])
def test_a_cross_core_wait_holds_one_pipe_or_the_whole_core(held, expected):
    def body(core, x, y, tile):
        compute(core, tile, 100)
        core.cross_set(0, Pipe.V, 0)
        core.cross_wait(0, Pipe.MTE3, 0)
        core.copy(tile, x[span(500)])

    assert cycles(on_vector_cores(body), ideal_chip(SLOW_FLAGS | {"sync.cross_core_wait": held})) == expected


def test_a_wait_with_no_set_is_a_deadlock_and_not_a_fast_kernel():
    with pytest.raises(pl.KernelFault, match="deadlock"):
        cycles(on_vector_cores(lambda core, x, y, tile: core.wait_flag(Pipe.V, Pipe.MTE2)), ideal_chip())
