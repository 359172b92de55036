"""Softmax along the last axis."""

from functools import partial

import numpy as np

import perfmodel.lang as pl
from perfmodel.kernels.rows import Expected, RowParams, Rows, check_rows, row_space


@pl.kernel
def softmax(launch: pl.Launch, p: RowParams) -> None:
    """y = exp(x) / sum(exp(x)) along each row."""
    rows = Rows(launch, p)
    x = rows.input("x")
    launch.allow_inf_and_nan(x.operand.tensor)  # -inf masks an element
    largest = rows.max("largest", lambda x: x, x)
    powers = rows.keep("powers", lambda x, largest: np.exp(x - largest), x, largest)
    inverse = rows.sum("1/sum", lambda powers: powers, powers, then=lambda total: 1 / total)
    rows.store(rows.output("y"), np.multiply, powers, inverse)
    rows.record()
    check_rows(launch, _expected, sums=True)


def _expected(x: pl.Array) -> Expected:
    below = x.max(axis=1, keepdims=True) - x
    y = np.exp(-below) / np.exp(-below).sum(axis=1, keepdims=True)
    return {"y": (y, y * (1 + below))}


softmax.search(partial(row_space, softmax), fixed_work=True)
