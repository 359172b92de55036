"""Add, Mul, Sigmoid and their like, with broadcasting."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal

import numpy as np

import perfmodel.lang as pl
from perfmodel.kernels.float32 import relu, silu
from perfmodel.kernels.rounding_check import EXACT_ACTIVATIONS
from perfmodel.kernels.rows import Expected, RowParams, Rows, Value, check_rows, row_space
from perfmodel.kernels.tiling import refuse

Function = Callable[..., Any]

# For each: what the kernel computes, and the reference.
_UNARY: dict[str, tuple[Function, Function]] = {
    "sigmoid": (lambda x: 1 / (1 + np.exp(-x)), lambda x: np.exp(-np.logaddexp(0, -x))),
    "silu": (silu, lambda x: x * np.exp(-np.logaddexp(0, -x))),
    "relu": (relu, EXACT_ACTIVATIONS["relu"]),
    "exp": (np.exp, np.exp),
    "abs": (np.absolute, np.absolute),
}
_BINARY: dict[str, Function] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "max": np.maximum,
    "min": np.minimum,
}


class PointwiseParams(RowParams):
    op: Literal["add", "sub", "mul", "div", "max", "min", "gate", "sigmoid", "silu", "relu", "exp", "abs"] = "add"
    """The first six also take the input `other`. `gate` is `residual` + x * `other`, and the rest take x alone."""
    other: Literal["full", "row", "column", "scalar"] = "full"
    """That input is a matrix like x, one row [cols] or one column [rows, 1]; or it is the parameter `scalar`."""
    scalar: pl.Real = 2
    """The number for `other: scalar`."""

    @property
    def shape(self) -> tuple[int, int]:
        return (self.rows, self.cols) if self.other in ("row", "column") else (1, self.rows * self.cols)


@pl.kernel
def pointwise(launch: pl.Launch, p: PointwiseParams) -> None:
    """y = op(x, other), element by element. Without broadcasting, the matrix is tiled as one long row."""
    if p.op in _UNARY and p.other != "full":
        raise refuse("other", f"{p.op} takes x alone")
    rows = Rows(launch, p)
    sources: list[Value] = [rows.input("x"), *([rows.input("residual")] if p.op == "gate" else [])]
    if p.op not in _UNARY and p.other != "scalar":
        sources.append({"full": rows.input, "row": rows.weights, "column": rows.column}[p.other]("other"))
    function = _UNARY[p.op][0] if p.op in _UNARY else _BINARY.get(p.op, _gated)
    constants = [p.scalar] if p.other == "scalar" else []
    rows.store(rows.output("y"), lambda *values: function(*values, *constants), *sources)
    rows.record()
    check_rows(launch, partial(_expected, p))


def _gated(x: Any, residual: Any, gate: Any) -> Any:
    return residual + x * gate


def _expected(p: PointwiseParams, x: pl.Array, **others: pl.Array) -> Expected:
    if p.op in _UNARY:
        y = _UNARY[p.op][1](x)
        return {"y": (y, np.abs(y) * (1 + np.abs(x)))}
    other = others.get("other", p.scalar)
    if p.op == "gate":
        return {"y": (others["residual"] + other * x, np.abs(others["residual"]) + np.abs(other * x))}
    y = _BINARY[p.op](x, other)
    return {"y": (y, np.abs(y) + (p.op in ("add", "sub")) * np.abs(other))}


pointwise.search(partial(row_space, pointwise), fixed_work=True)
