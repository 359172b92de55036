"""Whether a matrix product is right, whatever order it was summed in."""

import ml_dtypes
import numpy as np

import perfmodel.lang as pl

ROWS_AT_ONCE = 512  # keeps a reference's float64 temporaries small
_EXPONENT = np.uint64(0x7FF << 52)  # of a float64


def row_norms(matrix: pl.Array) -> pl.Array:
    norms: pl.Array = np.sqrt(np.einsum("ik,ik->i", matrix, matrix, dtype=np.float64))
    return norms


def summation_slack(a: pl.Array, b: pl.Array) -> pl.Array:
    """What summing a x b in float32 may lose at each element."""
    return slack_of_norms(row_norms(a), row_norms(b.T), a.shape[1])


def slack_of_norms(rows: pl.Array, columns: pl.Array, k: int) -> pl.Array:
    """The roundings of k terms add up like a random walk, and the product of the norms bounds their magnitudes."""
    return np.outer(rows * (2 + 2 * np.sqrt(k)) * 2.0**-24, columns)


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
