"""What the lowerings ask of an operator's tensors."""

import perfmodel.lang as pl
from perfmodel.workloads.operators import Operand, Operator

FLOATS = pl.float16, pl.bfloat16, pl.float32
_MX = {
    pl.float8_e4m3fn: pl.mxfp8,
    pl.float8_e5m2: pl.mxfp8_e5m2,
    pl.float4_e2m1fn: pl.mxfp4,
    pl.float4_e1m2fn: pl.mxfp4_e1m2,
}


class Unfamiliar(Exception):
    """The tensors are not those that the type usually has, so no kernel stands for the operator."""


def require(holds: object, reason: str) -> None:
    if not holds:
        raise Unfamiliar(reason)


def tensors(operands: list[Operand], count: int, least_axes: int = 1) -> list[Operand]:
    """The first few."""
    first = operands[:count]
    fine = len(first) == count and all(len(each.shape) >= least_axes and each.elements for each in first)
    require(fine, "it has too few tensors or axes")
    return first


def code_type(operand: Operand, operator: Operator) -> pl.DType:
    """The profiler shows an MX type as its elements' type, with scales beside it."""
    scaled = operand.dtype.bits == 4 or any(each.dtype is pl.e8m0 for each in (*operator.given, *operator.written))
    return _MX.get(operand.dtype, operand.dtype) if scaled else operand.dtype
