"""Follows unwritten memory through the instructions, element by element, to see whether it reaches an output.

A shadow of each on-chip memory has all bits set where the contents are undefined.
"""

import warnings
from collections.abc import Hashable, Iterator
from functools import reduce
from typing import NamedTuple

import numpy as np

from perfmodel.base.errors import KernelFault
from perfmodel.check.findings import Findings, Kind, cite
from perfmodel.check.gm import Holes
from perfmodel.check.order import Order
from perfmodel.check.scripts import Arena, Op, arena
from perfmodel.numerics.dtypes import Array
from perfmodel.program.instructions import Copy, LeftPaddedCopy, Mmad, VectorFunction, View, Work
from perfmodel.program.program import Stream
from perfmodel.program.storage import Storage
from perfmodel.program.tensors import Region
from perfmodel.program.tiles import Tile
from perfmodel.program.units import Memory

UNDEFINED = 0xFF
TRIAL_BYTES = (0x00, 0xFF, 0x7B, 0xFB, 0x3C)  # in floats: zero, NaN, huge, hugely negative, and of modest size
_NO_ORIGIN = (0,)


class _Read(NamedTuple):
    """The first instruction to read some unwritten memory."""

    place: int
    work: Work
    view: View


class _Leak(NamedTuple):
    read: _Read
    place: int
    store: Copy


def find_unwritten(order: Order, holes: Holes, findings: Findings) -> None:
    for cluster, work in order.work.items():
        common = None
        for streams in cluster.members:
            own_holes = any(stream in holes for stream in streams)
            leaks = common
            if leaks is None or own_holes:
                shadow = _Shadow(order.program.occupancy, streams)
                leaks = list(shadow.follow(work, holes))
                if not own_holes and not shadow.trials:  # each core may have its own vector functions
                    common = leaks
            for read, place, store in leaks:
                findings.add(
                    Kind.UNWRITTEN,
                    (read.work, store),
                    [streams[read.place]],
                    f"{read.view.name} in {read.view.memory} is read where nothing has written it, "
                    f"and that reaches {store.dst.name}",
                    cite(streams[read.place], read.work, f"reads {read.view.name}"),
                    *([cite(streams[place], store, f"writes {store.dst.name}")] if store is not read.work else []),
                )


class _Shadow:
    def __init__(self, occupancy: dict[Memory, int], streams: list[Stream]) -> None:
        self.streams = streams
        owners = {stream.vector_core or 0 for stream in streams}
        self.arenas = {
            (memory, owner): np.full(size, UNDEFINED, np.uint8)
            for memory, size in occupancy.items()
            for owner in (owners if memory is Memory.UB else [0])
        }
        self.storages = [Storage({}, self.arenas, stream.vector_core) for stream in streams]
        self.blame: dict[tuple[Arena, int], _Read] = {}
        """By buffer: how undefined values got there, if an instruction put them there."""
        self.trials: dict[Hashable, list[Array]] = {}

    def follow(self, ops: list[tuple[int, int, Op]], holes: Holes) -> Iterator[_Leak]:
        settled: set[object] = set()  # would change nothing if run again. In a steady loop that is every one
        own_holes = [holes.get(stream, {}) for stream in self.streams]
        for place, step, op in ops:
            hole = own_holes[place].get((step, op.index))
            if op.effect in settled and hole is None:
                continue
            work = self.streams[place].steps[step][0].instructions[op.index]
            assert isinstance(work, Work)
            if (work, place) in settled and hole is None:
                continue
            sources = [hole if isinstance(view, Region) else self._undefined(place, view) for view in work.reads]
            cause = next(self._causes(place, work, sources), None)
            results = self._results(place, work, sources) if cause else [None] * len(work.writes)
            changed = False
            for view, result in zip(work.writes, results, strict=True):
                if isinstance(view, Tile):
                    changed |= self._mark(place, view, result, cause)
                elif cause and isinstance(work, Copy):
                    yield _Leak(cause, place, work)
            if changed:
                settled.clear()
            elif hole is None:
                settled.add((work, place) if cause else op.effect)

    def _undefined(self, place: int, tile: Tile) -> Array | None:
        bits = _bits(self.storages[place].read(tile, _NO_ORIGIN))
        return bits != 0 if bits.any() else None

    def _mark(self, place: int, tile: Tile, undefined: Array | None, cause: _Read | None) -> bool:
        """Whether that changes the shadow."""
        before = self._undefined(place, tile)
        if undefined is None or not undefined.any():
            if before is None:
                return False
            undefined = np.zeros_like(before)
        elif cause:
            self.blame[self._buffer(place, tile)] = cause
        if before is not None and np.array_equal(before, undefined):
            return False
        held = tile.dtype.numpy
        values = undefined * np.uint8(0xF) if tile.dtype.bits == 4 else -undefined.astype(f"i{held.itemsize}")
        self.storages[place].write(tile, _NO_ORIGIN, values.view(held))
        return True

    def _buffer(self, place: int, tile: Tile) -> tuple[Arena, int]:
        return arena(tile, self.streams[place].vector_core), tile.buffer.address

    def _causes(self, place: int, work: Work, sources: list[Array | None]) -> Iterator[_Read]:
        for view, undefined in zip(work.reads, sources, strict=True):
            if undefined is not None:
                earlier = self.blame.get(self._buffer(place, view)) if isinstance(view, Tile) else None
                yield earlier or _Read(place, work, view)

    def _results(self, place: int, work: Work, sources: list[Array | None]) -> list[Array | None]:
        """Which elements of each destination are undefined."""
        if isinstance(work, VectorFunction):
            key = work, *(None if source is None else np.packbits(source).tobytes() for source in sources)
            if key not in self.trials:
                self.trials[key] = _try_out(work, self.arenas[Memory.UB, self.streams[place].vector_core or 0])
            return list(self.trials[key])
        results = [np.zeros((view.rows, view.columns), bool) for view in work.writes]
        for number, (view, source) in enumerate(zip(work.reads, sources, strict=True)):
            if source is None:
                continue
            if not isinstance(work, Mmad):
                left = work.left if isinstance(work, LeftPaddedCopy) else 0
                results[number][: view.rows, left : left + view.columns] = source
            elif view.memory in (Memory.L0A, Memory.L0A_MX):
                results[0] |= source.any(axis=1, keepdims=True)
            elif view.memory in (Memory.L0B, Memory.L0B_MX):
                results[0] |= source.any(axis=0, keepdims=True)
            else:
                results[0] |= source
        return list(results)


def _try_out(function: VectorFunction, shadow: Array) -> list[Array]:
    """A vector function is opaque, so it runs on several values of its undefined bytes. What changes is undefined."""
    defined, ub = np.zeros_like(shadow), np.empty_like(shadow)
    storage = Storage({}, {(Memory.UB, 0): defined}, 0)
    for src in function.srcs:
        values = np.random.default_rng(0).uniform(1, 2, (src.rows, src.columns))
        storage.write(src, _NO_ORIGIN, src.dtype.encode(values.astype(np.float32)))
    storage = Storage({}, {(Memory.UB, 0): ub}, 0)
    outcomes = []
    for byte in TRIAL_BYTES:
        ub[:] = defined & ~shadow | shadow & byte
        try:
            with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
                function.apply(storage, _NO_ORIGIN)
        except KernelFault:
            return [np.ones((dst.rows, dst.columns), bool) for dst in function.dsts]
        outcomes.append([_bits(storage.read(dst, _NO_ORIGIN)).copy() for dst in function.dsts])
    return [reduce(np.logical_or, (other != first for other in rest)) for first, *rest in zip(*outcomes, strict=True)]


def _bits(values: Array) -> Array:
    return values.view(f"u{values.itemsize}")
