"""AscendQuant and Quantize: source x scale + offset, rounded to a type of 8 bits or fewer."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from perfmodel.ascendc.calls.library.estimate import (
    ALL_FLOATS,
    FLOATS,
    ONLY_950,
    estimate,
    for_elements,
    library,
    matrix,
    require,
    require_blocks,
    require_type,
    sweep,
)
from perfmodel.ascendc.calls.library.scaled import Factor, granularity, rows_of
from perfmodel.ascendc.core import SourceCore
from perfmodel.ascendc.wire import Local, NotModelled, Struct
from perfmodel.base.arith import ceil_div
from perfmodel.kernels.antiquant.params import FP8
from perfmodel.kernels.antiquant.tmp_size import FP4
from perfmodel.numerics.dtypes import Array, DType, float16, float32, hifloat8, int8
from perfmodel.numerics.rounding import Round, convert

_GROUP_UNIT = 32
# The roundings of each destination. One that it lacks falls back to the first.
_MODES = {
    **dict.fromkeys((int8, *FP4), (Round.RINT, Round.ROUND, Round.FLOOR, Round.CEIL, Round.TRUNC)),
    **dict.fromkeys(FP8, (Round.RINT,)),
    hifloat8: (Round.ROUND, Round.HYBRID),
}


@library("AscendQuant")
def ascend_quant(
    core: SourceCore,
    tmp: Local | None,
    dst: Local,
    src: Local,
    constant: Sequence[int],
    count: int,
    channels: int,
    offsets: int,
    *factors: Factor,
) -> None:
    """To int8 it works in float16, whatever its source."""
    if any(own not in (0, given) for own, given in zip(constant, (count, channels, offsets), strict=True)):
        raise NotModelled("an AscendQuantConfig whose counts are not those of its call")
    require_type(core, dst.dtype, [int8], [int8, *FP8, hifloat8])
    per_channel, width = isinstance(factors[0], Local), channels or count
    require(core, offsets == channels, f"as many offsets as scales, not {offsets} and {channels}")
    require(core, not per_channel or (channels and channels % _GROUP_UNIT == 0), f"scales in 32s, not {channels}")
    if count:
        require(core, count % width == 0, f"whole rows of {width} elements, not {count}")
        shape, in_half = (count // width, width), dst.dtype is int8 and src.dtype in FLOATS
        _quantise(core, tmp, dst, src, factors, shape, (shape[0], 1), in_half, "")


@library("AscendQuant", overload="policy", architectures=ONLY_950)
def quant_by_policy(
    core: SourceCore,
    tmp: Local | None,
    dst: Local,
    src: Local,
    policy: str,
    config: Struct,
    para: Struct,
    *factors: Any,
) -> None:
    require(core, policy not in ("PER_TENSOR", "PER_CHANNEL"), f"another overload for {policy}")
    _by_policy(core, tmp, dst, src, factors, factors[0].dtype, policy, config, para, rows_of(core, para))


@library("Quantize", architectures=ONLY_950)
def quantize(
    core: SourceCore,
    tmp: Local | None,
    dst: Local,
    src: Local,
    type_: DType,
    config: Struct,
    params: Struct,
    *factors: Factor,
) -> None:
    _by_policy(core, tmp, dst, src, factors, type_, config.policy, config, params, params.m)


def _by_policy(
    core: SourceCore,
    tmp: Local | None,
    dst: Local,
    src: Local,
    factors: Sequence[Factor],
    type_: DType,
    policy: str,
    config: Struct,
    params: Struct,
    rows: int,
) -> None:
    """It is taken to work in float16 only where all that goes into an int8 has that type."""
    require_type(core, dst.dtype, list(_MODES))
    require_blocks(core, dst.dtype, params.n)
    block = {"PER_TOKEN": (1, params.n)}.get(policy, (rows, 1))
    if "group_size" in granularity(core, policy, factors[0], group := params.groupSize, config.kDim):
        require(core, group and group % _GROUP_UNIT == 0, f"a groupSize that is a multiple of 32, not {group}")
        require(core, config.kDim in (0, 1), f"a kDim of 0 or 1, not {config.kDim}")
        block = (1, group) if config.kDim else (group, 1)
    else:
        require(core, dst.dtype not in FP4, f"PER_GROUP for {dst.dtype}")
    used = factors[: 1 + (config.hasOffset and dst.dtype not in FP4)]
    in_half = (dst.dtype, src.dtype, type_) == (int8, float16, float16)
    _quantise(core, tmp, dst, src, used, (rows, params.n), block, in_half, config.roundMode)


def _quantise(
    core: SourceCore,
    tmp: Local | None,
    dst: Local,
    src: Local,
    factors: Sequence[Factor],
    shape: tuple[int, int],
    block: tuple[int, int],
    in_half: bool,
    rounding: str,
) -> None:
    require_type(core, src.dtype, FLOATS, ALL_FLOATS)
    arithmetic, modes = float16 if in_half else float32, _MODES[dst.dtype]
    mode = next((mode for mode in modes if rounding == f"CAST_{mode.name}"), modes[0])
    result, source = matrix(core, dst, *shape), matrix(core, src, *shape)
    down, across = map(ceil_div, shape, block)
    operands = [matrix(core, factor, down, across) if isinstance(factor, Local) else factor for factor in factors]

    def spread(factor: Any) -> Array:
        if np.ndim(factor):
            factor = factor[np.ix_(np.arange(shape[0]) // block[0], np.arange(shape[1]) // block[1])]
        return np.asarray(factor, arithmetic.numpy)

    def effect(x: Array, scale: Any, *offsets: Any) -> Array:
        values = sum(map(spread, offsets), x.astype(arithmetic.numpy) * spread(scale))
        return convert(values, arithmetic, dst.dtype, mode)

    ops = "cast " * (src.dtype.bits > arithmetic.bits) + "mul " + "add " * (len(factors) - 1) + "cast_slow"
    loads = 1 + sum(isinstance(factor, Local) for factor in factors)
    loop = sweep(core, source, ops, loads, wide=not in_half)
    estimate(core, effect, [result], [source, *operands], [loop], tmp, for_elements(source.size, 1))
