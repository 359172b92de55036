"""Cuts an on-chip memory into cells: sets of bytes that no access of the program tells apart.

Two accesses overlap exactly when they share a cell, and most cover only a few, however large they are.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from perfmodel.numerics.dtypes import Array
from perfmodel.program.tiles import Tile


class Footprint(NamedTuple):
    """Runs of bytes."""

    address: int
    runs: int
    length: int
    pitch: int

    @classmethod
    def of(cls, tile: Tile) -> "Footprint":
        count, width = tile.stored
        length = tile.dtype.bytes(width + (tile.dtype.bits == 4 and tile.start % 2))
        pitch = tile.dtype.bytes(tile.pitch)
        if count <= 1 or pitch == length:
            return cls(tile.address, 1, count * length, 0)
        return cls(tile.address, count, length, pitch)

    @property
    def end(self) -> int:
        return self.address + (self.runs - 1) * self.pitch + self.length


def overlap(a: Tile, b: Tile) -> bool:
    """Whether two tiles of one TPipe share a byte."""
    if a.buffer is not b.buffer or not a.size or not b.size:
        return False
    first, second = Footprint.of(a), Footprint.of(b)
    if first.end <= second.address or second.end <= first.address:
        return False
    return first.address == second.address or _interleaved_overlap(first, second)


@lru_cache(maxsize=4096)
def _interleaved_overlap(first: Footprint, second: Footprint) -> bool:
    own, other = cut([first, second])
    return not set(own).isdisjoint(other)


def cut(footprints: Sequence[Footprint]) -> list[list[int]]:
    """The cells of each footprint. A cell is known by its first byte."""
    starts = [footprint.address + footprint.pitch * np.arange(footprint.runs) for footprint in footprints]
    stops = [start + footprint.length for start, footprint in zip(starts, footprints, strict=True)]
    edges = np.unique(np.concatenate(starts + stops))
    covered = [_ranges(*edges.searchsorted(ends)) for ends in zip(starts, stops, strict=True)]
    labels, unused = np.zeros(len(edges), np.int64), 1
    for pieces in covered:  # each footprint splits the cells that it covers in part
        labels[pieces] = unused + np.unique(labels[pieces], return_inverse=True)[1]
        unused += len(pieces)
    _, first, cell = np.unique(labels, return_index=True, return_inverse=True)
    first_bytes = edges[first][cell]
    return [np.unique(first_bytes[pieces]).tolist() for pieces in covered]


def _ranges(starts: Array, stops: Array) -> Array:
    """Each `range(start, stop)`, end to end."""
    lengths = stops - starts
    joined: Array = np.repeat(stops - lengths.cumsum(), lengths) + np.arange(lengths.sum())
    return joined
