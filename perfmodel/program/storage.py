"""The contents of GM and of each core's memories, in a run with data."""

from collections.abc import Mapping

import numpy as np

from perfmodel.numerics.dtypes import Array
from perfmodel.numerics.layouts import pack_nibbles, unpack_nibbles
from perfmodel.program.spans import Origin
from perfmodel.program.tensors import Region, Tensor
from perfmodel.program.tiles import Tile
from perfmodel.program.units import Memory

POISON = 0xFF  # NaN in every wide float and in e8m0, so that a read of unwritten memory shows


def poisoned(tensor: Tensor) -> Array:
    rows, columns = tensor.matrix
    held = tensor.dtype.numpy
    code = 0xF if tensor.dtype.bits == 4 and not tensor.dtype.is_integer else POISON
    return np.full((rows, columns * held.itemsize), code, np.uint8).view(held)


class Storage:
    """What one core can reach. GM holds logical matrices; on-chip memories hold bytes at their addresses."""

    def __init__(
        self, gm: Mapping[str, Array], arenas: Mapping[tuple[Memory, int], Array], vector_core: int | None
    ) -> None:
        self.gm = gm
        self.arenas = arenas
        self.vector_core = vector_core

    def read(self, view: Region | Tile, origin: Origin) -> Array:
        """A matrix, even for a flat tile. It may share memory with the source."""
        if isinstance(view, Region):
            return self.gm[view.name][view.slices(origin)]
        stored = self._stored(view)
        if view.dtype.bits == 4:
            stored = unpack_nibbles(stored, view.dtype)[:, view.start % 2 :][:, : view.stored[1]]
        return stored.T if view.buffer.transposed and not view.flat else stored

    def write(self, view: Region | Tile, origin: Origin, values: Array) -> None:
        if isinstance(view, Region):
            self.gm[view.name][view.slices(origin)] = values
            return
        stored = self._stored(view)
        values = values.T if view.buffer.transposed and not view.flat else values
        if view.dtype.bits == 4:
            first, width = view.start % 2, view.stored[1]
            if first or width % 2:
                merged = unpack_nibbles(stored, view.dtype)
                merged[:, first : first + width] = values
                values = merged
            values = pack_nibbles(values)
        stored[...] = values

    def move(self, dst: Region | Tile, src: Region | Tile, origin: Origin) -> None:
        """Between views of one shape and type. 4-bit elements stay packed where the bytes line up."""
        if isinstance(dst, Tile) and isinstance(src, Tile) and _lines_up(dst, src):
            self._stored(dst)[...] = self._stored(src)
        else:
            self.write(dst, origin, self.read(src, origin))

    def _stored(self, tile: Tile) -> Array:
        owner = tile.buffer.vector_core if self.vector_core is None else self.vector_core
        arena = self.arenas[tile.memory, owner if tile.memory is Memory.UB else 0]
        lines, width = tile.stored
        pitch = tile.dtype.bytes(tile.pitch)
        if tile.dtype.bits == 4:
            return np.ndarray((lines, (tile.start % 2 + width + 1) // 2), np.uint8, arena, tile.address, (pitch, 1))
        held = tile.dtype.numpy
        return np.ndarray((lines, width), held, arena, tile.address, (pitch, held.itemsize))


def _lines_up(a: Tile, b: Tile) -> bool:
    same_order = a.buffer.transposed == b.buffer.transposed and a.flat == b.flat
    return same_order and not (a.start | b.start | a.stored[1]) % 2
