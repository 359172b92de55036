"""What the AIVs make of finished sums: they add the parts of a split k, scale, activate, and store."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

import perfmodel.lang as pl
from perfmodel.kernels.float32 import ACTIVATIONS, settle, temporaries
from perfmodel.kernels.links import FromCube, Link, chunk_rows, loaded, rows_an_aiv, stored
from perfmodel.kernels.matmul.params import ProductParams
from perfmodel.kernels.matmul.pieces import Spot
from perfmodel.kernels.matmul.tensors import Tensors
from perfmodel.kernels.tiling import FRACTAL

CHUNK = 4096  # the elements that an AIV works on at once
_LANES = 64


class Target(NamedTuple):
    """A block of C, and where its scales are."""

    block: pl.Block
    b_scale: pl.Span | None
    """Their row."""

    @classmethod
    def of(cls, p: ProductParams, spot: Spot) -> "Target":
        return cls(spot.block, pl.Span(spot.matrix, 1) if p.scales else None)

    def part(self, rows: pl.Span, columns: pl.Span) -> "Target":
        own = (span.part(part.start, part.size) for span, part in zip(self.block, (rows, columns), strict=True))
        return Target(pl.Block(*own), self.b_scale)


class Finisher:
    """Declares an AIV's queues for chunks of `shape`."""

    def __init__(self, core: pl.Core, p: ProductParams, t: Tensors, shape: tuple[int, int]) -> None:
        self.core, self.p, self.t = core, p, t
        self.out = core.queue(pl.VECOUT, shape, t.c.dtype, 2, name=t.c.name)
        shapes: dict[str, tuple[int | tuple[int, int], pl.DType]] = {}
        if t.b_scale and p.scales:
            shapes["column scales"] = shape[1], pl.float32
        if t.a_scale and p.scales:
            shapes["row scales"] = shape[0], pl.float32
        if t.residual:
            shapes["residual"] = shape, t.residual.dtype
        self.queues = {name: core.queue(pl.VECIN, *own, 2, name=name) for name, own in shapes.items()}
        for each in temporaries(core.chip, shape):
            core.buffer(each.position, (each.shape[0], each.shape[1]), each.dtype, name=each.name)

    def __call__(self, sums: Sequence[pl.Tile], target: Target) -> None:
        p, t, (rows, columns) = self.p, self.t, target.block
        with ExitStack() as stack:

            def load(name: str, region: pl.Region) -> pl.Tile:
                return stack.enter_context(loaded(self.core, self.queues[name], region))

            scales = (
                [load("column scales", t.b_scale.matrix[target.b_scale, columns])]
                if t.b_scale and target.b_scale
                else []
            )
            if t.a_scale and p.scales:
                every_row = t.a_scale.tensor.view(t.c.shape[0])
                scales.append(load("row scales", every_row[rows]).view((rows.size, 1), pitch=1))
            residual = [load("residual", t.residual[rows, columns])] if t.residual else []

            def finished(*values: Any) -> Any:
                total = reduce(np.add, values[: len(sums)])
                if not t.c.dtype.is_integer:
                    total = reduce(np.multiply, values[len(sums) :][: len(scales)], total.astype(pl.float32))
                if residual:
                    total = total + values[-1].astype(pl.float32)
                return (ACTIVATIONS[p.epilogue](total) if p.epilogue in ACTIVATIONS else total).astype(t.c.dtype)

            with stored(self.core, self.out, t.c[rows, columns]) as c:
                self.core.fused(c, finished, *sums, *scales, *residual, name=p.epilogue.replace("none", "sum"))
                settle(self.core)
                if p.has_epilogue:
                    p.given_overheads.on_vectors(self.core, c, c.size, c.rows)


class Epilogue:
    """Finishes the blocks that the AIC sends, a chunk at a time."""

    def __init__(self, core: pl.Core, which: int, p: ProductParams, t: Tensors, link: Link) -> None:
        rows, columns = link.shape
        self.height = min(chunk_rows(CHUNK, columns), rows_an_aiv(core.chip, rows))
        inbox = core.queue(pl.VECIN, (self.height, columns), link.type, 2, name="sums") if link.ring else None
        self.end = FromCube(link, core, which, inbox)
        self.finish = Finisher(core, p, t, (self.height, columns))

    def __call__(self, target: Target, place: pl.Span) -> None:
        rows, columns = target.block
        for chunk in self.end.chunks(place, (rows.size, columns.size), self.height):
            self.finish([chunk.tile], target.part(chunk.rows, pl.Span(0, columns.size)))


class _Sum(NamedTuple):
    target: Target
    parts: pl.Span
    within: pl.Block
    """The parts' own rows and columns."""


class Reduction:
    """After a barrier of all cores, the AIVs share the blocks whose k was split."""

    def __init__(
        self, p: ProductParams, t: Tensors, partial: pl.Tensor, sums: list[tuple[Spot, pl.Span]], launch: pl.Launch
    ) -> None:
        self.p, self.t, self.partial = p, t, partial
        assert launch.cores
        cores, at_once = launch.cores * launch.chip.vector_cores_per_cube, launch.chip.memories.ub // 16
        self.most = max(parts.size for _, parts in sums)
        width = min(partial.shape[2], max(1, at_once // self.most // _LANES) * _LANES)
        lines = sum(rows.size * pl.ceil_div(columns.size, width) for (_, (rows, columns)), _ in sums)
        room = at_once // max(4, self.most) // pl.round_up(width, FRACTAL)
        self.shape = max(1, min(room, partial.shape[1], pl.ceil_div(lines, cores))), width
        self.items = [
            _Sum(Target.of(p, spot).part(rows, columns), parts, pl.Block(rows, columns))
            for spot, parts in sums
            for rows in pl.Span(0, spot.block.rows.size).tiles(self.shape[0])
            for columns in pl.Span(0, spot.block.columns.size).tiles(width)
        ]

    def record(self, core: pl.Core) -> None:
        core.reset()
        core.phase("reduce")
        (height, width), partial = self.shape, self.partial
        queue = core.queue(pl.VECIN, (self.most * height, width), partial.dtype, 2, name="parts")
        finish = Finisher(core, self.p, self.t, self.shape)

        @core.each(self.items[core.index :: core.count], key="reduce")
        def add(item: _Sum) -> None:
            slot, (rows, columns) = queue.alloc(), item.within
            tiles = [slot[pl.Span(at * height, rows.size), : columns.size] for at in range(item.parts.size)]
            for tile, part in zip(tiles, item.parts.tiles(1), strict=True):
                core.copy(tile, partial[part, rows, columns])
            queue.enque(slot)
            queue.deque()
            finish(tiles, item.target)
            queue.free(slot)
