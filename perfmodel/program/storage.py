"""The contents of GM and of each core's memories, in a run with data. All of them are bytes."""

from collections.abc import Mapping

import numpy as np

from perfmodel.numerics.dtypes import Array
from perfmodel.program.spans import Origin
from perfmodel.program.tensors import POISON, Allocation, Region
from perfmodel.program.tiles import Tile
from perfmodel.program.units import Memory

View = Region | Tile
Arena = tuple[Memory, int]
"""A memory of an AI core; for UB, with the number of its AIV."""


def arena(tile: Tile, vector_core: int | None) -> Arena:
    """For an instruction of this AIV, or of the AIC."""
    owner = tile.buffer.vector_core if vector_core is None else vector_core
    return tile.memory, owner if tile.memory is Memory.UB else 0


class Arenas(dict[Arena, Array]):
    """The memories of one AI core. Each starts poisoned."""

    def __init__(self, sizes: Mapping[Memory, int]) -> None:
        super().__init__()
        self.sizes = sizes

    def __missing__(self, key: Arena) -> Array:
        return self.setdefault(key, np.full(self.sizes[key[0]], POISON, np.uint8))


class Storage:
    """What one core can reach."""

    def __init__(self, gm: Mapping[Allocation, Array], arenas: Mapping[Arena, Array], vector_core: int | None) -> None:
        self.gm, self.arenas, self.vector_core = gm, arenas, vector_core

    def read(self, view: View, origin: Origin) -> Array:
        """A matrix, even for a flat tile. It may share memory with the source."""
        return view.footprint(origin).read(self._bytes(view))

    def write(self, view: View, origin: Origin, values: Array) -> None:
        view.footprint(origin).write(self._bytes(view), values)

    def combine(self, view: View, origin: Origin, values: Array, function: np.ufunc) -> None:
        """Each element with what is there, which may be an earlier one of them."""
        footprint, memory = view.footprint(origin), self._bytes(view)
        if view.pattern and footprint.revisits:
            whole = len(memory) // values.itemsize * values.itemsize
            function.at(memory[:whole].view(values.dtype), footprint.offsets(), values)
        else:
            footprint.write(memory, function(footprint.read(memory), values))

    def move(self, dst: View, src: View, origin: Origin) -> None:
        """Between views of one shape and type."""
        dst.footprint(origin).copy(self._bytes(dst), src.footprint(origin), self._bytes(src))

    def _bytes(self, view: View) -> Array:
        return (
            self.gm[view.tensor.allocation] if isinstance(view, Region) else self.arenas[arena(view, self.vector_core)]
        )
