"""DataCopyPad, whose lengths and strides in GM count bytes."""

from dataclasses import dataclass

from perfmodel.ascendc.calls.copies.blocks import looped
from perfmodel.ascendc.calls.copies.transfer import Padding, Walk, limited, ours
from perfmodel.ascendc.calls.registry import call
from perfmodel.ascendc.core import Operand, Registers, SourceCore
from perfmodel.ascendc.wire import Global, Local, Struct
from perfmodel.base.arith import round_up
from perfmodel.base.errors import KernelFault
from perfmodel.numerics.layouts import BLOCK_BYTES
from perfmodel.program.tensors import POISON
from perfmodel.program.units import Memory

_MOST_BYTES = 2**21 - 1


@dataclass
class PadValue(Registers):
    word: int | None = None


@call("SetPadValue")
def set_pad_value(core: SourceCore, word: int) -> None:
    core.state(PadValue).word = word


@call("DataCopyPad/in")
def load(core: SourceCore, dst: Local, src: Global, params: Struct, mode: str, pad: Struct) -> None:
    size, compact = src.dtype.bytes(1), _is_compact(core, mode)
    count, length = _extent(core, src, params)
    of = Walk(length, ((count, length + limited(params, "srcStride", core.chip.rules.fields.pad_gap, -length)),))
    gap = BLOCK_BYTES * limited(params, "dstStride", 2**32 - 1)
    left, right = pad.leftPadding, pad.rightPadding
    word = (core.state(PadValue).word, pad.paddingValue)[pad.isPad]
    if not ours(core, dst, src, "gm_to_ub", *(["gm_to_l1"] if core.chip.rules.packed_rows else [])):
        return
    if compact:
        count, length, left, right = 1, count * length, 0, 0
    elif size * max(left, right) > BLOCK_BYTES:
        raise KernelFault(f"out of range: DataCopyPad pads at most 32 B on each side, not {size * max(left, right)}")
    whole = round_up(length + size * (left + right), BLOCK_BYTES)
    padding = Padding((count, length // size), ((0, 0), (left, (whole - length) // size - left)), "first")
    if word is not None and (left or right or core.chip.architecture != 2201):
        padding = padding._replace(fill=word.to_bytes(8, "little")[:size])
    elif left or right or compact or dst.memory is Memory.L1:
        padding = padding._replace(fill=bytes([POISON] * size), dummy=True)
    looped(core, dst, Walk(whole, ((count, whole + gap),)), src, of, padding)


@call("DataCopyPad/out")
def store(core: SourceCore, dst: Global, src: Local, params: Struct, mode: str) -> None:
    count, length = _extent(core, src, params)
    to = Walk(length, ((count, length + limited(params, "dstStride", core.chip.rules.fields.pad_gap)),))
    pitch = round_up(length, BLOCK_BYTES) + BLOCK_BYTES * limited(params, "srcStride", 2**32 - 1)
    if ours(core, dst, src, "ub_to_gm"):
        looped(core, dst, to, src, Walk(count * length) if _is_compact(core, mode) else Walk(length, ((count, pitch),)))


def _extent(core: SourceCore, src: Operand, params: Struct) -> tuple[int, int]:
    length = limited(params, "blockLen", _MOST_BYTES)
    if length % src.dtype.bytes(1):
        raise KernelFault(f"misaligned: blockLen counts bytes, and {length:,} are not whole elements of {src.dtype}")
    return limited(params, "blockCount", core.chip.rules.fields.block_count), length


def _is_compact(core: SourceCore, mode: str) -> bool:
    if mode == "Compact" and not core.chip.rules.packed_rows:
        raise KernelFault(f"{core.chip.name} has no PaddingMode::Compact")
    return mode == "Compact"
