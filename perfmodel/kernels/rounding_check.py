"""Whether a result is right, whatever order it was summed in, and what quantising has lost."""

from collections.abc import Callable
from typing import Any

import ml_dtypes
import numpy as np

import perfmodel.lang as pl

ROWS_AT_ONCE = 512  # keeps a reference's float64 temporaries small
FLOAT32_ROUNDING = 2.0**-24
FLOAT32_UNDERFLOW = 2.0**-126  # below this, the result of an exp has lost digits on the way
_EXPONENT = np.uint64(0x7FF << 52)  # of a float64


def row_norms(matrix: pl.Array) -> pl.Array:
    norms: pl.Array = np.sqrt(np.einsum("ik,ik->i", matrix, matrix, dtype=np.float64))
    return norms


def summation_slack(a: pl.Array, b: pl.Array) -> pl.Array:
    """What summing a x b in float32 may lose at each element."""
    return slack_of_norms(row_norms(a), row_norms(b.T), a.shape[1])


def slack_of_norms(rows: pl.Array, columns: pl.Array, k: int) -> pl.Array:
    """The roundings of k terms add up like a random walk, and the product of the norms bounds their magnitudes."""
    return np.outer(rows * (2 + 2 * np.sqrt(k)) * FLOAT32_ROUNDING, columns)


def out_of_bounds(result: pl.Array, exact: pl.Array, slack: pl.Array | float, type_: pl.DType) -> int:
    """The elements that are no rounding of any value within `slack` of the exact one."""
    values = type_.decode(result)
    with np.errstate(invalid="ignore", over="ignore"):
        if type_.is_integer:
            return int(np.count_nonzero(values != type_.encode(exact)))
        info = ml_dtypes.finfo(type_.numpy)
        size = np.clip(np.abs(exact, dtype=np.float64) + slack, float(info.smallest_normal), 2 * float(info.max))
        half_ulp = (size.view(np.uint64) & _EXPONENT).view(np.float64) * (float(info.eps) / 2)
        right = np.abs(values - exact) <= half_ulp + slack
        if not right.all():
            overflows = np.isinf(values) & (np.sign(values) == np.sign(exact)) & (size > float(info.max))
            right |= overflows | (np.isnan(values) & np.isnan(exact))
    return int(right.size - np.count_nonzero(right))


class Verdict:
    """An element that overflows may be a faithful rounding, but it is no result, so it fails the check too."""

    def __init__(self) -> None:
        self.wrong, self.overflowed, self.worst = 0, 0, 0.0

    def add(self, result: pl.Array, exact: pl.Array, slack: pl.Array | float, type_: pl.DType) -> None:
        values = type_.decode(result)
        self.wrong += out_of_bounds(result, exact, slack, type_)
        self.overflowed += int(np.count_nonzero(~np.isfinite(values) & np.isfinite(exact)))
        self.worst = float(np.maximum(self.worst, np.abs(values - exact).max()))

    def figures(self) -> dict[str, Any]:
        counts = {"wrong_elements": self.wrong, "overflowed": self.overflowed}
        return {"passed": not any(counts.values()), **counts, "max_abs_error": self.worst}


class Loss:
    """The error of a quantised result against the unquantised one, in the Frobenius norm."""

    def __init__(self) -> None:
        self.squares = np.zeros(2)

    def add(self, result: pl.Array, exact: pl.Array) -> None:
        self.squares += [np.square(row_norms(values)).sum() for values in (result - exact, exact)]

    def figures(self) -> dict[str, Any]:
        lost, whole = self.squares
        return {"error": float(np.sqrt(lost / whole)) if lost else 0.0}


EXACT_ACTIVATIONS: dict[str, Callable[[pl.Array], pl.Array]] = {
    "relu": lambda x: np.where(x < 0, 0, x),
    "silu": lambda x: x * (1 + np.tanh(x / 2)) / 2,
    "gelu": lambda x: x * (1 + pl.erf(x / np.sqrt(2))) / 2,
    "gelu_tanh": lambda x: x * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))) / 2,
}
"""For references, by the textbook formulas. No slope is above 1.2."""
