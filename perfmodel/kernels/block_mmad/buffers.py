"""A core's queues for a block matmul."""

from collections.abc import Callable, Sequence

import perfmodel.lang as pl
from perfmodel.kernels.accumulator import Accumulator
from perfmodel.kernels.block_mmad.arguments import Policy, Product
from perfmodel.kernels.links import FromVectors

_SIDES = (("A", pl.A1, pl.A2), ("B", pl.B1, pl.B2))


class Buffers:
    """Each list has A's queue and then B's. A slot is large enough for any of the products."""

    def __init__(
        self,
        core: pl.Core,
        tile: tuple[int, int],
        products: Sequence[Product],
        bias: bool,
        policy: Policy,
        banks: Callable[[int], tuple[int, ...]],
        scale_slots: int | None,
    ) -> None:
        stages, accumulator = policy.stages, pl.accumulator_type(products[0].a.dtype)
        l1_slots, l0_slots = (stages.l1a, stages.l1b), (stages.l0a, stages.l0b)
        self.l1: list[pl.Queue] = []
        self.l0: list[pl.Queue] = []
        self.l1_scales: list[pl.Queue] = []
        for side, (name, l1, l0) in enumerate(_SIDES):
            operands = [(product.b if side else product.a, product.l0_k) for product in products]
            strip = max(operand.dtype.bytes(tile[side] * operand.depth) for operand, _ in operands)
            step = max(operand.dtype.bytes(tile[side] * l0_k) for operand, l0_k in operands)
            self.l1.append(core.queue(l1, strip, pl.uint8, l1_slots[side], name=f"L1{name}", banks=banks(side)))
            self.l0.append(core.queue(l0, step, pl.uint8, l0_slots[side], name=f"L0{name}"))
        for side, (name, l1, _) in enumerate(_SIDES):
            operand = products[-1].b if side else products[-1].a
            if operand.scales:
                size = tile[side] * operand.depth * operand.scale_strips // pl.mx.GROUP
                slots = scale_slots or l1_slots[side]
                self.l1_scales.append(
                    core.queue(l1, size, pl.uint8, slots, name=f"L1{name} scales", banks=banks(side), own_events=False)
                )
        link = products[0].b.link
        self.from_vectors = FromVectors(link, core) if link else None
        if bias:
            self.l1_bias = core.queue(pl.C1, tile[1], accumulator, name="L1 bias")
            self.bias_table = core.queue(pl.C2, tile[1], accumulator, name="bias")
        self.l0c = Accumulator(core, tile, accumulator, stages.l0c, policy.unit_flag)
