"""LayerNorm."""

from functools import partial
from typing import Annotated

import numpy as np
from pydantic import Field

import perfmodel.lang as pl
from perfmodel.kernels.rows import Expected, RowParams, Rows, check_rows, row_space


class LayerNormParams(RowParams):
    eps: Annotated[pl.Real, Field(ge=0, le=1)] = 1e-6
    """It is added under the root."""


@pl.kernel
def layer_norm(launch: pl.Launch, p: LayerNormParams) -> None:
    """y = (x - mean) / sqrt(variance + eps) x gamma + beta along each row."""
    rows = Rows(launch, p)
    x, gamma, beta = rows.input("x"), rows.weights("gamma"), rows.weights("beta")
    mean = rows.sum("mean", lambda x: x, x, then=lambda total: total / p.cols)
    centred = rows.keep("centred", np.subtract, x, mean)
    inverse = rows.sum("1/deviation", lambda x: x * x, centred, then=lambda s: 1 / np.sqrt(s * (1 / p.cols) + p.eps))
    rows.store(
        rows.output("y"), lambda x, inverse, gamma, beta: x * inverse * gamma + beta, centred, inverse, gamma, beta
    )
    rows.record()

    def expected(x: pl.Array, gamma: pl.Array, beta: pl.Array) -> Expected:
        factor = gamma / np.sqrt(x.var(axis=1, keepdims=True) + p.eps)
        terms = np.abs(x) + np.abs(x).mean(axis=1, keepdims=True)
        return {"y": ((x - x.mean(axis=1, keepdims=True)) * factor + beta, terms * np.abs(factor) + np.abs(beta))}

    check_rows(launch, expected, sums=True)


layer_norm.search(partial(row_space, layer_norm), fixed_work=True)
