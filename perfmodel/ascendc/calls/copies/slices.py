"""Copies over several dimensions: slices, and the 950's NDDMA. Both list the innermost dimension first."""

from math import prod

from perfmodel.ascendc.calls.copies.blocks import require_no_loops
from perfmodel.ascendc.calls.copies.transfer import Padding, Walk, ours, transfer
from perfmodel.ascendc.calls.registry import call
from perfmodel.ascendc.core import Operand, SourceCore
from perfmodel.ascendc.wire import Global, Local, NotModelled, Struct
from perfmodel.base.errors import KernelFault
from perfmodel.numerics.layouts import BLOCK_BYTES
from perfmodel.program.patterns import Stride
from perfmodel.program.units import CoreKind, Memory

_UNSET_PAD = 0xFFFF

Slices = tuple[Struct, ...]


@call("DataCopy/slices", on=CoreKind.AIV)
def sliced(core: SourceCore, dst: Operand, src: Operand, dst_slices: Slices, src_slices: Slices) -> None:
    """No instruction does it, so the pieces of each row are a copy."""
    ours(core, dst, src, "gm_to_ub", "ub_to_gm")
    require_no_loops(core, dst, src)
    core.estimate("DataCopy of slices")
    (dst, to), (src, of) = _slice(dst, dst_slices), _slice(src, src_slices)
    counts = [[count for count, _ in walk.rows] for walk in (to, of)]
    if to.length != of.length or prod(counts[0]) != prod(counts[1]):
        raise KernelFault(
            f"the slices disagree: {prod(counts[1]):,} pieces of {of.length:,} B are read, "
            f"and {prod(counts[0]):,} of {to.length:,} B written"
        )
    transfer(core, dst, to, src, of, repeats=prod(counts[1][:-1]))


def _slice(operand: Operand, slices: Slices) -> tuple[Operand, Walk]:
    """Its first byte, and its pieces."""
    if not slices or operand.dtype.bits < 8:
        raise NotModelled(f"a slice of {len(slices)} dimensions of {operand.dtype}")
    step, length = operand.dtype.bytes(1), slices[0].burstLen * BLOCK_BYTES
    rows: list[Stride] = []
    for axis, each in enumerate(slices):
        piece = 1 if axis else length // step
        count, rest = divmod(each.endIndex - each.startIndex + 1 + each.stride, max(1, piece + each.stride))
        if (rest and not axis) or count < 1 or (axis and each.burstLen != 1):
            raise KernelFault(
                f"SliceInfo {axis} does not hold whole pieces, or has a burstLen past the first that is not 1"
            )
        size = each.shapeValue
        if axis + 1 < len(slices) and size < each.endIndex:
            raise KernelFault(
                f"out of range: SliceInfo {axis} ends at {each.endIndex:,}, but its shapeValue is {size:,}"
            )
        operand = operand.at(each.startIndex * step)
        rows.insert(0, (count, (piece + each.stride) * step))
        step *= size
    if operand.memory is Memory.UB and any(count > 1 and stride % BLOCK_BYTES for count, stride in rows):
        raise KernelFault("misaligned: the pieces of a slice in UB must start on 32 B blocks")
    return operand, Walk(length, tuple(rows))


@call("DataCopy/NDDMA", on=CoreKind.AIV, architectures=(3510,))
def in_dimensions(core: SourceCore, dst: Local, src: Global, loops: Struct, config: Struct, word: int) -> None:
    """It is timed as a copy that reads GM in the order in which that lies."""
    ours(core, dst, src, "gm_to_ub")
    require_no_loops(core, dst, src)
    core.estimate("DataCopy by NDDMA")
    if src.dtype.bits < 8:
        raise NotModelled(f"NDDMA of {src.dtype}")
    size, sizes = src.dtype.bytes(1), loops.loopSize
    before, after = (
        own if common == _UNSET_PAD else [common] * len(own)
        for own, common in ((loops.loopLpSize, config.loopLpSize), (loops.loopRpSize, config.loopRpSize))
    )
    axes = sorted(
        range(len(sizes)), key=lambda i: (sizes[i] > 1 and loops.loopSrcStride[i] > 0, -loops.loopSrcStride[i])
    )
    to = tuple((before[i] + sizes[i] + after[i], size * loops.loopDstStride[i]) for i in axes)
    of = tuple((sizes[i], size * loops.loopSrcStride[i]) for i in axes)
    padding = Padding(
        tuple(sizes[i] for i in axes),
        tuple((before[i], after[i]) for i in axes),
        "nearest" if config.isNearestValueMode else word.to_bytes(8, "little")[:size],
    )
    transfer(core, dst, Walk(size, to[:-1], to[-1:]), src, Walk(size, of[:-1], of[-1:]), padding)


@call("NdDmaDci", on=CoreKind.AIV, architectures=(3510,))
def invalidate(core: SourceCore) -> None:
    """NDDMA's cache is never stale here."""
    core.scalar(core.chip.scalar.flag)
