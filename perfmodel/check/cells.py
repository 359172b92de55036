"""Cuts an on-chip memory into cells: sets of bytes that no access of the program tells apart.

Two accesses overlap exactly when they share a cell, and most cover only a few, however large they are.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from perfmodel.numerics.dtypes import Array
from perfmodel.program.footprints import Footprint
from perfmodel.program.tiles import Tile


def overlap(a: Tile, b: Tile) -> bool:
    """Whether two tiles of one core share a byte."""
    own, other = a.buffer, b.buffer
    apart = not (own.raw or other.raw) and (own.name, own.address) != (other.name, other.address)
    if apart or own.memory is not other.memory or not a.size or not b.size:
        return False
    return _overlap(a.footprint(), b.footprint())


@lru_cache(maxsize=4096)
def _overlap(first: Footprint, second: Footprint) -> bool:
    (start, end), (other_start, other_end) = first.bounds, second.bounds
    if end <= other_start or other_end <= start:
        return False
    own, other = cut([first, second])
    return not set(own).isdisjoint(other)


def cut(footprints: Sequence[Footprint]) -> list[list[int]]:
    """The cells of each footprint. A cell is known by its first byte."""
    runs = [footprint.runs() for footprint in footprints]
    edges = np.unique(np.concatenate(runs))
    covered = [_ranges(*edges.searchsorted(own.T)) for own in runs]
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
