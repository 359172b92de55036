"""What `antiquant` should give, worked on the whole matrix in NumPy's own arithmetic, and inputs to try it on."""

from collections.abc import Sequence

import numpy as np

import perfmodel.lang as pl
from perfmodel.kernels.antiquant.params import AntiquantParams


def make_inputs(src: pl.Tensor, factors: Sequence[pl.Tensor], data: pl.Data) -> pl.Arrays:
    """Small positive scales, offsets of a few steps, and every finite code of the source."""
    arrays = {}
    if src.dtype.table is not None:
        finite = np.flatnonzero(np.isfinite(src.dtype.table)).astype(np.uint8)
        arrays[src.name] = finite[data.rng(src.name).integers(0, len(finite), src.shape, np.uint8)]
    for tensor, (low, high) in zip(factors, ((2**-7, 2**-3), (-4, 4)), strict=False):
        if tensor.dtype is not pl.e8m0:
            arrays[tensor.name] = tensor.dtype.encode(data.rng(tensor.name).uniform(low, high, tensor.shape))
    return arrays


def expected(p: AntiquantParams, arithmetic: pl.DType, inputs: pl.Arrays) -> pl.Array:
    def operand(name: str, type_: pl.DType | None) -> pl.Array:
        """As [k, n] has it."""
        assert type_
        values = type_.decode(inputs[name]).astype(arithmetic.numpy)
        return values.T if p.transposed else values

    def factor(name: str) -> pl.Array:
        values, axis = operand(name, p.scale_dtype), p.k_dim or 0
        return values.take(np.arange((p.k, p.n)[axis]) // p.group_size, axis) if p.group_size else values

    values = operand("input_src", p.src)
    if p.offset:
        values = values + factor("input_offset")
    product: pl.Array = (values * factor("input_scale")).astype(p.dst.numpy)
    return product.T if p.transposed else product
