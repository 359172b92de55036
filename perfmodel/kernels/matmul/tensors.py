"""The tensors of a product."""

from typing import NamedTuple

import perfmodel.lang as pl
from perfmodel.kernels.matmul.params import ProductParams
from perfmodel.kernels.matmul.stack import Stack


class Tensors(NamedTuple):
    a: Stack
    b: Stack
    a_scale: Stack | None
    """MX scales, or a vector of one for each row."""
    b_scale: Stack | None
    """MX scales, or one for each column and any group along k."""
    b_offset: Stack | None
    bias: Stack | None
    residual: pl.Tensor | None
    c: pl.Tensor
    """It and the residual have all the matrices' rows, one below another."""


def declare(launch: pl.Launch, p: ProductParams) -> Tensors:
    """`p` has nothing left open."""
    assert p.b_dtype and p.out_dtype
    (a_name, b_name, c_name), (a_count, b_count) = p.names, p.counts
    m = sum(p.heights) // (a_count or 1)
    a, a_scale = _operand(launch, a_name, a_count, (m, p.k), p.dtype, p.a_layout, False)
    b, b_scale = _operand(launch, b_name, b_count, (p.k, p.n), p.b_dtype, p.b_layout, True)

    def vector(name: str, count: int | None, size: int, type_: pl.DType) -> Stack:
        return Stack.input(launch, name, count, (1, size), type_, vector=True)

    def weight_factors(name: str) -> Stack:
        shape = pl.ceil_div(p.k, p.group_size or p.k), p.n
        return Stack.input(launch, name, b_count, shape, p.dtype, b.matrix.layout, vector=not p.group_size)

    if p.scales == "per_token":
        a_scale = vector(f"{a_name}_scale", a_count, m, pl.float32)
    if p.scales:
        b_scale = vector(f"{b_name}_scale", b_count, p.n, pl.float32)
    if p.weight_only:
        b_scale = weight_factors(f"{b_name}_scale")
    b_offset = weight_factors(f"{b_name}_offset") if p.offset else None
    bias = vector("bias", b_count, p.n, pl.accumulator_type(p.dtype)) if p.bias else None
    shape = (a_count, m, p.n) if a_count else (m, p.n)
    residual = _folded(launch.input("residual", shape, p.out_dtype)) if p.epilogue == "add" else None
    c = _folded(launch.output(c_name, shape, p.out_dtype))
    return Tensors(a, b, a_scale, b_scale, b_offset, bias, residual, c)


def _folded(tensor: pl.Tensor) -> pl.Tensor:
    return tensor.view(tensor.matrix) if len(tensor.shape) > 2 else tensor


def _operand(
    launch: pl.Launch, name: str, count: int | None, shape: tuple[int, int], type_: pl.DType, layout: str, is_b: bool
) -> tuple[Stack, Stack | None]:
    storage = {"row": pl.ROW_MAJOR, "column": pl.COLUMN_MAJOR, "nz": pl.nz(type_)}[layout]
    data = Stack.input(launch, name, count, shape, type_, storage)
    if not type_.mx:
        return data, None
    # Scales lie as their operand does, and in pairs where k runs across the stored rows.
    shape = (pl.mx.scale_count(shape[0]), shape[1]) if is_b else (shape[0], pl.mx.scale_count(shape[1]))
    storage = pl.Layout(layout == "column", fold=1 if (layout == "column") == is_b else 2)
    return data, Stack.input(launch, f"{name}_scale", count, shape, pl.e8m0, storage)
