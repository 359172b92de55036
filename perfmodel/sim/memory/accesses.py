"""Where a program's copies lie in GM. It depends on no time, so every chip with the same sector can share it.

An allocation is a grid of sectors. Cutting it wherever any access starts or ends makes cells, of which each access
covers whole ones. So L2 follows addresses exactly, at the cost of about one cell for each copy.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any, NamedTuple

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
        self.works: list[Work] = []
        """The one behind each of the table."""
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
        distinct = list(dict.fromkeys(origins))
        starts = np.array(distinct).T
        for group in _groups(template):
            tensor = group.regions[0].tensor
            allocation, (transposed, fold, _) = tensor.allocation, tensor.layout
            if allocation not in self.grids:
                self.grids[allocation], self.pitches[allocation] = len(self.grids), allocation.pitch
            tally, kinds = self.tallies.setdefault((group.phase, tensor.name), len(self.tallies)), []
            for kind, count in group.kinds.items():
                self.uses[kind] += count * len(origins)
                kinds.append(self.kinds.setdefault(kind, len(self.kinds)))
            offset, pitch = 8 * tensor.offset, 8 * tensor.pitch
            alike = tally, self.grids[allocation], transposed, fold, tensor.dtype.bits * fold
            table = [
                Access(kinds[kind], *alike, majors, minors, offset, pitch) for kind, (majors, minors) in group.members
            ]
            self.numbers.update(zip(group.works, range(len(self.table), len(self.table) + len(table)), strict=True))
            self.table += table
            self.works += group.works
            if group.has_pattern or tensor.offset % tensor.pitch or tensor.pitch != self.pitches[allocation]:
                for access, region in zip(table, group.regions, strict=True):
                    self._list_shapes(access, region, distinct)
            else:
                self._cut(group, starts)

    def _cut(self, group: "_Group", starts: Array) -> None:
        first = group.regions[0]
        tensor, (transposed, fold, _) = first.tensor, first.tensor.layout
        down = sum((starts[axis] * rows for axis, rows in first.row_axes), starts[0])
        sides = [_moved(down, group.rows), _moved(starts[first.column_axis], group.columns)]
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


class _Group:
    """A template's copies of one tensor that move together from one origin to the next."""

    def __init__(self, phase: str, has_pattern: bool, copies: list[tuple[Work, Region, Kind]]) -> None:
        self.phase, self.has_pattern = phase, has_pattern
        self.works, self.regions = [work for work, _, _ in copies], [region for _, region, _ in copies]
        self.kinds = Counter(kind for *_, kind in copies)
        places, order = (
            {kind: at for at, kind in enumerate(self.kinds)},
            -1 if self.regions[0].tensor.layout.transposed else 1,
        )
        self.members = [(places[kind], (region.rows, region.columns)[::order]) for _, region, kind in copies]
        """For each: the place of its kind, and its majors and minors."""
        self.rows = np.array([*{(each.row, each.row + each.rows) for each in self.regions}]).T
        self.columns = np.array([*{(each.column, each.column + each.columns) for each in self.regions}]).T


def _groups(template: Template) -> list[_Group]:
    if "accesses" not in template.derived:
        found: dict[tuple[Any, ...], list[tuple[Work, Region, Kind]]] = defaultdict(list)
        for work, demand in template.demands.items():
            if demand.bursts and (region := work.region):
                bypass = isinstance(work, Copy) and work.bypass_l2
                kind = Kind(demand, work.repeats, region in work.reads, region in work.writes, bypass)
                key = work.phase, bool(region.pattern), region.tensor, region.row_axes, region.column_axis
                found[key].append((work, region, kind))
        template.derived["accesses"] = [
            _Group(phase, has_pattern, copies) for (phase, has_pattern, *_), copies in found.items()
        ]
    groups: list[_Group] = template.derived["accesses"]
    return groups


def place(access: Access, row: int, column: int, pitch: int) -> tuple[int, int]:
    """For a corner in the tensor's matrix: its row of the grid, and a number for where it lies within that."""
    major, minor = (column, row) if access.transposed else (row, column)
    start = access.offset + major // access.fold * access.pitch + minor * access.bits
    return start // pitch, start % pitch * access.fold + major % access.fold


def edges(allocation: Allocation, pitch: int, sector: int) -> Cuts:
    """Those of the whole allocation. Each of its rows counts as starting on a sector."""
    return Cuts(np.array([0, ceil_div(allocation.size, pitch)]), np.array([0, ceil_div(pitch, sector)]))


def _moved(shifts: Array, spans: Array) -> Array:
    """The starts, and the stops, of each span under each shift."""
    moved: Array = (spans[:, :, None] + np.array([*set(shifts.tolist())])).reshape(2, -1)
    return moved


def _joined(parts: list[Array | list[int]]) -> Array:
    """np.unique would import numpy.ma, which a short command would notice."""
    edges = np.sort(np.concatenate([np.asarray(part, np.int64) for part in parts]))
    distinct: Array = edges[np.diff(edges, prepend=edges[:1] - 1) > 0]
    return distinct
