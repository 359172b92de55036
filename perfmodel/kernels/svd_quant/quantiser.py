"""The AIV's vector functions, bit for bit, with the register operations that each takes."""

from functools import cache, lru_cache

import numpy as np

import perfmodel.lang as pl

LANES = 128  # 16-bit elements in a register
_NAN, _INF = 256, 255  # group exponents


def smooth(core: pl.Core, dst: pl.Tile, x: pl.Tile, inverse: pl.Tile) -> None:
    loop = pl.Loop(x.rows * pl.ceil_div(x.columns, LANES), loads=2, stores=1, ops=("mul",))
    core.vector("smooth", lambda x, inverse: _multiply(x, inverse, dst.dtype), [dst], [x, inverse], [loop])


def group_exponents(core: pl.Core, dst: pl.Tile, x: pl.Tile, qmax: float) -> None:
    """For each 32 values, the largest biased exponent of value / qmax, rounded up."""
    type_ = x.dtype

    def compute(values: pl.Array) -> pl.Array:
        largest: pl.Array = pl.mx.grouped(_exponent_table(qmax, type_).take(values.view(np.uint16))).max(axis=2)
        return largest

    ops = _ops(mul=2, logic=7, compare=2, integer=2, reduce_max=1)
    chain = ("mul", "logic", "compare", "logic", "integer", "logic", "logic", "reduce_max")
    if type_ is pl.float16:
        ops += _ops(logic=4, compare=2, cast=2)
    pairs = pl.ceil_div(dst.size * pl.mx.GROUP, 2 * LANES)
    last_store = pl.Loop(1, 0, 1, ())
    core.vector("group exponents", compute, [dst], [x], [_constants(7), pl.Loop(pairs, 2, 1, ops, chain), last_store])


def scales_and_multipliers(core: pl.Core, scales: pl.Tile, multipliers: pl.Tile, exponents: pl.Tile) -> None:
    def compute(exponent: pl.Array) -> tuple[pl.Array, pl.Array]:
        biased = np.maximum(exponent, 2)
        bits = (254 - biased) << 7  # of a bfloat16. For a NaN group it wraps round to -2^127, as on the chip
        for special, multiplier in ((0, 0), (254, 0x0040), (_INF, 0x7F81)):
            bits[exponent == special] = multiplier
        return np.where(exponent == 0, 0, biased % _NAN), bits.view(pl.bfloat16.numpy)

    ops, chain = (_ops(compare=4, logic=7, integer=1), ("compare", "logic", "integer", "logic", "logic", "logic"))
    loop = pl.Loop(pl.ceil_div(exponents.size, LANES), 1, 2, ops, chain)
    core.vector("scales", compute, [scales, multipliers], [exponents], [_constants(7), loop])


def to_fp4(core: pl.Core, dst: pl.Tile, x: pl.Tile, multipliers: pl.Tile) -> None:
    type_ = x.dtype

    def compute(values: pl.Array, multiplier: pl.Array) -> pl.Array:
        if type_ is pl.float16:
            values = _bfloat16_table().take(values.view(np.uint16))
        scaled = _multiply(pl.mx.grouped(values), multiplier[:, :, None], pl.bfloat16)
        return _fp4_table().take(scaled.view(np.uint16))

    ops = _ops(mul=2, interleave=1, cast_slow=2)
    chain: tuple[str, ...] = ("mul", "interleave", "cast_slow")
    if type_ is pl.float16:
        ops += _ops(broadcast=4, logic=8, compare=4, cast=2)
        chain += ("broadcast", "logic", "compare", "logic", "logic", "cast")
    loop = pl.Loop(pl.ceil_div(dst.size, 2 * LANES), 3, 2, ops, chain)
    core.vector("to fp4", compute, [dst], [x, multipliers], [loop])


def _multiply(a: pl.Array, b: pl.Array, type_: pl.DType) -> pl.Array:
    """The float32 product of two 16-bit floats is exact, or far past their range, so this rounds once."""
    return type_.encode(type_.decode(a) * type_.decode(b))


def _inverse(qmax: float, type_: pl.DType) -> pl.Array:
    """1 / qmax: rounded to odd in float16, and to nearest in bfloat16."""
    quotient = np.ones(1, np.float32) / np.float32(qmax)
    if type_ is pl.float16:
        bits, lost = quotient.view(np.uint32), np.uint32(0x1FFF)
        quotient = np.where(bits & lost, bits & ~lost | lost + 1, bits).view(np.float32)
    return type_.encode(quotient)


def _every_value(type_: pl.DType) -> pl.Array:
    """A step that takes one 16-bit value is worked out once for all of them, and then looked up."""
    return np.arange(2**16, dtype=np.uint16).view(type_.numpy)


@lru_cache(maxsize=8)
def _exponent_table(qmax: float, type_: pl.DType) -> pl.Array:
    quotient = _multiply(_every_value(type_), _inverse(qmax, type_), type_)
    exponent = (type_.decode(quotient).view(np.uint32) >> 23 & 0xFF).astype(np.uint16)
    exponent += quotient.view(np.uint16) & (0x3FF if type_ is pl.float16 else 0x7F) != 0  # the stored mantissa
    return exponent


@cache
def _bfloat16_table() -> pl.Array:
    """float16 is truncated, after a sticky bit is set so that this makes no false tie."""
    bits = _every_value(pl.uint16)
    sticky = np.where((bits & 0xFF) - 1 < 7, bits | 8, bits).view(np.float16)
    return (sticky.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16).view(pl.bfloat16.numpy)


@cache
def _fp4_table() -> pl.Array:
    values = pl.bfloat16.decode(_every_value(pl.bfloat16))
    return pl.mxfp4.encode(np.where(np.isnan(values), np.float32(0), values))


def _ops(**counts: int) -> tuple[str, ...]:
    return tuple(name for name, count in counts.items() for _ in range(count))


def _constants(count: int) -> pl.Loop:
    return pl.Loop(1, 0, 0, _ops(broadcast=count), chain=("broadcast",))
