"""Races on the outputs in GM, within a core and between cores.

The edges of all copies cut a tensor into a grid. If each cell's writes are in order, a read need only be compared
with the write before it and the write after it. So a sweep in each direction keeps one writer for each cell.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from perfmodel.check.findings import Findings, Kind, cite
from perfmodel.check.on_chip import one_pipe_hint
from perfmodel.check.order import Order, Transfer
from perfmodel.numerics.dtypes import Array
from perfmodel.program.instructions import Copy
from perfmodel.program.program import Stream
from perfmodel.program.tensors import Region, Tensor

Holes = dict[Stream, dict[tuple[int, int], Array]]
"""By step and place in the template: which elements of a read nothing has written."""

_NOBODY = -1


class _Access(NamedTuple):
    transfer: Transfer
    stream: Stream
    copy: Copy
    writes: bool
    rows: slice
    columns: slice

    def cite(self) -> str:
        assert self.copy.region
        tensor = self.copy.region.tensor
        spans = (self.rows, self.columns)[len(tensor.shape) == 1 :]
        where = f"{tensor.name}[{', '.join(f'{span.start}:{span.stop}' for span in spans)}]"
        return cite(self.stream, self.copy, f"{'writes' if self.writes else 'reads'} {where}")


def find_gm_races(order: Order, findings: Findings) -> Holes:
    tensors: dict[Tensor, list[_Access]] = defaultdict(list)
    for transfer in order.transfers:  # cores that are alike can run in step, so this order is a possible one
        for stream in transfer.lane.cores:
            template, origin = stream.steps[transfer.step]
            copy = template.instructions[transfer.op.index]
            assert isinstance(copy, Copy)
            region = copy.dst if isinstance(copy.dst, Region) else copy.src
            assert isinstance(region, Region)
            tensors[region.tensor].append(_Access(transfer, stream, copy, region is copy.dst, *region.slices(origin)))
    holes: Holes = defaultdict(dict)
    for tensor, accesses in tensors.items():
        _Sweeps(order, findings, tensor, accesses).run(holes)
    return holes


class _Sweeps:
    def __init__(self, order: Order, findings: Findings, tensor: Tensor, accesses: list[_Access]) -> None:
        self.order, self.findings, self.tensor, self.accesses = order, findings, tensor, accesses
        ends = np.array([(a.rows.start, a.rows.stop, a.columns.start, a.columns.stop) for a in accesses])
        axes = [ends[:, :2], ends[:, 2:]]
        if tensor.dtype.bits == 4:  # a copy touches whole bytes
            packed = axes[tensor.layout.transposed == (tensor.layout.fold > 1)]
            packed += packed % 2 * (-1, 1)
        self.edges = [np.unique(axis) for axis in axes]
        self.boxes = np.hstack(
            [edges.searchsorted(axis) for edges, axis in zip(self.edges, axes, strict=True)]
        ).tolist()
        self.reported: set[object] = set()

    def run(self, holes: Holes) -> None:
        numbers = range(len(self.accesses))
        self._sweep(numbers, holes)
        if not all(access.writes for access in self.accesses):
            self._sweep(numbers[::-1], None)

    def _sweep(self, numbers: range, holes: Holes | None) -> None:
        writers = np.full([len(edges) - 1 for edges in self.edges], _NOBODY, np.int32)
        for number in numbers:
            access = self.accesses[number]
            top, bottom, left, right = self.boxes[number]
            cells = writers[top:bottom, left:right]
            for other in set(cells.ravel().tolist()):
                if other != _NOBODY:
                    self._compare(self.accesses[min(other, number)], self.accesses[max(other, number)])
                elif holes is not None and not access.writes:
                    place = access.transfer.step, access.transfer.op.index
                    holes[access.stream][place] = self._elements(writers, access) == _NOBODY
            if access.writes:
                cells[...] = number

    def _elements(self, grid: Array, access: _Access) -> Array:
        rows, columns = (
            edges.searchsorted(np.arange(span.start, span.stop), "right") - 1
            for edges, span in zip(self.edges, (access.rows, access.columns), strict=True)
        )
        return grid[np.ix_(rows, columns)]

    def _compare(self, first: _Access, second: _Access) -> None:
        lane, clock = first.transfer.lane, second.transfer.clock
        if first.stream.cluster != second.stream.cluster:
            clock = self.order.seen_from_afar(lane.cluster, clock)
        if clock[lane.writing] >= first.transfer.number:
            return
        key = first.transfer.op, second.transfer.op, first.stream, second.stream
        if key in self.reported:
            return
        self.reported.add(key)
        what = "two writes" if first.writes and second.writes else "a read and a write"
        self.findings.add(
            Kind.RACE,
            (first.copy, second.copy),
            (first.stream, second.stream),
            f"nothing orders {what} of the same bytes of {self.tensor.name}, in GM",
            first.cite(),
            second.cite(),
            *(one_pipe_hint(lane, second.transfer.lane) if first.stream is second.stream else ()),
        )
