"""The calls that repeat, pad, choose or make elements."""

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np

from perfmodel.ascendc.calls.library.estimate import (
    ALL_FLOATS,
    FLOATS,
    NUMBERS,
    ONLY_950,
    as_bits,
    estimate,
    for_elements,
    for_rows,
    library,
    matrix,
    require,
    require_blocks,
    require_type,
    sweep,
    warn_of_overlap,
)
from perfmodel.ascendc.calls.queues import spare_memory
from perfmodel.ascendc.core import SourceCore
from perfmodel.ascendc.wire import Global, Local, NotModelled, Struct
from perfmodel.base.arith import ceil_div, round_up
from perfmodel.kernels.scaled import has_registers
from perfmodel.kernels.transpose import TYPES as MOVED
from perfmodel.numerics.dtypes import Array, int16, int32, int64
from perfmodel.numerics.layouts import c0
from perfmodel.program.units import Pipe

_BYTES, _PACKED_BYTES, _PACKED_BITS, _BITS = range(1, 5)  # DropOut's modes
_FILL_BYTES = 2**15  # of UB, which Fill copies out as often as it takes


@library("Broadcast", overload="tiling", architectures=ONLY_950)
@library("Broadcast")
def broadcast(
    core: SourceCore,
    tmp: Local | None,
    axis: int | None,
    dst: Local,
    src: Local,
    to: Sequence[int],
    shape: Sequence[int],
) -> None:
    """With no axis, any side of one element may grow."""
    if src.dtype.bits < 8:
        raise NotModelled(f"Broadcast of {src.dtype}")
    grown = [place for place, (size, own) in enumerate(zip(to, shape, strict=True)) if size != own]
    allowed = all(shape[place] == 1 and axis in (place, None) for place in grown)
    require(core, allowed, f"shapes that differ only where {list(shape)} has 1, and on its axis; {list(to)} does not")
    if axis == 0 and len(shape) == 2 and not has_registers(core.chip):
        require_blocks(core, src.dtype, shape[1])
    if not prod(to):
        return
    result, source = matrix(core, as_bits(dst), prod(to[:-1]), to[-1]), core.run(as_bits(src), prod(shape))
    warn_of_overlap(core, result, source)
    along_rows = len(to) - 1 in grown
    loop, need = sweep(core, result, "broadcast" if along_rows else ""), for_elements(8 * result.rows, int(along_rows))
    estimate(core, lambda x: np.broadcast_to(x.reshape(shape), to), [result], [source], [loop], tmp, need)


@library("Pad")
def pad(core: SourceCore, tmp: Local | None, dst: Local, src: Local, params: Struct, tiling: Sequence[int]) -> None:
    """Rows that are whole blocks already keep their place, and the padding goes over their unused end."""
    require_type(core, src.dtype, MOVED)
    (rows, stored, width), sides, value = tiling[:3], (params.leftPad, params.rightPad), params.padValue
    pitch = round_up(stored, c0(src.dtype))
    require(core, width + sum(sides) <= pitch, f"padding that ends within {pitch} columns, not at {width + sum(sides)}")
    require(core, pitch != stored or not sides[0], "no leftPad on rows that are whole blocks")
    result, source = matrix(core, dst, rows, width + sum(sides), pitch), matrix(core, src, rows, width, stored)

    def effect(x: Array) -> Any:
        return np.pad(x, ((0, 0), sides), constant_values=np.array(value).astype(x.dtype))

    loop = sweep(core, result, "broadcast" if pitch == stored else "transpose broadcast transpose")
    estimate(core, effect, [result], [source], [loop], tmp, for_rows(rows, pitch))


@library("UnPad")
def unpad(core: SourceCore, tmp: Local | None, dst: Local, src: Local, params: Struct, tiling: Sequence[int]) -> None:
    require_type(core, src.dtype, MOVED)
    params.ignore("leftPad")
    rows, pitch = tiling[:2]
    require_blocks(core, src.dtype, pitch)
    require(core, 0 < params.rightPad < c0(src.dtype), f"a rightPad within one block, not {params.rightPad}")
    source = matrix(core, as_bits(src), rows, pitch - params.rightPad, pitch)
    result, loop = core.run(as_bits(dst), source.size), sweep(core, source, "transpose transpose")
    estimate(core, lambda x: x, [result], [source], [loop], tmp, for_rows(rows, pitch))


@library("Select")
def select(
    core: SourceCore, tmp: Local, spoils: bool, dst: Local, mask: Local, info: Struct, *srcs: Local | float
) -> None:
    """The first source where the mask's element is zero."""
    require_type(core, dst.dtype, FLOATS)
    shape, pitch = (info.firstAxis, info.srcLastAxis), info.maskLastAxis
    require_blocks(core, dst.dtype, shape[1])
    require_blocks(core, mask.dtype, pitch)
    result, chooser = matrix(core, dst, *shape), matrix(core, mask, *shape, pitch)
    sources = [matrix(core, src, *shape) if isinstance(src, Local) else src for src in srcs]
    loops, need = [sweep(core, result, "cast compare logic", 2)], for_elements(result.size, 1)
    spoiled = [chooser] if spoils and pitch != shape[1] else []
    estimate(core, lambda m, a, b: np.where(m, b, a), [result], [chooser, *sources], loops, tmp, need, spoiled)


@library("DropOut")
def drop_out(
    core: SourceCore, tmp: Local | None, mode: int, dst: Local, src: Local, mask: Local, kept: float, info: Struct
) -> None:
    """The mask has a byte for each element, or a bit, the lowest first."""
    require_type(core, src.dtype, FLOATS, ALL_FLOATS)
    rows, width, pitch = info.firstAxis, info.srcLastAxis, info.maskLastAxis
    require(core, mode <= _BITS, f"a dropOutMode up to {_BITS}, not {mode}")
    in_bits = mode in (_BITS, _PACKED_BITS) if mode else pitch < width
    result, source = matrix(core, dst, rows, width), matrix(core, src, rows, width)
    lines, length = (1, source.size) if mode in (_PACKED_BYTES, _PACKED_BITS) else (rows, width)
    chooser = matrix(core, mask, lines, ceil_div(length, 8) if in_bits else length, pitch if lines > 1 else None)

    def effect(x: Array, held: Array) -> Any:
        chosen = np.unpackbits(held, axis=1, count=length, bitorder="little") if in_bits else held
        return np.where(chosen.reshape(x.shape), x / kept, 0)

    loop = sweep(core, source, "logic muls" if in_bits else "cast mul muls", 2)
    estimate(core, effect, [result], [source, chooser], [loop], tmp, for_elements(source.size, 1))


@library("Arange")
def arange(core: SourceCore, dst: Local, first: float, step: float, count: int) -> None:
    require_type(core, dst.dtype, (*FLOATS, int16, int32), (*FLOATS, int16, int32, int64))
    require(core, count > 0 and step >= 0, f"a count above 0 and no negative step, not {count} and {step}")
    result = core.run(dst, count)
    estimate(core, lambda: first + step * np.arange(count), [result], [], [sweep(core, result, "adds", loads=0)])


@library("Fill", "InitGlobalMemory")
def fill(core: SourceCore, dst: Global, count: int, value: float) -> None:
    """Through the stack buffer. The program must wait for MTE3 before it uses that memory."""
    require_type(core, dst.dtype, MOVED, NUMBERS)
    room = spare_memory(core)._replace(dtype=dst.dtype)
    require(core, step := min(room.size, _FILL_BYTES // dst.dtype.bytes(1)), "room in UB; call it before InitBuffer")
    if not count:
        return
    source = core.run(room, min(step, count))
    estimate(core, lambda: value, [source], [], [sweep(core, source, "broadcast", loads=0)])
    core.set_flag(Pipe.V, Pipe.MTE3)
    core.wait_flag(Pipe.V, Pipe.MTE3)
    for start in range(0, count, step):
        size = min(step, count - start)
        core.copy(core.run(dst.at(dst.dtype.bytes(start)), size), core.run(room, size))
