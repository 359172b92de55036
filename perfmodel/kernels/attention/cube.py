"""The AIC's two stages: S = Q K', and P V."""

from collections.abc import Iterator
from copy import copy

import perfmodel.lang as pl
from perfmodel.kernels.accumulator import Accumulator
from perfmodel.kernels.attention.blocks import SIDE, Blocks
from perfmodel.kernels.attention.tasks import Block, Step
from perfmodel.kernels.attention.tensors import Tensors
from perfmodel.kernels.links import FromCube, FromVectors, ToVectors
from perfmodel.kernels.overheads import on_scalar


class CubeStages:
    """Q and P stay in L1 whole. K and V stream through it, in strips of whole rows."""

    def __init__(self, core: pl.Core, t: Tensors, blocks: Blocks, ends: list[tuple[FromCube, FromCube]]) -> None:
        self.core, self.t, self.depth, self.strip = core, t, blocks.depth, blocks.strip
        self.overheads = blocks.problem.p.given_overheads
        type_, height, self.columns = t.q.dtype, blocks.block_q, pl.Span(0, t.o.shape[1]).tiles(SIDE)
        self.q = core.queue(pl.A1, (height, t.q.shape[1]), type_, blocks.q_slots, name="Q")
        self.kv = core.queue(pl.B1, blocks.strip * blocks.row, type_, blocks.kv_slots, name="K and V")
        self.p = core.queue(pl.A1, t.weights.shape, type_, blocks.p_slots, name="P", own_events=bool(t.weights.ring))
        self.l0a = core.queue(pl.A2, height * blocks.depth, type_, 2, name="L0A")
        self.l0b = core.queue(pl.B2, blocks.depth * SIDE, type_, 2, name="L0B")
        l0c = Accumulator(core, (height, SIDE), pl.float32, blocks.l0c_slots, unit_flag=False)
        self.l0c = [copy(l0c) for _ in self.columns]  # they share its slots
        self.scores = ToVectors(t.scores, core, [scores for scores, _ in ends])
        self.weights = FromVectors(t.weights, core)
        self.updates = ToVectors(t.updates, core, [updates for _, updates in ends])

    def open(self) -> None:
        self.weights.open()

    def close(self) -> None:
        self.scores.close()
        self.updates.close()

    def step(self, step: Step) -> None:
        for lead, trail in step.pairs():
            if lead:
                self._score(lead, step.core)
            if trail:
                self._weigh(trail, step.core)

    def _score(self, block: Block, place: pl.Span) -> None:
        on_scalar(self.core, self.overheads.step + block.first * self.overheads.tile)
        if block.first:
            assert block.rows
            slot = self.q.alloc()
            self.core.copy(slot, self.t.q[block.rows])
            self.q.enque(slot)
        q = self.q.deque() if block.first else self.q.held()
        with self.scores.matrix(place) as send:
            for keys in pl.Span(0, block.width).tiles(self.strip):
                k = self.kv.alloc().view((q.columns, self.strip))
                for at, run in _runs(block, keys):
                    self.core.copy(k[:, at], self.t.k[:, run])
                self.kv.enque(k)
                self.kv.deque()
                for depth in pl.Span(0, q.columns).tiles(self.depth):
                    self._multiply(q[: block.height, depth], [k[depth, : keys.size]], transpose=False)
                self.kv.free(k)
                with self.l0c[0].finished() as sums:
                    send(sums[: block.height, : keys.size], keys)
        if block.last:
            self.q.free(q)

    def _weigh(self, block: Block, place: pl.Span) -> None:
        p = self.p.alloc()[: block.height, : block.width]
        self.weights.fetch(place, p)
        self.p.enque(p)
        self.p.deque()
        self.weights.arrive()
        for keys in pl.Span(0, block.width).tiles(self.strip):
            v = self.kv.alloc().view((self.strip, self.t.v.shape[1]))
            for at, run in _runs(block, keys):
                self.core.copy(v[at], self.t.v[run])
            self.kv.enque(v)
            self.kv.deque()
            for depth in pl.Span(0, keys.size).tiles(self.depth):
                parts = [v[depth, columns] for columns in self.columns]
                self._multiply(p[:, keys.part(depth.start, depth.size)], parts, transpose=True)
            self.kv.free(v)
        self.weights.release()
        self.p.free(p)
        with self.updates.matrix(place) as send:
            for columns, l0c in zip(self.columns, self.l0c, strict=True):
                with l0c.finished() as sums:
                    send(sums[: block.height, : columns.size], columns)

    def _multiply(self, left: pl.Tile, rights: list[pl.Tile], transpose: bool) -> None:
        """Each product adds to an accumulator of its own."""
        a = self._to_l0(self.l0a, left, False)
        for right, l0c in zip(rights, self.l0c, strict=False):
            b = self._to_l0(self.l0b, right, transpose)
            l0c.mmad(a, b, last=False)
            self.l0b.free(b)
        self.l0a.free(a)

    def _to_l0(self, queue: pl.Queue, source: pl.Tile, transpose: bool) -> pl.Tile:
        tile = queue.alloc().view((source.rows, source.columns))
        self.core.copy(tile, source, transpose=transpose, by_rows=True)
        queue.enque(tile)
        queue.deque()
        return tile


def _runs(block: Block, keys: pl.Span) -> Iterator[tuple[pl.Span, pl.Span]]:
    """For each run that has some of these keys of the block: their place among them, and their rows of K."""
    before = 0
    for run in block.keys:
        start, stop = max(keys.start, before), min(keys.stop, before + run.size)
        if start < stop:
            yield pl.Span(start - keys.start, stop - start), run.part(start - before, stop - start)
        before += run.size
