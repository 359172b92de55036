"""The L2 of cells against one that tracks each sector."""

import random
from collections import OrderedDict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import perfmodel.lang as pl
from perfmodel.chip import load_chip
from perfmodel.kernels.matmul import matmul
from perfmodel.kernels.svd_quant import svd_quant
from perfmodel.lang.launch import Setting
from perfmodel.program.tensors import Allocation
from perfmodel.sim.device import Device
from perfmodel.sim.model.port import Port
from perfmodel.sim.records import Tracing
from tests.strategies import seeded
from tests.support import ideal_chip, record

SECTOR = 128


class ExactL2:
    """Least recently used and write-back. An access finds its hits before it makes room for its misses."""

    def __init__(self, capacity):
        self.room, self.held = capacity, OrderedDict()
        self.fetched = self.written = 0

    def touch(self, region, origin, write):
        """Each row of an allocation starts on a sector, and shares its bytes evenly among its sectors."""
        allocation, pitch = region.tensor.allocation, region.tensor.allocation.pitch
        size = -(-pitch // -(-pitch // SECTOR))
        places = region.footprint(origin).offsets().ravel() * region.dtype.bits // 8
        for sector in np.unique(places - places % pitch % SECTOR).tolist():
            if (key := (allocation, size, sector)) not in self.held:
                self.room -= size
                self.fetched += size * (not write)
            self.held[key] = self.held.pop(key, False) or write
        while self.room < 0:
            (_, size, _), dirty = self.held.popitem(last=False)
            self.room += size
            self.written += size * dirty


def totals(launches, *capacities):
    """The bytes fetched and written back by the model, and by an exact L2 of each capacity that sees the same order."""
    device, exact, transfer, model = Device(launches[0].chip), list(map(ExactL2, capacities)), Port.transfer, [0, 0]

    def watched(port, work, origin, core):
        for l2 in exact:
            l2.touch(work.region, origin, work.region in work.writes)
        return transfer(port, work, origin, core)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Port, "transfer", watched)
        for launch in launches:
            for account in device.launch(launch.program, tracing=Tracing()).traffic.accounts.values():
                model = [model[0] + account.hbm_read, model[1] + account.hbm_write]
    return model, *([l2.fetched, l2.written] for l2 in exact)


def copies(accesses, sectors, launches=1):
    """Launches that share two tensors of 90 by 60 sectors, and take the accesses in turn."""
    allocations, chip = (
        [Allocation(shared=True) for _ in range(2)],
        ideal_chip({"l2.capacity": f"{sectors * SECTOR} B"}),
    )

    def launch_of(own):
        @pl.kernel
        def kernel(launch):
            launch.cores = 1
            tensors = [launch.inout(name, (90, 60 * SECTOR), pl.uint8) for name in "xy"]

            @launch.on_vector_cores
            def program(core):
                buffer = core.buffer(pl.VECCALC, 12 * 12 * SECTOR, pl.uint8)
                for which, (top, rows, step), (left, columns), write in own:
                    part = tensors[which][top : top + rows : step, left * SECTOR : (left + columns) * SECTOR]
                    tile = buffer.view((part.rows, part.columns))
                    core.copy(*((part, tile) if write else (tile, part)))
                    core.barrier()

        setting = Setting(pl.Data(), dict(zip("xy", allocations, strict=True)), None)
        return kernel.record(load_chip(chip), kernel.params(), None, setting)

    each = -(-len(accesses) // launches)
    return [launch_of(accesses[first : first + each]) for first in range(0, len(accesses), each)]


def anywhere(seed, count):
    rng = random.Random(seed)
    for _ in range(count):
        rows, columns = rng.randint(1, 12), rng.randint(1, 12)
        down, across = (rng.randint(0, 90 - rows), rows, 1), (rng.randint(0, 60 - columns), columns)
        yield rng.randint(0, 1), down, across, rng.random() < 0.3


@seeded(10)
@given(st.integers(), st.integers(1, 4))
def test_it_is_exact_while_nothing_has_to_leave(seed, launches):
    skipping = [(0, (top, 12, 3), (5, 7), False) for top in (0, 40, 41)]
    model, exact = totals(copies([*anywhere(seed, 80), *skipping], 2**20, launches), 2**20 * SECTOR)
    assert model == exact


@seeded(10)
@given(st.integers(), st.integers(1, 20), st.integers(1, 4))
def test_it_is_exact_for_one_tiling(seed, tiles_held, launches):
    rng = random.Random(seed)
    tiles = [(0, (top, 8, 1), (left, 2)) for top in range(0, 40, 8) for left in range(0, 12, 2)]
    accesses = [(*rng.choice(tiles), rng.random() < 0.3) for _ in range(200)]
    model, exact = totals(copies(accesses, tiles_held * 16, launches), tiles_held * 16 * SECTOR)
    assert model == exact and exact[1]


@seeded(10)
@given(st.integers(), st.integers(400, 5000), st.integers(1, 4))
def test_its_misses_lie_between_those_of_exact_l2s_that_differ_by_an_access(seed, sectors, launches):
    """Within one access, its cells are in another order than the sectors, and a cell leaves whole."""
    sizes = ((sectors + change) * SECTOR for change in (12 * 12, -12 * 12))
    model, larger, smaller = totals(copies(list(anywhere(seed, 200)), sectors, launches), *sizes)
    assert larger[0] <= model[0] <= smaller[0]


def test_every_dirty_byte_is_written_back_once():
    written = [(0, (0, 10, 1), (0, 10), True), (0, (5, 10, 1), (5, 10), True), (0, (0, 12, 1), (0, 7), False)]
    flush = [(1, (top, 10, 1), (0, 12), False) for top in range(0, 90, 10)]
    assert totals(copies(written + flush, 1000))[0][1] == (100 + 100 - 25) * SECTOR


@pytest.mark.parametrize(
    ("kernel", "params"),
    [
        (matmul, {"m": 512, "n": 512, "k": 512, "l1_tile": (64, 64, 64)}),
        (matmul, {"m": 500, "n": 450, "k": 700, "l1_tile": (48, 80, 96), "schedule": "aswt"}),
        (svd_quant, {"m": 700, "n": 600, "k": 1500, "l1_tile": (64, 64, 256)}),
    ],
)
def test_on_a_kernel_that_overflows_it_hbm_bytes_are_within_two_percent(kernel, params):
    launch = record(kernel, ideal_chip({"cube_cores": 4, "l2.capacity": "512 KiB"}), **params)
    model, exact, endless = totals([launch], 2**19, 2**30)
    assert exact[0] > 1.1 * endless[0]
    assert model == pytest.approx(exact, rel=0.02)
