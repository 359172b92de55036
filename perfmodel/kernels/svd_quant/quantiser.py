"""The AIV's vector functions, bit for bit, with the register operations that each takes."""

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
        quotient = type_.decode(_multiply(values, _inverse(qmax, type_), type_))
        bits = quotient.view(np.uint32)
        exponent = (bits >> 23 & 0xFF).astype(np.uint16)
        if type_ is pl.float16:  # its subnormals are normal here, so ask the stored mantissa
            exponent += type_.encode(quotient).view(np.uint16) & 0x3FF != 0
        else:
            exponent += bits & 0x7FFFFF != 0
        largest: pl.Array = pl.mx.grouped(exponent).max(axis=2)
        return largest

    ops = _ops(mul=2, logic=7, compare=2, integer=2, reduce_max=1)
    chain: tuple[str, ...] = ("mul", "logic", "compare", "logic", "logic", "reduce_max")
    if type_ is pl.float16:
        ops += _ops(logic=4, compare=2, cast=2)
        chain += ("cast", "logic")
    pairs = pl.ceil_div(dst.size * pl.mx.GROUP, 2 * LANES)
    core.vector("group exponents", compute, [dst], [x], [_constants(7), pl.Loop(pairs, 1, 1, ops, chain)])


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
        if type_ is pl.float16:  # a sticky bit, so that truncating to bfloat16 does not make a false tie
            bits = values.view(np.uint16)
            sticky = np.where((bits & 0xFF) - 1 < 7, bits | 8, bits).view(np.float16)
            values = (sticky.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16).view(pl.bfloat16.numpy)
        scaled = _multiply(pl.mx.grouped(values), multiplier[:, :, None], pl.bfloat16)
        return _FP4_OF_BFLOAT16.take(scaled.view(np.uint16))

    ops, loops = _ops(mul=2, interleave=1, cast_slow=2), []
    chain: tuple[str, ...] = ("mul", "interleave", "cast_slow")
    if type_ is pl.float16:
        ops += _ops(logic=8, compare=4, cast=2)
        chain += ("logic", "compare", "logic", "logic", "cast")
        loops.append(_constants(4))
    loops.append(pl.Loop(pl.ceil_div(dst.size, 2 * LANES), 2, 2, ops, chain))
    core.vector("to fp4", compute, [dst], [x, multipliers], loops)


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


def _fp4_table() -> pl.Array:
    values = (np.arange(2**16, dtype=np.uint32) << 16).view(np.float32)
    return pl.mxfp4.encode(np.where(np.isnan(values), np.float32(0), values))


_FP4_OF_BFLOAT16 = _fp4_table()


def _ops(**counts: int) -> tuple[str, ...]:
    return tuple(name for name, count in counts.items() for _ in range(count))


def _constants(count: int) -> pl.Loop:
    return pl.Loop(1, 0, 0, _ops(broadcast=count), chain=("broadcast",))
