"""Conversion between any two number formats, rounded once from the exact value as Ascend C's Cast does."""

from collections.abc import Callable
from enum import StrEnum
from functools import cache

import ml_dtypes
import numpy as np

from perfmodel.base.errors import InputError, choices
from perfmodel.numerics import dtypes
from perfmodel.numerics.dtypes import Array, DType, bfloat16, e8m0, float16, float32, float64, hifloat8, int32

_CHUNK = 1 << 15  # keeps the float64 temporaries in the host's cache


class Round(StrEnum):
    """Ascend C's RoundMode."""

    NONE = "none"
    """As RINT, if anything is lost."""
    RINT = "rint"
    """To nearest, ties to even."""
    FLOOR = "floor"
    CEIL = "ceil"
    ROUND = "round"
    """To nearest, ties away from zero."""
    TRUNC = "trunc"
    ODD = "odd"
    """To the neighbour whose last bit is set."""
    HYBRID = "hybrid"
    """For hifloat8: ROUND near 1, and elsewhere up or down by the input's own low bits."""

    @classmethod
    def _missing_(cls, value: object) -> "Round":
        """Any letter case, and upstream's CAST_RINT."""
        names = [mode.value for mode in cls]
        name = str(value).strip().lower().removeprefix("cast_")
        if name not in names:
            raise InputError(f"unknown rounding mode {value!r}. {choices(value, names)}")
        return cls(name)


def convert(
    values: Array,
    src: DType | str,
    dst: DType | str,
    mode: Round | str = Round.NONE,
    *,
    saturate: bool | None = None,
    scale: float | None = None,
) -> Array:
    """`values`, which are held as `src`, as `dst`. It asks no chip whether it has the pair.

    float32 to float32 rounds to a whole number, unless the mode is NONE. By default integers and 4-bit floats
    saturate and other floats overflow. `scale` is SetDeqScale's, for int32 to float16.
    """
    src, dst, mode = dtypes.dtype(src), dtypes.dtype(dst), Round(mode)
    held = np.asarray(values)
    if held.dtype != src.numpy:
        raise InputError(f"{src} is held as {src.numpy}, but the array is {held.dtype}")
    if mode is Round.HYBRID and (dst is not hifloat8 or src not in (float16, float32)):
        raise InputError(f"hybrid rounds float16 or float32 to hifloat8, not {src} to {dst}")
    if scale is not None and (src, dst) != (int32, float16):
        raise InputError(f"a scale is for int32 to float16, not {src} to {dst}")
    saturate = dst.is_integer if saturate is None else saturate
    with np.errstate(all="ignore"):
        if scale is not None:
            scaled = held.astype(np.float32) * np.float32(2**-17) * np.float32(np.float16(scale)) * np.float32(2**17)
            return convert(scaled, float32, dst, saturate=saturate)
        if src.bits <= 16:
            table = _table(src, dst, mode, saturate)
            return _in_chunks(lambda part: table.take(part.view(f"u{part.itemsize}")), held, dst)
        if mode in (Round.NONE, Round.RINT) and not saturate and (src, dst) in _NUMPY_ROUNDS_ONCE:
            return held.astype(dst.numpy)
        return _in_chunks(lambda part: _convert(part, src, dst, mode, saturate), held, dst)


_NUMPY_ROUNDS_ONCE = {(float32, float16), (float32, bfloat16), (int32, float32)}


def _in_chunks(function: Callable[[Array], Array], held: Array, dst: DType) -> Array:
    flat = held.reshape(-1)
    result = np.empty(flat.size, dst.numpy)
    for start in range(0, flat.size, _CHUNK):
        result[start : start + _CHUNK] = function(flat[start : start + _CHUNK])
    return result.reshape(held.shape)


@cache
def _table(src: DType, dst: DType, mode: Round, saturate: bool) -> Array:
    """The result for every bit pattern of a narrow type."""
    size = src.numpy.itemsize
    patterns = np.arange(256**size if src.table is None else len(src.table), dtype=f"u{size}")
    return _convert(patterns.view(src.numpy), src, dst, mode, saturate)


def _convert(held: Array, src: DType, dst: DType, mode: Round, saturate: bool) -> Array:
    if src.is_integer and dst.is_integer:
        if saturate or (src, dst) == (dtypes.int16, dtypes.uint32):
            (low, high), (own_low, own_high) = _limits(dst), _limits(src)
            held = np.clip(held, max(low, own_low), min(high, own_high))
        return _low_bits(held, dst)
    value, rest = _exact(held, src)
    if dst.is_integer:
        return _to_integer(_whole(value, mode), dst, saturate)
    if dst is e8m0:  # the exponent field of bfloat16
        field = np.clip(np.frexp(value)[1] + 126, 0, 254)
        return np.select([np.isnan(value), np.isinf(value), value == 0], [255, 254, 0], field).astype(np.uint8)
    if src is dst is float32 and mode is not Round.NONE:
        return _whole(value, mode).astype(np.float32)
    return _to_float(_rounded(value, rest, held, src, dst, mode), dst, saturate)


def _exact(held: Array, src: DType) -> tuple[Array, Array | float]:
    """The value in float64, cut towards zero, and the magnitude that the cut has lost."""
    if not (src.is_integer and src.bits == 64):
        return (held if src.table is None else src.decode(held)).astype(np.float64), 0.0
    size = np.abs(held).view(np.uint64)
    extra_bits = np.frexp((size >> np.uint64(53)).astype(np.float64))[1].astype(np.uint64)
    kept = size >> extra_bits << extra_bits
    return np.copysign(kept.astype(np.float64), held), (size - kept).astype(np.float64)


def _whole(value: Array, mode: Round) -> Array:
    direct = {Round.NONE: np.rint, Round.RINT: np.rint, Round.FLOOR: np.floor, Round.CEIL: np.ceil}
    if mode in direct:
        return np.asarray(direct[mode](value))
    size = np.abs(value)
    steps = np.floor(size)
    return np.asarray(np.copysign(steps + _steps_up(mode, steps, size - steps, value), value))


def _steps_up(mode: Round, steps: Array, fraction: Array, value: Array) -> Array:
    """Whether a magnitude of `steps + fraction` spacings becomes `steps + 1`."""
    match mode:
        case Round.NONE | Round.RINT:
            return np.asarray((fraction > 0.5) | ((fraction == 0.5) & _odd(steps)))
        case Round.FLOOR:
            return (fraction > 0) & (value < 0)
        case Round.CEIL:
            return (fraction > 0) & (value > 0)
        case Round.ROUND | Round.HYBRID:
            return fraction >= 0.5
        case Round.TRUNC:
            return np.zeros(steps.shape, bool)
        case Round.ODD:
            return (fraction > 0) & ~_odd(steps)


def _odd(whole: Array) -> Array:
    return np.asarray(np.floor(whole / 2) * 2 != whole)


def _rounded(value: Array, rest: Array | float, held: Array, src: DType, dst: DType, mode: Round) -> Array:
    """To `dst`'s spacing, as if its exponent had no upper limit."""
    size = np.abs(value)
    exponent = np.frexp(size)[1] - 1
    spacing = _spacing(exponent, dst)
    if dst is hifloat8:
        size[exponent < -23] = 0
    elif src is float64 and dst in (float32, bfloat16):  # the chip's emulation makes no subnormals
        size[exponent < -127] = 0
        spacing[exponent < -126] = -126
    exact = np.ldexp(size, -spacing)
    steps = np.floor(exact)
    fraction = exact - steps + (np.ldexp(rest, -spacing) if np.ndim(rest) else 0)
    up = _steps_up(mode, steps, fraction, value)
    if mode is Round.HYBRID:
        bits = held.view(f"u{held.itemsize}")
        width, threshold = (14, bits & 0x3FFF) if src is float32 else (2, 2 * (bits & 1) + 1)
        up = np.where(np.abs(exponent) <= 3, up, (np.floor(fraction * 2**width) >= threshold) & (size > 0))
    return np.asarray(np.copysign(np.ldexp(steps + up, spacing), value))


def _spacing(exponent: Array, dst: DType) -> Array:
    """The log2 of the gap between `dst`'s values in each binade."""
    if dst is hifloat8:
        mantissa_bits = 3 - np.searchsorted([4, 8, 16], np.abs(exponent), "right")
        return np.asarray(np.maximum(exponent - mantissa_bits, -22), np.int32)
    if dst.table is not None and dst.library is None:  # e1m2
        return np.asarray(np.maximum(exponent, 0) - 2)
    info = ml_dtypes.finfo(dst.library or dst.numpy)
    return np.asarray(np.maximum(exponent, info.minexp) - info.nmant)


def _to_float(value: Array, dst: DType, saturate: bool) -> Array:
    """Applies the overflow rules to values that lie on `dst`'s grid."""
    table, largest = dst.table, dst.largest
    if saturate or dst.bits == 4:
        value = np.where(np.isnan(value), 0, np.clip(value, -largest, largest))
    else:
        value = np.where(np.abs(value) > largest, np.copysign(np.inf, value), value)
    if table is None:
        return value.astype(dst.numpy)
    sign = len(table) // 2
    codes = np.argsort(table[:sign], kind="stable")  # inf and NaN come last, so overflow finds whichever exists
    magnitude = codes[np.minimum(np.searchsorted(table[codes], np.abs(value)), sign - 1)]
    signed = magnitude + sign * np.signbit(value)
    if dst is hifloat8:  # its NaN stands where -0 would
        signed = np.select([np.isnan(value), value == 0], [sign, 0], signed)
    return np.asarray(signed, np.uint8)


def _to_integer(whole: Array, dst: DType, saturate: bool) -> Array:
    low, high = _limits(dst)
    whole = np.where(np.isnan(whole), 0, whole)
    if saturate and dst.bits < 64:
        return np.asarray(np.clip(whole, low, high), dst.numpy)
    clamps = saturate | np.isinf(whole)
    size = np.fmod(np.abs(whole), 2.0**64).astype(np.uint64)
    result = _low_bits(np.where(whole < 0, -size, size), dst)
    result[clamps & (whole >= high)], result[clamps & (whole <= low)] = high, low
    return result


def _low_bits(integers: Array, dst: DType) -> Array:
    kept = integers.astype(dst.numpy)
    return kept << 4 >> 4 if dst.bits == 4 else kept


def _limits(type_: DType) -> tuple[int, int]:
    low = 0 if type_.numpy.kind == "u" else -(2 ** (type_.bits - 1))
    return low, low + 2**type_.bits - 1
