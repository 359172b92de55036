"""Matrices in fractals of 16 rows of 32 B, as patterns, and what every call of the cube asks of its operands."""

from functools import lru_cache

from perfmodel.ascendc.core import Operand, SourceCore
from perfmodel.ascendc.wire import Local, NotModelled
from perfmodel.base.errors import InputError, KernelFault
from perfmodel.numerics.dtypes import e8m0
from perfmodel.numerics.layouts import BLOCK_BYTES, FRACTAL_ROWS
from perfmodel.program.patterns import Axis, Pattern, Stretch, blocked, line
from perfmodel.program.tiles import MX_OF, MX_SHRINK, Buffer, Tile
from perfmodel.program.units import ROUTES, Memory, Pipe

FRACTAL_BYTES = FRACTAL_ROWS * BLOCK_BYTES
SCALE_WIDTH = 2  # the columns of a fractal of MX scales

_ALIGNMENT = {
    Memory.L1: BLOCK_BYTES,
    Memory.UB: BLOCK_BYTES,
    Memory.L0A: FRACTAL_BYTES,
    Memory.L0B: FRACTAL_BYTES,
    Memory.L0C: 64,
    Memory.BIAS_TABLE: 64,
    Memory.FIXPIPE_BUFFER: 64,
}


@lru_cache(maxsize=4096)
def nz(rows: int, columns: int, width: int, height: int) -> Pattern:
    """Each block of `width` columns starts `height` rows after the last."""
    return Pattern(line(rows, width), blocked(0, columns, width, height * width))


@lru_cache(maxsize=4096)
def zz(rows: int, columns: int, width: int, pitch: int) -> Pattern:
    """Each block of 16 rows has room for `pitch` columns."""
    down = blocked(0, rows, FRACTAL_ROWS, FRACTAL_ROWS * pitch, width)
    return Pattern(down, blocked(0, columns, width, FRACTAL_ROWS * width))


@lru_cache(maxsize=4096)
def runs(count: int, length: int, stride: int) -> Pattern:
    return Pattern(line(count, stride), line(length))


def repeated(axis: Axis, times: int, stride: int) -> Axis:
    (first, *others) = axis
    if not others and (first.blocks == 1 or first.block_stride == first.length * first.stride):
        return (Stretch(first.offset, first.length * first.blocks, first.stride, times, stride),)
    return tuple(each._replace(offset=each.offset + turn * stride) for turn in range(times) for each in axis)


def scales_of(core: SourceCore, operand: Local, pattern: Pattern) -> Tile:
    """The MX scales that belong to an operand in L0A or L0B."""
    own = core.buffer_of(operand)
    side = Buffer(f"{own.name} scales", MX_OF[own.memory], own.address // MX_SHRINK, own.size // MX_SHRINK, raw=True)
    return Tile(side, e8m0, operand.address // MX_SHRINK - side.address, 1, 1, 1).spread(pattern)


def require_in(core: SourceCore, role: str, operand: Operand, *memories: Memory, alignment: int = 0) -> None:
    memory = operand.memory
    if memory not in memories:
        raise KernelFault(f"{core.call} takes its {role} in {' or '.join(memories)}, not in {memory}")
    if operand.address % (alignment := alignment or _ALIGNMENT.get(memory, 1)):
        raise KernelFault(
            f"misaligned: {core.call}'s {role} starts at a multiple of {alignment:,} B of {memory}, "
            f"not at byte {operand.address:,}"
        )


def require_at_most(core: SourceCore, most: int, **fields: int) -> None:
    for name, value in fields.items():
        if value > most:
            raise KernelFault(f"out of range: {core.call}'s {name} is at most {most:,}, not {value:,}")


def require_cube_width(core: SourceCore, operand: Operand) -> None:
    if operand.dtype.bits > 32:
        raise NotModelled(f"{core.call} of {operand.dtype}")


def route(core: SourceCore, src: Memory, dst: Memory) -> tuple[Pipe, str]:
    path, _, pipe = ROUTES[src, dst]
    if getattr(core.chip.paths, path) is None:
        raise InputError(f"{core.chip.name} has no path from {src} to {dst}")
    return pipe, path
