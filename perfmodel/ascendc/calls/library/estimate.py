"""What the library's calls share, and the skeleton of those whose instructions we estimate.

Such a call is one vector function. Its values are worked in float64 and rounded once. Its time follows from a list of
the operations that a register would take.
"""

from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from perfmodel.ascendc.calls.queues import spare_memory
from perfmodel.ascendc.calls.registry import Function, call
from perfmodel.ascendc.core import SourceCore
from perfmodel.ascendc.wire import Local
from perfmodel.base.arith import ceil_div, round_up
from perfmodel.base.errors import KernelFault
from perfmodel.check.cells import overlap
from perfmodel.kernels.scaled import has_registers
from perfmodel.numerics.dtypes import Array, DType, bfloat16, dtype, float16, float32, uint8
from perfmodel.numerics.layouts import BLOCK_BYTES, REPEAT_BYTES, c0
from perfmodel.program.tensors import POISON
from perfmodel.program.tiles import Tile
from perfmodel.program.units import CoreKind
from perfmodel.program.work import Loop

FLOATS = float16, float32
ALL_FLOATS = *FLOATS, bfloat16
INTEGERS = tuple(dtype(f"{sign}int{bits}") for bits in (8, 16, 32, 64) for sign in ("", "u"))
NUMBERS = *ALL_FLOATS, *INTEGERS
ONLY_950 = (3510,)


class Need(NamedTuple):
    """The bytes of a temporary: for the whole operand at once, and for the smallest batch of it."""

    most: int = 0
    least: int = 0


NOTHING = Need()


def for_rows(rows: int, width: int) -> Need:
    """A float32 copy of each row."""
    least = round_up(float32.bytes(width), REPEAT_BYTES)
    return Need(rows * least, least)


def for_elements(count: int, live: int) -> Need:
    """So many float32 copies of each repeat."""
    return Need(live * round_up(float32.bytes(count), REPEAT_BYTES), live * REPEAT_BYTES)


def library(
    *names: str, estimated: bool = True, architectures: tuple[int, ...] = (), overload: str = "library"
) -> Callable[[Function], Function]:
    """Decorates `handler(core, tmp, *arguments)`. `tmp` is None if the program gives no temporary."""
    on_wire = (f"{name}/{overload}" for name in names)
    return call(*on_wire, on=CoreKind.AIV, estimated=estimated, architectures=architectures)


def require(core: SourceCore, holds: object, rule: str) -> None:
    if not holds:
        raise KernelFault(f"{core.call} needs {rule}")


def require_type(core: SourceCore, type_: DType, types: Collection[DType], on_950: Collection[DType] = ()) -> None:
    """`on_950` are the types that the 950 takes instead, if they are others."""
    types = on_950 if on_950 and has_registers(core.chip) else types
    if type_ not in types:
        raise KernelFault(f"{core.call} on {core.chip.name} takes {', '.join(map(str, types))}, not {type_}")


def require_blocks(core: SourceCore, type_: DType, width: int) -> None:
    require(core, width % c0(type_) == 0, f"rows of whole 32 B blocks, not {width} elements of {type_}")


def warn_of_overlap(core: SourceCore, dst: Tile, *srcs: Tile | float) -> None:
    if any(isinstance(src, Tile) and overlap(dst, src) for src in srcs):
        core.warn(
            f"the destination of {core.call} may not overlap a source. Here it reads them first; the chip may not"
        )


def matrix(core: SourceCore, tensor: Local, rows: int, columns: int, pitch: int | None = None) -> Tile:
    require(core, min(rows, columns) > 0, f"a shape with no empty side, not [{rows}, {columns}]")
    require(core, pitch is None or columns <= pitch, f"rows no longer than their pitch of {pitch}, not {columns}")
    return core.rows(tensor, columns, (rows, pitch or columns))


def as_bits(tensor: Local) -> Local:
    """For a call that only moves its elements."""
    return tensor._replace(dtype=dtype(f"uint{tensor.dtype.bits}"))


def temporary(core: SourceCore, given: Local | None, need: Need, operands: Sequence[Tile]) -> list[Tile]:
    """The part that the call may write, if any. Only a chip that works in passes goes to the stack for one."""
    in_passes = not has_registers(core.chip)
    if not need.most or (given is None and not in_passes):
        return []
    room = spare_memory(core) if given is None else given
    size = min(room.nbytes // BLOCK_BYTES * BLOCK_BYTES, round_up(need.most, BLOCK_BYTES))
    if not size:
        if in_passes:
            core.warn(f"{core.call} needs a temporary on {core.chip.name}, and there is no room for one")
        return []
    scratch = core.run(room._replace(dtype=uint8), size)
    if any(overlap(scratch, operand) for operand in operands):
        core.warn(f"the temporary of {core.call} may not overlap an operand. Here it does no harm; on the chip it may")
        return []
    return [scratch]


def sweep(core: SourceCore, over: Tile, ops: str, loads: int = 1, stores: int = 1, wide: bool = False) -> Loop:
    """`ops` on each register of each row. `wide` converts a narrower type to float32 and back."""
    names, bits = ops.split(), over.dtype.bits
    if wide and bits < float32.bits:
        names, bits = ["cast"] * loads + names + ["cast"] * stores, float32.bits
    if bits == 16:
        names = [f"{name}_16" if name in ("exp", "div") else name for name in names]
    steps = over.rows * ceil_div(over.columns * bits, 8 * core.chip.vector.register_size)
    return Loop(steps, loads, stores, tuple(names))


def each_row(over: Tile, ops: str) -> Loop:
    return Loop(over.rows, 1, 1, tuple(ops.split()))


def estimate(
    core: SourceCore,
    effect: Callable[..., Any],
    dsts: Sequence[Tile],
    srcs: Sequence[Tile | float],
    loops: Sequence[Loop],
    tmp: Local | None = None,
    need: Need = NOTHING,
    spoiled: Sequence[Tile] = (),
) -> None:
    """`effect` gives an array for each destination. What the temporary and `spoiled` then hold is of no use."""
    tiles = [src for src in srcs if isinstance(src, Tile)]
    if not dsts[0].size:
        return
    scratch = temporary(core, tmp, need, [*dsts, *tiles])
    junk = [*scratch, *spoiled]

    def compute(*held: Array) -> Any:
        arrays = iter(held)
        with np.errstate(all="ignore"):
            results = effect(*(_widened(next(arrays), src.dtype) if isinstance(src, Tile) else src for src in srcs))
            own = zip(results if len(dsts) > 1 else [results], dsts, strict=True)
            values = [np.asarray(result).astype(dst.dtype.numpy) for result, dst in own]
        values[:0] = [np.full(tile.dtype.bytes(1), POISON, np.uint8).view(tile.dtype.numpy) for tile in junk]
        return values if len(values) > 1 else values[0]

    launches = 1
    if not has_registers(core.chip):  # each pass is an instruction, for each batch that the temporary holds
        batches = ceil_div(need.most, max(need.least, scratch[0].size)) if scratch else 1
        launches = batches * sum(len(loop.ops) or 1 for loop in loops)
    core.vector(core.call, compute, [*junk, *dsts], tiles, loops, repeats=launches)


def _widened(held: Array, type_: DType) -> Array:
    return held if type_.is_integer else type_.decode(held).astype(np.float64)
