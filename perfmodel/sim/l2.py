"""The contents of L2: least recently used, write-back, by address.

An allocation is a grid of sectors. The sectors of one access form a batch, which ages and leaves as one. An
access that repeats a batch costs one look-up. Any other finds what it overlaps through bit masks, one for
each cell of the grid, and takes those sectors over, so different tilings of a tensor share their lines.
"""

from collections import OrderedDict
from functools import lru_cache

from perfmodel.base.arith import ceil_div

_CELL_SECTORS = 1024  # the size of the masks. It sets the speed only

Key = tuple["Grid", int, int, int, int]
"""An allocation's grid, and the first and past-the-last row and column of sectors."""


class _Cell:
    __slots__ = ("dirty", "index", "owners", "present")

    def __init__(self, index: tuple[int, int]) -> None:
        self.index = index
        self.present = self.dirty = 0
        self.owners: dict[Batch, int] = {}


class Batch:
    __slots__ = ("cells", "key", "ready", "size", "whole")

    def __init__(self, key: Key, size: int) -> None:
        self.key = key
        self.size = size
        self.whole = True
        self.ready = 0
        """When its last sector arrives from HBM."""
        self.cells: list[_Cell] = []


@lru_cache(maxsize=4096)
def _mask(row: int, rows: int, column: int, columns: int, width: int) -> int:
    first_column = ((1 << rows * width) - 1) // ((1 << width) - 1)
    return first_column * ((1 << columns) - 1) << row * width + column


class Grid:
    """One allocation's sectors. Each row counts as starting on a sector."""

    __slots__ = ("cells", "height", "pitch", "rows", "unit", "width")

    def __init__(self, rows: int, pitch: int, sector: int) -> None:
        self.rows, self.pitch = rows, pitch
        self.unit = ceil_div(pitch, ceil_div(pitch, sector))
        """The bytes that a sector stands for, which are fewer where short rows share sectors."""
        self.height = self.width = 0
        self.cells: dict[tuple[int, int], _Cell] = {}

    def pieces(self, top: int, bottom: int, left: int, right: int) -> list[tuple[tuple[int, int], int]]:
        """The cells that a rectangle touches, and its mask in each."""
        if not self.width:  # cells in the shape of the first access, so that most accesses touch one
            self.height = min(self.rows, max(bottom - top, _CELL_SECTORS // (right - left)))
            self.width = (right - left) * ceil_div(_CELL_SECTORS, self.height * (right - left))
        height, width = self.height, self.width
        (i, row), (j, column) = divmod(top, height), divmod(left, width)
        if row + bottom - top <= height and column + right - left <= width:
            return [((i, j), _mask(row, bottom - top, column, right - left, width))]
        found = []
        while top < bottom:
            i, row = divmod(top, height)
            rows = bottom - top if bottom - top < height - row else height - row
            at = left
            while at < right:
                j, column = divmod(at, width)
                columns = right - at if right - at < width - column else width - column
                found.append(((i, j), _mask(row, rows, column, columns, width)))
                at += columns
            top += rows
        return found


class L2Contents:
    def __init__(self, capacity: int) -> None:
        self.room = capacity
        self.batches: OrderedDict[Key, Batch] = OrderedDict()

    def touch(self, key: Key, write: bool) -> tuple[Batch, int, int]:
        """Makes the sectors the most recent. Returns their batch, the bytes that were absent, and the dirty
        bytes that left to make room."""
        batches = self.batches
        batch = batches.get(key)
        if batch is not None and batch.whole and not write:
            batches.move_to_end(key)
            return batch, 0, 0
        grid, top, bottom, left, right = key
        absent = (bottom - top) * (right - left) * grid.unit
        batch = Batch(key, absent)
        for index, mask in grid.pieces(top, bottom, left, right):
            cell = grid.cells.get(index)
            if cell is None:
                cell = grid.cells[index] = _Cell(index)
            elif cell.present & mask:
                absent -= self._take_over(cell, mask, batch)
            cell.present |= mask
            cell.owners[batch] = mask
            if write:
                cell.dirty |= mask
            batch.cells.append(cell)
        batches[key] = batch
        self.room -= absent
        written_back = 0
        while self.room < 0:
            written_back += self._evict()
        return batch, absent, written_back

    def peek(self, key: Key) -> int:
        """The bytes that are absent. Nothing changes."""
        grid, top, bottom, left, right = key
        sectors = (bottom - top) * (right - left)
        if grid.cells:
            for index, mask in grid.pieces(top, bottom, left, right):
                if cell := grid.cells.get(index):
                    sectors -= (cell.present & mask).bit_count()
        return sectors * grid.unit

    def restart(self) -> None:
        """Keeps the contents for a launch that starts its clock again."""
        for batch in self.batches.values():
            batch.ready = 0

    def _take_over(self, cell: _Cell, mask: int, heir: Batch) -> int:
        taken = 0
        for owner, owned in [entry for entry in cell.owners.items() if entry[1] & mask]:
            size = (owned & mask).bit_count() * heir.key[0].unit
            taken += size
            owner.size -= size
            owner.whole = False
            if owner.ready > heir.ready:
                heir.ready = owner.ready
            if owned & ~mask:
                cell.owners[owner] = owned & ~mask
            else:
                del cell.owners[owner]
                owner.cells.remove(cell)
            if not owner.size:
                del self.batches[owner.key]
        return taken

    def _evict(self) -> int:
        key, batch = self.batches.popitem(last=False)
        grid, dirty = key[0], 0
        self.room += batch.size
        for cell in batch.cells:
            mask = cell.owners.pop(batch)
            if cell.dirty:
                dirty += (cell.dirty & mask).bit_count()
            if cell.owners:
                cell.present ^= mask
                cell.dirty &= cell.present
            else:
                del grid.cells[cell.index]
        return dirty * grid.unit
