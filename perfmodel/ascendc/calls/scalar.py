"""The scalar unit: single elements, its data cache, and its conversions."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from perfmodel.ascendc.calls.registry import call
from perfmodel.ascendc.calls.sync import Arrivals
from perfmodel.ascendc.core import ORIGIN, Operand, SourceCore
from perfmodel.ascendc.wire import Global, NotModelled, Pointer
from perfmodel.base.errors import KernelFault
from perfmodel.lang.scalar import MOST_POLLS
from perfmodel.numerics.dtypes import Array, DType
from perfmodel.numerics.rounding import convert
from perfmodel.program.storage import View
from perfmodel.program.tensors import Region
from perfmodel.program.units import CoreKind, Memory, Pipe
from perfmodel.program.work import ScalarAccess


@dataclass
class DataCache:
    lines: set[tuple[object, int]] = field(default_factory=set)
    fetches: Counter[object] = field(default_factory=Counter)
    """How often each element has been read from L2 with each value."""


def from_word(word: int, type_: DType) -> Array:
    return np.frombuffer(word.to_bytes(8, "little"), type_.numpy, 1)


def to_word(held: Array) -> int:
    return int.from_bytes(held.tobytes(), "little")


@call("GetValue")
def get_value(core: SourceCore, tensor: Operand, index: int) -> int:
    return _read(core, tensor, index, cached=True)


@call("SetValue")
def set_value(core: SourceCore, tensor: Operand, index: int, word: int) -> None:
    _access(core, tensor, index, from_word(word, tensor.dtype), cached=True)


@call("ReadGmByPassDCache")
def read_past_cache(core: SourceCore, pointer: Pointer) -> int:
    writer = core.recording.stored_past_cache.get(pointer.address, core)
    if writer is not core and not core.state(Arrivals).waited:
        raise NotModelled("a signal between cores through GM, in place of a cross-core flag,")
    return _read(core, core.operand(pointer), 0, cached=False)


@call("WriteGmByPassDCache")
def write_past_cache(core: SourceCore, pointer: Pointer, word: int) -> None:
    tensor = core.operand(pointer)
    core.recording.stored_past_cache[pointer.address] = core
    _access(core, tensor, 0, from_word(word, tensor.dtype), cached=False)


@call("DataCacheCleanAndInvalid")
def invalidate(core: SourceCore, tensor: Global, extent: str) -> None:
    """Stores reach L2 at once here, so there is nothing to clean."""
    lines = core.state(DataCache).lines
    lines -= lines if extent == "ENTIRE_DATA_CACHE" else {_line(core, core.run(tensor, 1))}


@call("GetSystemCycle")
def system_cycle(core: SourceCore) -> None:
    core.warn("GetSystemCycle gives 0, since a program is timed only after it has run")


@call("Nop")
def nop(core: SourceCore, count: int) -> None:
    core.scalar(count)


@call("Cast/scalar")
def cast(_: SourceCore, src: DType, dst: DType, mode: str, word: int) -> int:
    return to_word(convert(from_word(word, src), src, dst, mode))


@call("InitSocState")
def reset_state(core: SourceCore) -> None:
    """Each block starts with every register as this leaves it."""
    core.reset_registers()


def _read(core: SourceCore, tensor: Operand, index: int, cached: bool) -> int:
    if not (access := _access(core, tensor, index, None, cached)):
        return 0
    word, fetches = to_word(core.contents(access.view, Pipe.S)), core.state(DataCache).fetches
    if access.path:
        fetches[key := (tensor.address, index, word)] += 1
        if fetches[key] > MOST_POLLS:
            raise NotModelled(f"polling {access.view.name} in GM, in place of a cross-core flag,")
    return word


def _access(core: SourceCore, tensor: Operand, index: int, stored: Array | None, cached: bool) -> ScalarAccess | None:
    if tensor.dtype.bits < 8:
        raise NotModelled(f"{core.call} on {tensor.dtype}")
    if tensor.memory not in (Memory.GM, Memory.UB):
        raise KernelFault(f"{core.call} reaches GM and UB, but this tensor is in {tensor.memory}")
    if tensor.memory is Memory.UB and not core.takes(CoreKind.AIV):
        return None
    core.replayable = False
    view: View = core.run(tensor.at(tensor.dtype.bytes(index)), 1)
    path, size = None, core.chip.scalar.cache_line if cached else tensor.dtype.bytes(1)
    if isinstance(view, Region) and not (cached and _line(core, view) in core.state(DataCache).lines):
        path = "gm_to_l1" if core.kind is CoreKind.AIC else "gm_to_ub"
        core.state(DataCache).lines.update([_line(core, view)] if cached else [])
    if core.kind is CoreKind.AIV and cached:  # the compiler does not follow raw pointers
        core._wait_for_pipes(view, stored is not None)
    access = core.emit(ScalarAccess, Pipe.S, view, stored, path, size)
    assert isinstance(access, ScalarAccess)
    return access


def _line(core: SourceCore, region: Region) -> tuple[object, int]:
    return region.tensor.allocation, region.footprint(ORIGIN).bounds[0] // core.chip.scalar.cache_line
