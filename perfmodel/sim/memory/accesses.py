"""Where a program's copies lie in GM. It depends on no time, so every chip with the same sector can share it.

An allocation is a grid of sectors. Cutting it wherever any access starts or ends makes cells, of which each access
covers whole ones. So L2 follows addresses exactly, at the cost of about one cell for each copy.
"""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from perfmodel.base.arith import ceil_div
from perfmodel.numerics.dtypes import Array
from perfmodel.program.program import Program, Template
from perfmodel.program.spans import Origin
from perfmodel.program.tensors import Allocation, Region
from perfmodel.program.work import Copy, Demand, Work


class Kind(NamedTuple):
    """All that decides an access's costs."""

    demand: Demand
    repeats: int
    reads: bool
    writes: bool
    """An atomic does both, in L2."""
    bypass: bool


@dataclass(slots=True)
class Access:
    """One instruction's operand in GM. Its sizes are as the tensor is stored, so `majors` are whole runs."""

    kind: int
    tally: int
    grid: int
    transposed: int
    fold: int
    bits: int
    """Of one step along a stored row."""
    majors: int
    minors: int
    offset: int
    """The tensor's, in bits."""
    pitch: int
    """Likewise."""
    first_shape: int = 0
    last_shape: int = 0
    """It has no Shapes if it is one rectangle of the grid wherever it lies, as most are."""


@dataclass(slots=True)
class Shape:
    """The rectangles that an access covers when it starts at some place within a row of the grid."""

    phase: int
    first: int
    last: int


@dataclass(slots=True)
class Rectangle:
    """Of sectors. Its rows count from that of the access's start."""

    top: int
    bottom: int
    left: int
    right: int


class Cuts(NamedTuple):
    rows: Array
    columns: Array


class Accesses:
    def __init__(self, program: Program, sector: int) -> None:
        self.sector = sector
        self.numbers: dict[Work, int] = {}
        self.table: list[Access] = []
        self.shapes: list[Shape] = []
        self.rectangles: list[Rectangle] = []
        self.kinds: dict[Kind, int] = {}
        self.uses: dict[Kind, int] = defaultdict(int)
        self.tallies: dict[tuple[str, str], int] = {}
        """By phase and tensor."""
        self.grids: dict[Allocation, int] = {}
        self.pitches: dict[Allocation, int] = {}
        self._rows: dict[Allocation, list[Array | list[int]]] = defaultdict(lambda: [[]])
        self._columns: dict[Allocation, list[Array | list[int]]] = defaultdict(lambda: [[]])

        origins: dict[Template, list[Origin]] = defaultdict(list)
        for stream in program.streams:
            for template, origin in stream.steps:
                origins[template].append(origin)
        for template, own in origins.items():
            self._add(template, own)
        self.cuts = {each: Cuts(_joined(self._rows[each]), _joined(self._columns[each])) for each in self.grids}

    def _add(self, template: Template, origins: list[Origin]) -> None:
        moving: dict[object, list[Region]] = defaultdict(list)
        distinct = list(dict.fromkeys(origins))
        for work in template.instructions:
            if isinstance(work, Work) and (region := work.region) and (demand := work.demand).bursts:
                bypass = isinstance(work, Copy) and work.bypass_l2
                kind = Kind(demand, work.repeats, region in work.reads, region in work.writes, bypass)
                self.uses[kind] += len(origins)
                self.numbers[work], access, tensor = len(self.table), self._access(work, region, kind), region.tensor
                self.table.append(access)
                if region.pattern or tensor.offset % tensor.pitch or tensor.pitch != self.pitches[tensor.allocation]:
                    self._list_shapes(access, region, distinct)
                else:
                    moving[tensor, region.row_axes, region.column_axis].append(region)
        starts = np.array(distinct).T
        for regions in moving.values():
            self._cut(regions, starts)

    def _access(self, work: Work, region: Region, kind: Kind) -> Access:
        tensor, (transposed, fold, _) = region.tensor, region.tensor.layout
        if tensor.allocation not in self.grids:
            self.grids[tensor.allocation], self.pitches[tensor.allocation] = len(self.grids), tensor.allocation.pitch
        return Access(
            self.kinds.setdefault(kind, len(self.kinds)),
            self.tallies.setdefault((work.phase, tensor.name), len(self.tallies)),
            self.grids[tensor.allocation],
            transposed,
            fold,
            tensor.dtype.bits * fold,
            region.columns if transposed else region.rows,
            region.rows if transposed else region.columns,
            8 * tensor.offset,
            8 * tensor.pitch,
        )

    def _cut(self, regions: list[Region], starts: Array) -> None:
        """For rectangles of one tensor that move together from one origin to the next."""
        tensor, (transposed, fold, _) = regions[0].tensor, regions[0].tensor.layout
        down = sum((starts[axis] * rows for axis, rows in regions[0].row_axes), starts[0])
        sides = [
            _moved(down, {(region.row, region.row + region.rows) for region in regions}),
            _moved(starts[regions[0].column_axis], {(each.column, each.column + each.columns) for each in regions}),
        ]
        (tops, bottoms), (lefts, rights) = sides[:: -1 if transposed else 1]
        row, bits, sector = tensor.offset // tensor.pitch, tensor.dtype.bits * fold, 8 * self.sector
        self._rows[tensor.allocation] += [row + tops // fold, row - (-bottoms // fold)]
        self._columns[tensor.allocation] += [lefts * bits // sector, -(-rights * bits // sector)]

    def _list_shapes(self, access: Access, region: Region, origins: list[Origin]) -> None:
        allocation = region.tensor.allocation
        pitch, shapes = self.pitches[allocation], dict[int, Shape]()
        rows, columns = self._rows[allocation][0], self._columns[allocation][0]
        assert isinstance(rows, list) and isinstance(columns, list)
        for (row, column), origin in {region.corner(origin): origin for origin in origins}.items():
            first, phase = place(access, row, column, 8 * pitch)
            if phase not in shapes:
                found = region.footprint(origin).rectangles(pitch, self.sector)
                shapes[phase] = Shape(phase, len(self.rectangles), len(self.rectangles) + len(found))
                self.rectangles += [Rectangle(top - first, bottom - first, *sides) for top, bottom, *sides in found]
                columns += [side for each in found for side in each[2:]]
            for each in self.rectangles[shapes[phase].first : shapes[phase].last]:
                rows += first + each.top, first + each.bottom
        access.first_shape, access.last_shape = len(self.shapes), len(self.shapes) + len(shapes)
        self.shapes += [shapes[phase] for phase in sorted(shapes)]


def place(access: Access, row: int, column: int, pitch: int) -> tuple[int, int]:
    """For a corner in the tensor's matrix: its row of the grid, and a number for where it lies within that."""
    major, minor = (column, row) if access.transposed else (row, column)
    start = access.offset + major // access.fold * access.pitch + minor * access.bits
    return start // pitch, start % pitch * access.fold + major % access.fold


def edges(allocation: Allocation, pitch: int, sector: int) -> Cuts:
    """Those of the whole allocation. Each of its rows counts as starting on a sector."""
    return Cuts(np.array([0, ceil_div(allocation.size, pitch)]), np.array([0, ceil_div(pitch, sector)]))


def _moved(shifts: Array, spans: set[tuple[int, int]]) -> Array:
    """The starts, and the stops, of each span under each shift."""
    moved: Array = (np.array(list(spans)).T[:, :, None] + np.unique(shifts)).reshape(2, -1)
    return moved


def _joined(parts: list[Array | list[int]]) -> Array:
    return np.unique(np.concatenate([np.asarray(part, np.int64) for part in parts]))
