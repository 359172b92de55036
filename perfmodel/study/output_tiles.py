"""The tiles of a kernel's main output: where each lies, who writes it when, and what it fetched from HBM."""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from itertools import chain, count, islice, pairwise, zip_longest
from typing import NamedTuple

from perfmodel.program.instructions import AnyFlag, CrossFlag, Instruction, SetFlag, WaitFlag
from perfmodel.program.program import Program, Stream, Template
from perfmodel.program.spans import Origin
from perfmodel.program.tensors import Region, Tensor
from perfmodel.program.units import CoreKind, Pipe
from perfmodel.program.work import Copy
from perfmodel.sim.records import Simulation


class OutputTile(NamedTuple):
    row: int
    column: int
    rows: int
    columns: int
    core: int
    round: int
    hbm_bytes: int | None
    """What the loads before its store read from HBM, its cube's included. None past the loads that are counted."""


def main_output(program: Program) -> Tensor | None:
    """The output that is stored last."""
    for template, _ in (step for stream in program.streams for step in reversed(stream.steps)):
        for instruction in reversed(template.instructions):
            if (
                isinstance(instruction, Copy)
                and isinstance(dst := instruction.dst, Region)
                and not dst.tensor.is_workspace
            ):
                return dst.tensor
    return None


def stored_region(instruction: Instruction, tensor: Tensor | None) -> Region | None:
    dst = instruction.dst if isinstance(instruction, Copy) else None
    return dst if isinstance(dst, Region) and dst.tensor is tensor else None


def tile_counts(program: Program) -> dict[Stream, int]:
    """For each core that stores any."""
    tensor = main_output(program)
    stores = {template: sum(bool(stored_region(i, tensor)) for i in template.instructions) for template in program.uses}
    counts = {stream: sum(uses * stores[t] for t, uses in stream.uses.items()) for stream in program.streams}
    return {stream: count for stream, count in counts.items() if count}


def output_tiles(simulation: Simulation, limit: int) -> list[OutputTile]:
    """Those of the first rounds, up to `limit`, in the order in which they are dealt."""
    program = simulation.program
    walk, streams = _Walk(simulation), tile_counts(program)
    most = max(1, limit // max(1, len(streams)))
    cubes = {each.cluster: each for each in program.streams if each.kind is CoreKind.AIC and each not in streams}
    by_core: dict[Stream, list[OutputTile]] = {}
    for cluster in dict.fromkeys(stream.cluster for stream in streams):
        own = [stream for stream in streams if stream.cluster == cluster]
        if cluster in cubes:
            by_core |= _fed_tiles(walk, cubes[cluster], own, most)
        else:
            by_core |= {stream: [tile for _, tile in islice(walk.tiles(stream, {}), most)] for stream in own}
    dealt = zip_longest(*(by_core[stream][:most] for stream in streams))
    return [tile for tile in chain.from_iterable(dealt) if tile][:limit]


class _Mark(NamedTuple):
    """How far a core has come with its loads."""

    loads: int
    hbm_bytes: int | None


_START, _UNCOUNTED = _Mark(0, 0), _Mark(sys.maxsize, None)
_Signals = Mapping[AnyFlag, Iterator[_Mark]]
"""For each flag that a vector core waits for, the cube's marks at its sets."""


class _Walk:
    """Goes through a core's stores and cross-core flags, and adds up the loads between them."""

    def __init__(self, simulation: Simulation) -> None:
        self.simulation, self.tensor = simulation, main_output(simulation.program)
        self._stops = cache(self._find_stops)

    def _find_stops(self, template: Template) -> list[tuple[Instruction, int]]:
        """Loads in a row are one stop, with their count."""
        stops: list[tuple[Instruction, int]] = []
        for each in template.instructions:
            if isinstance(each, Copy) and each.pipe is Pipe.MTE2:
                joins = stops and stops[-1][1] and stops[-1][0].phase == each.phase
                stops.append((each, 1 + (stops.pop()[1] if joins else 0)))
            elif stored_region(each, self.tensor) or (
                isinstance(each, SetFlag | WaitFlag) and isinstance(each.flag, CrossFlag)
            ):
                stops.append((each, 0))
        return stops

    def marks(
        self, stream: Stream, ends: Callable[[Instruction], object]
    ) -> Iterator[tuple[Instruction, Origin, _Mark]]:
        """Loads count in the phases of the templates that have one of the `ends`. Others belong to no tile."""
        found = [stops for stops in map(self._stops, stream.uses) if any(ends(each) for each, _ in stops)]
        phases = {each.phase for stops in found for each, _ in stops}
        fetched, loads, total = self.simulation.cores[stream].fetched, 0, 0
        for template, origin in stream.steps:
            for each, more in self._stops(template):
                if not more:
                    yield each, origin, _Mark(loads, total) if loads <= len(fetched) else _UNCOUNTED
                elif each.phase in phases:
                    total += sum(fetched[loads : loads + more])
                loads += more

    def tiles(self, stream: Stream, signals: _Signals) -> Iterator[tuple[_Mark, OutputTile]]:
        """Each with its own core's loads, and the cube's mark at the latest signal that it has waited for."""
        fed, before, rounds = _START, _START, count()
        for each, origin, mark in self.marks(stream, lambda each: stored_region(each, self.tensor)):
            if region := stored_region(each, self.tensor):
                size = region.rows, region.columns
                yield fed, OutputTile(*region.corner(origin), *size, stream.index, next(rounds), _since(before, mark))
                before = mark
            elif isinstance(each, WaitFlag) and each.flag in signals:
                fed = max(fed, next(signals[each.flag], _UNCOUNTED))


def _since(before: _Mark, mark: _Mark) -> int | None:
    return None if mark.hbm_bytes is None or before.hbm_bytes is None else mark.hbm_bytes - before.hbm_bytes


def _fed_tiles(walk: _Walk, cube: Stream, vectors: list[Stream], most: int) -> dict[Stream, list[OutputTile]]:
    """What the cube loads before a signal is shared, by area, among the tiles that are stored after that signal."""
    sets: defaultdict[AnyFlag, list[_Mark]] = defaultdict(list)
    for each, _, mark in walk.marks(cube, lambda each: isinstance(each, SetFlag)):
        if mark is _UNCOUNTED:
            break
        if isinstance(each, SetFlag):
            sets[each.flag].append(mark)
    signals: dict[Stream, dict[AnyFlag, Iterator[_Mark]]] = {stream: {} for stream in vectors}
    for senders, receivers in walk.simulation.program.relays:
        if senders[0][0] is cube:
            for stream, flag in receivers:
                signals.get(stream, {})[flag] = iter(sets[senders[0][1]])

    tiles: dict[Stream, list[OutputTile]] = {stream: [] for stream in vectors}
    batches: defaultdict[_Mark, list[tuple[Stream, int]]] = defaultdict(list)
    for stream, own in tiles.items():
        for mark, tile in walk.tiles(stream, signals[stream]):
            # A batch is taken whole, or its first tiles would get the share of the rest.
            if len(own) >= most and (mark not in batches or mark in (_START, _UNCOUNTED)):
                break
            batches[mark].append((stream, len(own)))
            own.append(tile)
    for before, mark in pairwise(sorted({_START, *batches})):
        left, area = _since(before, mark), sum(_area(tiles[stream][place]) for stream, place in batches[mark])
        for stream, place in batches[mark]:
            tile, fetched = tiles[stream][place], None
            if left is not None:
                share = left * _area(tile) // max(1, area)
                left, area = left - share, area - _area(tile)
                fetched = None if tile.hbm_bytes is None else tile.hbm_bytes + share
            tiles[stream][place] = tile._replace(hbm_bytes=fetched)
    return tiles


def _area(tile: OutputTile) -> int:
    return tile.rows * tile.columns
