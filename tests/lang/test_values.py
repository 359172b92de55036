"""Kernels whose control flow depends on what they read."""

import threading

import numpy as np
import pytest

import perfmodel
import perfmodel.lang as pl
from perfmodel.base.errors import KernelFault
from tests.support import ideal_chip, run_one


@pl.kernel
def counted(launch, counts: tuple[int, ...] = (3,), late: bool = False):
    """Core i adds up its first counts[i] rows, each of 128 B."""
    sizes, x = launch.input("counts", len(counts), pl.int32), launch.input("x", (len(counts), 8, 32), pl.float32)
    y = launch.output("y", (len(counts), 32), pl.float32)
    launch.cores = len(counts)
    if not late:
        launch.inputs(lambda data: {"counts": counts})

    @launch.on_vector_cores
    def program(core):
        row, total = (core.buffer(pl.VECCALC, 32, pl.float32) for _ in range(2))
        core.fill(total, 0)

        @core.each(pl.Span(0, core.get_value(sizes[core.index])).tiles(1))
        def add(number):
            core.copy(row, x[core.index, number])
            core.barrier()
            core.add(total, total, row)
            core.barrier()

        core.barrier()
        core.copy(y[core.index], total)

    if late:
        launch.inputs(lambda data: {"counts": counts})
    launch.reference(lambda counts, x: np.array([own[:n].sum(0) for n, own in zip(counts, x, strict=True)]), atol=1e-5)


def run(name, chip="ascend950pr", data="first", **params):
    return run_one(f"{__file__}:{name}", chip, data, **params)


@pytest.mark.parametrize("data", ["first", "none"])
@pytest.mark.parametrize("count", [0, 1, 5])
def test_a_kernel_loops_on_a_count_in_gm(count, data):
    """The read takes 10 cycles and 1 for its line. Each row takes 1 to load and 1 to add, and the store takes 1."""
    ops = {f"vector.ops.{op}.latency": "0 cycles" for op in ("load", "store", "add")}
    found = run(
        "counted", ideal_chip({"scalar.access": "10 cycles", "vector.ub_accesses": 3, **ops}), data, counts=[count]
    )
    assert found.cycles == 11 + 2 * count + 1 and found.instructions == 3 + 2 * count
    assert found.data == {"seed": 0} and (data == "none" or found.check["passed"])


def test_the_count_may_come_from_a_file(tmp_path):
    np.save(tmp_path / "counts.npy", np.int32([8, 0, 2]))
    scenario = {"kernel": f"{__file__}:counted", "params": {"counts": [1, 1, 1]}}
    found = perfmodel.run(scenario | {"data": {"inputs": {"counts": str(tmp_path / "counts.npy")}}}).runs[0]
    assert found.check["passed"] and found.instructions == 3 * 3 + 2 * 10


@pytest.mark.parametrize("seed", range(4))
def test_inputs_that_come_too_late_are_said(seed):
    with pytest.raises(KernelFault, match=r"`launch\.inputs` must come before it"):
        perfmodel.run({"kernel": f"{__file__}:counted", "params": {"late": True}, "data": {"seed": seed}})


@pl.kernel
def halving(launch):
    """Halves its tile until the largest value is below 1, and says how often."""
    x, y, turns = (
        launch.input("x", 64, pl.float32),
        launch.output("y", 64, pl.float32),
        launch.output("turns", 1, pl.int32),
    )
    launch.cores = 1
    launch.inputs(lambda data: {"x": np.arange(64)})

    @launch.on_vector_cores
    def program(core):
        queue, top, count = core.queue(pl.VECIN, 64, pl.float32), core.buffer(pl.VECCALC, 8, pl.float32), 0
        core.copy(queue.alloc(), x)
        queue.enque(queue.slots[0])
        tile = queue.deque()
        core.reduce_max(top, tile)
        while core.get_value(top[0]) >= 1:
            core.muls(tile, tile, 0.5)
            core.reduce_max(top, tile)
            count += 1
        core.set_value(tile[0], -1)
        core.copy(y, tile)
        core.set_value(turns, count)


@pytest.mark.parametrize("chip", ["ascend950pr", "ascend910b1"])
def test_a_kernel_branches_on_what_it_has_computed_in_ub(chip):
    found = run("halving", chip)
    assert found.outputs["turns"].tolist() == [6] and found.outputs["y"].tolist() == [-1, *(np.arange(1, 64) / 64)]
    assert found.check["passed"] and found.cycles == run("halving", chip, "none").cycles


@pl.kernel
def passing(launch, rounds: int = 3, pitch: int = 16, absent: int = -1, barriers: bool = True):
    """In each round a core takes its neighbour's number and adds 1."""
    ring, launch.cores = launch.output("ring", (rounds + 1, 4, pitch), pl.int32, fill=0), 4

    @launch.on_vector_cores
    def program(core):
        core.set_value(ring[0, core.index, 0], 10 * core.index)
        for turn in range(rounds if core.index != absent else 0):
            if barriers:
                core.sync_all()
            core.set_value(ring[turn + 1, core.index, 0], core.get_value(ring[turn, (core.index + 1) % 4, 0]) + 1)


def test_cores_read_what_others_wrote_before_a_barrier():
    assert run("passing").outputs["ring"][3, :, 0].tolist() == [33, 3, 13, 23]


@pytest.mark.parametrize(
    ("params", "said"),
    [
        ({"barriers": False}, "race: nothing orders a read and a write"),
        ({"pitch": 8}, "set_value writes a whole line"),
        ({"absent": 0}, r"test_values.py:\d+: AIV1: deadlock: the value to be read"),
        ({"absent": 2}, r"test_values.py:\d+: AIV0: deadlock: the value to be read"),
    ],
)
def test_faults_between_cores(params, said):
    with pytest.raises(KernelFault, match=said):
        run("passing", **params)
    for thread in set(threading.enumerate()):
        if type(thread).__name__ == "_Fibre":
            thread.join(10)
            assert not thread.is_alive()


@pl.kernel
def reads(launch, places: tuple[int, ...] = (0,), unwritten: bool = False):
    x, launch.cores = launch.input("x", 1024, pl.int32), 1
    launch.input("huge", 2**38, pl.float32)

    @launch.on_vector_cores
    def program(core):
        for place in places:
            core.get_value(core.buffer(pl.VECCALC, 8, pl.int32)[0] if unwritten else x[place])


def test_only_the_first_read_of_a_cache_line_goes_to_l2_and_no_other_input_is_made():
    chip = ideal_chip({"scalar.access": "10 cycles", "paths.gm_to_ub.latency": "100 cycles"})
    assert run("reads", chip, "none", places=[0, 15, 16, 1]).cycles == 4 * 10 + 2 * 101


def test_unwritten_memory_may_not_steer_a_kernel():
    with pytest.raises(KernelFault, match="reaches the kernel's control flow"):
        run("reads", data="none", unwritten=True)


@pl.kernel
def handshake(launch, polls: bool):
    flags, launch.cores = launch.output("flags", (2, 16), pl.int32, fill=0 if polls else None), 2

    @launch.on_vector_cores
    def program(core):
        core.set_value(flags[core.index, 0], -1)
        assert core.get_value(flags[core.index, 0]) == -1  # the bytes of unwritten memory, but written
        while core.get_value(flags[1 - core.index, 0]) == 0:
            pass


@pytest.mark.parametrize(("polls", "said"), [(True, "polls flags"), (False, "a barrier must come between")])
def test_waiting_on_gm_is_refused_and_does_not_hang(polls, said, monkeypatch):
    monkeypatch.setattr("perfmodel.lang.scalar.MOST_POLLS", 20)
    with pytest.raises(KernelFault, match=said):
        run("handshake", polls=polls)
