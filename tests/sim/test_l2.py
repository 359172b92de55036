"""The batched L2 against one that tracks each sector."""

import random
from collections import OrderedDict
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from perfmodel.kernels.matmul import matmul
from perfmodel.kernels.svd_quant import svd_quant
from perfmodel.sim.device import simulate
from perfmodel.sim.l2 import Grid, L2Contents
from tests.strategies import seeded
from tests.support import ideal_chip, record

SECTOR = 128


class ExactL2:
    """Least recently used and write-back. An access finds its hits before it makes room for its misses."""

    def __init__(self, capacity):
        self.room, self.dirty = capacity, OrderedDict()

    def sectors(self, key):
        grid, top, bottom, left, right = key
        return list(product([grid], range(top, bottom), range(left, right)))

    def peek(self, key):
        return key[0].unit * sum(sector not in self.dirty for sector in self.sectors(key))

    def touch(self, key, write):
        absent, written_back = self.peek(key), 0
        for sector in self.sectors(key):
            self.dirty[sector] = self.dirty.pop(sector, False) or write
        self.room -= absent
        while self.room < 0:
            (grid, _, _), dirty = self.dirty.popitem(last=False)
            self.room += grid.unit
            written_back += grid.unit * dirty
        return absent, written_back


def rectangles(seed, count, largest):
    rng, grids = random.Random(seed), [Grid(90, 60 * SECTOR, SECTOR) for _ in range(2)]
    for _ in range(count):
        rows, columns = rng.randint(1, largest), rng.randint(1, largest)
        top, left = rng.randint(0, 90 - rows), rng.randint(0, 60 - columns)
        yield (rng.choice(grids), top, top + rows, left, left + columns), rng.random() < 0.3


def totals(accesses, capacity):
    """The bytes missed and the bytes written back, by the model and by the exact L2Contents."""
    model, exact = L2Contents(capacity), ExactL2(capacity)
    grids = {key[0]: Grid(key[0].rows, key[0].unit, SECTOR) for key, _ in accesses}  # a grid belongs to one L2
    accesses = [((grids[key[0]], *key[1:]), write) for key, write in accesses]
    rows = [(*model.touch(*access)[1:], *exact.touch(*access)) for access in accesses]
    missed, written, exactly_missed, exactly_written = map(sum, zip(*rows, strict=True))
    return (missed, written), (exactly_missed, exactly_written)


@seeded(10)
@given(st.integers())
def test_it_is_exact_while_nothing_has_to_leave(seed):
    model, exact = L2Contents(2**30), ExactL2(2**30)
    for key, write in rectangles(seed, 40, 40):
        assert model.peek(key) == exact.peek(key)
        assert model.touch(key, write)[1:] == exact.touch(key, write)


@seeded(10)
@given(st.integers(), st.integers(1, 20))
def test_it_is_exact_for_one_tiling(seed, tiles_held):
    rng, grid = random.Random(seed), Grid(40, 12 * SECTOR, SECTOR)
    tiles = [(grid, top, top + 8, left, left + 2) for top in range(0, 40, 8) for left in range(0, 12, 2)]
    model, exact = totals([(rng.choice(tiles), rng.random() < 0.3) for _ in range(200)], tiles_held * 16 * SECTOR)
    assert model == exact


@seeded(10)
@given(st.integers(), st.integers(200, 5000))
def test_its_misses_lie_between_those_of_an_exact_l2_and_of_one_smaller_by_an_access(seed, sectors):
    """Batches leave whole, which frees at most one access too much."""
    model, exact, smaller = (
        L2Contents(sectors * SECTOR),
        ExactL2(sectors * SECTOR),
        ExactL2((sectors - 12 * 12) * SECTOR),
    )
    for access in rectangles(seed, 200, 12):
        assert exact.touch(*access)[0] <= model.touch(*access)[1] <= smaller.touch(*access)[0]


def test_every_dirty_byte_is_written_back_once():
    l2, grid, other = L2Contents(1000 * SECTOR), Grid(30, 30 * SECTOR, SECTOR), Grid(1000, SECTOR, SECTOR)
    l2.touch((grid, 0, 10, 0, 10), True)
    l2.touch((grid, 5, 15, 5, 15), True)
    l2.touch((grid, 0, 30, 0, 7), False)  # a read takes dirty sectors over, and they stay dirty
    assert l2.touch((other, 0, 1000, 0, 1), False)[1:] == (1000 * SECTOR, (100 + 100 - 25) * SECTOR)


@pytest.mark.parametrize(
    ("kernel", "params"),
    [
        (matmul, {"m": 512, "n": 512, "k": 512, "l1_tile": (64, 64, 64)}),
        (matmul, {"m": 500, "n": 450, "k": 700, "l1_tile": (48, 80, 96), "schedule": "aswt"}),
        (svd_quant, {"m": 700, "n": 600, "k": 1500, "l1_tile": (64, 64, 256)}),
    ],
)
def test_on_a_kernel_that_overflows_it_hbm_bytes_are_within_two_percent(kernel, params, monkeypatch):
    accesses, touch = [], L2Contents.touch
    launch = record(kernel, ideal_chip({"cube_cores": 4}), **params)
    with monkeypatch.context() as patch:
        patch.setattr(L2Contents, "touch", lambda self, *access: accesses.append(access) or touch(self, *access))
        simulate(launch.program, launch.chip)
    model, exact = totals(accesses, 2**19)
    assert exact[0] > 1.1 * totals(accesses, 2**30)[0][0]
    assert model == pytest.approx(exact, rel=0.02)
