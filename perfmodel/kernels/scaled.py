"""The tile loop of dequant and antiquant, in which each block of a matrix has its own scale."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby
from math import gcd, prod
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from pydantic import Field

import perfmodel.lang as pl
from perfmodel.kernels.tiling import refuse
from perfmodel.kernels.vector_common import Queues, Sizes, Slots, TilePlan

Granularity = Literal["per_tensor", "per_channel", "per_token", "per_group"]
GroupSize = Annotated[pl.Size, Field(multiple_of=32)]
KDim = Annotated[pl.Count, Field(le=1)]
DEFAULT_GROUP = 32


def has_registers(chip: pl.Chip) -> bool:
    return chip.vector.style == "register"


def refuse_given(p: pl.Params, names: str, reason: str) -> None:
    for name in names.split():
        if getattr(p, name) is not None:
            raise refuse(name, f"has no effect {reason}")


class Step(NamedTuple):
    """What the vector pipe has in hand for one tile."""

    core: pl.Core
    dst: pl.Tile
    src: pl.Tile
    factors: list[pl.Tile]
    """The scales, then any offsets."""
    scratch: list[pl.Tile]
    block: Sizes
    skip: Sizes
    """How far into its first block the tile starts."""
    scaled_columns: int
    scalars: tuple[pl.Array, ...] = ()
    """In place of `factors`, where the call is given them as numbers."""

    def spread(self, factors: pl.Array) -> pl.Array:
        """The factor of each element, in a shape that broadcasts."""
        for axis, (block, skip, size) in enumerate(zip(self.block, self.skip, self.src.shape, strict=True)):
            if block > 1 and factors.shape[axis] > 1:
                factors = factors.take((skip + np.arange(size)) // block, axis)
        return factors

    def vector(self, name: str, compute: Callable[..., pl.Array], loops: Sequence[pl.Loop], repeats: int = 1) -> None:
        """`compute` takes the source and the factors. What the call leaves in its scratch means nothing."""

        def function(*arrays: pl.Array) -> Any:
            result = compute(*arrays, *self.scalars)
            return (result, 0) if self.scratch else result

        self.core.vector(name, function, [self.dst, *self.scratch], [self.src, *self.factors], loops, repeats=repeats)


@dataclass(frozen=True)
class Scaled:
    src: pl.Tensor
    dst: pl.Tensor
    factors: Sequence[pl.Tensor]
    shape: Sizes
    """The matrix to work on: the corner of `src`, or its one row folded."""
    block: Sizes
    """The rows and columns that share a factor."""
    scaled_columns: int
    """Later columns have no factor."""

    def factor_shape(self, tile: Sizes) -> Sizes:
        """The most blocks that a tile can touch."""
        return tuple(
            1 if block >= length else pl.ceil_div(side + block - gcd(side, block), block)
            for side, block, length in zip(tile, self.block, self.shape, strict=True)
        )

    def slots(self, tile: Sizes, buffers: int, scratch: int) -> list[Slots]:
        """Factors that last for a whole strip of tiles have one buffer."""
        lasting = self.block[0] >= self.shape[0] if self._down else self.block[1] >= self.shape[1] > tile[1]
        count = (prod(self.factor_shape(tile)),)
        return [
            Slots("input", pl.VECIN, tile, self.src.dtype, buffers),
            Slots("output", pl.VECOUT, tile, self.dst.dtype, buffers),
            *(
                Slots(_queue(each), pl.VECIN, count, each.dtype, 1 if lasting else min(buffers, 2))
                for each in self.factors
            ),
            *([Slots("scratch", pl.VECCALC, (scratch,), pl.uint8)] if scratch else []),
        ]

    def record(self, plan: TilePlan, call: Callable[[Step], None]) -> None:
        @plan.on_cores
        def program(core: pl.Core, queues: Queues) -> None:
            inputs, outputs = queues["input"], queues["output"]
            factor_queues = [queues[_queue(tensor)] for tensor in self.factors]
            scratch = queues["scratch"].slots if "scratch" in queues else []

            @core.each(self._items(plan, core), key="tile")
            def work(item: _Item) -> None:
                a = inputs.alloc()
                for part, region in self._pieces(a.view(item.shape), self.src, item):
                    core.copy(part, region)
                inputs.enque(a)
                blocks = item.block_rows.size, item.block_columns.size
                for queue, tensor in zip(factor_queues, self.factors, strict=True) if item.first else ():
                    slot = queue.alloc()
                    region = (
                        tensor[item.block_rows, item.block_columns] if tensor.shape[1:] else tensor[item.block_columns]
                    )
                    core.copy(slot.view(blocks, pitch=blocks[1]), region)
                    queue.enque(slot)

                a, b = inputs.deque(), outputs.alloc()
                slots = [queue.deque() if item.first else queue.held() for queue in factor_queues]
                factors = [slot.view(blocks, pitch=blocks[1]) for slot in slots if all(blocks)]
                views = b.view(item.shape), a.view(item.shape)
                call(Step(core, *views, factors, scratch, self.block, item.skip, item.scaled_columns))
                outputs.enque(b)
                inputs.free(a)
                for queue, slot in zip(factor_queues, slots, strict=True) if item.last else ():
                    queue.free(slot)

                b = outputs.deque()
                for part, region in self._pieces(b.view(item.shape), self.dst, item):
                    core.copy(region, part)
                outputs.free(b)

    @property
    def _down(self) -> bool:
        """Tiles follow the long side of the blocks, so that one load of factors serves as many as it can."""
        return self.block[0] > 1

    @property
    def _folded(self) -> bool:
        return self.shape[0] > self.src.shape[0]

    def _items(self, plan: TilePlan, core: pl.Core) -> list["_Item"]:
        items = []
        for blocks, same in groupby(plan.tiles(core, self._down), self._blocks):
            run = list(same)
            for number, (rows, columns) in enumerate(run):
                shape, scaled = (rows.size, columns.size), columns.part(0, self.scaled_columns - columns.start).size
                skip = tuple(
                    span.start % block if touched.size > 1 else 0
                    for span, block, touched in zip((rows, columns), self.block, blocks, strict=True)
                )
                if self._folded:
                    pitch = self.shape[1]
                    columns = pl.Span(rows.start * pitch + columns.start, (rows.size - 1) * pitch + columns.size)
                    rows = pl.Span(0, 1)
                items.append(_Item(rows, columns, shape, *blocks, skip, scaled, number == 0, number == len(run) - 1))
        return items

    def _blocks(self, tile: tuple[pl.Span, ...]) -> tuple[pl.Span, pl.Span]:
        def touched(span: pl.Span, block: int, end: int) -> pl.Span:
            first, stop = span.start // block, pl.ceil_div(min(span.stop, end), block)
            return pl.Span(first, stop - first) if span.start < end else pl.Span(0, 0)

        return touched(tile[0], self.block[0], self.shape[0]), touched(tile[1], self.block[1], self.scaled_columns)

    def _pieces(self, tile: pl.Tile, tensor: pl.Tensor, item: "_Item") -> list[tuple[pl.Tile, pl.Region]]:
        """The two sides of each copy of a tile."""
        pitch = self.shape[1]
        if not self._folded:
            return [(tile, tensor[item.rows, item.columns])]
        if tile.columns == pitch:
            return [(tile.view(tile.size), tensor[0, item.columns])]
        return [(tile[row], tensor[0, item.columns.part(row * pitch, tile.columns)]) for row in range(tile.rows)]


class _Item(NamedTuple):
    rows: pl.Span
    columns: pl.Span
    shape: tuple[int, int]
    block_rows: pl.Span
    block_columns: pl.Span
    skip: Sizes
    scaled_columns: int
    first: bool
    """Of the tiles that use the same factors."""
    last: bool


def _queue(factor: pl.Tensor) -> str:
    return factor.name.removeprefix("input_")
