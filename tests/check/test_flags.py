"""Pairs of kernels for the faults of flags and counters."""

import pytest

import perfmodel.lang as pl
from perfmodel.check import find_faults
from perfmodel.check.findings import Kind, report
from perfmodel.lang import Pipe
from tests.check.support import kinds, recorded, signal

both = pytest.mark.parametrize("faulty", [False, True])


@both
def test_a_wait_with_the_wrong_id(faulty):
    def body(core, x, y):
        core.set_flag(Pipe.MTE2, Pipe.V, 0)
        core.wait_flag(Pipe.MTE2, Pipe.V, int(faulty))
        core.barrier()

    found = find_faults(recorded(body))
    assert [finding.kind for finding in found] == [Kind.DEADLOCK] * faulty
    assert not faulty or ("but no set of it is left" in report(found) and "vector never drains" in report(found))


@pytest.mark.parametrize(("target", "faulty"), [(Pipe.V, False), (Pipe.S, True)])
def test_only_a_wait_of_the_scalar_unit_must_follow_its_set(target, faulty):
    def body(core, x, y):
        core.wait_flag(Pipe.MTE2, target)
        core.set_flag(Pipe.MTE2, target)

    assert kinds(body) == [Kind.DEADLOCK] * faulty


@pytest.mark.parametrize(("chip", "faulty"), [("ascend950pr", False), ("ascend910b1", True)])
def test_a_cross_core_wait_that_stops_the_whole_core(chip, faulty):
    def body(core, x, y):
        core.cross_wait(1, Pipe.V, 0)
        core.cross_set(1, Pipe.MTE2, 0)

    assert kinds(body, cores=2, chip=chip) == [Kind.DEADLOCK] * faulty


def test_a_wait_for_a_cube_core_that_is_not_launched():
    (finding,) = find_faults(recorded(lambda core, x, y: core.cross_wait(2, Pipe.V, 0)))
    assert "no core of this launch can signal an AIV in that mode" in str(finding)


@both
def test_fixpipe_hangs_on_a_unit_flag_that_no_mmad_raises(faulty):
    def body(core, x, y):
        a, b = core.buffer(pl.A2, (64, 64), pl.float16), core.buffer(pl.B2, (64, 64), pl.float16)
        c = core.buffer(pl.CO1, (64, 64), pl.float32)
        core.mmad(c, a, b, unit_flag=True, last=not faulty)
        core.copy(core.buffer(pl.A1, (64, 64), pl.float16), c, unit_flag=True)

    assert kinds(body, "on_cube_cores") == [Kind.DEADLOCK] * faulty


@both
def test_a_wait_between_two_sets_in_the_text_does_not_order_them(faulty):
    def body(core, x, y):
        for _ in range(2):
            signal(core, Pipe.MTE2, Pipe.V)
            if not faulty:
                signal(core, Pipe.V, Pipe.MTE2)

    assert kinds(body) == [Kind.SET_TWICE] * faulty


def test_a_slot_may_be_freed_without_passing_through_its_queue():
    def body(core, x, y):
        queue = core.queue(pl.VECIN, 64, pl.float16)
        for _ in range(3):
            slot = queue.alloc()
            core.fill(slot, 0)
            queue.free(slot)

    assert not kinds(body)


@both
@pytest.mark.parametrize("senders", [1, 2])
def test_a_cross_core_signal_that_nobody_takes(faulty, senders):
    def body(cube, vectors, x, y):
        for core in vectors[: senders if faulty else 2]:
            core.cross_set(2, Pipe.V, 3)
        if not faulty:
            cube.cross_wait(2, Pipe.M, 3)

    assert kinds(body, "on_cores") == [Kind.LEFT_SET] * faulty


@pytest.mark.parametrize(("count", "answered", "faulty"), [(15, False, False), (16, False, True), (40, True, False)])
def test_a_counter_holds_15_signals(count, answered, faulty):
    def body(cube, vectors, x, y):
        for _ in range(count):
            cube.cross_set(4, Pipe.FIX, 0)
            vectors[0].cross_wait(4, Pipe.V, 0)
            if answered:
                vectors[0].cross_set(4, Pipe.V, 1)
                cube.cross_wait(4, Pipe.FIX, 1)

    assert kinds(body, "on_cores") == [Kind.OVERFLOW] * faulty


@both
def test_two_pipes_that_wait_for_one_counter(faulty):
    def body(cube, vectors, x, y):
        cube.cross_set(4, Pipe.FIX, 0)
        cube.cross_set(4, Pipe.FIX, 0)
        vectors[0].cross_wait(4, Pipe.V, 0)
        if not faulty:
            signal(vectors[0], Pipe.V, Pipe.MTE3)
        vectors[0].cross_wait(4, Pipe.MTE3, 0)

    assert kinds(body, "on_cores") == [Kind.SHARED_COUNTER] * faulty


@both
def test_two_pipes_that_set_one_counter(faulty):
    def body(cube, vectors, x, y):
        core = vectors[0]
        core.copy(core.buffer(pl.VECIN, 64, pl.float16), x[0])
        core.cross_set(4, Pipe.MTE2, 0)
        if not faulty:
            signal(core, Pipe.MTE2, Pipe.V)
        core.fill(core.buffer(pl.VECOUT, 64, pl.float16), 0)
        core.cross_set(4, Pipe.V, 0)
        cube.cross_wait(4, Pipe.M, 0)
        cube.cross_wait(4, Pipe.M, 0)

    assert kinds(body, "on_cores") == [Kind.SHARED_COUNTER] * faulty


def test_a_report_lists_the_distinct_findings():
    def body(core, x, y):
        tile = core.buffer(pl.VECIN, 64, pl.float16)
        core.set_flag(Pipe.V, Pipe.MTE3)
        core.copy(tile, x[core.index])
        core.copy(y[core.index], tile)

    headlines = [line.split(":")[0] for line in report(find_faults(recorded(body, cores=64))).split("\n\n")]
    assert headlines == ["the kernel has 2 faults", "race", "flag left set"]
