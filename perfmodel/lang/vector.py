"""The vector pipe, given any function and the register operations that it takes."""

from collections.abc import Callable, Sequence
from typing import Any

from perfmodel.base.arith import ceil_div
from perfmodel.base.errors import KernelFault, choices
from perfmodel.chip.rules import VECTOR_CALLS
from perfmodel.lang.banking import of_function
from perfmodel.lang.base_core import BaseCore
from perfmodel.lang.queues import Queue
from perfmodel.numerics.dtypes import DType, dtype
from perfmodel.numerics.layouts import BLOCK_BYTES
from perfmodel.program.tensors import Region, Tensor
from perfmodel.program.tiles import Tile
from perfmodel.program.units import Memory, Pipe
from perfmodel.program.work import Loop, VectorFunction


class VectorPipe(BaseCore):
    def vector(
        self,
        name: str,
        compute: Callable[..., Any],
        dsts: Sequence[Tile],
        srcs: Sequence[Tile],
        loops: Sequence[Loop],
        *,
        repeats: int = 1,
        calls: Sequence[tuple[str, DType]] | None = None,
    ) -> None:
        """One vector function, or `repeats` launches of one.

        `compute` takes an array for each of `srcs` and returns one for each of `dsts`. `loops` lists the
        register operations, from which the time follows. For a function that works element by element, `calls`
        may list its Ascend C calls and their types, such as `("add", pl.float16)`, to hold it to the chip's rules.
        """
        named = None if calls is None else [(str(call).lower(), dtype(type_)) for call, type_ in calls]
        if unknown := next((call for call, _ in named or () if call not in VECTOR_CALLS.split()), None):
            raise KernelFault(f"there is no vector call {unknown!r}. {choices(unknown, VECTOR_CALLS.split())}")
        self._function(VectorFunction, name, compute, dsts, srcs, loops, named, repeats=repeats)

    def _function(
        self,
        kind: type[VectorFunction],
        name: str,
        compute: Callable[..., Any],
        dsts: Sequence[Tile],
        srcs: Sequence[Tile],
        loops: Sequence[Loop],
        calls: Sequence[tuple[str, DType]] | None,
        repeats: int = 1,
        masked: bool = False,
    ) -> None:
        self._require_ub(name, *dsts, *srcs)
        if not dsts or not loops or repeats < 1 or any(min(loop[:3]) < 0 for loop in loops):
            raise KernelFault(f"{name} needs a destination and a loop, and no count can be negative")
        if masked and any(dst.pattern and dst.repeat(0).footprint().revisits for dst in dsts):
            raise KernelFault(f"{name} writes several blocks of one repeat to the same place, in no known order")
        known = self.chip.vector.ops
        if op := next((op for loop in loops for op in (*loop.ops, *(loop.chain or ())) if op not in known), None):
            raise KernelFault(f"{self.chip.name} has no vector operation {op!r}. {choices(op, known)}")
        loops = tuple(Loop(*loop[:3], tuple(loop.ops), tuple(loop.chain or ()) or None) for loop in loops)
        fields = name, tuple(dsts), tuple(srcs), compute, loops, None if calls is None else tuple(dict.fromkeys(calls))
        banking = of_function(self.chip, dsts, srcs, loops, by_element=calls is not None and kind is VectorFunction)
        self._emit(kind, self._own(Pipe.V), *fields, repeats=repeats, masked=masked, banking=banking)

    def registers(self, tile: Tile) -> int:
        """The registers that a tile's elements fill."""
        return ceil_div(tile.dtype.bytes(tile.size), self.chip.vector.register_size)

    def _require_ub(self, name: str, *tiles: object) -> None:
        for tile in tiles:
            if not isinstance(tile, Tile):
                raise KernelFault(f"{name} works on tiles in UB, not on {not_a_tile(tile)}")
            if tile.memory is not Memory.UB:
                raise KernelFault(f"{name} works in UB, but {tile.name} is in {tile.memory}")
            if tile.start * tile.dtype.bits % (8 * BLOCK_BYTES) and not (tile.pattern and tile.pattern.scattered):
                raise KernelFault(f"misaligned: {name} uses {tile.name} from a byte that is no multiple of 32")


def not_a_tile(given: object) -> str:
    if isinstance(given, Queue):
        return f"queue {given.name}; take a tile from it with alloc or deque"
    if isinstance(given, Region | Tensor):
        return f"{given.name} in GM; copy it in first"
    return f"a value of type {type(given).__name__}"
