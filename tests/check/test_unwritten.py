"""Unwritten memory is a fault only where it reaches an output."""

import numpy as np
import pytest

import perfmodel.lang as pl
from perfmodel.check import find_faults
from perfmodel.check.findings import Kind
from tests.check.support import apply, kinds, recorded

both = pytest.mark.parametrize("faulty", [False, True])
VALID = np.arange(64) < 50


def padded(function, stored=50, filled=False):
    """Loads 50 of 64 columns, applies the function to all 64, and stores some."""

    def body(core, x, y):
        src, dst = (core.buffer(pl.VECIN, (4, 64), x.dtype, name=name) for name in ("src", "dst"))
        rows = pl.Span(4 * core.index, 4)
        core.copy(src, x[rows, :50], fill=0 if filled else None)
        core.barrier()
        apply(core, lambda values: function(values, core), dst, src)
        core.barrier()
        core.copy(y[rows, :stored], dst)

    return body


@both
@pytest.mark.parametrize("type_", [pl.float16, pl.float32, pl.int8, pl.int4, pl.mxfp4, pl.bfloat16], ids=str)
def test_padding_may_be_computed_on_but_not_stored(faulty, type_):
    assert kinds(padded(lambda x, _: x, stored=50 + faulty), type_=type_) == [Kind.UNWRITTEN] * faulty


@pytest.mark.parametrize(
    ("function", "faulty"),
    [
        (lambda x, _: x - x.max(axis=1, keepdims=True), True),
        (lambda x, _: x - np.fmin.reduce(x, axis=1, keepdims=True), True),
        (lambda x, _: x - np.where(VALID, x, -np.inf).max(axis=1, keepdims=True), False),
        (lambda x, _: x / x[:, :50].sum(axis=1, keepdims=True), False),
        (lambda x, _: x / (x * VALID).sum(axis=1, keepdims=True), True),  # NaN times 0 is NaN
        (lambda x, _: x[:, ::-1], True),
        (lambda x, _: np.asarray_chkfinite(x), True),
    ],
)
def test_a_function_must_mask_the_padding_that_it_reduces(function, faulty):
    assert kinds(padded(function)) == [Kind.UNWRITTEN] * faulty
    assert not kinds(padded(function, filled=True))


def test_each_cores_own_function_is_tried():
    body = padded(lambda x, core: x[:, : 50 + (core.index == 5)].sum(axis=1, keepdims=True))
    (finding,) = find_faults(recorded(body, cores=8))
    assert [core.name for core in finding.cores] == ["AIV5"]
    assert "src in UB is read where nothing has written it, and that reaches y" in finding.headline


@both
def test_a_sum_must_start_from_zero(faulty):
    def body(core, x, y):
        row, total = (core.buffer(pl.VECIN, 64, pl.float16) for _ in range(2))
        if not faulty:
            core.fill(total, 0)

        @core.each(pl.Span(0, 8).tiles(1))
        def add(rows):
            core.copy(row, x[rows])
            core.barrier()
            apply(core, np.add, total, total, row)
            core.barrier()

        core.copy(y[0], total)

    assert kinds(body) == [Kind.UNWRITTEN] * faulty


def test_a_steady_loop_is_followed_again_when_its_buffer_turns_undefined():
    def body(core, x, y):
        row, fresh = (core.buffer(pl.VECIN, 64, pl.float16) for _ in range(2))
        core.fill(row, 0)
        for number in range(4):
            core.barrier()
            core.copy(y[number], row)
            core.barrier()
            if number == 2:
                core.copy(row, fresh)

    assert kinds(body) == [Kind.UNWRITTEN]


@pytest.mark.parametrize(
    ("rows", "depth", "accumulate", "faulty"),
    [(32, 64, False, False), (31, 64, False, True), (32, 63, False, True), (32, 64, True, True)],
)
def test_an_mmad_spreads_it_along_rows(rows, depth, accumulate, faulty):
    def body(core, x, y):
        l1a, l1b = core.buffer(pl.A1, (64, 64), pl.float16), core.buffer(pl.B1, (64, 64), pl.float16)
        a, b = core.buffer(pl.A2, (64, 64), pl.float16), core.buffer(pl.B2, (64, 64), pl.float16)
        c = core.buffer(pl.CO1, (64, 64), pl.float32)
        core.copy(l1a, x[:rows])
        core.copy(l1b, x[:depth, :40])
        core.barrier()
        core.copy(a, l1a)
        core.copy(b, l1b)
        core.barrier()
        core.mmad(c, a, b, accumulate=accumulate)
        core.barrier()
        core.copy(y[:32, :40], c)

    assert kinds(body, "on_cube_cores") == [Kind.UNWRITTEN] * faulty


@both
def test_a_workspace_that_one_core_reads_further_than_it_wrote(faulty):
    def body(core, x, y):
        row = core.buffer(pl.VECIN, 64, pl.float16)
        core.fill(row, 0)
        core.barrier()
        core.copy(y[core.index, :32], row)
        core.barrier()
        core.copy(row, y[core.index, pl.Span(int(faulty and core.index == 3), 48)])
        core.barrier()
        core.copy(y[8 + core.index, :32], row)

    found = find_faults(recorded(body, cores=4))
    assert [(finding.kind, *(core.name for core in finding.cores)) for finding in found] == [
        (Kind.UNWRITTEN, "AIV3")
    ] * faulty


@both
def test_left_padding_moves_the_unwritten_part_along(faulty):
    def body(core, x, y):
        row = core.buffer(pl.VECIN, 64, pl.float16)
        core.fill(row, 0)
        core.barrier()
        core.copy(y[0, :32], row)
        core.barrier()
        core.copy(row, y[0, :48], fill=0, left=16)  # 16 of padding, 32 written and 16 not
        core.barrier()
        core.copy(y[1, :16], row[48:] if faulty else row[32:48])

    assert kinds(body) == [Kind.UNWRITTEN] * faulty
