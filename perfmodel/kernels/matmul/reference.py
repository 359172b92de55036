"""The check of a product, and what quantising has lost. Nothing here knows of tiles."""

from collections.abc import Iterator
from itertools import accumulate
from typing import Any

import numpy as np

import perfmodel.lang as pl
from perfmodel.kernels.antiquant import reference as antiquant
from perfmodel.kernels.antiquant.paths import Path
from perfmodel.kernels.matmul.inputs import UNQUANTISED
from perfmodel.kernels.matmul.params import ProductParams
from perfmodel.kernels.matmul.stack import Stack
from perfmodel.kernels.matmul.tensors import Tensors
from perfmodel.kernels.rounding_check import (
    EXACT_ACTIVATIONS,
    FLOAT32_ROUNDING,
    FLOAT32_UNDERFLOW,
    ROWS_AT_ONCE,
    Loss,
    Verdict,
    summation_slack,
)

_EPILOGUE_ROUNDINGS = 8


def check(p: ProductParams, t: Tensors, path: Path | None, inputs: pl.Arrays, outputs: pl.Arrays) -> dict[str, Any]:
    """Every element must be a rounding of the float64 result, give or take float32's summation error."""
    verdict, c = Verdict(), outputs[t.c.name].reshape(-1, p.n)
    all_a = np.concatenate([_values(t.a, t.a_scale, inputs, number, False) for number in range(t.a.count)])
    for number, bands in _bands(p):
        b = (_weights(t, path, inputs, number) if path else _values(t.b, t.b_scale, inputs, number, True)).astype(
            np.float64
        )
        bias = _matrix(t.bias, inputs, number).astype(np.float64) if t.bias else np.zeros(p.n)
        for rows in bands:
            exact, slack = all_a[rows] @ b + bias, np.zeros(1)
            if not p.dtype.is_integer:
                slack = summation_slack(all_a[rows], b) + np.abs(bias) * np.sqrt(p.k) * 2 * FLOAT32_ROUNDING
            if p.has_epilogue:
                scales = _scales(p, t, inputs, number, rows)
                exact, slack = exact * scales, slack * np.abs(scales)
                slack = 1.2 * slack + _EPILOGUE_ROUNDINGS * FLOAT32_ROUNDING * np.abs(exact) + FLOAT32_UNDERFLOW
                exact = _finished(p, inputs, exact, rows)
            if p.has_epilogue or (p.split_k != 1 and not t.c.dtype.is_integer):  # it passes through float32
                slack = slack + FLOAT32_ROUNDING * np.abs(exact)
            verdict.add(c[rows], exact, slack, t.c.dtype)
    return verdict.figures()


def quantisation_error(p: ProductParams, t: Tensors, inputs: pl.Arrays, outputs: pl.Arrays) -> dict[str, Any] | None:
    """Against the same layer with the real operands. None unless one is quantised, and the real ones are known."""
    all_a, all_b = (inputs.get(UNQUANTISED.format(stack.name)) for stack in (t.a, t.b))
    if all_a is None and all_b is not None and not t.a_scale and (p.weight_only or p.dtype.is_integer):
        all_a = np.stack([_matrix(t.a, inputs, number) for number in range(t.a.count)])  # it has lost nothing
    if all_a is None or all_b is None:
        return None
    loss, c = Loss(), outputs[t.c.name].reshape(-1, p.n)
    for number, bands in _bands(p):
        for rows in bands:
            bias = _matrix(t.bias, inputs, number) * _scales(p, t, inputs, number, rows) if t.bias else 0
            product = all_a.reshape(-1, p.k)[rows].astype(np.float32) @ all_b[number].astype(np.float32)
            loss.add(t.c.dtype.decode(c[rows]), _finished(p, inputs, product + bias, rows))
    return loss.figures()


def _bands(p: ProductParams) -> Iterator[tuple[int, list[slice]]]:
    """Each matrix that has rows, and those rows in bands."""
    for number, (height, stop) in enumerate(zip(p.heights, accumulate(p.heights), strict=True)):
        if height:
            yield (
                number,
                [slice(start, min(stop, start + ROWS_AT_ONCE)) for start in range(stop - height, stop, ROWS_AT_ONCE)],
            )


def _matrix(stack: Stack, inputs: pl.Arrays, number: int) -> pl.Array:
    return stack.one(inputs[stack.name], number)


def _values(codes: Stack, scales: Stack | None, inputs: pl.Arrays, number: int, is_b: bool) -> pl.Array:
    type_, held = codes.tensor.dtype, _matrix(codes, inputs, number)
    if not (type_.mx and scales):
        return type_.decode(held)
    own = _matrix(scales, inputs, number)
    return pl.mx.dequantise(held.T, own.T, type_).T if is_b else pl.mx.dequantise(held, own, type_)


def _weights(t: Tensors, path: Path, inputs: pl.Arrays, number: int) -> pl.Array:
    """As AntiQuant rounds them."""
    stacks = {"input_src": t.b, "input_scale": t.b_scale, "input_offset": t.b_offset}
    own = {name: _matrix(stack, inputs, number) for name, stack in stacks.items() if stack}
    return antiquant.expected(path.p.model_copy(update={"transposed": False}), path.arithmetic, own)


def _scales(p: ProductParams, t: Tensors, inputs: pl.Arrays, number: int, rows: slice) -> pl.Array:
    scales = np.ones(1)
    if p.scales and t.b_scale:
        scales = scales * _matrix(t.b_scale, inputs, number)
    if p.scales and t.a_scale:
        scales = scales * inputs[t.a_scale.name].reshape(-1, 1)[rows]
    return scales


def _finished(p: ProductParams, inputs: pl.Arrays, sums: pl.Array, rows: slice) -> pl.Array:
    if p.epilogue == "add":
        return np.asarray(sums + inputs["residual"].reshape(-1, p.n)[rows].astype(np.float64))
    return EXACT_ACTIVATIONS[p.epilogue](sums) if p.epilogue in EXACT_ACTIVATIONS else sums
