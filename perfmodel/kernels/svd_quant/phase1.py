"""Phase 1: the AIVs smooth and quantise X, and hand X' through L1 to their AIC, which computes C1 = X' U."""

from collections.abc import Sequence
from typing import NamedTuple

import perfmodel.lang as pl
from perfmodel.kernels.accumulator import Accumulator
from perfmodel.kernels.svd_quant import quantiser
from perfmodel.lang import Pipe

SLOTS = 2
ONE_AIV = 4  # the cross-core mode
FREE, FILLED = 0, 2  # the flag ids of slot 0
NEXT_AIV = 16  # what an AIC adds to an id


class Tensors(NamedTuple):
    x: pl.Tensor
    smooth_scale: pl.Tensor | None
    u: pl.Tensor
    c1: pl.Tensor
    quant_x: pl.Tensor
    x_scale: pl.Tensor


class Plan(NamedTuple):
    qmax: float
    tile: tuple[int, int, int]
    l0_k: int
    unit_flag: bool


def record(cube: pl.Core, vectors: Sequence[pl.Core], t: Tensors, plan: Plan) -> None:
    (m, k), (height, _, depth) = t.x.shape, plan.tile
    strips = pl.Span(0, k).tiles(depth)
    blocks = row_blocks(m, height, cube.count, cube.index)
    first_slots = [number * len(strips) % SLOTS for number in range(len(blocks))]
    down = DownProjection(cube, t, plan, strips, len(vectors))
    quantisers = [Quantiser(core, t, plan.qmax, strips, pl.ceil_div(height, len(vectors)), depth) for core in vectors]

    down.open()
    cube.each(list(zip(blocks, first_slots, strict=True)), key="mmad1")(lambda item: down.block(*item))
    for which, own in enumerate(quantisers):
        # Each AIV's rows of a block, and where they go in the AIC's slot.
        parts = [(rows.split(len(vectors), which), rows, slot) for rows, slot in zip(blocks, first_slots, strict=True)]
        own.run([(part, part.start - rows.start, slot) for part, rows, slot in parts if part], down.l1a)


def row_blocks(m: int, height: int, cores: int, core: int) -> list[pl.Span]:
    """Whole rounds of full blocks, then an even share of the rows that are left."""
    full = m - m % (height * cores)
    last = pl.Span(full, m - full).split(cores, core)
    blocks = [pl.Span(start, height) for start in range(core * height, full, cores * height)]
    return [*blocks, last] if last else blocks


class DownProjection:
    """The AIC's side: the ping-pong loop, with A arriving from the AIVs."""

    def __init__(self, core: pl.Core, t: Tensors, plan: Plan, strips: list[pl.Span], vectors: int) -> None:
        (m, n, k), l0_k, type_ = plan.tile, plan.l0_k, t.x.dtype
        self.core, self.t, self.strips, self.l0_k, self.vectors = core, t, strips, l0_k, vectors
        self.l1a = [core.buffer(pl.A1, (m, k), type_, name=f"Mmad1 L1A[{slot}]") for slot in range(SLOTS)]
        self.l1b = core.queue(pl.B1, (k, n), type_, SLOTS, name="Mmad1 L1B")
        self.l0a = core.queue(pl.A2, (m, l0_k), type_, SLOTS, name="Mmad1 L0A")
        self.l0b = core.queue(pl.B2, (l0_k, n), type_, SLOTS, name="Mmad1 L0B")
        self.l0c = Accumulator(core, (m, n), pl.float32, 1, plan.unit_flag)

    def open(self) -> None:
        self.core.phase("down-projection")
        for slot in range(SLOTS):
            for which in range(self.vectors):
                self.core.cross_set(ONE_AIV, Pipe.MTE1, FREE + slot + NEXT_AIV * which)

    def block(self, rows: pl.Span, first_slot: int) -> None:
        self._load_u(self.strips[0])
        for number, strip in enumerate(self.strips):
            if number + 1 < len(self.strips):
                self._load_u(self.strips[number + 1])
            self._multiply(len(rows), len(strip), (first_slot + number) % SLOTS, strip is self.strips[-1])
        with self.l0c.finished() as sums:
            self.core.copy(self.t.c1[rows, :], sums, unit_flag=self.l0c.unit_flag)

    def _load_u(self, strip: pl.Span) -> None:
        slot = self.l1b.alloc()
        self.core.copy(slot, self.t.u[strip, :])
        self.l1b.enque(slot)

    def _multiply(self, rows: int, width: int, slot: int, last_strip: bool) -> None:
        core, rank = self.core, self.t.u.shape[1]
        partners = [slot + NEXT_AIV * which for which in range(min(self.vectors, rows))]
        u, steps = self.l1b.deque(), pl.Span(0, width).tiles(self.l0_k)
        for step in steps:
            b = self.l0b.alloc()
            core.copy(b, u[step, :rank])
            self.l0b.enque(b)
            if step is steps[-1]:
                self.l1b.free(u)
            for id in partners if step is steps[0] else ():
                core.cross_wait(ONE_AIV, Pipe.MTE1, FILLED + id)
            a = self.l0a.alloc()
            core.copy(a, self.l1a[slot][:rows, step])
            self.l0a.enque(a)
            for id in partners if step is steps[-1] else ():
                core.cross_set(ONE_AIV, Pipe.MTE1, FREE + id)
            a, b = self.l0a.deque(), self.l0b.deque()
            self.l0c.mmad(a[:rows, : len(step)], b[: len(step), :rank], last=last_strip and step is steps[-1])
            self.l0a.free(a)
            self.l0b.free(b)


class Quantiser:
    """One AIV's side. Without smoothing MTE3 reads X's own buffer, which takes two more flags for each slot."""

    def __init__(self, core: pl.Core, t: Tensors, qmax: float, strips: list[pl.Span], rows: int, depth: int) -> None:
        self.core, self.t, self.qmax, self.strips = core, t, qmax, strips
        size, groups = rows * depth, rows * depth // pl.mx.GROUP
        self.x = core.queue(pl.VECIN, size, t.x.dtype, SLOTS, name="X")
        if t.smooth_scale:
            self.inverse = core.queue(pl.VECIN, depth, t.x.dtype, SLOTS, name="1/s")
            self.smoothed = core.queue(pl.VECOUT, size, t.x.dtype, SLOTS, name="X'")
        self.codes = core.queue(pl.VECOUT, size, pl.mxfp4, SLOTS, name="codes")
        self.scales = core.queue(pl.VECOUT, groups, pl.e8m0, SLOTS, name="scales")
        self.exponents = core.buffer(pl.VECCALC, groups, pl.uint16, name="exponents")
        self.multipliers = core.buffer(pl.VECCALC, groups, pl.bfloat16, name="multipliers")
        if reserved := core.chip.memories.ub_reserved:  # CATLASS leaves it alone
            core.buffer(pl.VECCALC, reserved, pl.uint8, name="reserved by the toolkit")

    def run(self, blocks: list[tuple[pl.Span, int, int]], l1a: list[pl.Tile]) -> None:
        core = self.core
        core.phase("quantise")
        unsmoothed_slots = () if self.t.smooth_scale else range(SLOTS)
        for slot in unsmoothed_slots:
            core.set_flag(Pipe.MTE3, Pipe.MTE2, slot)

        @core.each(blocks, key="quantise")
        def block(item: tuple[pl.Span, int, int]) -> None:
            rows, first_row, first_slot = item
            self._load(rows, self.strips[0])
            for number, strip in enumerate(self.strips):
                if number + 1 < len(self.strips):
                    self._load(rows, self.strips[number + 1])
                slot = (first_slot + number) % SLOTS
                self._quantise(rows, strip, l1a[slot][first_row:], slot)

        for slot in unsmoothed_slots:
            core.wait_flag(Pipe.MTE3, Pipe.MTE2, slot)
        for slot in range(SLOTS):
            core.cross_wait(ONE_AIV, Pipe.MTE3, FREE + slot)

    def _load(self, rows: pl.Span, strip: pl.Span) -> None:
        core, padded, smooth_scale = self.core, pl.round_up(len(strip), pl.mx.PAIR), self.t.smooth_scale
        x = self.x.alloc().view((len(rows), padded))
        inverse = self.inverse.alloc()[:padded] if smooth_scale else None
        slot = self.x.index(x)
        if not inverse:
            core.wait_flag(Pipe.MTE3, Pipe.MTE2, slot)
        if len(strip) % pl.mx.GROUP:  # zeros complete the last group
            if not inverse:
                core.set_flag(Pipe.MTE3, Pipe.V)
                core.wait_flag(Pipe.MTE3, Pipe.V)
            for tile in (x, inverse) if inverse else (x,):
                core.fill(tile, 0)
            core.set_flag(Pipe.V, Pipe.MTE2, slot)
            core.wait_flag(Pipe.V, Pipe.MTE2, slot)
        blocks = pl.round_up(len(strip), 16)  # of 32 B, whose rest must stay 0
        core.copy(x[:, :blocks], self.t.x[rows, strip], fill=0)
        if inverse and smooth_scale:
            core.copy(inverse[:blocks], smooth_scale[strip], fill=0)
            self.inverse.enque(inverse)
        else:
            core.set_flag(Pipe.MTE2, Pipe.MTE3, slot)
        self.x.enque(x)

    def _quantise(self, rows: pl.Span, strip: pl.Span, l1: pl.Tile, slot: int) -> None:
        core, t, height = self.core, self.t, len(rows)
        padded, used = pl.round_up(len(strip), pl.mx.PAIR), pl.round_up(len(strip), pl.mx.GROUP)
        groups = padded // pl.mx.GROUP
        x = self.x.deque().view((height, used), pitch=padded)
        if t.smooth_scale:
            raw, inverse, x = (x, self.inverse.deque(), self.smoothed.alloc().view((height, used), pitch=padded))
            quantiser.smooth(core, x, raw, inverse[:used])
            self.x.free(raw)
            self.inverse.free(inverse)
            self.smoothed.enque(x)
            self.smoothed.deque()
            self._hand_over(l1, x[:, : len(strip)], slot)
            self.smoothed.free(x)  # the vector pipe goes on reading it, and is also its only writer
        else:
            core.wait_flag(Pipe.MTE2, Pipe.MTE3, self.x.index(x))
            self._hand_over(l1, x[:, : len(strip)], slot)
            core.set_flag(Pipe.MTE3, Pipe.MTE2, self.x.index(x))

        exponents = self.exponents.view((height, groups), pitch=groups)
        multipliers = self.multipliers.view((height, groups), pitch=groups)
        quantiser.group_exponents(core, exponents, x, self.qmax)
        scales = self.scales.alloc().view((height, groups), pitch=groups)
        quantiser.scales_and_multipliers(core, scales, multipliers, exponents)
        self._store(self.scales, scales, t.x_scale[rows, pl.Span(strip.start // pl.mx.GROUP, groups)])
        codes = self.codes.alloc().view((height, padded))
        quantiser.to_fp4(core, codes, x, multipliers)
        if not t.smooth_scale:
            self.x.free(x)
        self._store(self.codes, codes, t.quant_x[rows, strip])

    def _hand_over(self, l1: pl.Tile, x: pl.Tile, slot: int) -> None:
        self.core.cross_wait(ONE_AIV, Pipe.MTE3, FREE + slot)
        self.core.copy(l1, x)
        self.core.cross_set(ONE_AIV, Pipe.MTE3, FILLED + slot)

    def _store(self, queue: pl.Queue, tile: pl.Tile, region: pl.Region) -> None:
        queue.enque(tile)
        queue.deque()
        self.core.copy(region, tile)
        queue.free(tile)
