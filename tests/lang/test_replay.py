"""`core.each` records the program that a plain loop would, however few times it runs its body."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given

import perfmodel.lang as pl
from perfmodel.kernels.matmul import matmul
from perfmodel.kernels.svd_quant import svd_quant
from perfmodel.program.instructions import SetFlag, WaitFlag
from perfmodel.program.tensors import Region
from perfmodel.program.work import Work
from perfmodel.sim.device import simulate
from tests.strategies import chips, cube_kernels, seeded
from tests.support import record


def listing(launch):
    """Each core's instructions, with absolute addresses."""

    def place(view, origin):
        return view.name, view.slices(origin) if isinstance(view, Region) else (view.address, view.shape, view.pitch)

    def line(instruction, origin):
        views = (*instruction.reads, *instruction.writes) if isinstance(instruction, Work) else ()
        flag = instruction.flag if isinstance(instruction, SetFlag | WaitFlag) else None
        return type(instruction), instruction.pipe, instruction.phase, flag, [place(view, origin) for view in views]

    return [[line(*step) for step in stream] for stream in launch.program.streams]


def with_plain_loops(kernel, *arguments, **params):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            pl.Core, "each", lambda core, items, key=None, given=None: lambda body: [body(item) for item in items]
        )
        return record(kernel, *arguments, **params)


@seeded(20)
@given(chips, cube_kernels)
def test_the_built_in_kernels_replay_to_the_same_instructions_and_time(chip, case):
    kernel = {"matmul": matmul, "svd_quant": svd_quant}[case[0]]
    replayed, plain = record(kernel, chip, **case[1]), with_plain_loops(kernel, chip, **case[1])
    assert listing(replayed) == listing(plain)
    assert simulate(replayed.program, replayed.chip).duration == simulate(plain.program, plain.chip).duration


def loads(make_body, buffers=2, cores=1, key=None):
    """Each core loads ten tiles of 32 and one of 5. `make_body(core, load)` gives the loop's body."""

    @pl.kernel
    def kernel(launch):
        x = launch.input("x", (325,), pl.uint8)
        launch.cores = cores

        @launch.on_vector_cores
        def program(core):
            queue = core.queue(pl.VECIN, 32, pl.uint8, buffers)

            def load(part):
                tile = queue.alloc()
                core.copy(tile, x[part])
                queue.enque(tile)
                queue.free(queue.deque())

            core.each(pl.Span(0, 325).tiles(32), key=key)(make_body(core, load))

    return kernel


@pytest.mark.parametrize(("buffers", "cores", "key", "recordings"), [(1, 1, None, 2), (3, 1, None, 4), (2, 4, "x", 3)])
def test_a_body_is_recorded_once_for_each_shape_and_slot(buffers, cores, key, recordings):
    kernel = loads(lambda core, load: load, buffers, cores, key)
    launch = record(kernel)
    assert listing(launch) == listing(with_plain_loops(kernel))
    assert sum(any(isinstance(i, Work) for i in body.instructions) for body in launch.program.uses) == recordings


def reads_a_start(core, load):
    return lambda part: load(pl.Span(325 - part.stop, len(part)))


def branches_on_a_start(core, load):
    return lambda part: load(part.part(0, 16) if part.start == 160 else part)


def asks_for_its_core(core, load):
    return lambda part: load(part.part(core.index, 4))


def changes_a_counter(core, load):
    number = 0

    def body(part):
        nonlocal number
        number += 1
        load(part.part(0, number))

    return body


def appends_to_a_list(core, load):
    seen = []
    return lambda part: (seen.append(len(part)), load(part.part(0, len(seen))))


def counts_in_a_dictionary(core, load):
    state = {"number": 0}

    def body(part):
        state["number"] += 1
        load(part.part(0, state["number"]))

    return body


def takes_from_an_iterator(core, load):
    sizes = iter(range(1, 99))
    return lambda part: load(part.part(0, next(sizes)))


def counts_in_an_attribute(core, load):
    state = SimpleNamespace(number=0)

    def count():
        state.number += 1
        return state.number

    return lambda part: load(part.part(0, count()))


@pytest.mark.parametrize(
    "make_body",
    [
        takes_from_an_iterator,
        counts_in_an_attribute,
        reads_a_start,
        branches_on_a_start,
        asks_for_its_core,
        changes_a_counter,
        appends_to_a_list,
        counts_in_a_dictionary,
    ],
)
def test_a_body_that_cannot_be_replayed_is_recorded_anew(make_body):
    kernel = loads(make_body, cores=2, key="x")
    assert listing(record(kernel)) == listing(with_plain_loops(kernel))


def test_a_replay_cannot_leave_its_tensor():
    kernel = loads(lambda core, load: lambda part: load(pl.Span(part.offset + 64, 5, part.anchor)))
    with pytest.raises(pl.KernelFault, match="out of range: 352:357"):
        record(kernel)


class Counter:
    number = 0


def with_items(make):
    """`make(core, load)` gives the items, which all have one shape, and the body."""

    @pl.kernel
    def kernel(launch):
        x = launch.input("x", (320,), pl.uint8)
        launch.cores = 1

        @launch.on_vector_cores
        def program(core):
            tile = core.buffer(pl.VECCALC, 32, pl.uint8)
            items, body = make(core, lambda part, size: core.copy(tile, x[part.part(0, int(size))]))
            core.each(items)(body)

    return kernel


def generator_counts(core, load):
    count = 0.0

    def items():
        nonlocal count
        for part in pl.Span(0, 320).tiles(32):
            count += 1
            yield part

    return items(), lambda part: load(part, count)


def generator_counts_in_a_class(core, load):
    def items():
        for Counter.number, part in enumerate(pl.Span(0, 320).tiles(32), 1):
            yield part

    return items(), lambda part: load(part, Counter.number)


def generator_issues(core, load):
    def items():
        for part in pl.Span(0, 320).tiles(32):
            core.phase(f"from {part.start // 160}")
            core.barrier()
            yield part

    return items(), lambda part: load(part, 32)


def another_item_counts(core, load):
    counts = [1]

    def body(item):
        if item[1]:
            counts[0] += 1
        load(item[0], counts[0])

    return [(part, part.start == 160) for part in pl.Span(0, 320).tiles(32)], body


@pytest.mark.parametrize(
    "nest",
    [
        lambda: ({"stats": {"counts": [[inner := [0]]]}}, inner),
        lambda: ([inner := [0], *([0] for _ in range(100))], inner),
        lambda: ([inner := bytearray(1)], inner),
        lambda: ([inner := np.zeros(5000, int)], inner),
    ],
)
def test_a_counter_is_seen_however_it_is_held(nest):
    def first_number(held):
        return (
            first_number(next(iter(held.values() if isinstance(held, dict) else held)))
            if hasattr(held, "__len__")
            else held
        )

    def make(core, load):
        outer, inner = nest()

        def items():
            for part in pl.Span(0, 320).tiles(32):
                inner[0] += 1
                yield part

        return items(), lambda part: load(part, first_number(outer))

    assert listing(record(with_items(make))) == listing(with_plain_loops(with_items(make)))


@pytest.mark.parametrize("make", [generator_counts, generator_counts_in_a_class, generator_issues, another_item_counts])
def test_what_changes_between_the_items_is_seen(make):
    assert listing(record(with_items(make))) == listing(with_plain_loops(with_items(make)))
