"""Which elements a call takes: its count, or its mask, repeats and strides. Also the mask register."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from perfmodel.ascendc.calls.registry import call
from perfmodel.ascendc.core import Registers, SourceCore
from perfmodel.ascendc.wire import Local, NotModelled
from perfmodel.base.errors import KernelFault
from perfmodel.numerics.dtypes import Array, DType, uint8
from perfmodel.numerics.layouts import BLOCK_BYTES, REPEAT_BYTES, c0
from perfmodel.program.patterns import Axis, Pattern, blocked, line, masked
from perfmodel.program.tiles import Tile
from perfmodel.program.units import CoreKind, Memory

Extent = tuple[Any, ...]
"""A Count or a Repeats of include/perfmodel/vector/forms.h."""

_WORD, _MASK_BITS = 64, 128
_ALL = (1 << _MASK_BITS) - 1
_MOST_COUNTED = 2**32 - 1


@dataclass
class MaskRegister(Registers):
    bits: int = _ALL
    counts: bool = False
    """Counter mode: the low word is the number of elements in the whole call."""

    def reset(self) -> None:
        self.bits, self.counts = _ALL, False

    @property
    def count(self) -> int:
        if (count := self.bits % (1 << _WORD)) > _MOST_COUNTED:
            raise KernelFault("out of range: the mask is in counter mode but holds no count; is SetMaskNorm missing?")
        return count


class Run(NamedTuple):
    """Leading elements, as one row."""

    size: int

    @property
    def taken(self) -> Array:
        return np.arange(self.size)

    @property
    def places(self) -> Array:
        return self.taken

    def tile(self, core: SourceCore, local: Local, _: int = 0) -> Tile:
        return core.run(in_ub(core, local), self.size)


class Repeats(NamedTuple):
    """A row for each repeat, of the elements that the mask leaves."""

    first: int
    times: int
    lanes: int
    """The elements of a whole repeat."""
    mask: int
    block_strides: tuple[int, ...]
    repeat_strides: tuple[int, ...]

    @property
    def taken(self) -> Array:
        """The lane of each column."""
        return _set_bits(self.mask)

    @property
    def places(self) -> Array:
        """Of each element among the lanes of all the call's repeats."""
        return self.taken + self.lanes * np.arange(self.first, self.first + self.times)[:, None]

    @property
    def size(self) -> int:
        return self.times * self.mask.bit_count()

    def tile(self, core: SourceCore, local: Local, place: int = 0) -> Tile:
        """Of the operand whose strides are at this place."""
        block = c0(local.dtype)
        columns = lanes_in_blocks(self.mask, block, self.block_strides[place] * block)
        return self.rows(core, in_ub(core, local), self.repeat_strides[place] * block, columns)

    def rows(self, core: SourceCore, local: Local, stride: int, columns: Axis) -> Tile:
        """Of an operand that has its own layout."""
        return core.run(local, 1).spread(Pattern(line(self.times, stride), columns), self.first * stride)


Part = Run | Repeats


def in_ub(core: SourceCore, local: Local, alignment: int = BLOCK_BYTES) -> Local:
    if local.position == "MAX" or local.memory is not Memory.UB or local.address % alignment:
        buffer = core.buffer_of(local)
        if buffer.memory is not Memory.UB:
            raise KernelFault(f"{core.call} works in UB, but {buffer.name} is in {buffer.memory}")
        raise KernelFault(
            f"misaligned: {core.call} uses {buffer.name} from byte {local.address:,} of UB, "
            f"which is no multiple of {alignment}"
        )
    return local


def lanes_of(*types: DType) -> int:
    return 8 * REPEAT_BYTES // max(type_.bits for type_ in types)


def lanes_in_blocks(mask: int, block: int, block_stride: int) -> Axis:
    leading = not mask & (mask + 1)
    return blocked(0, mask.bit_length(), block, block_stride) if leading else masked(mask, block, block_stride)


def parts_of(core: SourceCore, extent: Extent, types: Sequence[DType], as_runs: bool = True) -> list[Part]:
    """`types` are those of the operands that have strides. In counter mode a last, shorter repeat is a part of its own.

    The mask register is left as the call leaves it. Unless `as_runs`, a count is cut into repeats too.
    """
    register, lanes = core.state(MaskRegister), lanes_of(*types)
    dense = (1,) * len(types), tuple(lanes // c0(type_) for type_ in types)
    if len(extent) == 2:
        sets_mask, count = extent
        if sets_mask or core.chip.vector.style == "register":
            count = require_room(core, types[0], _own_count(core, register, sets_mask, count))
            return _counted(core, count, lanes, dense, as_runs)
        extent = False, 0, 1, *dense, False
    sets_mask, mask, times, block_strides, repeat_strides, reserved = extent
    if reserved:
        raise NotModelled("a reserved field of the repeat parameters")
    if min(times, *block_strides, *repeat_strides) < 0:
        raise KernelFault(f"out of range: the repeats and strides of {core.call} cannot be negative")
    if sets_mask:
        set_mask(core, mask, lanes)
    strides = block_strides[: len(types)], repeat_strides[: len(types)]
    if register.counts:
        return _counted(
            core, require_room(core, types[0], register.count), lanes, strides, as_runs and strides == dense
        )
    if lanes > _MASK_BITS:
        raise NotModelled(f"{core.call} of {types[0]} with a mask")
    if not (times and (bits := register.bits % (1 << lanes))):
        return nothing(core)
    return [Repeats(0, times, lanes, bits, *strides)]


def repeats_of(core: SourceCore, extent: Extent, types: Sequence[DType]) -> list[Repeats]:
    return [part for part in parts_of(core, extent, types, as_runs=False) if isinstance(part, Repeats)]


def whole_repeats(core: SourceCore, times: int, lanes: int, *strides: int) -> list[Repeats]:
    """Of a call that the mask does not govern. The block strides come first, and then as many repeat strides."""
    if not (times and lanes):
        nothing(core)
        return []
    require_room(core, uint8, lanes)
    operands = len(strides) // 2
    return [Repeats(0, times, lanes, (1 << lanes) - 1, strides[:operands], strides[operands:])]


def require_room(core: SourceCore, type_: DType, count: int) -> int:
    """Before anything is made for each element."""
    if type_.bytes(count) > core.recording.sizes[Memory.UB]:
        raise KernelFault(f"out of range: {core.call} counts {count:,} elements of {type_}, more than UB holds")
    return count


def set_mask(core: SourceCore, mask: int | tuple[int, int], lanes: int) -> None:
    """From a call's own argument."""
    register = core.state(MaskRegister)
    if isinstance(mask, tuple):
        register.bits = mask[1] << _WORD | mask[0]
    else:
        register.bits = mask if register.counts else _leading(core, mask, lanes)


def nothing(core: SourceCore) -> list[Part]:
    if core.chip.vector.style == "register":
        core.warn(f"{core.call} has no elements. Here it does nothing, which {core.chip.name} does not promise")
    return []


def checked_count(core: SourceCore, count: int) -> int:
    if count < 0:
        raise KernelFault(f"out of range: {core.call} is given the count {count:,}")
    return count


def _own_count(core: SourceCore, register: MaskRegister, sets_mask: int, count: int) -> int:
    if sets_mask:
        register.reset()
    elif not register.counts or register.bits != count:
        core.warn(f"on {core.chip.name} {core.call} goes by its count, {count:,}, even though isSetMask is false")
    return checked_count(core, count)


def _counted(
    core: SourceCore, count: int, lanes: int, strides: tuple[tuple[int, ...], tuple[int, ...]], as_run: bool
) -> list[Part]:
    if not count:
        return nothing(core)
    if as_run:
        return [Run(count)]
    whole, rest = divmod(count, lanes)
    parts = Repeats(0, whole, lanes, (1 << lanes) - 1, *strides), Repeats(whole, 1, lanes, (1 << rest) - 1, *strides)
    return [part for part in parts if part.times and part.mask]


def _leading(core: SourceCore, count: int, lanes: int) -> int:
    if checked_count(core, count) > lanes:
        core.warn(f"the mask of {core.call} counts {count:,} elements, but a repeat has only {lanes}")
    return (1 << min(count, lanes, _MASK_BITS)) - 1


@lru_cache(maxsize=1024)
def _set_bits(mask: int) -> Array:
    return np.array([lane for lane in range(mask.bit_length()) if mask >> lane & 1])


@call("SetMaskCount", "SetMaskNorm")
def set_mode(core: SourceCore) -> None:
    core.state(MaskRegister).counts = core.call == "SetMaskCount"


@call("ResetMask")
def reset_mask(core: SourceCore) -> None:
    core.state(MaskRegister).bits = _ALL


@call("SetVectorMask")
def set_words(core: SourceCore, high: int, low: int) -> None:
    set_mask(core, (low, high), _MASK_BITS)


@call("SetVectorMask/length", on=CoreKind.AIV)
def set_length(core: SourceCore, length: int, mode: str, type_: DType) -> None:
    bits = checked_count(core, length) if mode == "COUNTER" else _leading(core, length, lanes_of(type_))
    core.state(MaskRegister).bits = bits
