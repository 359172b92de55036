"""SwiGlu."""

from functools import partial

import numpy as np

import perfmodel.lang as pl
from perfmodel.kernels.float32 import silu
from perfmodel.kernels.rounding_check import EXACT_ACTIVATIONS
from perfmodel.kernels.rows import CodeType, Expected, RowParams, Rows, check_rows, row_space, store_result
from perfmodel.kernels.tiling import require_multiple


class SwigluParams(RowParams):
    dst: CodeType | None = None
    """Quantises y, as `quantize` does."""

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows, self.cols // 2


@pl.kernel
def swiglu(launch: pl.Launch, p: SwigluParams) -> None:
    """y = silu(the left half of x) x its right half."""
    require_multiple("cols", "the width of the two halves", p.cols, 2)
    rows = Rows(launch, p)
    halves = rows.halves(launch.input("x", (p.rows, p.cols), p.dtype))
    y = rows.elements(launch.output("y", p.shape, p.dst or p.dtype))
    store_result(rows, y, lambda gate, up: silu(gate) * up, *halves)
    rows.record()
    check_rows(launch, _expected)


def _expected(x: pl.Array) -> Expected:
    gate, up = np.split(x, 2, axis=1)
    return {"y": (EXACT_ACTIVATIONS["silu"](gate) * up, np.abs(gate * up))}


swiglu.search(partial(row_space, swiglu), fixed_work=True)
