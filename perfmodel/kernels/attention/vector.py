"""An AIV's two stages, the online softmax and the update of the output, and the merge of split keys."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

import perfmodel.lang as pl
from perfmodel.kernels.attention.blocks import Blocks
from perfmodel.kernels.attention.tasks import Block, Step, Task
from perfmodel.kernels.attention.tensors import Tensors
from perfmodel.kernels.float32 import fused_in_float32, settle
from perfmodel.kernels.links import Chunk, FromCube, ToCube, loaded, rows_an_aiv, stored

MASKED = -(2.0**100)  # finite, so that a split in which a row sees no key gives no NaN


class _Running(NamedTuple):
    """For each row, after one block."""

    top: pl.Tile
    """The largest score."""
    total: pl.Tile
    """Of the weights."""
    decay: pl.Tile
    """What the block's new largest score makes of the earlier weights."""


class VectorStages:
    def __init__(self, core: pl.Core, which: int, t: Tensors, blocks: Blocks) -> None:
        self.core, self.t, self.blocks, self.scale = core, t, blocks, blocks.problem.scale
        height = rows_an_aiv(core.chip, blocks.block_q)
        inbox = core.queue(pl.VECIN, blocks.chunk_elements, pl.float32, 2, name="S and P V") if t.scores.ring else None
        self.scores, self.updates = (FromCube(link, core, which, inbox) for link in (t.scores, t.updates))
        self.outbox = core.queue(pl.VECOUT, blocks.output_bytes, pl.uint8, 2, name="P and O")
        self.sums = core.buffer(pl.VECCALC, (height, blocks.problem.v_head_dim), pl.float32, name="O")
        statistics = core.buffer(pl.VECCALC, (3 * blocks.link_slots + 1, height), pl.float32, name="row statistics")
        self.queries, *columns = (statistics[at].view((height, 1), pitch=1) for at in range(statistics.rows))
        self.running = [_Running(*columns[at : at + 3]) for at in range(0, len(columns), 3)]
        self.leading, self.trailing = core.cycle(len(self.running)), core.cycle(len(self.running))
        if t.parts:
            self.logs = core.queue(pl.VECOUT, (blocks.chunk_rows(self.sums.columns), 1), pl.float32, name="log totals")
        if blocks.problem.p.causal:
            self.keys = core.buffer(pl.VECCALC, (1, blocks.block_kv), pl.float32, name="key numbers")

    def open(self, p_slots: Sequence[pl.Tile]) -> None:
        self.weights = ToCube(self.t.weights, self.core, p_slots)
        self.scores.open()
        self.updates.open()
        if self.blocks.problem.p.causal:
            self._number(self.keys, 0, self.keys.size)

    def close(self) -> None:
        self.weights.close()

    def step(self, step: Step) -> None:
        for lead, trail in step.pairs():
            if lead:
                self._softmax(lead, step.core)
            if trail:
                self._update(trail, step.core)

    def _softmax(self, block: Block, place: pl.Span) -> None:
        turn, height = self.leading.next(), self.blocks.chunk_rows(self.blocks.block_kv)
        with self.weights.matrix(place) as weights:
            for chunk in self.scores.chunks(place, (block.height, block.width), height):
                s = chunk.tile
                now, before = (_Running(*(each[chunk.own] for each in self.running[at])) for at in (turn, turn - 1))
                if block.seen is not None:
                    self._mask(chunk, block.seen)
                with stored(self.core, self.outbox, weights[chunk.rows, : block.width]) as p:
                    if block.first:
                        self._fused("exp", [p, s, now.top], self._powers, s)
                    else:
                        self._fused("exp", [p, s, now.top, now.decay], self._powers, s, before.top)
                self.blocks.problem.p.given_overheads.on_vectors(self.core, s, s.size, s.rows)
                earlier = () if block.first else (before.total, now.decay)
                self._fused("sum", [now.total], _total, s, *earlier)

    def _powers(self, s: Any, *earlier: Any) -> tuple[Any, ...]:
        top = s.max(axis=-1, keepdims=True)
        top = np.maximum(top, *earlier) if earlier else top
        powers = np.exp((s - top) * self.scale)
        return powers, powers, top, *(np.exp((each - top) * self.scale) for each in earlier)

    def _mask(self, chunk: Chunk, seen: int) -> None:
        def masked(s: Any, keys: Any, queries: Any) -> Any:
            return np.where(keys < queries + seen, s, MASKED)

        queries = self.queries[chunk.own]
        self._number(queries, chunk.rows.start, self.blocks.problem.p.q_len)
        self._fused("mask", [chunk.tile], masked, chunk.tile, self.keys[:, : chunk.tile.columns], queries)

    def _number(self, tile: pl.Tile, first: int, period: int) -> None:
        """CreateVecIndex. Where a task has several heads, the numbers start again with each."""
        numbers = (first + np.arange(tile.size)) % period
        loop = pl.Loop(self.core.registers(tile), 0, 1, ("adds",))
        self.core.vector("numbers", lambda: numbers, [tile], [], [loop])
        settle(self.core)

    def _update(self, block: Block, place: pl.Span) -> None:
        running, width = self.running[self.trailing.next()], self.sums.columns
        for chunk in self.updates.chunks(place, (block.height, width), self.blocks.chunk_rows(width)):
            sums, now = self.sums[chunk.own], _Running(*(each[chunk.own] for each in running))
            sources = (chunk.tile,) if block.first else (chunk.tile, sums, now.decay)
            if not block.last:
                self._fused("update", [sums], _updated, *sources)
                continue
            assert block.rows
            rows, parts = block.rows.part(chunk.rows.start, chunk.rows.size), self.t.parts
            target = parts.outputs[rows, block.split] if parts and block.split else self.t.o[rows]
            with stored(self.core, self.outbox, target) as o:
                self._fused("divide", [o], lambda total, *own: _updated(*own) / total, now.total, *sources)
            if parts and block.split:
                with stored(self.core, self.logs, parts.logs[rows, block.split]) as log:
                    self._fused("log", [log], lambda top, total: top * self.scale + np.log(total), now.top, now.total)

    def _fused(self, name: str, dsts: list[pl.Tile], function: Callable[..., Any], *srcs: pl.Tile) -> None:
        fused_in_float32(self.core, name, dsts, function, *srcs)


def _total(powers: Any, *earlier: Any) -> Any:
    total = powers.sum(axis=-1, keepdims=True)
    return total + np.multiply(*earlier) if earlier else total


def _updated(update: Any, *earlier: Any) -> Any:
    return update + np.multiply(*earlier) if earlier else update


def split_rows(tasks: list[Task]) -> list[tuple[pl.Span, int]]:
    """Each row whose keys are split, and among how many tasks."""
    return [(row, task.splits) for task in tasks if task.split == 1 for row in task.rows.tiles(1)]


def merge(core: pl.Core, t: Tensors, rows: list[tuple[pl.Span, int]]) -> None:
    """A row is the mean of its splits' outputs, each weighted by its total."""
    assert t.parts
    core.sync_all()
    core.reset()
    core.phase("merge")
    parts, (_, splits, width), share = t.parts, t.parts.outputs.shape, core.share(len(rows))
    outputs = core.queue(pl.VECIN, (splits, width), pl.float32, 2, name="outputs")
    logs = core.queue(pl.VECIN, (1, splits), pl.float32, 2, name="log totals")
    merged = core.queue(pl.VECOUT, (1, width), t.o.dtype, 2, name="O")

    def shares(logs: Any) -> Any:
        totals = np.exp(logs - logs.max())
        return totals / totals.sum()

    @core.each(rows[share.start : share.stop], key="merge")
    def one_row(item: tuple[pl.Span, int]) -> None:
        row, count = item
        with (
            loaded(core, logs, parts.logs[row, :count]) as weights,
            loaded(core, outputs, parts.outputs[row, :count]) as values,
        ):
            fused_in_float32(core, "shares", [weights], shares, weights)
            column = weights.view((count, 1), pitch=1)
            with stored(core, merged, t.o[row]) as o:
                fused_in_float32(
                    core, "merge", [o], lambda values, shares: (values * shares).sum(axis=0), values, column
                )
