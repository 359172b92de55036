"""The inputs of `matmul`, and its check. Nothing here knows of tiles."""

from typing import Any

import numpy as np

import perfmodel.lang as pl
from perfmodel.kernels.layer import Warn, given_bias, narrowed
from perfmodel.kernels.matmul.params import MatmulParams
from perfmodel.kernels.rounding_check import ROWS_AT_ONCE, out_of_bounds, summation_slack


def make_inputs(p: MatmulParams, warn: Warn, data: pl.Data) -> pl.Arrays:
    if data.dir:
        return {}
    arrays = {}
    given = {"a": data.layer("activations", (p.m, p.k)), "b": data.layer("weight", (p.k, p.n))}
    for name, type_, shape in (("a", p.dtype, (p.m, p.k)), ("b", p.b_dtype or p.dtype, (p.k, p.n))):
        values = given[name]
        if values is None:
            values = data.rng(name).standard_normal(shape, np.float32)
            if type_.is_integer:  # small, where the sums must fit float16
                values = type_.encode(values * (2 if p.out_dtype is pl.float16 else 40))
        if type_.mx:
            codes, scales = pl.mx.quantise(values if name == "a" else values.T, type_)
            arrays[name], arrays[f"{name}_scale"] = (codes, scales) if name == "a" else (codes.T, scales.T)
            if given[name] is not None:
                held = pl.mx.dequantise(codes, scales, type_)
                for text in pl.losses(name, type_, values, held if name == "a" else held.T):
                    warn(text)
        else:
            arrays[name] = narrowed(values, type_, name, None if given[name] is None else warn)
    if (bias := given_bias(data, p.n, p.bias)) is not None:
        arrays["bias"] = narrowed(bias, pl.accumulator_type(p.dtype), "the bias")
    return arrays


def check(p: MatmulParams, inputs: pl.Arrays, outputs: pl.Arrays) -> dict[str, Any]:
    """Every element must be a rounding of the float64 product, give or take float32's summation error.

    One that overflows may be a faithful rounding, but it is no result, so it fails the check too.
    """
    assert p.out_dtype and p.b_dtype
    if p.dtype.mx:
        a = pl.mx.dequantise(inputs["a"], inputs["a_scale"], p.dtype)
        b = pl.mx.dequantise(inputs["b"].T, inputs["b_scale"].T, p.b_dtype).T
    else:
        a, b = p.dtype.decode(inputs["a"]), p.dtype.decode(inputs["b"])
    b = b.astype(np.float64)
    bias = inputs["bias"].astype(np.float64) if p.bias else np.zeros(p.n)
    wrong, lost, worst = 0, 0, 0.0
    for rows in (slice(start, start + ROWS_AT_ONCE) for start in range(0, p.m, ROWS_AT_ONCE)):
        exact = a[rows] @ b + bias
        slack = 0 if p.dtype.is_integer else summation_slack(a[rows], b) + np.abs(bias) * np.sqrt(p.k) * 2.0**-23
        wrong += out_of_bounds(outputs["c"][rows], exact, slack, p.out_dtype)
        values = p.out_dtype.decode(outputs["c"][rows])
        lost += int(np.count_nonzero(~np.isfinite(values) & np.isfinite(exact)))
        worst = np.maximum(worst, np.abs(values - exact).max())
    return {"passed": not (wrong or lost), "wrong_elements": wrong, "overflowed": lost, "max_abs_error": float(worst)}
