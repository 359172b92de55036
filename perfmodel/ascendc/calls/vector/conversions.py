"""Cast, and the calls that convert their result."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from perfmodel.ascendc.calls.registry import call
from perfmodel.ascendc.calls.scalar import set_value
from perfmodel.ascendc.calls.vector.control import Control
from perfmodel.ascendc.calls.vector.elementwise import Recipe, Side, apply
from perfmodel.ascendc.calls.vector.functions import Function, issue, sweep
from perfmodel.ascendc.calls.vector.sweeps import Extent, in_ub, lanes_in_blocks, repeats_of
from perfmodel.ascendc.core import Registers, SourceCore
from perfmodel.ascendc.wire import Local
from perfmodel.base.errors import KernelFault
from perfmodel.lang.casts import cast_mode
from perfmodel.lang.expression import Value
from perfmodel.numerics.dtypes import Array, float16, float32, int16, int32, uint64
from perfmodel.numerics.layouts import BLOCK_BYTES
from perfmodel.numerics.rounding import Round
from perfmodel.program.patterns import line
from perfmodel.program.units import CoreKind

_HALF_BLOCK = BLOCK_BYTES // 2
# A word of CastDequant's parameters: a float of which 19 bits count, a signed offset of 9 bits, and a sign mode.
_SCALE_BITS, _OFFSET_AT, _OFFSET_BITS, _SIGN_AT = 0xFFFFE000, 37, 9, 46

_BEFORE_CAST: dict[str, Callable[..., Any]] = {
    "MulCast": np.multiply,
    "AddReluCast": lambda a, b: np.maximum(a + b, 0),
    "SubReluCast": lambda a, b: np.maximum(a - b, 0),
}


@dataclass
class DeqScale(Registers):
    held: float | int | Local | None = None
    """A scale, a word of parameters, or a table of such words."""


@call("SetDeqScale/half")
def set_scale(core: SourceCore, scale: float) -> None:
    core.state(DeqScale).held = float(scale)


@call("SetDeqScale")
def set_parameters(core: SourceCore, scale: float, offset: int, signed: int) -> None:
    core.state(DeqScale).held = _word(scale, offset, signed)


@call("SetDeqScale/table", on=CoreKind.AIV)
def set_table(core: SourceCore, table: Local, *columns: tuple[Any, ...]) -> None:
    table = core.state(DeqScale).held = in_ub(core, table._replace(dtype=uint64))
    for place, parameters in enumerate(zip(*columns, strict=True)):
        set_value(core, table, place, _word(*parameters))


@call("Cast", on=CoreKind.AIV)
def cast(core: SourceCore, extent: Extent, dst: Local, src: Local, mode: str) -> None:
    scale = _scale(core) if (src.dtype, dst.dtype) == (int32, float16) else None
    modes = core.chip.rules.casts.get(src.dtype.name, {}).get(dst.dtype.name, ())
    if mode == "CAST_NONE" and "none" not in modes and "rint" in modes and src.dtype is not dst.dtype:
        core.warn(f"{core.chip.name} has no CAST_NONE from {src.dtype} to {dst.dtype}; it is taken as CAST_RINT")
        mode = "CAST_RINT"
    saturate = core.state(Control).cast_saturates(dst.dtype)

    def function(x: Value) -> Value:
        if min(src.dtype.bits, dst.dtype.bits) == 4 and x.shape[1] % 2:
            raise KernelFault(f"4-bit elements are cast in pairs, but this Cast takes {x.shape[1]:,} in a row")
        chosen = cast_mode(core.chip, src.dtype, dst.dtype, mode if scale is None else None)
        return x.converted(dst.dtype, chosen, saturate, scale)

    apply(core, Recipe(function), extent, [dst], [src], (mode, saturate, scale))


@call("Truncate", on=CoreKind.AIV, architectures=(3510,))
def truncate(core: SourceCore, extent: Extent, dst: Local, src: Local, mode: str) -> None:
    def function(x: Value) -> Value:
        return x.converted(float32).cast(float32, mode, None, None).converted(dst.dtype)

    if dst.dtype.is_integer:
        raise KernelFault(f"Truncate takes floats, not {dst.dtype}")
    apply(core, Recipe(function, ops=("cast",)), extent, [dst], [src], mode)


@call(*_BEFORE_CAST, on=CoreKind.AIV)
def compute_and_cast(core: SourceCore, extent: Extent, dst: Local, a: Local, b: Local) -> None:
    before, saturate = _BEFORE_CAST[core.call], core.state(Control).cast_saturates(dst.dtype)
    recipe = Recipe(lambda x, y: before(x, y).converted(dst.dtype, saturate=saturate), one_pass=True)
    apply(core, recipe, extent, [dst], [a, b], saturate)


@call("MulsCast", on=CoreKind.AIV, architectures=(3510,))
def scale_and_cast(core: SourceCore, extent: Extent, dst: Local, a: Side, b: Side) -> None:
    saturate = core.state(Control).cast_saturates(dst.dtype)
    recipe = Recipe(lambda x, y: (x * y).converted(dst.dtype, Round.ROUND, saturate), ops=("muls",))
    apply(core, recipe, extent, [dst], [a, b], saturate)


@call("AddDeqRelu", on=CoreKind.AIV, estimated=True)
def add_and_dequantise(core: SourceCore, extent: Extent, dst: Local, a: Local, b: Local) -> None:
    if (a.dtype, dst.dtype) != (int32, float16):
        raise KernelFault(f"AddDeqRelu makes float16 from int32, not {dst.dtype} from {a.dtype}")
    options = Round.NONE, core.state(Control).cast_saturates(float16), _scale(core)
    recipe = Recipe(lambda x, y: np.maximum((x + y).converted(float16, *options), 0))
    apply(core, recipe, extent, [dst], [a, b], options)


@call("CastDequant", "CastDeq", on=CoreKind.AIV, estimated=True)
def dequantise(core: SourceCore, extent: Extent, dst: Local, src: Local, by_lane: int, upper_half: int) -> None:
    """From int16, each block of the source fills half a block."""
    if (src.dtype, dst.dtype) == (int32, float16):
        cast(core, extent, dst, src, "CAST_NONE")
        return
    if src.dtype is not int16 or dst.dtype.bits != 8 or not dst.dtype.is_integer:
        raise KernelFault(f"{core.call} cannot make {dst.dtype} from {src.dtype}")
    held, half = core.state(DeqScale).held, in_ub(core, dst).at(_HALF_BLOCK * upper_half)
    if not isinstance(held, Local if by_lane else int):
        wanted = "a tensor and a VdeqInfo" if by_lane else "a scale, an offset and a sign mode"
        raise KernelFault(f"this {core.call} needs a SetDeqScale with {wanted} before it")
    ops = ("cast",) if core.chip.vector.style == "memory" else ("cast_slow", "mul", "add", "cast_slow") * 2
    functions = []
    for part in repeats_of(core, extent, [int16, int16]):
        columns = lanes_in_blocks(part.mask, _HALF_BLOCK, part.block_strides[0] * BLOCK_BYTES)
        written, read = part.rows(core, half, part.repeat_strides[0] * BLOCK_BYTES, columns), part.tile(core, src, 1)
        loops = (sweep(core, read, ops, [], [read])._replace(stores=1),)
        if isinstance(held, Local):
            table = part.rows(core, held, 0, line(_HALF_BLOCK))
            function = Function((written,), (read, table), partial(_by_lane, part.taken % _HALF_BLOCK), loops)
        else:
            function = Function((written,), (read,), partial(_quantised, words=np.array(held, np.uint64)), loops)
        functions.append(function)
    issue(core, functions, by_rows=True)


def _scale(core: SourceCore) -> float:
    if isinstance(held := core.state(DeqScale).held, float):
        return held
    core.warn(f"{core.call} from int32 to float16 needs a SetDeqScale with a half before it. Here the scale is 1")
    return 1.0


def _word(scale: float, offset: int, signed: int) -> int:
    bits = int(np.float32(scale).view(np.uint32))
    return bits | offset % (1 << _OFFSET_BITS) << _OFFSET_AT | signed << _SIGN_AT


def _by_lane(lanes: Array, values: Array, table: Array) -> Array:
    return _quantised(values, table[:, lanes])


def _quantised(values: Array, words: Array) -> Array:
    scales = (words & _SCALE_BITS).astype(np.uint32).view(np.float32)
    offsets = (words << 64 - _OFFSET_AT - _OFFSET_BITS).view(np.int64) >> 64 - _OFFSET_BITS
    lowest = -128 * (words >> _SIGN_AT & 1).astype(np.int64)
    whole = np.rint(np.nan_to_num(values * scales + offsets.astype(np.float32)))
    return np.asarray(np.clip(whole, lowest, lowest + 255), np.int16)
