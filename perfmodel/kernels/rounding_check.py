"""Whether a matrix product is right, whatever order it was summed in."""

import ml_dtypes
import numpy as np

import perfmodel.lang as pl

ROWS_AT_ONCE = 512  # keeps a reference's float64 temporaries small


def summation_slack(a: pl.Array, b: pl.Array) -> pl.Array:
    """What summing a x b in float32 may lose at each element.

    The roundings of k terms add up like a random walk, and |a| |b| bounds the terms' magnitudes.
    """
    steps = 2 + 2 * np.sqrt(a.shape[1])
    norms = [np.sqrt(np.einsum(axes, x, x, dtype=np.float64)) for axes, x in (("ik,ik->i", a), ("kj,kj->j", b))]
    return np.outer(norms[0] * steps * 2.0**-24, norms[1])


def out_of_bounds(result: pl.Array, exact: pl.Array, slack: pl.Array | float, type_: pl.DType) -> int:
    """The elements that are no rounding of any value within `slack` of the exact one."""
    values = type_.decode(result)
    with np.errstate(invalid="ignore", over="ignore"):
        if type_.is_integer:
            return int(np.count_nonzero(values != type_.encode(exact)))
        info = ml_dtypes.finfo(type_.numpy)
        size = np.maximum(np.abs(exact) + slack, float(info.smallest_normal))
        half_ulp = np.ldexp(float(info.eps) / 4, np.frexp(size)[1])
        right = np.abs(values - exact) <= half_ulp + slack
        if not right.all():
            overflows = np.isinf(values) & (np.sign(values) == np.sign(exact)) & (size > float(info.max))
            right |= overflows | (np.isnan(values) & np.isnan(exact))
    return int(right.size - np.count_nonzero(right))
