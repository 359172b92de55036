"""CATLASS's BlockMmad: buffers, a main loop for each product, and an epilogue."""

from collections.abc import Callable, Sequence
from functools import partial

import perfmodel.lang as pl
from perfmodel.kernels.block_mmad.arguments import Panels, Policy, Product, Task
from perfmodel.kernels.block_mmad.buffers import Buffers
from perfmodel.kernels.block_mmad.loops import LOOPS

Epilogue = Callable[[pl.Tile, pl.Block], object]
"""Takes a block's finished sums out of L0C. Under the unit flag it does so by one copy with `unit_flag=True`."""


class BlockMmad:
    """Declares a core's buffers. Its products share them, and add up in one accumulator.

    `out` is an epilogue, or a tensor for the usual one, which stores each block in its place.
    """

    def __init__(
        self,
        core: pl.Core,
        tile: tuple[int, int],
        products: Sequence[Product],
        out: pl.Tensor | Epilogue,
        bias: pl.Tensor | None,
        policy: Policy,
    ) -> None:
        self.core, self.products, self.bias, self.policy = core, products, bias, policy
        self.epilogue = partial(self._store, out) if isinstance(out, pl.Tensor) else out
        self.loop = LOOPS[policy.loop]
        self.buffers = Buffers(core, tile, products, bias is not None, policy, self._banks, self.loop.scale_slots)

    def __call__(self, task: Task, panels: Panels | None = None, epilogue: Epilogue | None = None) -> None:
        """A block of one product may have its own `panels`, such as a part of k, and its own `epilogue`."""
        if self.loop.rewinds:
            for queue in self.buffers.l1:
                queue.rewind()
        if self.policy.rewind_scales:
            for queue in self.buffers.l1_scales:
                queue.rewind()
        for product in self.products:
            own = panels or Panels.of(product, task.block, self.bias if product is self.products[0] else None)
            self.loop(self.core, self.buffers, self.policy, product, task, own, product is self.products[-1]).run()
        with self.buffers.l0c.finished() as sums:
            (epilogue or self.epilogue)(sums[: len(task.block.rows), : len(task.block.columns)], task.block)

    def _store(self, out: pl.Tensor, sums: pl.Tile, block: pl.Block) -> None:
        self.core.copy(out[block], sums, unit_flag=self.policy.unit_flag)

    def _banks(self, side: int) -> tuple[int, ...]:
        return (0, 1) if self.policy.l1_halves else (self.loop.banks[side],)
