"""The parts that every loop style is made of."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import pairwise
from typing import ClassVar

import perfmodel.lang as pl
from perfmodel.kernels.block_mmad.arguments import Panels, Policy, Product, Task
from perfmodel.kernels.block_mmad.buffers import Buffers
from perfmodel.kernels.block_mmad.feed import ConvertedFeed, Feed, Feeds, padded_k, view


class MainLoop(ABC):
    """One product of one block, through all its steps. `last` says that it completes the block's sums."""

    scale_slots: ClassVar[int | None] = None
    """In L1. By default as many as the operand has."""
    banks: ClassVar[tuple[int, int]] = (0, 0)
    """Of A and of B, in L1."""
    rewinds: ClassVar[bool] = False
    """Each block's strips start from slot 0."""

    def __init__(
        self, core: pl.Core, buffers: Buffers, policy: Policy, product: Product, task: Task, panels: Panels, last: bool
    ) -> None:
        self.core, self.buffers, self.policy = core, buffers, policy
        self.product, self.task, self.bias, self.last = product, task, panels.bias, last
        self.steps = _steps(product, panels.a[0].columns, task.first_k)
        self.feeds = self._feeds(panels)
        self.following = self._feeds(Panels.of(product, task.following)) if task.following else None
        for feed in (*self.feeds.a, *self.feeds.b):
            if task.inherits[feed.side]:
                feed.inherit()
            elif task.preloaded and len(buffers.l1[feed.side]) > 1:
                feed.loaded = 1

    @abstractmethod
    def run(self) -> None: ...

    @abstractmethod
    def load_order(self, feeds: Feeds) -> list[list[Feed]]:
        """The groups in which loads that fall due together are issued."""

    def load(self, step: int) -> None:
        """GM to L1: whatever this step needs that has not been loaded."""
        self._load_due(self.feeds, (step, step))
        if self.bias and step == 0:
            slot = self.buffers.l1_bias.alloc()
            self.core.copy(slot, self.bias)
            self.buffers.l1_bias.enque(slot)

    def load_ahead(self, step: int) -> None:
        """The next strip, where there is a second slot. After the last strip comes the next block's first."""
        data = self.feeds.data
        self._load_due(self.feeds, [feed.next_strip if len(feed.queue) > 1 else step for feed in data])
        if self.following:
            ends = (len(feed.queue) > 1 and feed.on_last_strip and not self.task.bequeaths[feed.side] for feed in data)
            self._load_due(self.following, [0 if end else -1 for end in ends])

    def issue(self, feeds: list[Feed]) -> None:
        """The next load of each."""
        for together in [feeds] if self.policy.shared_signals else [[feed] for feed in feeds]:
            slots = [feed.queue.alloc() for feed in together]
            for feed, slot in zip(together, slots, strict=True):
                feed.copy_in(slot)
            for feed, slot in zip(together, slots, strict=True):
                feed.queue.enque(slot)

    def multiply(self, step: int) -> None:
        """L1 to L0, and the Mmad."""
        width = padded_k(len(self.steps[step]), self.product.a.dtype)
        if self.policy.step_cycles:
            self.core.scalar(self.policy.step_cycles)
        for together in [self.feeds] if self.policy.shared_signals else [[side] for side in self.feeds]:
            self._load_l0(together, step, width)
        self._mmad(step, width)

    def _feeds(self, panels: Panels) -> Feeds:
        sides, buffers = [], self.buffers
        for side, (operand, (data, *scales)) in enumerate(((self.product.a, panels.a), (self.product.b, panels.b))):
            if operand.link:
                assert buffers.from_vectors and panels.core
                feeds: list[Feed] = [
                    ConvertedFeed(buffers.l1[side], data, operand.depth, buffers.from_vectors, panels.core)
                ]
            else:
                feeds = [Feed(self.core, buffers.l1[side], data, side, operand.depth, operand.bypass_l2)]
            if scales:
                depth = operand.depth * operand.scale_strips
                feeds.append(Feed(self.core, buffers.l1_scales[side], scales[0], side, depth, operand.bypass_l2))
            for feed in feeds:
                feed.plan(self.steps)
            sides.append(feeds)
        return Feeds(*sides)

    def _load_due(self, feeds: Feeds, horizon: Sequence[int]) -> None:
        """Issues the loads that each side needs by its step in `horizon`."""
        for group in self.load_order(feeds):
            self.issue([feed for feed in group if feed.due(horizon[feed.side])])

    def _load_l0(self, sides: Sequence[list[Feed]], step: int, width: int) -> None:
        span, feeds = self.steps[step], [feed for side in sides for feed in side]
        for feed in feeds:
            feed.arrive()
        for data, *scales in sides:
            queue = self.buffers.l0[data.side]
            source, slot = data.part(span, width), queue.alloc()
            tile = view(slot, (source.rows, source.columns), source.dtype)
            own = scales[0].part(span, width) if scales else None
            self.core.copy(tile, source, scales=own, transpose=data.across, by_rows=self.policy.loop == "pingpong")
            queue.enque(slot)
        for feed in feeds:
            if not self.task.bequeaths[feed.side]:
                feed.release_after(step)

    def _mmad(self, step: int, width: int) -> None:
        (l0a, l0b), (rows, columns) = self.buffers.l0, self.task.block
        bias = self._bias_to_table() if self.bias and step == 0 else None
        a = view(l0a.deque(), (len(rows), width), self.product.a.dtype)
        b = view(l0b.deque(), (width, len(columns)), self.product.b.dtype)
        last = self.last and step == len(self.steps) - 1
        self.buffers.l0c.mmad(a, b, bias=bias, last=last, k=len(self.steps[step]))
        l0a.free(a)
        l0b.free(b)
        if bias:
            self.buffers.bias_table.free(bias)

    def _bias_to_table(self) -> pl.Tile:
        l1, table = self.buffers.l1_bias, self.buffers.bias_table
        source, slot = l1.deque(), table.alloc()
        self.core.copy(slot, source[: len(self.task.block.columns)])
        l1.free(source)
        table.enque(slot)
        return table.deque()


def _steps(product: Product, k: int, first_k: int) -> list[pl.Span]:
    """No step crosses the end of a strip. They start at `first_k` and wrap round."""
    ends = sorted({k, *range(0, k, product.a.depth), *range(0, k, product.b.depth)})
    steps = [step for start, stop in pairwise(ends) for step in pl.Span(start, stop - start).tiles(product.l0_k)]
    return sorted(steps, key=lambda step: step.start < first_k)
