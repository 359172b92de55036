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
from perfmodel.check.scripts import Action
from perfmodel.numerics.dtypes import Array
from perfmodel.numerics.layouts import c0
from perfmodel.program.program import Stream
from perfmodel.program.storage import Arena, Arenas, Storage, View, arena
from perfmodel.program.tensors import Region
from perfmodel.program.tiles import Tile
from perfmodel.program.units import Memory
from perfmodel.program.work import Copy, IndexedFunction, Mmad, ScalarAccess, VectorFunction, Work

TRIAL_BYTES = (0x00, 0xFF, 0x7B, 0xFB, 0x3C)  # in floats: zero, NaN, huge, hugely negative, and of modest size
_NO_ORIGIN = (0,)


class _Read(NamedTuple):
    """The first instruction to read some unwritten memory, or the copy that left dummy data."""

    place: int
    work: Work
    view: View


class _Leak(NamedTuple):
    read: _Read
    place: int
    store: Work


def find_unwritten(order: Order, holes: Holes, findings: Findings) -> None:
    """If no unwritten memory gets out, it looks again, and counts DataCopyPad's dummy data as unwritten too."""
    leaks = list(_leaks(order, holes, dummies=False))
    for leak, streams in leaks:
        (place, work, view), store = leak.read, leak.store
        headline = (
            f"{view.name} in {view.memory} is read where nothing has written it, and that reaches {_target(store)}"
        )
        details = [cite(streams[place], work, f"reads {view.name}")]
        if store is not work:
            details.append(cite(streams[leak.place], store, f"writes {_target(store)}" if store.writes else "reads it"))
        findings.add(Kind.UNWRITTEN, (work, store), [streams[place]], headline, *details)
    if leaks or not any(_dummies(work) for work, _ in order.program.work()):
        return
    for ((place, work, view), _, store), streams in _leaks(order, holes, dummies=True):
        in_source = isinstance(view, Tile) and view.buffer.raw
        advice = (
            "Here they are 0xFF; set isPad" if in_source else "The model keeps what they held; give the copy a `fill`"
        )
        findings.add(
            Kind.DUMMY,
            [work],
            [streams[place]],
            f"{work.source}: DataCopyPad fills the rest of a row's last 32 B block in {view.name} with dummy data, "
            f"and here those bytes reach {_target(store)}. {advice}",
        )


def _target(store: Work) -> str:
    return store.writes[0].name if store.writes else "the kernel's control flow"


def _leaks(order: Order, holes: Holes, dummies: bool) -> Iterator[tuple[_Leak, list[Stream]]]:
    for cluster, work in order.work.items():
        common = None
        for streams in cluster.members:
            own_holes = any(stream in holes for stream in streams)
            leaks = common
            if leaks is None or own_holes:
                shadow = _Shadow(order.program.occupancy, streams, dummies)
                leaks = list(shadow.follow(work, holes))
                if not own_holes and not shadow.trials:  # each core may have its own vector functions
                    common = leaks
            yield from ((leak, streams) for leak in leaks)


def _dummies(copy: Work) -> tuple[Tile, Array] | None:
    """A copy into UB writes whole 32 B blocks. These are the elements that it leaves open, if it has no `fill`."""
    if isinstance(copy, Copy) and isinstance(copy.dst, Tile) and copy.dst.buffer.raw:
        return None if (padded := copy.dummies) is None else (copy.dst, padded)
    if not isinstance(copy, Copy) or copy.path != "gm_to_ub" or copy.fill is not None:
        return None
    dst, block = copy.dst, c0(copy.dst.dtype)
    assert isinstance(dst, Tile)
    rows, used = (1, dst.size) if dst.pitch % block else (dst.rows, dst.columns)
    if dst.pattern or used % block == 0:
        return None
    part = Tile(dst.buffer, dst.dtype, dst.start + used, rows, -used % block, dst.pitch)
    return part, np.ones((part.rows, part.columns), bool)


class _Shadow:
    def __init__(self, occupancy: dict[Memory, int], streams: list[Stream], dummies: bool) -> None:
        self.streams, self.dummies, self.arenas = streams, dummies, Arenas(occupancy)  # poison is all ones
        self.storages = [Storage({}, self.arenas, stream.vector_core) for stream in streams]
        self.blame: dict[tuple[Arena, int], _Read] = {}
        """By buffer: how undefined values got there, if an instruction put them there."""
        self.trials: dict[Hashable, list[Array]] = {}

    def follow(self, actions: list[tuple[int, int, Action]], holes: Holes) -> Iterator[_Leak]:
        settled: set[object] = set()  # would change nothing if run again. In a steady loop that is every one
        own_holes = [holes.get(stream, {}) for stream in self.streams]
        for place, step, action in actions:
            hole = own_holes[place].get((step, action.index))
            if action.effect in settled and hole is None:
                continue
            work = self.streams[place].steps[step][0].instructions[action.index]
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
                elif cause:
                    yield _Leak(cause, place, work)
            if self.dummies and (dummies := _dummies(work)):
                part, undefined = dummies
                if (already := self._undefined(place, part)) is not None:
                    undefined = undefined | already
                changed |= self._mark(place, part, undefined, _Read(place, work, part))
            if cause and isinstance(work, ScalarAccess):
                yield _Leak(cause, place, work)
            if changed:
                settled.clear()
            elif hole is None:
                settled.add((work, place) if cause else action.effect)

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
        if isinstance(work, IndexedFunction):  # only the data know which elements it takes, so the rest are trusted
            offsets, table = sources[-1], sources[0]
            if work.label == "gather":
                return [
                    np.ones((work.dsts[0].rows, work.dsts[0].columns), bool)
                    if table is not None and table.all()
                    else offsets
                ]
            return [None if sources[1] is None and offsets is None else np.ones((1, work.dsts[0].size), bool)]
        if isinstance(work, VectorFunction):
            key = work, *(None if source is None else np.packbits(source).tobytes() for source in sources)
            if key not in self.trials:
                self.trials[key] = _try_out(work, self.arenas[Memory.UB, self.streams[place].vector_core or 0])
            return list(self.trials[key])
        results = [np.zeros((view.rows, view.columns), bool) for view in work.writes]
        for number, (view, source) in enumerate(zip(work.reads, sources, strict=True)):
            if source is None:
                continue
            if isinstance(work, Copy) and number == 0:
                results[0] = work.placed(source, False)
            elif isinstance(work, Copy) and work.scales:
                results[1] = source
            elif not isinstance(work, Mmad):  # it is stored in GM, or steers the kernel
                continue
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
