"""What `svd_quant` should compute, on whole matrices and from values, not bits. Nothing here knows of tiles."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np

import perfmodel.lang as pl
from perfmodel.kernels.layer import Warn
from perfmodel.kernels.rounding_check import ROWS_AT_ONCE, out_of_bounds, row_norms, slack_of_norms, summation_slack
from perfmodel.kernels.svd_quant.params import SvdQuantParams
from perfmodel.kernels.threads import on_all_cores

RATIO_LIMITS = {"mare_ratio": 5.0, "mere_ratio": 1.5, "rmse_ratio": 1.5}  # upstream's
FP4_MIDPOINTS = (0.25, 0.75, 1.25, 1.75, 2.5, 3.5, 5.0)
ELEMENTS_AHEAD = 2**26  # of a product, which wait in memory for Y


def quantise(x: pl.Array, qmax: float, type_: pl.DType) -> tuple[pl.Array, pl.Array]:
    """The codes and scale bytes of smoothed activations, given as float32."""
    groups = pl.mx.grouped(x)
    quotient = type_.decode(type_.encode(np.abs(groups).max(axis=2) * _inverse(qmax, type_)))
    smallest_normal = float(ml_dtypes.finfo(type_.numpy).smallest_normal)
    fraction, exponent = np.frexp(quotient)
    rounded_up = pl.mx.BIAS - 1 + exponent + ((fraction > 0.5) | (quotient < smallest_normal))
    biased = np.where(quotient < 2.0**-126, quotient > 0, rounded_up)
    largest = np.select([np.isnan(quotient), np.isinf(quotient)], [256, 255], biased)
    scales = np.where(np.isin(largest, (0, 256)), 0, np.maximum(largest, 2))
    power = np.ldexp(1.0, pl.mx.BIAS - scales)
    multiplier = np.select([largest == 0, largest == 255, largest == 256], [0, np.nan, -(2.0**127)], power)
    if type_ is pl.float16:
        groups = _subnormals_as_the_chip_reads_them(groups)
    codes = _nearest_fp4(groups * multiplier.astype(np.float32)[:, :, None])
    return codes.reshape(len(x), -1)[:, : x.shape[1]], scales.astype(np.uint8)


def _nearest_fp4(values: pl.Array) -> pl.Array:
    """A code counts the midpoints below its value, and a tie goes to the even one. NaN gets code 0."""
    size = np.abs(values)
    codes: pl.Array = (np.signbit(values) & (size >= 0)) * np.uint8(8)
    for below, midpoint in enumerate(FP4_MIDPOINTS):
        codes += (size >= midpoint if below % 2 else size > midpoint).view(np.uint8)
    return codes


def _inverse(qmax: float, type_: pl.DType) -> np.float32:
    quotient = np.float32(1) / np.float32(qmax)
    if type_ is pl.bfloat16:
        return np.float32(type_.decode(type_.encode(np.array(quotient))))
    fraction, exponent = np.frexp(quotient)
    units = float(fraction) * 2**11
    return np.float32(np.ldexp(int(units) | (units % 1 > 0), exponent - 11))


def _subnormals_as_the_chip_reads_them(values: pl.Array) -> pl.Array:
    """Its sticky bit is exact for normal float16 values, and moves some subnormal ones."""
    tiny = (np.abs(values) < 2.0**-14) & (values != 0)
    units = (np.abs(values[tiny]) * 2**24).astype(np.int64)
    units += 8 * ((units % 256 >= 1) & (units % 256 <= 7))
    kept = 2 ** np.maximum(np.frexp(units)[1] - 8, 0)
    read = values.copy()
    read[tiny] = np.copysign(units // kept * kept * 2.0**-24, values[tiny])
    return read


class _Dequantised:
    """The values of MXFP4 rows."""

    def __init__(self, codes: pl.Array, scales: pl.Array) -> None:
        self.values = pl.mx.dequantise(codes, scales, pl.mxfp4)
        self.norms = row_norms(self.values)
        powers = scales[:, : pl.ceil_div(codes.shape[1], pl.mx.GROUP)].astype(int) - pl.mx.BIAS
        in_range = np.abs(powers).max() <= 48  # so that float32 neither overflows nor underflows
        self.steps = (self.norms / 2.0 ** (powers.min(axis=1) - 1)).max() if in_range else np.inf
        """A row's values are whole multiples of half its least scale. This is the largest norm in such steps."""

    @cached_property
    def wide(self) -> pl.Array:
        return self.values.astype(np.float64)

    def times(self, columns: "_Dequantised") -> pl.Array:
        """No partial sum exceeds the product of two norms. Below 2^24 steps, float32 is exact in any order."""
        exact_in_float32 = self.steps * columns.steps < 2**24
        product: pl.Array = self.values @ columns.values.T if exact_in_float32 else self.wide @ columns.wide.T
        return product


@dataclass(frozen=True)
class _Errors:
    """Upstream's three metrics of one result against the golden one, gathered in parts."""

    mare: float = 0
    relative: float = 0
    squares: float = 0

    @classmethod
    def of(cls, values: pl.Array, golden: pl.Array, size: pl.Array) -> "_Errors":
        errors = values - golden
        squares = float(np.vdot(errors, errors))
        np.divide(np.abs(errors, out=errors), size, out=errors)
        return cls(float(errors.max()), float(errors.sum()), squares)

    def __add__(self, other: "_Errors") -> "_Errors":
        mare = float(np.maximum(self.mare, other.mare))
        return _Errors(mare, self.relative + other.relative, self.squares + other.squares)

    def ratios(self, other: "_Errors") -> dict[str, float]:
        pairs = ((self.mare, other.mare), (self.relative, other.relative), (self.squares**0.5, other.squares**0.5))
        return {name: a / b if b else 0.0 for name, (a, b) in zip(RATIO_LIMITS, pairs, strict=True)}


class _Expected(NamedTuple):
    """What follows from the inputs alone, for some rows."""

    codes: pl.Array
    scales: pl.Array
    c1: pl.Array
    c1_slack: pl.Array
    unrounded_c1: pl.Array
    """As upstream's golden result has it."""
    product: pl.Array
    """Of the quantised activations and the residual."""
    norms: pl.Array
    """Of those activations."""
    finite: pl.Array
    counts: dict[str, int]


def check(p: SvdQuantParams, inputs: pl.Arrays, outputs: pl.Arrays, warn: Warn | None = None) -> dict[str, Any]:
    """Codes and scales must be exact, and every element of C1 and Y a finite rounding of the right sum.

    Upstream's ratio test must pass too where its golden files are given. Elsewhere it is only reported:
    it divides two largest errors, so a right result can fail it by chance.
    """
    type_, groups = p.dtype, pl.ceil_div(p.k, pl.mx.GROUP)
    u, v = (type_.decode(inputs[name]).astype(np.float64) for name in ("svd1", "svd2"))
    residual = _Dequantised(inputs["w"].T, inputs["w_scale"].T)
    v_and_bias = np.concatenate([v, inputs["bias"][None] if p.bias else np.zeros((1, p.n))])
    upstream = "golden/y_cpu" in inputs and "golden/y_golden" in inputs
    inverse = type_.decode(inputs["smooth_scale"]) if p.smooth else np.ones(p.k, np.float32)
    exact_inverse = 1 / inputs["smoothing"].astype(np.float64) if "smoothing" in inputs else inverse.astype(np.float64)
    matter = inputs["weight"].any(axis=1) if "weight" in inputs and not inputs["weight"].all() else slice(None)

    def expect(rows: slice) -> _Expected:
        x = type_.decode(inputs["x"][rows])
        smoothed = type_.decode(type_.encode(x * inverse))
        codes, scales = quantise(smoothed, p.qmax, type_)
        c1, activations = smoothed @ u, _Dequantised(codes, scales)
        live, kept = int(np.count_nonzero(smoothed[:, matter] != 0)), int(np.count_nonzero(codes[:, matter] & 7))
        low_rank = c1, summation_slack(smoothed, u), c1 if p.bias else x @ (exact_inverse[:, None] * u)
        main = activations.times(residual), activations.norms
        finite: Any = np.isfinite(x).all(axis=1, keepdims=True)
        return _Expected(codes, scales, *low_rank, *main, finite, {"live": live, "kept": kept})

    ahead = {rows.start: expect(rows) for rows in _row_ranges(p)[: _ranges_ahead(p)]}

    def judge(rows: slice) -> tuple[dict[str, int], _Errors, _Errors]:
        own, counts = ahead.pop(rows.start, None) or expect(rows), {}
        counts["wrong_codes"] = int(np.count_nonzero(own.codes != outputs["quant_x"][rows]))
        counts["wrong_scales"] = int(np.count_nonzero(own.scales[:, :groups] != outputs["x_scale"][rows, :groups]))
        counts["wrong_c1"] = out_of_bounds(outputs["c1"][rows], own.c1, own.c1_slack, type_)

        # C1 may round either way at a tie, so Y is judged from the C1 that was just found right.
        c1 = type_.decode(outputs["c1"][rows])
        c1_and_one = np.concatenate([c1, np.ones((len(c1), 1))], axis=1)
        exact, y = c1_and_one @ v_and_bias, outputs["y"][rows]
        exact += own.product
        slack = slack_of_norms(own.norms, residual.norms, p.k)
        carried = np.sqrt(1 + p.k / (p.rank + 1))  # the low-rank sum stays in the accumulator for all of k
        slack += slack_of_norms(row_norms(c1_and_one) * carried, row_norms(v_and_bias.T), p.rank + 1)
        counts["wrong_y"] = out_of_bounds(y, exact, slack, type_)
        values = type_.decode(y)
        counts["overflowed"] = int(np.count_nonzero(~np.isfinite(values) & own.finite))

        if upstream:
            y_cpu, golden = inputs["golden/y_cpu"][rows], inputs["golden/y_golden"][rows].astype(np.float64)
        else:  # on a real layer Y's own rounding is the largest error, so y_cpu must have it too
            y_cpu = type_.decode(type_.encode(exact.astype(np.float32)))
            golden = exact + (own.unrounded_c1 - c1) @ v
        size = np.abs(golden) + 1e-7
        return counts | own.counts, _Errors.of(values, golden, size), _Errors.of(y_cpu, golden, size)

    counts, of_kernel, of_cpu = zip(*on_all_cores(judge, _row_ranges(p)), strict=True)
    kernel, cpu = sum(of_kernel, _Errors()), sum(of_cpu, _Errors())
    wrong = {name: sum(each[name] for each in counts) for name in counts[0]}
    overflowed, live, kept = map(wrong.pop, ("overflowed", "live", "kept"))

    ratios = kernel.ratios(cpu)
    ratio_test = all(ratios[name] <= limit for name, limit in RATIO_LIMITS.items())
    passed = not any(wrong.values()) and not overflowed and (ratio_test or not upstream)
    figures = {"passed": passed, "ratio_test": ratio_test, **ratios, **wrong, "overflowed": overflowed}
    figures["upstream_golden"] = upstream
    if warn and not overflowed:
        for text in pl.vanished("the activations", pl.mxfp4, live - kept, live):
            warn(text)
    for name, label, width in (("quant_x", "codes", p.k), ("x_scale", "scales", groups)):
        if f"golden/{name}" in inputs:  # upstream's generator is not its kernel: it rounds a few groups otherwise
            unequal = inputs[f"golden/{name}"][:, :width] != outputs[name][:, :width]
            figures[f"{label}_unlike_golden"] = int(np.count_nonzero(unequal))
    return figures


def quantisation_error(p: SvdQuantParams, inputs: pl.Arrays, outputs: pl.Arrays) -> dict[str, Any] | None:
    """|Y - X W| / |X W| in the Frobenius norm, and the same for MXFP4 with no smoothing and no low-rank branch."""
    if "weight" not in inputs:
        return None
    weight = inputs["weight"]
    plain_weight = pl.mx.dequantise(*pl.mx.quantise(weight.T, pl.mxfp4), pl.mxfp4).T

    def products(rows: slice) -> tuple[slice, pl.Array, float]:
        x = p.dtype.decode(inputs["x"][rows])
        product = x @ weight
        plain = pl.mx.dequantise(*pl.mx.quantise(x, pl.mxfp4), pl.mxfp4) @ plain_weight
        return rows, product, _squares(plain - product)

    parts = map(products, _row_ranges(p))
    ahead = list(islice(parts, _ranges_ahead(p)))
    squares = np.zeros(3)
    for rows, product, plain_squares in chain(ahead, parts):
        ours = p.dtype.decode(outputs["y"][rows]) - (inputs["bias"] if p.bias else 0)
        squares += [_squares(product), _squares(ours - product), plain_squares]
    ours_error, plain_error = np.sqrt(squares[1:] / squares[0])
    return {"error": float(ours_error), "plain_mxfp4_error": float(plain_error)}


def _row_ranges(p: SvdQuantParams) -> list[slice]:
    return [slice(start, start + ROWS_AT_ONCE) for start in range(0, p.m, ROWS_AT_ONCE)]


def _ranges_ahead(p: SvdQuantParams) -> int:
    """For so many, what needs no output comes first, so that it is worked out while the kernel is simulated."""
    return ELEMENTS_AHEAD // (ROWS_AT_ONCE * max(p.n, p.k))


def _squares(values: pl.Array) -> float:
    return float(np.square(row_norms(values)).sum())
