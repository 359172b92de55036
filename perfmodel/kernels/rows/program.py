"""The instruction stream of a row kernel.

Rows that fit UB are read once. Longer ones take a pass over GM for each statistic, and one for the results.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np

import perfmodel.lang as pl
from perfmodel.kernels import vector_common
from perfmodel.kernels.float32 import fused_in_float32, temporaries
from perfmodel.kernels.overheads import Overheads, on_scalar
from perfmodel.kernels.rows.params import RowParams
from perfmodel.kernels.rows.values import Kept, Operand, Part, Reach, Statistic, Step, Store, Value
from perfmodel.kernels.vector_common import Queues, Sizes, Slots, TilePlan
from perfmodel.numerics.layouts import c0


class _Item(NamedTuple):
    """One tile, in one pass."""

    turn: int
    shape: tuple[int, int]
    first: bool
    last: bool
    """Of its rows' tiles."""
    places: tuple[tuple[pl.Span, pl.Span], ...]
    """In the operands of each reach."""


def record(launch: pl.Launch, p: RowParams, steps: Sequence[Step]) -> None:
    operands, shape = _loaded(steps) + _stored(steps), p.shape
    wide = max(pl.mx.PAIR if each.tensor.dtype.mx else pl.ceil_div(8, each.tensor.dtype.bits) for each in operands)
    plan = vector_common.plan(
        launch,
        p,
        p.tile,
        shape,
        partial(_slots, launch.chip, shape[1], steps),
        (p.rows_together, wide),
        width=pl.round_up(shape[1], wide),
        whole_rows=any(isinstance(step, Statistic) for step in steps),
        most=p.given_overheads.tile_limit,
    )
    plan.on_cores(lambda core, queues: _Core(core, queues, plan, steps, p.given_overheads).run())


def _loaded(steps: Sequence[Step]) -> list[Operand]:
    return list(dict.fromkeys(value.operand for step in steps for value in step.sources if isinstance(value, Part)))


def _stored(steps: Sequence[Step]) -> list[Operand]:
    return list(dict.fromkeys(part.operand for step in steps if isinstance(step, Store) for part in step.targets))


def _slots(chip: pl.Chip, width: int, steps: Sequence[Step], tile: Sizes, buffers: int) -> list[Slots]:
    slots = []
    for operand in _loaded(steps) + _stored(steps):
        (rows, columns), type_ = _extent(operand.reach, *tile), operand.tensor.dtype
        shape = (rows, 2 * pl.round_up(columns, c0(type_))) if operand.reach.halves else (rows, columns)
        stays = operand.reach.rows is None and tile[1] >= width
        position = pl.VECOUT if operand.tensor.written else pl.VECIN
        packed = operand.reach.columns is None
        slots.append(Slots(operand.name, position, shape[:1] if packed else shape, type_, 1 if stays else buffers))
    kept = [Slots(step.name, pl.VECCALC, tile, pl.float32) for step in steps if isinstance(step, Kept)]
    slots += [Slots(step.name, pl.VECCALC, (tile[0], 1), pl.float32) for step in steps if isinstance(step, Statistic)]
    return slots + kept + temporaries(chip, tile, 2 - len(kept))


def _extent(reach: Reach, rows: int, columns: int) -> tuple[int, int]:
    """Of an operand's part of a tile, or of each half."""
    across = 1 if reach.columns is None else columns if reach.columns == 1 else pl.mx.scale_count(columns)
    return 1 if reach.rows is None else rows // reach.rows, across


def _with_sources(wanted: Sequence[Step], steps: Sequence[Step]) -> list[Step]:
    """A pass computes again what is kept for each element. Statistics last."""
    needed = set(wanted)
    for step in reversed(steps):
        if step in needed:
            needed.update(value for value in step.sources if isinstance(value, Kept))
    return [step for step in steps if step in needed]


@dataclass
class _Core:
    core: pl.Core
    queues: Queues
    plan: TilePlan
    steps: Sequence[Step]
    overheads: Overheads

    def __post_init__(self) -> None:
        steps, self.width = self.steps, self.plan.shape[1]
        self.whole = self.plan.tile[1] >= self.width
        ends: list[Sequence[Step]] = [[step] for step in steps if isinstance(step, Statistic)]
        ends.append([step for step in steps if isinstance(step, Store)])
        self.passes = [steps] if self.whole else [_with_sources(each, steps) for each in ends]
        self.first_store = next(step for step in steps if isinstance(step, Store))
        self.reaches = list(dict.fromkeys(operand.reach for operand in _loaded(steps) + _stored(steps)))
        self.resident = [operand for operand in _loaded(steps) if self.whole and operand.reach.rows is None]

    def run(self) -> None:
        on_scalar(self.core, self.overheads.start)
        if items := list(self._items()):
            for operand in self.resident:
                self._load(operand, items[0])
            for operand in self.resident:
                self.queues[operand.name].deque()
            self.core.each(items, key="tile")(self._tile)

    def _items(self) -> Iterator[_Item]:
        (height, width), across = self.plan.tile, pl.Span(0, self.width)
        if self.whole or len(self.passes) > 1:
            bands = self.core.share(self.plan.shape[0], self.plan.units[0]).tiles(height)
            tiles = list(product(bands, range(len(self.passes)), across.tiles(width)))
        else:
            tiles = [(rows, 0, columns) for rows, columns in self.plan.tiles(self.core)]
        for rows, turn, columns in tiles:
            places = tuple(self._place(reach, rows, columns) for reach in self.reaches)
            yield _Item(turn, (rows.size, columns.size), not columns.start, columns.stop == self.width, places)

    def _place(self, reach: Reach, rows: pl.Span, columns: pl.Span) -> tuple[pl.Span, pl.Span]:
        height, width = _extent(reach, rows.size, columns.size)
        top, left = reach.rows and rows.start // reach.rows, reach.columns and columns.start // reach.columns
        return pl.Span(top or 0, height), pl.Span(left or 0, width + reach.halves * self.width)

    def _tile(self, item: _Item) -> None:
        steps = [step for step in self.passes[item.turn] if item.last or not _is_once_a_row(step)]
        loaded = [operand for operand in _loaded(steps) if operand not in self.resident]
        for operand in loaded:
            self._load(operand, item)
        slots = {operand: self.queues[operand.name].deque() for operand in loaded}
        slots |= {operand: self.queues[operand.name].held() for operand in self.resident}
        for number, step in enumerate(steps):
            slots |= {operand: self.queues[operand.name].alloc() for operand in _stored([step])}
            self._compute(step, item, slots)
            if step is self.first_store:
                rows, columns = item.shape
                tile = _part(step.targets[0], slots[step.targets[0].operand], item)
                self.overheads.on_vectors(self.core, tile, rows * columns, rows * item.last, 1)
            for operand in _loaded([step]):
                if operand in loaded and operand not in _loaded(steps[number + 1 :]):
                    self.queues[operand.name].free(slots[operand])
            for operand in _stored([step]):
                self._store(operand, slots[operand], item)

    def _compute(self, step: Step, item: _Item, slots: dict[Operand, pl.Tile]) -> None:
        def tile(value: Value) -> pl.Tile:
            if isinstance(value, Part):
                own = _part(value, slots[value.operand], item)
                return own.view((own.size, 1), pitch=1) if own.flat and value.operand.tensor.given else own
            return self.queues[value.name].slots[0][: item.shape[0], : item.shape[1] if isinstance(value, Kept) else 1]

        sources = list(map(tile, step.sources))
        if isinstance(step, Kept):
            fused_in_float32(self.core, step.name, [tile(step)], step.function, *sources)
        elif isinstance(step, Statistic):
            earlier = [] if item.first else [tile(step)]
            fused_in_float32(self.core, step.name, [tile(step)], partial(_folded, step, item), *sources, *earlier)
        else:
            tiles = [*map(tile, step.targets), *sources]
            for parts in _lined_up(tiles, item.shape[0], self.plan.units[0]):
                step.call(self.core, parts[: len(step.targets)], parts[len(step.targets) :])

    def _load(self, operand: Operand, item: _Item) -> None:
        queue = self.queues[operand.name]
        slot = queue.alloc()
        for tile, region in self._copies(operand, slot, item):
            self.core.copy(tile, region)
        queue.enque(slot)

    def _store(self, operand: Operand, slot: pl.Tile, item: _Item) -> None:
        queue = self.queues[operand.name]
        queue.enque(slot)
        for tile, region in self._copies(operand, queue.deque(), item):
            self.core.copy(region, tile)
        queue.free(slot)

    def _copies(self, operand: Operand, slot: pl.Tile, item: _Item) -> list[tuple[pl.Tile, pl.Region]]:
        (rows, columns), tensor = item.places[self.reaches.index(operand.reach)], operand.tensor
        if operand.reach.columns is None:
            return [(slot, tensor[rows])]
        if not operand.reach.halves or columns.size == 2 * self.width == slot.columns:
            return [(slot, tensor[rows, columns])]
        halves = (columns.part(half * self.width, item.shape[1]) for half in (0, 1))
        return [(_part(Part(operand, half), slot, item), tensor[rows, own]) for half, own in enumerate(halves)]


def _part(part: Part, slot: pl.Tile, item: _Item) -> pl.Tile:
    rows, columns = _extent(part.operand.reach, *item.shape)
    return slot[:rows] if slot.flat else slot[:rows, pl.Span(part.half * slot.columns // 2, columns)]


def _is_once_a_row(step: Step) -> bool:
    return isinstance(step, Store) and step.targets[0].operand.reach.columns is None


def _folded(step: Statistic, item: _Item, *values: Any) -> Any:
    """The last of the values is that of the row's earlier tiles, if it has any."""
    terms: Any = step.function(*values[: len(step.sources)])
    total = (terms.sum if step.is_sum else terms.max)(axis=-1, keepdims=True)
    if not item.first:
        total = (np.add if step.is_sum else np.maximum)(total, values[-1])
    return step.then(total) if step.then and item.last else total


def _lined_up(tiles: list[pl.Tile], rows: int, shared_by: int) -> Iterator[list[pl.Tile]]:
    """Where rows share a row of a table, there is a call for each of its rows, or for each sharer if they are fewer."""
    if shared_by == 1:
        yield tiles
    elif shared_by**2 <= rows:
        for place in range(shared_by):
            yield [tile[place::shared_by] if tile.rows == rows else tile for tile in tiles]
    else:
        for row, sharers in enumerate(pl.Span(0, rows).tiles(shared_by)):
            yield [tile[sharers if tile.rows == rows else row] for tile in tiles]
