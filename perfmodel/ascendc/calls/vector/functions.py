"""Makes the instructions of a vector call."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from perfmodel.ascendc.core import SourceCore
from perfmodel.ascendc.wire import NotModelled
from perfmodel.base.arith import ceil_div
from perfmodel.base.errors import KernelFault
from perfmodel.lang.banking import of_function
from perfmodel.lang.expression import Value
from perfmodel.lang.fusion import Fusion, access_ops, lanes_per_iteration
from perfmodel.numerics.dtypes import DType, uint8
from perfmodel.program.banks import Banking
from perfmodel.program.footprints import Footprint
from perfmodel.program.formulas import Formula, Permutation
from perfmodel.program.instructions import Flag, SetFlag, WaitFlag
from perfmodel.program.patterns import Pattern, line
from perfmodel.program.spans import Origin
from perfmodel.program.storage import Storage
from perfmodel.program.tiles import Tile
from perfmodel.program.units import Pipe
from perfmodel.program.work import Loop, VectorFunction

Calls = tuple[tuple[str, DType], ...]
Words = tuple[int, ...]


class Function(NamedTuple):
    dsts: tuple[Tile, ...]
    srcs: tuple[Tile, ...]
    compute: Callable[..., Any]
    loops: tuple[Loop, ...]
    calls: Calls | None = ()
    """Those of the chip's `vector_types` that it is held to. With None its operands may also overlap freely."""
    leaves: Callable[..., Words] | None = None
    """From its sources, what it leaves in a register for the scalar unit."""
    banking: tuple[Banking, ...] | None = None
    """Where its tiles do not show the order of its accesses."""


class Trace(NamedTuple):
    """What a function of the language comes to, wherever its operands lie."""

    formula: Formula
    loops: tuple[Loop, ...]
    calls: Calls


_traces: WeakKeyDictionary[object, dict[Hashable, Trace]] = WeakKeyDictionary()
_left: WeakKeyDictionary[Storage, Callable[[], Words]] = WeakKeyDictionary()
"""Cores share instructions, so what one leaves goes by the storage that it has run on."""


def traced(
    core: SourceCore, key: Hashable, function: Callable[..., Any], dsts: Sequence[Tile], srcs: Sequence[Tile]
) -> Trace:
    """`function` takes a Value for each source, and uses them all. `key` tells it and its tiles' shapes from others."""
    known = _traces.setdefault(core.recording, {})
    if key not in known:
        sources = {Value(core.chip, src.dtype, (src.rows, src.columns)): src for src in srcs}
        results = function(*sources)
        fusion = Fusion(core.chip, sources, list(zip(results if len(dsts) > 1 else [results], dsts, strict=True)))
        calls = tuple(dict.fromkeys(value.call for value in fusion.values if value.call))
        known[key] = Trace(fusion.formula(), tuple(fusion.loops()), calls)
    return known[key]


def sweep(core: SourceCore, over: Tile, ops: Sequence[str], dsts: Sequence[Tile], srcs: Sequence[Tile]) -> Loop:
    """One pass along the rows of `over`, which loads from each source and stores to each destination."""
    lanes = lanes_per_iteration(core.chip, over.dtype.bits)
    loads, stores = (
        sum(ceil_div(tile.dtype.bytes(lanes), core.chip.vector.register_size) for tile in tiles)
        for tiles in (srcs, dsts)
    )
    iterations = over.rows * ceil_div(over.columns, lanes)
    return Loop(iterations, loads, stores, (*ops, *access_ops(core.chip, [*srcs, *dsts])), tuple(ops))


def issue(core: SourceCore, functions: Sequence[Function], by_rows: bool = False) -> None:
    """The functions are the parts of one instruction, so the first takes the time of them all.

    `by_rows` says that each can be computed a repeat at a time, as it must be where its repeats overwrite each other.
    """
    for place, (dsts, srcs, compute, loops, calls, leaves, banking) in enumerate(functions):
        revisits = any(dst.pattern and _revisits(dst.pattern) for dst in dsts)
        if revisits and any(dst.pattern and _revisits(Pattern(line(1), dst.pattern.columns)) for dst in dsts):
            raise KernelFault(f"{core.call} writes several blocks of one repeat to the same place, in no known order")
        if revisits and not by_rows:
            raise NotModelled(f"{core.call} with repeats that overwrite each other")
        if place:
            loops, banking = (), ()
        elif banking is None:
            by_element = calls is not None and not isinstance(compute, Permutation)
            banking = of_function(core.chip, dsts, srcs, loops, by_element)
        if loops and len(functions) > 1:
            iterations = sum(function.loops[0].iterations for function in functions)
            loops = loops[0]._replace(iterations=iterations), *loops[1:]
        fields = core.call, dsts, srcs, compute, loops, calls
        core.emit(
            _Instruction, Pipe.V, *fields, repeats=int(not place), masked=revisits, leaves=leaves, banking=banking
        )


def wait_for_vector_pipe(core: SourceCore) -> None:
    """The scalar unit does, to read a register that a vector call sets."""
    flag = Flag(Pipe.V, Pipe.S, "the compiler's flag")
    core.emit(SetFlag, Pipe.V, flag)
    core.emit(WaitFlag, Pipe.S, flag)


def left_behind(core: SourceCore) -> Words:
    """By this core's last function that leaves something."""
    wait_for_vector_pipe(core)
    core.recording.need(None)
    core.recording.settle(core.stream, Pipe.V)
    with np.errstate(all="ignore"):
        return _left[core.recording.storages[core.stream]]()


@dataclass(slots=True, eq=False)
class _Instruction(VectorFunction):
    """One with no destination sets the compare register, which the recording has already done."""

    leaves: Callable[..., Words] | None = field(kw_only=True)

    def apply(self, storage: Storage, origin: Origin) -> None:
        if self.leaves:
            _left[storage] = partial(self.leaves, *(storage.read(src, origin).copy() for src in self.srcs))
        if self.dsts:
            VectorFunction.apply(self, storage, origin)


@lru_cache(maxsize=4096)
def _revisits(pattern: Pattern) -> bool:
    return Footprint(0, uint8, pattern).revisits
