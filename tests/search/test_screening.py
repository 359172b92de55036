"""A launch that cannot win is stopped early."""

from dataclasses import replace

import pytest

import perfmodel.lang as pl
from perfmodel.search.jobs import simulate
from perfmodel.sim.device import Device, Watcher
from tests.search.support import job_of
from tests.support import ideal_chip, record

CYCLE = 1024
SLOW_HBM = ideal_chip({"hbm.bandwidth": "32 GB/s", "l2.capacity": "32 KiB"})
"""A tile's 1,280 B take 40 cycles, and 10 through the port."""


@pl.kernel
def loader(launch, tiles: int = 3200, then: int = 0, stores: bool = False):
    """It moves so many tiles of 1,280 B, and `then` so many of 640 B."""
    x = (launch.output if stores else launch.input)("x", (1280 * tiles + 640 * then,), pl.uint8)
    launch.cores = 1

    @launch.on_vector_cores
    def program(core):
        tile = core.buffer(pl.VECIN, 1280, pl.uint8)

        @core.each([*pl.Span(0, 1280 * tiles).tiles(1280), *pl.Span(1280 * tiles, 640 * then).tiles(640)])
        def move(part):
            core.copy(*(tile[: part.size], x[part])[:: -1 if stores else 1])


def watched(chip, horizon, **params):
    launch, seen = record(loader, chip, **params), []
    device = Device(launch.chip)
    device.watcher = Watcher(horizon * CYCLE, seen.append)
    duration = device.launch(launch.program).duration
    assert duration == Device(launch.chip).launch(launch.program).duration
    return duration / CYCLE, seen


def test_a_steady_stream_shows_its_end_by_the_fourth_look():
    """At each look, 100 more tiles have taken 40 cycles each, and the rest cannot take under 10."""
    cycles, seen = watched(SLOW_HBM, 128_000)
    assert cycles == pytest.approx(3200 * 40)
    assert [each.steady for each in seen[:3]] == [None] * 3
    assert seen[3].steady / CYCLE == pytest.approx(cycles, rel=1e-3)
    assert seen[2].least / CYCLE == pytest.approx(300 * 40 + 2900 * 10, rel=2e-3)
    assert max(each.least for each in seen) <= cycles * CYCLE


def test_the_pace_of_one_loop_says_nothing_of_the_next():
    _, seen = watched(SLOW_HBM, 128_000, tiles=1600, then=3200)
    assert not any(each.steady for each in seen[:15]) and seen[-1].steady


def test_nor_does_that_of_stores_which_l2_still_has_room_for():
    """The first quarter fill L2 at the port's rate, in two looks. The rest wait for HBM."""
    cycles, seen = watched(SLOW_HBM | {"l2.capacity": f"{800 * 1280} B"}, 128_000, stores=True)
    estimates = [each.steady / CYCLE for each in seen if each.steady]
    assert cycles > 2 * 3200 * 10 and estimates and estimates == pytest.approx([cycles] * len(estimates), rel=0.01)


@pytest.mark.parametrize(("share", "status"), [(0.1, "beaten"), (0.9, "screened"), (0.99, "beaten"), (1.001, "ok")])
def test_a_job_is_dropped_by_an_estimate_only_outside_the_margin(share, status):
    """A tile takes 48 cycles in HBM, and at least 8 through the port."""
    job = job_of("cast", SLOW_HBM | {"cube_cores": 1}, count=2**20, tile=256)
    whole = simulate(job).run
    answer = simulate(replace(job, rival_us=share * whole.task_us, screens=True))
    assert (answer.status, answer.run) == (status, whole if status == "ok" else None)
    assert answer.bound_us <= whole.task_us
    assert simulate(replace(job, rival_us=share * whole.task_us)).status == ("ok" if share > 1 else "beaten")


def test_first_loads_say_nothing_of_those_that_will_hit():
    """The first row of tiles reads all of B from HBM, and the other three find it in L2."""
    sizes = {"m": 256, "n": 16384, "k": 512, "l1_tile": [64, 64, 256], "schedule": {"offset": 1}}
    job = job_of("matmul", {"cube_cores": 4, "hbm.bandwidth": "100 GB/s"}, **sizes)
    assert simulate(replace(job, rival_us=1.001 * simulate(job).run.task_us, screens=True)).status == "ok"
