"""DynamicQuant and DynamicMxQuant."""

from functools import partial
from typing import Annotated, Any

import numpy as np

import perfmodel.lang as pl
from perfmodel.kernels.rounding_check import FLOAT32_ROUNDING, ROWS_AT_ONCE, Loss, out_of_bounds
from perfmodel.kernels.rows import RowParams, Rows, row_space
from perfmodel.kernels.tiling import refuse, require_multiple

_PER_TOKEN = pl.int8, pl.int4, pl.float8_e4m3fn, pl.float8_e5m2
_MX = pl.mxfp8, pl.mxfp8_e5m2, pl.mxfp4, pl.mxfp4_e1m2
_LEAST = 2.0**-111  # for a row's largest value: any type's largest code over this is finite


class QuantizeParams(RowParams):
    dst: Annotated[pl.TypeName, pl.one_of(*_PER_TOKEN, *_MX)] = pl.int8
    """An MX type has a scale for each 32 columns, and any other one for each row."""


@pl.kernel
def quantize(launch: pl.Launch, p: QuantizeParams) -> None:
    """Codes `y` and scales `scale`, for each token or for each MX group, such that x is about y x scale."""
    if not p.dst.is_integer and not launch.chip.cube.rates.get(p.dst.name):
        raise refuse("dst", f"{launch.chip.name} has no {p.dst}; it quantises to int8 and int4")
    if p.dst.bits == 4:
        require_multiple("cols", f"{p.dst} is packed in pairs, so a row", p.cols, 2)
    rows = Rows(launch, p)
    x, y = rows.input("x"), rows.output("y", p.dst)
    if p.dst.mx:
        scale = launch.output("scale", (p.rows, pl.mx.scale_count(p.cols)), pl.e8m0)
        rows.store_by(_to_mx, [y, rows.scales(scale, pl.mx.GROUP)], x)
    else:
        largest, top = rows.max("largest", np.abs, x), p.dst.largest
        rows.store(y, lambda x, largest: _coded(x * (top / np.maximum(largest, _LEAST)), p.dst), x, largest)
        rows.store(rows.scales(launch.output("scale", (p.rows,), pl.float32)), lambda size: size / top, largest)
    rows.record()
    launch.check(partial(_check, p))
    launch.quantisation_error(partial(_error, p))


def _coded(x: Any, type_: pl.DType) -> Any:
    """No Cast goes from float32 straight to a narrow integer."""
    if type_.is_integer:
        return x.astype(pl.int16, pl.Round.RINT).astype(pl.float16).astype(type_, pl.Round.TRUNC)
    return x.astype(type_, saturate=True)


def _to_mx(core: pl.Core, dsts: list[pl.Tile], srcs: list[pl.Tile]) -> None:
    """The largest exponent of each group, then its scale and multiplier, and then the codes."""
    (codes, scales), (x,) = dsts, srcs
    type_, size = codes.dtype, core.chip.vector.register_size
    through = pl.bfloat16 if type_.bits == 4 else pl.float32  # what Cast makes the type from
    widen = () if x.dtype is through else ("cast",)
    loops = [
        pl.Loop(x.rows * pl.ceil_div(x.dtype.bytes(x.columns), size), 1, 1, ("logic", "reduce_max")),
        pl.Loop(pl.ceil_div(2 * scales.size, size), 1, 2, ("compare", "logic", "integer", "logic", "logic", "logic")),
        pl.Loop(x.rows * pl.ceil_div(through.bytes(x.columns), size), 2, 1, (*widen, "mul", "cast_slow")),
    ]
    core.vector("to MX", lambda values: pl.mx.quantise(values, type_), dsts, srcs, loops)


def _factors(p: QuantizeParams, scales: pl.Array) -> pl.Array:
    """Each element's scale."""
    return np.repeat(2.0 ** (scales - 127.0), pl.mx.GROUP, axis=1)[:, : p.cols] if p.dst.mx else scales[:, None]


def _check(p: QuantizeParams, inputs: pl.Arrays, outputs: pl.Arrays) -> dict[str, Any]:
    """Each scale must follow its rule, and each code be the nearest to x over that scale."""
    wrong_codes = wrong_scales = 0
    top = p.dst.largest
    for rows in (slice(start, start + ROWS_AT_ONCE) for start in range(0, p.rows, ROWS_AT_ONCE)):
        x, scales = inputs["x"][rows].astype(np.float64), outputs["scale"][rows]
        if p.dst.mx:  # the OCP rule puts a group's largest value in the type's top binade
            largest = np.maximum.reduceat(np.abs(x), np.arange(0, p.cols, pl.mx.GROUP), axis=1)
            exponent = np.where(largest > 0, np.floor(np.log2(largest)) - np.floor(np.log2(top)), 0)
            expected = exponent.clip(-127, 127) + 127
            wrong_scales += int(np.count_nonzero(scales[:, : expected.shape[1]] != expected))
        else:
            expected = np.abs(x).max(axis=1) / top
            wrong_scales += out_of_bounds(scales, expected, FLOAT32_ROUNDING * expected, pl.float32)
        exact = np.where(x == 0, 0, x / _factors(p, expected)).clip(-top, top)
        nearest = np.abs(p.dst.decode(p.dst.encode(exact)) - exact) + 8 * FLOAT32_ROUNDING * np.abs(exact)
        wrong_codes += int(np.count_nonzero(~(np.abs(p.dst.decode(outputs["y"][rows]) - exact) <= nearest)))
    return {"passed": not (wrong_codes or wrong_scales), "wrong_codes": wrong_codes, "wrong_scales": wrong_scales}


def _error(p: QuantizeParams, inputs: pl.Arrays, outputs: pl.Arrays) -> dict[str, Any]:
    loss = Loss()
    for rows in (slice(start, start + ROWS_AT_ONCE) for start in range(0, p.rows, ROWS_AT_ONCE)):
        loss.add(
            p.dst.decode(outputs["y"][rows]) * _factors(p, outputs["scale"][rows]), p.dtype.decode(inputs["x"][rows])
        )
    return loss.figures()


quantize.search(partial(row_space, quantize), fixed_work=True)
