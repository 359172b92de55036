"""DataCopy of whole blocks, by count or with gaps, and the loops that the 950 can put around a copy."""

from dataclasses import dataclass, field

import numpy as np

from perfmodel.ascendc.calls.copies.transfer import Padding, Walk, limited, ours, transfer
from perfmodel.ascendc.calls.registry import call
from perfmodel.ascendc.core import Operand, Registers, SourceCore
from perfmodel.ascendc.wire import Local, NotModelled, Struct
from perfmodel.base.errors import KernelFault
from perfmodel.numerics.dtypes import bfloat16, float16, float32, int32
from perfmodel.numerics.layouts import BLOCK_BYTES
from perfmodel.program.patterns import Stride
from perfmodel.program.units import ROUTES, CoreKind, Memory
from perfmodel.program.work import Loop

_PATHS = [path for way, (path, _, _) in ROUTES.items() if not {Memory.L0A, Memory.L0B, Memory.L0C} & set(way)]
_WAYS = {"OUT_TO_UB": (Memory.GM, Memory.UB), "UB_TO_OUT": (Memory.UB, Memory.GM)}
_BIAS_TYPES = {(int32, int32), (float32, float32), (float16, float32)}
_BIAS_BYTES, _FIXPIPE_BYTES = 64, 128  # the alignment of each, and on the 910B the unit of its lengths


@dataclass
class LoopMode(Registers):
    loops: dict[tuple[Memory, Memory], tuple[tuple[Stride, ...], tuple[Stride, ...]]] = field(default_factory=dict)
    """By source and destination: the destination's strides and the source's."""


@call("SetLoopModePara", on=CoreKind.AIV, architectures=(3510,))
def set_loops(core: SourceCore, way: str, params: Struct) -> None:
    to = (params.loop2Size, params.loop2DstStride), (params.loop1Size, params.loop1DstStride)
    of = (params.loop2Size, params.loop2SrcStride), (params.loop1Size, params.loop1SrcStride)
    if any(count > 1 and stride % BLOCK_BYTES for count, stride in (to if way == "OUT_TO_UB" else of)):
        raise KernelFault("misaligned: the loops' strides in UB must be multiples of 32 B")
    core.state(LoopMode).loops[_WAYS[way]] = to, of


@call("ResetLoopModePara", on=CoreKind.AIV, architectures=(3510,))
def reset_loops(core: SourceCore, way: str) -> None:
    core.state(LoopMode).loops.pop(_WAYS[way], None)


def looped(core: SourceCore, dst: Operand, to: Walk, src: Operand, of: Walk, padding: Padding | None = None) -> None:
    """A transfer inside the loops that are set. They are a part of its one instruction."""
    if loops := core.state(LoopMode).loops.get((src.memory, dst.memory)):
        to, of = to._replace(rows=loops[0] + to.rows), of._replace(rows=loops[1] + of.rows)
        if padding:
            counts = tuple(count for count, _ in loops[0])
            padding = Padding(counts + padding.shape, ((0, 0), (0, 0), *padding.margins), padding.fill)
    transfer(core, dst, to, src, of, padding)


def require_no_loops(core: SourceCore, dst: Operand, src: Operand) -> None:
    if (src.memory, dst.memory) in core.state(LoopMode).loops:
        raise NotModelled(f"this form of {core.call} before ResetLoopModePara")


@call("DataCopy")
def by_count(core: SourceCore, dst: Operand, src: Operand, count: int) -> None:
    if ours(core, dst, src, *_PATHS):
        _check_destination(core, dst, src)
        walk = _whole_blocks(core, src, count)
        looped(core, dst, walk, src, walk)


@call("DataCopy/blocks")
def by_blocks(core: SourceCore, dst: Operand, src: Operand, params: Struct) -> None:
    if not ours(core, dst, src, *_PATHS):
        return params.ignore("blockCount", "blockLen", "srcGap", "dstGap")
    _check_destination(core, dst, src)
    to, of = _walks(core, dst, src, params)
    looped(core, dst, to, src, of)


@call("DataCopyL1ToUB", "DataCopyL1ToUB/blocks", on=CoreKind.AIC, architectures=(3510,))
def to_vector_core(core: SourceCore, dst: Local, src: Local, extent: int | Struct, vector_core: int) -> None:
    ours(core, dst, src, "l1_to_ub")
    _require_vector_core(core, vector_core)
    to, of = _walks(core, dst, src, extent) if isinstance(extent, Struct) else [_whole_blocks(core, src, extent)] * 2
    transfer(core, dst, to, src, of, vector_core=vector_core)


@call("Copy/count", on=CoreKind.AIV, architectures=(3510,))
def through_registers(core: SourceCore, dst: Local, src: Local, count: int) -> None:
    if count:
        to, of = core.run(dst, count), core.run(src, count)
        core.vector("copy", np.asarray, [to], [of], [Loop(core.registers(to), 1, 1, ())], calls=())


def _whole_blocks(core: SourceCore, src: Operand, count: int) -> Walk:
    length = count * src.dtype.bits // 8
    if rest := length % BLOCK_BYTES:
        core.warn(f"{core.call} moves whole 32 B blocks, so it drops the last {rest} B of these {length:,}")
    return Walk(length - rest)


def _walks(core: SourceCore, dst: Operand, src: Operand, params: Struct) -> tuple[Walk, Walk]:
    count, unit = limited(params, "blockCount", core.chip.rules.fields.block_count), BLOCK_BYTES
    if dst.memory not in (Memory.GM, Memory.UB, Memory.L1):
        unit = _alignment(dst.memory) // (1 if core.chip.architecture == 2201 else 2)
        if count > 1 and dst.memory is not Memory.BIAS_TABLE:
            raise NotModelled(f"a copy of several blocks into the {dst.memory}")
    read = params.blockLen * unit
    written = read * dst.dtype.bits // src.dtype.bits
    if dst.memory is Memory.BIAS_TABLE and written % _BIAS_BYTES:
        raise KernelFault(f"misaligned: a copy into the bias table takes an even blockLen, not {params.blockLen}")
    to = Walk(written, ((count, written + params.dstGap * unit),))
    return to, Walk(read, ((count, read + params.srcGap * BLOCK_BYTES),))


def _alignment(table: Memory) -> int:
    return _BIAS_BYTES if table is Memory.BIAS_TABLE else _FIXPIPE_BYTES


def _check_destination(core: SourceCore, dst: Operand, src: Operand) -> None:
    types = src.dtype, dst.dtype
    if dst.memory is Memory.BIAS_TABLE:
        if types not in _BIAS_TYPES and (types != (bfloat16, float32) or core.chip.architecture == 2201):
            raise KernelFault(f"{core.chip.name} cannot copy {src.dtype} into the bias table as {dst.dtype}")
    elif src.dtype is not dst.dtype:
        raise KernelFault(f"a copy to {dst.memory} cannot convert {src.dtype} to {dst.dtype}")
    if src.memory is Memory.L1 and dst.memory is Memory.UB:
        _require_vector_core(core, 0)
    elif src.memory is Memory.L1 and dst.address % (unit := _alignment(dst.memory)):
        raise KernelFault(
            f"misaligned: a copy starts at byte {dst.address:,} of the {dst.memory}, no multiple of {unit}"
        )


def _require_vector_core(core: SourceCore, number: int) -> None:
    if CoreKind.AIV not in core.recording.kinds or number >= core.recording.ratio:
        raise KernelFault(f"{core.call} writes the UB of AIV {number}, and this kernel's blocks have no such core")
