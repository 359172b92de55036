"""Work that another implementation of a kernel does beyond ours, and that changes no value."""

from typing import Annotated

from pydantic import Field

import perfmodel.lang as pl
from perfmodel.kernels.float32 import settle

Cycles = Annotated[pl.Real, Field(ge=0, le=10**7)]


class Overheads(pl.Params):
    """In cycles. `model` and `profile` give those of the vendor's library."""

    start: Cycles = 0
    """Of the scalar unit, before each block's first instruction."""
    tile: Cycles = 0
    """For each tile or task: of an AIC's scalar unit, or else of the vector pipe."""
    step: Cycles = 0
    """Of an AIC's scalar unit, for each Mmad of a product or each block of attention."""
    row: Cycles = 0
    """Of the vector pipe, for each row. Its waits for the scalar unit count too."""
    element: Annotated[Cycles, Field(le=1000)] = 0
    """Of the vector pipe, for each element, or each byte of a stream."""
    tile_limit: pl.Size | None = None
    """The most elements that a row kernel takes at once, unless one row is longer."""

    def on_vectors(self, core: pl.Core, tile: pl.Tile, elements: int, rows: int = 0, tiles: int = 0) -> None:
        """One instruction, which leaves `tile` as it is."""
        if cycles := round(self.element * elements + self.row * rows + self.tile * tiles):
            core.vector("overheads", lambda values: values, [tile], [tile], [pl.Loop(cycles, 1, 1, ("adds",))])
            settle(core)


def on_scalar(core: pl.Core, cycles: float) -> None:
    if cycles:
        core.scalar(cycles)


class WithOverheads(pl.Params):
    overheads: Overheads | None = None
    """Cycles that another implementation spends beyond ours: start, tile, step, row and element; and tile_limit."""

    @property
    def given_overheads(self) -> Overheads:
        return self.overheads or Overheads()
