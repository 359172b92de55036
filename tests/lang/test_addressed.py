"""Masks, strides, gather and scatter, atomics, column reductions and library functions, worked by hand."""

import math

import numpy as np
import pytest

import perfmodel.lang as pl
from perfmodel.base.errors import KernelFault
from perfmodel.check import sanitize
from perfmodel.program.formulas import Formula
from perfmodel.program.work import VectorFunction
from perfmodel.sim.costs import TICKS_PER_CYCLE, Costs
from perfmodel.sim.device import simulate
from tests.support import ideal_chip, record, run_one

X = np.arange(512, dtype=np.float32)


def in_ub(body, chip="ascend950pr", offsets=(0,)):
    """`body` works on x = 0 to 511 and y = -1, in UB. Returns the launch and y."""

    @pl.kernel
    def kernel(launch):
        gm = [launch.input("x", 512, pl.float32), launch.input("at", len(offsets), pl.uint32)]
        out = launch.output("y", 512, pl.float32)
        launch.cores = 1

        @launch.on_vector_cores
        def program(core):
            x, at, y = (core.buffer(pl.VECCALC, tensor.shape, tensor.dtype, name=tensor.name) for tensor in (*gm, out))
            core.copy(x, gm[0])
            core.copy(at, gm[1])
            core.fill(y, -1)
            core.barrier()
            body(core, x, y, at)
            core.barrier()
            core.copy(out, y)

    launch = record(kernel, chip)
    sanitize(launch.program)
    return launch, simulate(launch.program, launch.chip, inputs={"x": X, "at": np.uint32(offsets)}).outputs["y"]


def changed(y):
    return {int(at): float(y[at]) for at in np.flatnonzero(y != -1)}


def functions(launch):
    return [work for work, _ in launch.program.work() if isinstance(work, VectorFunction)][1:]


@pytest.mark.parametrize("chip", ["ascend950pr", "ascend910b1"])
def test_a_masked_strided_call_leaves_the_other_bytes_alone(chip):
    """Lanes 0, 2 and 9. Lane 9 is element 1 of the second block, which y has two blocks on, at 17."""
    repeat = pl.Repeat(2, mask=[0b10_0000_0101], block_strides=(2, 1), repeat_strides=(16, 8))
    _, y = in_ub(lambda core, x, y, _: core.adds(y, x, 0.5, repeat), chip)
    assert changed(y) == {0: 0.5, 2: 2.5, 17: 9.5, 128: 64.5, 130: 66.5, 145: 73.5}


def test_a_counted_mask_and_a_cast_whose_operands_differ_in_width():
    def body(core, x, y, _):
        halves = core.buffer(pl.VECCALC, 128, pl.float16)
        core.cast(halves, x, count=pl.Repeat(2))
        core.cast(y, halves, count=pl.Repeat(2, mask=2))

    assert changed(in_ub(body)[1]) == {0: 0, 1: 1, 64: 64, 65: 65}


def test_a_repeat_stride_of_0_accumulates():
    repeat = pl.Repeat(4, mask=2, repeat_strides=(0, 8, 0))
    _, y = in_ub(lambda core, x, y, _: core.add(y, x, y, repeat))
    assert changed(y) == {0: -1 + 0 + 64 + 128 + 192, 1: -1 + 1 + 65 + 129 + 193}


def test_repeats_that_overlap_in_part_run_in_turn():
    _, y = in_ub(lambda core, x, y, _: core.adds(y, y, 10, pl.Repeat(2, mask=16, repeat_strides=1)))
    assert y[:25].tolist() == [9] * 8 + [19] * 8 + [9] * 8 + [-1]


def test_a_reduction_gives_one_value_for_each_repeat():
    _, y = in_ub(lambda core, x, y, _: core.reduce_sum(y, x, pl.Repeat(2, mask=3)))
    assert changed(y) == {0: 0 + 1 + 2, 1: 64 + 65 + 66}


@pytest.mark.parametrize(
    ("call", "cycles"),
    [
        (lambda core, x, y: core.add(y, x, x, pl.Repeat(5, mask=1)), 5 * 2),  # a masked repeat costs a whole one
        (lambda core, x, y: core.add(y, x, x, pl.Repeat(2, block_strides=2)), 2 * 2),
        (lambda core, x, y: core.abs(y[:128], x[:256:2]), 30 + 2 * 13 + 2),  # a Gather first
        (lambda core, x, y: core.reduce_sum(y, x.view((8, 64)), axis=0), 8 * 2 + 30 + 1),
    ],
)
def test_their_time_on_the_910b(call, cycles):
    launch, _ = in_ub(lambda core, x, y, _: call(core, x, y), {"base": "910b1", "vector.launch": "30 cycles"})
    (function,) = functions(launch)
    assert Costs(launch.chip).of(function).hold == (30 + cycles) * TICKS_PER_CYCLE


def test_masked_off_bytes_neither_race_nor_count_as_written():
    @pl.kernel
    def kernel(launch, mask: int, stored: int):
        x, y = launch.input("x", 8, pl.float32), launch.output("y", stored, pl.float32)
        launch.cores = 1

        @launch.on_vector_cores
        def program(core):
            tile = core.buffer(pl.VECCALC, 64, pl.float32)
            core.copy(tile[8:], x)
            core.fill(tile, 1, pl.Repeat(mask=[mask]))
            core.barrier()
            core.copy(y, tile)

    sanitize(record(kernel, mask=0xFF, stored=16).program)
    with pytest.raises(KernelFault, match="race"):
        sanitize(record(kernel, mask=0x1FF, stored=16).program)
    with pytest.raises(KernelFault, match="unwritten"):
        sanitize(record(kernel, mask=0xF7, stored=16).program)


def test_more_repeats_than_the_field_holds_are_split():
    launch, _ = in_ub(lambda core, x, y, _: core.abs(y, x, pl.Repeat(256, repeat_strides=0)))
    assert functions(launch)[0].repeats == 2 and "repeatTime is at most 255" in launch.warnings[0]


def test_steps_interleave_two_halves():
    def body(core, x, y, _):
        core.abs(y[0:6:2], x[8:11])
        core.muls(y[1:6:2], x[1:12:4], 2)

    assert list(changed(in_ub(body)[1]).values()) == [8, 2, 9, 10, 10, 18]


def test_gather_and_scatter_take_offsets_in_bytes():
    offsets = 40, 4, 2044
    assert changed(in_ub(lambda core, x, y, at: core.gather(y, x, at, 3), offsets=offsets)[1]) == {0: 10, 1: 1, 2: 511}
    launch, y = in_ub(lambda core, x, y, at: core.scatter(y, x[8:], at, 3), "ascend910b1", offsets)
    assert changed(y) == {10: 8, 1: 9, 511: 10} and "has no Scatter" in launch.warnings[0]


@pytest.mark.parametrize(
    ("offsets", "call", "said"),
    [((1,), "gather", "offsets count bytes"), ((2048,), "gather", "below 2,048"), ((4, 4), "scatter", "are equal")],
)
def test_a_bad_offset_is_a_fault(offsets, call, said):
    with pytest.raises(KernelFault, match=said):
        in_ub(lambda core, x, y, at: getattr(core, call)(y, x, at, len(offsets)), offsets=offsets)


def test_reductions_down_the_columns():
    def body(core, x, y, _):
        matrix = x.view((4, 128))[:, :2]
        core.reduce_sum(y, matrix, axis=0)
        core.reduce_min(y[8:], matrix, axis=0)
        core.fused(y[16:].view((4, 2)), lambda x: x.max(axis=0, keepdims=True) - x, matrix)

    sums, least, gaps = (
        {0: 768, 1: 772},
        {8: 0, 9: 1},
        {16 + 8 * row + c: 384 - 128 * row for row in range(4) for c in (0, 1)},
    )
    assert changed(in_ub(body)[1]) == sums | least | gaps


def test_tanh_and_erf_are_rounded_once_and_their_time_is_marked_as_estimated():
    def body(core, x, y, _):
        core.tanh(y, x, 3)
        core.fused(y[8:11], lambda x: pl.erf(x * 0.5), x[:3])

    launch, y = in_ub(body)
    assert list(changed(y).values()) == np.float32([*map(math.tanh, range(3)), *map(math.erf, (0, 0.5, 1))]).tolist()
    assert ["estimated" in warning for warning in launch.warnings] == [True, True] and not launch.broken_rules


def test_a_call_is_named_operations():
    launch, _ = in_ub(lambda core, x, y, _: [core.fused(y, lambda x: np.exp(x) + 1, x) for _ in range(2)])
    first, second = (function.compute for function in functions(launch))
    assert isinstance(first, Formula) and first == second
    assert [operation.name for operation in first.operations] == ["exp", "constant", "add"]


@pytest.mark.parametrize(
    ("call", "said"),
    [
        (lambda core, x, y: core.abs(y, x, pl.Repeat(9)), "reach element 576 of y, which has 512"),
        (lambda core, x, y: core.abs(y, x, pl.Repeat(mask=65)), "1 to 64 elements"),
        (lambda core, x, y: core.abs(y, x, pl.Repeat(mask=[1, 1])), "lowest 64 bits"),
        (lambda core, x, y: core.abs(y, x, pl.Repeat(block_strides=(1, 1, 1))), "has 2 tiles"),
        (lambda core, x, y: core.compare(y, x, 0, "lt", pl.Repeat()), "not modelled"),
        (lambda core, x, y: core.abs(y, x, pl.Repeat(block_strides=0)), "to the same place"),
        (lambda core, x, y: core.reduce_sum(y, x, axis=0), "a flat tile is one row"),
        (lambda core, x, y: core.copy(y, x.strided(8, 2, 8)), "pairs of a count and a stride"),
        (lambda core, x, y: core.abs(y[::-1], x), "cannot have the step -1"),
        (lambda core, x, y: core.copy(y[:8:2], x[:4]), "cannot skip single elements"),
        (lambda core, x, y: core.copy(y, x.strided(8, (3, 256))), "reach 0:520"),
        (lambda core, x, y: core.copy(y, x, atomic="add"), "only a store to GM"),
        (lambda core, x, y: core.gather(y, x, x), "uint32 offset"),
        (lambda core, x, y: core.gather(x, x, y.view(512, pl.uint32)), "overlap"),
        (lambda core, x, y: core.abs(x[8:], x, pl.Repeat(2)), "overlap"),
        (
            lambda core, x, y: core.vector("v", abs, [y], [x], [pl.Loop(1, 1, 1, ())], calls=[("Plus", x.dtype)]),
            "no vector call",
        ),
    ],
)
def test_misuse_is_named(call, said):
    with pytest.raises(KernelFault, match=said):
        in_ub(lambda core, x, y, _: call(core, x, y))


@pl.kernel
def totals(launch, kinds: tuple[str | None, ...] = ("add", "add"), start: str = "fill", read: str = "never"):
    """Core i stores 8 values of i + 2 on the same bytes. Core 0 may then read them."""
    y = (
        launch.inout("y", 8, pl.float32)
        if start == "inout"
        else launch.output("y", 8, pl.float32, fill=1 if start == "fill" else None)
    )
    launch.cores = len(kinds)

    @launch.on_vector_cores
    def program(core):
        tile = core.buffer(pl.VECCALC, 8, pl.float32)
        core.fill(tile, core.index + 2)
        core.barrier()
        core.copy(y, tile, atomic=kinds[core.index])
        core.sync_all() if read == "after all" else core.barrier()
        if read != "never" and core.index == 0:
            core.copy(tile, y)


@pytest.mark.parametrize(
    ("params", "total"),
    [
        ({}, 1 + 2 + 3),
        ({"kinds": ("add",) * 5, "read": "after all"}, 1 + 2 + 3 + 4 + 5 + 6),
        ({"kinds": ("max",) * 3}, 4),
        ({"kinds": ("min",) * 3, "start": "inout"}, 2),
        ({"start": "inout"}, 10 + 2 + 3),
    ],
)
def test_atomics_from_several_cores_do_not_race(params, total):
    launch, given = record(totals, **params), np.full(8, 10, np.float32)
    sanitize(launch.program)
    assert simulate(launch.program, launch.chip, inputs={"y": given}).outputs["y"].tolist() == [total] * 8
    assert given.tolist() == [10] * 8


@pytest.mark.parametrize(
    ("params", "said"),
    [
        ({"kinds": ("add", None)}, "race: nothing orders two writes"),
        ({"kinds": ("add", "max")}, "race: nothing orders two writes"),
        ({"read": "too soon"}, "race: nothing orders a read and a write"),
        ({"start": "nothing"}, "unwritten memory: y in GM"),
    ],
)
def test_what_an_atomic_does_race_with(params, said):
    with pytest.raises(KernelFault, match=said):
        sanitize(record(totals, **params).program)


def test_an_atomic_fetches_its_line_once_and_a_plain_store_does_not():
    def fetched(kinds):
        launch = record(totals, ideal_chip(), kinds=kinds)
        return sum(account.hbm_read for account in simulate(launch.program, launch.chip).traffic.accounts.values())

    assert (fetched(("add", "add")), fetched((None,))) == (32, 0)


@pytest.mark.parametrize("by_hand", [False, True])
def test_plain_copies_build_nz_in_l1_for_the_cube(by_hand):
    """As CATLASS's example 61 does. Element (r, c) of a 32 x 32 tile lies at c // 16 * 512 + r * 16 + c % 16."""

    @pl.kernel
    def kernel(launch):
        a, b = (launch.input(name, (32, 32), pl.float16) for name in "ab")
        c, raw = launch.output("c", (32, 32), pl.float32), launch.output("raw", 1024, pl.float16)
        launch.cores = 1

        @launch.on_cores
        def program(cube, vectors):
            vector, ub = vectors[0], vectors[0].buffer(pl.VECCALC, 1024, pl.float16)
            a1 = cube.buffer(pl.A1, 1024, pl.float16)
            b1, a2, b2 = (cube.buffer(at, (32, 32), pl.float16) for at in (pl.B1, pl.A2, pl.B2))
            total = cube.buffer(pl.CO1, (32, 32), pl.float32)
            vector.copy(ub, a.view(1024))
            vector.barrier()
            if by_hand:
                vector.copy(a1.strided(16, (64, 16)), ub.strided(16, (2, 16), (32, 32)))
            else:
                vector.copy(a1.view((32, 32)), ub.view((32, 32)))
            vector.cross_set(4, pl.Pipe.MTE3, 0)
            cube.cross_wait(4, pl.Pipe.S, 0)
            for dst, src in ((b1, b), (a2, a1.view((32, 32))), (b2, b1), (ub.strided(1024), a1.strided(1024))):
                cube.copy(dst, src)
                cube.barrier()
            cube.cross_set(4, pl.Pipe.MTE1, 1)
            vector.cross_wait(4, pl.Pipe.MTE3, 1)
            vector.copy(raw, ub)
            cube.mmad(total, a2, b2)
            cube.barrier()
            cube.copy(c, total)

    launch, a = record(kernel), np.arange(1024, dtype=np.float16).reshape(32, 32)
    sanitize(launch.program)
    outputs = simulate(launch.program, launch.chip, inputs={"a": a, "b": np.eye(32, dtype=np.float16)}).outputs
    assert np.array_equal(outputs["c"], a) and np.array_equal(
        outputs["raw"], np.concatenate([a[:, :16], a[:, 16:]], None)
    )
    assert not launch.warnings


@pytest.mark.parametrize("batches", [3, 40])
def test_replay_works_across_leading_axes(batches):
    """[batch, length, heads, width] to [batch, heads, length, width]."""

    @pl.kernel
    def kernel(launch):
        x, y = launch.input("x", (batches, 8, 2, 16), pl.int16), launch.output("y", (batches, 2, 8, 16), pl.int16)
        launch.cores = 1

        @launch.on_vector_cores
        def program(core):
            tile = core.buffer(pl.VECCALC, (4, 16), pl.int16)
            spans = pl.Span(0, batches).tiles(1), pl.Span(0, 2).tiles(1), pl.Span(0, 8).tiles(4)

            @core.each([(b, h, rows) for b in spans[0] for h in spans[1] for rows in spans[2]])
            def move(item):
                batch, head, rows = item
                core.copy(tile, x[batch, rows, head])
                core.barrier()
                core.copy(y[batch, head, rows], tile)
                core.barrier()

    launch, x = record(kernel), np.arange(batches * 256, dtype=np.int16).reshape(-1, 8, 2, 16)
    sanitize(launch.program)
    simulation = simulate(launch.program, launch.chip, inputs={"x": x})
    assert np.array_equal(simulation.outputs["y"], x.swapaxes(1, 2))
    assert len(launch.program.uses) == 2  # the block's start, and one body
    assert simulation.traffic.accounts["main", "x"].hbm_read == x.nbytes


@pytest.mark.parametrize("type_", [pl.bfloat16, pl.int16], ids=str)
def test_an_atomic_whose_rows_overlap_adds_them_all(type_):
    @pl.kernel
    def kernel(launch):
        y, launch.cores = launch.output("y", 32, type_, fill=1), 1

        @launch.on_vector_cores
        def program(core):
            tile = core.buffer(pl.VECCALC, (3, 16), type_)
            core.fill(tile, 2)
            core.barrier()
            core.copy(y.strided(16, (3, 8)), tile, atomic="add")

    launch = record(kernel)
    assert simulate(launch.program, launch.chip, inputs={}).outputs["y"][::8].tolist() == [3, 5, 5, 3]


@pl.kernel
def halves(launch, how: str):
    """The lower half of A times B, through views of a flat buffer in L1."""
    a, b = launch.input("a", (32, 32), pl.float16), launch.input("b", (32, 16), pl.float16)
    c, launch.cores = launch.output("c", (16, 16), pl.float32), 1

    @launch.on_cube_cores
    def program(core):
        a1, a2 = core.buffer(pl.A1, 1024, pl.float16), core.buffer(pl.A2, (16, 32), pl.float16)
        b1, b2 = (core.buffer(at, (32, 16), pl.float16) for at in (pl.B1, pl.B2))
        total, whole = core.buffer(pl.CO1, (16, 16), pl.float32), a1.view((32, 32))
        load = (a1, a.view(1024)) if how == "loaded flat" else (whole, a)
        half = a1[512:].view((16, 32)) if how == "another view" else whole[16:]
        for dst, src in (load, (b1, b), (a2, half), (b2, b1)):
            core.copy(dst, src)
            core.barrier()
        core.mmad(total, a2, b2)
        core.barrier()
        core.copy(c, total)

    launch.reference(lambda a, b: a[16:].astype(float) @ b.astype(float), atol=1e-4)


@pytest.mark.parametrize(("how", "warned"), [("one view", False), ("another view", True), ("loaded flat", True)])
def test_views_that_disagree_run_row_by_row_with_a_warning(how, warned):
    run = run_one(f"{__file__}:halves", how=how)
    assert run.check["passed"] and run.broken_rules == ["views disagree"] * warned
    assert ["the chip would scramble it" in warning for warning in run.warnings] == [True] * warned
