"""Gathers the bytes that a function loads, or stores, into a tile for each buffer."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from perfmodel.ascendc.core import SourceCore
from perfmodel.ascendc.wire import Local, Pointer
from perfmodel.numerics.dtypes import Array
from perfmodel.program.patterns import Pattern, Stretch, line
from perfmodel.program.tiles import Tile


class _Part(NamedTuple):
    places: Array | slice
    pattern: Pattern


class Bytes:
    """An access belongs to the buffer in which it starts, so one that runs past the end is seen to."""

    def __init__(self, accesses: Sequence[Array]) -> None:
        self._accesses = sorted((places for places in accesses if len(places)), key=np.min)
        self._starts = np.array([places.min() for places in self._accesses])
        self._parts: dict[tuple[int, int], _Part] = {}

    def tiles(self, core: SourceCore) -> tuple[tuple[Tile, ...], list[Array | slice]]:
        """With the bytes of UB that each covers."""
        firsts: dict[int, Local] = {}
        at, known = 0, True
        while at < len(self._starts):
            local = core.operand(Pointer(int(self._starts[at]), "uint8"))
            assert isinstance(local, Local)
            if local.nbytes or known:  # neighbours outside every buffer share a tile
                firsts[at] = local
            known = local.nbytes > 0
            at = int(self._starts.searchsorted(local.address + max(1, local.nbytes)))
        parts = [self._part(first, stop) for first, stop in zip(firsts, [*firsts, at][1:], strict=True)]
        tiles = (core.spread(local, part.pattern) for local, part in zip(firsts.values(), parts, strict=True))
        return tuple(tiles), [part.places for part in parts]

    def _part(self, first: int, stop: int) -> _Part:
        if (first, stop) not in self._parts:
            places = np.flatnonzero(np.bincount(np.concatenate(self._accesses[first:stop])))
            low, high = int(places[0]), int(places[-1]) + 1
            pattern = Pattern(line(1), _stretches(places - low))
            self._parts[first, stop] = _Part(slice(low, high) if high - low == len(places) else places, pattern)
        return self._parts[first, stop]


def _stretches(places: Array) -> tuple[Stretch, ...]:
    """Runs of equal length at equal distances make one."""
    firsts = np.flatnonzero(np.diff(places, prepend=-2) > 1)
    stretches: list[Stretch] = []
    for start, length in zip(places[firsts].tolist(), np.diff(firsts, append=len(places)).tolist(), strict=True):
        if stretches and (last := stretches[-1]).length == length:
            stride = last.block_stride or start - last.offset
            if start == last.offset + last.blocks * stride:
                stretches[-1] = Stretch(last.offset, length, 1, last.blocks + 1, stride)
                continue
        stretches.append(Stretch(start, length, 1))
    return tuple(stretches)
