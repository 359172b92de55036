"""The bytes that an operand covers. The data, the sanitizer and L2 all go by this one description."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from perfmodel.base.arith import ceil_div
from perfmodel.numerics.dtypes import Array, DType, uint8
from perfmodel.numerics.layouts import pack_nibbles, unpack_nibbles
from perfmodel.program.patterns import Axis, Pattern, Stretch, offsets, reach

Rectangle = tuple[int, int, int, int]
"""The first and past-the-last row, and the same of the columns."""


class _Window(NamedTuple):
    """A part that NumPy can stride over."""

    place: tuple[slice, slice]
    shape: tuple[int, ...]
    offset: int
    strides: tuple[int, ...]
    run: np.dtype[np.void] | None
    """A row of a fractal as one item, since NumPy copies that twice as fast as a loop over its elements."""


class Footprint(NamedTuple):
    """A matrix in a memory of bytes. `start` counts elements from the memory's first byte."""

    start: int
    dtype: DType
    pattern: Pattern

    @property
    def bounds(self) -> tuple[int, int]:
        """Its first byte, and the one after its last."""
        first, end = reach(self.pattern)
        return (self.start + first) * self.dtype.bits // 8, self.dtype.bytes(self.start + end)

    @property
    def revisits(self) -> bool:
        """Whether its strides come back to some element."""
        return _revisits(self.pattern)

    def offsets(self) -> Array:
        """Of each element."""
        places: Array = self.start + offsets(self.pattern.rows)[:, None] + offsets(self.pattern.columns)
        return places

    def runs(self) -> Array:
        """The first and past-the-last byte of each contiguous run, in the order of their addresses."""
        byte, odd = divmod(self.start * self.dtype.bits, 8)
        return byte + _runs(self.pattern, self.dtype.bits, odd)

    def rectangles(self, pitch: int, unit: int = 1) -> list[Rectangle]:
        """What it touches of a memory that is cut into rows of `pitch` bytes, and those into columns of `unit`."""
        row, bit = divmod(self.start * self.dtype.bits, 8 * pitch)
        found = _rectangles(self.pattern, self.dtype.bits, bit, pitch, unit)
        return [(row + top, row + bottom, left, right) for top, bottom, left, right in found]

    def read(self, memory: Array) -> Array:
        """It may share the memory's bytes."""
        if _runs_down(self.pattern):
            return self._turned().read(memory).T
        if self.dtype.bits == 4:
            if pairs := self._pairs():
                return unpack_nibbles(pairs.read(memory), self.dtype)
            places = self.offsets()
            both = unpack_nibbles(memory[places // 2], self.dtype)
            return np.where(places % 2, both[:, 1::2], both[:, ::2])
        shape, windows = _windows(self.pattern, self.dtype.numpy.itemsize)
        if len(windows) == 1 and windows[0].run is not None:
            return self._strided(memory, windows[0]).view(windows[0].run).copy().view(self.dtype.numpy).reshape(shape)
        if len(windows) == 1:
            return self._strided(memory, windows[0]).reshape(shape)
        values = np.empty(shape, self.dtype.numpy)
        for window in windows:
            values[window.place].reshape(window.shape)[...] = self._strided(memory, window)
        return values

    def write(self, memory: Array, values: Array) -> None:
        """`values` has its shape. No other byte changes."""
        if _runs_down(self.pattern):
            self._turned().write(memory, values.T)
        elif self.dtype.bits != 4:
            _, windows = _windows(self.pattern, self.dtype.numpy.itemsize)
            if len(windows) > 1 and np.may_share_memory(values, memory):
                values = values.copy()
            for window in windows:
                target, part = self._strided(memory, window), values[window.place].reshape(window.shape)
                if window.run is not None:
                    target, part = target.view(window.run), np.ascontiguousarray(part, target.dtype).view(window.run)
                target[...] = part
        elif pairs := self._pairs():
            pairs.write(memory, pack_nibbles(values))
        else:
            places, codes = self.offsets(), values.astype(np.uint8) & 0xF
            for half, kept in enumerate((0xF0, 0x0F)):
                own = places % 2 == half
                memory[places[own] // 2] = memory[places[own] // 2] & kept | codes[own] << 4 * half

    def copy(self, memory: Array, source: "Footprint", source_memory: Array) -> None:
        """From a footprint of the same shape and type. 4-bit elements stay packed where the bytes line up."""
        if _runs_down(self.pattern) and _runs_down(source.pattern):
            self._turned().copy(memory, source._turned(), source_memory)
        elif self.dtype.bits == 4 and (pairs := self._pairs()) and (source_pairs := source._pairs()):
            pairs.write(memory, source_pairs.read(source_memory))
        else:
            self.write(memory, source.read(source_memory))

    def _turned(self) -> "Footprint":
        return Footprint(self.start, self.dtype, self.pattern.turned)

    def _pairs(self) -> "Footprint | None":
        """The same as bytes, if its 4-bit elements fill whole ones."""
        halved = None if self.start % 2 else _halved(self.pattern)
        return halved and Footprint(self.start // 2, uint8, halved)

    def _strided(self, memory: Array, window: _Window) -> Array:
        held = self.dtype.numpy
        return np.ndarray(window.shape, held, memory, self.start * held.itemsize + window.offset, window.strides)


@lru_cache(maxsize=4096)
def _revisits(pattern: Pattern) -> bool:
    places = offsets(pattern.rows)[:, None] + offsets(pattern.columns)
    return len(np.unique(places)) < places.size


def _contiguous(axis: Axis) -> bool:
    return any(each.stride == 1 and each.length > 1 for each in axis)


@lru_cache(maxsize=4096)
def _runs_down(pattern: Pattern) -> bool:
    """Whether neighbours in memory are neighbours in a column."""
    return _contiguous(pattern.rows) and not _contiguous(pattern.columns)


def _in_fractals(down: Stretch, across: Stretch) -> bool:
    return across.blocks > 1 and across.stride == 1 and down.stride == across.length > 1


@lru_cache(maxsize=4096)
def _windows(pattern: Pattern, itemsize: int) -> tuple[tuple[int, int], list[_Window]]:
    def placed(axis: Axis) -> Iterator[tuple[slice, Stretch]]:
        at = 0
        for each in axis:
            yield slice(at, at := at + each.blocks * each.length), each

    return pattern.shape, [
        _Window(
            (rows, columns),
            (down.blocks, down.length, across.blocks, across.length),
            (down.offset + across.offset) * itemsize,
            tuple(each * itemsize for each in (down.block_stride, down.stride, across.block_stride, across.stride)),
            np.dtype(f"V{across.length * itemsize}") if _in_fractals(down, across) else None,
        )
        for (rows, down), (columns, across) in product(placed(pattern.rows), placed(pattern.columns))
    ]


@lru_cache(maxsize=4096)
def _halved(pattern: Pattern) -> Pattern | None:
    rows, columns = pattern
    if any((r.offset | r.stride | r.block_stride) % 2 for r in rows) or any(
        (c.offset | c.length | c.block_stride) % 2 or c.stride != 1 for c in columns
    ):
        return None
    return Pattern(
        tuple(Stretch(r.offset // 2, r.length, r.stride // 2, r.blocks, r.block_stride // 2) for r in rows),
        tuple(Stretch(c.offset // 2, c.length // 2, 1, c.blocks, c.block_stride // 2) for c in columns),
    )


@lru_cache(maxsize=4096)
def _runs(pattern: Pattern, bits: int, first_bit: int) -> Array:
    rows, columns = pattern.turned if _runs_down(pattern) else pattern
    across = offsets(columns)
    row = _merged(across, across + 1)
    ends = first_bit + bits * (offsets(rows)[:, None, None] + row).reshape(-1, 2)
    return _merged(ends[:, 0] // 8, -(-ends[:, 1] // 8))


def _merged(starts: Array, stops: Array) -> Array:
    """The ranges in order, with those that meet joined."""
    order = starts.argsort()
    starts, stops = starts[order], np.maximum.accumulate(stops[order])
    gaps = np.flatnonzero(starts[1:] > stops[:-1])
    return np.column_stack((np.r_[starts[:1], starts[gaps + 1]], np.r_[stops[gaps], stops[-1:]]))


@lru_cache(maxsize=4096)
def _rectangles(pattern: Pattern, bits: int, first_bit: int, pitch: int, unit: int) -> list[Rectangle]:
    strips: list[Rectangle] = []
    for start, stop in (first_bit // 8 + _runs(pattern, bits, first_bit % 8)).tolist():
        while start < stop:
            row, left = divmod(start, pitch)
            rows, right = (
                (1, min(pitch, left + stop - start))
                if left or stop - start < pitch
                else ((stop - start) // pitch, pitch)
            )
            start += (rows - 1) * pitch + right - left
            left, right = left // unit, ceil_div(right, unit)
            if strips and strips[-1][0] == row and strips[-1][3] >= left:  # two runs meet in one unit
                left = strips.pop()[2]
            strips.append((row, row + rows, left, right))
    stacked: dict[tuple[int, int, int], int] = {}
    for top, bottom, left, right in strips:
        stacked[bottom, left, right] = stacked.pop((top, left, right), top)
    return [(top, bottom, left, right) for (bottom, left, right), top in stacked.items()]
