"""Reductions and running sums of a matrix."""

from collections.abc import Callable, Collection
from typing import Any, NamedTuple

import numpy as np

from perfmodel.ascendc.calls.library.estimate import (
    FLOATS,
    INTEGERS,
    NUMBERS,
    each_row,
    estimate,
    for_rows,
    library,
    matrix,
    require,
    require_blocks,
    require_type,
    sweep,
    warn_of_overlap,
)
from perfmodel.ascendc.core import SourceCore
from perfmodel.ascendc.wire import Local, NotModelled, Struct
from perfmodel.base.arith import round_up
from perfmodel.kernels.scaled import has_registers
from perfmodel.numerics.dtypes import Array, DType, float32, uint8
from perfmodel.numerics.layouts import REPEAT_BYTES, c0
from perfmodel.program.formulas import OPERATIONS


class Reduction(NamedTuple):
    effect: Callable[..., Any]
    fold: str
    """Of one register into another."""
    last: str
    """Of a register into one value."""
    types: Collection[DType] = (float32,)
    on_950: Collection[DType] = ()
    """Those that have other types there also take rows with no padding."""


REDUCTIONS = {
    "ReduceSum": Reduction(np.sum, "add", "reduce_sum", on_950=(float32, *INTEGERS[4:])),
    "ReduceMean": Reduction(np.mean, "add", "reduce_sum muls"),
    "ReduceProd": Reduction(np.prod, "mul", "interleave mul " * 6),
    "ReduceMax": Reduction(np.max, "logic", "reduce_max", FLOATS, NUMBERS),
    "ReduceMin": Reduction(np.min, "logic", "reduce_max", FLOATS, NUMBERS),
    "ReduceAny": Reduction(np.max, "logic", "reduce_max", (uint8, float32)),
    "ReduceAll": Reduction(np.min, "logic", "reduce_max", (uint8, float32)),
}


@library(*REDUCTIONS)
def reduce(
    core: SourceCore,
    tmp: Local | None,
    axis: int,
    spoils: bool,
    dst: Local,
    src: Local,
    shape: tuple[int, int],
    padded: bool,
) -> None:
    reduction, (rows, width) = REDUCTIONS[core.call], shape
    require_type(core, src.dtype, reduction.types, reduction.on_950)
    pitch = round_up(width, c0(src.dtype))
    if reduction.on_950 and has_registers(core.chip):
        if padded and pitch != width and rows > 1:
            core.warn(f"{core.call} on {core.chip.name} ignores srcInnerPad, so these rows of {width} have no padding")
        pitch = width
    else:
        require(core, padded, f"srcInnerPad on {core.chip.name}")
    source, result = matrix(core, src, rows, width, pitch), core.run(dst, shape[1 - axis])
    warn_of_overlap(core, result, source)
    loops = [sweep(core, source, reduction.fold, stores=0), *([each_row(source, reduction.last)] if axis else [])]
    spoiled, need = ([source], for_rows(0, 0)) if spoils else ([], for_rows(rows, width))
    estimate(core, lambda x: reduction.effect(x, axis), [result], [source], loops, tmp, need, spoiled)


@library("Sum", "Mean")
def total(
    core: SourceCore, tmp: Local | None, adds_in: DType, axis: int, dst: Local, src: Local, params: Struct
) -> None:
    """They add neighbours in pairs, and round each sum to `adds_in`."""
    require_type(core, src.dtype, FLOATS)
    require(core, adds_in in FLOATS and adds_in.bits >= src.dtype.bits, "an accType no narrower than its source")
    if axis != -1:
        raise NotModelled(f"{core.call} with reduceDim = {axis}")
    require_blocks(core, src.dtype, params.inner)
    source, result = matrix(core, src, params.outter, params.n, params.inner), core.run(dst, params.outter)
    divisor, lanes = params.n if core.call == "Mean" else 1, REPEAT_BYTES // adds_in.bytes(1)

    def effect(x: Array) -> Any:
        return OPERATIONS["reduce_sum"](x.astype(adds_in.numpy), lanes).astype(np.float64) / divisor

    warn_of_overlap(core, result, source)
    loops = [sweep(core, source, "add", stores=0, wide=adds_in is float32), each_row(source, "reduce_sum")]
    estimate(core, effect, [result], [source], loops, tmp, for_rows(1, source.columns))


@library("CumSum")
def running_sum(
    core: SourceCore, tmp: Local | None, config: Struct, dst: Local, last: Local, src: Local, info: Struct
) -> None:
    """Along rows it transposes before and after. Either algorithm is taken to add one line after another."""
    config.ignore("algorithm", "isReuseSource")
    require_type(core, src.dtype, FLOATS)
    require_blocks(core, src.dtype, info.inner)
    axis, gives_last = int(config.isLastAxis), config.outputLastRow
    result, source = (matrix(core, each, info.outter, info.inner) for each in (dst, src))

    if gives_last and axis:
        core.warn("CumSum gives the last column here, as the manual's example does; its text says the last row")

    def effect(x: Array) -> Any:
        sums = np.cumsum(x, axis, np.float32)
        return (sums, sums.take(-1, axis)) if gives_last else sums

    dsts = [result, core.run(last, source.shape[1 - axis])] if gives_last else [result]
    loop = sweep(core, source, "transpose add transpose" if axis else "add", wide=True)
    estimate(core, effect, dsts, [source], [loop], tmp, for_rows(*source.shape))
