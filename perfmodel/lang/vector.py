"""The vector pipe's operations."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from perfmodel.base.errors import KernelFault, choices
from perfmodel.lang.base_core import BaseCore
from perfmodel.numerics.layouts import BLOCK_BYTES
from perfmodel.program.instructions import Loop, VectorFunction
from perfmodel.program.tiles import Tile
from perfmodel.program.units import Memory, Pipe


class VectorOps(BaseCore):
    def vector(
        self,
        name: str,
        compute: Callable[..., Any],
        dsts: Sequence[Tile],
        srcs: Sequence[Tile],
        loops: Sequence[Loop],
        *,
        repeats: int = 1,
    ) -> None:
        """One vector function, or `repeats` launches of one.

        `compute` takes an array for each of `srcs` and returns one for each of `dsts`. `loops` lists the
        register operations, from which the time follows.
        """
        for tile in (*dsts, *srcs):
            if tile.memory is not Memory.UB:
                raise KernelFault(f"{name} works in UB, but {tile.name} is in {tile.memory}")
            if tile.address % BLOCK_BYTES:
                raise KernelFault(f"misaligned: {name} uses {tile.name} from a byte that is no multiple of 32")
        known = self.chip.vector.ops
        for op in (op for loop in loops for op in (*loop.ops, *(loop.chain or ())) if op not in known):
            raise KernelFault(f"{self.chip.name} has no vector operation {op!r}. {choices(op, known)}")
        self._emit(
            VectorFunction, self._own(Pipe.V), name, tuple(dsts), tuple(srcs), compute, tuple(loops), repeats=repeats
        )

    def registers(self, tile: Tile) -> int:
        """The registers that a tile's elements fill."""
        return -(-tile.dtype.bytes(tile.size) // self.chip.vector.register_size)

    def fill(self, dst: Tile, value: float) -> None:
        """Ascend C's Duplicate."""
        held = dst.dtype.encode(np.array(value))
        self.vector("fill", lambda: held, [dst], [], [Loop(self.registers(dst), 0, 1, ())])
