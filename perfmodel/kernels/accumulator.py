"""L0C, between the cube and FixPipe."""

from collections.abc import Iterator
from contextlib import contextmanager

import perfmodel.lang as pl
from perfmodel.kernels.tiling import FRACTAL


class Accumulator:
    """The two pipes hand it over by flags, or 512 B at a time under the unit flag."""

    def __init__(self, core: pl.Core, tile: tuple[int, int], type_: pl.DType, stages: int, unit_flag: bool) -> None:
        self.core, self.unit_flag = core, unit_flag
        self.queue = core.queue(pl.CO1, tile, type_, stages, name="L0C")
        self.tile: pl.Tile | None = None

    def mmad(self, a: pl.Tile, b: pl.Tile, *, last: bool, bias: pl.Tile | None = None, k: int | None = None) -> None:
        started = self.tile is not None
        self.tile = self.tile or (self.queue.slots[0] if self.unit_flag else self.queue.alloc())
        self.core.mmad(self.tile, a, b, accumulate=started, bias=bias, unit_flag=self.unit_flag, last=last, k=k)
        if (a.rows // FRACTAL) * (b.columns // FRACTAL) < pl.SMALL_MMAD:
            self.core.barrier(pl.Pipe.M)

    @contextmanager
    def finished(self) -> Iterator[pl.Tile]:
        """Lends the sums to FixPipe."""
        tile, self.tile = self.tile, None
        assert tile
        if self.unit_flag:
            yield tile
            return
        self.queue.enque(tile)
        yield self.queue.deque()
        self.queue.free(tile)
