"""The calls that rearrange elements in a fixed way: broadcasts, interleaves and transposes."""

from collections.abc import Sequence

import numpy as np

from perfmodel.ascendc.calls.registry import call
from perfmodel.ascendc.calls.vector.functions import Function, issue, sweep
from perfmodel.ascendc.calls.vector.gathers import blocks_met, elements_at
from perfmodel.ascendc.calls.vector.sweeps import Extent, Run, in_ub, lanes_of, parts_of, require_room, whole_repeats
from perfmodel.ascendc.core import SourceCore
from perfmodel.ascendc.wire import Local, NotModelled, Pointer, Struct
from perfmodel.base.errors import KernelFault
from perfmodel.numerics.dtypes import Array, DType, uint8
from perfmodel.numerics.layouts import BLOCK_BYTES, FRACTAL_ROWS, c0
from perfmodel.program.banks import BLOCKS, in_turn
from perfmodel.program.formulas import Permutation
from perfmodel.program.tiles import Tile
from perfmodel.program.units import CoreKind
from perfmodel.program.work import Loop

Addresses = Local | tuple[Local, ...] | tuple[int, ...]
"""Of sixteen blocks: in a tensor, as tensors, or as numbers."""

_MOST_CHANNELS = 4095  # and of the elements in a plane


@call("Brcb", on=CoreKind.AIV)
def fill_blocks(core: SourceCore, dst: Local, src: Local, times: int, block_stride: int, repeat_stride: int) -> None:
    for part in whole_repeats(core, times, lanes_of(dst.dtype), block_stride, repeat_stride):
        written, read = part.tile(core, dst), Run(BLOCKS * times).tile(core, src)
        compute = Permutation((np.arange(read.size).repeat(c0(dst.dtype)),))
        loop = sweep(core, written, ["broadcast"], [written], [read])
        issue(core, [Function((written,), (read,), compute, (loop,), (("brcb", dst.dtype),))])


@call("Interleave", "DeInterleave", on=CoreKind.AIV, architectures=(3510,))
def interleave(core: SourceCore, extent: Extent, first: Local, second: Local, *sources: Local) -> None:
    for part in parts_of(core, extent, [first.dtype]):
        if part.size % 2:
            raise KernelFault(f"the count of {core.call} must be even, not {part.size:,}")
        places = np.arange(part.size * len(sources))
        halves = places.reshape(2, -1).T.reshape(2, -1) if core.call == "Interleave" else places.reshape(-1, 2).T
        dsts = tuple(Run(places.size // 2).tile(core, dst) for dst in (first, second))
        srcs = tuple(part.tile(core, src) for src in sources)
        loop = sweep(core, dsts[0], ["interleave"] * 2, dsts, dsts)._replace(chain=("interleave",))
        issue(core, [Function(dsts, srcs, Permutation(tuple(halves), len(srcs)), (loop,))])


@call("Transpose/fractal", on=CoreKind.AIV)
def transpose_fractal(core: SourceCore, dst: Local, src: Local) -> None:
    if dst.dtype.bits != 16:
        raise KernelFault(f"Transpose turns 16 x 16 elements of 16 bits, not of {dst.dtype}")
    places = np.arange(FRACTAL_ROWS**2).reshape(FRACTAL_ROWS, -1).T
    written, read = (Run(places.size).tile(core, each) for each in (dst, src))
    calls = None if dst.address == src.address else ()
    issue(core, [Function((written,), (read,), Permutation((places,)), _loops(core, written), calls)])


@call("Transpose/channels", on=CoreKind.AIV)
def transpose_channels(core: SourceCore, dst: Local, src: Local, scratch: Local, params: Struct) -> None:
    images, channels, plane, kind = params.nSize, params.cSize, params.hSize * params.wSize, params.transposeType
    if kind == "TRANSPOSE_ND2ND_B16":
        params.require(hSize=FRACTAL_ROWS, wSize=FRACTAL_ROWS)
        transpose_fractal(core, dst, src)
        return
    if kind not in ("TRANSPOSE_NCHW2NHWC", "TRANSPOSE_NHWC2NCHW") or not 8 <= dst.dtype.bits <= 32:
        raise NotModelled(f"this form of Transpose with {kind} and {dst.dtype}")
    if max(channels, plane) > _MOST_CHANNELS or dst.dtype.bytes(plane) % BLOCK_BYTES:
        raise KernelFault(
            f"out of range: Transpose takes up to {_MOST_CHANNELS:,} channels, and planes of whole 32 B blocks "
            f"with up to as many elements, not {channels:,} planes of {plane:,}"
        )
    if not (size := images * channels * plane):
        return
    core.estimate()
    planar = kind == "TRANSPOSE_NCHW2NHWC"
    blocks = (channels + 2 if planar else 2 * channels + 1) * max(FRACTAL_ROWS, c0(dst.dtype))
    written, read = (Run(size).tile(core, each) for each in (dst, src))
    spoilt = Run(blocks * c0(dst.dtype)).tile(core, scratch._replace(dtype=dst.dtype))
    require_room(core, dst.dtype, size)
    places = np.arange(size).reshape((images, channels, plane) if planar else (images, plane, channels)).swapaxes(1, 2)
    compute = Permutation((np.zeros(1, int), places))
    issue(core, [Function((spoilt, written), (read,), compute, _loops(core, written) * 2)])


@call("TransDataTo5HD", on=CoreKind.AIV)
def transpose_blocks(core: SourceCore, type_: DType, dsts: Addresses, srcs: Addresses, params: Struct) -> None:
    """Each repeat turns sixteen blocks. Of bytes it takes half of each."""
    if not 8 <= type_.bits <= 32:
        raise KernelFault(f"TransDataTo5HD takes elements of 8 to 32 bits, not {type_}")
    times, width, tables = params.repeatTimes, min(c0(type_), FRACTAL_ROWS), []
    turns = np.arange(times) if times > 1 else np.ones(times, int)  # a single repeat does take its stride

    def locate(addresses: Addresses, stride: int, upper_half: int) -> tuple[Local, Array]:
        if isinstance(addresses, Local):
            tables.append(Run(FRACTAL_ROWS).tile(core, addresses))
        listed = core.contents(tables[-1]).ravel().tolist() if isinstance(addresses, Local) else addresses
        blocks = _blocks(core, listed, type_)
        lowest = min(blocks, key=lambda block: block.address)
        starts = np.array([block.address - lowest.address for block in blocks]) + turns[:, None] * stride * BLOCK_BYTES
        return lowest, (starts // type_.bytes(1))[..., None] + np.arange(width) + upper_half * (c0(type_) - width)

    dst, targets = locate(dsts, params.dstRepStride, params.dstHighHalf)
    src, origins = locate(srcs, params.srcRepStride, params.srcHighHalf)
    if not times:
        return
    (written, to), (read, of) = elements_at(core, dst, targets), elements_at(core, src, origins.swapaxes(1, 2))
    places = np.zeros(written.size, int)
    places[to] = of
    same_blocks = np.array_equal(np.sort(targets.reshape(times, -1)), np.sort(origins.reshape(times, -1)))
    in_place = dst.address == src.address and same_blocks and written.size == targets.size
    loop = Loop(2 * times, 1, 1, ("transpose",))
    calls = None if in_place else ()
    sides = (written, dst, targets), (read, src, origins)
    banking = in_turn([blocks_met(core, tile, local, own[..., 0], tile is written) for tile, local, own in sides])
    issue(core, [Function((written,), (read, *tables), Permutation((places,)), (loop,), calls, banking=(banking,))])


def _blocks(core: SourceCore, addresses: Sequence[Local | int], type_: DType) -> list[Local]:
    blocks = [each if isinstance(each, Local) else core.operand(Pointer(each, uint8.name)) for each in addresses]
    if not all(isinstance(block, Local) for block in blocks):
        raise KernelFault(f"{core.call} works in UB, but is given an address in GM")
    return [in_ub(core, block._replace(dtype=type_)) for block in blocks if isinstance(block, Local)]


def _loops(core: SourceCore, tile: Tile) -> tuple[Loop]:
    return (Loop(core.registers(tile), 1, 1, ("transpose",)),)
