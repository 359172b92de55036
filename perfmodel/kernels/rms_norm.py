"""RmsNorm, and AddRmsNorm."""

from functools import partial
from typing import Annotated

import numpy as np
from pydantic import Field

import perfmodel.lang as pl
from perfmodel.kernels.rows import CodeType, Expected, RowParams, Rows, Value, check_rows, row_space, store_result


class RmsNormParams(RowParams):
    eps: Annotated[pl.Real, Field(ge=0, le=1)] = 1e-6
    """It is added under the root."""
    add: bool = False
    """Normalises x + the input `residual`, rounded to `dtype`. That is the output `sum` too."""
    dst: CodeType | None = None
    """Quantises y, as `quantize` does."""


@pl.kernel
def rms_norm(launch: pl.Launch, p: RmsNormParams) -> None:
    """y = x / sqrt(mean(x^2) + eps) x gamma along each row, with or without a residual added first."""
    rows = Rows(launch, p)
    x: Value = rows.input("x")
    gamma, y = rows.weights("gamma"), rows.output("y", p.dst)
    if p.add:
        x = rows.keep("added", lambda x, r: (x + r).astype(p.dtype), x, rows.input("residual"))
        rows.store(rows.output("sum"), lambda x: x, x)
    inverse = rows.sum("1/rms", lambda x: x * x, x, then=lambda s: 1 / np.sqrt(s * (1 / p.cols) + p.eps))
    store_result(rows, y, lambda x, inverse, gamma: x * inverse * gamma, x, inverse, gamma)
    rows.record()

    def expected(x: pl.Array, gamma: pl.Array, residual: pl.Array | None = None) -> Expected:
        added = {}
        if residual is not None:
            added["sum"] = x + residual, np.abs(x + residual)
            x = (x + residual).astype(np.float32).astype(p.dtype.numpy).astype(np.float64)
        y = x / np.sqrt(np.mean(x**2, axis=1, keepdims=True) + p.eps) * gamma
        return {"y": (y, np.abs(y)), **added}

    check_rows(launch, expected, sums=True)


rms_norm.search(partial(row_space, rms_norm), fixed_work=True)
