"""What a scheme loses of one linear layer's product, with the kernels' own quantisers but no simulation."""

from typing import NamedTuple

import numpy as np

import perfmodel.lang as pl
from perfmodel.kernels import quantising
from perfmodel.kernels.layer import narrowed
from perfmodel.kernels.rounding_check import Loss
from perfmodel.kernels.svd_quant import inputs, reference
from perfmodel.kernels.svd_quant.params import SvdQuantParams
from perfmodel.workloads.models.graph import CODES


class Scheme(NamedTuple):
    quant: str
    rank: int
    dtype: pl.DType


def layer_error(scheme: Scheme, x: pl.Array, weight: pl.Array) -> float:
    """|Y - X W| / |X W| in the Frobenius norm, for x [m, k] and a weight [k, n]."""
    type_, codes, loss = scheme.dtype, CODES[scheme.quant], Loss()
    held = narrowed(x, type_, "the activations")
    x = type_.decode(held)
    if scheme.quant == "svd_quant":
        y = _svd_quant(scheme, held, weight)
    elif scheme.quant == "w8a16":
        own, scales, _ = quantising.in_groups(weight, codes, len(weight), type_, False)
        y = x @ type_.decode(type_.encode(codes.decode(own) * type_.decode(scales)))
    else:
        y = _rounded(x, codes) @ _rounded(weight.T, codes).T
    loss.add(y, x @ weight)
    return float(loss.figures()["error"])


def _rounded(rows: pl.Array, codes: pl.DType) -> pl.Array:
    if codes.mx:
        return pl.mx.dequantise(*pl.mx.quantise(rows, codes), codes)
    own, scales = quantising.symmetric(rows, codes)
    values: pl.Array = codes.decode(own).astype(np.float32) * scales[:, None]
    return values


def _svd_quant(scheme: Scheme, held: pl.Array, weight: pl.Array) -> pl.Array:
    type_, p = scheme.dtype, SvdQuantParams(rank=scheme.rank, dtype=scheme.dtype)
    parts = inputs.decomposed(p, held, weight, pl.Data().rng("svd"))
    smoothed = type_.decode(type_.encode(type_.decode(held) * type_.decode(parts["smooth_scale"])))
    low = type_.decode(type_.encode(smoothed @ type_.decode(parts["svd1"]))) @ type_.decode(parts["svd2"])
    rest = pl.mx.dequantise(parts["w"].T, parts["w_scale"].T, pl.mxfp4).T
    y: pl.Array = low + pl.mx.dequantise(*reference.quantise(smoothed, p.qmax, type_), pl.mxfp4) @ rest
    return y
