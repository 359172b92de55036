"""How real numbers become the codes and scales of a quantised operand, offline."""

import numpy as np

import perfmodel.lang as pl


def largest_code(type_: pl.DType) -> float:
    if type_.table is None:
        return float(2 ** (type_.bits - 1) - 1)
    return float(type_.table[np.isfinite(type_.table)].max())
