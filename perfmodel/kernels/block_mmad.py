"""The block matmul: one output tile over all its k, through L1, L0A, L0B and L0C.

A strip is one load from GM to L1. A step is one load of each operand to L0, and one Mmad.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, NamedTuple

import perfmodel.lang as pl
from perfmodel.kernels.accumulator import Accumulator
from perfmodel.kernels.feed import Feed, padded_k
from perfmodel.kernels.tiling import Stages

LoopStyle = Literal["pingpong", "plain", "refill"]


class Operand(NamedTuple):
    tensor: pl.Tensor
    depth: int
    """Of a strip."""
    scales: pl.Tensor | None = None
    scale_strips: int = 1
    """The strips that one load of scales covers."""
    bypass_l2: bool = False


class Product(NamedTuple):
    a: Operand
    b: Operand
    l0_k: int


@dataclass(frozen=True)
class Policy:
    """CATLASS's dispatch policy: the buffers, and the order in which loads are issued."""

    stages: Stages
    unit_flag: bool
    loop: LoopStyle = "pingpong"
    shared_signals: bool = False
    """A and B arrive in L1, and leave it, as one."""
    preload: bool = False
    l1_halves: bool = False
    rewind_scales: bool = False
    """Each tile's scales start from slot 0."""
    step_cycles: float = 0
    """Scalar work for each step."""


class Task(NamedTuple):
    """A block, and what it takes over from its neighbours on the core."""

    block: pl.Block
    following: pl.Block | None = None
    """The block whose first strip this one loads."""
    preloaded: bool = False
    inherits: tuple[bool, bool] = (False, False)
    """Whether A and B are in L1 already."""
    bequeaths: tuple[bool, bool] = (False, False)
    first_k: int = 0


class BlockMmad:
    """Declares a core's buffers. Its products share them, and add up in one accumulator."""

    def __init__(
        self,
        core: pl.Core,
        tile: tuple[int, int],
        products: Sequence[Product],
        out: pl.Tensor,
        bias: pl.Tensor | None,
        policy: Policy,
    ) -> None:
        self.core, self.products, self.out, self.bias, self.policy = core, products, out, bias, policy
        stages, accumulator = policy.stages, pl.accumulator_type(products[0].a.tensor.dtype)
        self.l1: list[pl.Queue] = []
        self.l0: list[pl.Queue] = []
        self.l1_scales: list[pl.Queue] = []
        sides = [("A", pl.A1, pl.A2, stages.l1a, stages.l0a), ("B", pl.B1, pl.B2, stages.l1b, stages.l0b)]
        for side, (name, l1, l0, l1_stages, l0_stages) in enumerate(sides):
            operands = [(product.b if side else product.a, product.l0_k) for product in products]
            strip = max(operand.tensor.dtype.bytes(tile[side] * operand.depth) for operand, _ in operands)
            step = max(operand.tensor.dtype.bytes(tile[side] * l0_k) for operand, l0_k in operands)
            self.l1.append(core.queue(l1, strip, pl.uint8, l1_stages, name=f"L1{name}", banks=self._banks(side)))
            self.l0.append(core.queue(l0, step, pl.uint8, l0_stages, name=f"L0{name}"))
        for side, (name, l1, _, l1_stages, _) in enumerate(sides):
            operand = products[-1].b if side else products[-1].a
            if operand.scales:
                size = tile[side] * operand.depth * operand.scale_strips // pl.mx.GROUP
                slots = l1_stages if policy.loop == "pingpong" else 2
                queue = core.queue(
                    l1, size, pl.uint8, slots, name=f"L1{name} scales", banks=self._banks(side), own_events=False
                )
                self.l1_scales.append(queue)
        if bias:
            self.l1_bias = core.queue(pl.C1, tile[1], accumulator, name="L1 bias")
            self.bias_table = core.queue(pl.C2, tile[1], accumulator, name="bias")
        self.l0c = Accumulator(core, tile, accumulator, stages.l0c, policy.unit_flag)

    def __call__(self, task: Task) -> None:
        if self.policy.loop == "refill":
            for queue in self.l1:
                queue.rewind()
        if self.policy.rewind_scales:
            for queue in self.l1_scales:
                queue.rewind()
        for product in self.products:
            self._multiply(product, task)
        self.l0c.store(self.out[task.block])

    def _banks(self, side: int) -> tuple[int, ...]:
        return (0, 1) if self.policy.l1_halves else (side,) if self.policy.loop == "refill" else (0,)

    def _multiply(self, product: Product, task: Task) -> None:
        steps = _steps(product, task.first_k)
        sides = self._feeds(product, task.block, steps)
        following = self._feeds(product, task.following, steps) if task.following else None
        for side, feeds in enumerate(sides):
            for feed in feeds:
                if task.inherits[side]:
                    feed.inherit()
                elif task.preloaded and len(self.l1[side]) > 1:
                    feed.loaded = 1
        bias = self.bias if product is self.products[0] else None
        for number, step in enumerate(steps):
            self._load(sides, [number, number])
            if bias and number == 0:
                slot = self.l1_bias.alloc()
                self.core.copy(slot, bias[task.block.columns])
                self.l1_bias.enque(slot)
            self._prefetch(sides, following, task, number)
            self._load_l0(product, sides, task, number, step)
            last = product is self.products[-1] and number == len(steps) - 1
            self._mmad(product, task.block, step, with_bias=bool(bias) and number == 0, last=last)
            if self.policy.loop == "refill":
                self._refill(sides)

    def _feeds(self, product: Product, block: pl.Block, steps: list[pl.Span]) -> list[list[Feed]]:
        """For A and for B: the data, then any scales."""
        sides = []
        for side, operand in enumerate((product.a, product.b)):
            loads = [(self.l1[side], operand.tensor, operand.depth)]
            if operand.scales:
                loads.append((self.l1_scales[side], operand.scales, operand.depth * operand.scale_strips))
            feeds = [
                Feed(self.core, queue, tensor, side, block[side], depth, operand.bypass_l2)
                for queue, tensor, depth in loads
            ]
            for feed in feeds:
                feed.plan(steps)
            sides.append(feeds)
        return sides

    def _load(self, sides: list[list[Feed]], horizon: list[int]) -> None:
        """Issues the loads that each side needs by its step in `horizon`."""
        data, scales = [feeds[0] for feeds in sides], [feed for feeds in sides for feed in feeds[1:]]
        groups = {"pingpong": [sides[0], sides[1]], "plain": [scales, data], "refill": [data, scales]}
        for group in groups[self.policy.loop]:
            self._issue([feed for feed in group if feed.due(horizon[feed.side])])

    def _issue(self, feeds: list[Feed]) -> None:
        for together in [feeds] if self.policy.shared_signals else [[feed] for feed in feeds]:
            slots = [feed.queue.alloc() for feed in together]
            for feed, slot in zip(together, slots, strict=True):
                feed.copy_in(slot)
            for feed, slot in zip(together, slots, strict=True):
                feed.queue.enque(slot)

    def _prefetch(self, sides: list[list[Feed]], following: list[list[Feed]] | None, task: Task, step: int) -> None:
        """The next strip's loads go before this strip's steps. After the last strip comes the next block's first."""
        if self.policy.loop != "pingpong" and not self.policy.preload:
            return
        data = [feeds[0] for feeds in sides]
        ahead = [len(feed.queue) > 1 for feed in data]
        self._load(sides, [feed.first_steps[feed.freed + 1] if ahead[feed.side] else step for feed in data])
        if following:
            ends = [ahead[f.side] and f.freed == len(f.starts) - 1 and not task.bequeaths[f.side] for f in data]
            self._load(following, [0 if end else -1 for end in ends])

    def _refill(self, sides: list[list[Feed]]) -> None:
        """Fills every free slot: B before A, or for MX types A before B and then their scales."""
        groups = [list(group) for group in zip(*sides, strict=True)]
        for group in groups if len(groups) > 1 else [groups[0][::-1]]:
            while room := [f for f in group if f.loaded < min(len(f.starts), f.freed + len(f.queue))]:
                self._issue(room)

    def _load_l0(self, product: Product, sides: list[list[Feed]], task: Task, number: int, step: pl.Span) -> None:
        type_ = product.a.tensor.dtype
        width = padded_k(len(step), type_)
        if self.policy.step_cycles:
            self.core.scalar(self.policy.step_cycles)
        for together in [sides] if self.policy.shared_signals else [[feeds] for feeds in sides]:
            feeds = [feed for side in together for feed in side]
            for feed in feeds:
                feed.arrive()
            for data, *scales in together:
                source, slot = data.part(step, width), self.l0[data.side].alloc()
                tile = slot.view((source.rows, source.columns), source.dtype)
                self.core.copy(
                    tile, source, scales=scales[0].part(step, width) if scales else None, transpose=data.across
                )
                self.l0[data.side].enque(slot)
            for feed in feeds:
                if not task.bequeaths[feed.side]:
                    feed.release_after(number)

    def _mmad(self, product: Product, block: pl.Block, step: pl.Span, with_bias: bool, last: bool) -> None:
        bias = None
        if with_bias:
            source, slot = self.l1_bias.deque(), self.bias_table.alloc()
            self.core.copy(slot, source[: len(block.columns)])
            self.l1_bias.free(source)
            self.bias_table.enque(slot)
            bias = self.bias_table.deque()
        width = padded_k(len(step), product.a.tensor.dtype)
        a = self.l0[0].deque().view((len(block.rows), width), product.a.tensor.dtype)
        b = self.l0[1].deque().view((width, len(block.columns)), product.b.tensor.dtype)
        self.l0c.mmad(a, b, bias=bias, last=last, k=len(step))
        self.l0[0].free(a)
        self.l0[1].free(b)
        if bias:
            self.bias_table.free(bias)


def _steps(product: Product, first_k: int) -> list[pl.Span]:
    """No step crosses the end of a strip. They start at `first_k` and wrap round."""
    k = product.a.tensor.shape[1]
    ends = sorted({k, *range(0, k, product.a.depth), *range(0, k, product.b.depth)})
    steps = [step for start, stop in pairwise(ends) for step in pl.Span(start, stop - start).tiles(product.l0_k)]
    return sorted(steps, key=lambda step: step.start < first_k)
