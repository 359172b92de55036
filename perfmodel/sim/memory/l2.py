"""The contents of L2: least recently used and write-back, by cells."""

from collections.abc import Mapping, MutableSequence, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from perfmodel.base.arith import ceil_div
from perfmodel.base.errors import InputError
from perfmodel.numerics.dtypes import Array
from perfmodel.program.tensors import Allocation
from perfmodel.sim.memory.accesses import Accesses, Cuts, edges

MAX_CELLS = 2**28
ABSENT, CLEAN, DIRTY = range(3)
RING = 0  # the cell that stands between the newest and the oldest, and holds nothing


class Held(NamedTuple):
    """What L2 has of one allocation between two launches. The arrays have an element for each cell."""

    pitch: int
    cuts: Cuts
    state: Array
    used: Array
    size: int
    """Of all that is present."""
    latest: int


Contents = Mapping[Allocation, Held]


@dataclass(slots=True)
class Grid:
    """An allocation's places in the arrays of cuts and of cells."""

    pitch: int
    """In bits."""
    unit: int
    """The bytes that a sector stands for, which are fewer where short rows share sectors."""
    first_row: int
    first_column: int
    last_column: int
    first_cell: int


@dataclass(slots=True)
class Fill:
    room: int
    touches: int
    evicted: int = 0
    """The bytes that have left."""


class L2(NamedTuple):
    """During a launch. After `cuts`, each array has an element for each cell."""

    fill: Sequence[Fill]
    grids: Sequence[Grid]
    cuts: Sequence[int]
    state: MutableSequence[int]
    size: MutableSequence[int]
    used: MutableSequence[int]
    """The count of touches at its last."""
    older: MutableSequence[int]
    newer: MutableSequence[int]


def touch(l2: L2, cell: int, size: int, write: bool) -> None:
    """Makes it the most recent."""
    fill, older, newer = l2.fill[0], l2.older, l2.newer
    if l2.state[cell] == ABSENT:
        l2.state[cell], l2.size[cell] = CLEAN, size
        fill.room -= size
    else:
        newer[older[cell]], older[newer[cell]] = newer[cell], older[cell]
    if write:
        l2.state[cell] = DIRTY
    fill.touches += 1
    l2.used[cell], older[cell], newer[cell] = fill.touches, older[RING], RING
    newer[older[RING]] = cell
    older[RING] = cell


def make_room(l2: L2) -> int:
    """Returns the dirty bytes that had to leave."""
    fill, written = l2.fill[0], 0
    while fill.room < 0:
        cell = l2.newer[RING]
        l2.newer[RING], l2.older[l2.newer[cell]] = l2.newer[cell], RING
        fill.room += l2.size[cell]
        fill.evicted += l2.size[cell]
        if l2.state[cell] == DIRTY:
            written += l2.size[cell]
        l2.state[cell] = ABSENT
    return written


def find(cuts: Sequence[int], first: int, last: int, cut: int) -> int:
    """The place of a cut that lies from `first` on and before `last`."""
    while last - first > 1:
        middle = (first + last) // 2
        if cuts[middle] <= cut:
            first = middle
        else:
            last = middle
    return first


def with_written(contents: Contents, allocation: Allocation, sector: int) -> Contents:
    """As if another kernel had just written all of it."""
    pitch, used = allocation.pitch, _latest(contents) + 1
    state, size = np.array([[DIRTY]]), _room_for(allocation, pitch, sector)
    return {
        **contents,
        allocation: Held(pitch, edges(allocation, pitch, sector), state, np.array([[used]]), size, used),
    }


def _latest(contents: Contents) -> int:
    return max([held.latest for held in contents.values()], default=0)


def _room_for(allocation: Allocation, pitch: int, sector: int) -> int:
    """No less than its cells take."""
    return ceil_div(allocation.size, pitch) * (pitch + ceil_div(pitch, sector))


class Cells:
    """Lays out the cells of a launch, and in them what L2 held before it."""

    def __init__(self, accesses: Accesses, before: Contents, capacity: int) -> None:
        self.fill, self.aside = Fill(capacity, _latest(before)), dict[Allocation, Held]()
        wanted = sum(_room_for(each, pitch, accesses.sector) for each, pitch in accesses.pitches.items())
        held_before = sum([held.size for held in before.values()])
        if wanted + held_before <= capacity:  # nothing will leave, so the rest can wait
            self.aside = dict(before)
            before = {each: self.aside.pop(each) for each in accesses.pitches if each in self.aside}
        self.pitches = {allocation: held.pitch for allocation, held in before.items()} | accesses.pitches
        self.cuts = accesses.cuts | {each: _merged(held.cuts, accesses.cuts.get(each)) for each, held in before.items()}
        self.grids: dict[Allocation, Grid] = {}
        cuts, cells = 0, 1
        for allocation, (rows, columns) in self.cuts.items():
            pitch = self.pitches[allocation]
            unit, middle = ceil_div(pitch, ceil_div(pitch, accesses.sector)), cuts + len(rows)
            self.grids[allocation] = Grid(8 * pitch, unit, cuts, middle, middle + len(columns), cells)
            cuts, cells = middle + len(columns), cells + (len(rows) - 1) * (len(columns) - 1)
        if cells > MAX_CELLS:
            raise InputError(
                f"the copies cut GM into {cells:,} parts, past the limit of {MAX_CELLS:,}; use larger tiles"
            )
        self.state, self.size, self.used = (np.zeros(cells, type_) for type_ in (np.int8, np.int64, np.int64))
        self.older, self.newer = np.zeros(cells, np.int32), np.zeros(cells, np.int32)
        for allocation, held in before.items():
            self._spread(allocation, held)
        if before:
            self._line_up()

    def arrays(self) -> list[Any]:
        """The fields of an L2 from `cuts` on."""
        cuts = np.concatenate([np.zeros(0, np.int64), *(each for both in self.cuts.values() for each in both)])
        return [cuts, self.state, self.size, self.used, self.older, self.newer]

    def contents(self) -> Contents:
        contents = dict(self.aside)
        for each, cuts in self.cuts.items():
            state, used = self._of(each, self.state), self._of(each, self.used)
            if (present := np.nonzero(state))[0].size:
                size = int(self._of(each, self.size)[present].sum())
                contents[each] = Held(self.pitches[each], cuts, state, used, size, int(used[present].max()))
        return contents

    def _of(self, allocation: Allocation, values: Array) -> Array:
        rows, columns = (len(cuts) - 1 for cuts in self.cuts[allocation])
        return values[self.grids[allocation].first_cell :][: rows * columns].reshape(rows, columns)

    def _spread(self, allocation: Allocation, held: Held) -> None:
        """Each old cell has become one or more."""
        cuts = self.cuts[allocation]
        places = [np.searchsorted(new, old) for new, old in zip(cuts, held.cuts, strict=True)]
        part = tuple(slice(own[0], own[-1]) for own in places)
        for values, old in (self.state, held.state), (self.used, held.used):
            self._of(allocation, values)[part] = old.repeat(np.diff(places[0]), 0).repeat(np.diff(places[1]), 1)
        self._of(allocation, self.size)[:] = np.outer(*map(np.diff, cuts)) * self.grids[allocation].unit

    def _line_up(self) -> None:
        present = np.flatnonzero(self.state)
        newest_first = present[np.argsort(self.used[present], kind="stable")][::-1]
        kept = np.searchsorted(np.cumsum(self.size[newest_first]), self.fill.room, side="right")
        self.state[newest_first[kept:]] = ABSENT
        ring = np.r_[RING, newest_first[:kept]]
        self.older[ring], self.newer[ring] = np.roll(ring, -1), np.roll(ring, 1)
        self.fill.room -= int(self.size[ring].sum())


def _merged(cuts: Cuts, others: Cuts | None) -> Cuts:
    return Cuts(*map(np.union1d, cuts, others)) if others else cuts
