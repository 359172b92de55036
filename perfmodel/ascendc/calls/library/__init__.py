"""The vector library."""

from perfmodel.ascendc.calls.library import (
    maths,
    norms,
    quant,
    reductions,
    scaled,
    shapes,
    sizes,
    softmax,
    sorting,
    transpose,
)

__all__ = ["maths", "norms", "quant", "reductions", "scaled", "shapes", "sizes", "softmax", "sorting", "transpose"]
