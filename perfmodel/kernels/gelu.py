"""Gelu."""

from functools import partial
from typing import Literal

import numpy as np

import perfmodel.lang as pl
from perfmodel.kernels.float32 import ACTIVATIONS
from perfmodel.kernels.rounding_check import EXACT_ACTIVATIONS
from perfmodel.kernels.rows import RowParams, Rows, check_rows, row_space


class GeluParams(RowParams):
    approximate: Literal["none", "tanh"] = "none"
    """As in PyTorch: by erf, or by tanh."""

    @property
    def shape(self) -> tuple[int, int]:
        return 1, self.rows * self.cols


@pl.kernel
def gelu(launch: pl.Launch, p: GeluParams) -> None:
    """y = x P(X < x) for a standard normal X. The matrix is tiled as one long row."""
    name = "gelu_tanh" if p.approximate == "tanh" else "gelu"
    rows = Rows(launch, p)
    x = rows.input("x")
    rows.store(rows.output("y"), ACTIVATIONS[name], x)
    rows.record()
    check_rows(launch, lambda x: {"y": (EXACT_ACTIVATIONS[name](x), np.abs(x))})


gelu.search(partial(row_space, gelu), fixed_work=True)
