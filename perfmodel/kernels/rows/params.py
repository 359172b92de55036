"""The parameters that every row kernel has, and its search space."""

from collections.abc import Iterator
from itertools import product
from typing import Annotated, Any

import perfmodel.lang as pl
from perfmodel.kernels.overheads import WithOverheads
from perfmodel.kernels.vector_common import MatrixTile, VectorParams

HEIGHTS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512)
WIDTHS = (1024, 2048, 3072, 4096, 6144, 8192, 12288, 16384, 24576)
BUFFERS = (2, 1, 3)


class RowParams(WithOverheads, VectorParams):
    rows: pl.Size = 64
    """Of `x`."""
    cols: pl.Size = 1024
    """Of `x`."""
    dtype: Annotated[pl.TypeName, pl.one_of(pl.float16, pl.bfloat16, pl.float32)] = pl.float16
    """Of the tensors. The arithmetic is in float32."""
    tile: MatrixTile | None = None
    """[rows, columns], or a number of elements. By default whole rows, if they fit."""

    @classmethod
    def implied_by(cls, data: pl.Data) -> dict[str, Any]:
        return super().implied_by(data) | data.sizes("x", "rows", "cols")

    @property
    def shape(self) -> tuple[int, int]:
        """Of the matrix that is tiled."""
        return self.rows, self.cols

    @property
    def rows_together(self) -> int:
        """A tile's rows are a multiple of this."""
        return 1


def row_space(kernel: pl.Kernel, chip: pl.Chip, p: RowParams) -> Iterator[dict[str, Any]]:
    """Taller and shorter tiles than `auto`'s, parts of a row, and half of the cores."""
    if not (own := kernel.attempt(chip, p, tile=None, buffers=None)):
        return
    (rows, width), unit, (height, widest) = p.shape, p.rows_together, own.resolved["tile"]
    tiles = [(height, widest)]
    tiles += [(unit * tall, widest) for tall in HEIGHTS if height / 8 <= unit * tall <= min(rows, 8 * height)]
    tiles += [(unit, wide) for wide in WIDTHS if height * widest / 8 <= unit * wide < unit * width]
    counts = [p.cores] if p.cores else [None, pl.ceil_div(own.resolved["cores"], 2)]
    for tile, buffers, cores in product(tiles, BUFFERS, counts):
        yield {"tile": tile, "buffers": buffers, "cores": cores}
