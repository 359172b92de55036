"""Races on what a launch writes in GM, within a core and between cores.

The edges of all accesses cut an allocation into a grid. If each cell's writes are in order, a read need only be
compared with the write before it and the write after it. So a sweep in each direction keeps one writer for each cell.
Atomics of one kind commute, so to those sweeps they are reads, and a third compares them with the true reads.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from perfmodel.check.findings import Findings, Kind, cite
from perfmodel.check.on_chip import one_pipe_hint
from perfmodel.check.order import Order, Visit
from perfmodel.numerics.dtypes import Array, uint8
from perfmodel.program.footprints import Footprint
from perfmodel.program.patterns import Pattern, line
from perfmodel.program.program import Stream
from perfmodel.program.spans import Origin
from perfmodel.program.tensors import Allocation, Region
from perfmodel.program.work import ScalarAccess, Work

Holes = dict[Stream, dict[tuple[int, int], Array]]
"""By step and place in the template: which elements of a read nothing has written."""

_NOBODY = -1


class _Access(NamedTuple):
    visit: Visit
    stream: Stream
    work: Work
    region: Region
    origin: Origin
    writes: bool
    """Plainly, and not by an atomic."""

    @property
    def kind(self) -> Hashable:
        """Reads commute with reads, and atomics with those of their own operation and type."""
        return self.work.atomic and (self.work.atomic, self.region.dtype)

    @property
    def claim(self) -> Footprint:
        """A scalar store writes its whole cache line back."""
        footprint = self.region.footprint(self.origin)
        if not (self.writes and isinstance(self.work, ScalarAccess)):
            return footprint
        size = self.work.line
        return Footprint(footprint.bounds[0] // size * size, uint8, Pattern(line(1), line(size)))

    def cite(self) -> str:
        region, (row, column) = self.region, self.region.corner(self.origin)
        spans = [f"{row}:{row + region.rows}", f"{column}:{column + region.columns}"]
        if region.pattern:
            spans = [str(row), f"{column} and on, by strides"]
        where = ", ".join(spans[1:] if len(region.tensor.shape) == 1 else spans)
        does = "writes" if self.writes else "updates" if self.work.atomic else "reads"
        return cite(self.stream, self.work, f"{does} {region.name}[{where}]")


def find_gm_races(order: Order, findings: Findings) -> Holes:
    by_allocation: dict[Allocation, list[_Access]] = defaultdict(list)
    for visit in order.visits:  # cores that are alike can run in step, so this order is a possible one
        for stream in visit.lane.cores:
            template, origin = stream.steps[visit.step]
            work = template.instructions[visit.action.index]
            assert isinstance(work, Work) and work.region
            region = work.region
            access = _Access(visit, stream, work, region, origin, region not in work.reads)
            by_allocation[region.tensor.allocation].append(access)
    holes: Holes = defaultdict(dict)
    defined = {t.allocation for t in order.program.tensors.values() if t.initialised}
    for allocation, accesses in by_allocation.items():
        _Sweeps(order, findings, allocation.pitch, accesses).run(None if allocation in defined else holes)
    return holes


class _Sweeps:
    def __init__(self, order: Order, findings: Findings, pitch: int, accesses: list[_Access]) -> None:
        self.order, self.findings, self.pitch, self.accesses = order, findings, pitch, accesses
        rectangles = [access.claim.rectangles(pitch) for access in accesses]
        ends = np.array([rectangle for own in rectangles for rectangle in own])
        self.edges = np.unique(ends[:, :2]), np.unique(ends[:, 2:])
        boxes = iter(
            np.hstack([self.edges[0].searchsorted(ends[:, :2]), self.edges[1].searchsorted(ends[:, 2:])]).tolist()
        )
        self.boxes = [[next(boxes) for _ in own] for own in rectangles]
        self.reported: set[object] = set()

    def run(self, holes: Holes | None) -> None:
        numbers = range(len(self.accesses))
        self._sweep(numbers, holes)
        if not all(access.writes for access in self.accesses):
            self._sweep(numbers[::-1], None)
        if len({access.kind for access in self.accesses if not access.writes}) > 1:
            self._sweep_atomics()

    def _sweep(self, numbers: range, holes: Holes | None) -> None:
        writers = np.full([len(edges) - 1 for edges in self.edges], _NOBODY, np.int32)
        for number in numbers:
            access = self.accesses[number]
            for top, bottom, left, right in self.boxes[number]:
                cells = writers[top:bottom, left:right]
                for other in set(cells.ravel().tolist()) - {number}:
                    if other != _NOBODY:
                        self._compare(self.accesses[min(other, number)], self.accesses[max(other, number)])
                    elif holes is not None and not access.writes:
                        self._find_holes(writers, access, holes[access.stream])
                if access.writes:
                    cells[...] = number

    def _find_holes(self, writers: Array, access: _Access, holes: dict[tuple[int, int], Array]) -> None:
        if (place := (access.visit.step, access.visit.action.index)) not in holes:
            at = np.divmod(access.claim.offsets() * access.region.dtype.bits // 8, self.pitch)
            rows, columns = (edges.searchsorted(own, "right") - 1 for edges, own in zip(self.edges, at, strict=True))
            holes[place] = writers[rows, columns] == _NOBODY

    def _sweep_atomics(self) -> None:
        """Each pipe's latest access of a kind stands for its earlier ones."""
        latest: dict[tuple[int, int], dict[Hashable, dict[object, _Access]]] = defaultdict(lambda: defaultdict(dict))
        for access, boxes in zip(self.accesses, self.boxes, strict=True):
            for cell in () if access.writes else _cells(boxes):
                for kind, earlier in latest[cell].items():
                    for other in earlier.values() if kind != access.kind else ():
                        self._compare(other, access)
                latest[cell][access.kind][access.stream, access.work.pipe] = access

    def _compare(self, first: _Access, second: _Access) -> None:
        lane, clock = first.visit.lane, second.visit.clock
        if first.stream.cluster != second.stream.cluster:
            clock = self.order.seen_from_afar(lane.cluster, clock)
        key = first.visit.action, second.visit.action, first.stream, second.stream
        if clock[lane.writing] >= first.visit.number or key in self.reported:
            return
        self.reported.add(key)
        both = all(access.writes or access.work.atomic for access in (first, second))
        what = "two writes" if both else "a read and a write"
        hints = (
            one_pipe_hint(lane, second.visit.lane, self.order.program.from_source)
            if first.stream is second.stream
            else []
        )
        if any(access.writes and isinstance(access.work, ScalarAccess) for access in (first, second)):
            call = "SetValue" if self.order.program.from_source else "set_value"
            hints.append(f"{call} writes a whole line of the data cache back, so no other core may use that line.")
        self.findings.add(
            Kind.RACE,
            (first.work, second.work),
            (first.stream, second.stream),
            f"nothing orders {what} of the same bytes of {first.region.name}, in GM",
            first.cite(),
            second.cite(),
            *hints,
        )


def _cells(boxes: list[list[int]]) -> Iterator[tuple[int, int]]:
    for top, bottom, left, right in boxes:
        yield from product(range(top, bottom), range(left, right))
