"""The calls whose offsets or bits say which elements move.

Those are read when the call is recorded, so that the instruction claims just the bytes that it touches.
"""

from functools import lru_cache

import numpy as np

from perfmodel.ascendc.calls.registry import call
from perfmodel.ascendc.calls.vector.functions import Function, issue, sweep, wait_for_vector_pipe
from perfmodel.ascendc.calls.vector.sweeps import (
    Extent,
    MaskRegister,
    Part,
    Run,
    in_ub,
    lanes_in_blocks,
    lanes_of,
    parts_of,
    whole_repeats,
)
from perfmodel.ascendc.core import SourceCore
from perfmodel.ascendc.wire import Local, NotModelled, Struct
from perfmodel.base.arith import ceil_div
from perfmodel.base.errors import KernelFault
from perfmodel.lang.fusion import gather_op
from perfmodel.numerics.dtypes import Array, uint8
from perfmodel.numerics.layouts import BLOCK_BYTES, c0
from perfmodel.program.banks import BLOCKS, Banking, alone, in_rows_of
from perfmodel.program.formulas import Permutation
from perfmodel.program.patterns import Pattern, Stretch, line
from perfmodel.program.tiles import Tile
from perfmodel.program.units import CoreKind
from perfmodel.program.work import Loop

# GatherMask's own patterns: it takes one element in so many, at this place among them.
_PATTERNS = {1: (2, 0), 2: (2, 1), 3: (4, 0), 4: (4, 1), 5: (4, 2), 6: (4, 3), 7: (1, 0)}


def elements_at(core: SourceCore, local: Local, places: Array) -> tuple[Tile, Array]:
    """A row of the distinct elements at these offsets, in the order of their addresses; and each one's place in it."""
    pattern, inverse = _distinct(places.astype(np.int64).tobytes())
    return core.spread(local, pattern), inverse


def blocks_met(core: SourceCore, tile: Tile, local: Local, starts: Array, writes: bool) -> Banking:
    """Of the blocks that start at these elements, eight at a time."""
    places = local.address + starts.reshape(-1, BLOCKS) * local.dtype.bytes(1)
    return alone(core.chip.ub_banks, tile.name, places, writes)


def _elements_met(core: SourceCore, table: Tile, local: Local, indices: Array, moved: Tile) -> tuple[Banking]:
    lanes = min(moved.columns, lanes_of(local.dtype))
    places = in_rows_of(local.address + indices * local.dtype.bytes(1), lanes)
    return (alone(core.chip.ub_banks, table.name, places, writes=False, elements=True),)


@call("Gather", on=CoreKind.AIV)
def gather(core: SourceCore, extent: Extent, dst: Local, src: Local, offsets: Local, base: int) -> None:
    def function(part: Part) -> Function:
        written, read = part.tile(core, dst), _offset_tile(core, part, offsets)
        indices = _places(core, read, base, src, src.dtype.bytes(1))
        table, places = elements_at(core, in_ub(core, src), indices)
        fields = Permutation((places,)), _loops(core, written), (("gather", dst.dtype),)
        return Function((written,), (table, read), *fields, banking=_elements_met(core, table, src, indices, written))

    issue(core, [function(part) for part in parts_of(core, extent, [dst.dtype])])


@call("Scatter", on=CoreKind.AIV, architectures=(3510,))
def scatter(core: SourceCore, extent: Extent, dst: Local, src: Local, offsets: Local, base: int) -> None:
    def function(part: Part) -> Function:
        moved, read = part.tile(core, src), _offset_tile(core, part, offsets)
        indices = _places(core, read, base, dst, dst.dtype.bytes(1))
        table, places = elements_at(core, in_ub(core, dst), indices)
        if table.size < moved.size:
            raise KernelFault("two offsets of Scatter are equal, and the chip does not say which value stays")
        fields = Permutation((places.argsort(),)), _loops(core, moved), (("scatter", dst.dtype),)
        return Function((table,), (moved, read), *fields, banking=_elements_met(core, table, dst, indices, moved))

    issue(core, [function(part) for part in parts_of(core, extent, [src.dtype])])


@call("Gatherb", on=CoreKind.AIV, estimated=True)
def gather_blocks(
    core: SourceCore, dst: Local, src: Local, offsets: Local, times: int, block_stride: int, repeat_stride: int
) -> None:
    for part in whole_repeats(core, times, lanes_of(dst.dtype), block_stride or 1, repeat_stride):
        written, read = part.tile(core, dst), Run(BLOCKS * times).tile(core, offsets)
        starts = _places(core, read, 0, src, BLOCK_BYTES)
        table, places = elements_at(core, in_ub(core, src), starts[:, None] + np.arange(c0(src.dtype)))
        loop = sweep(core, written, ["logic"], [written], [written, read])
        banking = (blocks_met(core, table, src, starts, writes=False),)
        issue(core, [Function((written,), (table, read), Permutation((places,)), (loop,), banking=banking)])


@call("GatherMask", on=CoreKind.AIV, estimated=True)
def gather_by_bits(
    core: SourceCore, dst: Local, src: Local, pattern: Local | int, counts: int, count: int, params: Struct
) -> int:
    """In counter mode each repeat takes `count` elements. Returns how many it keeps."""
    core.state(MaskRegister).reset()
    lanes, bit_stride = count if counts else lanes_of(src.dtype), params.src1RepeatStride * BLOCK_BYTES
    if not (parts := whole_repeats(core, params.repeatTimes, lanes, params.src0BlockStride, params.src0RepeatStride)):
        return 0
    srcs = [parts[0].tile(core, src)]
    if isinstance(pattern, Local):
        bits = in_ub(core, pattern._replace(dtype=uint8))
        srcs.append(parts[0].rows(core, bits, bit_stride, line(ceil_div(lanes, 8))))
        kept = np.unpackbits(core.contents(srcs[1]), axis=1, count=lanes, bitorder="little")
    elif pattern in _PATTERNS:
        period, place = _PATTERNS[pattern]
        kept = np.tile(np.arange(lanes) % period == place, params.repeatTimes)
    else:
        raise KernelFault(f"out of range: GatherMask has the patterns 1 to {len(_PATTERNS)}, not {pattern}")
    places = np.flatnonzero(kept)
    written = Run(places.size).tile(core, dst)
    loop = sweep(core, srcs[0], ["logic"], [written], srcs)
    trails = dst.address <= src.address and params.src0BlockStride and params.src0RepeatStride * c0(src.dtype) >= lanes
    in_place = trails or (dst.address == src.address and params.repeatTimes == 1)
    dsts = (written,) if places.size else ()
    issue(core, [Function(dsts, tuple(srcs), Permutation((places,)), (loop,), None if in_place else ())])
    if isinstance(pattern, Local):  # only then does the count depend on the data
        wait_for_vector_pipe(core)
    return places.size


def _offset_tile(core: SourceCore, part: Part, offsets: Local) -> Tile:
    """Each repeat's offsets follow those of the last."""
    if isinstance(part, Run):
        return part.tile(core, offsets)
    return part.rows(core, in_ub(core, offsets), part.lanes, lanes_in_blocks(part.mask, part.lanes, 0))


def _places(core: SourceCore, offsets: Tile, base: int, table: Local, alignment: int) -> Array:
    """Offsets count bytes, and places elements."""
    if table.dtype.bits < 8:
        raise NotModelled(f"{core.call} of {table.dtype}")
    given = core.contents(offsets).ravel().astype(np.int64) + base
    wrong = (given % alignment != 0) | (table.address + given >= core.recording.sizes[table.memory])
    if wrong.any():
        raise KernelFault(
            f"out of range: {core.call} is given the offset {given[wrong][0]:,}. "
            f"Offsets count bytes, in multiples of {alignment}, and stay within UB"
        )
    return np.asarray(given // table.dtype.bytes(1))


def _loops(core: SourceCore, moved: Tile) -> tuple[Loop]:
    iterations = moved.rows * ceil_div(moved.dtype.bytes(moved.columns), core.chip.vector.register_size)
    return (Loop(iterations, ceil_div(32, moved.dtype.bits), 1, (gather_op(moved.dtype),)),)


@lru_cache(maxsize=256)
def _distinct(places: bytes) -> tuple[Pattern, Array]:
    """Runs of one length that lie evenly apart make one stretch."""
    distinct, inverse = np.unique(np.frombuffer(places, np.int64), return_inverse=True)
    firsts = np.flatnonzero(np.diff(distinct, prepend=distinct[0] - 2) > 1)
    stretches: list[Stretch] = []
    for start, length in zip(distinct[firsts].tolist(), np.diff(firsts, append=distinct.size).tolist(), strict=True):
        last = stretches[-1] if stretches else Stretch(0, 0, 1)
        apart = last.block_stride or start - last.offset
        if last.length == length and start == last.offset + last.blocks * apart:
            stretches[-1] = last._replace(blocks=last.blocks + 1, block_stride=apart)
        else:
            stretches.append(Stretch(start, length, 1))
    return Pattern(line(1), tuple(stretches)), inverse
