"""The last step of a row kernel that quantises its result, for each token or for each MX group, and its check."""

from collections.abc import Callable
from typing import Annotated, Any

import numpy as np

import perfmodel.lang as pl
from perfmodel.kernels.rounding_check import FLOAT32_ROUNDING, out_of_bounds
from perfmodel.kernels.rows.steps import Rows
from perfmodel.kernels.rows.values import Part, Value
from perfmodel.kernels.tiling import refuse, require_multiple

_PER_TOKEN = pl.int8, pl.int4, pl.float8_e4m3fn, pl.float8_e5m2
_MX = pl.mxfp8, pl.mxfp8_e5m2, pl.mxfp4, pl.mxfp4_e1m2
_LEAST = 2.0**-111  # for a row's largest value: any type's largest code over this is finite

CodeType = Annotated[pl.TypeName, pl.one_of(*_PER_TOKEN, *_MX)]


def store_codes(rows: Rows, y: Part, x: Value) -> None:
    """Declares the output `scale`."""
    launch, (height, width), dst = rows.launch, rows.shape, y.operand.tensor.dtype
    if not dst.is_integer and not launch.chip.cube.rates.get(dst.name):
        raise refuse("dst", f"{launch.chip.name} has no {dst}; it quantises to int8 and int4")
    if dst.bits == 4:
        require_multiple("cols", f"{dst} is packed in pairs, so a row", width, 2)
    if dst.mx:
        scale = launch.output("scale", (height, pl.mx.scale_count(width)), pl.e8m0)
        rows.store_by(_to_mx, [y, rows.scales(scale, pl.mx.GROUP)], x)
    else:
        largest, top = rows.max("largest", np.abs, x), dst.largest
        rows.store(y, lambda x, largest: _coded(x * (top / np.maximum(largest, _LEAST)), dst), x, largest)
        rows.store(rows.scales(launch.output("scale", (height,), pl.float32)), lambda size: size / top, largest)


def store_result(rows: Rows, y: Part, function: Callable[..., Any], *sources: Value) -> None:
    """The function's value, or its codes if `y` has such a type."""
    if y.operand.tensor.dtype.bits <= 8:
        store_codes(rows, y, rows.keep("result", function, *sources))
    else:
        rows.store(y, function, *sources)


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


def factors(dst: pl.DType, scales: pl.Array, columns: int) -> pl.Array:
    """Each element's scale."""
    return np.repeat(2.0 ** (scales - 127.0), pl.mx.GROUP, axis=1)[:, :columns] if dst.mx else scales[:, None]


def wrong_codes(
    dst: pl.DType, codes: pl.Array, scales: pl.Array, x: pl.Array, slack: pl.Array | float = 0
) -> tuple[int, int]:
    """The codes and the scales that no values within `slack` of x would give.

    Each scale must follow its rule, and each code be the nearest to x over that scale.
    """
    top, sizes = dst.largest, (np.maximum(np.abs(x) - slack, 0), np.abs(x) + slack)
    if dst.mx:  # the OCP rule puts a group's largest value in the type's top binade
        largest = (np.maximum.reduceat(size, np.arange(0, x.shape[1], pl.mx.GROUP), axis=1) for size in sizes)
        exponents = (np.where(own > 0, np.floor(np.log2(own)) - np.floor(np.log2(top)), 0) for own in largest)
        low, high = np.sort([own.clip(-127, 127) + 127 for own in exponents], axis=0)
        expected = scales[:, : low.shape[1]].clip(low, high)
        wrong_scales = int(np.count_nonzero(scales[:, : low.shape[1]] != expected))
    else:
        low, high = (size.max(axis=1) / top for size in sizes)
        expected = scales.astype(np.float64).clip(low, high)
        wrong_scales = out_of_bounds(scales, expected, FLOAT32_ROUNDING * expected, pl.float32)
    step = factors(dst, expected, x.shape[1])
    exact = np.where(x == 0, 0, x / step).clip(-top, top)
    nearest = np.abs(dst.decode(dst.encode(exact)) - exact) + 8 * FLOAT32_ROUNDING * np.abs(exact)
    nearest += 2 * np.where(step > 0, slack / step, 0)
    return int(np.count_nonzero(~(np.abs(dst.decode(codes) - exact) <= nearest))), wrong_scales
