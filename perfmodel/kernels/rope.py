"""The rotary position embedding."""

from functools import partial
from typing import Any

import numpy as np

import perfmodel.lang as pl
from perfmodel.kernels.rows import Expected, RowParams, Rows, check_rows, row_space
from perfmodel.kernels.tiling import require_multiple

THETA = 10_000  # of the generated tables


class RopeParams(RowParams):
    cols: pl.Size = 128
    """The size of a head."""
    heads: pl.Size = 1
    """The rows of one token, which share a row of cos and of sin."""

    @classmethod
    def implied_by(cls, data: pl.Data) -> dict[str, Any]:
        implied, table = super().implied_by(data), data.sizes("cos", "tokens", "cols")
        return implied | ({"heads": max(1, implied["rows"] // table["tokens"])} if implied and table else {})

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows, self.cols // 2

    @property
    def rows_together(self) -> int:
        return self.heads


@pl.kernel
def rope(launch: pl.Launch, p: RopeParams) -> None:
    """y = x cos + rotate_half(x) sin, where rotate_half gives minus the right half and then the left."""
    require_multiple("cols", "the width of the two halves", p.cols, 2)
    require_multiple("rows", f"with {p.heads} heads a token, the rows", p.rows, p.heads)
    rows, table = Rows(launch, p), (p.rows // p.heads, p.cols)
    x = rows.halves(launch.input("x", (p.rows, p.cols), p.dtype))
    cos, sin = (rows.halves(launch.input(name, table, p.dtype), p.heads) for name in ("cos", "sin"))
    rows.store(rows.halves(launch.output("y", (p.rows, p.cols), p.dtype)), _rotated, *x, *cos, *sin)
    rows.record()
    launch.inputs(lambda data: _tables(*table))
    check_rows(launch, _expected)


def _rotated(left: Any, right: Any, cos_left: Any, cos_right: Any, sin_left: Any, sin_right: Any) -> tuple[Any, Any]:
    return left * cos_left - right * sin_left, right * cos_right + left * sin_right


def _tables(tokens: int, size: int) -> pl.Arrays:
    angles = np.outer(np.arange(tokens), np.tile(float(THETA) ** -(np.arange(0, size, 2) / size), 2))
    return {"cos": np.cos(angles), "sin": np.sin(angles)}


def _expected(x: pl.Array, cos: pl.Array, sin: pl.Array) -> Expected:
    left, right = np.split(x, 2, axis=1)
    along, across = x * cos, np.concatenate([-right, left], axis=1) * sin
    return {"y": (along + across, np.abs(along) + np.abs(across))}


rope.search(partial(row_space, rope), fixed_work=True)
