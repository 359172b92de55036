"""What `dequant` should give, worked on the whole matrix, and inputs to try it on."""

import numpy as np

import perfmodel.lang as pl
from perfmodel.kernels.dequant.params import DequantParams


def make_inputs(src: pl.Tensor, scale: pl.Tensor, data: pl.Data) -> pl.Arrays:
    """Accumulators of an int8 product, and scales that bring them back to a few thousand at most."""
    sums = data.rng(src.name).integers(-(2**20), 2**20, src.shape, np.int32)
    rng = data.rng(scale.name)
    scales = rng.uniform(2**-12, 2**-8, scale.shape).astype(np.float32)
    if scale.dtype is pl.uint64:  # the high half is there to be ignored
        scales = rng.integers(0, 2**32, scale.shape, np.uint64) << np.uint64(32) | scales.view(np.uint32)
    return {src.name: sums.astype(src.dtype.numpy), scale.name: scales.astype(scale.dtype.numpy)}


def expected(p: DequantParams, registers: bool, inputs: pl.Arrays) -> pl.Array:
    """Past `cal_count` its values mean nothing."""
    values, scales = inputs["input"], inputs["scale"]
    if p.src is pl.int32 and registers:  # a nudge far below one unit sends ties away from zero
        values = values * (1 + 2.0**-40)
    scales = np.ascontiguousarray(scales).view("<f4")[::2] if p.scale_dtype is pl.uint64 else scales.astype(np.float32)
    if p.granularity == "per_channel":
        scales = np.resize(scales[: p.count], p.n)
    elif p.group_size:
        scales = scales.take(np.arange(values.shape[p.k_dim or 0]) // p.group_size, p.k_dim)
    product: pl.Array = values.astype(np.float32) * scales
    if p.out is pl.float32 and not registers:
        product[product == 0] = 0
    return product.astype(p.out.numpy)
