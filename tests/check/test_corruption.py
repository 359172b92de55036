"""Uses that give right numbers here and wrong ones on a chip: overlapping operands, and L0C's layout and contents."""

import numpy as np
import pytest

import perfmodel.lang as pl
from perfmodel.check.findings import Kind
from tests.check.support import kinds
from tests.support import run_one


@pytest.mark.parametrize(
    ("call", "corrupts"),
    [
        (lambda core, t: core.abs(t[:512], t[:512]), False),
        (lambda core, t: core.abs(t[:512], t[512:]), False),
        (lambda core, t: core.abs(t[:512], t[128:640]), False),  # a whole repeat behind
        (lambda core, t: core.abs(t[:512], t[16:528]), True),
        (lambda core, t: core.abs(t[128:640], t[:512]), True),
        (lambda core, t: core.copy(t[128:640], t[:512]), True),
        (lambda core, t: core.cast(t.view(512, pl.float32), t[:512]), True),
        (lambda core, t: core.cast(t[:512], t.view(512, pl.float32)), False),
        (lambda core, t: core.cast(t.view(512, pl.int16), t[:512]), False),
        (lambda core, t: core.reduce_sum(t[:1], t), False),
        (lambda core, t: core.reduce_max(t[:4], t.view((4, 256))), False),
        (lambda core, t: core.abs(t.view((4, 256))[:, :128], t.view((4, 256))[:, 128:]), False),
        (lambda core, t: core.add(t.view((4, 256)), t.view((4, 256)), t[:256]), True),  # row 0 changes first
        (lambda core, t: core.sub(t.view((4, 256)), t.view((4, 256)), t.view((4, 256))[:, :1]), True),
    ],
)
def test_a_destination_over_its_source(call, corrupts):
    def body(core, x, y):
        call(core, core.buffer(pl.VECCALC, 1024, pl.float16))

    assert kinds(body) == [Kind.OVERLAP] * corrupts


WHOLE, TOP, BOTTOM = slice(0, 32), slice(0, 16), slice(16, 32)


@pytest.mark.parametrize(
    ("mmads", "stores", "found"),
    [
        ([(WHOLE, WHOLE)], [(TOP, WHOLE), (BOTTOM, WHOLE)], []),
        ([(TOP, WHOLE), (BOTTOM, WHOLE)], [(WHOLE, WHOLE)], [Kind.L0C_LAYOUT]),
        ([(TOP, WHOLE), (BOTTOM, WHOLE)], [(WHOLE, TOP)], [Kind.L0C_LAYOUT]),
        ([(TOP, WHOLE), (BOTTOM, WHOLE)], [(TOP, WHOLE), (BOTTOM, WHOLE)], [Kind.L0C_LAYOUT]),  # they overwrite
        ([(TOP, WHOLE), (BOTTOM, WHOLE)], [(BOTTOM, WHOLE)], []),
        ([(WHOLE, TOP), (WHOLE, BOTTOM)], [(WHOLE, WHOLE)], []),
        ([(rows, columns) for rows in (TOP, BOTTOM) for columns in (TOP, BOTTOM)], [(WHOLE, WHOLE)], []),
        ([(WHOLE, WHOLE), (TOP, WHOLE, "accumulate")], [(TOP, WHOLE)], [Kind.L0C_LAYOUT]),
        ([(slice(8, 16), TOP)], [(slice(8, 16), TOP)], [Kind.MISALIGNED]),
    ],
)
def test_an_mmad_has_no_stride(mmads, stores, found):
    def body(core, x, y):
        a1, b1, a2, b2 = (core.buffer(at, (32, 32), pl.float16) for at in (pl.A1, pl.B1, pl.A2, pl.B2))
        c = core.buffer(pl.CO1, (32, 32), pl.float32)
        for dst, src in ((a1, x[:32, :32]), (b1, x[:32, :32]), (a2, a1), (b2, b1)):
            core.copy(dst, src)
            core.barrier()
        for rows, columns, *accumulate in mmads:
            part = c[rows, columns]
            core.mmad(part, a2[: part.rows], b2[:, : part.columns], accumulate=bool(accumulate))
            core.barrier()
        for rows, columns in stores:
            core.copy(y[rows, columns], c[rows, columns])

    assert kinds(body, "on_cube_cores") == found


@pytest.mark.parametrize(("height", "found"), [(32, []), (64, [Kind.L0C_LAYOUT])])
def test_windows_of_columns_join_up_only_if_they_take_all_the_rows(height, found):
    def body(core, x, y):
        a1, b1, a2, b2 = (core.buffer(at, (32, 32), pl.float16) for at in (pl.A1, pl.B1, pl.A2, pl.B2))
        c = core.buffer(pl.CO1, (height, 64), pl.float32)
        for dst, src in ((a1, x[:32, :32]), (b1, x[:32, :32]), (a2, a1), (b2, b1)):
            core.copy(dst, src)
            core.barrier()
        for first in (0, 32):
            core.mmad(c[:32, first : first + 32], a2, b2)
            core.barrier()
        core.copy(y[:32], c)

    assert kinds(body, "on_cube_cores") == found


@pytest.mark.parametrize(("fill", "stored", "found"), [(None, 16, [Kind.DUMMY]), (None, 10, []), (0, 16, [])])
def test_a_ragged_load_spoils_the_rest_of_its_block(fill, stored, found):
    def body(core, x, y):
        tile = core.buffer(pl.VECCALC, 16, pl.float16)
        core.fill(tile, 0)
        core.barrier()
        core.copy(tile, x[0, :10], fill=fill)
        core.barrier()
        core.copy(y[0, :stored], tile)

    assert kinds(body) == found


@pl.kernel
def two_tiles(launch, restarts: bool = False, reference: str = "none"):
    a, b = launch.input("a", (32, 16), pl.float16), launch.input("b", (16, 16), pl.float16)
    c = launch.output("c", (32, 16), pl.float32)
    launch.cores = 1

    @launch.on_cube_cores
    def program(core):
        a1, b1, a2, b2 = (core.buffer(at, (16, 16), pl.float16) for at in (pl.A1, pl.B1, pl.A2, pl.B2))
        total = core.buffer(pl.CO1, (16, 16), pl.float32)
        for number, rows in enumerate(pl.Span(0, 32).tiles(16)):
            for dst, src in ((a1, a[rows]), (b1, b), (a2, a1), (b2, b1)):
                core.copy(dst, src)
                core.barrier()
            core.mmad(total, a2, b2, accumulate=number > 0 and not restarts)
            core.barrier()
            core.copy(c[rows], total)

    def expected(a, b):
        tiles = (a.astype(float) @ b.astype(float)).reshape(2, 16, 16)
        return (np.cumsum(tiles, 0) if reference == "running sum" else tiles).reshape(32, 16)

    if reference != "none":
        launch.reference(expected, atol=1e-4)


TWO_TILES = f"{__file__}:two_tiles"


@pytest.mark.parametrize("data", ["first", "none"])
def test_a_second_tile_on_a_stale_accumulator_is_a_finding(data):
    assert not run_one(TWO_TILES, data=data, restarts=True).warnings
    with pytest.raises(pl.KernelFault, match=r"(?s)stale accumulator.*core\.mmad\(total"):
        run_one(TWO_TILES, data=data)


@pytest.mark.parametrize(
    ("reference", "data", "failed", "warned"),
    [("running sum", "first", False, 0), ("product", "first", True, 1), ("product", "none", False, 1)],
)
def test_only_a_reference_that_passes_shows_a_running_sum(reference, data, failed, warned):
    run = run_one(TWO_TILES, data=data, reference=reference)
    assert run.failed == failed and ["stale accumulator" in each for each in run.warnings] == [True] * warned
    assert run.broken_rules == ["stale accumulator"] * warned  # so that no ranking prefers it
