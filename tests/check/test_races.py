"""Pairs of kernels: one with a race and one without."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import perfmodel.lang as pl
from perfmodel.check import find_faults
from perfmodel.check.cells import cut
from perfmodel.check.findings import Kind
from perfmodel.lang import Pipe
from perfmodel.program.footprints import Footprint
from perfmodel.program.patterns import Pattern, line
from tests.check.oracle import Oracle
from tests.check.support import apply, kinds, recorded, signal

both = pytest.mark.parametrize("faulty", [False, True])


def expect(faulty):
    return [Kind.RACE] * faulty


@both
def test_a_buffer_that_reuses_memory_after_a_reset(faulty):
    def body(core, x, y):
        old = core.buffer(pl.VECIN, 64, pl.float16, name="old")
        core.copy(old, x[0])
        signal(core, Pipe.MTE2, Pipe.MTE3)
        core.copy(y[0], old)
        core.reset()
        if not faulty:
            core.barrier()
        core.fill(core.buffer(pl.VECCALC, 8, pl.float32, name="new"), 0)

    assert kinds(body) == expect(faulty)


@both
def test_a_slot_used_after_its_free(faulty):
    def body(core, x, y):
        queue = core.queue(pl.VECIN_TO_VECOUT, 64, pl.float16)
        for row in range(2):
            slot = queue.alloc()
            core.copy(slot, x[row])
            queue.enque(slot)
            queue.deque()
            if faulty:
                queue.free(slot)
            core.copy(y[row], slot)
            if not faulty:
                queue.free(slot)

    assert kinds(body) == expect(faulty)


@both
def test_interleaved_columns_race_only_where_they_overlap(faulty):
    def body(core, x, y):
        tile = core.buffer(pl.VECIN, (8, 64), pl.float16)
        core.copy(tile, x[:8, : 32 + faulty])
        core.fill(tile[:, 32:], 0)
        core.barrier()
        core.copy(y[:8], tile)

    assert kinds(body) == expect(faulty)


@pytest.mark.parametrize(
    ("between", "after", "faulty"),
    [("", "read", True), ("barrier", "read", False), ("", "", False), ("", "overwrite", False), ("", "half", True)],
)
def test_two_copies_on_one_pipe_race_if_their_result_is_read(between, after, faulty):
    def body(core, x, y):
        tile = core.buffer(pl.VECIN, 64, pl.float16)
        core.copy(tile, x[0])
        if between:
            core.barrier(Pipe.MTE2)
        core.copy(tile, x[1])
        core.barrier()
        if after in ("overwrite", "half"):
            core.fill(tile[: 32 if after == "half" else 64], 0)
            core.barrier()
        if after:
            core.copy(y[0], tile)

    assert kinds(body) == expect(faulty)


def storing(where, ordered=False):
    def body(core, x, y):
        tile = core.buffer(pl.VECIN, 64, x.dtype)
        core.copy(tile, x[0])
        core.barrier()
        for columns in where(core.index):
            core.copy(y[0, columns], tile)
            if ordered:
                core.barrier(Pipe.MTE3)

    return body


@both
def test_two_stores_of_one_core_to_the_same_output(faulty):
    assert kinds(storing(lambda core: [slice(0, 32), slice(24, 56)], ordered=not faulty)) == expect(faulty)


@both
@pytest.mark.parametrize("other", [1, 2, 63])
def test_two_cores_that_write_the_same_bytes(faulty, other):
    def where(core):
        return [slice(core * (core != other or not faulty), core * (core != other or not faulty) + 1)]

    assert kinds(storing(where), cores=64) == expect(faulty)


@both
def test_two_cores_that_write_the_halves_of_one_byte(faulty):
    width = 7 if faulty else 8
    assert kinds(storing(lambda core: [pl.Span(core * width, width)]), cores=2, type_=pl.int4) == expect(faulty)


@both
def test_a_barrier_orders_only_the_pipe_that_signals(faulty):
    def body(core, x, y):
        tile = core.buffer(pl.VECIN, 64, pl.float16)
        core.copy(tile, y[(core.index + 1) % 4])
        core.cross_set(0, Pipe.V if faulty else Pipe.MTE2, 0)
        core.cross_wait(0, Pipe.S, 0)
        other = core.buffer(pl.VECOUT, 64, pl.float16)
        core.fill(other, 0)
        signal(core, Pipe.V, Pipe.MTE3)
        core.copy(y[core.index], other)

    assert kinds(body, cores=4) == expect(faulty)


@both
def test_order_passes_from_one_kind_of_core_through_the_barrier_of_the_other(faulty):
    def body(cube, vectors, x, y):
        for core in vectors:
            tile = core.buffer(pl.VECOUT, 64, pl.float16)
            core.fill(tile, 0)
            core.barrier()
            core.copy(y[core.index], tile)
            core.cross_set(2, Pipe.MTE3, 0)
        if not faulty:
            cube.cross_wait(2, Pipe.FIX, 0)
        cube.cross_set(0, Pipe.FIX, 1)
        cube.cross_wait(0, Pipe.MTE2, 1)
        if faulty:
            cube.cross_wait(2, Pipe.MTE2, 0)
        cube.copy(cube.buffer(pl.A1, (16, 64), pl.float16), y[:6])

    assert kinds(body, "on_cores", cores=3) == expect(faulty)


@both
def test_each_aiv_writes_its_own_rows_of_the_aics_l1(faulty):
    def body(cube, vectors, x, y):
        l1 = cube.buffer(pl.A1, (32, 64), pl.float16)
        for which, core in enumerate(vectors):
            tile = core.buffer(pl.VECOUT, (16, 64), pl.float16)
            core.fill(tile, 1)
            core.barrier()
            core.copy(l1[16 * which :], tile)
            if not (faulty and which):
                core.cross_set(4, Pipe.MTE3, 0)
                cube.cross_wait(4, Pipe.MTE1, 16 * which)
        cube.copy(cube.buffer(pl.A2, (32, 64), pl.float16), l1)

    assert kinds(body, "on_cores") == expect(faulty)


def loaded_operands(core, x, size):
    l1 = core.buffer(pl.A1, (64, 64), pl.float16)
    a, b = core.buffer(pl.A2, (size, 64), pl.float16), core.buffer(pl.B2, (64, size), pl.float16)
    core.copy(l1, x)
    core.barrier()
    core.copy(a, l1[:size])
    core.copy(b, l1[:, :size])
    core.barrier()
    return core.buffer(pl.CO1, (size, size), pl.float32), a, b


@pytest.mark.parametrize(("size", "barrier", "faulty"), [(48, False, True), (48, True, False), (64, False, False)])
def test_small_mmads_need_a_barrier(size, barrier, faulty):
    def body(core, x, y):
        operands = loaded_operands(core, x, size)
        core.mmad(*operands)
        if barrier:
            core.barrier(Pipe.M)
        core.mmad(*operands, accumulate=True)

    assert kinds(body, "on_cube_cores") == expect(faulty)


def two_tiles(core, x, y, unit_flag):
    c, a, b = loaded_operands(core, x, 64)
    for rows in pl.Span(0, 64).tiles(32):
        core.mmad(c, a, b, unit_flag=unit_flag, last=True)
        core.copy(y[rows], c, unit_flag=unit_flag)


@both
def test_the_unit_flag_orders_the_cube_and_fixpipe(faulty):
    assert kinds(lambda *given: two_tiles(*given, unit_flag=not faulty), "on_cube_cores") == expect(faulty)


@both
def test_the_unit_flag_does_not_say_that_the_store_has_arrived(faulty):
    def body(core, x, y):
        two_tiles(core, x, y, unit_flag=True)
        signal(core, Pipe.M if faulty else Pipe.FIX, Pipe.MTE2)
        core.copy(core.buffer(pl.A1, (32, 64), pl.float16), y[:32])

    assert kinds(body, "on_cube_cores") == expect(faulty)


@both
def test_mx_scales_race_in_their_side_buffer(faulty):
    def body(core, x, y):
        data, scales = core.buffer(pl.A1, (16, 64), pl.mxfp8), core.buffer(pl.A1, (16, 2), pl.e8m0)
        a, b = core.buffer(pl.A2, (16, 64), pl.mxfp8), core.buffer(pl.B2, (64, 16), pl.mxfp8)
        core.copy(a, data, scales=scales)
        core.barrier()
        core.mmad(core.buffer(pl.CO1, (16, 16), pl.float32), a, b)
        if not faulty:
            signal(core, Pipe.M, Pipe.MTE1)
        core.copy(a, data, scales=scales)

    program = recorded(body, "on_cube_cores")
    reload = program.streams[0].steps[-1][0].instructions[-1]
    reload.dst = replace(
        reload.dst, start=reload.dst.size, base=reload.dst.size
    )  # move the data aside, so that only its scales clash
    program.occupancy[reload.dst.memory] *= 2
    assert ["L0A_MX" in finding.headline for finding in find_faults(program)] == [True] * faulty


@given(st.lists(st.tuples(st.integers(0, 60), st.integers(1, 4), st.integers(0, 9), st.integers(0, 6)), min_size=1))
@settings(derandomize=True, deadline=None, max_examples=60)
def test_cells_are_the_bytes_that_no_footprint_tells_apart(shapes):
    footprints = [
        Footprint(at, pl.uint8, Pattern(line(runs, size + gap), line(size))) for at, runs, size, gap in shapes
    ]
    covers = [
        {at + run * (size + gap) + i for run in range(runs) for i in range(size)} for at, runs, size, gap in shapes
    ]
    first = {}
    for byte in sorted(set().union(*covers)):
        first.setdefault(tuple(byte in cover for cover in covers), byte)
    assert cut(footprints) == [[byte for byte in first.values() if byte in cover] for cover in covers]


def random_kernel(rng):
    """Barriers follow most instructions, so that about half of these have a race, and few have two."""
    pipes, steps = (Pipe.MTE2, Pipe.V, Pipe.MTE3, Pipe.S), rng.integers(0, 1000, (7, 8)).tolist()

    def body(core, x, y):
        tile = core.buffer(pl.VECIN, (4, 64), pl.float16)
        for number, (what, sync, row, column, other, source, target, shift) in enumerate(steps):
            part = tile[row % 3 : row % 3 + 2, column % 3 * 16 : column % 3 * 16 + 32]
            region = y[pl.Span((core.index + (shift % 4 == 0)) % core.count * 4 + other % 3, 2), :32]
            pipe = pipes[what % 3]
            if pipe is Pipe.V:
                apply(core, np.negative, part, tile[other % 3 : other % 3 + 2, :32])
            else:
                core.copy(*((part, region) if pipe is Pipe.MTE2 else (region, part)))
            match sync % 12:
                case 0:
                    core.barrier(pipe)
                case 1:
                    signal(core, pipe, pipes[target % 4], number)
                case 2:
                    core.cross_set(0, pipes[source % 3], number)
                    core.cross_wait(0, pipes[target % 4], number)
                case _:
                    core.barrier()
                    if sync % 12 > 4:
                        core.cross_set(0, pipe, number)
                        core.cross_wait(0, Pipe.S, number)

    return body


def test_random_programs_race_exactly_when_their_graph_says_so():
    rng, racy = np.random.default_rng(0), 0
    for number in range(120):
        program = recorded(random_kernel(rng), cores=3 + number % 2)
        expected = bool(Oracle(program).races())
        assert any(finding.kind is Kind.RACE for finding in find_faults(program)) == expected, number
        racy += expected
    assert 30 < racy < 90
